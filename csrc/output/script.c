// Lays out each event's lines when its first row comes, and hands each row to those.
#include "output/script.h"

#include "base/text.h"
#include "format/counters.h"
#include "format/sample.h"
#include "stream/recording.h"

#include <stdlib.h>

enum { COMM_WIDTH = 16, SAMPLE_STAMP = PERFCLOCK_SCRIPT_PERIOD | PERFCLOCK_SCRIPT_EVENT };

struct builder {
    struct script *script;
    struct script_layout *layout;
    uint32_t fields;
    perfclock_line *line;
    bool failed;
};

static perfclock_line *begin_line(struct builder *builder) {
    builder->line = perfclock_line_new(builder->script->zone, false);
    builder->failed |= !builder->line;
    return builder->line;
}

static void add_text(struct builder *builder, const char *text) {
    perfclock_error error;
    builder->failed =
        builder->failed || !perfclock_line_add_text(builder->line, text, strlen(text), &error);
}

// Adds a piece if any of the fields that it writes is wanted.
static void add_piece(struct builder *builder, uint32_t fields, piece_writer *write,
                      enum scope scope, uint16_t width) {
    struct piece piece = {.write = write,
                          .scope = scope,
                          .style = {.align = '>', .width = width},
                          .pads_bytes = true,
                          .variant = (int)builder->fields,
                          .state = builder->layout};
    if (builder->fields & fields)
        builder->failed = builder->failed || !line_add(builder->line, piece);
}

static void add_time_of_day(struct builder *builder) {
    perfclock_error error;
    bool exact = builder->script->options.nanoseconds;
    perfclock_style style = {.precision = -1, .time_format = exact ? "%F %T.%9N" : "%F %T.%6N"};
    builder->failed =
        builder->failed || !perfclock_line_add_field(builder->line, "when", &style, &error);
    add_text(builder, " ");
}

static void add_opening(struct builder *builder, const perfclock_event *event) {
    bool above_stack = builder->fields & PERFCLOCK_SCRIPT_IP && builder->script->options.stacks &&
                       attr_samples(event->attr, PERF_SAMPLE_CALLCHAIN);
    add_piece(builder, PERFCLOCK_SCRIPT_COMM, script_write_comm, SCOPE_TASK,
              above_stack ? 0 : COMM_WIDTH);
    add_piece(builder, UINT32_MAX, script_write_task, SCOPE_TASK, 0);
    add_piece(builder, PERFCLOCK_SCRIPT_MISC, script_write_misc, SCOPE_ROW, 0);
    if (builder->fields & PERFCLOCK_SCRIPT_TOD) add_time_of_day(builder);
    add_piece(builder, PERFCLOCK_SCRIPT_TIME | SAMPLE_STAMP, script_write_stamp, SCOPE_ROW, 0);
}

static void set_name(struct builder *builder, const perfclock_name *label) {
    struct buffer *name = &builder->layout->name;
    uint32_t width = builder->script->options.name_width;
    buffer_repeat(name, ' ', width - MIN(width, label->length));
    text_append_name(name, label);
    buffer_append_string(name, ": ");
    builder->failed |= name->failed;
}

static void add_sample(struct builder *builder, bool has_stack) {
    struct script_layout *layout = builder->layout;
    // The flags of a branch in a hardware trace, which a sample never has.
    if (builder->fields & PERFCLOCK_SCRIPT_FLAGS) add_text(builder, "                        ");
    add_piece(builder, PERFCLOCK_SCRIPT_TRACE, script_write_trace, SCOPE_ROW, 0);
    add_piece(builder, PERFCLOCK_SCRIPT_ADDR, script_write_addr, SCOPE_ROW, 0);
    add_piece(builder,
              PERFCLOCK_SCRIPT_DATA_SRC | PERFCLOCK_SCRIPT_WEIGHT | PERFCLOCK_SCRIPT_INS_LAT,
              script_write_access, SCOPE_ROW, 0);
    if (builder->fields & PERFCLOCK_SCRIPT_IP && has_stack) {
        add_text(builder, "\n");
        layout->frames = begin_line(builder);
        add_piece(builder, PERFCLOCK_SCRIPT_IP, script_write_frame, SCOPE_FRAME, 0);
        if (layout->frames) line_limit_depth(layout->frames, builder->script->options.max_stack);
        layout->tail = begin_line(builder);
    } else {
        add_piece(builder, PERFCLOCK_SCRIPT_IP, script_write_code, SCOPE_CODE, 0);
    }
    uint32_t from_iregs_on = ~(uint32_t)(PERFCLOCK_SCRIPT_IREGS - 1);
    add_piece(builder, from_iregs_on, script_write_details, SCOPE_ROW, 0);
    add_text(builder, "\n");
}

static void layout_free(struct script_layout *layout) {
    if (!layout) return;
    perfclock_line_free(layout->head);
    perfclock_line_free(layout->frames);
    perfclock_line_free(layout->tail);
    perfclock_line_free(layout->opening);
    buffer_free(&layout->name);
    free(layout);
}

static struct script_layout *layout_new(struct script *script, const perfclock_event *event,
                                        const perfclock_event *sampled) {
    const struct perf_event_attr *attr = &event->attr->fields;
    uint32_t fields = script->options.fields[MIN(attr->type, PERFCLOCK_SCRIPT_TYPES - 1)];
    struct script_layout *layout = calloc(1, sizeof *layout);
    if (!layout) return NULL;
    layout->script = script;
    struct builder builder = {script, layout, .fields = fields & ~(uint32_t)SAMPLE_STAMP};
    layout->opening = begin_line(&builder);
    add_opening(&builder, event);
    layout->head = begin_line(&builder);
    if (fields) {
        bool bpf = attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_BPF_OUTPUT;
        builder.fields = bpf ? fields : fields & ~(uint32_t)PERFCLOCK_SCRIPT_BPF_OUTPUT;
        set_name(&builder, event->label);
        add_opening(&builder, event);
        add_sample(&builder, script->options.stacks && sampled->has & PERFCLOCK_HAS_STACK);
    }
    if (!builder.failed) return layout;
    layout_free(layout);
    return NULL;
}

static inline const struct script_layout *
layout_of(struct script *script, const perfclock_event *event, const perfclock_event *sampled) {
    struct script_layout *layout = map_get(&script->layouts, (uintptr_t)event, (uintptr_t)sampled);
    if (LIKELY(layout)) return layout;
    struct map_slot *slot = map_insert(&script->layouts, (uintptr_t)event, (uintptr_t)sampled);
    return slot ? slot->pointer = layout_new(script, event, sampled) : NULL;
}

static inline void write_as(struct script *script, const perfclock_event *event,
                            const perfclock_row *row, struct buffer *out) {
    const struct script_layout *layout = layout_of(script, event, row->event);
    script->row = row;
    if (UNLIKELY(!layout)) {
        out->failed = true;
    } else if (UNLIKELY(!row_is_sample(row))) {
        line_write(layout->opening, row, out);
        script_append_record(row, out);
    } else {
        line_write(layout->head, row, out);
        if (!layout->frames) return;
        line_write(layout->frames, row, out);
        line_write(layout->tail, row, out);
    }
}

// perf shows a sample that read counters as one sample for each that has moved, with the distance
// as its period.
static void write_counters(struct script *script, const perfclock_row *row, struct buffer *out) {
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
        if (member.period && event) write_as(script, event, &member, out);
    }
}

// Its ids are those of the thread that caused it, which are 0 if the recorder made it up.
static void write_record(struct script *script, const perfclock_row *row, struct buffer *out) {
    if (row->type >= RECORD_KERNEL_END || !(script->options.records >> row->type & 1)) return;
    const struct attr *attr = row->event->attr;
    struct record record = row_record(row);
    perfclock_row cause = *row;
    if (attr->trailer.tid && record_has_trailer(&record, attr)) {
        struct cursor ids = record_from(&record, record.size - attr->trailer.tid);
        cause.pid = (int32_t)cursor_u32(&ids);
        cause.tid = (int32_t)cursor_u32(&ids);
    }
    write_as(script, row->event, &cause, out);
}

static void write_row(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                      struct buffer *out) {
    (void)frame;
    const struct attr *attr = row->event->attr;
    if (UNLIKELY(!row_is_sample(row)))
        write_record(piece->state, row, out);
    else if (UNLIKELY(attr_samples(attr, PERF_SAMPLE_READ)) &&
             attr->fields.read_format & PERF_FORMAT_ID)
        write_counters(piece->state, row, out);
    else
        write_as(piece->state, row->event, row, out);
}

static void script_free(void *state) {
    struct script *script = state;
    MAP_EACH (slot, &script->layouts) layout_free(slot->pointer);
    MAP_EACH (slot, &script->printers) {
        if (slot->pointer) trace_printer_free(slot->pointer);
        free(slot->pointer);
    }
    map_free(&script->layouts);
    map_free(&script->printers);
    map_free(&script->counts);
    free(script);
}

perfclock_line *perfclock_script_new(perfclock_zone *zone,
                                     const perfclock_script_options *options) {
    perfclock_line *line = perfclock_line_new(zone, false);
    struct script *script = line ? calloc(1, sizeof *script) : NULL;
    if (script) *script = (struct script){.options = *options, .zone = zone};
    struct piece piece = {
        .write = write_row, .scope = SCOPE_ROW, .state = script, .free_state = script_free};
    if (script && line_add(line, piece)) return line;
    perfclock_line_free(line);
    return NULL;
}
