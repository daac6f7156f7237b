#include "capture/capture.h"

#include "base/system.h"
#include "capture/description.h"
#include "capture/synthesis.h"

#include <stdlib.h>
#include <sys/eventfd.h>
#include <unistd.h>

// ---- Starting ----

static void describe_processes(perfclock_capture *capture, struct synthesis *synthesis,
                               const task_list *pids) {
    size_t unreadable = 0;
    ARRAY_EACH (pid, pids) unreadable += !synthesis_add_process(synthesis, *pid);
    if (unreadable)
        warnings_add(&capture->warnings,
                     "the mappings of %zu running processes may not be read, so their functions "
                     "will have no names; record as their user, or as root",
                     unreadable);
}

// Called once the kernel reports changes, so that none falls between the two.
static void describe_existing(perfclock_capture *capture, const perfclock_capture_request *request,
                              struct buffer *out) {
    const struct event_set *events = &capture->drain.events;
    struct synthesis synthesis = {.out = out,
                                  .stamp.sample_type = capture->attr.fields.sample_type,
                                  .data_mappings = capture->attr.fields.mmap_data};
    if (event_set_samples_kernel(events)) synthesis_add_kernel(&synthesis);
    if (events->settings.from_exec) {
        // Sampling starts within the exec, a moment before the kernel names the program.
        const char *name = basename(request->command[0]);
        pid_t pid = capture->drain.child.pid;
        struct comm_record comm = {pid, pid, {name, strnlen(name, COMM_LIMIT)}, false};
        comm_record_write(out, &synthesis.stamp, &comm);
    }
    task_list everyone = {0};
    if (!events->processes.count && request->every_task)
        out->failed |= !machine_list_processes(&everyone);
    describe_processes(capture, &synthesis, everyone.count ? &everyone : &events->processes);
    free(everyone.items);
    synthesis_free(&synthesis);
}

static bool open_events(perfclock_capture *capture, const perfclock_capture_request *request,
                        perfclock_refusal *refusal, perfclock_error *error) {
    struct drain *drain = &capture->drain;
    bool to_stdout = request->output && strcmp(request->output, "-") == 0;
    if (request->command && !child_prepare(&drain->child, request->command, to_stdout, error))
        return false;
    // The clock is measured first, since the rings may take all the memory that can be locked. An
    // event's refusal explains more than that measurement's, though.
    perfclock_error clock_error;
    bool timed = timekeeper_open(&drain->timekeeper, request, &clock_error);
    if (!event_set_open(&drain->events, request, drain->child.pid, refusal, error)) return false;
    if (!timed) return error_set(error, "%s", clock_error.message);
    struct perf_event_attr first = event_set_shown_attr(&drain->events, 0);
    attr_read(&capture->attr, cursor_over(&first, sizeof first, false), false);
    return description_build(&capture->prologue, request, &drain->events, error);
}

static bool open_destinations(perfclock_capture *capture, const perfclock_capture_request *request,
                              perfclock_error *error) {
    struct clock_snapshot first;
    timekeeper_snapshot(&capture->drain.timekeeper, SNAPSHOT_START, &first);
    capture->first_snapshot = first;
    queue_init(&capture->queue, request->queue_bytes, &capture->attr);
    flight_init(&capture->flight, (uint64_t)request->keep_ns, request->keep_bytes, &capture->attr,
                &capture->prologue, &first);
    if (request->output) {
        capture->output =
            capture_file_open(capture, request->output, request->compression, &first, error);
        if (!capture->output) return false;
        if (request->output_is_read_back && writer_is_stream(capture->output))
            return error_set(
                error, "%s is not a regular file, so a recording could not be read back from it",
                request->output);
    }
    if (!capture->drain.events.settings.from_exec)
        event_set_switch(&capture->drain.events, PIECE_NAMES, true);
    struct buffer existing = {0};
    describe_existing(capture, request, &existing);
    bool begun = drain_begin(capture, &first, &existing, error);
    buffer_free(&existing);
    return begun;
}

static bool set_going(perfclock_capture *capture, const perfclock_capture_request *request,
                      perfclock_error *error) {
    struct drain *drain = &capture->drain;
    if (request->stops_on_signal) signal_watch_begin(&drain->stop_signals, SIGNAL_STOP);
    if (request->counts_save_signals) signal_watch_begin(&capture->save_signals, SIGNAL_SAVE);
    if (!drain->events.settings.from_exec) event_set_switch(&drain->events, PIECE_SAMPLES, true);
    if (request->command && !child_release(&drain->child, request->command[0], error)) return false;
    capture->progress.pid = drain->child.pid;
    capture->start_ns = clock_now(CLOCK_MONOTONIC);
    int64_t longest_ns = INT64_MAX - capture->start_ns;
    drain->deadline_ns =
        capture->start_ns +
        (request->duration_ns ? MIN(request->duration_ns, longest_ns) : longest_ns);
    capture->running = thread_start(&capture->thread, drain_run, capture);
    if (!capture->running) return error_set(error, "cannot start a thread: %m");
    exit_duty_begin(&capture->exit_duty, capture);
    pthread_setname_np(capture->thread, "perfclock-drain");
    // Last, so that a failed start changes no file, and removing a large old one delays nothing.
    return !capture->output || writer_publish(capture->output, error);
}

perfclock_capture *perfclock_capture_start(const perfclock_capture_request *request,
                                           perfclock_refusal *refusal, perfclock_error *error) {
    *refusal = (perfclock_refusal){0};
    perfclock_capture *capture = malloc(sizeof *capture);
    if (!capture) return error_out_of_memory(error), NULL;
    *capture = (perfclock_capture){
        .clock_id = request->clock,
        .compression = request->compression,
        .has_queue = request->queue_bytes,
        .has_flight = request->keep_bytes,
        .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .ready = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
        .drain = {.timekeeper = TIMEKEEPER_NONE, .child = CHILD_NONE},
        .progress.status = -1,
    };
    if (capture->wake < 0 || capture->ready < 0)
        error_set(error, "cannot start recording: %m");
    else if (open_events(capture, request, refusal, error) &&
             open_destinations(capture, request, error) && set_going(capture, request, error))
        return capture;
    perfclock_capture_free(capture);
    return NULL;
}

// ---- While it runs ----

void perfclock_capture_wait(perfclock_capture *capture, int32_t timeout_ms) {
    if (!capture->running) return;
    // After a signal, the drain thread need not sleep out its tick before it notices.
    if (poll(&(struct pollfd){capture->ready, POLLIN, 0}, 1, timeout_ms) < 0)
        eventfd_write(capture->wake, 1);
}

void perfclock_capture_read_progress(perfclock_capture *capture,
                                     perfclock_capture_progress *progress) {
    pthread_mutex_lock(&capture->lock);
    *progress = capture->progress;
    pthread_mutex_unlock(&capture->lock);
    if (!progress->ended) progress->elapsed_ns = clock_now(CLOCK_MONOTONIC) - capture->start_ns;
    progress->save_signals = signal_watch_count(&capture->save_signals);
}

const char *perfclock_capture_warning(perfclock_capture *capture, uint32_t index) {
    return warnings_get(&capture->warnings, index);
}

int perfclock_capture_descriptor(perfclock_capture *capture) {
    capture->descriptor_given = true;
    return capture->ready;
}

void perfclock_capture_remind(perfclock_capture *capture) {
    if (capture->running) eventfd_write(capture->ready, 1);
}

// Called with the lock, so that the time is later than any horizon that has been promised.
static bool add_mark(perfclock_capture *capture, struct text text, perfclock_error *error) {
    if (capture->stop_asked) return error_set(error, "the capture has ended");
    struct private_record mark = {
        .kind = PRIVATE_MARK,
        .time_ns = (uint64_t)event_clock_now(&capture->clock),
        .mark = {(uint32_t)getpid(), (uint32_t)gettid(), text},
    };
    size_t length = capture->marks.length;
    private_record_write(&capture->marks, &mark);
    if (!capture->marks.failed) return true;
    capture->marks.length = length;
    capture->marks.failed = false;
    return error_out_of_memory(error);
}

bool perfclock_capture_mark(perfclock_capture *capture, const char *text, size_t length,
                            perfclock_error *error) {
    if (length > PRIVATE_MARK_LIMIT)
        return error_set(error, "a mark holds at most %d bytes, not %zu", PRIVATE_MARK_LIMIT,
                         length);
    pthread_mutex_lock(&capture->lock);
    bool added = add_mark(capture, (struct text){text, length}, error);
    pthread_mutex_unlock(&capture->lock);
    return added;
}

// Only once the drain thread has ended.
static bool check_outcome(const perfclock_capture *capture, perfclock_error *error) {
    if (!capture->drain.failed) return true;
    return error_set(error, "%s; the recording stopped there, and what came before is kept",
                     capture->drain.failure.message);
}

enum capture_step capture_take(perfclock_capture *capture, struct chunk **chunk,
                               uint64_t *horizon_ns, perfclock_error *error) {
    pthread_mutex_lock(&capture->lock);
    *chunk = queue_take(&capture->queue, horizon_ns);
    bool ended = capture->progress.ended;
    if (!*chunk && !ended) eventfd_read(capture->ready, &(eventfd_t){0});
    pthread_mutex_unlock(&capture->lock);
    if (*chunk) return CAPTURE_CHUNK;
    if (!ended) return CAPTURE_QUIET;
    if (!capture->descriptor_given) perfclock_capture_stop(capture, error);
    return check_outcome(capture, error) ? CAPTURE_END : CAPTURE_FAILED;
}

// ---- Ending ----

static void close_descriptor(int *descriptor) {
    if (*descriptor >= 0) close(*descriptor);
    *descriptor = -1;
}

bool perfclock_capture_stop(perfclock_capture *capture, perfclock_error *error) {
    exit_duty_end(&capture->exit_duty);
    if (capture->running) {
        pthread_mutex_lock(&capture->lock);
        capture->stop_asked = true;
        pthread_mutex_unlock(&capture->lock);
        eventfd_write(capture->wake, 1);
        pthread_join(capture->thread, NULL);
        capture->running = false;
    }
    drain_release(capture);
    writer_close(capture->output);
    capture->output = NULL;
    signal_watch_end(&capture->save_signals);
    close_descriptor(&capture->wake);
    close_descriptor(&capture->ready);
    return check_outcome(capture, error);
}

void perfclock_capture_free(perfclock_capture *capture) {
    if (!capture) return;
    perfclock_capture_stop(capture, &(perfclock_error){0});
    queue_free(&capture->queue);
    flight_free(&capture->flight);
    prologue_free(&capture->prologue);
    buffer_free(&capture->marks);
    warnings_free(&capture->warnings);
    free(capture);
}
