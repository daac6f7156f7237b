// Lets the program's own handler of Ctrl-C serve any number of times, though it resets itself.
#include "perfclock.h"

#include <signal.h>
#include <stddef.h>

static struct sigaction programs;
static volatile sig_atomic_t unanswered;

// Without SA_RESTART, it also ends a wait for input.
static void handle_with(void (*handler)(int)) {
    struct sigaction action = {.sa_handler = handler};
    sigfillset(&action.sa_mask); // a profiler's handler changes the same hooks
    sigaction(SIGINT, &action, NULL);
}

static void relay(int number) {
    if (unanswered) {
        handle_with(SIG_DFL);
        raise(number);
        return;
    }
    unanswered = true;
    if (programs.sa_handler != SIG_DFL && programs.sa_handler != SIG_IGN)
        programs.sa_handler(number);
    handle_with(relay);
}

void perfclock_interrupt_take_over(void) {
    sigaction(SIGINT, &(struct sigaction){.sa_handler = SIG_IGN}, &programs);
}

void perfclock_interrupt_answer(void) {
    unanswered = false;
}

void perfclock_interrupt_allow(bool allowed) {
    handle_with(allowed ? relay : SIG_IGN);
    unanswered = false;
}
