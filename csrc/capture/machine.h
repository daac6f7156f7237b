// Reading what /proc and /sys say about this machine and its tasks.
#pragma once

#include "base/buffer.h"

#include <sys/types.h>

// The text of the file whose path `format` gives, held in `text`; NULL if it cannot be read.
PRINTF_LIKE(2) char *machine_read(struct buffer *text, const char *format, ...);
// What follows `label` and any blanks and colon, on the line that starts with it; or "".
const char *machine_field(const char *text, const char *label);

typedef ARRAY(pid_t) task_list;

// Each of these appends to a list. False when out of memory.
bool machine_list_processes(task_list *pids);
// Nothing, if the process is gone.
bool machine_list_threads(pid_t pid, task_list *tids);

// The process that a thread belongs to, and that process's parent; 0 if the thread is gone.
pid_t machine_process_of(pid_t tid);
pid_t machine_parent_of(pid_t tid);

bool task_list_has(const task_list *list, pid_t id);
