#include "symbol/build_id.h"

#include "base/names.h"
#include "base/notes.h"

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
    id.size = (uint8_t)notes_read_build_id(path, id.bytes, sizeof id.bytes);
    return id;
}
