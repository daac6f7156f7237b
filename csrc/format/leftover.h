// A file that is removed if a signal ends the process. Only signals that the program neither
// handles nor ignores are taken, and they still end it.
#pragma once

#include <signal.h>
#include <sys/queue.h>
#include <sys/types.h>

// Starts as all zeros.
struct leftover {
    const char *path; // borrowed; NULL while it is not watched
    pid_t owner;
    LIST_ENTRY(leftover) link;
};

// Between these two, signals wait and no other thread changes what is watched. They do not nest.
void leftovers_lock(sigset_t *earlier);
void leftovers_unlock(const sigset_t *earlier);

// Both need the lock.
void leftover_watch(struct leftover *leftover, const char *path);
// Harmless if it is not watched.
void leftover_forget(struct leftover *leftover);
