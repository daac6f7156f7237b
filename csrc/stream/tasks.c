#include "stream/tasks.h"

#include "format/task_record.h"

#include <stdlib.h>

// A thread is still sampled for a moment after its EXIT record, so it is forgotten only later.
#define EXIT_GRACE_NS (2 * NS_PER_SECOND)
enum { EXITS_BETWEEN_SWEEPS = 256 };

static void process_drop_space(struct process *process) {
    space_release(process->space);
    process->space = NULL;
    process->held_by = 0;
}

struct space *process_renew_space(struct tasks *tasks, struct process *process,
                                  bool in_user_space) {
    if (process->in_exec && in_user_space) {
        mappings_clear(&process->mappings);
        process->mappings = process->after_exec;
        process->after_exec = (struct mappings){0};
        process->in_exec = false;
    }
    process_drop_space(process);
    return process->space = space_new(&process->mappings, &tasks->kernel);
}

static void process_leave(struct tasks *tasks, struct process *process) {
    if (!process || --process->threads) return;
    struct map_slot *slot = map_find(&tasks->processes_by_pid, (uint32_t)process->pid, 0);
    if (slot && slot->pointer == process) map_remove(&tasks->processes_by_pid, slot);
    process_drop_space(process);
    mappings_clear(&process->mappings);
    mappings_clear(&process->after_exec);
    free(process);
}

// The process that has this pid now, with one more thread; or with `fresh`, a new one that takes
// it.
static struct process *process_join(struct tasks *tasks, int32_t pid, bool fresh) {
    struct map_slot *slot = map_insert(&tasks->processes_by_pid, (uint32_t)pid, 0);
    if (!slot) return NULL;
    struct process *process = slot->pointer && !fresh ? slot->pointer : calloc(1, sizeof *process);
    if (!process) return NULL;
    const struct version *past =
        process->threads || fresh
            ? NULL
            : history_before(tasks->reads, HISTORY_PROCESS, pid, tasks->resumed_at);
    if (past) {
        process->mappings = mappings_copy(&past->mappings);
        process->after_exec = mappings_copy(&past->after_exec);
        process->in_exec = past->in_exec;
    }
    process->pid = pid;
    process->threads++;
    return slot->pointer = process;
}

// Gives the tid to a new, nameless thread.
static struct task *task_start(struct tasks *tasks, int32_t pid, int32_t tid, bool new_process) {
    struct map_slot *slot = map_insert(&tasks->by_tid, (uint32_t)tid, 0);
    if (slot && !slot->pointer) slot->pointer = calloc(1, sizeof(struct task));
    struct task *task = slot ? slot->pointer : NULL;
    struct process *process = task ? process_join(tasks, pid, new_process) : NULL;
    if (!process) return NULL;
    process_leave(tasks, task->process);
    *task = (struct task){.process = process, .pid = pid, .tid = tid};
    if (!tid) task->comm = names_intern_string(tasks->names, "swapper");
    return task;
}

void tasks_resume(struct tasks *tasks, const struct history *history, uint64_t key) {
    const struct version *kernel = history_before(history, HISTORY_KERNEL, 0, key);
    if (kernel) tasks->kernel = mappings_copy(&kernel->mappings);
    tasks->reads = history;
    tasks->resumed_at = key;
}

struct task *tasks_find(struct tasks *tasks, int32_t tid) {
    struct task *task = map_get(&tasks->by_tid, (uint32_t)tid, 0);
    const struct version *past =
        task ? NULL : history_before(tasks->reads, HISTORY_THREAD, tid, tasks->resumed_at);
    if (past && (task = task_start(tasks, past->pid, tid, false))) task->comm = past->comm;
    return task;
}

struct task *tasks_add(struct tasks *tasks, int32_t pid, int32_t tid) {
    struct task *known = tasks_find(tasks, tid);
    if (known && (known->pid == pid || pid == -1)) return known;
    // A thread that was first seen without its pid is still the same one.
    const perfclock_name *comm = known && known->pid == -1 ? known->comm : NULL;
    struct task *task = task_start(tasks, pid, tid, false);
    if (task && comm) task->comm = comm;
    return task;
}

// Notes a change to a thread or its process. False if there is none, for want of memory.
static bool task_changed(struct tasks *tasks, const struct task *task, uint64_t key) {
    if (!task || !tasks->writes) return task;
    const struct process *process = task->process;
    struct version thread = {key, task->comm, task->pid, .in_exec = false};
    struct version whole = {key, .in_exec = process->in_exec, process->mappings,
                            process->after_exec};
    return history_add(tasks->writes, HISTORY_THREAD, task->tid, &thread) &&
           history_add(tasks->writes, HISTORY_PROCESS, task->pid, &whole);
}

static bool kernel_add(struct tasks *tasks, const struct mapping *mapping, uint64_t key) {
    return mappings_add(&tasks->kernel, mapping) &&
           (!tasks->writes || history_add(tasks->writes, HISTORY_KERNEL, 0,
                                          &(struct version){key, .mappings = tasks->kernel}));
}

static void task_free(struct tasks *tasks, struct task *task) {
    if (task) process_leave(tasks, task->process);
    free(task);
}

void tasks_free(struct tasks *tasks) {
    MAP_EACH (slot, &tasks->by_tid) task_free(tasks, slot->pointer);
    map_free(&tasks->by_tid);
    map_free(&tasks->processes_by_pid);
    mappings_clear(&tasks->kernel);
    free(tasks->exits.items);
}

static bool apply_comm(struct tasks *tasks, const struct comm_record *comm, uint64_t key) {
    struct task *task = tasks_get(tasks, comm->pid, comm->tid);
    if (!task) return false;
    task->comm = names_intern(tasks->names, comm->name.start, comm->name.length);
    if (comm->exec) {
        task->exited = 0; // a thread that calls exec takes over its leader's tid
        task->process->in_exec = task->process->mappings.root;
        mappings_clear(&task->process->after_exec);
    }
    return task->comm && task_changed(tasks, task, key);
}

// A FORK that the recorder made up for a process already running says nothing of its mappings.
static bool apply_fork(struct tasks *tasks, const struct fork_record *fork, bool made_up,
                       uint64_t key) {
    const struct task *parent = tasks_find(tasks, fork->parent_tid);
    const perfclock_name *comm = parent && parent->pid == fork->parent_pid ? parent->comm : NULL;
    bool new_process = fork->pid != fork->parent_pid && fork->pid == fork->tid;
    struct mappings inherited = {0};
    if (new_process && !made_up) {
        struct process *origin = process_join(tasks, fork->parent_pid, false);
        if (!origin) return false;
        inherited = mappings_copy(origin->in_exec ? &origin->after_exec : &origin->mappings);
        process_leave(tasks, origin);
    }

    struct task *task = task_start(tasks, fork->pid, fork->tid, new_process);
    if (task && comm) task->comm = comm;
    if (task && new_process)
        task->process->mappings = inherited;
    else
        mappings_clear(&inherited);
    return task_changed(tasks, task, key);
}

static void tasks_sweep(struct tasks *tasks, uint64_t key) {
    size_t swept = 0;
    ARRAY_EACH (exit, &tasks->exits) {
        if (exit->key + EXIT_GRACE_NS > key) break;
        swept++;
        struct map_slot *slot = map_find(&tasks->by_tid, (uint32_t)exit->tid, 0);
        struct task *task = slot ? slot->pointer : NULL;
        if (!task || task->exited != exit->number) continue;
        map_remove(&tasks->by_tid, slot);
        task_free(tasks, task);
    }
    struct task_exit *exits = tasks->exits.items;
    tasks->exits.count -= swept;
    if (swept) memmove(exits, exits + swept, tasks->exits.count * sizeof *exits);
}

static bool apply_exit(struct tasks *tasks, const struct fork_record *exit, uint64_t key) {
    struct task *task = map_get(&tasks->by_tid, (uint32_t)exit->tid, 0);
    if (!task) return true;
    uint64_t number = task->exited = ++tasks->exit_count;
    if (number % EXITS_BETWEEN_SWEEPS == 0) tasks_sweep(tasks, key);
    return ARRAY_PUSH(&tasks->exits, (struct task_exit){exit->tid, number, key});
}

static bool apply_mmap(struct tasks *tasks, const struct mmap_record *mmap, unsigned mode,
                       uint64_t key) {
    if (mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER) return true;
    struct mapping_origin origin = {
        .path = mmap->path,
        .start = mmap->start,
        .size = mmap->size,
        .file_offset = mmap->file_offset,
        .build_id.size = mmap->build_id_size,
        .major = mmap->major,
        .minor = mmap->minor,
        .inode = mmap->inode,
        .generation = mmap->generation,
        .pid = mmap->pid,
        .kernel = mode == PERF_RECORD_MISC_KERNEL,
        .executable = mmap->executable,
    };
    memcpy(origin.build_id.bytes, mmap->build_id, sizeof origin.build_id.bytes);
    struct mapping mapping;
    if (!library_map(tasks->library, &origin, &mapping)) return false;
    if (origin.kernel) return kernel_add(tasks, &mapping, key);

    struct task *task = tasks_get(tasks, mmap->pid, mmap->tid);
    if (!task) return false;
    struct process *process = task->process;
    process_drop_space(process);
    return mappings_add(&process->mappings, &mapping) &&
           (!process->in_exec || mappings_add(&process->after_exec, &mapping)) &&
           task_changed(tasks, task, key);
}

static bool apply_ksymbol(struct tasks *tasks, const struct ksymbol_record *ksymbol, uint64_t key) {
    struct mapping mapping = {.start = ksymbol->address, .end = ksymbol->address + ksymbol->size};
    if (!ksymbol->removed && !library_map_ksymbol(tasks->library, ksymbol->name, ksymbol->address,
                                                  ksymbol->size, &mapping))
        return false;
    return kernel_add(tasks, &mapping, key);
}

bool tasks_apply(struct tasks *tasks, const struct record *record, const struct attr *attr,
                 uint64_t key) {
    struct cursor body = record_body(record, attr);
    struct comm_record comm;
    struct fork_record fork;
    struct mmap_record mmap;
    struct ksymbol_record ksymbol;
    switch (record->type) {
    case RECORD_COMM:
        return !comm_record_parse(record, body, &comm) || apply_comm(tasks, &comm, key);
    case RECORD_FORK:
        return !fork_record_parse(body, &fork) ||
               apply_fork(tasks, &fork, record->misc & PERF_RECORD_MISC_FORK_EXEC, key);
    case RECORD_EXIT: return !fork_record_parse(body, &fork) || apply_exit(tasks, &fork, key);
    case RECORD_KSYMBOL:
        return !ksymbol_record_parse(body, &ksymbol) || apply_ksymbol(tasks, &ksymbol, key);
    default:
        return !mmap_record_parse(record, body, &mmap) ||
               apply_mmap(tasks, &mmap, record->misc & PERF_RECORD_MISC_CPUMODE_MASK, key);
    }
}
