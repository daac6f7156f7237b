// One entry of a sample's branch stack: `struct perf_branch_entry` in <linux/perf_event.h>.
#pragma once

#include "base/cursor.h"

struct branch {
    uint64_t from, to;
    bool mispredicted, predicted, in_transaction, aborted;
    uint16_t cycles; // since the branch before; 0 if the processor does not count them
    // In perf's words; NULL where the processor did not say.
    const char *type, *speculation, *privilege;
};

// False at the end.
bool branch_next(struct cursor *entries, struct branch *branch);
