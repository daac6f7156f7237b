// What the rest of csrc/clock needs of a zone, beyond its public calls.
#pragma once

#include "base/numbers.h"
#include "perfclock.h"

#include <time.h>

// How a zone's clocks are set at some moment.
struct zone_rule {
    int32_t offset; // seconds east of UTC
    char abbreviation[12];
};

// Valid until the zone is next used.
const struct zone_rule *zone_rule_at(perfclock_zone *zone, int64_t second);

// Splits a time into whole seconds, rounded down, and the nanoseconds past them.
static inline int64_t wall_split(int64_t wall_ns, uint32_t *fraction_ns) {
    int64_t second = wall_ns / NS_PER_SECOND, rest = wall_ns % NS_PER_SECOND;
    *fraction_ns = (uint32_t)(rest < 0 ? rest + NS_PER_SECOND : rest);
    return second - (rest < 0);
}

// Writes "+05:45", or "+0545" with no colon, and returns the end.
char *zone_write_offset(char *out, int32_t offset, bool colon);
