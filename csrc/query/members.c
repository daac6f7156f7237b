#include "query/members.h"

#include "format/sample.h"
#include "stream/recording.h"
#include "stream/row.h"

bool perfclock_event_reads_counters(const perfclock_event *event) {
    return event_reads_counters(event);
}

void members_begin(struct members *members, const perfclock_row *row) {
    struct record record = row_record(row);
    struct sample sample;
    sample_parse(row->event->attr, &record, &sample);
    members->counters = counters_over(row->event->attr, sample.counters);
    members->row = row;
}

// The record keeps the layout of the event that was sampled.
static const perfclock_event *event_for(struct members *members, const perfclock_event *member) {
    const perfclock_event *sampled = members->row->event;
    struct map_slot *slot = map_insert(&members->events, (uintptr_t)sampled, member->index);
    if (!slot || slot->pointer) return slot ? slot->pointer : NULL;
    perfclock_event *event = arena_allocate(&members->arena, sizeof *event);
    if (!event) return NULL;
    *event = *sampled;
    event->name = member->name;
    event->label = member->label;
    event->unit = member->unit;
    event->counts_ns = member->counts_ns;
    return slot->pointer = event;
}

bool members_next(struct members *members, perfclock_row *share) {
    const perfclock_row *row = members->row;
    const perfclock_recording *recording = row->event->recording;
    // An inherited counter is read for each thread apart.
    uint32_t tid = row->event->attr->fields.inherit ? (uint32_t)row->tid : 0;
    for (struct counter counter; counters_next(&members->counters, &counter);) {
        const struct attr *attr = map_get(&recording->catalog.attr_by_id, counter.id, 0);
        if (!attr || attr->index >= recording->events.count) continue;
        struct map_slot *last =
            map_insert(&members->values, counter.id, (uint64_t)row->origin << 32 | tid);
        *share = *row;
        members->member = recording->events.items[attr->index];
        share->event = event_for(members, members->member);
        if (!last || !share->event) return members->failed = true, false;
        share->period = counter.value - (counter.value >= last->number ? last->number : 0);
        last->number = counter.value;
        if (share->period) return true;
    }
    return false;
}

void members_free(struct members *members) {
    map_free(&members->values);
    map_free(&members->events);
    arena_free(&members->arena);
}
