// What makes many short windows on one file cheap: the history of its tasks, a way to the extents
// of any time, and the blocks that were used last.
#pragma once

#include "stream/history.h"
#include "stream/source.h"
#include "stream/survey.h"

// What is known of the extent at the same position of a part.
struct seek_entry {
    uint64_t reach;      // the greatest key in this extent or any before it
    struct block *block; // indexed; NULL unless it is kept
};

// A compressed part is unpacked into a file with no name, which `part` then describes.
struct seek_part {
    struct part part;
    bool unpacked;
    struct seek_entry *entries;
};

struct seek_index {
    struct history history;
    ARRAY(struct seek_part) parts;
    ARRAY(struct seek_entry *) kept; // those with a block, in no order
    size_t kept_bytes;
    uint64_t evictions;
    bool closed;
};

// NULL if it cannot be made, in which case passes start at the beginning.
struct seek_index *seek_index_new(perfclock_recording *recording);
// Gives up its files and blocks. The rest stays, for a pass that was abandoned and is still
// running.
void seek_index_close(struct seek_index *index);
void seek_index_free(struct seek_index *index);

// The position of the first extent that may hold a key or a later one.
size_t seek_part_find(const struct seek_part *part, uint64_t key);
// Keeps a share of an indexed block, in place of others if need be. For the program's thread only.
void seek_index_keep(struct seek_index *index, struct seek_entry *entry, struct block *block);
