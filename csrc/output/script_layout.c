// Chooses the pieces of an event's lines.
#include "output/script.h"

#include <stdlib.h>

enum { COMM_WIDTH = 16, FLAGS_WIDTH = 24 };

// The fields are numbered in the order in which they are printed.
#define FIELDS_FROM(first) (PERFCLOCK_SCRIPT_EMPTY - PERFCLOCK_SCRIPT_##first)

struct builder {
    perfclock_script *script;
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
                          .state = builder->script};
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
}

static void set_name(struct builder *builder, const perfclock_name *label, struct buffer *name) {
    uint32_t width = builder->script->options.name_width;
    if (builder->fields & PERFCLOCK_SCRIPT_EVENT) {
        buffer_repeat(name, ' ', width - MIN(width, label->length));
        text_append_name(name, label);
        buffer_append_string(name, ": ");
    }
    // The flags are those of a branch in a hardware trace, which a sample never has.
    if (builder->fields & PERFCLOCK_SCRIPT_FLAGS) buffer_repeat(name, ' ', FLAGS_WIDTH);
    builder->failed |= !buffer_reserve(name, 0);
}

static void add_rest(struct builder *builder, struct script_layout *layout, bool has_stack) {
    layout->rest = begin_line(builder);
    add_piece(builder, PERFCLOCK_SCRIPT_ADDR, script_write_addr, SCOPE_ROW, 0);
    add_piece(builder,
              PERFCLOCK_SCRIPT_DATA_SRC | PERFCLOCK_SCRIPT_WEIGHT | PERFCLOCK_SCRIPT_INS_LAT,
              script_write_access, SCOPE_ROW, 0);
    if (builder->fields & PERFCLOCK_SCRIPT_IP && has_stack) {
        add_text(builder, "\n");
        layout->frames = begin_line(builder);
        add_piece(builder, PERFCLOCK_SCRIPT_IP, script_write_frame, SCOPE_FRAME, 0);
        if (layout->frames) line_limit_depth(layout->frames, builder->script->options.max_stack);
        layout->after_frames = begin_line(builder);
    } else {
        add_piece(builder, PERFCLOCK_SCRIPT_IP, script_write_code, SCOPE_CODE, 0);
    }
    add_piece(builder, FIELDS_FROM(IREGS), script_write_details, SCOPE_ROW, 0);
    add_text(builder, "\n");
}

struct script_layout *script_layout_new(perfclock_script *script, const perfclock_event *event,
                                        const perfclock_event *sampled) {
    const struct perf_event_attr *attr = &event->attr->fields;
    struct script_layout *layout = calloc(1, sizeof *layout);
    if (!layout) return NULL;
    layout->fields = script->options.fields[MIN(attr->type, PERFCLOCK_SCRIPT_TYPES - 1)];
    struct builder builder = {script, .fields = layout->fields};
    if (attr->type != PERF_TYPE_SOFTWARE || attr->config != PERF_COUNT_SW_BPF_OUTPUT)
        builder.fields &= ~(uint32_t)PERFCLOCK_SCRIPT_BPF_OUTPUT;
    layout->opening = begin_line(&builder);
    add_opening(&builder, event);
    set_name(&builder, event->label, &layout->name);
    if (builder.fields & FIELDS_FROM(ADDR))
        add_rest(&builder, layout, script->options.stacks && sampled->has & PERFCLOCK_HAS_STACK);
    if (!builder.failed) return layout;
    script_layout_free(layout);
    return NULL;
}

void script_layout_free(struct script_layout *layout) {
    if (!layout) return;
    perfclock_line_free(layout->opening);
    perfclock_line_free(layout->rest);
    perfclock_line_free(layout->frames);
    perfclock_line_free(layout->after_frames);
    buffer_free(&layout->name);
    free(layout);
}
