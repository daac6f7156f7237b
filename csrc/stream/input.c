// Opens what a path names: a file, a directory of files, or a pipe.
#include "base/system.h"
#include "format/header.h"
#include "stream/recording.h"
#include "stream/source.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

// Takes the descriptor over.
static bool add_part(perfclock_recording *recording, struct reader_input input,
                     perfclock_error *error) {
    input.seekable = true;
    input.swapped = recording->catalog.swapped;
    if (ARRAY_PUSH(&recording->parts, (struct part){.input = input})) return true;
    close(input.descriptor);
    return error_out_of_memory(error);
}

static bool open_file(perfclock_recording *recording, int descriptor, const struct stat *status,
                      perfclock_error *error) {
    struct catalog *catalog = &recording->catalog;
    uint64_t size = (uint64_t)status->st_size;
    recording->modified_ns = status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;
    struct reader_input input = {descriptor, .open_ended = true, .offset = PIPE_HEADER_SIZE, size};
    if (!add_part(recording, input, error)) return false;

    char start[PIPE_HEADER_SIZE];
    ssize_t got = file_read_at(descriptor, start, sizeof start, 0);
    if (got < 0) return error_set(error, "cannot be read: %m");
    if (!header_identify(catalog, start, (size_t)got, error)) return false;
    struct part *part = recording->parts.items;
    part->input.swapped = catalog->swapped;
    if (catalog->is_pipe) return true;

    struct data_section data;
    if (!header_read(catalog, descriptor, size, &data, &recording->warnings, error)) return false;
    part->input.offset = data.offset;
    part->input.end = data.offset + data.size;
    part->input.open_ended = data.unfinished || (data.cut && part->input.end == size);
    part->ending = data.unfinished ? ENDING_UNFINISHED : data.cut ? ENDING_CUT : ENDING_CLEAN;
    part->file_size = size;
    recording_describe(recording);
    return true;
}

static int open_member(const char *folder, const char *name, int number, struct stat *status) {
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, number < 0 ? "%s/%s" : "%s/%s.%d", folder, name, number);
    return file_open_regular(path, status);
}

// `perf record --threads` writes a header to DIR/data, and bare records to DIR/data.0 and onwards.
static bool open_directory(perfclock_recording *recording, const char *path,
                           perfclock_error *error) {
    struct stat status;
    int descriptor = open_member(path, "data", -1, &status);
    if (descriptor < 0 && errno != EACCES)
        return error_set(error, "is a directory, and not one that perf record wrote");
    if (descriptor < 0) return error_set(error, "cannot be opened: %m");
    if (!open_file(recording, descriptor, &status, error)) return false;
    for (int number = 0;; number++) {
        descriptor = open_member(path, "data", number, &status);
        if (descriptor < 0)
            return errno == ENOENT ||
                   error_set(error, "has a data.%d that cannot be opened: %m", number);
        struct reader_input input = {descriptor, .open_ended = true,
                                     .end = (uint64_t)status.st_size};
        if (!add_part(recording, input, error)) return false;
    }
}

static bool identify_pipe(perfclock_recording *recording, int descriptor, perfclock_error *error) {
    char start[PIPE_HEADER_SIZE];
    size_t size = 0;
    for (ssize_t got = 1; got && size < sizeof start; size += (size_t)got) {
        got = read(descriptor, start + size, sizeof start - size);
        if (got < 0) return error_set(error, "cannot be read: %m");
    }
    if (!header_identify(&recording->catalog, start, size, error)) return false;
    return recording->catalog.is_pipe ||
           error_set(error, "is a pipe, but what it sends was recorded to a file, whose parts must "
                            "be read out of order; give the file's path instead");
}

// An error is a phrase to follow the path.
static bool open_path(perfclock_recording *recording, const char *path, perfclock_error *error) {
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0 && errno == ENOENT) return error_set(error, "does not exist: %m");
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_set(error, "cannot be opened: %m");
    if (S_ISREG(status.st_mode)) return open_file(recording, descriptor, &status, error);
    if (S_ISDIR(status.st_mode)) {
        close(descriptor);
        return open_directory(recording, path, error);
    }
    recording->stream_descriptor = descriptor;
    if (isatty(descriptor)) return error_set(error, "is a terminal, not a recording");
    return identify_pipe(recording, descriptor, error);
}

static bool open_input(perfclock_recording *recording, const char *path, perfclock_error *error) {
    if (!open_path(recording, path, error)) return recording_blame(recording, error);
    if (recording->stream_descriptor >= 0)
        return recording_start_stream(recording, pipe_source_new(recording), error);
    // A saved pipe has no header: it describes itself in its records.
    return !recording->catalog.is_pipe || perfclock_recording_survey(recording, error);
}

perfclock_recording *perfclock_recording_open(const char *path,
                                              const perfclock_open_options *options,
                                              perfclock_error *error) {
    const char *name = strcmp(path, "-") == 0 ? "standard input" : path;
    perfclock_recording *recording = recording_new(name, options, error);
    if (!recording || open_input(recording, path, error)) return recording;
    perfclock_recording_free(recording);
    return NULL;
}
