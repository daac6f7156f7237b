// Reads a file's extents in the order of their first times. Each CPU's records are in order
// already, so only about two extents a CPU are in memory at once, however the file was written.
#include "base/system.h"
#include "stream/recording.h"
#include "stream/seek_index.h"

#include <stdlib.h>

enum { SHORT_WINDOW_EXTENTS = 32 };

struct indexed_source {
    struct record_source source;
    const struct part *part;
    const struct catalog *catalog;
    perfclock_scan scan;
    size_t next;
    bool has_history;         // so nothing before the window is needed
    struct seek_index *index; // to keep blocks in, or NULL
    struct seek_entry *entries;
    const perfclock_error *damage; // to report at the end, or NULL
};

static bool extent_is_needed(const struct indexed_source *indexed, const struct extent *extent) {
    if (extent->last >= indexed->scan.first_ns) return true;
    if (indexed->has_history) return false;
    return indexed->scan.wanted == PERFCLOCK_WANT_STATE ? extent->has_others
                                                        : extent->changes_tasks;
}

// Moves on to the next extent that the scan needs, which is NULL at the end.
static const struct extent *indexed_source_peek(struct indexed_source *indexed) {
    for (; indexed->next < indexed->part->extents.count; indexed->next++) {
        const struct extent *extent = &indexed->part->extents.items[indexed->next];
        if (!extent_is_needed(indexed, extent)) continue;
        indexed->source.horizon = extent->first;
        indexed->source.horizon_rank = extent->offset + 1;
        return extent;
    }
    return NULL;
}

static struct block *extent_read(const struct indexed_source *indexed, const struct extent *extent,
                                 perfclock_error *error) {
    struct block *block = block_new(extent->size);
    int descriptor = indexed->part->input.descriptor;
    ssize_t got = block ? file_read_at(descriptor, block->bytes, extent->size, extent->offset) : -1;
    uint64_t previous_key = extent->previous_key;
    if (got == extent->size && block_index(block, indexed->catalog, &previous_key)) {
        block->rank = extent->offset + 1;
        return block;
    }
    error_set(error,
              got >= 0 && got < extent->size ? "shrank while it was read" : "cannot be read: %m");
    block_release(block);
    return NULL;
}

static enum source_step indexed_source_next(struct record_source *source, int timeout_ms,
                                            struct block **block, perfclock_error *error) {
    (void)timeout_ms;
    struct indexed_source *indexed = (struct indexed_source *)source;
    const struct extent *extent = indexed_source_peek(indexed);
    if (!extent) {
        if (!indexed->damage) return SOURCE_END;
        *error = *indexed->damage;
        return SOURCE_FAILED;
    }
    struct seek_entry *entry = indexed->index ? &indexed->entries[indexed->next] : NULL;
    if (entry && entry->block) {
        *block = entry->block;
        share_add(&entry->block->shares);
    } else {
        *block = extent_read(indexed, extent, error);
        if (!*block) return SOURCE_FAILED;
        if (entry) seek_index_keep(indexed->index, entry, *block);
    }
    indexed->next++;
    indexed_source_peek(indexed);
    return SOURCE_BLOCK;
}

static void indexed_source_free(struct record_source *source) {
    free(source);
}

static struct record_source *indexed_source_start(struct indexed_source plan) {
    struct indexed_source *indexed = malloc(sizeof *indexed);
    if (!indexed) return NULL;
    *indexed = plan;
    indexed->source = (struct record_source){indexed_source_next, indexed_source_free,
                                             .exact = true, .window = WINDOW_LIMIT};
    indexed_source_peek(indexed);
    return &indexed->source;
}

struct record_source *indexed_source_new(perfclock_recording *recording, const struct part *part,
                                         const perfclock_scan *scan) {
    return indexed_source_start((struct indexed_source){
        .part = part,
        .catalog = &recording->catalog,
        .scan = *scan,
        .damage = recording->survey.failed ? &recording->survey.failure : NULL,
    });
}

bool seeking_is_short(const struct seek_part *part, const perfclock_scan *scan) {
    const struct extent *extents = part->part.extents.items;
    size_t count = part->part.extents.count;
    size_t beyond = PARTITION_POINT(extents, count, first, scan->first_ns) + SHORT_WINDOW_EXTENTS;
    return beyond >= count || extents[beyond].first > scan->last_ns;
}

struct record_source *seeking_source_new(struct seek_index *index, const struct seek_part *part,
                                         const struct catalog *catalog,
                                         const perfclock_scan *scan) {
    return indexed_source_start((struct indexed_source){
        .part = &part->part,
        .catalog = catalog,
        .scan = *scan,
        .next = seek_part_find(part, scan->first_ns),
        .has_history = true,
        .index = scan->ahead ? NULL : index,
        .entries = part->entries,
    });
}
