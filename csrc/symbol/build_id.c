#include "symbol/build_id.h"

#include "base/names.h"
#include "base/system.h"

#include <elf.h>

struct build_id build_id_from(const void *bytes, size_t size) {
    struct build_id id = {.size = (uint8_t)MIN(size, sizeof id.bytes)};
    if (id.size) memcpy(id.bytes, bytes, id.size);
    return id;
}

bool build_id_equal(const struct build_id *left, const struct build_id *right) {
    struct build_id first = build_id_from(left->bytes, left->size);
    struct build_id second = build_id_from(right->bytes, right->size);
    return first.size && second.size && memcmp(first.bytes, second.bytes, sizeof first.bytes) == 0;
}

uint64_t build_id_hash(const struct build_id *id) {
    return hash_bytes(id->bytes, sizeof id->bytes);
}

struct build_id_text build_id_text(const struct build_id *id) {
    struct build_id_text text = {{0}};
    for (size_t index = 0; index < id->size; index++) {
        text.digits[2 * index] = "0123456789abcdef"[id->bytes[index] >> 4];
        text.digits[2 * index + 1] = "0123456789abcdef"[id->bytes[index] & 15];
    }
    return text;
}

// Each note is an Elf32_Nhdr, an owner and a value, the last two padded to four bytes.
struct build_id build_id_of_notes(const char *path) {
    struct build_id id = {0};
    struct buffer notes = {0};
    file_load(path, MIB(1), &notes);
    struct cursor cursor = cursor_over(notes.data, notes.length, false);
    while (cursor_left(&cursor) && !id.size) {
        uint32_t owner_size = cursor_u32(&cursor), size = cursor_u32(&cursor);
        uint32_t type = cursor_u32(&cursor);
        const uint8_t *owner = cursor_take(&cursor, round_up(owner_size, 4));
        const uint8_t *value = cursor_take(&cursor, round_up(size, 4));
        if (owner && value && type == NT_GNU_BUILD_ID && owner_size == 4 &&
            memcmp(owner, "GNU", 4) == 0)
            id = build_id_from(value, size);
    }
    buffer_free(&notes);
    return id;
}
