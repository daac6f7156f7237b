// A sample that reads a group's counters, as a sample of each member. A member's period is how far
// its counter moved since the sample before, so this must see every sample. Starts as all zeros.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "format/counters.h"
#include "perfclock.h"

struct members {
    struct map values; // (counter id, origin and thread) -> its last value
    struct map events; // (sampled event, member) -> the first, under the name of the second
    struct arena arena;
    struct counters counters;
    const perfclock_row *row;
    const perfclock_event *member; // whose share came last
    bool failed;                   // memory ran out
};

static inline bool event_reads_counters(const perfclock_event *event) {
    return attr_samples(event->attr, PERF_SAMPLE_READ) &&
           event->attr->fields.read_format & PERF_FORMAT_ID;
}

// The row's event must read counters.
void members_begin(struct members *members, const perfclock_row *row);
// A row for the next member whose counter moved; false after the last.
bool members_next(struct members *members, perfclock_row *share);
void members_free(struct members *members);
