// What the files of `script` share. The text is that of perf 6.1, column for column.
#pragma once

#include "base/text.h"
#include "format/print_text.h"
#include "output/line.h"

struct script {
    perfclock_script_options options;
    perfclock_zone *zone;
    struct map layouts;  // (the event that is named, the one that was sampled) -> script_layout
    struct map printers; // recording -> struct trace_printer
    struct map counts;   // (recording, a counter's id) -> its latest value
    uint64_t origin_ns;  // what a relative time counts from
    uint64_t second;     // of the latest time, and its text
    size_t second_length;
    char second_text[TEXT_NUMBER_ROOM];
    size_t data_source_width;
    const perfclock_row *row; // the one being written
};

// The lines of one event. Without a stack, a sample is all in `head`.
struct script_layout {
    struct script *script;
    perfclock_line *head, *frames, *tail;
    perfclock_line *opening;       // of other records
    struct buffer name;            // padded, with its colon
    struct trace_printer *printer; // the script's for the event's recording, once it is needed
};

// A piece's `state` is its layout, and its `variant` the PERFCLOCK_SCRIPT_ fields that apply.
#define SCRIPT_HAS(piece, field) ((piece)->variant & PERFCLOCK_SCRIPT_##field)

// script_columns.c: who, when and where. The stamp is the time, the period and the event's name.
piece_writer script_write_comm, script_write_task, script_write_misc, script_write_stamp,
    script_write_code, script_write_frame, script_write_addr;
// "name+0x1f", or "[unknown]".
void script_append_symbol(const perfclock_frame *frame, bool with_offset, struct buffer *out);
// The outermost frame at an address that may be the kernel's or the user's.
const perfclock_frame *script_frame_at(const perfclock_row *row, uint64_t address);

// script_details.c: the rest of a sample. The last goes after its code, and the others before.
piece_writer script_write_trace, script_write_access, script_write_details;

// script_records.c: a record that is no sample, from "PERF_RECORD_" on.
void script_append_record(const perfclock_row *row, struct buffer *out);
