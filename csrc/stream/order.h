// Merges the blocks of some sources into one time order.
//
//   block A   1 . 3 . . 6 |  8 . 10      Each block is sorted, and a heap picks among them. A
//   record block B     2 . 4 5 . | 7 . 9        goes once it is within every source's horizon;
//   otherwise the
//                         | horizon      source that is furthest behind is asked for another block.
#pragma once

#include "base/heap.h"
#include "stream/source.h"

// What is left of one block.
struct run {
    struct block *block;
    const struct block_entry *next, *end;
    uint64_t held_by; // the serial of the last batch that took a share of the block
};

struct lane {
    struct record_source *source;
    uint64_t previous_key;
    bool ended;
};

struct order {
    const struct catalog *catalog;
    ARRAY(struct lane) lanes;
    // For a pass that begins in the middle: the tasks before `first_key`, whose records are left
    // out.
    const struct history *history;
    uint64_t first_key;
    struct heap runs;
    struct heap_entry horizon; // the least of the lanes', whose lane is its `sequence`
    size_t waiting;            // bytes in the runs
    uint64_t next_rank;
    struct map deferred; // (cookie, tid) -> a CALLCHAIN_DEFERRED record that is waiting
    bool exact;          // every source is
    bool failed;
    perfclock_error failure; // to report after the records that came before it
};

struct order *order_new(const struct catalog *catalog);
void order_free(struct order *order);
// Takes the source over. False if it or the order is NULL, or memory runs out.
bool order_add_source(struct order *order, struct record_source *source);

static inline bool order_sources_ended(const struct order *order) {
    return !order->horizon.sequence;
}

// Asks the source that is furthest behind, of which there must be one. False if it had nothing yet.
bool order_pull(struct order *order, int timeout_ms);

// The run whose next record may go now, or NULL.
static inline struct run *order_peek(const struct order *order) {
    if (UNLIKELY(!order->runs.count)) return NULL;
    if (LIKELY(heap_precedes(order->runs.items, &order->horizon)))
        return order->runs.items->sequence;
    const struct lane *lane = order->horizon.sequence;
    return order->waiting > lane->source->window ? order->runs.items->sequence : NULL;
}

void order_finish_run(struct order *order);

// Moves past the record that order_peek offered. Its block may go, unless a share was taken.
static inline void order_advance(struct order *order) {
    struct heap_entry top = order->runs.items[0];
    struct run *run = top.sequence;
    if (UNLIKELY(++run->next == run->end)) return order_finish_run(order);
    top.key = run->next->key;
    heap_replace_top(&order->runs, top);
}

// Looks ahead, within limits, for the user part of a call chain. NULL if it is not found; otherwise
// a record that is valid until it has been passed.
const uint8_t *order_find_deferred(struct order *order, uint64_t cookie, uint32_t tid);
// Says that a CALLCHAIN_DEFERRED record is being passed.
void order_forget_deferred(struct order *order, const struct record *record);
