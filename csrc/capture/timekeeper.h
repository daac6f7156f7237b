// Ties a capture's event clock to the wall clock, and to any others that were asked for.
#pragma once

#include "base/error.h"
#include "clock/snapshot.h"

struct timekeeper {
    clockid_t id; // of the event clock
    struct event_clock clock;
    int64_t calibrated_ns; // on that clock
    int step_alarm;        // readable when the wall clock has been set
    uint32_t extra_count;
    struct timekeeper_extra {
        char name[SNAPSHOT_NAME_SIZE];
        clockid_t id;
        int device; // or -1
    } extras[SNAPSHOT_EXTRA_LIMIT];
};

#define TIMEKEEPER_NONE ((struct timekeeper){.step_alarm = -1})

bool timekeeper_open(struct timekeeper *keeper, const perfclock_capture_request *request,
                     perfclock_error *error);
// For SNAPSHOT_STEP it first sets the alarm again. False if there is no true reading to be had.
bool timekeeper_snapshot(struct timekeeper *keeper, enum snapshot_reason reason,
                         struct clock_snapshot *snapshot);
// The wall clock alone, at little cost.
struct clock_reading timekeeper_read_wall(const struct timekeeper *keeper);
// Harmless twice. The event clock can still be read.
void timekeeper_close(struct timekeeper *keeper);
