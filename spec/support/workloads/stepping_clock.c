// A library to preload: the wall clock of its process jumps by JUMP_SECONDS a fifth of a second
// after the process starts to watch for that, and the watch fires as the kernel's would. It prints
// the CLOCK_MONOTONIC of the jump on standard error. The machine's own clock is not touched.
#include <stdio.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_NS = 200000000 };

static long long jump_at_ns;

static long long monotonic_ns(void) {
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000000000LL + now.tv_nsec;
}

int clock_gettime(clockid_t clock, struct timespec *time) {
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && jump_at_ns && monotonic_ns() >= jump_at_ns)
        time->tv_sec += JUMP_SECONDS;
    return result;
}

int timerfd_settime(int timer, int flags, const struct itimerspec *value, struct itimerspec *old) {
    if (jump_at_ns || !(flags & TFD_TIMER_CANCEL_ON_SET))
        return (int)syscall(SYS_timerfd_settime, timer, flags, value, old);
    jump_at_ns = monotonic_ns() + DELAY_NS;
    fprintf(stderr, "jump at %lld\n", jump_at_ns);
    struct itimerspec soon = {.it_value.tv_nsec = DELAY_NS};
    return (int)syscall(SYS_timerfd_settime, timer, 0, &soon, old);
}
