// Counts samples by their keys. A frame on a stack costs one lookup of its address; memory grows
// with the number of groups, and with nothing else.
#include "query/keys.h"
#include "query/members.h"
#include "query/selection.h"
#include "stream/frames.h"

#include <stdlib.h>

// What is remembered of addresses starts again at this many frames.
enum { STEPS_LIMIT = 90000, ROWS_AHEAD = 8 };

// One frame at an address. The innermost lies in the map's slot, so that most cost one cache miss.
union step {
    struct {
        uint32_t frame_keys;
        uint32_t outer; // in `outer_steps`, from 1: the function that this one was inlined into
    };
    uint64_t number;
};

// The group that some frame keys last belonged to.
struct recent {
    uint32_t sample_keys, group;
};

struct perfclock_tally {
    const perfclock_input *inputs;
    bool walks_stacks, failed;
    struct keys keys;
    struct members members;
    ARRAY(perfclock_group) groups;
    struct map by_keys;          // (sample keys, frame keys) -> group
    ARRAY(struct recent) recent; // for each cell
    struct map by_call;          // (address, call_key) -> step
    ARRAY(union step) outer_steps;
    const perfclock_event *event; // the last, and its cell
    uint32_t event_cell;
    uint64_t serial; // of the sample that is being counted
};

// A sample, or one member's share of it.
struct count {
    const perfclock_row *row;
    uint64_t period;
    uint32_t sample_keys;
};

perfclock_tally *perfclock_tally_new(const perfclock_input *inputs, bool walks_stacks) {
    perfclock_tally *tally = calloc(1, sizeof *tally);
    if (!tally) return NULL;
    tally->inputs = inputs;
    tally->walks_stacks = walks_stacks;
    return tally;
}

void perfclock_tally_free(perfclock_tally *tally) {
    if (!tally) return;
    keys_free(&tally->keys);
    members_free(&tally->members);
    free(tally->groups.items);
    free(tally->recent.items);
    free(tally->outer_steps.items);
    map_free(&tally->by_keys);
    map_free(&tally->by_call);
    free(tally);
}

bool perfclock_tally_add_key(perfclock_tally *tally, const char *key) {
    return keys_add(&tally->keys, key);
}

void perfclock_tally_add_buckets(perfclock_tally *tally, perfclock_zone *zone, int64_t step_ns) {
    keys_add_buckets(&tally->keys, zone, step_ns);
}

static perfclock_group *group_of(perfclock_tally *tally, uint32_t sample_keys,
                                 uint32_t frame_keys) {
    struct map_slot *slot = map_find(&tally->by_keys, sample_keys, frame_keys);
    if (LIKELY(slot)) return &tally->groups.items[slot->number];
    uint32_t index = (uint32_t)tally->groups.count;
    perfclock_group group = {tally->event_cell, sample_keys, frame_keys, .serial = index};
    if (index < UINT32_MAX && ARRAY_PUSH(&tally->groups, group))
        slot = map_insert(&tally->by_keys, sample_keys, frame_keys);
    if (!slot) return tally->failed = true, NULL;
    slot->number = index;
    return &tally->groups.items[index];
}

// A function that is on a stack twice counts once.
static inline void group_add(perfclock_tally *tally, perfclock_group *group,
                             const struct count *count, bool is_own) {
    if (is_own) {
        group->samples++;
        group->idle_samples += !count->row->tid && count->row->event->counts_ns;
        group->period += count->period;
    }
    if (group->counted == tally->serial) return;
    group->counted = tally->serial;
    group->total_samples++;
    group->total_period += count->period;
}

static union step step_make(perfclock_tally *tally, const perfclock_row *row, struct call call) {
    if (tally->by_call.count + tally->outer_steps.count >= STEPS_LIMIT) {
        tally->outer_steps.count = 0;
        map_clear(&tally->by_call);
    }
    const perfclock_frame *innermost = call_frame(row, call);
    union step first = {0};
    bool lasts = !innermost->changes;
    for (const perfclock_frame *frame = innermost; frame; frame = frame->outer) {
        uint32_t next = (uint32_t)tally->outer_steps.count + (frame == innermost ? 1 : 2);
        union step step = {{keys_of_frame(&tally->keys, frame), frame->outer ? next : 0}};
        if (frame == innermost)
            first = step;
        else
            tally->failed |= !ARRAY_PUSH(&tally->outer_steps, step);
    }
    while (!tally->failed && tally->recent.count < tally->keys.cells.count)
        tally->failed = !ARRAY_PUSH(&tally->recent, (struct recent){0});
    struct map_slot *slot =
        lasts ? map_insert(&tally->by_call, call.address, call_key(row, call)) : NULL;
    if (slot) slot->number = first.number;
    return first;
}

ALWAYS_INLINE void count_call(perfclock_tally *tally, const struct count *count, struct call call,
                              bool is_own) {
    const struct map_slot *slot =
        map_find(&tally->by_call, call.address, call_key(count->row, call));
    union step step =
        LIKELY(slot) ? (union step){.number = slot->number} : step_make(tally, count->row, call);
    for (; LIKELY(!tally->failed); is_own = false) {
        struct recent *recent = &tally->recent.items[step.frame_keys];
        if (recent->sample_keys != count->sample_keys) {
            const perfclock_group *group = group_of(tally, count->sample_keys, step.frame_keys);
            if (!group) return;
            *recent = (struct recent){count->sample_keys, group->serial};
        }
        group_add(tally, &tally->groups.items[recent->group], count, is_own);
        if (LIKELY(!step.outer) || !tally->walks_stacks) return;
        step = tally->outer_steps.items[step.outer - 1];
    }
}

static void count_sample(perfclock_tally *tally, const perfclock_row *row) {
    if (UNLIKELY(row->event != tally->event)) {
        tally->event = row->event;
        tally->event_cell = keys_of_event(&tally->keys, row->event);
    }
    struct count count = {row, row->period, tally->event_cell};
    if (tally->keys.of_samples)
        count.sample_keys = keys_of_sample(&tally->keys, tally->event_cell, row);
    if (UNLIKELY(tally->keys.failed)) return;
    tally->serial++;
    if (!tally->keys.of_frames || !(row->has & PERFCLOCK_HAS_IP)) {
        perfclock_group *group = group_of(tally, count.sample_keys, 0);
        if (group) group_add(tally, group, &count, true);
        return;
    }
    count_call(tally, &count, row_call(row), true);
    if (!tally->walks_stacks || !(row->has & PERFCLOCK_HAS_STACK)) return;
    struct calls calls = row_calls(row);
    calls_prefetch(&tally->by_call, row, calls, 0);
    for (size_t index = 0; index < calls.count; index++)
        if (!(calls.items[index].flags & CALL_TRUNCATED))
            count_call(tally, &count, calls.items[index], false);
}

static void count_members(perfclock_tally *tally, const perfclock_row *row) {
    members_begin(&tally->members, row);
    for (perfclock_row share; members_next(&tally->members, &share);)
        if (input_selects(&tally->inputs[row->origin], &share)) count_sample(tally, &share);
}

bool perfclock_tally_add(perfclock_tally *tally, const perfclock_batch *batch) {
    const perfclock_row *end = batch->rows + batch->count;
    for (const perfclock_row *row = batch->rows; row < end; row++) {
        const perfclock_row *later = end - row > ROWS_AHEAD ? row + ROWS_AHEAD : row;
        if (tally->by_call.count && row_is_sample(later))
            map_prefetch(&tally->by_call, later->ip, call_key(later, row_call(later)));
        if (!row_is_sample(row)) continue;
        if (tally->inputs && UNLIKELY(event_reads_counters(row->event)))
            count_members(tally, row);
        else if (!tally->inputs || input_selects(&tally->inputs[row->origin], row))
            count_sample(tally, row);
    }
    return !tally->failed && !tally->keys.failed && !tally->members.failed;
}

static int compare_groups(const void *left_group, const void *right_group, void *by_total) {
    const perfclock_group *left = left_group, *right = right_group;
    int own = COMPARE(right->period, left->period);
    int total = COMPARE(right->total_period, left->total_period);
    int order = *(bool *)by_total ? (total ? total : own) : (own ? own : total);
    return order ? order : COMPARE(left->serial, right->serial);
}

const perfclock_group *perfclock_tally_finish(perfclock_tally *tally, bool by_total,
                                              uint32_t *count) {
    map_free(&tally->by_keys);
    *count = (uint32_t)tally->groups.count;
    if (*count)
        qsort_r(tally->groups.items, *count, sizeof(perfclock_group), compare_groups, &by_total);
    return tally->groups.items;
}

const perfclock_cell *perfclock_tally_cells(const perfclock_tally *tally) {
    return tally->keys.cells.items;
}
