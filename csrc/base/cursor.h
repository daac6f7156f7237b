// The one way to read recorded bytes: bounds-checked, unaligned, in either byte order.
//
// Reading past the end yields zeros and sets `overrun`, which stays set, so a decoder reads a whole
// structure and checks once.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct cursor {
    const uint8_t *at, *end;
    bool swapped; // the bytes are in the other order than this machine's
    bool overrun;
};

ALWAYS_INLINE struct cursor cursor_over(const void *bytes, size_t size, bool swapped) {
    const uint8_t *start = bytes;
    return (struct cursor){start, size ? start + size : start, swapped, false};
}

ALWAYS_INLINE size_t cursor_left(const struct cursor *cursor) {
    return (size_t)(cursor->end - cursor->at);
}

// Steps over `size` bytes and returns their start, or NULL if there are fewer.
ALWAYS_INLINE const uint8_t *cursor_take(struct cursor *cursor, uint64_t size) {
    const uint8_t *start = cursor->at;
    if (UNLIKELY(size > cursor_left(cursor))) {
        cursor->at = cursor->end;
        cursor->overrun = true;
        return NULL;
    }
    if (size) cursor->at += size;
    return start;
}

// Steps over `count` items and returns a cursor on just those: an empty, overrun one if they do not
// fit. The multiplication is checked.
ALWAYS_INLINE struct cursor cursor_slice(struct cursor *cursor, uint64_t count, size_t item_size) {
    uint64_t size;
    if (__builtin_mul_overflow(count, item_size, &size)) size = UINT64_MAX;
    bool fits = size <= cursor_left(cursor);
    struct cursor slice = cursor_over(cursor->at, fits ? size : 0, cursor->swapped);
    slice.overrun = !fits;
    cursor_take(cursor, size);
    return slice;
}

// A copy of the cursor that is `offset` bytes further on.
ALWAYS_INLINE struct cursor cursor_ahead(struct cursor cursor, uint64_t offset) {
    cursor_take(&cursor, offset);
    return cursor;
}

// Copies `size` bytes as they are, or zeros if there are fewer.
ALWAYS_INLINE void cursor_copy(struct cursor *cursor, void *to, size_t size) {
    bool fits = size <= cursor_left(cursor);
    if (LIKELY(fits && size))
        memcpy(to, cursor->at, size);
    else
        memset(to, 0, size);
    cursor_take(cursor, size);
}

ALWAYS_INLINE uint8_t cursor_u8(struct cursor *cursor) {
    uint8_t value;
    cursor_copy(cursor, &value, sizeof value);
    return value;
}

ALWAYS_INLINE uint16_t cursor_u16(struct cursor *cursor) {
    uint16_t value;
    cursor_copy(cursor, &value, sizeof value);
    return UNLIKELY(cursor->swapped) ? __builtin_bswap16(value) : value;
}

ALWAYS_INLINE uint32_t cursor_u32(struct cursor *cursor) {
    uint32_t value;
    cursor_copy(cursor, &value, sizeof value);
    return UNLIKELY(cursor->swapped) ? __builtin_bswap32(value) : value;
}

ALWAYS_INLINE uint64_t cursor_u64(struct cursor *cursor) {
    uint64_t value;
    cursor_copy(cursor, &value, sizeof value);
    return UNLIKELY(cursor->swapped) ? __builtin_bswap64(value) : value;
}

// Text inside recorded bytes; not NUL-terminated.
struct text {
    const char *start;
    size_t length;
};

// Steps over a field of `size` bytes and returns its text, which ends at the first NUL if any.
ALWAYS_INLINE struct text cursor_text(struct cursor *cursor, uint64_t size) {
    const char *start = (const char *)cursor_take(cursor, size);
    return start ? (struct text){start, strnlen(start, size)} : (struct text){"", 0};
}
