// A string table that stays in its file. A large binary has megabytes of names, of which a
// recording needs a few hundred.
#pragma once

#include "base/buffer.h"

#include <stdint.h>
#include <sys/stat.h>

// All zeros is an empty one.
struct stored_names {
    uint64_t offset, size;
    char *path;
    int descriptor; // -1 once it rests
    struct stat status;
    struct buffer latest;
};

// Takes a copy of the descriptor. On failure it stays empty.
void stored_names_open(struct stored_names *names, const char *path, int descriptor,
                       uint64_t offset, uint64_t size);
// The name at a place in the table, valid until the next call. NULL if the file has changed.
const char *stored_names_get(struct stored_names *names, uint64_t place);
// Closes the descriptor. After that the file is opened for each name.
void stored_names_rest(struct stored_names *names);
void stored_names_free(struct stored_names *names);
