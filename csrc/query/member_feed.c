// A feed in which the samples that read a group's counters stand for one of its members.
#include "query/members.h"
#include "query/thread_states.h"
#include "stream/feed.h"
#include "stream/recording.h"
#include "stream/row.h"

#include <stdlib.h>

struct member_feed {
    perfclock_feed feed;
    perfclock_feed *inner;
    const perfclock_name *name;
    perfclock_input wanted; // only its window
    struct members members;
    struct map lasting; // an event of `members` -> a copy that lives as long as the recording
};

bool perfclock_event_is_only_read(const perfclock_event *event) {
    return perfclock_event_reads_counters(event) && !event->attr->fields.sample_period;
}

static const perfclock_event *lasting_event(struct member_feed *self,
                                            const perfclock_event *event) {
    struct map_slot *slot = map_insert(&self->lasting, (uintptr_t)event, 0);
    if (slot && !slot->pointer) {
        slot->pointer = arena_allocate(&event->recording->catalog.arena, sizeof *event);
        if (slot->pointer) memcpy(slot->pointer, event, sizeof *event);
    }
    self->members.failed |= !slot || !slot->pointer;
    return self->members.failed ? event : slot->pointer;
}

// Turns a sample into the member's, if it has a share for it. False if the row is to be dropped.
static bool row_convert(struct member_feed *self, perfclock_row *row) {
    if (!row_is_sample(row) || !perfclock_event_reads_counters(row->event)) return true;
    members_begin(&self->members, row);
    for (perfclock_row share; members_next(&self->members, &share);) {
        if (share.event->name != self->name) continue;
        *row = share;
        row->event = lasting_event(self, share.event);
        row->has |= PERFCLOCK_HAS_PERIOD;
        return true;
    }
    return row->event->name != self->name;
}

static enum feed_step member_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                  perfclock_error *error) {
    struct member_feed *self = (struct member_feed *)feed;
    enum feed_step step = feed_fill(self->inner, batch, timeout_ms, error);
    bool keeps_others = self->wanted.window.wanted == PERFCLOCK_WANT_STATE;
    perfclock_row *rows = batch->public.rows, *kept = rows;
    for (perfclock_row *row = rows; row < rows + batch->public.count; row++) {
        if (row_convert(self, row) &&
            ((keeps_others && !row_is_sample(row)) || input_selects(&self->wanted, row)))
            *kept++ = *row;
        else
            batch->record_bytes -= row->size;
    }
    batch->public.count = self->members.failed ? 0 : (uint32_t)(kept - rows);
    feed->settled_ns = self->inner->settled_ns;
    return self->members.failed ? (error_out_of_memory(error), FEED_FAILED) : step;
}

static void member_free(perfclock_feed *feed) {
    struct member_feed *self = (struct member_feed *)feed;
    perfclock_feed_close(self->inner);
    members_free(&self->members);
    map_free(&self->lasting);
    free(self);
}

perfclock_feed *perfclock_feed_member(perfclock_feed *feed, const perfclock_event *member,
                                      const perfclock_scan *scan, perfclock_error *error) {
    struct member_feed *self = malloc(sizeof *self);
    if (!self) {
        perfclock_feed_close(feed);
        return error_out_of_memory(error), NULL;
    }
    *self = (struct member_feed){.feed = {.fill = member_fill, .free = member_free},
                                 .inner = feed,
                                 .name = member->name,
                                 .wanted.window = *scan};
    return &self->feed;
}
