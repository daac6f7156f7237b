// A node is found by 96 bits of hash over its whole path, rather than by its parent, so a known
// stack takes one probe instead of a chain of dependent ones, and a new one a probe for each node
// that it adds.
#include "query/stacks.h"

#include "base/table_memory.h"

#include <stdlib.h>

// Half the size of a slot of the general map, since this table is most of the tree's memory.
struct path_slot {
    uint64_t first;
    uint32_t second;
    uint32_t number; // 0 in a free slot
};

// So many stacks are prepared together, while their slots are on their way from memory.
enum { STACKS_IN_HAND = 16 };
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

void stacks_seal(struct stacks *stacks) {
    map_free(&stacks->by_call);
    map_free(&stacks->by_identity);
    table_memory_free(stacks->by_path, stacks->path_capacity * sizeof(struct path_slot));
    stacks->by_path = NULL;
    stacks->path_capacity = 0;
}

void stacks_free(struct stacks *stacks) {
    if (!stacks) return;
    free(stacks->nodes.items);
    free(stacks->frames.items);
    free(stacks->runs.items);
    free(stacks->steps.items);
    names_free(&stacks->names);
    stacks_seal(stacks);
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

ALWAYS_INLINE struct path_slot step_after(struct path_slot step, uint32_t frame) {
    return (struct path_slot){hash_pair(step.first, frame),
                              (step.second + frame) * 0x6659fd93U + (uint32_t)(step.first >> 32),
                              frame};
}

ALWAYS_INLINE struct path_slot step_at(uint32_t base) {
    return (struct path_slot){hash_pair(UINT64_C(0x243f6a8885a308d3), base), base, 0};
}

ALWAYS_INLINE struct path_slot *path_home(const struct stacks *stacks, size_t hash) {
    return &stacks->by_path[hash & (stacks->path_capacity - 1)];
}

// The slot that holds the path, or the free one where it belongs.
ALWAYS_INLINE struct path_slot *path_probe(const struct stacks *stacks, struct path_slot key) {
    for (size_t index = key.first;; index++) {
        struct path_slot *slot = path_home(stacks, index);
        if (!slot->number || (slot->first == key.first && slot->second == key.second)) return slot;
    }
}

// Makes room for more nodes.
static bool paths_reserve(struct stacks *stacks, size_t more) {
    size_t needed = stacks->nodes.count + more, old_capacity = stacks->path_capacity;
    if (LIKELY(needed < old_capacity - old_capacity / 3)) return true;
    size_t capacity = MAX(old_capacity, 1024);
    while (needed >= capacity - capacity / 3) capacity *= 2;
    struct path_slot *old = stacks->by_path, *slots = table_memory_new(capacity * sizeof *slots);
    if (!slots) return false;
    stacks->by_path = slots;
    stacks->path_capacity = capacity;
    for (size_t index = 0; index < old_capacity; index++)
        if (old[index].number) *path_probe(stacks, old[index]) = old[index];
    table_memory_free(old, old_capacity * sizeof *old);
    return true;
}

// Finds the longest part of the path that is known, and adds the rest, for which there is room.
static uint32_t path_node(struct stacks *stacks, uint32_t base, const struct path_slot *steps,
                          size_t count) {
    uint32_t node = 0;
    size_t known = count;
    for (; known && !(node = path_probe(stacks, steps[known - 1])->number); known--)
        if (known == count)
            for (size_t index = 0; index < MIN(count, 8); index++)
                prefetch(path_home(stacks, steps[count - 1 - index].first));
    if (!known) node = base;
    for (const struct path_slot *step = steps + known; step < steps + count; step++) {
        if (!ARRAY_PUSH(&stacks->nodes, (struct stack_node){node, step->number}))
            return stacks_fail(stacks);
        node = (uint32_t)stacks->nodes.count - 1;
        *path_probe(stacks, *step) = (struct path_slot){step->first, step->second, node};
    }
    return node;
}

static bool steps_reserve(struct stacks *stacks, size_t more) {
    while (stacks->steps.capacity - stacks->steps.count < more)
        if (!array_grow(&stacks->steps.items, &stacks->steps.capacity, sizeof(struct path_slot)))
            return false;
    return true;
}

// Appends a step for each frame of a sample, outermost first.
static bool steps_add(struct stacks *stacks, uint32_t base, const perfclock_row *row) {
    struct call own = row_call(row);
    struct calls calls = row_calls(row);
    if (!calls.count && row->has & PERFCLOCK_HAS_IP) calls = (struct calls){&own, 1};
    if (!steps_reserve(stacks, calls.count)) return false;
    struct path_slot step = step_at(base);
    size_t count = stacks->steps.count;
    for (size_t index = calls.count; index--;) {
        struct call call = calls.items[index];
        const struct map_slot *slot = map_find(&stacks->by_call, call.address, call_key(row, call));
        uint64_t frames = LIKELY(slot) ? slot->number : call_resolve(stacks, row, call);
        stacks->steps.items[count++] = step = step_after(step, (uint32_t)frames);
        for (size_t end = frames >> 32; UNLIKELY(end) && stacks->runs.items[--end];) {
            stacks->steps.count = count;
            if (!steps_reserve(stacks, index + 1)) return false;
            stacks->steps.items[count++] = step = step_after(step, stacks->runs.items[end]);
        }
    }
    stacks->steps.count = count;
    if (stacks->by_path) prefetch(path_home(stacks, step.first));
    return !stacks->failed;
}

static bool add_some(struct stacks *stacks, const perfclock_row *rows, size_t count,
                     uint32_t *nodes) {
    if (UNLIKELY(stacks->by_call.count + stacks->runs.count >= CALLS_LIMIT)) {
        map_clear(&stacks->by_call);
        stacks->runs.count = 0;
    }
    for (const perfclock_row *row = rows; row < rows + count; row++) {
        if (!row_is_sample(row)) continue;
        map_prefetch(&stacks->by_call, row->ip, call_key(row, row_call(row)));
        for (uint32_t at = 0; at < MIN(row->size, 256U); at += 64) prefetch(row->record + at);
    }
    size_t starts[STACKS_IN_HAND + 1] = {0};
    stacks->steps.count = 0;
    for (size_t index = 0; index < count; index++) {
        if (!steps_add(stacks, nodes[index], &rows[index])) return false;
        starts[index + 1] = stacks->steps.count;
    }
    if (!stacks->steps.count) return true;
    if (!paths_reserve(stacks, stacks->steps.count)) return false;
    for (size_t index = 0; index < count; index++)
        nodes[index] = path_node(stacks, nodes[index], stacks->steps.items + starts[index],
                                 starts[index + 1] - starts[index]);
    return true;
}

void stacks_add_all(struct stacks *stacks, const perfclock_row *rows, size_t count,
                    uint32_t *nodes) {
    for (size_t done = 0; done < count && !stacks->failed; done += STACKS_IN_HAND)
        if (!add_some(stacks, rows + done, MIN(count - done, STACKS_IN_HAND), nodes + done))
            stacks_fail(stacks);
}

uint32_t stacks_add(struct stacks *stacks, uint32_t base, const perfclock_row *row) {
    stacks_add_all(stacks, row, 1, &base);
    return base;
}

uint32_t stacks_add_label(struct stacks *stacks, uint32_t base, const char *text, size_t length) {
    struct stack_frame label = {.symbol = names_intern(&stacks->names, text, length)};
    uint32_t frame = label.symbol ? frame_intern(stacks, &label) : 0;
    if (!frame || !paths_reserve(stacks, 1)) return stacks_fail(stacks);
    struct path_slot step = step_after(step_at(base), frame);
    return path_node(stacks, base, &step, 1);
}
