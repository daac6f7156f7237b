// Opens what a path names: a file, a directory of files, or a pipe.
#include "base/system.h"
#include "format/header.h"
#include "stream/recording.h"
#include "stream/source.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { PART_LIMIT = 8192, COPY_SIZE = 65536 };

// Takes the descriptor over. The part's records run to the end of the file, until told otherwise.
static struct part *add_part(perfclock_recording *recording, int descriptor, uint64_t size,
                             int number, perfclock_error *error) {
    struct reader_input input = {descriptor, .seekable = true,
                                 .swapped = recording->catalog.swapped, .open_ended = true,
                                 .end = size};
    struct part part = {input, .file_size = size, .number = number};
    if (ARRAY_PUSH(&recording->parts, part))
        return &recording->parts.items[recording->parts.count - 1];
    close(descriptor);
    return error_out_of_memory(error), NULL;
}

static bool open_file(perfclock_recording *recording, int descriptor, const struct stat *status,
                      perfclock_error *error) {
    struct catalog *catalog = &recording->catalog;
    uint64_t size = (uint64_t)status->st_size;
    recording->modified_ns = status->st_mtim.tv_sec * NS_PER_SECOND + status->st_mtim.tv_nsec;
    struct part *part = add_part(recording, descriptor, size, -1, error);
    if (!part) return false;

    char start[PIPE_HEADER_SIZE];
    ssize_t got = file_read_at(descriptor, start, sizeof start, 0);
    if (got < 0) return error_set(error, "cannot be read: %m");
    if (!header_identify(catalog, start, (size_t)got, error)) return false;
    part->input.swapped = catalog->swapped;
    part->input.offset = PIPE_HEADER_SIZE;
    if (catalog->is_pipe) return true;

    struct data_section data;
    if (!header_read(catalog, descriptor, size, &data, &recording->warnings, error)) return false;
    part->input.offset = data.offset;
    part->input.end = data.offset + data.size;
    part->input.open_ended = data.unfinished || (data.cut && part->input.end == size);
    part->ending = data.unfinished ? ENDING_UNFINISHED : data.cut ? ENDING_CUT : ENDING_CLEAN;
    part->lacks_parts = data.has_parts;
    recording_describe(recording);
    return true;
}

// One more than the greatest N of a data.N in the folder that `header` is in.
static unsigned long count_parts(const char *header) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%.*s.", (int)(strlen(header) - strlen("data")), header);
    unsigned long count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (strncmp(entry->d_name, "data.", strlen("data.")) != 0) continue;
        char *digits = (char *)entry->d_name + strlen("data."), *end;
        unsigned long number = strtoul(digits, &end, 10);
        if (end > digits && !*end) count = MAX(count, number + 1);
    }
    if (folder) closedir(folder);
    return count;
}

// `perf record --threads` writes a header to DIR/data, and bare records to DIR/data.0 and onwards.
static bool open_parts(perfclock_recording *recording, const char *header, perfclock_error *error) {
    unsigned long count = count_parts(header);
    if (count > PART_LIMIT)
        return error_set(error, "has more than the limit of %d data files", PART_LIMIT);
    if (count) recording->parts.items->lacks_parts = false;
    for (int number = 0, previous = -1; number < (int)count; number++) {
        char path[PATH_MAX + 16];
        snprintf(path, sizeof path, "%s.%d", header, number);
        struct stat status;
        int descriptor = file_open_regular(path, &status);
        if (descriptor < 0 && errno == ENOENT) continue;
        if (descriptor < 0)
            return error_set(error, "has a data.%d that cannot be opened: %m", number);
        struct part *part =
            add_part(recording, descriptor, (uint64_t)status.st_size, number, error);
        if (!part) return false;
        part->has_gap = number > previous + 1;
        previous = number;
    }
    return true;
}

static bool open_directory(perfclock_recording *recording, const char *path,
                           perfclock_error *error) {
    char header[PATH_MAX + 8];
    snprintf(header, sizeof header, "%s/data", path);
    struct stat status;
    int descriptor = file_open_regular(header, &status);
    if (descriptor < 0 && errno != EACCES)
        return error_set(error, "is a directory, and not one that perf record wrote");
    if (descriptor < 0) return error_set(error, "cannot be opened: %m");
    return open_file(recording, descriptor, &status, error) && open_parts(recording, header, error);
}

// Reads `size` bytes, or fewer only at the end; -1 on failure. The pipe may be a non-blocking one.
static ssize_t pipe_read(int descriptor, char *bytes, size_t size) {
    size_t total = 0;
    for (ssize_t got = 1; got && total < size; total += (size_t)got) {
        if (poll(&(struct pollfd){descriptor, POLLIN, 0}, 1, -1) < 0) return -1;
        got = read(descriptor, bytes + total, size - total);
        if (got < 0) return -1;
    }
    return (ssize_t)total;
}

// A file's features come after its records, so one that is sent down a pipe has to be all here
// before it can be read. It is kept in a file without a name.
static bool open_copy(perfclock_recording *recording, const char *start, perfclock_error *error) {
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/var/tmp"; // /tmp is often memory
    int copy = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    bool copied = copy >= 0 && file_write(copy, start, PIPE_HEADER_SIZE);
    struct stat status = {.st_size = PIPE_HEADER_SIZE};
    char bytes[COPY_SIZE];
    for (ssize_t got = 1; copied && got; status.st_size += got) {
        got = pipe_read(recording->stream_descriptor, bytes, sizeof bytes);
        copied = got >= 0 && file_write(copy, bytes, (size_t)got);
    }
    if (copied) return open_file(recording, copy, &status, error);
    error_set(error,
              "sends a whole file, which cannot be kept in %s: %m; give the file's path, or "
              "set TMPDIR",
              folder);
    if (copy >= 0) close(copy);
    return false;
}

static bool open_pipe(perfclock_recording *recording, int descriptor, perfclock_error *error) {
    recording->stream_descriptor = descriptor;
    if (isatty(descriptor)) return error_set(error, "is a terminal, not a recording");
    char start[PIPE_HEADER_SIZE];
    ssize_t got = pipe_read(descriptor, start, sizeof start);
    if (got < 0) return error_set(error, "cannot be read: %m");
    if (!header_identify(&recording->catalog, start, (size_t)got, error)) return false;
    return recording->catalog.is_pipe || open_copy(recording, start, error);
}

// An error is a phrase to follow the path.
static bool open_path(perfclock_recording *recording, const char *path, perfclock_error *error) {
    int descriptor = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                                            : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (descriptor < 0 && errno == ENOENT) return error_set(error, "does not exist: %m");
    struct stat status;
    if (descriptor < 0 || fstat(descriptor, &status) != 0)
        return error_set(error, "cannot be opened: %m");
    if (S_ISDIR(status.st_mode)) {
        close(descriptor);
        return open_directory(recording, path, error);
    }
    if (!S_ISREG(status.st_mode)) return open_pipe(recording, descriptor, error);
    if (!open_file(recording, descriptor, &status, error)) return false;
    bool heads = recording->parts.items->lacks_parts && strcmp(basename(path), "data") == 0;
    return !heads || open_parts(recording, path, error);
}

static bool open_input(perfclock_recording *recording, const char *path, perfclock_error *error) {
    if (!open_path(recording, path, error)) return recording_blame(recording, error);
    if (!recording->parts.count)
        return recording_start_stream(recording, pipe_source_new(recording), error);
    if (!recording->catalog.is_pipe) return true;
    // A saved pipe has no header: it describes itself in its records. Its clock is settled only
    // later, like a file's, since an anchor may yet be given.
    survey_file(recording);
    if (!recording->catalog.attrs.count) return perfclock_recording_survey(recording, error);
    recording_describe(recording);
    return true;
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
