// What waits between the drain thread and a live reader, in bounded memory. Its owner locks it.
//
// Past its limit it drops samples, and later says how many in a LOST record. If names alone take it
// to twice its limit, it drops those too, and later describes every task afresh.
#pragma once

#include "capture/chunk.h"
#include "capture/ledger.h"

struct queue {
    size_t limit;
    struct chunk_list chunks;
    struct ledger ledger;
    uint64_t horizon_ns; // no record that is yet to be added is earlier
    uint64_t dropped;    // records, since the last report
    bool names_dropped;
};

void queue_init(struct queue *queue, size_t limit, const struct attr *attr);
// Call these three in turn for each pass. The last pass reports what was dropped even without room.
// False when out of memory.
bool queue_begin_pass(struct queue *queue, struct pass_time pass);
void queue_add(struct queue *queue, struct chunk *chunk);
bool queue_end_pass(struct queue *queue, struct pass_time pass, uint64_t horizon_ns, bool last);
// The oldest chunk, for the caller to release, or NULL; and a time before which no later one has a
// record.
struct chunk *queue_take(struct queue *queue, uint64_t *horizon_ns);
void queue_free(struct queue *queue);
