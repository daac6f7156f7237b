#include "stream/block.h"

#include "stream/stamp.h"

#include <stdlib.h>

struct block *block_new(size_t size) {
    struct block *block = size <= UINT32_MAX ? malloc(sizeof *block + size) : NULL;
    if (block) *block = (struct block){.shares = 1, .size = (uint32_t)size};
    return block;
}

void block_release(struct block *block) {
    if (!block || !share_drop(&block->shares)) return;
    free(block->entries);
    free(block);
}

// A stable merge sort that costs little where entries are in order already, as most are.
static void entries_sort(struct block_entry *entries, size_t count, struct block_entry *spare) {
    if (count < 2) return;
    size_t half = count / 2, from = 0;
    entries_sort(entries, half, spare);
    entries_sort(entries + half, count - half, spare);
    if (entries[half - 1].key <= entries[half].key) return;
    while (entries[from].key <= entries[half].key) from++;
    struct block_entry *left = spare, *left_end = spare + (half - from);
    struct block_entry *right = entries + half, *out = entries + from;
    memcpy(spare, out, (half - from) * sizeof *spare);
    while (left < left_end)
        *out++ = right < entries + count && right->key < left->key ? *right++ : *left++;
}

static bool block_sort(struct block *block) {
    struct block_entry *spare = malloc((block->count / 2 + 1) * sizeof *spare);
    if (spare) entries_sort(block->entries, block->count, spare);
    free(spare);
    return spare;
}

bool block_index(struct block *block, const struct catalog *catalog, uint64_t *previous_key) {
    if (!catalog->attrs.count) return true; // only the records that precede a pipe's first event
    struct cursor rest = cursor_over(block->bytes, block->size, catalog->swapped);
    size_t room = 0, count = 0, untimed_from = 0;
    struct block_entry *entries = NULL;
    uint64_t previous = *previous_key;
    bool sorted = true;
    for (struct record record; record_next(&rest, &record); count++) {
        if (UNLIKELY(count == room)) { // guess that the rest are as long as those so far
            size_t used = block->size - cursor_left(&rest);
            room = count + 8 + cursor_left(&rest) / MAX(used / (count + 1), 32);
            entries = reallocarray(block->entries, room, sizeof *entries);
            if (!entries) return false;
            block->entries = entries;
        }
        const struct attr *attr = catalog_attr_of(catalog, &record);
        uint64_t key = record_key(&record, attr);
        if (UNLIKELY(key < previous)) {
            // Records with no time go before both their neighbours, since they may name either.
            for (size_t index = untimed_from; index < count; index++) entries[index].key = key;
            sorted = sorted && !count;
        }
        if (LIKELY(key != KEY_NONE)) {
            previous = key;
            untimed_from = count + 1;
        }
        if (UNLIKELY(record.type == RECORD_CALLCHAIN_DEFERRED)) block->has_deferred = true;
        entries[count] =
            (struct block_entry){previous, (uint32_t)(record.bytes - block->bytes), attr->index};
    }
    block->count = (uint32_t)count;
    *previous_key = previous;
    return sorted || block_sort(block);
}
