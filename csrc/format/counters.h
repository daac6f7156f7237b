// The values of counters in a sample or a READ record: `struct read_format` in
// <linux/perf_event.h>.
#pragma once

#include "base/values.h"
#include "format/catalog.h"

struct counters {
    struct cursor rest;
    uint64_t format, left;
    uint64_t enabled_ns, running_ns; // of the whole group; final once a counter has been taken
};

struct counter {
    uint64_t value, id, lost; // 0 where the format has none
};

struct counters counters_over(const struct attr *attr, struct cursor bytes);
// False at the end.
bool counters_next(struct counters *counters, struct counter *counter);

// Adds a list with a table for each counter.
void counters_describe(const struct catalog *catalog, const struct attr *attr, struct cursor bytes,
                       const char *key, perfclock_values *values);
