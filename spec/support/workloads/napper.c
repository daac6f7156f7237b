// napper: spins for 200 ms, sleeps for 300 and spins for 200 more. At each of the four ends it
// reads the wall clock and its own CPU time, and afterwards prints both in nanoseconds, a line a
// reading.
#include "spin.h"

#include <stdio.h>

static struct reading { long long wall_ns, cpu_ns; } readings[4];

static long long read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Tries again if it was preempted between the two clocks.
static struct reading take_reading(void) {
    for (;;) {
        struct reading reading = {read_clock(CLOCK_REALTIME), read_clock(CLOCK_THREAD_CPUTIME_ID)};
        if (read_clock(CLOCK_REALTIME) - reading.wall_ns < 50000) return reading;
    }
}

NOINLINE void work(void) {
    long long end = read_clock(CLOCK_MONOTONIC) + 200000000;
    while (read_clock(CLOCK_MONOTONIC) < end)
        for (volatile int turn = 0; turn < 5000; turn++) continue;
}

NOINLINE void nap(void) {
    nanosleep(&(struct timespec){.tv_nsec = 300000000}, NULL);
}

int main(void) {
    readings[0] = take_reading();
    work();
    readings[1] = take_reading();
    nap();
    readings[2] = take_reading();
    work();
    readings[3] = take_reading();
    for (int index = 0; index < 4; index++)
        printf("%lld %lld\n", readings[index].wall_ns, readings[index].cpu_ns);
    return 0;
}
