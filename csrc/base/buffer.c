#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

bool buffer_grow(struct buffer *buffer, size_t room) {
    size_t capacity = MAX(buffer->length + room + 64, 2 * buffer->capacity);
    char *data = room < PTRDIFF_MAX / 2 ? realloc(buffer->data, capacity) : NULL;
    if (!data) {
        buffer->failed = true;
        return false;
    }
    buffer->data = data;
    buffer->capacity = capacity;
    return true;
}

void buffer_repeat(struct buffer *buffer, char byte, size_t count) {
    char *room = buffer_reserve(buffer, count);
    if (!room) return;
    memset(room, byte, count);
    buffer->length += count;
}

void buffer_printf(struct buffer *buffer, const char *format, ...) {
    for (size_t size = 128; buffer_reserve(buffer, size);) {
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf(buffer->data + buffer->length, size, format, arguments);
        va_end(arguments);
        if (length < 0) return;
        if ((size_t)length < size) {
            buffer->length += (size_t)length;
            return;
        }
        size = (size_t)length + 1;
    }
}

const char *buffer_string(struct buffer *buffer) {
    char *end = buffer_reserve(buffer, 1);
    if (!end || buffer->failed) return "";
    *end = '\0';
    return buffer->data;
}

void buffer_free(struct buffer *buffer) {
    free(buffer->data);
    *buffer = (struct buffer){0};
}

bool array_grow(void *items_pointer, size_t *capacity, size_t item_size) {
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    size_t larger = MAX(8, 2 * *capacity);
    items = reallocarray(items, larger, item_size);
    if (!items) return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = larger;
    return true;
}
