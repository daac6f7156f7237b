// Memory that grows: a buffer of bytes, and an array of any type. Both start as all zeros.
#pragma once

#include "base/error.h"
#include "base/numbers.h"

#include <string.h>

// When memory runs out `failed` is set and stays set, so a writer appends freely and checks once.
struct buffer {
    char *data;
    size_t length, capacity;
    bool failed;
};

bool buffer_grow(struct buffer *buffer, size_t room);

// Returns room for `size` more bytes, or NULL. `length` is the caller's to advance.
static inline char *buffer_reserve(struct buffer *buffer, size_t size) {
    if (UNLIKELY(size >= buffer->capacity - buffer->length) && !buffer_grow(buffer, size))
        return NULL;
    return buffer->data + buffer->length;
}

// Keeps what was written into reserved room, up to `end`.
static inline void buffer_commit(struct buffer *buffer, const char *end) {
    buffer->length = (size_t)(end - buffer->data);
}

static inline void buffer_append(struct buffer *buffer, const void *bytes, size_t size) {
    char *room = buffer_reserve(buffer, size);
    if (room && size) buffer_commit(buffer, mempcpy(room, bytes, size));
}

static inline void buffer_append_string(struct buffer *buffer, const char *string) {
    buffer_append(buffer, string, strlen(string));
}

static inline void buffer_append_byte(struct buffer *buffer, char byte) {
    buffer_append(buffer, &byte, 1);
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count);
PRINTF_LIKE(2) void buffer_printf(struct buffer *buffer, const char *format, ...);
// The contents with a NUL after them, which `length` does not count; "" after a failure.
const char *buffer_string(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

// Free one with free(array.items).
#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

// Appends an item, which may be a compound literal. False when out of memory.
#define ARRAY_PUSH(array, ...)                                                                     \
    (((array)->count < (array)->capacity ||                                                        \
      array_grow(&(array)->items, &(array)->capacity, sizeof(__typeof__(*(array)->items)))) &&     \
     ((array)->items[(array)->count++] = (__VA_ARGS__), true))

// Points `item` at each item in turn.
#define ARRAY_EACH(item, array)                                                                    \
    for (__typeof__(&*(array)->items) item = (array)->items;                                       \
         (item) && (item) < (array)->items + (array)->count; (item)++)

bool array_grow(void *items_pointer, size_t *capacity, size_t item_size);
