// What each thread was called and each process had mapped, at any time of a file. With it a pass
// can begin anywhere, without going through the records before.
#pragma once

#include "base/buffer.h"
#include "stream/space.h"

enum history_subject { HISTORY_THREAD, HISTORY_PROCESS, HISTORY_KERNEL };

// A thread has a pid and a name, the kernel has mappings, and a process is as in `struct process`.
struct version {
    uint64_t key; // from which it holds
    const perfclock_name *comm;
    int32_t pid;
    bool in_exec;
    struct mappings mappings, after_exec;
};

// Starts as all zeros. Threads may share one while nobody adds.
struct history {
    struct map versions; // (subject, id) -> its versions, in order
};

// Keeps a copy, unless nothing changed. Keys must not go back. False when out of memory.
bool history_add(struct history *history, enum history_subject subject, int32_t id,
                 const struct version *version);
// The version that held just before a key, or NULL. The history may be NULL.
const struct version *history_before(const struct history *history, enum history_subject subject,
                                     int32_t id, uint64_t key);
void history_free(struct history *history);
