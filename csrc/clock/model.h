// Converts one clock's readings to another's, given pairs of simultaneous readings.
//
//     to |              o---o---      Between two pairs the conversion is a straight line. Where
//        |              :             they disagree by more than drift explains, the second clock
//        |      ,o------+             jumped: the line before goes on up to the later pair, and
//        | --o-'                      the jump is taken whole there.
//        +------------------- from
//
// Nothing but clock_model_add changes a model, so threads may share one while nobody adds.
#pragma once

#include "base/buffer.h"

// How fast two clocks may drift apart, in parts per million.
enum {
    CLOCK_STEADY = 0,     // they tick together, as MONOTONIC and REALTIME do, and only jump
    CLOCK_DRIFTING = 1000 // the kernel's limits for a frequency correction and a slew, added
};

// The second clock advances by `rise` while the first advances by `run`. Neither is zero.
struct clock_rate {
    uint64_t rise, run;
};

struct clock_model {
    struct clock_rate nominal;
    uint32_t drift_ppm;
    uint64_t version;               // changes with every pair
    ARRAY(struct clock_pair) pairs; // by `from_ns`
    ARRAY(uint64_t) jumps;          // the `from_ns` of each pair that follows a jump, in order
};

// For two clocks that count nanoseconds. With no pairs, it converts a time to itself.
struct clock_model *clock_model_new(uint32_t drift_ppm);
// For clocks with different units.
struct clock_model *clock_model_new_scaled(uint32_t drift_ppm, struct clock_rate nominal);
void clock_model_free(struct clock_model *model);
// Pairs may come in any order; a second one for the same `from_ns` is ignored. False when out of
// memory.
bool clock_model_add(struct clock_model *model, struct clock_pair pair);
// The same, where the second clock is known to have been set, so that no difference is drift.
bool clock_model_add_after_step(struct clock_model *model, struct clock_pair pair);
// The least drift, in parts per million, that explains how two pairs differ.
uint32_t clock_pairs_drift(const struct clock_pair *early, const struct clock_pair *late,
                           struct clock_rate nominal);

// One straight stretch of a model, which its user keeps between calls. All zeros is empty.
struct clock_piece {
    uint64_t first, length, version; // where it applies
    uint64_t origin_from;            // a point on the line
    int64_t origin_to;
    uint64_t multiplier; // the slope is multiplier / 2^shift; 0 stands for exactly one
    unsigned shift;
};

void clock_model_find(const struct clock_model *model, uint64_t from_ns, struct clock_piece *piece);

static inline __int128_t clock_piece_apply(const struct clock_piece *piece, uint64_t from_ns) {
    __int128_t distance = (__int128_t)from_ns - piece->origin_from;
    if (piece->multiplier) distance = distance * piece->multiplier >> piece->shift;
    return piece->origin_to + distance;
}

// A cache serves one model, and notices new pairs by itself.
static inline int64_t clock_model_convert(const struct clock_model *model,
                                          struct clock_piece *cache, uint64_t from_ns) {
    if (UNLIKELY(from_ns - cache->first >= cache->length || cache->version != model->version))
        clock_model_find(model, from_ns, cache);
    return (int64_t)clock_piece_apply(cache, from_ns);
}

// The first and last readings, inclusive, that convert to a time in [from, to); `*first > *last` if
// none does. After a jump backwards, readings between them may fall outside. INT64_MIN and
// INT64_MAX leave an end open.
void clock_model_window(const struct clock_model *model, int64_t from, int64_t to, uint64_t *first,
                        uint64_t *last);
// The first reading at which the second clock has reached `to_ns`.
uint64_t clock_model_invert(const struct clock_model *model, int64_t to_ns);

// `index` is below `model->jumps.count`.
struct clock_step clock_model_step(const struct clock_model *model, size_t index);
// How wrong a conversion of the readings from `first` to `last` can be, apart from those that
// a step leaves in doubt.
uint64_t clock_model_error(const struct clock_model *model, uint64_t first, uint64_t last);
