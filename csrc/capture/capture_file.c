// The files of a capture: its output, and those saved from its flight recorder.
#include "capture/capture.h"

#include <fcntl.h>
#include <sys/stat.h>

static void set_reference(perfclock_capture *capture, const struct clock_snapshot *first) {
    struct clock_data data = {1, capture->clock_id, (uint64_t)first->wall.value,
                              (uint64_t)first->wall.event_ns};
    prologue_set_clock_data(&capture->prologue, &data);
}

static bool make_boot_record(const struct clock_snapshot *first, struct private_record *boot) {
    *boot =
        (struct private_record){.kind = PRIVATE_BOOT, .time_ns = (uint64_t)first->wall.event_ns};
    return boot_id_read(boot->boot_id);
}

void capture_describe(perfclock_capture *capture, struct buffer *out) {
    set_reference(capture, &capture->first_snapshot);
    prologue_write_records(&capture->prologue, out);
    out->failed |= prologue_failed(&capture->prologue);
    struct private_record boot;
    if (make_boot_record(&capture->first_snapshot, &boot)) private_record_write(out, &boot);
}

struct writer *capture_file_open(perfclock_capture *capture, const char *path, int compression,
                                 const struct clock_snapshot *first, perfclock_error *error) {
    set_reference(capture, first);
    struct writer *writer = writer_open(path, &capture->prologue, compression, error);
    struct private_record boot;
    if (writer && make_boot_record(first, &boot)) writer_add_private(writer, &boot);
    return writer;
}

bool capture_file_finish(struct writer *writer, const struct tally *tally, perfclock_error *error) {
    struct private_summary totals = {.samples = tally->samples,
                                     .lost = tally->lost,
                                     .first_sample_ns = tally->first_ns,
                                     .last_sample_ns = tally->last_ns};
    return writer_finish(writer, &totals, error);
}

static bool write_copy(const struct flight_copy *copy, struct writer *writer,
                       perfclock_error *error) {
    struct tally tally = {0};
    writer_add_private(
        writer, &(struct private_record){.kind = PRIVATE_SNAPSHOT, .snapshot = copy->snapshot});
    flight_copy_write(copy, writer, &tally);
    return capture_file_finish(writer, &tally, error) && writer_publish(writer, error);
}

// Returns the finished file's writer, for the caller to close.
static struct writer *save(perfclock_capture *capture, const char *path, int compression,
                           perfclock_error *error) {
    drain_flush(capture);
    struct flight_copy copy;
    pthread_mutex_lock(&capture->lock);
    bool copied = flight_copy(&capture->flight, &copy) || error_out_of_memory(error);
    pthread_mutex_unlock(&capture->lock);
    struct writer *writer =
        copied ? capture_file_open(capture, path, compression, &copy.snapshot, error) : NULL;
    bool written = writer && write_copy(&copy, writer, error);
    flight_copy_free(&copy);
    if (written) return writer;
    writer_close(writer);
    return NULL;
}

static bool is_being_written(const perfclock_capture *capture, const char *path) {
    struct stat named, own;
    return capture->output && stat(path, &named) == 0 &&
           fstat(writer_descriptor(capture->output), &own) == 0 && own.st_dev == named.st_dev &&
           own.st_ino == named.st_ino;
}

bool perfclock_capture_save(perfclock_capture *capture, const char *path, perfclock_error *error) {
    if (is_being_written(capture, path))
        return error_set(error, "%s is the capture's own output; save to another path", path);
    struct writer *writer = save(capture, path, capture->compression, error);
    bool saved = writer;
    writer_close(writer);
    return saved;
}

int perfclock_capture_save_in_memory(perfclock_capture *capture, perfclock_error *error) {
    struct writer *writer = save(capture, NULL, 0, error);
    if (!writer) return -1;
    int descriptor = fcntl(writer_descriptor(writer), F_DUPFD_CLOEXEC, 0);
    if (descriptor < 0) error_set(error, "cannot keep the recent past in memory: %m");
    writer_close(writer);
    return descriptor;
}
