// Goes through a file's records as they were written, surveys each, and gathers them into extents.
#pragma once

#include "stream/survey.h"

struct walk {
    perfclock_recording *recording;
    struct reader reader;
    extent_list extents;
    struct extent extent; // the one being gathered
    uint64_t key;         // of the latest record that has one
    uint64_t start;
    uint64_t pause; // an offset that walk_take does not run past, if a record begins there
};

// The reader and the extents are the caller's to free.
struct walk walk_start(perfclock_recording *recording, struct reader_input input);

// Just after the last record that was taken.
static inline uint64_t walk_offset(const struct walk *walk) {
    return walk->extent.offset + walk->extent.size;
}

// These fail, with the cause in `error`, at damage or when out of memory.

// Takes the record that the reader just gave, and after a sample, any plain ones that follow.
bool walk_take(struct walk *walk, struct survey *survey, const struct record *record,
               perfclock_error *error);
// Adds the extent being gathered to the list, and begins the next.
bool walk_close_extent(struct walk *walk, perfclock_error *error);
