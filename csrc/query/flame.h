// A call tree with weights: what folded stacks, the flame graph and the page are drawn from.
#pragma once

#include "query/stacks.h"
#include "query/thread_states.h"

struct tally {
    uint64_t weight, count;
};

// A node that has weight in it or below it.
struct flame_place {
    uint32_t node, depth; // the root has depth 0
};

struct perfclock_flame {
    struct stacks *stacks;
    ARRAY(struct tally) own;          // by node, and of the same length once finished
    ARRAY(struct flame_place) places; // once finished: parents first, and siblings by name
    bool failed;

    ARRAY(perfclock_key) keys;
    struct map bases;              // a thread on a CPU -> the node of its innermost label
    const perfclock_input *inputs; // these two, if it counts blocked time
    struct thread_states *states;
    ARRAY(perfclock_box) boxes;
};

// Counts up to BATCH_ROWS samples, and gives their nodes.
void flame_add_samples(perfclock_flame *flame, const perfclock_row *rows, size_t count,
                       uint32_t *nodes);
// Counts a wait, and returns its node.
uint32_t flame_add_blocked(perfclock_flame *flame, const struct thread_interval *interval,
                           const perfclock_recording *recording);
// For a thread_listener's `intern_stack`.
bool flame_intern_stack(perfclock_flame *flame, const perfclock_row *row, uint64_t *stack);

perfclock_tint frame_tint(const struct stack_frame *frame);
