// Puts the rows of several feeds in one order by wall time. Each feed keeps its own order, also
// across a step of its clock.
#include "base/heap.h"
#include "stream/feed.h"
#include "stream/row.h"

#include <stdlib.h>

struct merge_input {
    perfclock_feed *feed;
    uint32_t next;    // in the feed's current batch
    uint64_t held_by; // the serial of the last batch that took shares of it
};

struct merge {
    perfclock_feed feed;
    int64_t start_wall_ns;
    struct heap heap;
    uint64_t batch_serial;
    uint32_t count, started; // the inputs from `started` on have not been read yet
    struct merge_input *dry; // the one that must be refilled before any row can go
    struct merge_input inputs[];
};

// A record with no wall time goes as soon as it is reached.
static struct heap_entry merge_entry(const struct merge *merge, struct merge_input *input) {
    const perfclock_row *row = &input->feed->current.public.rows[input->next];
    uint64_t key = row->has & PERFCLOCK_HAS_WALL ? (uint64_t)row->wall_ns ^ (uint64_t)INT64_MIN : 0;
    return (struct heap_entry){key, (uint64_t)(input - merge->inputs), input};
}

// Leaves `dry` set if the input has nothing yet.
static bool merge_refill(struct merge *merge, int timeout_ms, perfclock_error *error) {
    struct merge_input *input = merge->dry;
    enum feed_step step = feed_fill(input->feed, &input->feed->current, timeout_ms, error);
    if (step == FEED_FAILED) return false;
    if (step == FEED_ROWS && !input->feed->current.public.count) return true;
    input->next = 0;
    input->held_by = 0;
    merge->dry = NULL;
    return step == FEED_END || heap_push(&merge->heap, merge_entry(merge, input)) ||
           error_out_of_memory(error);
}

// Moves rows until the batch is full or an input runs dry. False when out of memory.
static bool merge_move(struct merge *merge, struct batch *batch) {
    while (batch->public.count < BATCH_ROWS && batch->record_bytes < BATCH_RECORD_BYTES) {
        struct merge_input *input = merge->heap.items->sequence;
        const struct batch *from = &input->feed->current;
        if (UNLIKELY(input->held_by != merge->batch_serial)) {
            if (!batch_hold_all(batch, from)) return false;
            input->held_by = merge->batch_serial;
        }
        perfclock_row *row = &batch->public.rows[batch->public.count++];
        *row = from->public.rows[input->next++];
        batch->record_bytes += row->size;
        row->origin = (uint16_t)(input - merge->inputs);
        if (UNLIKELY(!merge->start_wall_ns) && row_is_sample(row))
            merge->start_wall_ns = row->wall_ns;
        row->elapsed_ns = (int64_t)((uint64_t)row->wall_ns - (uint64_t)merge->start_wall_ns);
        row->has &= ~PERFCLOCK_HAS_ELAPSED;
        if (merge->start_wall_ns && row->has & PERFCLOCK_HAS_WALL)
            row->has |= PERFCLOCK_HAS_ELAPSED;
        if (UNLIKELY(input->next == from->public.count)) {
            heap_remove_top(&merge->heap);
            merge->dry = input;
            break;
        }
        heap_replace_top(&merge->heap, merge_entry(merge, input));
    }
    return true;
}

static enum feed_step merge_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                 perfclock_error *error) {
    struct merge *merge = (struct merge *)feed;
    merge->batch_serial++;
    while (merge->dry || merge->started < merge->count) {
        if (!merge->dry) merge->dry = &merge->inputs[merge->started++];
        if (!merge_refill(merge, timeout_ms, error)) return FEED_FAILED;
        if (merge->dry) return FEED_ROWS;
    }
    if (!merge->heap.count) return FEED_END;
    return merge_move(merge, batch) ? FEED_ROWS : (error_out_of_memory(error), FEED_FAILED);
}

static void merge_free(perfclock_feed *feed) {
    struct merge *merge = (struct merge *)feed;
    for (uint32_t index = 0; index < merge->count; index++)
        perfclock_feed_close(merge->inputs[index].feed);
    free(merge->heap.items);
    free(merge);
}

perfclock_feed *perfclock_feed_merge(perfclock_feed **feeds, uint32_t count, int64_t start_wall_ns,
                                     bool ahead, perfclock_error *error) {
    struct merge *merge =
        count <= UINT16_MAX ? calloc(1, sizeof *merge + count * sizeof *merge->inputs) : NULL;
    if (!merge) {
        for (uint32_t index = 0; index < count; index++) perfclock_feed_close(feeds[index]);
        return error_set(error, "%u recordings are too many to merge", count), NULL;
    }
    merge->feed = (perfclock_feed){.fill = merge_fill, .free = merge_free};
    merge->start_wall_ns = start_wall_ns;
    merge->count = count;
    for (uint32_t index = 0; index < count; index++) merge->inputs[index].feed = feeds[index];
    return ahead ? lookahead_new(&merge->feed, error) : &merge->feed;
}
