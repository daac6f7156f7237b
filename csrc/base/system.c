#include "base/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

int file_open_regular(const char *path, struct stat *status) {
    struct stat unwanted;
    if (!status) status = &unwanted;
    if (stat(path, status) != 0) return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = S_ISDIR(status->st_mode) ? EISDIR : EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool file_load(const char *path, size_t limit, struct buffer *contents) {
    int descriptor = file_open_regular(path, NULL);
    if (descriptor < 0) return false;
    int failure = 0;
    for (size_t total = 0; !failure;) {
        char *room = buffer_reserve(contents, KIB(64));
        ssize_t got = room ? TEMP_FAILURE_RETRY(read(descriptor, room, KIB(64))) : -1;
        if (got == 0) break;
        if (got < 0) {
            failure = errno;
            break;
        }
        contents->length += (size_t)got;
        total += (size_t)got;
        if (total > limit) failure = EFBIG;
    }
    close(descriptor);
    errno = failure;
    return !failure;
}

ssize_t file_read_at(int descriptor, void *bytes, size_t size, uint64_t offset) {
    size_t done = 0;
    while (done < size && offset < (uint64_t)INT64_MAX - size) {
        ssize_t got = TEMP_FAILURE_RETRY(
            pread(descriptor, (char *)bytes + done, size - done, (off_t)(offset + done)));
        if (got < 0) return -1;
        if (got == 0) break;
        done += (size_t)got;
    }
    return (ssize_t)done;
}

bool file_write(int descriptor, const void *bytes, size_t size) {
    for (size_t done = 0; done < size;) {
        ssize_t put =
            TEMP_FAILURE_RETRY(write(descriptor, (const char *)bytes + done, size - done));
        if (put < 0) return false;
        done += (size_t)put;
    }
    return true;
}

unsigned processor_count(void) {
    cpu_set_t allowed; // which is too small only where there are more
    return sched_getaffinity(0, sizeof allowed, &allowed) ? CPU_SETSIZE : CPU_COUNT(&allowed);
}

bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument) {
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int failure = pthread_create(thread, NULL, run, argument);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    errno = failure;
    return !failure;
}
