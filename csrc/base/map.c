#include "base/map.h"

#include "base/table_memory.h"

#include <string.h>

static bool map_grow(struct map *map) {
    // Every size on the way costs page faults, so the middling ones go by quickly.
    size_t factor = map->capacity >= 1024 && map->capacity <= 16384 ? 4 : 2;
    struct map larger = {.count = map->count, .capacity = MAX(16, factor * map->capacity)};
    larger.slots = table_memory_new(larger.capacity * sizeof *larger.slots);
    if (!larger.slots) return false;
    MAP_EACH (slot, map) *map_probe(&larger, slot->first, slot->second) = *slot;
    table_memory_free(map->slots, map->capacity * sizeof *map->slots);
    *map = larger;
    return true;
}

struct map_slot *map_insert(struct map *map, uint64_t first, uint64_t second) {
    if (2 * map->count >= map->capacity && !map_grow(map)) return NULL;
    struct map_slot *slot = map_probe(map, first, second);
    if (!slot->used) {
        *slot = (struct map_slot){.first = first, .second = second, .used = true};
        map->count++;
    }
    return slot;
}

// Moves later slots of the same probe sequence back into the hole, so that no tombstones build up.
void map_remove(struct map *map, struct map_slot *slot) {
    size_t mask = map->capacity - 1, hole = (size_t)(slot - map->slots);
    for (size_t index = (hole + 1) & mask; map->slots[index].used; index = (index + 1) & mask) {
        size_t home = hash_pair(map->slots[index].first, map->slots[index].second);
        if (((index - home) & mask) < ((index - hole) & mask)) continue;
        map->slots[hole] = map->slots[index];
        hole = index;
    }
    map->slots[hole].used = false;
    map->count--;
}

void map_clear(struct map *map) {
    if (map->count) memset(map->slots, 0, map->capacity * sizeof *map->slots);
    map->count = 0;
}

void map_free(struct map *map) {
    table_memory_free(map->slots, map->capacity * sizeof *map->slots);
    *map = (struct map){0};
}

struct map_slot *map_next(const struct map *map, const struct map_slot *slot) {
    for (size_t index = slot ? (size_t)(slot - map->slots) + 1 : 0; index < map->capacity; index++)
        if (map->slots[index].used) return &map->slots[index];
    return NULL;
}
