// Whole records that lie together in memory, and their time order.
#pragma once

#include "format/catalog.h"

struct block_entry {
    uint64_t key;
    uint32_t offset, attr_index;
};

// Never changed once it is indexed, and shared by whatever points into it.
struct block {
    uint32_t shares;
    uint32_t size;
    uint64_t rank; // of equal keys, those in the block of lower rank come first
    struct block_entry *entries;
    uint32_t count;
    bool has_deferred; // there is a CALLCHAIN_DEFERRED record
    uint8_t bytes[];
};

// With room for `size` bytes, and one share; NULL when out of memory.
struct block *block_new(size_t size);
void block_release(struct block *block);
// Lists the records by key, and those with equal keys as they were written. Returns the key of the
// last one written through `previous_key`, which also gives the key before the first.
bool block_index(struct block *block, const struct catalog *catalog, uint64_t *previous_key);

ALWAYS_INLINE struct record block_record(const struct block *block, const struct block_entry *entry,
                                         bool swapped) {
    return record_peek(
        cursor_over(block->bytes + entry->offset, block->size - entry->offset, swapped));
}

static inline size_t block_weight(const struct block *block) {
    return sizeof *block + block->size + block->count * sizeof *block->entries;
}
