// Hands each row to the layout of its event, which is made when its first row comes.
#include "output/script.h"

#include "stream/recording.h"

#include <stdlib.h>

static inline struct script_layout *
layout_of(perfclock_script *script, const perfclock_event *event, const perfclock_event *sampled) {
    struct script_layout *layout = map_get(&script->layouts, (uintptr_t)event, (uintptr_t)sampled);
    if (LIKELY(layout)) return layout;
    struct map_slot *slot = map_insert(&script->layouts, (uintptr_t)event, (uintptr_t)sampled);
    if (slot) layout = slot->pointer = script_layout_new(script, event, sampled);
    script->out.failed |= !layout;
    return layout;
}

static inline perfclock_line *line_of_code(const struct script_layout *layout) {
    return layout->frames ? layout->frames : layout->rest;
}

// `rows_left` counts this row and those that follow it in memory.
static inline void write_sample(perfclock_script *script, const perfclock_event *event,
                                const perfclock_row *row, size_t rows_left) {
    struct script_layout *layout = layout_of(script, event, row->event);
    if (UNLIKELY(!layout || !layout->fields)) return;
    struct buffer *out = &script->out;
    perfclock_line *code = line_of_code(layout);
    if (code) line_look_ahead(code, row, rows_left);
    line_write(layout->opening, row, out);
    script_append_stamp(script, layout, row, out);
    if (layout->fields & PERFCLOCK_SCRIPT_TRACE) script_append_trace(script, layout, row, out);
    if (!layout->rest) return buffer_append_byte(out, '\n');
    line_write(layout->rest, row, out);
    if (!layout->frames) return;
    line_write(layout->frames, row, out);
    line_write(layout->after_frames, row, out);
}

// perf shows a sample that read counters as one sample for each that has moved.
static void write_members(perfclock_script *script, const perfclock_row *row) {
    members_begin(&script->members, row);
    for (perfclock_row share; members_next(&script->members, &share);)
        write_sample(script, script->members.member, &share, 1);
    script->out.failed |= script->members.failed;
}

// Its ids are those of the thread that caused it, which are 0 if the recorder made it up.
static void write_record(perfclock_script *script, const perfclock_row *row) {
    if (row->type >= RECORD_KERNEL_END || !(script->options.records >> row->type & 1)) return;
    const struct attr *attr = row->event->attr;
    struct record record = row_record(row);
    perfclock_row cause = *row;
    if (attr->trailer.tid && record_has_trailer(&record, attr)) {
        struct cursor ids = record_from(&record, record.size - attr->trailer.tid);
        cause.pid = (int32_t)cursor_u32(&ids);
        cause.tid = (int32_t)cursor_u32(&ids);
    }
    const struct script_layout *layout = layout_of(script, row->event, row->event);
    if (!layout) return;
    line_write(layout->opening, &cause, &script->out);
    script_append_stamp(script, layout, row, &script->out);
    script_append_record(row, &script->out);
}

bool perfclock_script_print(perfclock_script *script, const perfclock_row *rows, uint32_t count,
                            void *file) {
    for (const perfclock_row *row = rows; row < rows + count; row++) {
        if (UNLIKELY(!row_is_sample(row)))
            write_record(script, row);
        else if (UNLIKELY(event_reads_counters(row->event)))
            write_members(script, row);
        else
            write_sample(script, row->event, row, (size_t)(rows + count - row));
        if (UNLIKELY(script->out.length >= OUTPUT_FLUSH_SIZE) && !output_flush(&script->out, file))
            return false;
    }
    return output_flush(&script->out, file);
}

bool perfclock_script_rehearse(perfclock_script *script, const perfclock_row *rows,
                               uint32_t count) {
    bool has_room = true;
    for (uint32_t first = 0, end = 0; first < count; first = end) {
        const perfclock_event *event = rows[first].event;
        while (end < count && rows[end].event == event) end++;
        const struct script_layout *layout = layout_of(script, event, event);
        // The width of a data source depends on those before it.
        if (layout && layout->fields & PERFCLOCK_SCRIPT_IP &&
            (layout->frames || !(layout->fields & PERFCLOCK_SCRIPT_DATA_SRC)))
            has_room &= perfclock_line_rehearse(line_of_code(layout), rows + first, end - first);
    }
    return has_room;
}

perfclock_script *perfclock_script_new(perfclock_zone *zone,
                                       const perfclock_script_options *options) {
    perfclock_script *script = calloc(1, sizeof *script);
    if (script) *script = (perfclock_script){.options = *options, .zone = zone};
    return script;
}

void perfclock_script_free(perfclock_script *script) {
    if (!script) return;
    MAP_EACH (slot, &script->layouts) script_layout_free(slot->pointer);
    MAP_EACH (slot, &script->printers) {
        if (slot->pointer) trace_printer_free(slot->pointer);
        free(slot->pointer);
    }
    map_free(&script->layouts);
    map_free(&script->printers);
    members_free(&script->members);
    buffer_free(&script->out);
    free(script);
}
