#include "format/counters.h"

static uint64_t take_if(struct counters *counters, uint64_t bit) {
    return counters->format & bit ? cursor_u64(&counters->rest) : 0;
}

static void take_times(struct counters *counters) {
    counters->enabled_ns = take_if(counters, PERF_FORMAT_TOTAL_TIME_ENABLED);
    counters->running_ns = take_if(counters, PERF_FORMAT_TOTAL_TIME_RUNNING);
}

struct counters counters_over(const struct attr *attr, struct cursor bytes) {
    struct counters counters = {.rest = bytes, .format = attr->fields.read_format, .left = 1};
    if (counters.format & PERF_FORMAT_GROUP) {
        counters.left = cursor_u64(&counters.rest);
        take_times(&counters);
    }
    return counters;
}

bool counters_next(struct counters *counters, struct counter *counter) {
    if (!counters->left) return false;
    counters->left--;
    counter->value = cursor_u64(&counters->rest);
    if (!(counters->format & PERF_FORMAT_GROUP)) take_times(counters);
    counter->id = take_if(counters, PERF_FORMAT_ID);
    counter->lost = take_if(counters, PERF_FORMAT_LOST);
    return !counters->rest.overrun;
}

void counters_describe(const struct catalog *catalog, const struct attr *attr, struct cursor bytes,
                       const char *key, perfclock_values *values) {
    struct counters counters = counters_over(attr, bytes);
    struct counter counter;
    values_begin_list(values, key);
    for (bool first = true; counters_next(&counters, &counter); first = false) {
        const struct attr *owner = map_get(&catalog->attr_by_id, counter.id, 0);
        if (!owner && first) owner = attr;
        values_begin_table(values, NULL);
        if (owner && owner->label) values_string(values, "event", owner->label);
        values_unsigned(values, "value", counter.value);
        if (counters.format & PERF_FORMAT_ID) values_unsigned(values, "id", counter.id);
        if (counters.format & PERF_FORMAT_LOST) values_unsigned(values, "lost", counter.lost);
        if (counters.format & PERF_FORMAT_TOTAL_TIME_ENABLED)
            values_unsigned(values, "time_enabled", counters.enabled_ns);
        if (counters.format & PERF_FORMAT_TOTAL_TIME_RUNNING)
            values_unsigned(values, "time_running", counters.running_ns);
        values_end(values);
    }
    values_end(values);
}
