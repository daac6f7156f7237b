// A file that takes the place of a path only once it is worth having. Until then it has no name, so
// nothing is left however the process ends. Where the file system cannot do that it has a hidden
// one, which outlasts only SIGKILL or a crash.
#pragma once

#include "base/error.h"
#include "format/leftover.h"

// It must not be moved while it is open.
struct output_file {
    int descriptor;
    bool is_stream;         // a pipe, a device or standard output, which is written to as it is
    char *name;             // for messages
    char *path;             // with links resolved
    char *temporary;        // a path that opens it, until it is published
    struct leftover hidden; // watches `temporary`, if that is a name in the folder
};

// Creates a private (0600) file in the folder of `path`. "-" is standard output, and NULL a file in
// memory. `path` may be another's `temporary`.
bool output_file_open(struct output_file *file, const char *path, perfclock_error *error);
// The same with other permissions, from which the umask is taken.
bool output_file_open_as(struct output_file *file, const char *path, mode_t mode,
                         perfclock_error *error);
// Moves it to its path. What was there, unless empty, becomes PATH.old. Harmless twice.
bool output_file_publish(struct output_file *file, perfclock_error *error);
// The same, but what was there is gone.
bool output_file_replace(struct output_file *file, perfclock_error *error);
// Also after a failed opening. Removes a file that was never published.
void output_file_close(struct output_file *file);
