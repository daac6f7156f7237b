// System calls that need a loop or a guard around them. On failure errno says why.
#pragma once

#include "base/buffer.h"

#include <pthread.h>
#include <sys/stat.h>
#include <sys/types.h>

// Opens a path for reading only if it is a regular file: a path from a recording may name a FIFO or
// a device, which even opening can disturb. Returns a descriptor, or -1. `status` may be NULL.
int file_open_regular(const char *path, struct stat *status);
// Appends a whole regular file, also one of /proc or /sys. Fails with EFBIG past `limit` bytes.
bool file_load(const char *path, size_t limit, struct buffer *contents);
// Reads `size` bytes, or fewer only at the end of the file; -1 on failure.
ssize_t file_read_at(int descriptor, void *bytes, size_t size, uint64_t offset);
bool file_write(int descriptor, const void *bytes, size_t size);

// How many processors this thread may run on.
unsigned processor_count(void);
// Starts a thread that takes no signals, so that they reach the program's own thread.
bool thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
