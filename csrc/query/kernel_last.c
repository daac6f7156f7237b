// Holds back the first samples that were taken in the kernel, so that a consumer to whom order does
// not matter can count the rest while the kernel's symbols are still being read.
#include "stream/feed.h"
#include "stream/row.h"

#include <stdlib.h>

#define HELD_LIMIT MIB(4)

struct kernel_last {
    perfclock_feed feed;
    perfclock_feed *inner;
    ARRAY(struct batch) held; // each with one block, of copies of its rows' records
    size_t held_bytes, released;
    bool passing; // it holds back no more
    enum feed_step last_step;
    perfclock_error failure;
};

// A counter's value means something only after the one before it, so such samples keep their place.
static bool can_wait(const perfclock_row *row) {
    return row_mode(row) == PERF_RECORD_MISC_KERNEL &&
           !attr_samples(row->event->attr, PERF_SAMPLE_READ) && row->size <= BATCH_RECORD_BYTES;
}

static bool has_room(const struct batch *batch, const perfclock_row *row) {
    return !batch_is_full(batch) && batch->record_bytes + row->size <= BATCH_RECORD_BYTES;
}

static bool add_batch(struct kernel_last *self) {
    struct batch fresh = {0};
    struct block *block = block_new(BATCH_RECORD_BYTES);
    bool made = block && batch_reset(&fresh) && batch_hold_block(&fresh, block) &&
                ARRAY_PUSH(&self->held, fresh);
    block_release(block);
    if (!made) batch_free(&fresh);
    return made;
}

// False when out of memory, and the row must then go at once.
static bool hold(struct kernel_last *self, const perfclock_row *row) {
    size_t count = self->held.count;
    if ((!count || !has_room(&self->held.items[count - 1], row)) && !add_batch(self)) return false;
    struct batch *batch = &self->held.items[self->held.count - 1];
    if (!batch_hold_space(batch, (struct space *)row->space)) return false;
    perfclock_row *copy = &batch->public.rows[batch->public.count++];
    *copy = *row;
    copy->record =
        memcpy(batch->blocks.items[0]->bytes + batch->record_bytes, row->record, row->size);
    batch->record_bytes += row->size;
    self->held_bytes += sizeof *row + row->size;
    return true;
}

static void hold_from(struct kernel_last *self, struct batch *batch) {
    perfclock_row *rows = batch->public.rows, *kept = rows;
    for (const perfclock_row *row = rows; row < rows + batch->public.count; row++) {
        if (UNLIKELY(can_wait(row)) && hold(self, row))
            batch->record_bytes -= row->size;
        else
            *kept++ = *row;
    }
    batch->public.count = (uint32_t)(kept - rows);
}

static enum feed_step kernel_last_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                       perfclock_error *error) {
    struct kernel_last *self = (struct kernel_last *)feed;
    if (self->passing && self->released < self->held.count) {
        batch_free(batch);
        *batch = self->held.items[self->released++];
        return FEED_ROWS;
    }
    if (self->last_step != FEED_ROWS) return *error = self->failure, self->last_step;
    self->last_step = feed_fill(self->inner, batch, timeout_ms, &self->failure);
    if (!self->passing) hold_from(self, batch);
    self->passing = self->held_bytes >= HELD_LIMIT || self->last_step != FEED_ROWS;
    return FEED_ROWS;
}

static void kernel_last_free(perfclock_feed *feed) {
    struct kernel_last *self = (struct kernel_last *)feed;
    for (size_t index = self->released; index < self->held.count; index++)
        batch_free(&self->held.items[index]);
    free(self->held.items);
    perfclock_feed_close(self->inner);
    free(self);
}

perfclock_feed *perfclock_feed_kernel_last(perfclock_feed *feed, perfclock_error *error) {
    struct kernel_last *self = calloc(1, sizeof *self);
    if (!self) {
        perfclock_feed_close(feed);
        return error_out_of_memory(error), NULL;
    }
    self->feed = (perfclock_feed){.fill = kernel_last_fill, .free = kernel_last_free};
    self->inner = feed;
    return &self->feed;
}
