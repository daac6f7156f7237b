#include "clock/track.h"

#include <stdlib.h>

// A time daemon can slew a clock by a tenth, through the length of the kernel's tick: adjtimex(2).
enum { FASTEST_SLEW_PPM = 100000 };

static bool model_take(struct clock_model *model, struct track_reading reading) {
    if (reading.after_step) return clock_model_add_after_step(model, reading.pair);
    // Clocks that should tick together, but part slowly with no step announced, do drift after all.
    const struct clock_pair *last =
        model->pairs.count ? &model->pairs.items[model->pairs.count - 1] : NULL;
    if (model->drift_ppm == CLOCK_STEADY && last && last->from_ns < reading.pair.from_ns) {
        uint32_t drift_ppm = clock_pairs_drift(last, &reading.pair, model->nominal);
        if (drift_ppm && drift_ppm <= CLOCK_DRIFTING) model->drift_ppm = CLOCK_DRIFTING;
    }
    return clock_model_add(model, reading.pair);
}

bool clock_track_add(struct clock_track *track, struct track_reading reading) {
    return track->model ? model_take(track->model, reading) : ARRAY_PUSH(&track->waiting, reading);
}

static int compare_readings(const void *left, const void *right) {
    return COMPARE(((const struct track_reading *)left)->pair.from_ns,
                   ((const struct track_reading *)right)->pair.from_ns);
}

// A counter's rate, from the first two readings between which it went forwards; zeros if none.
static struct clock_rate counting_rate(const struct clock_track *track) {
    for (size_t index = 1; index < track->waiting.count; index++) {
        struct clock_pair early = track->waiting.items[index - 1].pair;
        struct clock_pair late = track->waiting.items[index].pair;
        if (late.to_ns > early.to_ns && late.from_ns > early.from_ns)
            return (struct clock_rate){(uint64_t)late.to_ns - (uint64_t)early.to_ns,
                                       late.from_ns - early.from_ns};
    }
    return (struct clock_rate){0};
}

// What most of the stretches between readings show is no step, if a slew can explain it.
static uint32_t allowed_drift(const struct clock_track *track, struct clock_rate nominal) {
    size_t stretches = 0, slewed = 0;
    uint32_t fastest_ppm = 0;
    for (size_t index = 1; index < track->waiting.count; index++) {
        const struct track_reading *late = &track->waiting.items[index];
        uint32_t drift_ppm = clock_pairs_drift(&late[-1].pair, &late->pair, nominal);
        stretches++;
        if (late->after_step || drift_ppm <= CLOCK_DRIFTING || drift_ppm > FASTEST_SLEW_PPM)
            continue;
        slewed++;
        fastest_ppm = MAX(fastest_ppm, drift_ppm);
    }
    return slewed * 2 > stretches ? fastest_ppm + CLOCK_DRIFTING : track->drift_ppm;
}

bool clock_track_settle(struct clock_track *track) {
    if (track->model || !track->waiting.count) return true;
    qsort(track->waiting.items, track->waiting.count, sizeof(struct track_reading),
          compare_readings);
    struct clock_rate nominal =
        track->counts_ticks ? counting_rate(track) : (struct clock_rate){1, 1};
    if (!nominal.run) return true;
    struct clock_model *model = clock_model_new_scaled(allowed_drift(track, nominal), nominal);
    bool whole = model;
    ARRAY_EACH (reading, &track->waiting) whole = whole && model_take(model, *reading);
    if (!whole) {
        clock_model_free(model);
        return false;
    }
    free(track->waiting.items);
    *track = (struct clock_track){track->drift_ppm, track->counts_ticks, .model = model};
    return true;
}

void clock_track_free(struct clock_track *track) {
    free(track->waiting.items);
    clock_model_free(track->model);
}
