// What other clocks showed at the moment of a row.
#include "base/text.h"
#include "base/values.h"
#include "stream/recording.h"
#include "stream/row.h"

#include <stdio.h>

_Static_assert(PERFCLOCK_OTHER_CLOCKS == SNAPSHOT_EXTRA_LIMIT + 2, "a snapshot's, and two more");

static const char *legacy_clock_name(int id) {
    return id == CLOCK_REALTIME        ? "realtime"
           : id == CLOCK_MONOTONIC     ? "monotonic"
           : id == CLOCK_MONOTONIC_RAW ? "monotonic_raw"
                                       : "unknown";
}

uint32_t perfclock_row_clocks(const perfclock_row *row, perfclock_other_clock *clocks) {
    const struct reference *reference = &row->event->recording->reference;
    const struct attr *attr = row->event->attr;
    perfclock_other_clock *next = clocks;
    struct record record = row_record(row);
    uint64_t extra = legacy_extra_clock(attr, &record);
    if (extra)
        *next++ =
            (perfclock_other_clock){legacy_clock_name(attr->extra_clock_id), (int64_t)extra, false};
    if (!(row->has & PERFCLOCK_HAS_ELAPSED)) return (uint32_t)(next - clocks);

    // The kernel's conversion is exact, but holds only for its own clock.
    bool converts = reference->conversion.multiplier && !attr->fields.use_clockid;
    if (converts)
        *next++ = (perfclock_other_clock){
            "tsc", (int64_t)time_conversion_ticks(&reference->conversion, row->time_ns), true};
    for (size_t index = 0; index < reference->other_count; index++) {
        const struct other_clock *other = &reference->others[index];
        if (!other->track.model || (converts && other->track.counts_ticks)) continue;
        int64_t value = perfclock_clock_convert(other->track.model, row->time_ns);
        *next++ = (perfclock_other_clock){other->name, value, other->track.counts_ticks};
    }
    return (uint32_t)(next - clocks);
}

bool row_describe_clocks(const perfclock_row *row, perfclock_values *values) {
    perfclock_other_clock clocks[PERFCLOCK_OTHER_CLOCKS];
    uint32_t count = perfclock_row_clocks(row, clocks);
    if (!count) return false;
    values_begin_table(values, "clocks");
    for (const perfclock_other_clock *clock = clocks; clock < clocks + count; clock++) {
        const char *key = clock->name;
        char text[SNAPSHOT_NAME_SIZE + TEXT_NUMBER_ROOM];
        if (!clock->counts_ticks) {
            values_text(values, key,
                        (struct text){text, (size_t)(text_seconds(text, clock->value) - text)});
            key = values_keep(
                values, (struct text){text, (size_t)snprintf(text, sizeof text, "%s_ns", key)});
        }
        values_signed(values, key, clock->value);
    }
    values_end(values);
    return true;
}
