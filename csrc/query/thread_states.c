#include "query/thread_states.h"

#include "query/losses.h"
#include "query/scheduling.h"
#include "stream/recording.h"
#include "stream/row.h"

#include <stdlib.h>

// A thread can still be sampled this long after the tracepoint of its switch, and can still run
// this long after the record of its exit.
#define SWITCH_LASTS_NS (NS_PER_SECOND / 1000)
#define EXIT_LASTS_NS NS_PER_SECOND

// What the samples that come just before a switch record said.
struct departure {
    uint64_t stack;
    bool announced, traced, preempted, uninterruptible, woken;
};

struct thread {
    struct thread_interval now; // the open interval, whose `began_ns` is 0 until something is seen
    uint64_t sure_ns;           // until when its state is known to have held
    struct departure departure;
    bool exited;
};

// One recording.
struct machine {
    const perfclock_input *input;
    struct map threads;       // tid -> thread
    struct map by_outside_id; // the same, by what tracepoints call them in a PID namespace
    ARRAY(struct scheduling_plan) plans; // for each event
    struct map by_cpu;                   // -> the thread that was last seen on it
    bool has_switch_records, has_switch_tracepoint, has_wakes;
    struct losses losses;
    uint64_t from_ns, to_ns;    // the window; 0 and UINT64_MAX leave an end open
    uint64_t start_ns, last_ns; // of its records so far
    struct clock_piece clock;
};

struct thread_states {
    struct thread_listener listener;
    struct arena arena;
    uint32_t thread_count, count;
    bool failed;
    struct machine machines[];
};

// ---- Intervals ----

// Filters judge an interval as they would the switch that began it.
static bool interval_passes(const perfclock_input *input, const struct thread_interval *interval) {
    if (!input->filter_count) return true;
    perfclock_row row = {
        .time_ns = interval->from_ns,
        .wall_ns = interval->from_wall_ns,
        .event = input->recording->events.items[0],
        .comm = interval->comm,
        .pid = interval->pid,
        .tid = interval->tid,
        .cpu = interval->cpu,
        .type = RECORD_SWITCH,
        .has = PERFCLOCK_HAS_TIME | PERFCLOCK_HAS_TASK |
               (interval->cpu >= 0 ? PERFCLOCK_HAS_CPU : 0) |
               (interval->from_wall_ns ? PERFCLOCK_HAS_WALL : 0),
    };
    return input_filters_pass(input, &row);
}

// Ends the open interval, and begins one in `state`. `seen` is whether a record marks that moment.
static void thread_enter(struct thread_states *states, struct thread *thread, perfclock_state state,
                         uint64_t time_ns, bool seen) {
    struct thread_interval *now = &thread->now;
    struct machine *machine = &states->machines[now->origin];
    now->from_ns = MAX(now->from_ns, machine->from_ns ? machine->from_ns : machine->start_ns);
    now->to_ns = MIN(time_ns, machine->to_ns);
    now->ended_ns = seen ? time_ns : 0;
    if (now->from_ns < now->to_ns && !thread->exited) {
        const struct reference *reference = &machine->input->recording->reference;
        reference_convert(reference, &machine->clock, now->from_ns, &now->from_wall_ns);
        reference_convert(reference, &machine->clock, now->to_ns, &now->to_wall_ns);
        if (interval_passes(machine->input, now))
            states->failed |= !states->listener.interval(states->listener.context, now);
    }
    now->from_ns = thread->sure_ns = time_ns;
    now->began_ns = now->ended_ns;
    now->state = state;
    now->stack = 0;
    now->uninterruptible = false;
}

// Brings a thread up to a time. Its state holds, unless records may have been lost meanwhile.
static void thread_advance(struct thread_states *states, struct thread *thread, uint64_t time_ns) {
    const struct losses *losses = &states->machines[thread->now.origin].losses;
    if (LIKELY(!losses->all.count) || thread->now.state == PERFCLOCK_STATE_UNKNOWN) return;
    int32_t cpu = thread->now.state == PERFCLOCK_STATE_RUNNING ? thread->now.cpu : -1;
    uint64_t doubt_ns = losses_first_doubt(losses, cpu, thread->sure_ns, time_ns);
    if (doubt_ns >= time_ns) return;
    thread_enter(states, thread, PERFCLOCK_STATE_UNKNOWN, doubt_ns, false);
    thread->departure = (struct departure){0};
}

// Takes in that a thread was in `state` just before a time. If it has not switched since the
// recording began, it was so all along.
static void thread_was(struct thread_states *states, struct thread *thread, perfclock_state state,
                       uint64_t time_ns) {
    const struct machine *machine = &states->machines[thread->now.origin];
    if (!thread->sure_ns && machine->has_switch_records)
        thread_enter(states, thread, state, machine->start_ns, false);
    thread_advance(states, thread, time_ns);
}

// Takes in a record that the thread's state cannot lead to: one between them is missing.
static void thread_doubt(struct thread_states *states, struct thread *thread) {
    if (thread->now.state != PERFCLOCK_STATE_UNKNOWN)
        thread_enter(states, thread, PERFCLOCK_STATE_UNKNOWN, thread->sure_ns, false);
}

// ---- Transitions ----

// A CPU runs one thread at a time. Returns whether another had it before.
static bool thread_takes_cpu(struct thread_states *states, struct thread *thread, int32_t cpu) {
    if (cpu < 0) return false;
    struct map_slot *slot =
        map_insert(&states->machines[thread->now.origin].by_cpu, (uint32_t)cpu, 0);
    if (!slot) return states->failed = true;
    struct thread *other = slot->pointer;
    slot->pointer = thread;
    if (!other || other == thread) return false;
    if (other->now.state == PERFCLOCK_STATE_RUNNING && other->now.cpu == cpu)
        thread_doubt(states, other);
    return true;
}

static void thread_arrives(struct thread_states *states, struct thread *thread, uint64_t time_ns,
                           int32_t cpu) {
    thread_advance(states, thread, time_ns);
    if (thread->now.state == PERFCLOCK_STATE_RUNNING) thread_doubt(states, thread);
    thread_takes_cpu(states, thread, cpu);
    thread_enter(states, thread, PERFCLOCK_STATE_RUNNING, time_ns, true);
    thread->now.cpu = cpu;
    thread->departure = (struct departure){0};
}

// A record shows the thread on a CPU. A mere sample may be taken in the middle of a switch.
static void thread_runs(struct thread_states *states, struct thread *thread,
                        const perfclock_row *row, bool certainly) {
    const struct machine *machine = &states->machines[row->origin];
    if (!machine->has_switch_records && !machine->has_switch_tracepoint) return;
    if (!thread->sure_ns) {
        thread->now.cpu = row->cpu;
        if (thread_takes_cpu(states, thread, row->cpu)) thread->sure_ns = row->time_ns;
    }
    thread_was(states, thread, PERFCLOCK_STATE_RUNNING, row->time_ns);
    if (thread->now.state != PERFCLOCK_STATE_RUNNING) {
        if (!certainly && thread->now.state != PERFCLOCK_STATE_UNKNOWN &&
            (machine->has_switch_records || row->time_ns < thread->sure_ns + SWITCH_LASTS_NS))
            return;
        thread_doubt(states, thread);
        thread_takes_cpu(states, thread, row->cpu);
        thread_enter(states, thread, PERFCLOCK_STATE_RUNNING, row->time_ns, false);
    }
    if (row->cpu >= 0) thread->now.cpu = row->cpu;
    thread->sure_ns = MAX(thread->sure_ns, row->time_ns);
}

static void thread_leaves(struct thread_states *states, struct thread *thread,
                          const perfclock_row *row) {
    thread_runs(states, thread, row, true);
    struct departure departure = thread->departure;
    thread->departure = (struct departure){0};
    bool preempted =
        departure.traced ? departure.preempted : row->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    perfclock_state state = preempted         ? PERFCLOCK_STATE_PREEMPTED
                            : departure.woken ? PERFCLOCK_STATE_RUNNABLE
                                              : PERFCLOCK_STATE_BLOCKED;
    thread_enter(states, thread, state, row->time_ns, true);
    if (state != PERFCLOCK_STATE_BLOCKED) return;
    thread->now.stack = departure.stack;
    thread->now.uninterruptible = departure.uninterruptible;
}

static void thread_wakes(struct thread_states *states, struct thread *thread, uint64_t time_ns) {
    thread_was(states, thread, PERFCLOCK_STATE_BLOCKED, time_ns);
    thread->departure.woken = thread->departure.announced;
    if (thread->now.state == PERFCLOCK_STATE_BLOCKED)
        thread_enter(states, thread, PERFCLOCK_STATE_RUNNABLE, time_ns, true);
}

static void thread_exits(struct thread_states *states, struct thread *thread, uint64_t time_ns) {
    thread_enter(states, thread, PERFCLOCK_STATE_UNKNOWN, time_ns, true);
    thread->exited = true;
}

// ---- Rows ----

static struct thread *thread_new(struct thread_states *states, const perfclock_row *row) {
    struct thread *thread = arena_allocate(&states->arena, sizeof *thread);
    struct map_slot *slot =
        thread ? map_insert(&states->machines[row->origin].threads, (uint32_t)row->tid, 0) : NULL;
    if (!slot) return states->failed = true, NULL;
    thread->now = (struct thread_interval){
        states->thread_count++,          row->origin, row->pid, row->tid, -1, row->comm,
        .state = PERFCLOCK_STATE_UNKNOWN};
    return slot->pointer = thread;
}

// When another thread than a process's first calls exec, it takes over the id of the first.
static void end_other_threads(struct thread_states *states, const perfclock_row *row) {
    MAP_EACH (slot, &states->machines[row->origin].threads) {
        struct thread *thread = slot->pointer;
        if (thread->now.pid == row->pid) thread_exits(states, thread, row->time_ns);
    }
}

// The living thread that a row is about; NULL for the idle task and the last moments of the dead.
static struct thread *thread_of(struct thread_states *states, const perfclock_row *row) {
    if (!(row->has & PERFCLOCK_HAS_TASK) || row->tid <= 0) return NULL;
    const struct machine *machine = &states->machines[row->origin];
    struct thread *thread = map_get(&machine->threads, (uint32_t)row->tid, 0);
    if (!thread) return thread_new(states, row);
    bool forked = row->type == RECORD_FORK && time_is_real(row->time_ns);
    if (LIKELY(!thread->exited && !forked)) return thread;
    bool executed = row->type == RECORD_COMM && row->misc & PERF_RECORD_MISC_COMM_EXEC;
    if (!forked && !executed && row->time_ns < thread->sure_ns + EXIT_LASTS_NS) return NULL;
    if (executed) end_other_threads(states, row);
    thread_doubt(states, thread);
    thread_exits(states, thread, row->time_ns);
    thread = thread_new(states, row);
    if (thread) thread->now.from_ns = thread->sure_ns = row->time_ns;
    return thread;
}

// Only threads with records of their own are followed: of others, tracepoints show mere glimpses.
static struct thread *thread_named(struct machine *machine, int32_t id) {
    struct map *threads =
        machine->by_outside_id.count ? &machine->by_outside_id : &machine->threads;
    struct thread *thread = map_get(threads, (uint32_t)id, 0);
    return thread && !thread->exited ? thread : NULL;
}

static void note_departure(struct thread_states *states, struct thread *thread,
                           const perfclock_row *row, struct scheduling scheduling) {
    struct machine *machine = &states->machines[row->origin];
    struct departure *departure = &thread->departure;
    departure->announced = true;
    if (scheduling.kind == SCHEDULING_SWITCH) {
        departure->traced = true;
        departure->preempted = scheduling.preempted;
        departure->uninterruptible = scheduling.uninterruptible;
        if (scheduling.thread != row->tid) {
            struct map_slot *slot =
                map_insert(&machine->by_outside_id, (uint32_t)scheduling.thread, 0);
            if (slot) slot->pointer = thread;
            states->failed |= !slot;
        }
    }
    const struct thread_listener *listener = &states->listener;
    if (listener->intern_stack && row->has & PERFCLOCK_HAS_STACK && !scheduling.preempted &&
        !departure->stack && row->time_ns < machine->to_ns)
        states->failed |= !listener->intern_stack(listener->context, row, &departure->stack);
}

static void add_sample(struct thread_states *states, const perfclock_row *row) {
    struct machine *machine = &states->machines[row->origin];
    struct scheduling scheduling = scheduling_read(&machine->plans.items[row->event->index], row);
    if (scheduling.kind == SCHEDULING_WAKE) { // the waker need not be a thread that is recorded
        struct thread *woken = thread_named(machine, scheduling.thread);
        if (woken) thread_wakes(states, woken, row->time_ns);
        return;
    }
    struct thread *thread = thread_of(states, row);
    if (thread) thread_runs(states, thread, row, scheduling.kind != SCHEDULING_NONE);
    if (thread && scheduling.kind != SCHEDULING_NONE)
        note_departure(states, thread, row, scheduling);
    if (scheduling.kind != SCHEDULING_SWITCH || machine->has_switch_records) return;
    if (thread) thread_leaves(states, thread, row);
    struct thread *next = thread_named(machine, scheduling.next_thread);
    if (next) thread_arrives(states, next, row->time_ns, row->cpu);
}

// An interval has one name, so a new name splits it.
static void thread_rename(struct thread_states *states, struct thread *thread,
                          const perfclock_row *row) {
    if (row->misc & PERF_RECORD_MISC_COMM_EXEC) thread_runs(states, thread, row, true);
    thread_advance(states, thread, row->time_ns);
    if (thread->now.state == PERFCLOCK_STATE_RUNNING && thread->now.comm != row->comm)
        thread_enter(states, thread, PERFCLOCK_STATE_RUNNING, row->time_ns, true);
    thread->now.comm = row->comm;
}

static void add_record(struct thread_states *states, const perfclock_row *row) {
    const struct machine *machine = &states->machines[row->origin];
    bool switches = row->type == RECORD_SWITCH || row->type == RECORD_SWITCH_CPU_WIDE;
    if (!switches && row->type != RECORD_COMM && row->type != RECORD_FORK &&
        row->type != RECORD_EXIT)
        return;
    struct thread *thread = thread_of(states, row);
    if (!thread) return;
    if (!time_is_real(row->time_ns)) { // it describes a thread that was there before
        if (row->comm) thread->now.comm = row->comm;
    } else if (switches && row->misc & PERF_RECORD_MISC_SWITCH_OUT) {
        thread_leaves(states, thread, row);
    } else if (switches) {
        thread_arrives(states, thread, row->time_ns, row->cpu);
    } else if (row->type == RECORD_COMM) {
        thread_rename(states, thread, row);
    } else if (row->type == RECORD_EXIT) {
        thread_runs(states, thread, row, true);
        thread_exits(states, thread, row->time_ns);
    } else {
        thread->now.from_ns = thread->now.began_ns = thread->sure_ns = row->time_ns;
        if (machine->has_switch_records || machine->has_switch_tracepoint)
            thread->now.state =
                machine->has_wakes ? PERFCLOCK_STATE_RUNNABLE : PERFCLOCK_STATE_PREEMPTED;
    }
}

// ---- The pass ----

// A stream's events and clock become known as it is read.
static bool machine_update(struct machine *machine) {
    const perfclock_recording *recording = machine->input->recording;
    while (machine->plans.count < recording->events.count) {
        const perfclock_event *event = recording->events.items[machine->plans.count];
        struct scheduling_plan plan = scheduling_plan(event);
        if (!ARRAY_PUSH(&machine->plans, plan)) return false;
        machine->has_switch_records |= event->attr->fields.context_switch;
        machine->has_switch_tracepoint |= plan.kind == SCHEDULING_SWITCH;
        machine->has_wakes |= plan.kind == SCHEDULING_WAKE;
    }
    input_window(machine->input, &machine->from_ns, &machine->to_ns);
    const struct survey *survey = &recording->survey;
    uint64_t active_ns = survey_first_activity(survey) ?: survey->greatest_key;
    if (!machine->from_ns && !machine->input->from_ns && survey->start_ns &&
        survey->start_ns + PERFCLOCK_LEAST_LULL_NS < active_ns)
        machine->from_ns = survey->start_ns;
    if (!machine->start_ns && survey_precedes_start(survey, active_ns))
        machine->start_ns = survey->start_ns;
    return true;
}

struct thread_states *thread_states_new(const perfclock_input *inputs, uint32_t count,
                                        struct thread_listener listener) {
    struct thread_states *states = calloc(1, sizeof *states + count * sizeof *states->machines);
    if (!states) return NULL;
    states->listener = listener;
    states->count = count;
    for (uint32_t origin = 0; origin < count; origin++) {
        struct machine *machine = &states->machines[origin];
        machine->input = &inputs[origin];
        machine->start_ns = inputs[origin].from_ns;
        if (!losses_foresee(&machine->losses, inputs[origin].recording) || !machine_update(machine))
            return thread_states_free(states), NULL;
        if (machine->has_switch_records && scheduling_was_stripped(inputs[origin].recording))
            machine->has_switch_records = false;
    }
    return states;
}

void thread_states_free(struct thread_states *states) {
    if (!states) return;
    for (struct machine *machine = states->machines; machine < states->machines + states->count;
         machine++) {
        map_free(&machine->threads);
        map_free(&machine->by_outside_id);
        map_free(&machine->by_cpu);
        free(machine->plans.items);
        losses_free(&machine->losses);
    }
    arena_free(&states->arena);
    free(states);
}

// A recorder first describes what was there before, and may put any time on that.
static bool shows_activity(const perfclock_row *row) {
    return row_is_sample(row) || row->type == RECORD_SWITCH ||
           row->type == RECORD_SWITCH_CPU_WIDE ||
           (row->type == RECORD_COMM && row->misc & PERF_RECORD_MISC_COMM_EXEC);
}

bool thread_states_add(struct thread_states *states, const perfclock_batch *batch) {
    for (uint32_t index = 0; index < batch->count && !states->failed; index++) {
        perfclock_row row = batch->rows[index];
        struct machine *machine = &states->machines[row.origin];
        if ((!index || row.event->index >= machine->plans.count) && !machine_update(machine))
            return false;
        if (!machine->start_ns && !shows_activity(&row)) row.time_ns = 0;
        if (time_is_real(row.time_ns)) {
            machine->last_ns = row.time_ns = MAX(machine->last_ns, row.time_ns); // it may be late
            if (!machine->start_ns) machine->start_ns = row.time_ns;
            if (!losses_note(&machine->losses, &row)) return false;
        }
        if (!row_is_sample(&row))
            add_record(states, &row);
        else if (time_is_real(row.time_ns))
            add_sample(states, &row);
    }
    return !states->failed;
}

bool thread_states_finish(struct thread_states *states) {
    for (struct machine *machine = states->machines; machine < states->machines + states->count;
         machine++) {
        // A stream is read only to the window's end, but may be known to have gone on.
        uint64_t known_ns = machine->input->recording->survey.greatest_key;
        uint64_t end_ns = MAX(machine->last_ns, MIN(known_ns, machine->to_ns));
        if (machine->input->to_ns) end_ns = machine->input->to_ns;
        if (!machine->start_ns) machine->start_ns = end_ns;
        if (machine->to_ns == UINT64_MAX) machine->to_ns = end_ns;
        MAP_EACH (slot, &machine->threads) {
            struct thread *thread = slot->pointer;
            thread_advance(states, thread, end_ns);
            if (thread->now.state != PERFCLOCK_STATE_UNKNOWN)
                thread_enter(states, thread, PERFCLOCK_STATE_UNKNOWN, end_ns, false);
            thread_enter(states, thread, PERFCLOCK_STATE_UNKNOWN, machine->to_ns, false);
        }
    }
    return !states->failed;
}

void thread_states_window(const struct thread_states *states, uint32_t origin, uint64_t *from_ns,
                          uint64_t *to_ns) {
    const struct machine *machine = &states->machines[origin];
    *from_ns = machine->from_ns ? machine->from_ns : machine->start_ns;
    *to_ns = MAX(machine->to_ns, *from_ns);
}
