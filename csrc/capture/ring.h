// One of the kernel's ring buffers, and the events that write to it. Starts as all zeros.
//
// The layout and the ordering rules are those of `struct perf_event_mmap_page` in
// linux/perf_event.h.
#pragma once

#include "base/buffer.h"
#include "capture/piece.h"

#include <linux/perf_event.h>

struct ring_writer {
    int descriptor;
    uint32_t event; // an index into the capture's attrs
};

struct ring {
    enum piece_kind kind;
    int cpu;
    ARRAY(struct ring_writer) writers; // the ring is mapped through the first
    size_t finished;                   // how many of them, from the first on, have hung up
    struct perf_event_mmap_page *page;
    size_t size;            // of the data, a power of two
    uint64_t lost_reported; // the sum of the LOST records so far
    size_t latest_sizes[2]; // of the last two pieces that held anything
};

// Maps `size` bytes of data. On failure errno says why.
bool ring_map(struct ring *ring, size_t size);
void ring_unmap(struct ring *ring);
// Sends the other writers' records to the mapped ring. On failure errno says why.
bool ring_join_writers(struct ring *ring);
// Unmaps the ring and closes its events. It can then be used again.
void ring_close(struct ring *ring);

// Everything in the ring now, which stays there until ring_release. A sample has its time
// `time_offset` bytes from its start.
struct piece ring_peek(const struct ring *ring, size_t time_offset);
void ring_release(struct ring *ring, const struct piece *piece);
// Whether it may have been full since the kernel last wrote to it.
bool ring_may_have_overflowed(const struct ring *ring);
