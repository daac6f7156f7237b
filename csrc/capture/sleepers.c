#include "capture/sleepers.h"

#include <stdlib.h>

struct kept_record {
    uint64_t time_ns; // 0 if there is none
    struct buffer bytes;
};

// The latest of each kind, so that the order in which the CPUs' records come does not matter.
struct sleeper {
    uint64_t arrived_ns;
    struct kept_record sample, departure;
};

void sleepers_init(struct sleepers *sleepers, const struct attr *attr,
                   const struct prologue *prologue) {
    *sleepers = (struct sleepers){.attr = attr};
    ARRAY_EACH (event, &prologue->events) {
        if (event->attr.type != PERF_TYPE_SOFTWARE ||
            event->attr.config != PERF_COUNT_SW_CONTEXT_SWITCHES)
            continue;
        // The samples of a lone event have no id, which reads as 0.
        if (!attr->sample.id) sleepers->failed |= !map_insert(&sleepers->stack_ids, 0, 0);
        for (struct cursor ids = cursor_over(event->ids.data, event->ids.length, false);
             cursor_left(&ids);)
            sleepers->failed |= !map_insert(&sleepers->stack_ids, cursor_u64(&ids), 0);
    }
}

// The thread whose pid and tid lie at `offset`; NULL for the idle task, or when out of memory.
static struct sleeper *obtain(struct sleepers *sleepers, const struct record *record,
                              uint64_t offset) {
    struct cursor task = record_from(record, offset + sizeof(uint32_t));
    int32_t tid = (int32_t)cursor_u32(&task);
    if (tid <= 0) return NULL;
    struct sleeper *sleeper = map_get(&sleepers->threads, (uint32_t)tid, 0);
    if (sleeper) return sleeper;
    sleeper = calloc(1, sizeof *sleeper);
    struct map_slot *slot = sleeper ? map_insert(&sleepers->threads, (uint32_t)tid, 0) : NULL;
    if (slot) return slot->pointer = sleeper;
    free(sleeper);
    sleepers->failed = true;
    return NULL;
}

static void keep_if_later(struct kept_record *kept, const struct record *record, uint64_t time_ns) {
    if (time_ns < kept->time_ns) return;
    kept->time_ns = time_ns;
    kept->bytes.length = 0;
    buffer_append(&kept->bytes, record->bytes, record->size);
}

static void add_sample(struct sleepers *sleepers, const struct record *record) {
    const struct field_offsets *fields = &sleepers->attr->sample;
    if (!map_find(&sleepers->stack_ids, record_word(record, fields->id), 0)) return;
    struct sleeper *sleeper = obtain(sleepers, record, fields->tid);
    if (sleeper) keep_if_later(&sleeper->sample, record, record_word(record, fields->time));
}

static uint64_t trailer_time(const struct sleepers *sleepers, const struct record *record) {
    return record_word(record, record->size - sleepers->attr->trailer.time);
}

static void add_switch(struct sleepers *sleepers, const struct record *record) {
    struct sleeper *sleeper = obtain(sleepers, record, record->size - sleepers->attr->trailer.tid);
    if (!sleeper) return;
    uint64_t time_ns = trailer_time(sleepers, record);
    if (record->misc & PERF_RECORD_MISC_SWITCH_OUT)
        keep_if_later(&sleeper->departure, record, time_ns);
    else
        sleeper->arrived_ns = MAX(sleeper->arrived_ns, time_ns);
}

void sleepers_add(struct sleepers *sleepers, const void *bytes, size_t size) {
    if (!sleepers->attr->fields.context_switch) return;
    struct cursor records = cursor_over(bytes, size, false);
    for (struct record record; record_next(&records, &record);) {
        if (record.type == RECORD_SAMPLE)
            add_sample(sleepers, &record);
        else if (record.type == RECORD_SWITCH || record.type == RECORD_SWITCH_CPU_WIDE)
            add_switch(sleepers, &record);
        else if (record.type == RECORD_LOST)
            sleepers->lost_ns = MAX(sleepers->lost_ns, trailer_time(sleepers, &record));
    }
}

// The ledger lags, so it may not have heard of a young thread yet.
static bool may_be_alive(const struct map_slot *slot, const struct ledger *ledger) {
    const struct sleeper *sleeper = slot->pointer;
    uint64_t left_ns = MAX(sleeper->sample.time_ns, sleeper->departure.time_ns);
    return MAX(left_ns, sleeper->arrived_ns) >= ledger->settled_ns ||
           ledger_has_thread(ledger, (int32_t)slot->first);
}

static void sleeper_free(struct sleeper *sleeper) {
    buffer_free(&sleeper->sample.bytes);
    buffer_free(&sleeper->departure.bytes);
    free(sleeper);
}

// Only when their number has doubled, so that the cost for each thread is constant.
void sleepers_prune(struct sleepers *sleepers, const struct ledger *ledger) {
    if (sleepers->threads.count <= sleepers->prune_count) return;
    struct map living = {0};
    MAP_EACH (slot, &sleepers->threads) {
        bool alive = may_be_alive(slot, ledger);
        struct map_slot *kept = alive ? map_insert(&living, slot->first, 0) : NULL;
        sleepers->failed |= alive && !kept;
        if (kept)
            kept->pointer = slot->pointer;
        else
            sleeper_free(slot->pointer);
    }
    map_free(&sleepers->threads);
    sleepers->threads = living;
    sleepers->prune_count = 2 * living.count;
}

static bool write_if_later(const struct kept_record *kept, uint64_t after_ns, struct buffer *out) {
    if (kept->time_ns <= after_ns) return false;
    buffer_append(out, kept->bytes.data, kept->bytes.length);
    out->failed |= kept->bytes.failed;
    return true;
}

// A sample may come without its switch record, which is then among the newer records.
void sleepers_write(const struct sleepers *sleepers, const struct ledger *ledger,
                    struct buffer *out, struct tally *tally) {
    MAP_EACH (slot, &sleepers->threads) {
        if (!may_be_alive(slot, ledger)) continue;
        const struct sleeper *sleeper = slot->pointer;
        uint64_t after_ns = MAX(sleeper->arrived_ns, sleepers->lost_ns);
        uint64_t sample_ns = sleeper->sample.time_ns;
        if (write_if_later(&sleeper->sample, after_ns, out))
            tally_add(tally,
                      &(struct tally){.samples = 1, .first_ns = sample_ns, .last_ns = sample_ns});
        tally->others += write_if_later(&sleeper->departure, after_ns, out);
    }
    out->failed |= sleepers->failed;
}

void sleepers_free(struct sleepers *sleepers) {
    MAP_EACH (slot, &sleepers->threads) sleeper_free(slot->pointer);
    map_free(&sleepers->threads);
    map_free(&sleepers->stack_ids);
}
