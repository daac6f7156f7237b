// Snapshots: readings of other clocks, each taken between two readings of the event clock.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

// Clocks that have no POSIX id. These values are those of no clock that can be read.
enum {
    CLOCK_ID_PERF = -1, // the kernel's default event clock, which only calibration can reach
    CLOCK_ID_TSC = -9,  // the processor's counter, in ticks
};

enum { SNAPSHOT_EXTRA_LIMIT = 8, SNAPSHOT_NAME_SIZE = 32 };

// A clock showed `value` when the event clock was within `error_ns` of `event_ns`.
struct clock_reading {
    int64_t event_ns;
    int64_t value; // nanoseconds, or ticks for the processor's counter
    uint64_t error_ns;
};

enum snapshot_reason {
    SNAPSHOT_PERIODIC,
    SNAPSHOT_START,
    SNAPSHOT_STEP, // the kernel has just announced that the wall clock was set
    SNAPSHOT_STOP,
};

struct clock_snapshot {
    enum snapshot_reason reason;
    struct clock_reading wall;
    uint32_t extra_count;
    struct snapshot_extra {
        char name[SNAPSHOT_NAME_SIZE]; // NUL-terminated: "tai", "tsc", "/dev/ptp0"
        struct clock_reading reading;
    } extras[SNAPSHOT_EXTRA_LIMIT];
};

// How this process reads the event clock: it is `base` plus `offset_ns`, to within `error_ns`. The
// offset is zero, except in a time namespace and for CLOCK_ID_PERF.
struct event_clock {
    clockid_t base;
    int64_t offset_ns;
    uint64_t error_ns;
};

// A POSIX clock's time in nanoseconds, or CLOCK_ID_TSC's ticks; 0 if it cannot be read.
int64_t clock_now(clockid_t clock);

static inline int64_t event_clock_now(const struct event_clock *clock) {
    return clock_now(clock->base) + clock->offset_ns;
}

// Reads `other` between two readings of the event clock: the tightest of several attempts.
struct clock_reading event_clock_bracket(const struct event_clock *clock, clockid_t other);
