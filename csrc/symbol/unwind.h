// Unwinding a copy of a user stack, for x86-64 and aarch64, on any machine.
#pragma once

#include "symbol/library.h"

struct unwind_arch;
// For a name as `uname -m` gives it or, where that is NULL, for the registers that perf samples
// there. NULL if such stacks cannot be unwound.
const struct unwind_arch *unwind_arch_of(const char *name, uint64_t register_mask);

// A thread as a sample caught it.
struct unwind_start {
    const struct unwind_arch *arch;
    uint64_t register_mask;  // the attr's sample_regs_user
    struct cursor registers; // a word for each bit of the mask
    struct cursor stack;     // from the stack pointer up
    // The mapping that holds an address, or NULL.
    const struct mapping *(*find_mapping)(const void *space, uint64_t address);
    const void *space;
};

// Writes an address for each frame, innermost first, and returns how many. A caller's address is
// the last byte of its call, as in perf. `truncated` tells that the stack goes on beyond the copy,
// or beyond `limit`.
size_t unwind(const struct unwind_start *start, uint64_t *addresses, size_t limit, bool *truncated);
