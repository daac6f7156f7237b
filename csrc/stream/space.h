// What a process had mapped at one moment. A version never changes, so a sample can keep its own.
#pragma once

#include "symbol/library.h"

// A set of mappings that do not overlap. Versions share most of their memory, so a copy costs O(1)
// and a change O(log n). All zeros is empty.
struct mappings {
    struct mapping_node *root;
    uint64_t fingerprint; // equal for sets that were built alike, in any pass; a key for caches
};

// Lays a mapping over whatever was there; one with no object only unmaps. False when out of memory.
bool mappings_add(struct mappings *mappings, const struct mapping *mapping);
struct mappings mappings_copy(const struct mappings *mappings);
void mappings_clear(struct mappings *mappings);
const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address);

struct space {
    uint32_t shares;
    struct mappings user, kernel;
};

// With one share; NULL when out of memory.
struct space *space_new(const struct mappings *user, const struct mappings *kernel);
void space_release(struct space *space);
