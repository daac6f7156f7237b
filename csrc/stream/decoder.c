// Turns records, in time order, into rows: each with its thread's name and mappings as they stood.
#include "format/sample.h"
#include "stream/events.h"
#include "stream/feed.h"
#include "stream/order.h"
#include "stream/recording.h"
#include "stream/row.h"
#include "stream/stamp.h"
#include "stream/tasks.h"

#include <inttypes.h>
#include <stdlib.h>

// Where the order is not exact, a pass goes this far beyond its window in case of late records.
#define LATE_MARGIN_NS NS_PER_SECOND

struct decoder {
    perfclock_feed feed;
    perfclock_recording *recording;
    struct order *order;
    struct tasks tasks;
    perfclock_scan scan;
    uint16_t needs;    // the times that a row must have to be in the scan's windows
    uint64_t last_key; // beyond which the pass is over
    uint64_t start_ns; // of the first sample, or 0 until that is known
    struct clock_piece clock;
    uint64_t batch_serial;
    uint64_t greatest_key, late;
    bool past_window;
};

ALWAYS_INLINE void decode_time(struct decoder *decoder, perfclock_row *row) {
    row->wall_ns = row->elapsed_ns = 0;
    if (UNLIKELY(!time_is_real(row->time_ns))) return;
    if (LIKELY(decoder->start_ns)) {
        row->has |= PERFCLOCK_HAS_ELAPSED;
        row->elapsed_ns = (int64_t)(row->time_ns - decoder->start_ns);
    }
    if (reference_convert(&decoder->recording->reference, &decoder->clock, row->time_ns,
                          &row->wall_ns))
        row->has |= PERFCLOCK_HAS_WALL;
}

ALWAYS_INLINE bool in_windows(const struct decoder *decoder, const perfclock_row *row) {
    const perfclock_scan *scan = &decoder->scan;
    if (LIKELY(!decoder->needs)) return true;
    return (row->has & decoder->needs) == decoder->needs && time_is_real(row->time_ns) &&
           row->time_ns >= scan->first_ns && row->time_ns <= scan->last_ns &&
           row->wall_ns >= scan->first_wall_ns && row->wall_ns <= scan->last_wall_ns;
}

// Two 32-bit fields that share a word of a sample or a trailer; -1 each if it is absent.
static void take_pair(const struct record *record, uint64_t offset, int32_t *first,
                      int32_t *second) {
    *first = *second = -1;
    if (!offset || UNLIKELY(offset > record->size - 8)) return;
    struct cursor pair = cursor_over(record->bytes + offset, 8, record->swapped);
    *first = (int32_t)cursor_u32(&pair);
    *second = (int32_t)cursor_u32(&pair);
}

// If the sample's call chain stops at a cookie, moves the row to a copy that has the rest after it.
static bool join_deferred(struct decoder *decoder, struct batch *batch, perfclock_row *row) {
    struct record record = row_record(row);
    struct cursor chain = sample_callchain(row->event->attr, &record);
    if (cursor_left(&chain) < 16) return true;
    cursor_take(&chain, cursor_left(&chain) - 16);
    if (cursor_u64(&chain) != CONTEXT_USER_DEFERRED) return true;
    uint32_t tid =
        row->has & PERFCLOCK_HAS_TASK && row->event->attr->trailer.tid ? (uint32_t)row->tid : 0;
    const uint8_t *found = order_find_deferred(decoder->order, cursor_u64(&chain), tid);
    if (!found) return true;

    size_t size = record_peek(cursor_over(found, RECORD_HEADER_SIZE, record.swapped)).size;
    struct block *joined = block_new(row->size + size);
    bool held = joined && batch_hold_block(batch, joined);
    if (held) {
        memcpy(mempcpy(joined->bytes, row->record, row->size), found, size);
        row->record = joined->bytes;
        row->size = joined->size;
    }
    block_release(joined);
    return held;
}

// A field of a sample that is known to be as long as its plan, or a stand-in for one that is
// absent.
ALWAYS_INLINE uint64_t planned_u64(const struct record *record, size_t offset, uint64_t absent) {
    struct cursor field = cursor_over(record->bytes + offset, 8, record->swapped);
    return offset ? cursor_u64(&field) : absent;
}

ALWAYS_INLINE int32_t planned_s32(const struct record *record, size_t offset, size_t within) {
    struct cursor field = cursor_over(record->bytes + offset + within, 4, record->swapped);
    return offset ? (int32_t)cursor_u32(&field) : -1;
}

enum outcome { ROW_KEPT, ROW_SKIPPED, ROW_FAILED };

ALWAYS_INLINE enum outcome decode_sample(struct decoder *decoder, struct batch *batch,
                                         const struct record *record, perfclock_row *row) {
    const perfclock_event *event = row->event;
    const struct attr *attr = event->attr;
    const struct field_offsets offsets = attr->sample;
    // The survey found it whole, so it can be short only if the file has changed since.
    if (UNLIKELY(attr->is_clock_reference || record->size < offsets.size)) return ROW_SKIPPED;
    row->has = event->has;
    row->time_ns = planned_u64(record, offsets.time, 0);
    if (UNLIKELY(!decoder->start_ns) && time_is_real(row->time_ns))
        decoder->start_ns = MAX(row->time_ns, row->event->recording->survey.start_ns);
    decode_time(decoder, row);
    if (!in_windows(decoder, row)) return ROW_SKIPPED;

    row->pid = planned_s32(record, offsets.tid, 0);
    row->tid = planned_s32(record, offsets.tid, 4);
    row->cpu = planned_s32(record, offsets.cpu, 0);
    row->ip = planned_u64(record, offsets.ip, 0);
    row->period = planned_u64(record, offsets.period, event->fixed_period);
    struct task *task = tasks_get(&decoder->tasks, row->pid, row->tid);
    if (UNLIKELY(!task)) return ROW_FAILED;
    struct process *process = task->process;
    struct space *space =
        process_space(&decoder->tasks, process, row_mode(row) == PERF_RECORD_MISC_USER);
    if (UNLIKELY(process->held_by != decoder->batch_serial)) {
        if (!space || !batch_hold_space(batch, space)) return ROW_FAILED;
        process->held_by = decoder->batch_serial;
    }
    row->comm = task->comm;
    row->space = space;
    if (UNLIKELY(event->defers || decoder->order->deferred.capacity) &&
        !join_deferred(decoder, batch, row))
        return ROW_FAILED;
    return ROW_KEPT;
}

// Finds the thread and the CPU of a record that is no sample. False for one that only frames a
// file.
static bool identify_other(const struct record *record, perfclock_row *row) {
    const struct attr *attr = row->event->attr;
    bool trailed = record_has_trailer(record, attr);
    int32_t other;
    take_pair(record, trailed && attr->trailer.tid ? record->size - attr->trailer.tid : 0,
              &row->pid, &row->tid);
    take_pair(record, trailed && attr->trailer.cpu ? record->size - attr->trailer.cpu : 0,
              &row->cpu, &other);
    if (trailed && attr->trailer.tid) row->has |= PERFCLOCK_HAS_TASK;
    if (trailed && attr->trailer.cpu) row->has |= PERFCLOCK_HAS_CPU;

    // The trailer names who caused the record; these name whom it is about.
    if (record->type == RECORD_FORK || record->type == RECORD_EXIT) {
        take_pair(record, RECORD_HEADER_SIZE, &row->pid, &other);
        take_pair(record, RECORD_HEADER_SIZE + 8, &row->tid, &other);
        row->has |= PERFCLOCK_HAS_TASK;
    } else if (record_changes_tasks(record->type) && record->type != RECORD_KSYMBOL) {
        take_pair(record, RECORD_HEADER_SIZE, &row->pid, &row->tid);
        row->has |= PERFCLOCK_HAS_TASK;
    } else if (record->type == RECORD_LOST_SAMPLES && row->has & PERFCLOCK_HAS_TIME &&
               !row->time_ns) {
        row->type = PERFCLOCK_ROW_LOST_TOTAL;
    } else if (record->type == RECORD_EVENT_UPDATE) {
        struct private_record ours;
        enum private_kind kind = private_record_parse(record_from(record, 0), &ours);
        if (kind == PRIVATE_SNAPSHOT) row->type = PERFCLOCK_ROW_SNAPSHOT;
        if (kind != PRIVATE_MARK) return kind == PRIVATE_NONE || kind == PRIVATE_SNAPSHOT;
        row->type = PERFCLOCK_ROW_MARK;
        row->pid = (int32_t)ours.mark.pid;
        row->tid = (int32_t)ours.mark.tid;
        row->has |= PERFCLOCK_HAS_TASK;
    }
    return true;
}

__attribute__((noinline)) static enum outcome decode_other(struct decoder *decoder, uint64_t key,
                                                           perfclock_row *row) {
    const struct attr *attr = row->event->attr;
    struct record record = row_record(row);
    if (record.type == RECORD_CALLCHAIN_DEFERRED) order_forget_deferred(decoder->order, &record);
    if (record_changes_tasks(record.type) && !tasks_apply(&decoder->tasks, &record, attr, key))
        return ROW_FAILED;
    if (decoder->scan.wanted == PERFCLOCK_WANT_SAMPLES) return ROW_SKIPPED;

    row->has = record_time(&record, attr, &row->time_ns) ? PERFCLOCK_HAS_TIME : 0;
    decode_time(decoder, row);
    if (decoder->scan.wanted == PERFCLOCK_WANT_RECORDS && !in_windows(decoder, row))
        return ROW_SKIPPED;
    if (!identify_other(&record, row)) return ROW_SKIPPED;
    const struct task *task = NULL;
    if (row->has & PERFCLOCK_HAS_TASK && row->pid != -1)
        task = row->tid ? tasks_find(&decoder->tasks, row->tid)
                        : tasks_get(&decoder->tasks, 0, 0); // no record announces the idle task
    row->comm = task ? task->comm : NULL;
    row->ip = row->period = 0;
    row->space = NULL;
    return ROW_KEPT;
}

// Decodes the records that may go now, until the batch is full. False when out of memory.
ALWAYS_INLINE bool decode_ready_in_order(struct decoder *decoder, struct batch *batch,
                                         bool swapped) {
    struct order *order = decoder->order;
    perfclock_recording *recording = decoder->recording;
    for (struct run *run; !batch_is_full(batch) && (run = order_peek(order));) {
        struct block_entry entry = *run->next;
        if (UNLIKELY(entry.key > decoder->last_key)) return decoder->past_window = true;
        if (UNLIKELY(entry.attr_index >= recording->events.count) &&
            !events_update(recording, &(perfclock_error){0}))
            return false;
        struct record record = block_record(run->block, &entry, swapped);
        if (LIKELY(entry.key >= decoder->greatest_key))
            decoder->greatest_key = entry.key;
        else
            decoder->late += record.type == RECORD_SAMPLE;

        perfclock_row *row = &batch->public.rows[batch->public.count];
        batch_prefetch_room(batch);
        row->event = recording->events.items[entry.attr_index];
        row->record = record.bytes;
        row->size = (uint32_t)record.size;
        row->type = (uint16_t)record.type;
        row->misc = record.misc;
        row->origin = 0;
        if (UNLIKELY(run->held_by != decoder->batch_serial)) {
            if (!batch_hold_block(batch, run->block)) return false;
            run->held_by = decoder->batch_serial;
        }
        order_advance(order);

        enum outcome outcome = LIKELY(record.type == RECORD_SAMPLE)
                                   ? decode_sample(decoder, batch, &record, row)
                                   : decode_other(decoder, entry.key, row);
        if (UNLIKELY(outcome == ROW_FAILED)) return false;
        if (UNLIKELY(outcome == ROW_SKIPPED)) continue;
        batch->public.count++;
        batch->record_bytes += row->size;
    }
    return true;
}

// The loop is compiled once for each byte order.
static bool decode_ready(struct decoder *decoder, struct batch *batch) {
    return decoder->recording->catalog.swapped ? decode_ready_in_order(decoder, batch, true)
                                               : decode_ready_in_order(decoder, batch, false);
}

static enum feed_step decoder_end(struct decoder *decoder, perfclock_error *error) {
    if (decoder->late)
        warnings_add(&decoder->recording->warnings,
                     "%" PRIu64 " sample%s came too late to be put in time order", decoder->late,
                     decoder->late == 1 ? "" : "s");
    if (!decoder->order->failed) return FEED_END;
    *error = decoder->order->failure;
    recording_blame(decoder->recording, error);
    return FEED_FAILED;
}

// Damage may hide records of any time, so a pass over a damaged file goes on until it is reported.
static void decoder_end_at(struct decoder *decoder, uint64_t last_ns) {
    uint64_t margin = decoder->order->exact ? 0 : LATE_MARGIN_NS;
    if (decoder->recording->survey.failed ||
        __builtin_add_overflow(last_ns, margin, &decoder->last_key))
        decoder->last_key = UINT64_MAX;
}

// A stream's clock grows as it is read, and with it the event time at which a wall window ends.
static void decoder_follow_clock(struct decoder *decoder) {
    const struct reference *reference = &decoder->recording->reference;
    const perfclock_scan *scan = &decoder->scan;
    if (!decoder->recording->is_stream || scan->last_wall_ns == INT64_MAX || !reference->model)
        return;
    uint64_t first_ns, last_ns;
    reference_window(reference, INT64_MIN, scan->last_wall_ns, &first_ns, &last_ns);
    decoder_end_at(decoder, MIN(last_ns, scan->last_ns));
}

static enum feed_step decoder_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                   perfclock_error *error) {
    struct decoder *decoder = (struct decoder *)feed;
    struct order *order = decoder->order;
    decoder->batch_serial++;
    decoder_follow_clock(decoder);
    for (bool quiet = false;;) {
        if (!decoder->past_window && !decode_ready(decoder, batch))
            return error_out_of_memory(error), FEED_FAILED;
        if (batch_is_full(batch)) {
            feed->settled_ns = MAX(feed->settled_ns, decoder->greatest_key);
            return FEED_ROWS;
        }
        if (order_sources_ended(order) || decoder->past_window)
            return batch->public.count ? FEED_ROWS : decoder_end(decoder, error);
        feed->settled_ns = MAX(feed->settled_ns, order->horizon.key);
        decoder->past_window = order->horizon.key > decoder->last_key;
        if (quiet) return FEED_ROWS;
        quiet = !decoder->past_window && !order_pull(order, batch->public.count ? 0 : timeout_ms);
    }
}

static void decoder_free(perfclock_feed *feed) {
    struct decoder *decoder = (struct decoder *)feed;
    order_free(decoder->order);
    tasks_free(&decoder->tasks);
    perfclock_recording_free(decoder->recording);
    free(decoder);
}

perfclock_feed *decoder_new(perfclock_recording *recording, struct order *order,
                            const perfclock_scan *scan, perfclock_error *error) {
    struct decoder *decoder = order ? malloc(sizeof *decoder) : NULL;
    if (!decoder) {
        order_free(order);
        return error_out_of_memory(error), NULL;
    }
    share_add(&recording->shares);
    *decoder = (struct decoder){
        .feed = {.fill = decoder_fill, .free = decoder_free},
        .recording = recording,
        .order = order,
        .tasks = {.names = &recording->names, .library = recording->library},
        .scan = *scan,
    };
    tasks_resume(&decoder->tasks, order->history, order->first_key);
    if (scan->first_ns || scan->last_ns != UINT64_MAX) decoder->needs |= PERFCLOCK_HAS_TIME;
    if (scan->first_wall_ns != INT64_MIN || scan->last_wall_ns != INT64_MAX)
        decoder->needs |= PERFCLOCK_HAS_WALL;
    decoder_end_at(decoder, scan->last_ns);
    if (!recording->is_stream && !recording->survey.packed)
        decoder->start_ns = survey_first_sample(&recording->survey);
    return &decoder->feed;
}
