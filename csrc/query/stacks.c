// A node is found by 128 bits of hash over its whole path, rather than by its parent, so a known
// stack takes one probe instead of a chain of dependent ones, and a new one a probe for each node
// that it adds.
#include "query/stacks.h"

#include <stdlib.h>

// A frame of the stack in hand, and the key of the node that ends with it.
struct stack_step {
    uint64_t first, second;
    uint32_t frame;
};

// The cache of addresses starts again at this size: every process may have addresses of its own.
enum { CALLS_LIMIT = 1 << 17 };

struct stacks *stacks_new(enum stacks_grain grain) {
    struct stacks *stacks = calloc(1, sizeof *stacks);
    if (!stacks) return NULL;
    stacks->grain = grain;
    if (ARRAY_PUSH(&stacks->nodes, (struct stack_node){0}) &&
        ARRAY_PUSH(&stacks->frames, (struct stack_frame){0}))
        return stacks;
    stacks_free(stacks);
    return NULL;
}

void stacks_free(struct stacks *stacks) {
    if (!stacks) return;
    free(stacks->nodes.items);
    free(stacks->frames.items);
    free(stacks->runs.items);
    free(stacks->path.items);
    names_free(&stacks->names);
    map_free(&stacks->by_call);
    map_free(&stacks->by_identity);
    map_free(&stacks->by_path);
    free(stacks);
}

static uint32_t stacks_fail(struct stacks *stacks) {
    stacks->failed = true;
    return 0;
}

// ---- From an address to its frames ----

static uint32_t frame_intern(struct stacks *stacks, const struct stack_frame *frame) {
    uint64_t names = frame->symbol->id, place = 0;
    if (frame->object && stacks->grain >= STACKS_BY_FUNCTION)
        names |= (uint64_t)frame->object->id << 32;
    if (frame->object && stacks->grain == STACKS_BY_ADDRESS)
        place = hash_pair(hash_pair(frame->ip, frame->code.depth), frame->object_offset);
    struct map_slot *slot = map_insert(&stacks->by_identity, names, place);
    if (!slot) return stacks_fail(stacks);
    if (slot->number) return (uint32_t)slot->number;
    if (!ARRAY_PUSH(&stacks->frames, *frame)) return stacks_fail(stacks);
    slot->number = stacks->frames.count - 1;
    return (uint32_t)slot->number;
}

static uint32_t frame_adopt(struct stacks *stacks, const perfclock_frame *frame,
                            const struct mapping *mapping) {
    struct stack_frame own = {
        .symbol = names_intern(&stacks->names, frame->symbol->text, frame->symbol->length),
        .object = names_intern(&stacks->names, frame->object->text, frame->object->length),
        .ip = frame->ip,
        .offset = frame->offset,
        .object_offset = frame->object_offset,
        .code = frame->code,
        .mapping = mapping ? *mapping : (struct mapping){0},
        .resolved = frame->resolved,
        .kernel = frame->kernel,
        .inlined = frame->outer,
    };
    return own.symbol && own.object ? frame_intern(stacks, &own) : stacks_fail(stacks);
}

// A call's frames in one word: the outermost in the low half, and in the high half 0, or where in
// `runs` those that are inlined into it end. They lie there innermost first, after a 0.
static uint64_t call_resolve(struct stacks *stacks, const perfclock_row *row, struct call call) {
    const perfclock_frame *frame = call_frame(row, call);
    const struct mapping *mapping =
        frame->mapped ? mappings_find(call_mappings(row, call), call.address) : NULL;
    uint64_t run_end = 0;
    if (frame->outer && !ARRAY_PUSH(&stacks->runs, 0)) return stacks_fail(stacks);
    for (; frame->outer; frame = frame->outer) {
        if (!ARRAY_PUSH(&stacks->runs, frame_adopt(stacks, frame, mapping)))
            return stacks_fail(stacks);
        run_end = stacks->runs.count;
    }
    uint64_t frames = run_end << 32 | frame_adopt(stacks, frame, mapping);
    struct map_slot *slot =
        frame->changes ? NULL : map_insert(&stacks->by_call, call.address, call_key(row, call));
    if (slot) slot->number = frames;
    return frames;
}

// ---- From frames to a node ----

ALWAYS_INLINE struct stack_step step_after(struct stack_step step, uint32_t frame) {
    return (struct stack_step){
        hash_pair(step.first, frame),
        (step.second + frame) * UINT64_C(0xd6e8feb86659fd93) + step.first,
        frame,
    };
}

ALWAYS_INLINE struct stack_step step_at(uint32_t base) {
    return (struct stack_step){hash_pair(UINT64_C(0x243f6a8885a308d3), base), base, 0};
}

// Finds the longest part of the path that is known, and adds the rest.
static uint32_t path_node(struct stacks *stacks, uint32_t base, const struct stack_step *steps,
                          size_t count) {
    uint32_t node = base;
    size_t known = count;
    for (; known; known--) {
        const struct stack_step *step = &steps[known - 1];
        if (known > 2) map_prefetch(&stacks->by_path, step[-2].first, step[-2].second);
        const struct map_slot *slot = map_find(&stacks->by_path, step->first, step->second);
        if (!slot) continue;
        node = (uint32_t)slot->number;
        break;
    }
    for (const struct stack_step *step = steps + known; step < steps + count; step++) {
        struct map_slot *slot = map_insert(&stacks->by_path, step->first, step->second);
        if (!slot || !ARRAY_PUSH(&stacks->nodes, (struct stack_node){node, step->frame}))
            return stacks_fail(stacks);
        slot->number = node = (uint32_t)stacks->nodes.count - 1;
    }
    return node;
}

uint32_t stacks_add(struct stacks *stacks, uint32_t base, const perfclock_row *row) {
    if (UNLIKELY(stacks->by_call.count + stacks->runs.count >= CALLS_LIMIT)) {
        map_clear(&stacks->by_call);
        stacks->runs.count = 0;
    }
    struct call own = row_call(row);
    struct calls calls = row_calls(row);
    if (!calls.count && row->has & PERFCLOCK_HAS_IP) calls = (struct calls){&own, 1};
    struct stack_step step = step_at(base);
    stacks->path.count = 0;
    for (size_t index = calls.count; index--;) {
        struct call call = calls.items[index];
        const struct map_slot *slot = map_find(&stacks->by_call, call.address, call_key(row, call));
        uint64_t frames = LIKELY(slot) ? slot->number : call_resolve(stacks, row, call);
        for (uint32_t frame = (uint32_t)frames, next = frames >> 32; frame;) {
            step = step_after(step, frame);
            if (!ARRAY_PUSH(&stacks->path, step)) return stacks_fail(stacks);
            frame = next ? stacks->runs.items[--next] : 0;
        }
    }
    return path_node(stacks, base, stacks->path.items, stacks->path.count);
}

uint32_t stacks_add_label(struct stacks *stacks, uint32_t base, const char *text, size_t length) {
    struct stack_frame label = {.symbol = names_intern(&stacks->names, text, length)};
    uint32_t frame = label.symbol ? frame_intern(stacks, &label) : 0;
    if (!frame) return stacks_fail(stacks);
    struct stack_step step = step_after(step_at(base), frame);
    return path_node(stacks, base, &step, 1);
}
