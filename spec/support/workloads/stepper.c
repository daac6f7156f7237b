// A library to preload: `step_clock` makes the wall clock of its process jump, and fires the watch
// for that as the kernel would. The machine's own clock is not touched.
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

static _Atomic int jump_seconds, watch = -1;

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME) now->tv_sec += jump_seconds;
    return result;
}

int timerfd_settime(int timer, int flags, const struct itimerspec *when, struct itimerspec *old) {
    if (flags & TFD_TIMER_CANCEL_ON_SET) watch = timer;
    return (int)syscall(SYS_timerfd_settime, timer, flags, when, old);
}

void step_clock(int seconds) {
    jump_seconds += seconds;
    syscall(SYS_timerfd_settime, watch, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL);
}
