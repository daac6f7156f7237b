#include "stream/order.h"

#include <stdlib.h>

#define DEFERRED_LOOKAHEAD MIB(32)

static void order_find_horizon(struct order *order) {
    order->horizon = (struct heap_entry){UINT64_MAX, UINT64_MAX, NULL};
    ARRAY_EACH (lane, &order->lanes) {
        uint64_t rank = lane->source->horizon_rank;
        struct heap_entry horizon = {lane->source->horizon, rank ? rank : UINT64_MAX, lane};
        if (!lane->ended && !heap_precedes(&order->horizon, &horizon)) order->horizon = horizon;
    }
}

struct order *order_new(const struct catalog *catalog) {
    struct order *order = calloc(1, sizeof *order);
    if (!order) return NULL;
    order->catalog = catalog;
    order->exact = true;
    order_find_horizon(order);
    return order;
}

static void run_free(struct run *run) {
    block_release(run->block);
    free(run);
}

void order_free(struct order *order) {
    if (!order) return;
    ARRAY_EACH (entry, &order->runs) run_free(entry->sequence);
    ARRAY_EACH (lane, &order->lanes) lane->source->free(lane->source);
    free(order->lanes.items);
    free(order->runs.items);
    map_free(&order->deferred);
    free(order);
}

bool order_add_source(struct order *order, struct record_source *source) {
    if (!source) return false;
    if (!order || !ARRAY_PUSH(&order->lanes, (struct lane){.source = source})) {
        source->free(source);
        return false;
    }
    order->exact &= source->exact;
    order_find_horizon(order);
    return true;
}

void order_finish_run(struct order *order) {
    struct run *run = order->runs.items->sequence;
    heap_remove_top(&order->runs);
    order->waiting -= block_weight(run->block);
    run_free(run);
}

// The record holds a cookie first, and the thread in its trailer.
static void deferred_identify(const struct order *order, const struct record *record,
                              uint64_t *cookie, uint32_t *tid) {
    const struct attr *attr = catalog_attr_of(order->catalog, record);
    bool has_tid = record_has_trailer(record, attr) && attr->trailer.tid;
    struct cursor task = record_from(record, record->size - (has_tid ? attr->trailer.tid - 4 : 0));
    *cookie = record_word(record, RECORD_HEADER_SIZE);
    *tid = cursor_u32(&task);
}

static bool order_note_deferred(struct order *order, const struct run *run) {
    for (const struct block_entry *entry = run->next; entry < run->end; entry++) {
        struct record record = block_record(run->block, entry, order->catalog->swapped);
        if (record.type != RECORD_CALLCHAIN_DEFERRED) continue;
        uint64_t cookie;
        uint32_t tid;
        deferred_identify(order, &record, &cookie, &tid);
        struct map_slot *slot = map_insert(&order->deferred, cookie, tid);
        if (!slot) return false;
        slot->pointer = (void *)record.bytes;
    }
    return true;
}

void order_forget_deferred(struct order *order, const struct record *record) {
    uint64_t cookie;
    uint32_t tid;
    deferred_identify(order, record, &cookie, &tid);
    struct map_slot *slot = map_find(&order->deferred, cookie, tid);
    if (slot && slot->pointer == record->bytes) map_remove(&order->deferred, slot);
}

const uint8_t *order_find_deferred(struct order *order, uint64_t cookie, uint32_t tid) {
    const uint8_t *found;
    while (!(found = map_get(&order->deferred, cookie, tid)) && !order_sources_ended(order) &&
           order->waiting < DEFERRED_LOOKAHEAD && order_pull(order, -1)) {
    }
    return found;
}

// Takes the block over. False when out of memory.
static bool order_add_block(struct order *order, struct lane *lane, struct block *block) {
    bool indexed = block->entries || block_index(block, order->catalog, &lane->previous_key);
    size_t first =
        order->first_key ? PARTITION_POINT(block->entries, block->count, key, order->first_key) : 0;
    struct run *run = indexed && first < block->count ? malloc(sizeof *run) : NULL;
    uint64_t rank = block->rank ? block->rank : ++order->next_rank;
    if (!run ||
        !heap_push(&order->runs, (struct heap_entry){block->entries[first].key, rank, run})) {
        bool empty = indexed && first == block->count;
        block_release(block);
        free(run);
        return empty;
    }
    *run = (struct run){block, block->entries + first, block->entries + block->count, 0};
    order->waiting += block_weight(block);
    return !block->has_deferred || order_note_deferred(order, run);
}

bool order_pull(struct order *order, int timeout_ms) {
    struct lane *lane = order->horizon.sequence;
    struct block *block = NULL;
    perfclock_error error;
    enum source_step step = lane->source->next(lane->source, timeout_ms, &block, &error);
    if (step == SOURCE_BLOCK && !order_add_block(order, lane, block)) {
        error_set(&error, "cannot be read: out of memory");
        step = SOURCE_FAILED;
    }
    if (step == SOURCE_FAILED && !order->failed) {
        order->failed = true;
        order->failure = error;
    }
    lane->ended = step == SOURCE_END || step == SOURCE_FAILED;
    order_find_horizon(order);
    return step != SOURCE_NOTHING;
}
