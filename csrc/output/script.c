// Hands each row to the layout of its event, which is made when its first row comes.
#include "output/script.h"

#include "format/counters.h"
#include "format/sample.h"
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

// `rows_left` counts this row and those that follow it in memory.
static inline void write_sample(perfclock_script *script, const perfclock_event *event,
                                const perfclock_row *row, size_t rows_left) {
    struct script_layout *layout = layout_of(script, event, row->event);
    if (UNLIKELY(!layout || !layout->fields)) return;
    struct buffer *out = &script->out;
    perfclock_line *code = layout->frames ? layout->frames : layout->rest;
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

// perf shows a sample that read counters as one sample for each that has moved, with the distance
// as its period.
static void write_counters(perfclock_script *script, const perfclock_row *row) {
    perfclock_recording *recording = row->event->recording;
    struct record record = row_record(row);
    struct sample sample;
    sample_parse(row->event->attr, &record, &sample);
    struct counters counters = counters_over(row->event->attr, sample.counters);
    perfclock_row member = *row;
    for (struct counter counter; counters_next(&counters, &counter);) {
        const struct attr *attr = map_get(&recording->catalog.attr_by_id, counter.id, 0);
        struct map_slot *latest =
            attr ? map_insert(&script->counts, (uintptr_t)recording, counter.id) : NULL;
        if (!latest) continue;
        member.period = counter.value - latest->number;
        latest->number = counter.value;
        const perfclock_event *event = perfclock_recording_event(recording, attr->index);
        if (member.period && event) write_sample(script, event, &member, 1);
    }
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
        const struct attr *attr = row->event->attr;
        if (UNLIKELY(!row_is_sample(row)))
            write_record(script, row);
        else if (UNLIKELY(attr_samples(attr, PERF_SAMPLE_READ)) &&
                 attr->fields.read_format & PERF_FORMAT_ID)
            write_counters(script, row);
        else
            write_sample(script, row->event, row, (size_t)(rows + count - row));
        if (UNLIKELY(script->out.length >= OUTPUT_FLUSH_SIZE) && !output_flush(&script->out, file))
            return false;
    }
    return output_flush(&script->out, file);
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
    map_free(&script->counts);
    buffer_free(&script->out);
    free(script);
}
