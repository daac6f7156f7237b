// Buckets of time that follow a zone's clocks, also when those change.
#include "perfclock.h"

#include "base/numbers.h"

static int64_t offset_at(perfclock_zone *zone, int64_t time_ns) {
    return zone ? perfclock_zone_offset(zone, time_ns) * NS_PER_SECOND : 0;
}

// The last multiple of the step that clocks with this offset showed by a time.
static __int128_t multiple_shown(int64_t time_ns, int64_t offset_ns, int64_t step_ns) {
    __int128_t shown = (__int128_t)time_ns + offset_ns, rest = shown % step_ns;
    return shown - (rest < 0 ? rest + step_ns : rest);
}

static int64_t saturate(__int128_t time_ns) {
    return (int64_t)MAX(MIN(time_ns, INT64_MAX), INT64_MIN);
}

// The first time with the offset of `after_ns`, which that of `before_ns` differs from.
static int64_t change_between(perfclock_zone *zone, int64_t before_ns, int64_t after_ns) {
    int64_t before = offset_at(zone, before_ns);
    while (before_ns + 1 < after_ns) {
        int64_t middle_ns = (int64_t)(((__int128_t)before_ns + after_ns) / 2);
        *(offset_at(zone, middle_ns) == before ? &before_ns : &after_ns) = middle_ns;
    }
    return after_ns;
}

static bool change_starts_bucket(perfclock_zone *zone, int64_t step_ns, int64_t change_ns) {
    int64_t offset_ns = offset_at(zone, change_ns);
    __int128_t shown = multiple_shown(change_ns, offset_ns, step_ns);
    return shown - offset_ns == change_ns ||
           shown > multiple_shown(change_ns - 1, offset_at(zone, change_ns - 1), step_ns);
}

int64_t perfclock_bucket_start(perfclock_zone *zone, int64_t step_ns, int64_t time_ns) {
    for (;;) {
        int64_t offset_ns = offset_at(zone, time_ns);
        int64_t start_ns = saturate(multiple_shown(time_ns, offset_ns, step_ns) - offset_ns);
        if (offset_at(zone, start_ns) == offset_ns) return start_ns;
        int64_t change_ns = change_between(zone, start_ns, time_ns);
        if (change_starts_bucket(zone, step_ns, change_ns)) return change_ns;
        time_ns = change_ns - 1;
    }
}

int64_t perfclock_bucket_end(perfclock_zone *zone, int64_t step_ns, int64_t time_ns) {
    for (;;) {
        int64_t offset_ns = offset_at(zone, time_ns);
        int64_t end_ns =
            saturate(multiple_shown(time_ns, offset_ns, step_ns) + step_ns - offset_ns);
        if (offset_at(zone, end_ns) == offset_ns) return end_ns;
        time_ns = change_between(zone, time_ns, end_ns);
        if (change_starts_bucket(zone, step_ns, time_ns)) return time_ns;
    }
}
