// Stretch N is the part of a model just before pair N: stretch 0 leads up to the first pair, and
// the last stretch follows the last pair.
#include "clock/model.h"

#include <stdlib.h>

enum { MILLION = 1000000, NEIGHBOUR_REACH = 3 };

struct clock_model *clock_model_new_scaled(uint32_t drift_ppm, struct clock_rate nominal) {
    struct clock_model *model = calloc(1, sizeof *model);
    if (model) *model = (struct clock_model){.nominal = nominal, .drift_ppm = drift_ppm};
    return model;
}

struct clock_model *clock_model_new(uint32_t drift_ppm) {
    return clock_model_new_scaled(drift_ppm, (struct clock_rate){1, 1});
}

void clock_model_free(struct clock_model *model) {
    if (!model) return;
    free(model->pairs.items);
    free(model->jumps.items);
    free(model);
}

// ---- Arithmetic that cannot overflow ----

static uint64_t saturate(__uint128_t value) {
    return value > UINT64_MAX ? UINT64_MAX : (uint64_t)value;
}

static uint64_t magnitude(__int128_t value) {
    return saturate((__uint128_t)(value < 0 ? -value : value));
}

static uint64_t scale(uint64_t distance, struct clock_rate rate) {
    return saturate((__uint128_t)distance * rate.rise / rate.run);
}

// How much further the second clock went between two pairs than `rate` predicts.
static __int128_t surplus(const struct clock_pair *early, const struct clock_pair *late,
                          struct clock_rate rate) {
    return (__int128_t)late->to_ns - early->to_ns - scale(late->from_ns - early->from_ns, rate);
}

static uint64_t drift_over(uint64_t distance, struct clock_rate nominal, uint32_t drift_ppm) {
    return scale(scale(distance, nominal), (struct clock_rate){drift_ppm, MILLION});
}

uint32_t clock_pairs_drift(const struct clock_pair *early, const struct clock_pair *late,
                           struct clock_rate nominal) {
    __int128_t unexplained =
        (__int128_t)magnitude(surplus(early, late, nominal)) - early->error_ns - late->error_ns;
    uint64_t distance = MAX(scale(late->from_ns - early->from_ns, nominal), 1);
    if (unexplained <= 0) return 0;
    return (uint32_t)MIN((unexplained * MILLION + distance - 1) / distance, UINT32_MAX);
}

// ---- Adding pairs ----

// How many items of a sorted array begin with a reading no later than `from_ns`.
static size_t count_up_to(const void *items, size_t count, size_t item_size, uint64_t from_ns) {
    size_t low = 0;
    while (low < count) {
        size_t middle = low + (count - low) / 2;
        if (*(const uint64_t *)((const char *)items + middle * item_size) <= from_ns)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static size_t stretch_of(const struct clock_model *model, uint64_t from_ns) {
    return count_up_to(model->pairs.items, model->pairs.count, sizeof(struct clock_pair), from_ns);
}

// How many jumps there are up to a reading.
static size_t jumps_up_to(const struct clock_model *model, uint64_t from_ns) {
    return count_up_to(model->jumps.items, model->jumps.count, sizeof from_ns, from_ns);
}

static bool has_jump(const struct clock_model *model, size_t stretch) {
    if (stretch >= model->pairs.count) return false;
    uint64_t from_ns = model->pairs.items[stretch].from_ns;
    size_t place = jumps_up_to(model, from_ns);
    return place && model->jumps.items[place - 1] == from_ns;
}

// Brings `jumps` up to date for the stretch before a pair.
static bool note_jump(struct clock_model *model, size_t stretch, uint32_t drift_ppm) {
    if (stretch == 0 || stretch >= model->pairs.count) return true;
    const struct clock_pair *late = &model->pairs.items[stretch];
    bool listed = has_jump(model, stretch);
    if (listed == (clock_pairs_drift(late - 1, late, model->nominal) > drift_ppm)) return true;
    size_t place = jumps_up_to(model, late->from_ns);
    size_t later = (model->jumps.count - place) * sizeof(uint64_t);
    if (listed) {
        memmove(model->jumps.items + place - 1, model->jumps.items + place, later);
        model->jumps.count--;
        return true;
    }
    if (!ARRAY_PUSH(&model->jumps, 0)) return false;
    memmove(model->jumps.items + place + 1, model->jumps.items + place, later);
    model->jumps.items[place] = late->from_ns;
    return true;
}

// Steady clocks keep their offset until a pair rules it out, so that the noise of reading them does
// not get into the times. The offset then still has the error that it had when it was measured.
static struct clock_pair hold_offset(const struct clock_model *model,
                                     const struct clock_pair *early, struct clock_pair pair) {
    if (clock_pairs_drift(early, &pair, model->nominal)) return pair;
    __int128_t noise = surplus(early, &pair, model->nominal);
    return (struct clock_pair){pair.from_ns, (int64_t)(pair.to_ns - noise), early->error_ns};
}

// `drift_ppm` is the most that explains a difference from the pair before.
static bool add_pair(struct clock_model *model, struct clock_pair pair, uint32_t drift_ppm) {
    size_t place = stretch_of(model, pair.from_ns), count = model->pairs.count;
    struct clock_pair *early = place ? &model->pairs.items[place - 1] : NULL;
    if (place && early->from_ns == pair.from_ns) return true;
    model->version++;
    if (place && model->drift_ppm == CLOCK_STEADY) {
        pair = hold_offset(model, early, pair);
        // A long capture needs only the two ends of a line.
        if (place == count && place > 1 && !surplus(early - 1, early, model->nominal) &&
            !surplus(early, &pair, model->nominal)) {
            *early = pair;
            return true;
        }
    }
    if (!ARRAY_PUSH(&model->pairs, pair)) return false;
    struct clock_pair *slot = model->pairs.items + place;
    memmove(slot + 1, slot, (count - place) * sizeof pair);
    *slot = pair;
    return note_jump(model, place, drift_ppm) && note_jump(model, place + 1, model->drift_ppm);
}

bool clock_model_add(struct clock_model *model, struct clock_pair pair) {
    return add_pair(model, pair, model->drift_ppm);
}

bool clock_model_add_after_step(struct clock_model *model, struct clock_pair pair) {
    return add_pair(model, pair, CLOCK_STEADY);
}

// ---- Converting ----

// Whether a stretch runs from one pair to the next, with no jump.
static bool is_measured(const struct clock_model *model, size_t stretch) {
    return stretch > 0 && stretch < model->pairs.count && !has_jump(model, stretch);
}

// Noise can make a short stretch seem to run backwards; it is then level.
static struct clock_rate measured_rate(const struct clock_model *model, size_t stretch) {
    const struct clock_pair *late = &model->pairs.items[stretch], *early = late - 1;
    uint64_t rise = late->to_ns > early->to_ns ? (uint64_t)late->to_ns - (uint64_t)early->to_ns : 0;
    return (struct clock_rate){rise, late->from_ns - early->from_ns};
}

// Whether a stretch shows drift that stands well clear of its pairs' errors.
static bool shows_drift(const struct clock_model *model, size_t stretch) {
    if (!is_measured(model, stretch)) return false;
    const struct clock_pair *late = &model->pairs.items[stretch], *early = late - 1;
    return magnitude(surplus(early, late, model->nominal)) / 2 >
           (__uint128_t)early->error_ns + late->error_ns;
}

// A stretch at either end, or with a jump, borrows the rate of one nearby.
static struct clock_rate rate_of(const struct clock_model *model, size_t stretch) {
    if (is_measured(model, stretch)) return measured_rate(model, stretch);
    for (size_t reach = 1; reach <= NEIGHBOUR_REACH; reach++) {
        if (shows_drift(model, stretch - reach)) return measured_rate(model, stretch - reach);
        if (shows_drift(model, stretch + reach)) return measured_rate(model, stretch + reach);
    }
    return model->nominal;
}

// Keeps 62 bits of the slope, rounded up so that whole results are not missed by one.
static void set_slope(struct clock_piece *piece, struct clock_rate rate) {
    if (rate.rise == rate.run) return;
    if (!rate.rise) rate = (struct clock_rate){1, UINT64_MAX};
    int shift = 61 + __builtin_clzll(rate.rise) - __builtin_clzll(rate.run);
    piece->shift = (unsigned)MAX(shift, 0);
    __uint128_t slope = (((__uint128_t)rate.rise << piece->shift) + rate.run - 1) / rate.run;
    piece->multiplier = MIN(saturate(slope), UINT64_C(1) << 62);
}

void clock_model_find(const struct clock_model *model, uint64_t from_ns,
                      struct clock_piece *piece) {
    const struct clock_pair *pairs = model->pairs.items;
    size_t stretch = stretch_of(model, from_ns), count = model->pairs.count;
    struct clock_pair origin = count ? pairs[stretch - (stretch > 0)] : (struct clock_pair){0};
    uint64_t first = stretch ? origin.from_ns : 0;
    uint64_t end = stretch < count ? pairs[stretch].from_ns : UINT64_MAX;
    *piece = (struct clock_piece){.first = first,
                                  .length = end - first,
                                  .version = model->version,
                                  .origin_from = origin.from_ns,
                                  .origin_to = origin.to_ns};
    set_slope(piece, rate_of(model, stretch));
}

// ---- Inverting ----

// The readings from `low` up to, but without, `high`, between two jumps: there the conversion never
// goes down.
struct run {
    uint64_t low, high;
};

static struct run run_at(const struct clock_model *model, size_t index) {
    return (struct run){index ? model->jumps.items[index - 1] : 0,
                        index < model->jumps.count ? model->jumps.items[index] : UINT64_MAX};
}

// The run's first reading that converts to `to_ns` or later, or else its `high`.
static uint64_t first_reaching(const struct clock_model *model, struct run run, int64_t to_ns) {
    if (to_ns == INT64_MIN || to_ns == INT64_MAX) return to_ns < 0 ? run.low : run.high;
    struct clock_piece piece = {0};
    while (run.low < run.high) {
        uint64_t middle = run.low + (run.high - run.low) / 2;
        if (middle - piece.first >= piece.length) clock_model_find(model, middle, &piece);
        if (clock_piece_apply(&piece, middle) < to_ns)
            run.low = middle + 1;
        else
            run.high = middle;
    }
    return run.low;
}

void clock_model_window(const struct clock_model *model, int64_t from, int64_t to, uint64_t *first,
                        uint64_t *last) {
    *first = UINT64_MAX;
    *last = 0;
    for (size_t index = 0; index <= model->jumps.count; index++) {
        struct run run = run_at(model, index);
        run.low = first_reaching(model, run, from);
        run.high = first_reaching(model, run, to);
        if (run.low >= run.high) continue;
        *first = MIN(*first, run.low);
        *last = run.high == UINT64_MAX ? UINT64_MAX : run.high - 1;
    }
}

uint64_t clock_model_invert(const struct clock_model *model, int64_t to_ns) {
    uint64_t first, last;
    clock_model_window(model, to_ns, INT64_MAX, &first, &last);
    return first;
}

// ---- Steps and errors ----

// Where nothing was measured, the clocks may have drifted as far as they can.
static uint64_t unmeasured_error(const struct clock_model *model, size_t stretch,
                                 uint64_t distance) {
    __int128_t assumed =
        (__int128_t)scale(distance, rate_of(model, stretch)) - scale(distance, model->nominal);
    return saturate((__uint128_t)drift_over(distance, model->nominal, model->drift_ppm) +
                    magnitude(assumed));
}

struct clock_step clock_model_step(const struct clock_model *model, size_t index) {
    size_t stretch = stretch_of(model, model->jumps.items[index]) - 1;
    const struct clock_pair *late = &model->pairs.items[stretch], *early = late - 1;
    __int128_t size = surplus(early, late, rate_of(model, stretch));
    uint64_t distance = late->from_ns - early->from_ns;
    __uint128_t doubt = (__uint128_t)magnitude(size) + early->error_ns + late->error_ns +
                        unmeasured_error(model, stretch, distance);
    return (struct clock_step){early->from_ns, late->from_ns,
                               (int64_t)MAX(MIN(size, INT64_MAX), -INT64_MAX),
                               distance > 1 ? saturate(doubt) : 0};
}

// Between two pairs the rate may have been that of either neighbour for a while, or the nominal one
// if there is no neighbour. This also covers a step too small to be told from drift.
static uint64_t bend_error(const struct clock_model *model, size_t stretch) {
    const struct clock_pair *late = &model->pairs.items[stretch], *early = late - 1;
    bool before = is_measured(model, stretch - 1), after = is_measured(model, stretch + 1);
    if (!before && !after) return magnitude(surplus(early, late, rate_of(model, 0)));
    uint64_t one = before ? magnitude(surplus(early, late, measured_rate(model, stretch - 1))) : 0;
    uint64_t other = after ? magnitude(surplus(early, late, measured_rate(model, stretch + 1))) : 0;
    return MIN(MAX(one, other),
               drift_over(late->from_ns - early->from_ns, model->nominal, model->drift_ppm));
}

// The error within one stretch, of the readings from `first` to `last`.
static uint64_t stretch_error(const struct clock_model *model, size_t stretch, uint64_t first,
                              uint64_t last) {
    const struct clock_pair *origin = &model->pairs.items[stretch - (stretch > 0)];
    __uint128_t rounding = model->drift_ppm != CLOCK_STEADY;
    if (is_measured(model, stretch))
        return saturate(rounding + MAX(origin[0].error_ns, origin[1].error_ns) +
                        bend_error(model, stretch));
    if (has_jump(model, stretch)) return origin->error_ns;
    uint64_t distance = stretch ? last - origin->from_ns : origin->from_ns - first;
    return saturate(rounding + origin->error_ns + unmeasured_error(model, stretch, distance));
}

uint64_t clock_model_error(const struct clock_model *model, uint64_t first, uint64_t last) {
    uint64_t worst = 0;
    if (!model->pairs.count) return 0;
    for (size_t stretch = stretch_of(model, first), end = stretch_of(model, last); stretch <= end;
         stretch++) {
        uint64_t error_ns = stretch_error(model, stretch, first, last);
        worst = MAX(worst, error_ns);
    }
    return worst;
}
