#include "base/names.h"

#include "base/text.h"

#include <string.h>

uint64_t hash_bytes(const void *bytes, size_t size) {
    uint64_t hash = size;
    for (size_t at = 0; at < size; at += 8) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + at, MIN(8, size - at));
        hash = hash_pair(hash, word);
    }
    return hash;
}

static const perfclock_name *names_add(struct names *names, uint64_t hash, uint64_t collisions,
                                       const char *text, size_t length) {
    perfclock_name *name = arena_allocate(&names->arena, sizeof *name + length + 1);
    struct map_slot *slot = name ? map_insert(&names->by_hash, hash, collisions) : NULL;
    if (!slot) return NULL;
    name->id = (uint32_t)names->by_hash.count;
    name->length = (uint32_t)length;
    name->printable = text_printable_prefix(text, length) == length;
    memcpy(name->text, text, length);
    return slot->pointer = name;
}

const perfclock_name *names_intern(struct names *names, const char *text, size_t length) {
    uint64_t hash = hash_bytes(text, length), collisions = 0;
    const perfclock_name *name;
    pthread_mutex_lock(&names->lock);
    while ((name = map_get(&names->by_hash, hash, collisions)) &&
           (name->length != length || memcmp(name->text, text, length) != 0))
        collisions++;
    if (!name) name = names_add(names, hash, collisions, text, length);
    pthread_mutex_unlock(&names->lock);
    return name;
}

const perfclock_name *names_intern_string(struct names *names, const char *string) {
    return names_intern(names, string, strlen(string));
}

void names_free(struct names *names) {
    map_free(&names->by_hash);
    arena_free(&names->arena);
}
