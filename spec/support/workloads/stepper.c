// Preloaded into a recorder, it pretends that the wall clock is set 100 s forward 150 ms after the
// recorder began to watch for that. The machine's own clock is left alone.
#include <stdatomic.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

enum { DELAY_NS = 150000000, STEP_SECONDS = 100 };

static _Atomic long long step_ns; // on the true wall clock

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = (int)syscall(SYS_clock_gettime, clock, now);
    if (clock == CLOCK_REALTIME && step_ns && now->tv_sec * 1000000000LL + now->tv_nsec >= step_ns)
        now->tv_sec += STEP_SECONDS;
    return result;
}

int timerfd_settime(int timer, int flags, const struct itimerspec *when, struct itimerspec *old) {
    struct itimerspec soon = {.it_value.tv_nsec = DELAY_NS};
    if (step_ns || !(flags & TFD_TIMER_CANCEL_ON_SET))
        return (int)syscall(SYS_timerfd_settime, timer, flags, when, old);
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    step_ns = now.tv_sec * 1000000000LL + now.tv_nsec + DELAY_NS;
    return (int)syscall(SYS_timerfd_settime, timer, 0, &soon, old);
}
