// Rows in time order, and a share of everything that they point to.
#pragma once

#include "stream/block.h"
#include "stream/space.h"

// A full batch, copied with its records, is about 64 KiB.
enum { BATCH_ROWS = 384, BATCH_RECORD_BYTES = 40960, BATCH_BLOCKS = 64 };

// Starts as all zeros.
struct batch {
    perfclock_batch public;
    size_t record_bytes;
    ARRAY(struct block *) blocks;
    ARRAY(struct space *) spaces;
};

void batch_empty(struct batch *batch);
// Empties a batch, and makes room for BATCH_ROWS rows. All these fail only when out of memory.
bool batch_reset(struct batch *batch);
void batch_free(struct batch *batch);
bool batch_hold_block(struct batch *batch, struct block *block);
bool batch_hold_space(struct batch *batch, struct space *space);
// Takes a share of all that `other` holds, so that its rows can be copied here.
bool batch_hold_all(struct batch *batch, const struct batch *other);

// Asks for the memory of a row that will soon be added.
ALWAYS_INLINE void batch_prefetch_room(const struct batch *batch) {
    enum { AHEAD = 12 };
    const perfclock_row *row =
        &batch->public.rows[MIN(batch->public.count + AHEAD, BATCH_ROWS - 1)];
    prefetch_to_write(row);
    prefetch_to_write(&row->record);
}

static inline bool batch_is_full(const struct batch *batch) {
    return batch->public.count == BATCH_ROWS || batch->record_bytes >= BATCH_RECORD_BYTES ||
           batch->blocks.count >= BATCH_BLOCKS;
}
