// What a row holds beyond its fixed fields, and a recording beyond its rows, as trees of values.
#include "format/describe.h"
#include "format/private_record.h"
#include "format/record_name.h"
#include "format/sample.h"
#include "format/tracepoint.h"
#include "stream/recording.h"
#include "stream/row.h"

#include <endian.h>

const char *perfclock_row_type_name(uint32_t type) {
    if (type == PERFCLOCK_ROW_MARK) return "mark";
    if (type == PERFCLOCK_ROW_SNAPSHOT) return "snapshot";
    if (type == PERFCLOCK_ROW_LOST_TOTAL) return "lost_total";
    const char *name = record_name(type);
    return name ? name : "unknown";
}

const char *perfclock_sample_detail_name(uint32_t index) {
    if (index < SAMPLE_PART_COUNT) return sample_part_names[index];
    return index == SAMPLE_PART_COUNT ? "fields" : index == SAMPLE_PART_COUNT + 1 ? "common" : NULL;
}

// The tracepoint whose fields the row holds, or NULL.
static const struct tracepoint *tracepoint_of(const perfclock_row *row) {
    const perfclock_event *event = row->event;
    return row_is_sample(row) && attr_samples(event->attr, PERF_SAMPLE_RAW) ? event->tracepoint
                                                                            : NULL;
}

static inline struct cursor raw_of(const perfclock_row *row) {
    struct record record = row_record(row);
    return sample_raw(row->event->attr, &record);
}

static bool describe_fields(const perfclock_row *row, bool common, perfclock_values *values) {
    const struct tracepoint *tracepoint = tracepoint_of(row);
    if (!tracepoint) return false;
    const perfclock_field *field = tracepoint->fields + (common ? tracepoint->field_count : 0);
    struct cursor raw = raw_of(row);
    values_begin_table(values, common ? "common" : "fields");
    for (uint32_t left = common ? tracepoint->common_count : tracepoint->field_count; left;
         left--, field++)
        field_describe(field, raw, field->name, values);
    values_end(values);
    return true;
}

static inline void fill_number(perfclock_slot *slot, uint64_t number, perfclock_value_kind kind) {
    const uint64_t exact = UINT64_C(1) << 53;
    bool fits = kind == PERFCLOCK_VALUE_SIGNED ? number + exact <= 2 * exact : number <= exact;
    slot->number = (double)(int64_t)number;
    slot->length = 0;
    if (kind != PERFCLOCK_VALUE_ADDRESS && fits) return;
    slot->text = slot->room;
    slot->length = (uint32_t)perfclock_address_text(number, slot->room);
}

bool perfclock_row_fill_slots(const perfclock_row *row, perfclock_slot *slot) {
    const struct tracepoint *tracepoint = tracepoint_of(row);
    if (!tracepoint) return false;
    struct cursor raw = raw_of(row);
    const perfclock_field *field = tracepoint->fields, *end = field + tracepoint->field_count;
    for (; field < end; field++) {
        struct cursor bytes = field_bytes(field, raw);
        if (UNLIKELY(bytes.overrun)) return false;
        if (field->kind == PERFCLOCK_FIELD_TEXT) {
            struct text text = cursor_text(&bytes, cursor_left(&bytes));
            slot->text = text.start;
            slot++->length = (uint32_t)text.length;
            continue;
        }
        while (cursor_left(&bytes) >= field->width)
            fill_number(slot++, field_take_integer(field, &bytes), field_number_kind(field));
    }
    return true;
}

void perfclock_row_describe(const perfclock_row *row, perfclock_values *values) {
    struct record record = row_record(row);
    struct private_record ours;
    values_begin_table(values, NULL);
    if (private_record_parse(record_from(&record, 0), &ours) == PRIVATE_MARK)
        values_text(values, "text", ours.mark.text);
    else if (ours.kind == PRIVATE_NONE)
        record_describe(&row->event->recording->catalog, row->event->attr, &record, values);
    values_end(values);
}

// Describes the whole record, and keeps only one member.
static bool describe_member(const perfclock_row *row, const char *name, perfclock_values *values) {
    size_t start = values->nodes.count;
    perfclock_row_describe(row, values);
    if (values->failed) return false;
    perfclock_value *whole = values->nodes.items + start;
    const perfclock_value *member = value_find(whole, name);
    size_t count = member ? (size_t)(value_after(member) - member) : 0;
    if (member) memmove(whole, member, count * sizeof *member);
    values->nodes.count = start + count;
    return member;
}

bool perfclock_row_detail(const perfclock_row *row, const char *name, perfclock_values *values) {
    if (!row_is_sample(row)) return describe_member(row, name, values);
    if (strcmp(name, "fields") == 0) return describe_fields(row, false, values);
    if (strcmp(name, "common") == 0) return describe_fields(row, true, values);
    struct record record = row_record(row);
    for (enum sample_part part = 0; part < SAMPLE_PART_COUNT; part++)
        if (strcmp(name, sample_part_names[part]) == 0)
            return sample_describe(&row->event->recording->catalog, row->event->attr, &record, part,
                                   values);
    return false;
}

void perfclock_recording_describe(perfclock_recording *recording, perfclock_values *values) {
    values_begin_table(values, NULL);
    features_describe(&recording->catalog, &recording->warnings, values);
    values_end(values);
}

void perfclock_recording_describe_file(const perfclock_recording *recording,
                                       perfclock_values *values) {
    const struct catalog *catalog = &recording->catalog;
    values_begin_table(values, NULL);
    values_boolean(values, "pipe", catalog->is_pipe);
    values_boolean(values, "big_endian", catalog->swapped != (BYTE_ORDER == BIG_ENDIAN));
    values_unsigned(values, "version", catalog->old_magic ? 0 : 1);
    if (!catalog->is_pipe && recording->parts.count) {
        const struct reader_input *input = &recording->parts.items[0].input;
        values_unsigned(values, "data_offset", input->offset);
        values_unsigned(values, "data_size", input->end - input->offset);
    }
    values_begin_list(values, "events");
    features_describe_events(catalog, values);
    values_end(values);
    values_end(values);
}

void perfclock_event_describe_attr(const perfclock_event *event, perfclock_values *values) {
    values_begin_table(values, NULL);
    attr_describe(event->attr, values);
    values_end(values);
}

const perfclock_field *perfclock_event_field(const perfclock_event *event, uint32_t index) {
    const struct tracepoint *tracepoint = event->tracepoint;
    return tracepoint && index < tracepoint->field_count + tracepoint->common_count
               ? &tracepoint->fields[index]
               : NULL;
}

uint32_t perfclock_event_field_count(const perfclock_event *event) {
    return event->tracepoint ? event->tracepoint->field_count : 0;
}
