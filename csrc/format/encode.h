// Appending the pieces of perf.data to a buffer, in this machine's byte order.
#pragma once

#include "base/buffer.h"

#include <linux/perf_event.h>

static inline void encode_u32(struct buffer *out, uint32_t value) {
    buffer_append(out, &value, sizeof value);
}

static inline void encode_u64(struct buffer *out, uint64_t value) {
    buffer_append(out, &value, sizeof value);
}

// Appends zeros until what follows `start` is a multiple of `unit` bytes long.
static inline void encode_padding(struct buffer *out, size_t start, size_t unit) {
    size_t length = out->length - start;
    buffer_repeat(out, 0, round_up(length, unit) - length);
}

// Appends a record's header and returns its place, for encode_record_end.
static inline size_t encode_record_begin(struct buffer *out, uint32_t type, uint16_t misc) {
    size_t start = out->length;
    buffer_append(out, &(struct perf_event_header){type, misc, 0},
                  sizeof(struct perf_event_header));
    return start;
}

// Pads the record to 8 bytes and fills in its size, which the caller keeps within 16 bits.
static inline void encode_record_end(struct buffer *out, size_t start) {
    encode_padding(out, start, sizeof(uint64_t));
    uint16_t size = (uint16_t)(out->length - start);
    if (!out->failed)
        memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}
