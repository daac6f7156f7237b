// The temporary file of an export. Unlike a recording, an export keeps no PATH.old.
#include "format/output_file.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

struct perfclock_destination {
    struct output_file file;
};

// Creating the file anew lets the kernel apply the umask, which cannot be read without setting it.
static bool make_public(struct output_file *file) {
    struct stat replaced;
    if (stat(file->path, &replaced) == 0)
        return fchmod(file->descriptor, (replaced.st_mode & ACCESSPERMS) | S_IWUSR) == 0;
    close(file->descriptor);
    unlink(file->temporary);
    file->descriptor = open(file->temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, DEFFILEMODE);
    return file->descriptor >= 0;
}

perfclock_destination *perfclock_destination_open(const char *path, bool is_private,
                                                  perfclock_error *error) {
    perfclock_destination *destination = calloc(1, sizeof *destination);
    if (!destination) {
        error_out_of_memory(error);
        return NULL;
    }
    struct output_file *file = &destination->file;
    if (output_file_open(file, path, error) &&
        (is_private || file->is_stream || make_public(file) ||
         error_set(error, "cannot write to %s: %m", path)))
        return destination;
    perfclock_destination_close(destination);
    return NULL;
}

const char *perfclock_destination_path(const perfclock_destination *destination) {
    return destination->file.temporary ? destination->file.temporary : destination->file.name;
}

bool perfclock_destination_publish(perfclock_destination *destination, perfclock_error *error) {
    struct output_file *file = &destination->file;
    if (file->temporary && rename(file->temporary, file->path) != 0)
        return error_set(error, "cannot write to %s: %m", file->name);
    free(file->temporary);
    file->temporary = NULL;
    return true;
}

void perfclock_destination_close(perfclock_destination *destination) {
    if (!destination) return;
    output_file_close(&destination->file);
    free(destination);
}
