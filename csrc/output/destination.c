// The temporary file of an export. Unlike a recording, an export keeps no PATH.old.
#include "format/output_file.h"

#include <stdlib.h>
#include <sys/stat.h>

struct perfclock_destination {
    struct output_file file;
};

static bool open_public(struct output_file *file, const char *path, perfclock_error *error) {
    struct stat replaced;
    if (stat(path, &replaced) != 0) return output_file_open_as(file, path, DEFFILEMODE, error);
    if (!output_file_open(file, path, error)) return false;
    return !file->temporary ||
           fchmod(file->descriptor, (replaced.st_mode & ACCESSPERMS) | S_IWUSR) == 0 ||
           error_set(error, "cannot write to %s: %m", path);
}

perfclock_destination *perfclock_destination_open(const char *path, bool is_private,
                                                  perfclock_error *error) {
    perfclock_destination *destination = calloc(1, sizeof *destination);
    if (!destination) {
        error_out_of_memory(error);
        return NULL;
    }
    struct output_file *file = &destination->file;
    if (is_private ? output_file_open(file, path, error) : open_public(file, path, error))
        return destination;
    perfclock_destination_close(destination);
    return NULL;
}

const char *perfclock_destination_path(const perfclock_destination *destination) {
    return destination->file.temporary ? destination->file.temporary : destination->file.name;
}

bool perfclock_destination_publish(perfclock_destination *destination, perfclock_error *error) {
    return output_file_replace(&destination->file, error);
}

void perfclock_destination_close(perfclock_destination *destination) {
    if (!destination) return;
    output_file_close(&destination->file);
    free(destination);
}

bool perfclock_same_file(const char *path, const char *other) {
    struct stat first, second;
    return stat(path, &first) == 0 && stat(other, &second) == 0 && S_ISREG(first.st_mode) &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}
