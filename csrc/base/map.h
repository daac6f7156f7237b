// The hash map: from a pair of words to a number or a pointer. Starts as all zeros.
//
// A slot's address holds until the next insertion or removal.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>

struct map_slot {
    uint64_t first, second;
    union {
        uint64_t number;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_slot *slots;
    size_t count, capacity; // the capacity is a power of two, and never reached
};

// The slot that holds the key, or the free one where it belongs.
static inline struct map_slot *map_probe(const struct map *map, uint64_t first, uint64_t second) {
    for (size_t index = hash_pair(first, second);; index++) {
        struct map_slot *slot = &map->slots[index & (map->capacity - 1)];
        if (!slot->used || (slot->first == first && slot->second == second)) return slot;
    }
}

// The first slot that a search for the key tries, in a map that is not empty.
ALWAYS_INLINE struct map_slot *map_home(const struct map *map, uint64_t first, uint64_t second) {
    return &map->slots[hash_pair(first, second) & (map->capacity - 1)];
}

// Starts to load the key's slot into the processor's cache.
ALWAYS_INLINE void map_prefetch(const struct map *map, uint64_t first, uint64_t second) {
    if (map->count) prefetch(map_home(map, first, second));
}

// The key's slot, or NULL.
static inline struct map_slot *map_find(const struct map *map, uint64_t first, uint64_t second) {
    if (!map->count) return NULL;
    struct map_slot *slot = map_probe(map, first, second);
    return slot->used ? slot : NULL;
}

// The key's pointer, or NULL.
static inline void *map_get(const struct map *map, uint64_t first, uint64_t second) {
    struct map_slot *slot = map_find(map, first, second);
    return slot ? slot->pointer : NULL;
}

// The key's slot, which holds zero if it is new; NULL when out of memory.
struct map_slot *map_insert(struct map *map, uint64_t first, uint64_t second);
void map_remove(struct map *map, struct map_slot *slot);
// Empties the map and keeps its memory.
void map_clear(struct map *map);
void map_free(struct map *map);

// The first used slot after `slot`, or after none if that is NULL.
struct map_slot *map_next(const struct map *map, const struct map_slot *slot);
#define MAP_EACH(slot, map)                                                                        \
    for (struct map_slot *slot = map_next(map, NULL); (slot); (slot) = map_next(map, slot))
