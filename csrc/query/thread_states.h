// What each thread was doing: from switches, wake-ups, forks, exits and losses to intervals.
//
// A view's window and filters would hide the records that this needs. So it is fed every row of the
// view's recordings, and applies both to the intervals itself. In Lua, perfclock.summary.states
// gives the inputs and runs such a pass.
#pragma once

#include "query/selection.h"

// A thread's intervals come in order. Unless a filter hides some, they cover its life within the
// window without gaps. Those of different threads come in no particular order.
struct thread_interval {
    uint32_t thread; // from 0, without gaps; a thread id that is used again gets a new one
    uint16_t origin;
    int32_t pid, tid;
    int32_t cpu;                // that it runs on or last ran on, or -1
    const perfclock_name *comm; // or NULL
    perfclock_state state;
    uint64_t from_ns, to_ns;          // on the event clock: within the window, half-open, not empty
    int64_t from_wall_ns, to_wall_ns; // 0 without a clock reference
    uint64_t began_ns, ended_ns;      // regardless of the window; 0 for an end that was not seen
    uint64_t stack;                   // of a blocked one, from `intern_stack`; or 0
    bool uninterruptible;             // known to be blocked in state D
};

// Each returns false when out of memory.
struct thread_listener {
    void *context;
    bool (*interval)(void *context, const struct thread_interval *interval);
    // Optional. Names, by any number but 0, the stack of a sample that was taken as its thread left
    // the CPU. The sample may lie before the window.
    bool (*intern_stack)(void *context, const perfclock_row *row, uint64_t *stack);
};

// There is an input for each origin, and they must outlive it. All fail only when out of memory.
struct thread_states *thread_states_new(const perfclock_input *inputs, uint32_t count,
                                        struct thread_listener listener);
void thread_states_free(struct thread_states *states);
bool thread_states_add(struct thread_states *states, const perfclock_batch *batch);
// Reports the intervals that have not ended.
bool thread_states_finish(struct thread_states *states);

// After the finish: an input's window on its event clock, half-open. Where the view leaves an end
// open, it is the recording's first or last record.
void thread_states_window(const struct thread_states *states, uint32_t origin, uint64_t *from_ns,
                          uint64_t *to_ns);
