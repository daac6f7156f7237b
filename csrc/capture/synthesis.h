// Records for what was there before the events were: threads, their mappings and the kernel's.
// What cannot be read, such as a process that has just ended, is left out.
#pragma once

#include "base/arena.h"
#include "base/map.h"
#include "format/task_record_writer.h"

#include <sys/types.h>

// `data_mappings` adds those that are not executable. `build_ids` remembers the files that were
// looked into; it starts as all zeros, and synthesis_free frees it.
struct synthesis {
    struct buffer *out;
    struct record_stamp stamp;
    bool data_mappings;
    struct map build_ids; // (device, inode) -> struct mmap_record
    struct arena arena;
};

// False if the process's mappings may not be read.
bool synthesis_add_process(struct synthesis *synthesis, pid_t pid);
void synthesis_add_kernel(struct synthesis *synthesis);
void synthesis_free(struct synthesis *synthesis);
