// The drain thread: sleeps on the rings, and moves what they hold in passes.
#include "capture/capture.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

#define MS(count) ((count)*INT64_C(1000000))

// The kernel stamps a record before it publishes it, and a virtual CPU can stall in between.
#define LATENESS_NS MS(35)
// With the lateness, a live tick keeps a sample's delay below 100 ms.
#define LIVE_TICK_NS MS(25)
#define FILE_TICK_NS MS(100)
#define SNAPSHOT_INTERVAL_NS MS(500)
#define COMMIT_INTERVAL_NS MS(50)
#define COMMIT_BYTES MIB(1)

enum { NICENESS = -10, NOTABLE_SHARE = 100 /* one in so many */ };

enum watch { WATCH_WAKE, WATCH_STEP, WATCH_CHILD, WATCH_FIRST_RING };

static void fail_for_memory(struct drain *drain) {
    if (!drain->failed) error_out_of_memory(&drain->failure);
    drain->failed = true;
}

static uint64_t event_now(const struct drain *drain) {
    return (uint64_t)event_clock_now(&drain->timekeeper.clock);
}

// ---- One pass ----

static void deliver(perfclock_capture *capture, const struct piece *piece) {
    struct drain *drain = &capture->drain;
    if (!piece_size(piece)) return;
    tally_add(&drain->tally, &piece->tally);
    if (piece->kind == PIECE_NAMES && piece->tally.lost)
        warnings_add(&capture->warnings, "the kernel had no room for some records of tasks and "
                                         "mappings, so names may be missing or wrong");
    if (capture->output) piece_write(piece, capture->output);
    drain->newest_ns = event_now(drain);
    if (!capture->has_queue && !capture->has_flight) return;
    struct chunk *chunk = chunk_new(piece, drain->pass);
    if (chunk && ARRAY_PUSH(&drain->chunks, chunk)) return;
    chunk_release(chunk);
    fail_for_memory(drain);
}

// Delivers records of our own making, and empties their buffer.
static void deliver_made(perfclock_capture *capture, enum piece_kind kind, struct buffer *records,
                         struct tally tally) {
    struct piece piece = piece_over(kind, records->data, records->length);
    piece.tally = tally;
    if (records->failed)
        fail_for_memory(&capture->drain);
    else
        deliver(capture, &piece);
    records->length = 0;
}

static void note_snapshot(struct drain *drain, const struct clock_snapshot *snapshot) {
    private_record_write(&drain->notes,
                         &(struct private_record){.kind = PRIVATE_SNAPSHOT, .snapshot = *snapshot});
}

static void take_snapshot(perfclock_capture *capture, enum snapshot_reason reason) {
    struct drain *drain = &capture->drain;
    struct clock_snapshot snapshot;
    drain->snapshot_due_ns = clock_now(CLOCK_MONOTONIC) + SNAPSHOT_INTERVAL_NS;
    if (timekeeper_snapshot(&drain->timekeeper, reason, &snapshot))
        note_snapshot(drain, &snapshot);
    else
        warnings_add(&capture->warnings, "the kernel's event clock could not be measured again, so "
                                         "wall times may drift");
}

static void deliver_notes(perfclock_capture *capture) {
    struct drain *drain = &capture->drain;
    pthread_mutex_lock(&capture->lock);
    buffer_append(&drain->notes, capture->marks.data, capture->marks.length);
    capture->marks.length = 0;
    capture->clock = drain->timekeeper.clock;
    pthread_mutex_unlock(&capture->lock);
    struct tally tally = {0};
    struct cursor notes = cursor_over(drain->notes.data, drain->notes.length, false);
    for (struct record note; record_next(&notes, &note);) tally.others++;
    deliver_made(capture, PIECE_NOTES, &drain->notes, tally);
}

static void deliver_rings(perfclock_capture *capture) {
    ARRAY_EACH (ring, &capture->drain.events.rings) {
        struct piece piece = ring_peek(ring, capture->attr.sample.time);
        deliver(capture, &piece);
        ring_release(ring, &piece);
    }
}

// The kernel reports a loss only before the next record that fits, so the last is never reported.
static void deliver_last_losses(perfclock_capture *capture) {
    struct drain *drain = &capture->drain;
    struct buffer record = {0};
    uint64_t skipped = 0;
    ARRAY_EACH (ring, &drain->events.rings) {
        uint64_t lost = event_set_unreported_losses(&drain->events, ring, &skipped);
        if (!lost) continue;
        struct record_stamp stamp = {capture->attr.fields.sample_type, drain->pass.now_ns,
                                     (uint32_t)ring->cpu};
        lost_record_write(&record, &stamp, lost);
        deliver_made(capture, ring->kind, &record, (struct tally){.lost = lost});
    }
    buffer_free(&record);
    if (skipped > MAX(drain->tally.samples / NOTABLE_SHARE, NOTABLE_SHARE))
        warnings_add(&capture->warnings,
                     "the kernel's timer could not keep up, and skipped %" PRIu64
                     " samples; sample less often",
                     skipped);
}

static void commit_output(perfclock_capture *capture, bool last) {
    struct drain *drain = &capture->drain;
    int64_t now_ns = clock_now(CLOCK_MONOTONIC);
    if (drain->newest_ns >= drain->pass.now_ns) writer_end_round(capture->output);
    uint64_t waiting = writer_size(capture->output) - drain->committed_size;
    if (last && !drain->failed)
        drain->failed = !capture_file_finish(capture->output, &drain->tally, &drain->failure);
    else if (!drain->failed && waiting &&
             (waiting >= COMMIT_BYTES || now_ns >= drain->commit_due_ns))
        drain->failed = !writer_commit(capture->output, &drain->failure);
    else
        return;
    drain->commit_due_ns = now_ns + COMMIT_INTERVAL_NS;
    drain->committed_size = writer_size(capture->output);
}

// Called with the lock.
static void feed_queue(perfclock_capture *capture, uint64_t horizon_ns, bool last) {
    struct drain *drain = &capture->drain;
    bool fed = queue_begin_pass(&capture->queue, drain->pass);
    ARRAY_EACH (chunk, &drain->chunks) queue_add(&capture->queue, *chunk);
    if (!queue_end_pass(&capture->queue, drain->pass, horizon_ns, last) || !fed)
        fail_for_memory(drain);
    // A reader also wants to hear when the horizon moves past records that it holds back.
    if (capture->queue.chunks.oldest || drain->newest_ns >= drain->pass.horizon_ns)
        eventfd_write(capture->ready, 1);
}

// Called with the lock.
static void feed_flight(perfclock_capture *capture) {
    ARRAY_EACH (chunk, &capture->drain.chunks) chunk_list_push(&capture->flight.chunks, *chunk);
    flight_trim(&capture->flight, capture->drain.pass);
    if (capture->flight.cramped)
        warnings_add(&capture->warnings,
                     "the flight recorder's limit of %.3g MiB holds less time than was asked for; "
                     "raise keep_bytes (--keep-bytes) or sample less often",
                     (double)capture->flight.keep_bytes / MIB(1));
    capture->flight.cramped = false;
}

static void end_pass(perfclock_capture *capture, bool last) {
    struct drain *drain = &capture->drain;
    if (capture->output) commit_output(capture, last);
    // Nothing follows the last pass, and ending the command may take a while.
    uint64_t lateness_ns = last ? 0 : LATENESS_NS;
    uint64_t horizon_ns = drain->pass.now_ns - MIN(drain->pass.now_ns, lateness_ns);
    pthread_mutex_lock(&capture->lock);
    if (capture->has_queue) feed_queue(capture, horizon_ns, last);
    if (capture->has_flight) feed_flight(capture);
    capture->progress.samples = drain->tally.samples;
    capture->progress.lost = drain->tally.lost;
    capture->progress.bytes = drain->committed_size;
    pthread_mutex_unlock(&capture->lock);
    ARRAY_EACH (chunk, &drain->chunks) chunk_release(*chunk);
    drain->chunks.count = 0;
    drain->pass.horizon_ns = horizon_ns;
}

static void run_pass(perfclock_capture *capture, bool last) {
    struct drain *drain = &capture->drain;
    if (capture->has_flight) drain->pass.wall = timekeeper_read_wall(&drain->timekeeper);
    drain->pass.now_ns = event_now(drain);
    deliver_notes(capture);
    deliver_rings(capture);
    if (last) deliver_last_losses(capture);
    end_pass(capture, last);
}

// ---- The thread ----

// Watches one event of each ring, and turns to the next when that one's tasks have all ended.
// False once no event can sample again.
static bool watch_rings(struct drain *drain) {
    bool sampling = false;
    struct pollfd *watch = drain->watched + WATCH_FIRST_RING;
    ARRAY_EACH (ring, &drain->events.rings) {
        ring->finished += (watch->revents & (POLLHUP | POLLERR)) != 0;
        bool open = ring->finished < ring->writers.count;
        *watch++ =
            (struct pollfd){open ? ring->writers.items[ring->finished].descriptor : -1, POLLIN, 0};
        sampling |= open && ring->kind == PIECE_SAMPLES;
    }
    return sampling;
}

// Sleeps until there is work. False when the command or the targets have ended.
static bool sleep_on_rings(perfclock_capture *capture) {
    struct drain *drain = &capture->drain;
    int64_t tick_ns = capture->has_queue || capture->has_flight ? LIVE_TICK_NS : FILE_TICK_NS;
    int64_t left_ns = MAX(drain->deadline_ns - clock_now(CLOCK_MONOTONIC), 0);
    ppoll(drain->watched, WATCH_FIRST_RING + drain->events.rings.count,
          &(struct timespec){.tv_nsec = MIN(tick_ns, left_ns)}, NULL);
    if (drain->watched[WATCH_STEP].revents) take_snapshot(capture, SNAPSHOT_STEP);
    if (drain->watched[WATCH_WAKE].revents) eventfd_read(capture->wake, &(eventfd_t){0});
    bool sampling = watch_rings(drain);
    // The command's own events hang up a moment before it can be reaped.
    if (drain->events.settings.from_exec) return !drain->watched[WATCH_CHILD].revents;
    return sampling && !drain->watched[WATCH_CHILD].revents;
}

static void run_until_stopped(perfclock_capture *capture) {
    struct drain *drain = &capture->drain;
    while (!drain->failed && sleep_on_rings(capture)) {
        pthread_mutex_lock(&capture->lock);
        bool stopped = capture->stop_asked;
        uint64_t flushes = capture->flushes_asked;
        bool flushing = flushes != capture->flushes_done;
        pthread_mutex_unlock(&capture->lock);
        int64_t now_ns = clock_now(CLOCK_MONOTONIC);
        if (stopped || now_ns >= drain->deadline_ns || signal_watch_count(&drain->stop_signals))
            return;
        if (flushing || now_ns >= drain->snapshot_due_ns) take_snapshot(capture, SNAPSHOT_PERIODIC);
        run_pass(capture, false);
        if (!flushing) continue;
        pthread_mutex_lock(&capture->lock);
        capture->flushes_done = flushes;
        pthread_cond_broadcast(&capture->passed);
        pthread_mutex_unlock(&capture->lock);
    }
}

void *drain_run(void *argument) {
    perfclock_capture *capture = argument;
    struct drain *drain = &capture->drain;
    // Where that is permitted, a busy machine should not keep this thread from the rings.
    if (getpriority(PRIO_PROCESS, (id_t)gettid()) == 0)
        setpriority(PRIO_PROCESS, (id_t)gettid(), NICENESS);
    run_until_stopped(capture);
    event_set_switch(&drain->events, PIECE_SAMPLES, false);
    event_set_switch(&drain->events, PIECE_NAMES, false);
    int64_t end_ns = clock_now(CLOCK_MONOTONIC);
    pthread_mutex_lock(&capture->lock);
    capture->stop_asked = true; // so that no mark is taken after the last pass
    pthread_mutex_unlock(&capture->lock);
    take_snapshot(capture, SNAPSHOT_STOP);
    run_pass(capture, true);
    bool timed_out = child_end(&drain->child) && end_ns >= drain->deadline_ns;
    drain_release(capture);

    pthread_mutex_lock(&capture->lock);
    capture->progress.ended = true;
    capture->progress.timed_out = timed_out;
    capture->progress.status = drain->child.status;
    capture->progress.elapsed_ns = end_ns - capture->start_ns;
    eventfd_write(capture->ready, 1);
    pthread_cond_broadcast(&capture->passed);
    pthread_mutex_unlock(&capture->lock);
    return NULL;
}

bool drain_begin(perfclock_capture *capture, const struct clock_snapshot *snapshot,
                 const struct buffer *existing, perfclock_error *error) {
    struct drain *drain = &capture->drain;
    drain->watched = calloc(WATCH_FIRST_RING + drain->events.rings.count, sizeof *drain->watched);
    if (!drain->watched || existing->failed) return error_out_of_memory(error);
    drain->watched[WATCH_WAKE] = (struct pollfd){capture->wake, POLLIN, 0};
    drain->watched[WATCH_STEP] = (struct pollfd){drain->timekeeper.step_alarm, POLLIN, 0};
    drain->watched[WATCH_CHILD] = (struct pollfd){drain->child.handle, POLLIN, 0};
    watch_rings(drain);

    drain->pass.now_ns = (uint64_t)snapshot->wall.event_ns;
    drain->pass.wall = snapshot->wall;
    drain->snapshot_due_ns = clock_now(CLOCK_MONOTONIC) + SNAPSHOT_INTERVAL_NS;
    note_snapshot(drain, snapshot);
    deliver_notes(capture);
    struct piece piece = piece_over(PIECE_NAMES, existing->data, existing->length);
    deliver(capture, &piece);
    end_pass(capture, false);
    if (drain->failed) *error = drain->failure;
    return !drain->failed;
}

void drain_release(perfclock_capture *capture) {
    struct drain *drain = &capture->drain;
    child_end(&drain->child);
    event_set_close(&drain->events);
    timekeeper_close(&drain->timekeeper);
    signal_watch_end(&drain->stop_signals);
    free(drain->watched);
    drain->watched = NULL;
    free(drain->chunks.items);
    memset(&drain->chunks, 0, sizeof drain->chunks);
    buffer_free(&drain->notes);
}

void drain_flush(perfclock_capture *capture) {
    pthread_mutex_lock(&capture->lock);
    uint64_t flush = ++capture->flushes_asked;
    if (!capture->progress.ended) eventfd_write(capture->wake, 1);
    while (!capture->progress.ended && capture->flushes_done < flush)
        pthread_cond_wait(&capture->passed, &capture->lock);
    pthread_mutex_unlock(&capture->lock);
}
