// The command that a capture runs.
#pragma once

#include "base/error.h"

#include <sys/types.h>

struct child {
    pid_t pid;  // 0: there is none
    int handle; // a pidfd, readable once it has ended; -1 once it is reaped
    int gate;   // our end of the socket at which it waits; -1 once it runs
    int status; // as a shell gives it; -1 while unknown
};

#define CHILD_NONE ((struct child){.handle = -1, .gate = -1, .status = -1})

// Forks a process that waits before it runs the command, so that events can be opened on it. With
// `spare_stdout` it prints to standard error instead.
bool child_prepare(struct child *child, const char *const *command, bool spare_stdout,
                   perfclock_error *error);
// Lets it go on, and learns whether the program `name` could be run.
bool child_release(struct child *child, const char *name, perfclock_error *error);
// Reaps it. If it still runs, it and its descendants get SIGTERM, and SIGKILL two seconds later;
// then the result is true. Harmless twice.
bool child_end(struct child *child);
