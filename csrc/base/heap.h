// A binary heap for merging sorted sequences: the least key is on top, and of equal keys the least
// rank. Starts as all zeros; free it with free(heap.items).
#pragma once

#include "base/buffer.h"

struct heap_entry {
    uint64_t key, rank;
    void *sequence;
};

struct heap {
    struct heap_entry *items;
    size_t count, capacity;
};

static inline bool heap_precedes(const struct heap_entry *left, const struct heap_entry *right) {
    return left->key < right->key || (left->key == right->key && left->rank < right->rank);
}

static inline bool heap_push(struct heap *heap, struct heap_entry entry) {
    if (!ARRAY_PUSH(heap, entry)) return false;
    size_t at = heap->count - 1;
    for (; at && heap_precedes(&entry, &heap->items[(at - 1) / 2]); at = (at - 1) / 2)
        heap->items[at] = heap->items[(at - 1) / 2];
    heap->items[at] = entry;
    return true;
}

static inline void heap_replace_top(struct heap *heap, struct heap_entry entry) {
    struct heap_entry *items = heap->items;
    size_t at = 0;
    for (size_t child = 1; child < heap->count; at = child, child = 2 * at + 1) {
        if (child + 1 < heap->count && heap_precedes(&items[child + 1], &items[child])) child++;
        if (!heap_precedes(&items[child], &entry)) break;
        items[at] = items[child];
    }
    items[at] = entry;
}

static inline void heap_remove_top(struct heap *heap) {
    if (--heap->count) heap_replace_top(heap, heap->items[heap->count]);
}
