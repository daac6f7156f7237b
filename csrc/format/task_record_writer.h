// Writes the records that the kernel would have written: the reverse of task_record.h.
#pragma once

#include "base/buffer.h"
#include "format/task_record.h"

// What goes in the trailer of each, apart from the task.
struct record_stamp {
    uint64_t sample_type; // of the recording's first attr, which has sample_id_all
    uint64_t time_ns;     // 0 for what was so before the recording began
    uint32_t cpu;
};

enum { KERNEL_PID = -1, COMM_LIMIT = 15 };

void comm_record_write(struct buffer *out, const struct record_stamp *stamp,
                       const struct comm_record *comm);
// An MMAP2, of the kernel's if its pid is KERNEL_PID.
void mmap_record_write(struct buffer *out, const struct record_stamp *stamp,
                       const struct mmap_record *mmap);
void lost_record_write(struct buffer *out, const struct record_stamp *stamp, uint64_t count);
