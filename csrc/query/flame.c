#include "query/flame.h"

#include "stream/batch.h"
#include "stream/recording.h"

#include <stdio.h>
#include <stdlib.h>

perfclock_flame *perfclock_flame_new(const perfclock_key *keys, uint32_t count, bool by_object) {
    perfclock_flame *flame = calloc(1, sizeof *flame);
    if (!flame) return NULL;
    flame->stacks = stacks_new(by_object ? STACKS_BY_FUNCTION : STACKS_BY_NAME);
    bool made = flame->stacks;
    for (uint32_t index = 0; made && index < count; index++)
        made = ARRAY_PUSH(&flame->keys, keys[index]);
    if (made) return flame;
    perfclock_flame_free(flame);
    return NULL;
}

void perfclock_flame_free(perfclock_flame *flame) {
    if (!flame) return;
    thread_states_free(flame->states);
    stacks_free(flame->stacks);
    map_free(&flame->bases);
    free(flame->own.items);
    free(flame->places.items);
    free(flame->keys.items);
    free(flame->boxes.items);
    free(flame);
}

// ---- Counting ----

// Whose stack it is. What is unknown is NULL or -1.
struct owner {
    const perfclock_name *host, *comm;
    int32_t pid, tid, cpu;
    uint16_t origin;
};

static uint32_t add_text(perfclock_flame *flame, uint32_t base, const char *text) {
    return stacks_add_label(flame->stacks, base, text, strlen(text));
}

static uint32_t add_name(perfclock_flame *flame, uint32_t base, const perfclock_name *name) {
    if (!name || !name->length) return add_text(flame, base, "[unknown]");
    return stacks_add_label(flame->stacks, base, name->text, name->length);
}

static uint32_t add_number(perfclock_flame *flame, uint32_t base, const char *what, int32_t id) {
    char text[32];
    snprintf(text, sizeof text, id < 0 ? "%s ?" : "%s %d", what, id);
    return add_text(flame, base, text);
}

static uint32_t add_labels(perfclock_flame *flame, const struct owner *owner) {
    uint32_t node = STACKS_ROOT;
    ARRAY_EACH (key, &flame->keys) {
        switch (*key) {
        case PERFCLOCK_KEY_HOST: node = add_name(flame, node, owner->host); break;
        case PERFCLOCK_KEY_PID: node = add_number(flame, node, "pid", owner->pid); break;
        case PERFCLOCK_KEY_TID: node = add_number(flame, node, "tid", owner->tid); break;
        case PERFCLOCK_KEY_CPU: node = add_number(flame, node, "cpu", owner->cpu); break;
        default: node = add_name(flame, node, owner->comm);
        }
    }
    return node;
}

static inline uint32_t base_of(perfclock_flame *flame, struct owner owner) {
    uint64_t first = (uint64_t)(owner.comm ? owner.comm->id : 0) << 32 | (uint32_t)owner.pid;
    uint64_t second =
        (uint64_t)owner.origin << 48 | (uint64_t)(uint16_t)owner.cpu << 32 | (uint32_t)owner.tid;
    struct map_slot *slot = map_find(&flame->bases, first, second);
    if (LIKELY(slot)) return (uint32_t)slot->number;
    uint32_t node = add_labels(flame, &owner);
    slot = map_insert(&flame->bases, first, second);
    if (slot) slot->number = node;
    return node;
}

static inline uint32_t base_of_row(perfclock_flame *flame, const perfclock_row *row) {
    struct owner owner = {
        row->event->recording->host, row->comm, row->pid, row->tid, row->cpu, row->origin};
    return base_of(flame, owner);
}

static bool tally_every_node(perfclock_flame *flame) {
    while (flame->own.count < flame->stacks->nodes.count && !flame->failed)
        flame->failed = !ARRAY_PUSH(&flame->own, (struct tally){0});
    return !flame->failed && !flame->stacks->failed;
}

static inline uint32_t count_in(perfclock_flame *flame, uint32_t node, uint64_t weight) {
    if (UNLIKELY(node >= flame->own.count) && !tally_every_node(flame)) return STACKS_ROOT;
    flame->own.items[node].weight += weight;
    flame->own.items[node].count++;
    return node;
}

void flame_add_samples(perfclock_flame *flame, const perfclock_row *rows, size_t count,
                       uint32_t *nodes) {
    for (size_t index = 0; index < count; index++) nodes[index] = base_of_row(flame, &rows[index]);
    stacks_add_all(flame->stacks, rows, count, nodes);
    if (!tally_every_node(flame)) return;
    for (size_t index = 0; index < count; index++) prefetch(&flame->own.items[nodes[index]]);
    for (size_t index = 0; index < count; index++)
        count_in(flame, nodes[index], rows[index].period);
}

bool flame_intern_stack(perfclock_flame *flame, const perfclock_row *row, uint64_t *stack) {
    *stack = stacks_add(flame->stacks, base_of_row(flame, row), row);
    return !flame->stacks->failed;
}

uint32_t flame_add_blocked(perfclock_flame *flame, const struct thread_interval *interval,
                           const perfclock_recording *recording) {
    struct owner owner = {recording->host, interval->comm, interval->pid,
                          interval->tid,   interval->cpu,  interval->origin};
    uint32_t node = interval->stack ? (uint32_t)interval->stack
                                    : add_text(flame, base_of(flame, owner), "[no stack]");
    return count_in(flame, node, interval->to_ns - interval->from_ns);
}

static bool on_interval(void *context, const struct thread_interval *interval) {
    perfclock_flame *flame = context;
    if (interval->state == PERFCLOCK_STATE_BLOCKED)
        flame_add_blocked(flame, interval, flame->inputs[interval->origin].recording);
    return !flame->failed;
}

static bool on_stack(void *context, const perfclock_row *row, uint64_t *stack) {
    return flame_intern_stack(context, row, stack);
}

bool perfclock_flame_count_blocked(perfclock_flame *flame, const perfclock_input *inputs,
                                   uint32_t count) {
    flame->inputs = inputs;
    flame->states =
        thread_states_new(inputs, count, (struct thread_listener){flame, on_interval, on_stack});
    return flame->states;
}

bool perfclock_flame_add(perfclock_flame *flame, const perfclock_batch *batch) {
    if (flame->states) return thread_states_add(flame->states, batch);
    uint32_t nodes[BATCH_ROWS];
    flame_add_samples(flame, batch->rows, batch->count, nodes);
    return !flame->failed && !flame->stacks->failed;
}

// ---- Order ----

static int compare_frames(const void *left, const void *right, void *frames) {
    const struct stack_frame *first = (struct stack_frame *)frames + *(const uint32_t *)left;
    const struct stack_frame *second = (struct stack_frame *)frames + *(const uint32_t *)right;
    int order = strcmp(first->symbol->text, second->symbol->text);
    if (order) return order;
    return strcmp(first->object ? first->object->text : "",
                  second->object ? second->object->text : "");
}

// Lists all nodes but the root by the names of their frames. `starts` has a zero for each frame.
static void sort_nodes(const struct stacks *stacks, uint32_t *frames, uint32_t *starts,
                       uint32_t *sorted) {
    const struct stack_node *nodes = stacks->nodes.items;
    size_t frame_count = stacks->frames.count - 1;
    for (uint32_t index = 0; index < frame_count; index++) frames[index] = index + 1;
    qsort_r(frames, frame_count, sizeof *frames, compare_frames, stacks->frames.items);
    for (size_t node = 1; node < stacks->nodes.count; node++) starts[nodes[node].frame]++;
    for (uint32_t index = 0, start = 0; index < frame_count; index++) {
        uint32_t uses = starts[frames[index]];
        starts[frames[index]] = start;
        start += uses;
    }
    for (uint32_t node = 1; node < stacks->nodes.count; node++)
        sorted[starts[nodes[node].frame]++] = node;
}

// How many places a node and those below it take, and how far after its parent's its own comes.
struct branch {
    uint32_t size, offset;
};

// Arithmetic over whole arrays, where a walk of the tree would wait for memory at every node.
static void place_nodes(perfclock_flame *flame, const uint32_t *sorted, struct branch *branches,
                        uint32_t *taken) {
    const struct stack_node *nodes = flame->stacks->nodes.items;
    uint32_t count = (uint32_t)flame->stacks->nodes.count;
    for (uint32_t node = count; --node;) {
        branches[node].size += branches[node].size || flame->own.items[node].count;
        branches[nodes[node].parent].size += branches[node].size;
    }
    for (const uint32_t *node = sorted; node < sorted + count - 1; node++) {
        branches[*node].offset = taken[nodes[*node].parent] + 1;
        taken[nodes[*node].parent] += branches[*node].size;
    }
    uint32_t *depths = taken;
    depths[STACKS_ROOT] = 0;
    for (uint32_t node = 1; node < count; node++) {
        uint32_t place = branches[node].offset += branches[nodes[node].parent].offset;
        depths[node] = depths[nodes[node].parent] + 1;
        if (branches[node].size)
            flame->places.items[place] = (struct flame_place){node, depths[node]};
    }
    flame->places.count = branches[STACKS_ROOT].size + 1;
}

bool perfclock_flame_finish(perfclock_flame *flame) {
    if ((flame->states && !thread_states_finish(flame->states)) || !tally_every_node(flame))
        return false;
    stacks_seal(flame->stacks);
    size_t nodes = flame->stacks->nodes.count, frames = flame->stacks->frames.count;
    uint32_t *numbers = calloc(2 * nodes + 2 * frames, sizeof *numbers);
    struct branch *branches = calloc(nodes, sizeof *branches);
    flame->places.items = calloc(nodes, sizeof *flame->places.items);
    bool made = numbers && branches && flame->places.items;
    if (made) {
        sort_nodes(flame->stacks, numbers + 2 * nodes, numbers + 2 * nodes + frames, numbers);
        place_nodes(flame, numbers, branches, numbers + nodes);
    }
    free(numbers);
    free(branches);
    return made;
}

// ---- Boxes ----

perfclock_tint frame_tint(const struct stack_frame *frame) {
    uint8_t kind = !frame->object    ? PERFCLOCK_TINT_LABEL
                   : frame->kernel   ? PERFCLOCK_TINT_KERNEL
                   : frame->resolved ? PERFCLOCK_TINT_USER
                                     : PERFCLOCK_TINT_UNKNOWN;
    uint64_t hash = frame->symbol ? hash_bytes(frame->symbol->text, frame->symbol->length) : 0;
    return (perfclock_tint){kind, hash % PERFCLOCK_SHADES};
}

// `totals` is by node, and includes what lies below.
static bool lay_out(perfclock_flame *flame, const struct tally *totals, uint64_t *starts,
                    double least_share) {
    double least = least_share * (double)totals[STACKS_ROOT].weight;
    ARRAY_EACH (place, &flame->places) {
        struct tally total = totals[place->node];
        uint64_t start = starts[place->depth + 1] = starts[place->depth];
        starts[place->depth] += total.weight;
        if (place->depth && (!total.weight || (double)total.weight < least)) continue;
        const struct stack_frame *frame = stacks_frame(flame->stacks, place->node);
        perfclock_box box = {frame->symbol, frame->object,    start, total.weight, total.count,
                             place->depth,  frame_tint(frame)};
        if (!ARRAY_PUSH(&flame->boxes, box)) return false;
    }
    return true;
}

const perfclock_box *perfclock_flame_boxes(perfclock_flame *flame, double least_share,
                                           uint32_t *count) {
    size_t nodes = flame->own.count;
    struct tally *totals = malloc(nodes * sizeof *totals);
    uint64_t *starts = calloc(nodes + 1, sizeof *starts); // by depth
    bool made = totals && starts;
    flame->boxes.count = 0;
    if (made) {
        memcpy(totals, flame->own.items, nodes * sizeof *totals);
        for (size_t node = nodes; --node;) {
            struct tally *parent = &totals[flame->stacks->nodes.items[node].parent];
            parent->weight += totals[node].weight;
            parent->count += totals[node].count;
        }
        made = lay_out(flame, totals, starts, least_share);
    }
    free(totals);
    free(starts);
    *count = (uint32_t)flame->boxes.count;
    return made ? flame->boxes.items : NULL;
}

uint64_t perfclock_flame_count(const perfclock_flame *flame) {
    uint64_t count = 0;
    ARRAY_EACH (tally, &flame->own) count += tally->count;
    return count;
}
