// The threads and processes of a recording, as they stand at one point of a pass.
#pragma once

#include "base/buffer.h"
#include "format/record.h"
#include "stream/history.h"

struct process {
    int32_t pid;
    uint32_t threads;
    // An exec is recorded while the old program's code is still on the stack. So its mappings stay
    // beneath the new ones until the process is seen in user space, and `after_exec` replaces them.
    struct mappings mappings, after_exec;
    bool in_exec;
    struct space *space; // the current version, or NULL until one is needed
    uint64_t held_by;    // the serial of the last batch that took a share of it
};

struct task {
    const perfclock_name *comm; // or NULL
    struct process *process;
    int32_t pid, tid;
    uint64_t exited; // which exit of the pass this was, from 1; 0 while it lives
};

struct task_exit {
    int32_t tid;
    uint64_t number, key;
};

// Starts as all zeros, but for the first two members, and `writes` if that is wanted.
struct tasks {
    struct names *names;
    struct library *library;
    struct history *writes;      // gains every change
    const struct history *reads; // gives what is first asked for as it stood before `resumed_at`
    uint64_t resumed_at;
    struct map by_tid, processes_by_pid;
    struct mappings kernel;
    ARRAY(struct task_exit) exits;
    uint64_t exit_count;
};

void tasks_free(struct tasks *tasks);
// Makes new tasks what they were just before a key. The history may be NULL.
void tasks_resume(struct tasks *tasks, const struct history *history, uint64_t key);
// NULL for a thread that is not known.
struct task *tasks_find(struct tasks *tasks, int32_t tid);

// These fail only when out of memory.

// Applies a record of a type for which record_changes_tasks is true. A broken one changes nothing.
bool tasks_apply(struct tasks *tasks, const struct record *record, const struct attr *attr,
                 uint64_t key);

struct task *tasks_add(struct tasks *tasks, int32_t pid, int32_t tid);

// A thread that no record announced is added, without a name.
static inline struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid) {
    struct task *task = map_get(&tasks->by_tid, (uint32_t)tid, 0);
    return LIKELY(task && (task->pid == pid || pid == -1)) ? task : tasks_add(tasks, pid, tid);
}

struct space *process_renew_space(struct tasks *tasks, struct process *process, bool in_user_space);

// The process keeps the share.
static inline struct space *process_space(struct tasks *tasks, struct process *process,
                                          bool in_user_space) {
    struct space *space = process->space;
    if (LIKELY(space && space->kernel.root == tasks->kernel.root &&
               !(process->in_exec && in_user_space)))
        return space;
    return process_renew_space(tasks, process, in_user_space);
}
