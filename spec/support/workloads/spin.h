// What the workloads share: a way to use a known amount of CPU time in a named function.
#ifndef SPIN_H
#define SPIN_H

#include <time.h>

#define NOINLINE __attribute__((noinline))

static inline long thread_microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

// Inlined, so that the samples fall in the caller. Counts CPU time, so load changes little.
static inline __attribute__((always_inline)) void spin(long milliseconds) {
    long end = thread_microseconds() + milliseconds * 1000;
    while (thread_microseconds() < end)
        for (volatile int turn = 0; turn < 20000; turn++) continue;
}

#endif
