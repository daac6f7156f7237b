// One record: its header, and where its body and trailer lie.
#pragma once

#include "format/attr.h"

struct record {
    const uint8_t *bytes; // from the header on
    uint64_t size;        // with any tracing data that follows; without a hardware trace that does
    uint32_t type;
    uint16_t misc;
    bool swapped;
};

// How many bytes record_peek needs, at most, to tell a record's size.
enum { RECORD_PEEK_SIZE = 12 };
#define RECORD_SIZE_LIMIT MIB(256)

// The record that begins at the cursor. Its size is not checked, against the cursor or at all.
ALWAYS_INLINE struct record record_peek(struct cursor cursor) {
    struct record record = {.bytes = cursor.at, .swapped = cursor.swapped};
    if (UNLIKELY(cursor_left(&cursor) < RECORD_HEADER_SIZE)) return record;
    struct cursor header = cursor_over(cursor.at, RECORD_HEADER_SIZE, cursor.swapped);
    record.type = cursor_u32(&header);
    record.misc = cursor_u16(&header);
    record.size = cursor_u16(&header);
    if (LIKELY(record.type < RECORD_TRACING_DATA)) return record;

    if (record.type > RECORD_SIMPLEPERF_START && record.type < RECORD_SIMPLEPERF_END)
        record.size |= (uint64_t)record.misc << 16;
    // perf puts tracing data after a short record; old simpleperf puts it inside a long one.
    if (record.type == RECORD_TRACING_DATA && record.size >= RECORD_PEEK_SIZE &&
        record.size <= 16) {
        cursor_take(&cursor, RECORD_HEADER_SIZE);
        record.size += cursor_u32(&cursor);
    }
    return record;
}

// Each record's place follows from the size of the last, so a walk would wait for memory at each.
ALWAYS_INLINE void record_prefetch_later(const struct record *record) {
    enum { AHEAD = 1024, CACHE_LINE = 64 };
    uintptr_t later = (uintptr_t)record->bytes + AHEAD; // perhaps beyond the records
    for (size_t line = 0; line < 3; line++) prefetch((const void *)(later + line * CACHE_LINE));
}

// Steps over the next record. False at the end, and if what is there is no whole record.
ALWAYS_INLINE bool record_next(struct cursor *cursor, struct record *record) {
    *record = record_peek(*cursor);
    if (UNLIKELY(record->size < RECORD_HEADER_SIZE || record->size > cursor_left(cursor)))
        return false;
    cursor->at += record->size;
    record_prefetch_later(record);
    return true;
}

// The bytes from `offset` to the end of the record.
ALWAYS_INLINE struct cursor record_from(const struct record *record, uint64_t offset) {
    return cursor_ahead(cursor_over(record->bytes, record->size, record->swapped), offset);
}

// The word at an offset from an attr's plan, or 0 if it is absent or beyond the record.
ALWAYS_INLINE uint64_t record_word(const struct record *record, uint64_t offset) {
    if (!offset || UNLIKELY(offset > record->size - 8)) return 0;
    struct cursor cursor = cursor_over(record->bytes + offset, 8, record->swapped);
    return cursor_u64(&cursor);
}

// Whether a record other than a sample ends with the trailer that its attr plans.
ALWAYS_INLINE bool record_has_trailer(const struct record *record, const struct attr *attr) {
    return record->type < RECORD_ATTR && attr->trailer.size &&
           record->size >= (uint64_t)RECORD_HEADER_SIZE + attr->trailer.size;
}

// What lies between the header and the trailer. `attr` is NULL for a record of the recorder's.
ALWAYS_INLINE struct cursor record_body(const struct record *record, const struct attr *attr) {
    struct cursor body = record_from(record, RECORD_HEADER_SIZE);
    if (attr && record->type != RECORD_SAMPLE && record_has_trailer(record, attr))
        body.end -= attr->trailer.size;
    return body;
}

// Whether this is a reading of a clock. Zero means that there is none, and times with the top bit
// set are what perf puts on records that it wants sorted last.
ALWAYS_INLINE bool time_is_real(uint64_t time_ns) {
    return (int64_t)time_ns > 0;
}
