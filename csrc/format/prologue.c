#include "format/prologue.h"

#include "format/encode.h"

#include <stdlib.h>

enum {
    ATTR_SIZE = PERF_ATTR_SIZE_VER7,
    TEXT_UNIT = 64,
    PAYLOAD_LIMIT = 65000, // of a record, whose size has 16 bits
    IDS_IN_RECORD = PAYLOAD_LIMIT / 8,
};

struct buffer *prologue_add_event(struct prologue *prologue, const struct perf_event_attr *attr,
                                  const char *name) {
    if (!ARRAY_PUSH(&prologue->events, (struct prologue_event){.attr = *attr})) {
        prologue->failed = true;
        return &prologue->features[0]; // which is never written
    }
    struct prologue_event *event = &prologue->events.items[prologue->events.count - 1];
    event->attr.size = ATTR_SIZE;
    buffer_append(&event->name, name, strnlen(name, PAYLOAD_LIMIT));
    buffer_string(&event->name);
    return &event->ids;
}

struct buffer *prologue_feature(struct prologue *prologue, enum feature feature) {
    struct buffer *payload = &prologue->features[feature];
    payload->length = 0;
    buffer_reserve(payload, 1);
    return payload;
}

void prologue_set_clock_data(struct prologue *prologue, const struct clock_data *data) {
    struct buffer *payload = prologue_feature(prologue, FEATURE_CLOCK_DATA);
    encode_u32(payload, data->version);
    encode_u32(payload, (uint32_t)data->clock_id);
    encode_u64(payload, data->wall_ns);
    encode_u64(payload, data->event_ns);
}

bool prologue_failed(const struct prologue *prologue) {
    bool failed = prologue->failed;
    ARRAY_EACH (event, &prologue->events) failed |= event->name.failed || event->ids.failed;
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        failed |= prologue->features[feature].failed;
    return failed;
}

void prologue_free(struct prologue *prologue) {
    ARRAY_EACH (event, &prologue->events) {
        buffer_free(&event->name);
        buffer_free(&event->ids);
    }
    free(prologue->events.items);
    for (unsigned feature = 0; feature < FEATURE_COUNT; feature++)
        buffer_free(&prologue->features[feature]);
    *prologue = (struct prologue){0};
}

void encode_sized_text(struct buffer *out, const char *text) {
    size_t length = strlen(text), size = round_up(length + 1, TEXT_UNIT);
    encode_u32(out, (uint32_t)size);
    buffer_append(out, text, length);
    buffer_repeat(out, 0, size - length);
}

void prologue_write_event_descriptions(const struct prologue *prologue, struct buffer *out) {
    encode_u32(out, (uint32_t)prologue->events.count);
    encode_u32(out, ATTR_SIZE);
    ARRAY_EACH (event, &prologue->events) {
        buffer_append(out, &event->attr, ATTR_SIZE);
        encode_u32(out, (uint32_t)(event->ids.length / 8));
        encode_sized_text(out, event->name.data);
        buffer_append(out, event->ids.data, event->ids.length);
    }
}

static void write_attr(const struct prologue *prologue, size_t index, struct buffer *out) {
    const struct prologue_event *event = &prologue->events.items[index];
    struct cursor ids = cursor_over(event->ids.data, event->ids.length, false);
    size_t start = encode_record_begin(out, RECORD_ATTR, 0);
    buffer_append(out, &event->attr, ATTR_SIZE);
    for (size_t count = 0; count < IDS_IN_RECORD && cursor_left(&ids); count++)
        encode_u64(out, cursor_u64(&ids));
    encode_record_end(out, start);
    // perf has no record for the rest, and simpleperf has. An unknown id means the first event.
    while (index > 0 && cursor_left(&ids)) {
        start = encode_record_begin(out, RECORD_SIMPLEPERF_EVENT_ID, 0);
        encode_u64(out, 1);
        encode_u64(out, index);
        encode_u64(out, cursor_u64(&ids));
        encode_record_end(out, start);
    }
}

static void write_name(const struct prologue_event *event, struct buffer *out) {
    if (!event->ids.length) return;
    size_t start = encode_record_begin(out, RECORD_EVENT_UPDATE, 0);
    encode_u64(out, UPDATE_NAME);
    buffer_append(out, event->ids.data, sizeof(uint64_t));
    buffer_append(out, event->name.data, event->name.length + 1);
    encode_record_end(out, start);
}

static void write_feature(unsigned feature, const struct buffer *payload, struct buffer *out) {
    if (payload->length > PAYLOAD_LIMIT) return;
    size_t start = encode_record_begin(out, RECORD_FEATURE, 0);
    encode_u64(out, feature);
    buffer_append(out, payload->data, payload->length);
    encode_record_end(out, start);
}

// The payload follows the record, outside its size.
static void write_tracing_data(const struct buffer *payload, struct buffer *out) {
    size_t start = encode_record_begin(out, RECORD_TRACING_DATA, 0);
    encode_u32(out, (uint32_t)round_up(payload->length, 8));
    encode_record_end(out, start);
    buffer_append(out, payload->data, payload->length);
    encode_padding(out, start, 8);
}

void prologue_write_records(const struct prologue *prologue, struct buffer *out) {
    for (size_t index = 0; index < prologue->events.count; index++)
        write_attr(prologue, index, out);
    struct buffer descriptions = {0};
    prologue_write_event_descriptions(prologue, &descriptions);
    out->failed |= descriptions.failed;
    for (unsigned feature = FEATURE_HOSTNAME; feature < FEATURE_COUNT; feature++) {
        const struct buffer *payload =
            feature == FEATURE_EVENT_DESC ? &descriptions : &prologue->features[feature];
        if (payload->data) write_feature(feature, payload, out);
    }
    buffer_free(&descriptions);
    ARRAY_EACH (event, &prologue->events) write_name(event, out);
    // The entries of this feature are records but for their type.
    const struct buffer *build_ids = &prologue->features[FEATURE_BUILD_ID];
    struct cursor entries = cursor_over(build_ids->data, build_ids->length, false);
    for (struct record entry; record_next(&entries, &entry);) {
        encode_u32(out, RECORD_BUILD_ID);
        buffer_append(out, entry.bytes + sizeof entry.type, entry.size - sizeof entry.type);
    }
    if (prologue->features[FEATURE_TRACING_DATA].data)
        write_tracing_data(&prologue->features[FEATURE_TRACING_DATA], out);
}
