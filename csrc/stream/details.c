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

ALWAYS_INLINE struct cursor raw_of(const perfclock_row *row) {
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

const uint8_t *perfclock_row_raw(const perfclock_row *row, uint32_t size) {
    if (UNLIKELY(!tracepoint_of(row) || row->event->attr->swapped)) return NULL;
    struct cursor raw = raw_of(row);
    return cursor_take(&raw, size);
}

int32_t perfclock_row_field_text(const perfclock_row *row, uint32_t index, const char **text) {
    perfclock_value value;
    if (!field_read(&row->event->tracepoint->fields[index], raw_of(row), &value)) return -1;
    *text = value.text;
    return (int32_t)value.number;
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
