#include "format/output_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

// A path in the file's folder, for the caller to free; NULL when out of memory.
static char *path_beside(const struct output_file *file, const char *name) {
    const char *slash = strrchr(file->path, '/');
    int folder_length = slash ? (int)(slash + 1 - file->path) : 0;
    char *path;
    return asprintf(&path, "%.*s%s", folder_length, file->path, name) < 0 ? NULL : path;
}

static char *hidden_path(const struct output_file *file) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    char name[64];
    snprintf(name, sizeof name, ".perfclock-%x-%llx-%lx", (unsigned)gettid(),
             (unsigned long long)now.tv_sec, (unsigned long)now.tv_nsec);
    return path_beside(file, name);
}

// Both opening it again and naming it take /proc.
static int open_nameless(struct output_file *file, mode_t mode) {
    char *folder = path_beside(file, ".");
    int descriptor = folder ? open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, mode) : -1;
    free(folder);
    if (descriptor < 0) return -1;
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (access(link, F_OK) == 0) file->temporary = strdup(link);
    return file->temporary ? descriptor : (close(descriptor), -1);
}

static int open_hidden(struct output_file *file, mode_t mode) {
    char *path = hidden_path(file);
    if (!path) return -1;
    sigset_t signals;
    leftovers_lock(&signals);
    int descriptor = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (descriptor >= 0) leftover_watch(&file->hidden, file->temporary = path);
    leftovers_unlock(&signals);
    if (descriptor < 0) free(path);
    return descriptor;
}

static int open_descriptor(struct output_file *file, const char *path, mode_t mode) {
    if (!path) return memfd_create("perfclock", MFD_CLOEXEC);
    struct stat status;
    bool standard = strcmp(path, "-") == 0, exists = !standard && stat(path, &status) == 0;
    if (!standard && !exists && (errno != ENOENT || !*path)) return -1;
    file->is_stream = standard || (exists && !S_ISREG(status.st_mode));
    if (standard) return fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    if (file->is_stream) return open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    file->path = exists ? realpath(path, NULL) : strdup(path);
    // A file without a name has no place to be taken.
    if (!file->path)
        return exists && !status.st_nlink ? open(path, O_RDWR | O_TRUNC | O_CLOEXEC) : -1;
    int descriptor = open_nameless(file, mode);
    return descriptor >= 0 ? descriptor : open_hidden(file, mode);
}

bool output_file_open_as(struct output_file *file, const char *path, mode_t mode,
                         perfclock_error *error) {
    const char *name = !path ? "memory" : strcmp(path, "-") == 0 ? "standard output" : path;
    *file = (struct output_file){.descriptor = -1, .name = strdup(name)};
    if (file->name) file->descriptor = open_descriptor(file, path, mode);
    if (file->descriptor < 0) return error_set(error, "cannot write to %s: %m", name);
    return !isatty(file->descriptor) ||
           error_set(error, "%s is a terminal: send the recording to a file or a pipe", name);
}

bool output_file_open(struct output_file *file, const char *path, perfclock_error *error) {
    return output_file_open_as(file, path, S_IRUSR | S_IWUSR, error);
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

static bool move_into_place(const struct output_file *file, const char *from, bool keeps_old,
                            perfclock_error *error) {
    if (keeps_old && !set_aside(file, error)) return false;
    return rename(from, file->path) == 0 || error_set(error, "cannot write to %s: %m", file->name);
}

// A link cannot replace a file, so it is made under another name first.
static bool link_into_place(const struct output_file *file, bool keeps_old,
                            perfclock_error *error) {
    char *hidden = hidden_path(file);
    bool linked =
        hidden && linkat(AT_FDCWD, file->temporary, AT_FDCWD, hidden, AT_SYMLINK_FOLLOW) == 0;
    if (!linked) error_set(error, "cannot write to %s: %m", file->name);
    bool moved = linked && move_into_place(file, hidden, keeps_old, error);
    if (linked && !moved) unlink(hidden);
    free(hidden);
    return moved;
}

static bool publish(struct output_file *file, bool keeps_old, perfclock_error *error) {
    if (!file->temporary) return true;
    sigset_t signals;
    leftovers_lock(&signals);
    bool moved = file->hidden.path ? move_into_place(file, file->temporary, keeps_old, error)
                                   : link_into_place(file, keeps_old, error);
    if (moved) leftover_forget(&file->hidden);
    leftovers_unlock(&signals);
    if (!moved) return false;
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

bool output_file_publish(struct output_file *file, perfclock_error *error) {
    return publish(file, true, error);
}

bool output_file_replace(struct output_file *file, perfclock_error *error) {
    return publish(file, false, error);
}

void output_file_close(struct output_file *file) {
    if (file->hidden.path) {
        sigset_t signals;
        leftovers_lock(&signals);
        unlink(file->temporary);
        leftover_forget(&file->hidden);
        leftovers_unlock(&signals);
    }
    if (file->descriptor >= 0) close(file->descriptor);
    free(file->name);
    free(file->path);
    free(file->temporary);
    *file = (struct output_file){.descriptor = -1};
}
