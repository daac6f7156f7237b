// Adds up the intervals of threads: by state, by the CPU that ran them and by the stack that
// blocked.
#include "query/stacks.h"
#include "query/thread_states.h"

#include <stdlib.h>

struct perfclock_threads {
    struct thread_states *states;
    struct stacks *stacks;
    ARRAY(perfclock_thread) threads;
    ARRAY(perfclock_stay) stays;
    struct map by_place; // (thread, place and whether blocked) -> stay + 1
};

static bool add_stay(perfclock_threads *threads, perfclock_stay stay, uint64_t length_ns) {
    struct map_slot *slot =
        map_insert(&threads->by_place, stay.thread, (uint64_t)stay.place << 1 | stay.blocked);
    if (!slot || (!slot->number && !ARRAY_PUSH(&threads->stays, stay))) return false;
    if (!slot->number) slot->number = threads->stays.count;
    threads->stays.items[slot->number - 1].count++;
    threads->stays.items[slot->number - 1].total_ns += length_ns;
    return true;
}

static bool add_interval(void *context, const struct thread_interval *interval) {
    perfclock_threads *threads = context;
    while (threads->threads.count <= interval->thread)
        if (!ARRAY_PUSH(&threads->threads, (perfclock_thread){0})) return false;
    perfclock_thread *thread = &threads->threads.items[interval->thread];
    uint64_t length_ns = interval->to_ns - interval->from_ns;
    thread->comm = interval->comm;
    thread->pid = interval->pid;
    thread->tid = interval->tid;
    thread->origin = interval->origin;
    thread->listed = true;
    thread->state_ns[interval->state] += length_ns;

    perfclock_stay stay = {interval->thread, .place = (uint32_t)interval->cpu};
    if (interval->state == PERFCLOCK_STATE_RUNNING)
        return interval->cpu < 0 || add_stay(threads, stay, length_ns);
    if (interval->state != PERFCLOCK_STATE_BLOCKED) return true;
    stay.place = (uint32_t)interval->stack;
    stay.blocked = true;
    if (length_ns > thread->longest.inside_ns)
        thread->longest = (perfclock_wait){interval->began_ns, interval->ended_ns, length_ns,
                                           stay.place, interval->uninterruptible};
    return add_stay(threads, stay, length_ns);
}

static bool intern_stack(void *context, const perfclock_row *row, uint64_t *stack) {
    perfclock_threads *threads = context;
    *stack = stacks_add(threads->stacks, STACKS_ROOT, row);
    return !threads->stacks->failed;
}

perfclock_threads *perfclock_threads_new(const perfclock_input *inputs, uint32_t count) {
    perfclock_threads *threads = calloc(1, sizeof *threads);
    if (!threads) return NULL;
    threads->stacks = stacks_new(STACKS_BY_FUNCTION);
    threads->states = thread_states_new(
        inputs, count, (struct thread_listener){threads, add_interval, intern_stack});
    return threads->stacks && threads->states ? threads : (perfclock_threads_free(threads), NULL);
}

void perfclock_threads_free(perfclock_threads *threads) {
    if (!threads) return;
    thread_states_free(threads->states);
    stacks_free(threads->stacks);
    free(threads->threads.items);
    free(threads->stays.items);
    map_free(&threads->by_place);
    free(threads);
}

bool perfclock_threads_add(perfclock_threads *threads, const perfclock_batch *batch) {
    return thread_states_add(threads->states, batch);
}

bool perfclock_threads_finish(perfclock_threads *threads, perfclock_thread_totals *totals) {
    if (!thread_states_finish(threads->states)) return false;
    *totals =
        (perfclock_thread_totals){threads->threads.items, threads->stays.items,
                                  (uint32_t)threads->threads.count, (uint32_t)threads->stays.count};
    return true;
}

void perfclock_threads_window(const perfclock_threads *threads, uint32_t origin,
                              uint64_t *ends_ns) {
    thread_states_window(threads->states, origin, &ends_ns[0], &ends_ns[1]);
}

void perfclock_threads_frame(const perfclock_threads *threads, uint32_t stack,
                             perfclock_stack_frame *frame) {
    const struct stack_frame *found = stacks_frame(threads->stacks, stack);
    *frame = (perfclock_stack_frame){found->symbol, found->object, found->kernel,
                                     threads->stacks->nodes.items[stack].parent};
}
