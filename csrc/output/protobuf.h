// Writing Protocol Buffers: https://protobuf.dev/programming-guides/encoding/
#pragma once

#include "base/buffer.h"

enum { PROTOBUF_VARINT = 0, PROTOBUF_SIZED = 2, PROTOBUF_VARINT_ROOM = 10 };

static inline char *protobuf_put_varint(char *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) *out++ = (char)(value | 0x80);
    *out++ = (char)value;
    return out;
}

static inline void protobuf_varint(struct buffer *out, uint64_t value) {
    char *room = buffer_reserve(out, PROTOBUF_VARINT_ROOM);
    if (room) buffer_commit(out, protobuf_put_varint(room, value));
}

// Zero is every field's default, and is left out.
static inline void protobuf_number(struct buffer *out, unsigned field, uint64_t value) {
    if (!value) return;
    protobuf_varint(out, field << 3 | PROTOBUF_VARINT);
    protobuf_varint(out, value);
}

// Begins a message, a text or a packed list, and returns its place for protobuf_end.
static inline size_t protobuf_begin(struct buffer *out, unsigned field) {
    protobuf_varint(out, field << 3 | PROTOBUF_SIZED);
    buffer_append_byte(out, 0);
    return out->length;
}

// Fills in the size, moving the contents on if that takes more than its one byte.
static inline void protobuf_end(struct buffer *out, size_t start) {
    if (!buffer_reserve(out, PROTOBUF_VARINT_ROOM) || out->failed) return;
    char size[PROTOBUF_VARINT_ROOM];
    size_t length = out->length - start;
    size_t extra = (size_t)(protobuf_put_varint(size, length) - size) - 1;
    if (UNLIKELY(extra)) memmove(out->data + start + extra, out->data + start, length);
    memcpy(out->data + start - 1, size, extra + 1);
    out->length += extra;
}
