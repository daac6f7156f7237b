// Lets the program's own handler of Ctrl-C serve any number of times, though it resets itself.
#include "perfclock.h"

#include <signal.h>
#include <stddef.h>

static struct sigaction programs;

static void relay(int number) {
    if (programs.sa_handler != SIG_DFL && programs.sa_handler != SIG_IGN)
        programs.sa_handler(number);
    perfclock_interrupt_allow(true);
}

void perfclock_interrupt_take_over(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &programs);
}

// Without SA_RESTART, it also ends a wait for input.
void perfclock_interrupt_allow(bool allowed) {
    struct sigaction action = {.sa_handler = allowed ? relay : SIG_IGN};
    sigfillset(&action.sa_mask); // a profiler's handler changes the same hooks
    sigaction(SIGINT, &action, NULL);
}
