#include "symbol/stored_names.h"

#include "base/system.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

enum { READ_SIZE = 256 };

void stored_names_open(struct stored_names *names, const char *path, int descriptor,
                       uint64_t offset, uint64_t size) {
    *names = (struct stored_names){offset, size, strdup(path),
                                   .descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0)};
    if (!names->path || fstat(names->descriptor, &names->status) != 0) stored_names_free(names);
}

// The change time is no guide: deleting or renaming the file moves it too.
static bool is_unchanged(const struct stat *then, int descriptor) {
    struct stat now;
    return fstat(descriptor, &now) == 0 && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

static bool read_name(struct stored_names *names, int descriptor, uint64_t place) {
    for (names->latest.length = 0; place < names->size; place += READ_SIZE) {
        char *room = buffer_reserve(&names->latest, READ_SIZE);
        size_t size = MIN(READ_SIZE, names->size - place);
        if (!room || file_read_at(descriptor, room, size, names->offset + place) != (ssize_t)size)
            return false;
        names->latest.length += size;
        if (memchr(room, '\0', size)) return true;
    }
    return false;
}

const char *stored_names_get(struct stored_names *names, uint64_t place) {
    bool rests = names->descriptor < 0;
    int descriptor = rests ? file_open_regular(names->path, NULL) : names->descriptor;
    if (descriptor < 0) return NULL;
    bool good = read_name(names, descriptor, place) && is_unchanged(&names->status, descriptor);
    if (rests) close(descriptor);
    return good ? names->latest.data : NULL;
}

void stored_names_rest(struct stored_names *names) {
    if (names->size && names->descriptor >= 0) close(names->descriptor);
    names->descriptor = -1;
}

void stored_names_free(struct stored_names *names) {
    stored_names_rest(names);
    free(names->path);
    buffer_free(&names->latest);
    *names = (struct stored_names){0};
}
