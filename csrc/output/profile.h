// What the writers of profiles share: a call tree, and the events and threads that samples belong
// to. These go by their texts, so that a merge's recordings agree on them.
#pragma once

#include "query/stacks.h"

// Its names, like a track's, are among those of the stacks.
struct profile_event {
    const perfclock_name *name;
    perfclock_event first; // of those that have the name
};

// The samples of one event in one thread, while that has one name.
struct profile_track {
    const perfclock_name *host, *comm; // or NULL
    int32_t pid, tid;                  // -1 if they were not recorded
    uint32_t event;
};

struct profile {
    struct stacks *stacks; // whose `failed` stands for the whole profile
    ARRAY(struct profile_event) events;
    ARRAY(struct profile_track) tracks;
    bool many_hosts;
    struct map by_row, by_names; // what a row says, and what it means -> a track's index + 1
    struct map event_by_name;
};

// False when out of memory; free it all the same.
bool profile_start(struct profile *profile, enum stacks_grain grain);
void profile_free(struct profile *profile);

// These return NULL when out of memory, and mark the stacks as failed.

const perfclock_name *profile_name(struct profile *profile, const char *text, size_t length);
const struct profile_track *profile_add_track(struct profile *profile, const perfclock_row *row,
                                              uint64_t ids, uint64_t rest);

// The stacks of up to PROFILE_ROWS samples, which is quicker than one by one.
enum { PROFILE_ROWS = 64 };
static inline void profile_nodes(struct profile *profile, const perfclock_row *rows, size_t count,
                                 uint32_t nodes[PROFILE_ROWS]) {
    for (size_t index = 0; index < PROFILE_ROWS; index++) nodes[index] = STACKS_ROOT;
    stacks_add_all(profile->stacks, rows, count, nodes);
}

// A sample's track, valid until the next call.
static inline const struct profile_track *profile_track(struct profile *profile,
                                                        const perfclock_row *row) {
    uint64_t ids = (uint64_t)(uint32_t)row->pid << 32 | (uint32_t)row->tid;
    uint64_t rest = hash_pair((uintptr_t)row->comm, (uintptr_t)row->event);
    const struct map_slot *slot = map_find(&profile->by_row, ids, rest);
    return LIKELY(slot) ? &profile->tracks.items[slot->number - 1]
                        : profile_add_track(profile, row, ids, rest);
}
