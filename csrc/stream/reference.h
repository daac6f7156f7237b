// How a recording's times become wall-clock times.
#pragma once

#include "clock/model.h"
#include "format/record.h"

// Starts as all zeros, but for the offset.
struct reference {
    int64_t offset_ns;         // the user's correction
    struct clock_model *model; // NULL while there is no reference
    const char *source;        // as `clock.source` names it
};

void reference_free(struct reference *reference);

// Sees, once and in the order written, every record that is no sample, and the samples of an attr
// that is_clock_reference or has_extra_clock. A file's all come before reference_settle.
bool reference_note(perfclock_recording *recording, const struct attr *attr,
                    const struct record *record, perfclock_error *error);
// Decides on the reference, after a file's survey or a stream's first records.
bool reference_settle(perfclock_recording *recording, perfclock_error *error);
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
