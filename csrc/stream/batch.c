#include "stream/batch.h"

#include <stdlib.h>

void batch_empty(struct batch *batch) {
    ARRAY_EACH (block, &batch->blocks) block_release(*block);
    ARRAY_EACH (space, &batch->spaces) space_release(*space);
    batch->blocks.count = batch->spaces.count = batch->record_bytes = batch->public.count = 0;
}

bool batch_reset(struct batch *batch) {
    batch_empty(batch);
    if (!batch->public.rows) batch->public.rows = malloc(BATCH_ROWS * sizeof(perfclock_row));
    return batch->public.rows;
}

void batch_free(struct batch *batch) {
    batch_empty(batch);
    free(batch->blocks.items);
    free(batch->spaces.items);
    free(batch->public.rows);
    *batch = (struct batch){0};
}

bool batch_hold_block(struct batch *batch, struct block *block) {
    if (!ARRAY_PUSH(&batch->blocks, block)) return false;
    share_add(&block->shares);
    return true;
}

bool batch_hold_space(struct batch *batch, struct space *space) {
    if (!ARRAY_PUSH(&batch->spaces, space)) return false;
    share_add(&space->shares);
    return true;
}

bool batch_hold_all(struct batch *batch, const struct batch *other) {
    bool held = true;
    ARRAY_EACH (block, &other->blocks) held &= batch_hold_block(batch, *block);
    ARRAY_EACH (space, &other->spaces) held &= batch_hold_space(batch, *space);
    return held;
}

size_t perfclock_batch_size(const perfclock_batch *batch) {
    return batch->count * sizeof(perfclock_row) + ((const struct batch *)batch)->record_bytes;
}

struct perfclock_hold {
    size_t count;
    struct space *spaces[];
};

perfclock_hold *perfclock_batch_copy(const perfclock_batch *batch, void *copy) {
    const struct batch *whole = (const struct batch *)batch;
    perfclock_hold *hold = malloc(sizeof *hold + whole->spaces.count * sizeof(struct space *));
    if (!hold) return NULL;
    hold->count = 0;
    ARRAY_EACH (space, &whole->spaces) {
        share_add(&(*space)->shares);
        hold->spaces[hold->count++] = *space;
    }
    perfclock_row *rows = memcpy(copy, batch->rows, batch->count * sizeof *rows);
    uint8_t *bytes = (uint8_t *)(rows + batch->count);
    for (perfclock_row *row = rows; row < rows + batch->count; bytes += row++->size)
        row->record = memcpy(bytes, row->record, row->size);
    return hold;
}

void perfclock_hold_free(perfclock_hold *hold) {
    for (size_t index = 0; hold && index < hold->count; index++) space_release(hold->spaces[index]);
    free(hold);
}
