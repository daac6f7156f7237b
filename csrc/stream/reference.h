// How a recording's times become wall-clock times.
#pragma once

#include "clock/track.h"
#include "format/clock_reference.h"
#include "format/private_record.h"

// A further clock that snapshots hold readings of.
struct other_clock {
    char name[SNAPSHOT_NAME_SIZE];
    struct clock_track track;
};

// Starts as all zeros, but for the offset.
struct reference {
    int64_t offset_ns;         // the user's correction
    struct clock_model *model; // NULL while there is no reference; else one of the three below
    const char *source;        // as `clock.source` names it; NULL until settled
    bool stamped;              // it is an estimate that `perfclock stamp` wrote
    bool anchored;             // the user will give one, so none is estimated
    perfclock_error obstacle;  // why this boot's clock gave no estimate

    struct clock_track snapshots, legacy;
    struct clock_model *given; // by the header, the user or a measurement

    struct other_clock others[SNAPSHOT_EXTRA_LIMIT];
    size_t other_count;
    struct time_conversion conversion;
    char boot_id[BOOT_ID_LENGTH + 1];
};

void reference_free(struct reference *reference);

// Sees, once and in the order written, every record that is no sample, and the samples of an attr
// that is_clock_reference or has_extra_clock. A file's all come before reference_settle.
bool reference_note(perfclock_recording *recording, const struct attr *attr,
                    const struct record *record, perfclock_error *error);
// Decides on the reference, after a file's survey or a stream's first records.
bool reference_settle(perfclock_recording *recording, perfclock_error *error);
// Makes `model`, which it takes over, the reference, and adds a pair to it. NULL is out of memory.
bool reference_give(struct reference *reference, const char *source, struct clock_model *model,
                    struct clock_pair pair, perfclock_error *error);
// How far the wall clock may drift from an event clock.
uint32_t reference_drift(clockid_t event_clock);
// Estimates a reference, with a warning, where the header or this boot's clock allows one.
void reference_estimate(perfclock_recording *recording);
// Adds the table `clocks`, as a template shows it; or nothing, and returns false.
bool row_describe_clocks(const perfclock_row *row, perfclock_values *values);
// The wall time at which the recording began, without the user's correction; 0 if it is not known.
int64_t reference_start(perfclock_recording *recording);

// False if there is no reference.
static inline bool reference_convert(const struct reference *reference, struct clock_piece *cache,
                                     uint64_t time_ns, int64_t *wall_ns) {
    if (!reference->model) return false;
    return !__builtin_add_overflow(clock_model_convert(reference->model, cache, time_ns),
                                   reference->offset_ns, wall_ns);
}

// The first and last event times that may have a wall time in a window. All four ends are included.
void reference_window(const struct reference *reference, int64_t first_wall_ns,
                      int64_t last_wall_ns, uint64_t *first_ns, uint64_t *last_ns);
