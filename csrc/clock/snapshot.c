#include "clock/snapshot.h"

#include "base/numbers.h"

enum { ATTEMPTS = 16 };

static int64_t processor_ticks(void) {
#if defined(__x86_64__)
    unsigned processor;
    return (int64_t)__builtin_ia32_rdtscp(&processor);
#elif defined(__aarch64__)
    int64_t ticks;
    __asm__ volatile("isb; mrs %0, cntvct_el0" : "=r"(ticks) : : "memory");
    return ticks;
#else
    return 0;
#endif
}

int64_t clock_now(clockid_t clock) {
    if (clock == CLOCK_ID_TSC) return processor_ticks();
    struct timespec now;
    return clock_gettime(clock, &now) == 0 ? now.tv_sec * NS_PER_SECOND + now.tv_nsec : 0;
}

struct clock_reading event_clock_bracket(const struct event_clock *clock, clockid_t other) {
    if (other == clock->base) {
        int64_t now = clock_now(other);
        return (struct clock_reading){now + clock->offset_ns, now, clock->error_ns};
    }
    struct clock_reading best = {.error_ns = UINT64_MAX};
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
        int64_t before = event_clock_now(clock);
        int64_t value = clock_now(other);
        // Unsigned, so that a bracket in which the base clock was set back is the widest of all.
        uint64_t half = (uint64_t)(event_clock_now(clock) - before) / 2 + 1;
        if (half < best.error_ns)
            best = (struct clock_reading){before + (int64_t)half, value, half};
    }
    best.error_ns += clock->error_ns;
    return best;
}
