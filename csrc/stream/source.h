// Where records come from: a file, a pipe or the kernel's rings. Everything after this is the same
// for all of them.
#pragma once

#include "stream/block.h"

struct part;

enum source_step {
    SOURCE_BLOCK,
    SOURCE_NOTHING, // yet; the horizon may have moved
    SOURCE_END,
    SOURCE_FAILED,
};

struct record_source {
    // Gives a share of a block whose records have been through survey_record; it need not be
    // indexed. Waits at most `timeout_ms`, or without limit if that is -1. An error is a phrase to
    // follow the recording's path.
    enum source_step (*next)(struct record_source *source, int timeout_ms, struct block **block,
                             perfclock_error *error);
    void (*free)(struct record_source *source);

    // No later block should have a key below `horizon`, nor an equal one unless its rank is at
    // least `horizon_rank`. A source whose blocks come in the order written leaves ranks at 0.
    uint64_t horizon, horizon_rank;
    bool exact;    // "should" is certain
    size_t window; // how many bytes may wait for the horizon before the earliest go regardless
};

#define WINDOW_WITHOUT_ROUNDS MIB(32)
#define WINDOW_LIMIT MIB(1024)

// These return NULL when out of memory.

// The extents of a part that is not compressed, leaving out those that the scan does not need.
struct record_source *indexed_source_new(perfclock_recording *recording, const struct part *part,
                                         const perfclock_scan *scan);
// The same through a seek index, for a pass that takes its tasks from the history.
struct seek_index;
struct seek_part;
struct record_source *seeking_source_new(struct seek_index *index, const struct seek_part *part,
                                         const struct catalog *catalog, const perfclock_scan *scan);
// Whether that would read few enough extents to keep them, which only the program's thread may do.
bool seeking_is_short(const struct seek_part *part, const perfclock_scan *scan);
// A compressed part, from start to end.
struct record_source *compressed_source_new(perfclock_recording *recording,
                                            const struct part *part);
// The recording's stream_descriptor, whose header has been read.
struct record_source *pipe_source_new(perfclock_recording *recording);
