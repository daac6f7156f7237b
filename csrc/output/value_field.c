#include "output/value_field.h"

#include "base/text.h"
#include "format/sample.h"
#include "format/tracepoint.h"
#include "stream/reference.h"

#include <stdlib.h>

struct value_field {
    char *head;                   // the path's first name, and after its NUL the rest
    const char *rest;             // "" if there is no more
    const perfclock_event *event; // the event that `field` was last looked up in
    const perfclock_field *field;
    perfclock_values values;
};

void field_append_text(const struct piece *piece, const char *text, size_t length,
                       struct buffer *out) {
    size_t kept = piece->style.precision < 0 ? length : 0;
    for (int count = 0; count < piece->style.precision && kept < length; count++)
        kept += MAX(1, text_character_length(text + kept, length - kept));
    text_append_printable(out, text, kept);
}

// Writes a value with all that is inside it, and returns the node after.
static const perfclock_value *append_value(const struct piece *piece, const perfclock_value *value,
                                           struct buffer *out) {
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    switch (value->kind) {
    case PERFCLOCK_VALUE_UNSIGNED:
        if (room) buffer_commit(out, text_unsigned(room, value->number));
        break;
    case PERFCLOCK_VALUE_SIGNED:
        if (room) buffer_commit(out, text_signed(room, (int64_t)value->number));
        break;
    case PERFCLOCK_VALUE_ADDRESS:
        if (room) out->length += perfclock_address_text(value->number, room);
        break;
    case PERFCLOCK_VALUE_BOOLEAN:
        buffer_append_string(out, value->number ? "true" : "false");
        break;
    case PERFCLOCK_VALUE_TEXT: field_append_text(piece, value->text, value->number, out); break;
    default: {
        bool list = value->kind == PERFCLOCK_VALUE_LIST;
        const perfclock_value *first = ++value;
        buffer_append_byte(out, list ? '[' : '{');
        while (value->kind != PERFCLOCK_VALUE_END) {
            if (value != first) buffer_append_byte(out, list ? ',' : ' ');
            if (!list) {
                text_append_printable(out, value->key, strlen(value->key));
                buffer_append_byte(out, '=');
            }
            value = append_value(piece, value, out);
        }
        buffer_append_byte(out, list ? ']' : '}');
    }
    }
    return value + 1;
}

// A tracepoint's own field, without building the others. False if it is not a plain one.
static bool read_directly(struct value_field *plan, const perfclock_row *row,
                          perfclock_value *value) {
    const perfclock_event *event = row->event;
    if (plan->event != event) {
        plan->event = event;
        plan->field =
            event->tracepoint && strcmp(plan->head, "fields") == 0
                ? tracepoint_field(event->tracepoint, (struct text){plan->rest, strlen(plan->rest)})
                : NULL;
    }
    struct record record = row_record(row);
    return plan->field && row_is_sample(row) &&
           field_read(plan->field, sample_raw(event->attr, &record), value);
}

static bool describe_head(struct value_field *plan, const perfclock_row *row) {
    return strcmp(plan->head, "clocks") == 0 ? row_describe_clocks(row, &plan->values)
                                             : perfclock_row_detail(row, plan->head, &plan->values);
}

static void write_value(struct piece *piece, const perfclock_row *row, const perfclock_frame *frame,
                        struct buffer *out) {
    (void)frame;
    struct value_field *plan = piece->state;
    perfclock_value direct[2] = {[1].kind = PERFCLOCK_VALUE_END};
    const perfclock_value *value = direct;
    if (!read_directly(plan, row, direct)) {
        perfclock_values_clear(&plan->values);
        bool found = describe_head(plan, row) && !plan->values.failed;
        value = found ? value_find(plan->values.nodes.items, plan->rest) : NULL;
    }
    if (value)
        append_value(piece, value, out);
    else
        buffer_append_byte(out, '-');
}

static void value_field_free(void *state) {
    struct value_field *plan = state;
    values_release(&plan->values);
    free(plan->head);
    free(plan);
}

bool value_field_plan(struct piece *piece, const char *path) {
    struct value_field *plan = calloc(1, sizeof *plan);
    char *head = plan ? strdup(path) : NULL;
    if (!head) return free(plan), false;
    char *dot = strchrnul(head, '.');
    plan->head = head;
    plan->rest = *dot ? dot + 1 : dot;
    *dot = '\0';
    piece->write = write_value;
    piece->scope = SCOPE_ROW;
    piece->state = plan;
    piece->free_state = value_field_free;
    return true;
}
