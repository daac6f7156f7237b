// When records of one recording were lost. The kernel reports a loss only with the next record that
// fits in the ring, so it began at some time after that ring's record before. Starts as all zeros.
#pragma once

#include "base/buffer.h"
#include "base/map.h"

struct loss {
    uint64_t after_ns, by_ns;
    bool vague; // the ring is not known, so it may have begun earlier
};

// Both ends rise from one to the next.
typedef ARRAY(struct loss) loss_list;

struct losses {
    struct map latest; // ring -> the time of its last record
    struct map by_cpu; // -> loss_list
    loss_list all;
    bool vague;    // some loss is
    bool foreseen; // all are known already
};

// Takes in the next row that has a time. These two fail only when out of memory.
bool losses_note(struct losses *losses, const perfclock_row *row);
// Reads a file's losses ahead of time. Those of a stream are known only as they are noted.
bool losses_foresee(struct losses *losses, perfclock_recording *recording);
void losses_free(struct losses *losses);

// From when, between two times, records may be missing on a CPU, or with -1 on any; `to_ns` if
// none are.
uint64_t losses_first_doubt(const struct losses *losses, int32_t cpu, uint64_t from_ns,
                            uint64_t to_ns);
