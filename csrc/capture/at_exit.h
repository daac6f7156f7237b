// Stops the captures that still run when the process exits, so that no command outlives the script
// and each output is finished. An exit belongs to the process, and so does this list.
#pragma once

#include "perfclock.h"

#include <sys/queue.h>
#include <sys/types.h>

// Starts as all zeros.
struct exit_duty {
    LIST_ENTRY(exit_duty) link;
    perfclock_capture *capture;
    pid_t owner; // a forked copy of the process has no such duty
};

void exit_duty_begin(struct exit_duty *duty, perfclock_capture *capture);
// Harmless twice.
void exit_duty_end(struct exit_duty *duty);
