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

struct budget {
    long left, read_at; // in microseconds of CPU time
};

static inline struct budget budget_of(long milliseconds) {
    return (struct budget){milliseconds * 1000, thread_microseconds()};
}

// A virtual CPU that stands still takes no samples, yet the thread may be charged for the time. So
// a jump of the clock counts for little.
static inline int budget_lasts(struct budget *budget) {
    long now = thread_microseconds(), step = now - budget->read_at;
    budget->left -= step < 2000 ? step : 2000;
    budget->read_at = now;
    return budget->left > 0;
}

// Inlined, so that the samples fall in the caller. Counts CPU time, so load changes little.
static inline __attribute__((always_inline)) void spin(long milliseconds) {
    for (struct budget budget = budget_of(milliseconds); budget_lasts(&budget);)
        for (volatile int turn = 0; turn < 20000; turn++) continue;
}

#endif
