// The user part of a stack, where the kernel's call chain leaves it out: from a copy of the stack,
// or from the processor's record of calls.
#pragma once

#include "base/buffer.h"
#include "stream/frames.h"

typedef ARRAY(struct call) call_list;

static inline bool attr_has_other_stack(const struct attr *attr) {
    return attr_samples(attr, PERF_SAMPLE_STACK_USER) ||
           attr->fields.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
}

// Completes `calls`, which holds the sample's call chain. `arch` is the recorded machine's, or
// NULL.
void row_complete_calls(const perfclock_row *row, const char *arch, call_list *calls);
