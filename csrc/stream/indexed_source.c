// Reads a file's extents in the order of their first times. Each CPU's records are in order
// already, so only about two extents a CPU are in memory at once, however the file was written.
#include "base/system.h"
#include "stream/recording.h"
#include "stream/source.h"

#include <stdlib.h>

struct indexed_source {
    struct record_source source;
    const struct part *part;
    perfclock_scan scan;
    size_t next;
    bool failed;
    perfclock_error failure;
};

static bool extent_is_needed(const struct extent *extent, const perfclock_scan *scan) {
    if (extent->last >= scan->first_ns) return true;
    return scan->wanted == PERFCLOCK_WANT_STATE ? extent->has_others : extent->changes_tasks;
}

// Moves on to the next extent that the scan needs, which is NULL at the end.
static const struct extent *indexed_source_peek(struct indexed_source *indexed) {
    for (; indexed->next < indexed->part->extents.count; indexed->next++) {
        const struct extent *extent = &indexed->part->extents.items[indexed->next];
        if (!extent_is_needed(extent, &indexed->scan)) continue;
        indexed->source.horizon = extent->first;
        indexed->source.horizon_rank = extent->offset + 1;
        return extent;
    }
    return NULL;
}

static enum source_step indexed_source_next(struct record_source *source, int timeout_ms,
                                            struct block **out, perfclock_error *error) {
    (void)timeout_ms;
    struct indexed_source *indexed = (struct indexed_source *)source;
    const struct extent *extent = indexed_source_peek(indexed);
    if (!extent) {
        if (!indexed->failed) return SOURCE_END;
        *error = indexed->failure;
        return SOURCE_FAILED;
    }
    struct block *block = block_new(extent->size);
    int descriptor = indexed->part->input.descriptor;
    ssize_t got = block ? file_read_at(descriptor, block->bytes, extent->size, extent->offset) : -1;
    if (got != extent->size) {
        error_set(error, got < 0 ? "cannot be read: %m" : "shrank while it was read");
        block_release(block);
        return SOURCE_FAILED;
    }
    block->rank = extent->offset + 1;
    block->previous_key = extent->previous_key;
    indexed->next++;
    indexed_source_peek(indexed);
    *out = block;
    return SOURCE_BLOCK;
}

static void indexed_source_free(struct record_source *source) {
    free(source);
}

struct record_source *indexed_source_new(perfclock_recording *recording, const struct part *part,
                                         const perfclock_scan *scan) {
    struct indexed_source *indexed = malloc(sizeof *indexed);
    if (!indexed) return NULL;
    indexed->source = (struct record_source){indexed_source_next, indexed_source_free,
                                             .exact = true, .window = WINDOW_LIMIT};
    indexed->part = part;
    indexed->scan = *scan;
    indexed->next = 0;
    indexed->failed = recording->survey.failed;
    if (indexed->failed) indexed->failure = recording->survey.failure;
    indexed_source_peek(indexed);
    return &indexed->source;
}
