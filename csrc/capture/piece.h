// What the drain thread hands on: a run of whole records of one kind.
#pragma once

#include "base/numbers.h"

#include <stdbool.h>
#include <stddef.h>
#include <sys/uio.h>

enum piece_kind {
    PIECE_SAMPLES, // and what shares their rings: switches, throttles, losses
    PIECE_NAMES,   // the records about tasks and their mappings
    PIECE_NOTES,   // our own records
};

struct tally {
    uint64_t samples;
    uint64_t others; // records that are neither samples nor reports of a loss
    uint64_t lost;
    uint64_t first_ns, last_ns; // of the samples; 0 without any
};

static inline void tally_add(struct tally *sum, const struct tally *part) {
    if (part->samples) {
        sum->first_ns = sum->samples ? MIN(sum->first_ns, part->first_ns) : part->first_ns;
        sum->last_ns = MAX(sum->last_ns, part->last_ns);
    }
    sum->samples += part->samples;
    sum->others += part->others;
    sum->lost += part->lost;
}

// Borrowed bytes, in two parts because they may run over the end of a ring.
struct piece {
    enum piece_kind kind;
    struct iovec parts[2];
    struct tally tally;
};

static inline struct piece piece_over(enum piece_kind kind, const void *bytes, size_t size) {
    return (struct piece){.kind = kind, .parts = {{(void *)bytes, size}}};
}

static inline size_t piece_size(const struct piece *piece) {
    return piece->parts[0].iov_len + piece->parts[1].iov_len;
}
