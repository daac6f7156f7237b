// A piece's own copy, which the reader's queue and the flight recorder share.
#pragma once

#include "capture/piece.h"
#include "clock/snapshot.h"

#include <stdatomic.h>

enum chunk_owner { CHUNK_QUEUE, CHUNK_FLIGHT, CHUNK_OWNERS };

// When a pass over the rings happened, on the event clock.
struct pass_time {
    uint64_t now_ns;
    uint64_t horizon_ns; // no record of this pass or a later one is earlier, unless it is stamped 0
    struct clock_reading wall; // read as it began, for a flight recorder
};

struct chunk {
    atomic_uint references;
    struct chunk *next[CHUNK_OWNERS];
    enum piece_kind kind;
    struct tally tally;
    struct pass_time pass;
    size_t size;
    _Alignas(uint64_t) char bytes[];
};

// With one reference; NULL when out of memory.
struct chunk *chunk_new(const struct piece *piece, struct pass_time pass);
struct chunk *chunk_retain(struct chunk *chunk);
// Accepts NULL.
void chunk_release(struct chunk *chunk);

// First in, first out. Starts as all zeros but for `owner`.
struct chunk_list {
    enum chunk_owner owner;
    struct chunk *oldest, *newest;
    size_t bytes; // of memory
};

// Takes a reference of its own.
void chunk_list_push(struct chunk_list *list, struct chunk *chunk);
// Hands its reference to the caller; NULL if it is empty.
struct chunk *chunk_list_pop(struct chunk_list *list);
void chunk_list_free(struct chunk_list *list);
