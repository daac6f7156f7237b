#include "capture/ring.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LOST_COUNT_OFFSET = 16, READ_AHEAD = 1024 };

bool ring_map(struct ring *ring, size_t size) {
    void *page = mmap(NULL, size + (size_t)getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED,
                      ring->writers.items[0].descriptor, 0);
    if (page == MAP_FAILED) return false;
    ring->page = page;
    ring->size = size;
    return true;
}

void ring_unmap(struct ring *ring) {
    if (ring->page) munmap(ring->page, ring->size + (size_t)getpagesize());
    ring->page = NULL;
}

bool ring_join_writers(struct ring *ring) {
    const struct ring_writer *writers = ring->writers.items;
    for (size_t index = 1; index < ring->writers.count; index++)
        if (ioctl(writers[index].descriptor, PERF_EVENT_IOC_SET_OUTPUT, writers[0].descriptor) != 0)
            return false;
    return true;
}

void ring_close(struct ring *ring) {
    ring_unmap(ring);
    ARRAY_EACH (writer, &ring->writers) close(writer->descriptor);
    free(ring->writers.items);
    *ring = (struct ring){.kind = ring->kind, .cpu = ring->cpu};
}

// Records are multiples of 8 bytes long, so no word of one straddles the end of the ring.
static struct tally tally_records(const char *data, uint64_t mask, uint64_t tail, uint64_t head,
                                  size_t time_offset) {
    struct tally tally = {.first_ns = UINT64_MAX};
    while (tail < head) {
        // Each step waits for the size that the last one read, so ask for the memory early.
        prefetch(data + ((tail + READ_AHEAD) & mask));
        prefetch(data + ((tail + READ_AHEAD + 64) & mask));
        const struct perf_event_header *header = (const void *)(data + (tail & mask));
        if (LIKELY(header->type == PERF_RECORD_SAMPLE)) {
            uint64_t time = *(const uint64_t *)(data + ((tail + time_offset) & mask));
            tally.first_ns = MIN(tally.first_ns, time);
            tally.last_ns = MAX(tally.last_ns, time);
            tally.samples++;
        } else if (header->type == PERF_RECORD_LOST) {
            tally.lost += *(const uint64_t *)(data + ((tail + LOST_COUNT_OFFSET) & mask));
        } else {
            tally.others++;
        }
        tail += MAX(header->size, sizeof *header);
    }
    if (!tally.samples) tally.first_ns = 0;
    return tally;
}

struct piece ring_peek(const struct ring *ring, size_t time_offset) {
    uint64_t head = __atomic_load_n(&ring->page->data_head, __ATOMIC_ACQUIRE);
    uint64_t tail = ring->page->data_tail, mask = ring->size - 1;
    char *data = (char *)ring->page + ring->page->data_offset;
    size_t before_end = MIN(head - tail, ring->size - (tail & mask));
    return (struct piece){
        .kind = ring->kind,
        .parts = {{data + (tail & mask), before_end}, {data, head - tail - before_end}},
        .tally = tally_records(data, mask, tail, head, time_offset),
    };
}

void ring_release(struct ring *ring, const struct piece *piece) {
    if (!piece_size(piece)) return;
    ring->latest_sizes[1] = ring->latest_sizes[0];
    ring->latest_sizes[0] = piece_size(piece);
    ring->lost_reported += piece->tally.lost;
    uint64_t tail = ring->page->data_tail + piece_size(piece);
    __atomic_store_n(&ring->page->data_tail, tail, __ATOMIC_RELEASE);
}

// The earlier piece still took up room while the later one was being written.
bool ring_may_have_overflowed(const struct ring *ring) {
    return ring->latest_sizes[0] + ring->latest_sizes[1] + UINT16_MAX >= ring->size;
}
