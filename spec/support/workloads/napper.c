// napper: spins for 200 ms, sleeps for 300 and spins for 200 more. At each of the four ends it
// reads the wall clock, its own CPU time, and its time on a CPU, which includes what a hypervisor
// withheld. Afterwards it prints the three in nanoseconds, a line a reading.
#include "spin.h"

#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct reading { long long wall_ns, cpu_ns, on_cpu_ns; } readings[4];
static int task_clock;

static long long read_clock(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

// Tries again if it was preempted between the clocks.
static struct reading take_reading(void) {
    for (;;) {
        struct reading reading = {read_clock(CLOCK_REALTIME), read_clock(CLOCK_THREAD_CPUTIME_ID)};
        if (read(task_clock, &reading.on_cpu_ns, sizeof reading.on_cpu_ns) < 0) exit(1);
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
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .size = sizeof attr,
                                   .config = PERF_COUNT_SW_TASK_CLOCK,
                                   .exclude_kernel = 1};
    task_clock = (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, 0);
    readings[0] = take_reading();
    work();
    readings[1] = take_reading();
    nap();
    readings[2] = take_reading();
    work();
    readings[3] = take_reading();
    for (struct reading *each = readings; each < readings + 4; each++)
        printf("%lld %lld %lld\n", each->wall_ns, each->cpu_ns, each->on_cpu_ns);
    return 0;
}
