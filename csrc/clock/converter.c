// The clock model and libc's calendar, as scripts reach them.
#include "clock/model.h"

#include <time.h>

int32_t perfclock_calendar_day(int32_t year, int32_t month, int32_t day) {
    struct tm date = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = day};
    time_t midnight = timegm(&date);
    // timegm carries a day or a month that is out of range into the next.
    bool exists = date.tm_mon == month - 1 && date.tm_mday == day;
    return exists ? (int32_t)(midnight / 86400) : PERFCLOCK_NO_SUCH_DAY;
}

perfclock_clock *perfclock_clock_new(const perfclock_clock_pair *pairs, size_t count, uint64_t rise,
                                     uint64_t run, uint32_t drift_ppm) {
    struct clock_model *model = clock_model_new_scaled(drift_ppm, (struct clock_rate){rise, run});
    for (size_t index = 0; model && index < count; index++) {
        if (clock_model_add(model, pairs[index])) continue;
        clock_model_free(model);
        return NULL;
    }
    return model;
}

void perfclock_clock_free(perfclock_clock *clock) {
    clock_model_free(clock);
}

int64_t perfclock_clock_convert(const perfclock_clock *clock, uint64_t from_ns) {
    return clock_model_convert(clock, &(struct clock_piece){0}, from_ns);
}

uint64_t perfclock_clock_invert(const perfclock_clock *clock, int64_t to_ns) {
    return clock_model_invert(clock, to_ns);
}

bool perfclock_clock_get_step(const perfclock_clock *clock, size_t index,
                              perfclock_clock_step *step) {
    if (index >= clock->jumps.count) return false;
    *step = clock_model_step(clock, index);
    return true;
}

uint64_t perfclock_clock_error(const perfclock_clock *clock, uint64_t first, uint64_t last) {
    return clock_model_error(clock, first, last);
}

uint64_t perfclock_clock_least_error(const perfclock_clock *clock) {
    uint64_t least = UINT64_MAX;
    ARRAY_EACH (pair, &clock->pairs) least = MIN(least, pair->error_ns);
    return least;
}
