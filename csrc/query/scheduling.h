// What a sample says about the scheduler.
#pragma once

#include "perfclock.h"

enum scheduling_kind {
    SCHEDULING_NONE,
    SCHEDULING_COUNTED_SWITCH, // the context-switches event: its thread is leaving the CPU
    SCHEDULING_SWITCH,         // sched:sched_switch
    SCHEDULING_WAKE,           // sched:sched_waking, sched_wakeup or sched_wakeup_new
};

// How to read one event's samples.
struct scheduling_plan {
    enum scheduling_kind kind;
    const perfclock_field *thread, *next_thread, *state;
};

// Tracepoints name threads by their ids outside any PID namespace.
struct scheduling {
    enum scheduling_kind kind;
    int32_t thread;      // that leaves the CPU, or is woken
    int32_t next_thread; // that takes the CPU
    bool preempted, uninterruptible;
};

struct scheduling_plan scheduling_plan(const perfclock_event *event);
struct scheduling scheduling_read(const struct scheduling_plan *plan, const perfclock_row *row);

// Whether a file that declares switch records has lost them all, as `perf inject --strip` leaves
// it: it holds none, though its samples show that threads changed places. A thread that merely
// never left its CPU gives no such sign. A stream cannot be tried.
bool scheduling_was_stripped(perfclock_recording *recording);
