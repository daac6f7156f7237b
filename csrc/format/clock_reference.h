// The rarer ways in which a recording ties its times to another clock: four encodings that were
// proposed for perf between 2010 and 2014 and never merged, TIME_CONV, and the note that `perfclock
// stamp` leaves. doc/clocks.md gives their layouts.
#pragma once

#include "format/catalog.h"

enum legacy_finding { LEGACY_ABSENT, LEGACY_FOUND, LEGACY_MALFORMED };

enum legacy_finding legacy_reference_in_header(const struct catalog *catalog,
                                               struct clock_pair *pair);
// Looks at a record of any type.
enum legacy_finding legacy_reference_in_record(const struct catalog *catalog,
                                               const struct attr *attr, const struct record *record,
                                               struct clock_pair *pair);
// The second clock's reading that a record carries, or 0.
uint64_t legacy_extra_clock(const struct attr *attr, const struct record *record);

// How the kernel makes its own event clock from the processor's counter: see `time_zero` in
// <linux/perf_event.h>. All zeros if that is not known.
struct time_conversion {
    uint64_t shift, multiplier, zero;
};

struct time_conversion time_conversion_parse(const struct record *record);
uint64_t time_conversion_ticks(const struct time_conversion *conversion, uint64_t time_ns);

// What follows CLOCK_DATA's own fields in a stamped copy: the magic, the source padded with NULs,
// and the error.
#define STAMP_MAGIC "PCSTAMP1"
enum { STAMP_SOURCE_SIZE = 16 };

struct stamp_note {
    struct text source;
    uint64_t error_ns;
};

bool stamp_note_parse(const struct catalog *catalog, struct stamp_note *note);
