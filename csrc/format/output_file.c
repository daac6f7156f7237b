#include "format/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_temporary(struct output_file *file, const char *path, bool exists) {
    file->path = exists ? realpath(path, NULL) : strdup(path);
    if (!file->path) return -1;
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    char *name;
    if (asprintf(&name, "%.*s.perfclock-XXXXXX", folder_length, file->path) < 0) return -1;
    int descriptor = mkostemp(name, O_CLOEXEC);
    if (descriptor >= 0)
        file->temporary = name;
    else
        free(name);
    return descriptor;
}

static int open_descriptor(struct output_file *file, const char *path) {
    if (!path) return memfd_create("perfclock", MFD_CLOEXEC);
    struct stat status;
    bool standard = strcmp(path, "-") == 0, exists = !standard && stat(path, &status) == 0;
    if (!standard && !exists && (errno != ENOENT || !*path)) return -1;
    file->is_stream = standard || (exists && !S_ISREG(status.st_mode));
    if (standard) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->is_stream) return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    return open_temporary(file, path, exists);
}

bool output_file_open(struct output_file *file, const char *path, perfclock_error *error) {
    const char *name = !path ? "memory" : strcmp(path, "-") == 0 ? "standard output" : path;
    *file = (struct output_file){.descriptor = -1, .name = strdup(name)};
    if (file->name) file->descriptor = open_descriptor(file, path);
    if (file->descriptor < 0) return error_set(error, "cannot write to %s: %m", name);
    return !isatty(file->descriptor) ||
           error_set(error, "%s is a terminal: send the recording to a file or a pipe", name);
}

static bool set_aside(const struct output_file *file, perfclock_error *error) {
    struct stat status;
    if (stat(file->path, &status) != 0 || status.st_size == 0) return true;
    char *old;
    if (asprintf(&old, "%s.old", file->path) < 0) return error_out_of_memory(error);
    bool kept = rename(file->path, old) == 0 ||
                error_set(error, "cannot keep the earlier %s as %s: %m", file->name, old);
    free(old);
    return kept;
}

bool output_file_publish(struct output_file *file, perfclock_error *error) {
    if (!file->temporary) return true;
    if (!set_aside(file, error)) return false;
    if (rename(file->temporary, file->path) != 0)
        return error_set(error, "cannot write to %s: %m", file->name);
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

void output_file_close(struct output_file *file) {
    if (file->temporary) unlink(file->temporary);
    if (file->descriptor >= 0) close(file->descriptor);
    free(file->name);
    free(file->path);
    free(file->temporary);
    *file = (struct output_file){.descriptor = -1};
}
