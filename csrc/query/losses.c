#include "query/losses.h"

#include "stream/recording.h"
#include "stream/row.h"

#include <stdlib.h>

static bool list_add(loss_list *list, struct loss loss) {
    while (list->count && list->items[list->count - 1].after_ns >= loss.after_ns)
        loss.vague |= list->items[--list->count].vague;
    return ARRAY_PUSH(list, loss);
}

static bool losses_add(struct losses *losses, int32_t cpu, struct loss loss) {
    losses->vague |= loss.vague;
    struct map_slot *slot = map_insert(&losses->by_cpu, (uint32_t)cpu, 0);
    if (slot && !slot->pointer) slot->pointer = calloc(1, sizeof(loss_list));
    return slot && slot->pointer && list_add(slot->pointer, loss) && list_add(&losses->all, loss);
}

// A CPU may have one ring for samples and another for the rest. Without CPU numbers, the thread
// stands in for the ring.
bool losses_note(struct losses *losses, const perfclock_row *row) {
    if (losses->foreseen || row->type >= RECORD_ATTR) return true;
    bool vague = !(row->has & PERFCLOCK_HAS_CPU);
    struct map_slot *latest = map_insert(&losses->latest, (uint32_t)(vague ? row->tid : row->cpu),
                                         2U * vague + row->event->silent);
    if (!latest) return false;
    uint64_t after_ns = latest->number || !vague ? latest->number : row->time_ns - 1;
    latest->number = row->time_ns;
    return row->type != RECORD_LOST ||
           losses_add(losses, row->cpu, (struct loss){after_ns, row->time_ns, vague});
}

// If the file cannot be read, the pass that follows says so.
bool losses_foresee(struct losses *losses, perfclock_recording *recording) {
    perfclock_error error;
    perfclock_totals totals;
    if (recording->is_stream || !perfclock_recording_totals(recording, &totals, &error))
        return true;
    perfclock_scan all = {PERFCLOCK_WANT_STATE, 0, UINT64_MAX, INT64_MIN, INT64_MAX, true};
    perfclock_feed *feed = totals.lost ? perfclock_feed_open(recording, &all, &error) : NULL;
    bool noted = true;
    for (perfclock_batch *batch; feed && noted && (batch = perfclock_feed_next(feed, 0, &error));)
        for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++)
            noted = noted && (!time_is_real(row->time_ns) || losses_note(losses, row));
    losses->foreseen = feed || (!totals.lost && totals.complete);
    perfclock_feed_close(feed);
    return noted;
}

void losses_free(struct losses *losses) {
    MAP_EACH (slot, &losses->by_cpu) {
        loss_list *list = slot->pointer;
        if (list) free(list->items);
        free(list);
    }
    map_free(&losses->by_cpu);
    map_free(&losses->latest);
    free(losses->all.items);
}

uint64_t losses_first_doubt(const struct losses *losses, int32_t cpu, uint64_t from_ns,
                            uint64_t to_ns) {
    const loss_list *list =
        cpu < 0 || losses->vague ? &losses->all : map_get(&losses->by_cpu, (uint32_t)cpu, 0);
    if (!list) return to_ns;
    size_t index = PARTITION_POINT(list->items, list->count, by_ns, from_ns + 1);
    if (index == list->count || list->items[index].after_ns >= to_ns) return to_ns;
    return list->items[index].vague ? from_ns : MAX(list->items[index].after_ns, from_ns);
}
