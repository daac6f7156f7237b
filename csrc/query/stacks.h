// A call tree in which each distinct stack is one node. It serves any view: names are its own, so
// equal texts are one name also across a merge.
//
// A stack costs a cached lookup for each address, and one more for the whole.
#pragma once

#include "base/names.h"
#include "stream/frames.h"

// What makes two frames the same.
enum stacks_grain {
    STACKS_BY_NAME,     // the symbol
    STACKS_BY_FUNCTION, // the symbol and the object
    STACKS_BY_ADDRESS,  // those, the address, its place in the object, and the depth of inlining
};

// Members that the grain does not tell apart are those of the first frame that was seen.
struct stack_frame {
    const perfclock_name *symbol;
    const perfclock_name *object; // NULL for a label
    uint64_t ip, offset, object_offset;
    perfclock_code code;    // for perfclock_code_source
    struct mapping mapping; // that holds `ip`; all zeros if none does
    bool resolved, kernel;
    bool inlined; // into the frame of the parent node
};

struct stack_node {
    uint32_t parent, frame; // a parent comes before its children
};

// The empty stack. It is its own parent, and has frame 0, which has no names.
enum { STACKS_ROOT = 0 };

struct stacks {
    ARRAY(struct stack_node) nodes;
    ARRAY(struct stack_frame) frames;
    struct names names; // ids run from 1 without gaps, so they can index a string table
    bool failed;        // memory ran out, and some stacks got a wrong node; this stays set

    enum stacks_grain grain;
    struct map by_call;        // (address, call_key) -> its frames, as a run of `runs`
    struct map by_identity;    // what the grain keeps -> frame
    struct path_slot *by_path; // a hash of all frames from the root -> node
    size_t path_capacity;
    ARRAY(uint32_t) runs;
    ARRAY(struct path_slot) steps; // of the stacks in hand, with frames in place of nodes
};

// NULL when out of memory.
struct stacks *stacks_new(enum stacks_grain grain);
void stacks_free(struct stacks *stacks);

// The node for a sample's stack, or for its own address if it has no stack. `base` is STACKS_ROOT
// or a label, and the outermost frame is its child.
uint32_t stacks_add(struct stacks *stacks, uint32_t base, const perfclock_row *row);
// The same for many rows, and much faster. `nodes` holds their bases, and gets their nodes.
// A row that is no sample keeps its base.
void stacks_add_all(struct stacks *stacks, const perfclock_row *rows, size_t count,
                    uint32_t *nodes);
// The child of `base` that is no function but a text, such as a thread's name.
uint32_t stacks_add_label(struct stacks *stacks, uint32_t base, const char *text, size_t length);
// Frees what only adding needs. Add nothing afterwards.
void stacks_seal(struct stacks *stacks);

static inline const struct stack_frame *stacks_frame(const struct stacks *stacks, uint32_t node) {
    return &stacks->frames.items[stacks->nodes.items[node].frame];
}
