// A file that takes the place of a path only once it is worth having.
#pragma once

#include "base/error.h"

struct output_file {
    int descriptor;
    bool is_stream;  // a pipe, a device or standard output, which is written to as it is
    char *name;      // for messages
    char *path;      // with links resolved
    char *temporary; // where it is until it is published
};

// Creates a private (0600) file beside `path`. "-" is standard output, and NULL a file in memory.
bool output_file_open(struct output_file *file, const char *path, perfclock_error *error);
// Moves it to its path. What was there, unless empty, becomes PATH.old. Harmless twice.
bool output_file_publish(struct output_file *file, perfclock_error *error);
// Also after a failed opening. Removes a file that was never published.
void output_file_close(struct output_file *file);
