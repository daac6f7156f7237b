#include "stream/reference.h"

#include "format/features.h"
#include "stream/recording.h"

#include <time.h>

void reference_free(struct reference *reference) {
    clock_model_free(reference->model);
}

bool reference_note(perfclock_recording *recording, const struct attr *attr,
                    const struct record *record, perfclock_error *error) {
    (void)recording, (void)attr, (void)record, (void)error;
    return true;
}

static bool reference_set(struct reference *reference, const char *source, struct clock_pair pair,
                          perfclock_error *error) {
    reference->source = source;
    reference->model = clock_model_new(CLOCK_STEADY);
    return (reference->model && clock_model_add(reference->model, pair)) ||
           error_out_of_memory(error);
}

bool reference_settle(perfclock_recording *recording, perfclock_error *error) {
    struct reference *reference = &recording->reference;
    const struct perf_event_attr *attr = &recording->catalog.attrs.items[0]->fields;
    reference->source = "none";
    if (attr->use_clockid && attr->clockid == CLOCK_REALTIME)
        return reference_set(reference, "realtime", (struct clock_pair){0}, error);
    struct clock_data data;
    if (!feature_clock_data(&recording->catalog, &data)) return true;
    if (data.version == 1)
        return reference_set(reference, "clock-data",
                             (struct clock_pair){data.event_ns, (int64_t)data.wall_ns, 1000},
                             error);
    warnings_add(&recording->warnings,
                 "the clock reference is of the unknown version %u, and was ignored", data.version);
    return true;
}

int64_t reference_start(perfclock_recording *recording) {
    const struct clock_model *model = recording->reference.model;
    if (!model) return 0;
    uint64_t first_ns = recording->survey.first_sample_ns;
    return first_ns ? clock_model_convert(model, &(struct clock_piece){0}, first_ns)
                    : model->pairs.items[0].to_ns;
}

// Takes the user's correction out of one end of a window, which stays open if it was.
static int64_t without_offset(const struct reference *reference, int64_t wall_ns, int extra) {
    if (wall_ns == INT64_MIN || wall_ns == INT64_MAX) return wall_ns;
    __int128_t moved = (__int128_t)wall_ns - reference->offset_ns + extra;
    return (int64_t)MAX(MIN(moved, INT64_MAX), INT64_MIN);
}

void reference_window(const struct reference *reference, int64_t first_wall_ns,
                      int64_t last_wall_ns, uint64_t *first_ns, uint64_t *last_ns) {
    *first_ns = 1;
    *last_ns = 0;
    if (reference->model)
        clock_model_window(reference->model, without_offset(reference, first_wall_ns, 0),
                           without_offset(reference, last_wall_ns, 1), first_ns, last_ns);
}

const char *perfclock_recording_clock_source(const perfclock_recording *recording) {
    return recording->reference.source;
}

int32_t perfclock_recording_clock_id(const perfclock_recording *recording) {
    const struct perf_event_attr *attr = &recording->catalog.attrs.items[0]->fields;
    return attr->use_clockid ? attr->clockid : -1;
}

bool perfclock_recording_to_wall(const perfclock_recording *recording, uint64_t time_ns,
                                 int64_t *wall_ns) {
    return reference_convert(&recording->reference, &(struct clock_piece){0}, time_ns, wall_ns);
}

bool perfclock_recording_to_event(const perfclock_recording *recording, int64_t wall_ns,
                                  uint64_t *time_ns) {
    const struct reference *reference = &recording->reference;
    if (reference->model)
        *time_ns = clock_model_invert(reference->model, without_offset(reference, wall_ns, 0));
    return reference->model;
}
