// A running capture. capture.c starts and ends it, drain.c is its thread, and capture_file.c begins
// and ends its files.
//
//     rings --> drain thread --+--> writer   the output, straight from the rings
//                              +--> queue    for a live reader
//                              +--> flight   the recent past, for saving
#pragma once

#include "base/warnings.h"
#include "capture/at_exit.h"
#include "capture/child.h"
#include "capture/event_set.h"
#include "capture/flight.h"
#include "capture/queue.h"
#include "capture/signals.h"
#include "capture/timekeeper.h"

#include <poll.h>

// The drain thread's own, from its start until it is joined.
struct drain {
    struct event_set events;
    struct timekeeper timekeeper;
    struct child child;
    struct signal_watch stop_signals;
    struct pollfd *watched;       // the rings, and then a few more
    ARRAY(struct chunk *) chunks; // of this pass
    struct buffer notes;
    struct tally tally;
    struct pass_time pass;
    uint64_t newest_ns;      // when the last pass that found anything ended
    uint64_t committed_size; // of the output
    int64_t snapshot_due_ns, commit_due_ns, deadline_ns; // on CLOCK_MONOTONIC
    bool failed;
    perfclock_error failure;
};

struct perfclock_capture {
    // Unchanged after the start, or used only by the thread that started it.
    struct attr attr; // the first event's, which lays out times and trailers
    struct prologue prologue;
    clockid_t clock_id;
    int compression;
    bool has_queue, has_flight, running;
    bool descriptor_given; // so it stays open until the stop
    struct clock_snapshot first_snapshot;
    int64_t start_ns; // on CLOCK_MONOTONIC
    pthread_t thread;
    int wake;  // an eventfd that ends the drain thread's sleep
    int ready; // an eventfd: the reader has something to take, or the capture has ended
    struct writer *output;
    struct signal_watch save_signals;
    struct exit_duty exit_duty;
    struct warnings warnings;

    struct drain drain;

    // Shared, under the lock.
    pthread_mutex_t lock;
    pthread_cond_t passed;
    struct event_clock clock;
    struct buffer marks;
    struct queue queue;
    struct flight flight;
    perfclock_capture_progress progress;
    uint64_t flushes_asked, flushes_done;
    bool stop_asked;
};

// Passes on the first snapshot and the records of what already exists, before the thread starts.
bool drain_begin(perfclock_capture *capture, const struct clock_snapshot *snapshot,
                 const struct buffer *existing, perfclock_error *error);
// The thread; its argument is the capture.
void *drain_run(void *argument);
// Ends the command, and closes the events and the clocks. Harmless twice.
void drain_release(perfclock_capture *capture);
// Returns once everything up to now has left the rings, with a snapshot after it.
void drain_flush(perfclock_capture *capture);

// Opens a file and adds the boot id. `first` is the earliest snapshot that it will hold.
struct writer *capture_file_open(perfclock_capture *capture, const char *path, int compression,
                                 const struct clock_snapshot *first, perfclock_error *error);
bool capture_file_finish(struct writer *writer, const struct tally *tally, perfclock_error *error);

// ---- For the reader ----

enum capture_step { CAPTURE_CHUNK, CAPTURE_QUIET, CAPTURE_END, CAPTURE_FAILED };

// Appends the records with which a stream of it begins.
void capture_describe(perfclock_capture *capture, struct buffer *out);
// Takes the next chunk, for the caller to release, without waiting. `horizon_ns` is always set.
enum capture_step capture_take(perfclock_capture *capture, struct chunk **chunk,
                               uint64_t *horizon_ns, perfclock_error *error);
