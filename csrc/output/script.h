// What the files of `script` share. The text is that of perf 6.1, column for column.
#pragma once

#include "base/text.h"
#include "format/print_text.h"
#include "output/line.h"
#include "query/members.h"

struct perfclock_script {
    perfclock_script_options options;
    perfclock_zone *zone;
    struct map layouts;  // (the event that is named, the one that was sampled) -> script_layout
    struct map printers; // recording -> struct trace_printer
    struct members members;
    uint64_t origin_ns; // what a relative time counts from
    uint64_t second;    // of the latest time, and its text
    size_t second_length;
    char second_text[TEXT_NUMBER_ROOM];
    size_t data_source_width;
    const perfclock_row *row; // the one whose tracepoint is being printed
    struct buffer out;
};

// The text of one event, in order.
struct script_layout {
    uint32_t fields;
    perfclock_line *opening; // up to the time of day; then come the time and the period
    struct buffer name;      // the event's, padded; then comes a tracepoint's text
    perfclock_line *rest;    // NULL if that would only be the line's end
    perfclock_line *frames, *after_frames; // NULL without a stack
    struct trace_printer *printer;         // the script's for the recording, once it is needed
};

// A piece's `state` is the script, and its `variant` the PERFCLOCK_SCRIPT_ fields of its event.
#define SCRIPT_HAS(piece, field) ((piece)->variant & PERFCLOCK_SCRIPT_##field)

// script_layout.c. A counter of a group is laid out by its own `event`, but has the stack of the
// one that was `sampled`. NULL when out of memory.
struct script_layout *script_layout_new(perfclock_script *script, const perfclock_event *event,
                                        const perfclock_event *sampled);
void script_layout_free(struct script_layout *layout);

// script_columns.c: who, when and where.
piece_writer script_write_comm, script_write_task, script_write_misc, script_write_code,
    script_write_frame, script_write_addr;
// The time and, for a sample, the period and the event's name.
void script_append_stamp(perfclock_script *script, const struct script_layout *layout,
                         const perfclock_row *row, struct buffer *out);
// "name+0x1f", or "[unknown]".
void script_append_symbol(const perfclock_frame *frame, bool with_offset, struct buffer *out);
// The outermost frame at an address that may be the kernel's or the user's.
const perfclock_frame *script_frame_at(const perfclock_row *row, uint64_t address);

// script_details.c: the rest of a sample. The second piece goes after its code.
void script_append_trace(perfclock_script *script, struct script_layout *layout,
                         const perfclock_row *row, struct buffer *out);
piece_writer script_write_access, script_write_details;

// script_records.c: a record that is no sample, from "PERF_RECORD_" on.
void script_append_record(const perfclock_row *row, struct buffer *out);
