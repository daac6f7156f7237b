// What a recording says about itself: its attrs, their ids, and its features. A file has these in
// its header; a pipe sends them as records.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/map.h"
#include "format/record.h"

enum { CATALOG_ATTR_LIMIT = 32768 };

// Starts as all zeros, but for the first three members. Nothing in it moves once added.
struct catalog {
    bool swapped;   // the recording is in the other byte order
    bool old_magic; // it begins with PERFFILE
    bool is_pipe;   // it is in pipe format
    ARRAY(struct attr *) attrs;
    struct map attr_by_id;
    struct cursor features[FEATURE_COUNT]; // `at` is NULL for one that is absent
    struct map event_types;                // config -> name, from before EVENT_DESC existed
    uint32_t revision;                     // grows with every change
    struct buffer split;                   // the pieces so far of a record that simpleperf split
    struct arena arena;
};

void catalog_free(struct catalog *catalog);

// Returns the new attr, and moves the cursor past it.
struct attr *catalog_add_attr(struct catalog *catalog, struct cursor *bytes,
                              perfclock_error *error);
bool catalog_add_ids(struct catalog *catalog, struct attr *attr, struct cursor ids,
                     perfclock_error *error);
// Reads one entry of the old table of event names.
bool catalog_add_event_type(struct catalog *catalog, struct cursor entry, perfclock_error *error);
// Makes room for a feature's payload, for the caller to fill; NULL when out of memory.
void *catalog_add_feature(struct catalog *catalog, unsigned feature, size_t size);
// Takes in a record of the recorder's, if it is one that describes the recording.
bool catalog_absorb(struct catalog *catalog, const struct record *record, perfclock_error *error);

ALWAYS_INLINE bool catalog_has(const struct catalog *catalog, unsigned feature) {
    return catalog->features[feature].at;
}

// The event id that a record of the kernel's carries, or 0. All attrs put it in the same place.
ALWAYS_INLINE uint64_t catalog_id_of(const struct catalog *catalog, const struct record *record) {
    const struct attr *first = catalog->attrs.items[0];
    if (record->type == RECORD_SAMPLE) return record_word(record, first->sample.id);
    if (!first->trailer.id || record->size < (uint64_t)RECORD_HEADER_SIZE + first->trailer.id)
        return 0;
    return record_word(record, record->size - first->trailer.id);
}

// The attr that a record of the kernel's belongs to; NULL if its id is none of theirs.
ALWAYS_INLINE const struct attr *catalog_owner_of(const struct catalog *catalog,
                                                  const struct record *record) {
    if (catalog->attrs.count == 1) return catalog->attrs.items[0];
    return map_get(&catalog->attr_by_id, catalog_id_of(catalog, record), 0);
}

// The attr that lays out a record: the first one, unless its id says otherwise. There must be one.
ALWAYS_INLINE const struct attr *catalog_attr_of(const struct catalog *catalog,
                                                 const struct record *record) {
    const struct attr *attr = record->type < RECORD_ATTR ? catalog_owner_of(catalog, record) : NULL;
    return attr ? attr : catalog->attrs.items[0];
}
