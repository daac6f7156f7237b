#include "capture/timekeeper.h"

#include "base/numbers.h"
#include "capture/calibration.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <unistd.h>

// FD_TO_CLOCKID in clock_gettime(2).
static clockid_t device_clock(int descriptor) {
    return (clockid_t)(~(unsigned)descriptor << 3 | 3);
}

static bool add_extra(struct timekeeper *keeper, const perfclock_clock_request *asked,
                      perfclock_error *error) {
    if (keeper->extra_count == SNAPSHOT_EXTRA_LIMIT)
        return error_set(error, "at most %d further clocks can be read", SNAPSHOT_EXTRA_LIMIT);
    if (strlen(asked->name) >= SNAPSHOT_NAME_SIZE)
        return error_set(error, "the clock name '%s' is longer than %d bytes", asked->name,
                         SNAPSHOT_NAME_SIZE - 1);
    struct timekeeper_extra *extra = &keeper->extras[keeper->extra_count++];
    *extra = (struct timekeeper_extra){.id = asked->id, .device = -1};
    strcpy(extra->name, asked->name);
    if (strcmp(asked->name, "tsc") == 0) {
        extra->id = CLOCK_ID_TSC;
        return clock_now(CLOCK_ID_TSC) || error_set(error, "this processor has no 'tsc' clock");
    }
    if (asked->name[0] == '/') {
        extra->device = open(asked->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (extra->device < 0) return error_set(error, "cannot open the clock %s: %m", asked->name);
        extra->id = device_clock(extra->device);
    }
    return clock_gettime(extra->id, &(struct timespec){0}) == 0 ||
           error_set(error, "'%s' is not a clock that can be read here: %m", asked->name);
}

// The timer is too far off to fire, but setting the wall clock cancels it.
static bool arm_step_alarm(int alarm) {
    struct itimerspec never = {.it_value.tv_sec = INT64_MAX / NS_PER_SECOND - 1};
    uint64_t unwanted;
    (void)!read(alarm, &unwanted, sizeof unwanted);
    return timerfd_settime(alarm, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) == 0;
}

static bool calibrate(struct timekeeper *keeper, perfclock_error *error) {
    // Time namespaces shift only the clocks that count from boot.
    if (keeper->id == CLOCK_REALTIME || keeper->id == CLOCK_TAI) {
        keeper->clock = (struct event_clock){.base = keeper->id};
        return true;
    }
    struct event_clock measured;
    clockid_t base = keeper->id == CLOCK_ID_PERF ? CLOCK_MONOTONIC : keeper->id;
    if (!calibration_measure(keeper->id, base, &measured, error)) return false;
    bool same = base == keeper->id && (uint64_t)llabs(measured.offset_ns) <= measured.error_ns;
    keeper->clock = same ? (struct event_clock){.base = base} : measured;
    keeper->calibrated_ns = event_clock_now(&keeper->clock);
    return true;
}

bool timekeeper_open(struct timekeeper *keeper, const perfclock_capture_request *request,
                     perfclock_error *error) {
    keeper->id = request->clock;
    for (uint32_t index = 0; index < request->clock_count; index++)
        if (!add_extra(keeper, &request->clocks[index], error)) return false;
    keeper->step_alarm = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
    if (keeper->step_alarm < 0 || !arm_step_alarm(keeper->step_alarm))
        return error_set(error, "cannot watch for changes of the wall clock: %m");
    return calibrate(keeper, error);
}

bool timekeeper_snapshot(struct timekeeper *keeper, enum snapshot_reason reason,
                         struct clock_snapshot *snapshot) {
    if (reason == SNAPSHOT_STEP) arm_step_alarm(keeper->step_alarm);
    // The kernel's own clock drifts against every clock that can be read.
    bool stale = keeper->id == CLOCK_ID_PERF && reason != SNAPSHOT_START;
    if (stale && !calibrate(keeper, &(perfclock_error){0})) return false;
    *snapshot = (struct clock_snapshot){
        .reason = reason,
        .wall = event_clock_bracket(&keeper->clock, CLOCK_REALTIME),
    };
    for (uint32_t index = 0; index < keeper->extra_count; index++) {
        struct snapshot_extra *extra = &snapshot->extras[snapshot->extra_count];
        memcpy(extra->name, keeper->extras[index].name, sizeof extra->name);
        extra->reading = event_clock_bracket(&keeper->clock, keeper->extras[index].id);
        snapshot->extra_count += extra->reading.value != 0; // a device may have gone
    }
    return true;
}

struct clock_reading timekeeper_read_wall(const struct timekeeper *keeper) {
    enum { DRIFT_SHARE = 2000 }; // one in so many: the most that NTP changes a clock's rate by
    struct clock_reading reading = event_clock_bracket(&keeper->clock, CLOCK_REALTIME);
    if (keeper->id == CLOCK_ID_PERF)
        reading.error_ns += (uint64_t)(reading.event_ns - keeper->calibrated_ns) / DRIFT_SHARE;
    return reading;
}

void timekeeper_close(struct timekeeper *keeper) {
    if (keeper->step_alarm >= 0) close(keeper->step_alarm);
    keeper->step_alarm = -1;
    for (; keeper->extra_count; keeper->extra_count--)
        if (keeper->extras[keeper->extra_count - 1].device >= 0)
            close(keeper->extras[keeper->extra_count - 1].device);
}
