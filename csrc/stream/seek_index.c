#include "stream/seek_index.h"

#include "base/system.h"
#include "stream/order.h"
#include "stream/recording.h"
#include "stream/tasks.h"

#include "format/task_record.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define KEPT_BYTES_LIMIT MIB(16)

void seek_index_close(struct seek_index *index) {
    if (!index || index->closed) return;
    index->closed = true;
    ARRAY_EACH (entry, &index->kept) block_release((*entry)->block);
    ARRAY_EACH (part, &index->parts)
        if (part->unpacked && part->part.input.descriptor >= 0) close(part->part.input.descriptor);
}

void seek_index_free(struct seek_index *index) {
    if (!index) return;
    seek_index_close(index);
    history_free(&index->history);
    ARRAY_EACH (part, &index->parts) {
        free(part->entries);
        if (part->unpacked) free(part->part.extents.items);
    }
    free(index->kept.items);
    free(index->parts.items);
    free(index);
}

// Appends a block to an unpacked part, as one extent.
static bool unpacked_add(struct part *part, struct block *block, const struct catalog *catalog,
                         uint64_t *previous_key) {
    struct extent extent = {
        .offset = part->input.end, .previous_key = *previous_key, .size = block->size};
    if (!block_index(block, catalog, previous_key)) return false;
    if (!block->count) return true;
    extent.first = block->entries[0].key;
    extent.last = block->entries[block->count - 1].key;
    for (uint32_t index = 0; index < block->count; index++)
        extent.changes_tasks |= record_changes_tasks(
            block_record(block, &block->entries[index], catalog->swapped).type);
    part->input.end += block->size;
    return file_write(part->input.descriptor, block->bytes, block->size) &&
           ARRAY_PUSH(&part->extents, extent);
}

static bool unpack(perfclock_recording *recording, const struct part *packed, struct part *part) {
    const char *folder = getenv("TMPDIR");
    *part = (struct part){.input.descriptor = open(folder ? folder : "/var/tmp",
                                                   O_TMPFILE | O_RDWR | O_CLOEXEC, 0600)};
    struct record_source *source =
        part->input.descriptor < 0 ? NULL : compressed_source_new(recording, packed);
    if (!source) return false;
    enum source_step step = SOURCE_BLOCK;
    for (uint64_t previous_key = 0; step == SOURCE_BLOCK;) {
        struct block *block = NULL;
        step = source->next(source, -1, &block, &(perfclock_error){0});
        if (block && !unpacked_add(part, block, &recording->catalog, &previous_key))
            step = SOURCE_FAILED;
        block_release(block);
    }
    source->free(source);
    part_arrange(part);
    return step == SOURCE_END;
}

static bool seek_index_add_part(struct seek_index *index, perfclock_recording *recording,
                                const struct part *recorded) {
    if (!ARRAY_PUSH(&index->parts, (struct seek_part){*recorded, recorded->compressed, NULL}))
        return false;
    struct seek_part *part = &index->parts.items[index->parts.count - 1];
    if (part->unpacked && !unpack(recording, recorded, &part->part)) return false;
    part->entries = calloc(part->part.extents.count + 1, sizeof *part->entries);
    uint64_t reach = 0;
    for (size_t at = 0; part->entries && at < part->part.extents.count; at++)
        part->entries[at].reach = reach = MAX(reach, part->part.extents.items[at].last);
    return part->entries;
}

// Goes through the records that change tasks, and no others.
static bool seek_index_trace(struct seek_index *index, perfclock_recording *recording) {
    const struct catalog *catalog = &recording->catalog;
    struct tasks tasks = {
        .names = &recording->names, .library = recording->library, .writes = &index->history};
    struct order *order = order_new(catalog);
    bool going = order;
    ARRAY_EACH (part, &index->parts)
        going = going && order_add_source(
                             order, indexed_source_new(recording, &part->part,
                                                       &(perfclock_scan){.first_ns = UINT64_MAX,
                                                                         .last_ns = UINT64_MAX}));
    while (going && (order->runs.count || !order_sources_ended(order))) {
        const struct run *run = order_peek(order);
        if (!run) {
            order_pull(order, -1);
            continue;
        }
        struct record record = block_record(run->block, run->next, catalog->swapped);
        going = !record_changes_tasks(record.type) ||
                tasks_apply(&tasks, &record, catalog->attrs.items[run->next->attr_index],
                            run->next->key);
        order_advance(order);
    }
    going = going && !order->failed;
    order_free(order);
    tasks_free(&tasks);
    return going;
}

struct seek_index *seek_index_new(perfclock_recording *recording) {
    struct seek_index *index = calloc(1, sizeof *index);
    bool going = index;
    ARRAY_EACH (part, &recording->parts)
        going = going && seek_index_add_part(index, recording, part);
    if (going && seek_index_trace(index, recording)) return index;
    seek_index_free(index);
    return NULL;
}

size_t seek_part_find(const struct seek_part *part, uint64_t key) {
    return PARTITION_POINT(part->entries, part->part.extents.count, reach, key);
}

// A victim is picked at random, which needs no bookkeeping on a hit.
void seek_index_keep(struct seek_index *index, struct seek_entry *entry, struct block *block) {
    while (index->kept_bytes >= KEPT_BYTES_LIMIT) {
        struct seek_entry **victim =
            &index->kept.items[hash_pair(++index->evictions, 0) % index->kept.count];
        index->kept_bytes -= block_weight((*victim)->block);
        block_release((*victim)->block);
        (*victim)->block = NULL;
        *victim = index->kept.items[--index->kept.count];
    }
    if (!ARRAY_PUSH(&index->kept, entry)) return;
    share_add(&block->shares);
    entry->block = block;
    index->kept_bytes += block_weight(block);
}
