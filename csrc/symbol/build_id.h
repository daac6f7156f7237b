// The hash that a linker puts in a binary, and that a recording knows it by.
#pragma once

#include "base/cursor.h"

struct build_id {
    uint8_t size; // 0: none
    uint8_t bytes[20];
};

struct build_id_text {
    char digits[41];
};

// Keeps the first 20 bytes, as recordings do.
struct build_id build_id_from(const void *bytes, size_t size);
// Old recordings pad a short id with zeros, so those do not count.
bool build_id_equal(const struct build_id *left, const struct build_id *right);
uint64_t build_id_hash(const struct build_id *id);
struct build_id_text build_id_text(const struct build_id *id);
// The id in a file of bare ELF notes, such as /sys/kernel/notes.
struct build_id build_id_of_notes(const char *path);
