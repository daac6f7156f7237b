#include "output/profile.h"

#include "stream/recording.h"

#include <stdlib.h>

bool profile_start(struct profile *profile, enum stacks_grain grain) {
    *profile = (struct profile){.stacks = stacks_new(grain)};
    return profile->stacks;
}

void profile_free(struct profile *profile) {
    stacks_free(profile->stacks);
    free(profile->events.items);
    free(profile->tracks.items);
    map_free(&profile->by_row);
    map_free(&profile->by_names);
    map_free(&profile->event_by_name);
}

const perfclock_name *profile_name(struct profile *profile, const char *text, size_t length) {
    const perfclock_name *name = names_intern(&profile->stacks->names, text, length);
    profile->stacks->failed |= !name;
    return name;
}

static const perfclock_name *adopt(struct profile *profile, const perfclock_name *name) {
    return name ? profile_name(profile, name->text, name->length) : NULL;
}

static bool find_event(struct profile *profile, const perfclock_event *event, uint32_t *index) {
    const perfclock_name *name = adopt(profile, event->name);
    struct map_slot *slot = name ? map_insert(&profile->event_by_name, name->id, 0) : NULL;
    if (!slot) return false;
    if (!slot->number) {
        if (!ARRAY_PUSH(&profile->events, (struct profile_event){name, *event})) return false;
        slot->number = profile->events.count;
    }
    *index = (uint32_t)slot->number - 1;
    return true;
}

// Returns the track's index + 1, or 0.
static uint64_t find_track(struct profile *profile, const perfclock_row *row, uint64_t ids) {
    struct profile_track track = {adopt(profile, row->event->recording->host),
                                  adopt(profile, row->comm), row->pid, row->tid, 0};
    if (!find_event(profile, row->event, &track.event)) return 0;
    uint64_t names = hash_pair((uintptr_t)track.host, (uintptr_t)track.comm) + track.event;
    struct map_slot *slot = map_insert(&profile->by_names, ids, names);
    if (!slot) return 0;
    if (slot->number) return slot->number;
    if (!ARRAY_PUSH(&profile->tracks, track)) return 0;
    profile->many_hosts |= track.host != profile->tracks.items[0].host;
    return slot->number = profile->tracks.count;
}

const struct profile_track *profile_add_track(struct profile *profile, const perfclock_row *row,
                                              uint64_t ids, uint64_t rest) {
    uint64_t number = find_track(profile, row, ids);
    struct map_slot *slot = number ? map_insert(&profile->by_row, ids, rest) : NULL;
    profile->stacks->failed |= !slot;
    if (!slot) return NULL;
    slot->number = number;
    return &profile->tracks.items[number - 1];
}
