#include "format/task_record_writer.h"

#include "format/encode.h"

#include <limits.h>

static void encode_task(struct buffer *out, int32_t pid, int32_t tid) {
    encode_u32(out, (uint32_t)pid);
    encode_u32(out, (uint32_t)tid);
}

static void encode_name(struct buffer *out, struct text name) {
    buffer_append(out, name.start, MIN(name.length, PATH_MAX - 1));
    buffer_append_byte(out, 0);
}

// Every id is 0, which stands for the first event.
static void end_with_trailer(struct buffer *out, size_t start, const struct record_stamp *stamp,
                             int32_t pid, int32_t tid) {
    encode_padding(out, start, sizeof(uint64_t));
    if (stamp->sample_type & PERF_SAMPLE_TID) encode_task(out, pid, tid);
    if (stamp->sample_type & PERF_SAMPLE_TIME) encode_u64(out, stamp->time_ns);
    if (stamp->sample_type & PERF_SAMPLE_ID) encode_u64(out, 0);
    if (stamp->sample_type & PERF_SAMPLE_STREAM_ID) encode_u64(out, 0);
    if (stamp->sample_type & PERF_SAMPLE_CPU) encode_task(out, (int32_t)stamp->cpu, 0);
    if (stamp->sample_type & PERF_SAMPLE_IDENTIFIER) encode_u64(out, 0);
    encode_record_end(out, start);
}

void comm_record_write(struct buffer *out, const struct record_stamp *stamp,
                       const struct comm_record *comm) {
    size_t start =
        encode_record_begin(out, RECORD_COMM, comm->exec ? PERF_RECORD_MISC_COMM_EXEC : 0);
    encode_task(out, comm->pid, comm->tid);
    encode_name(out, comm->name);
    end_with_trailer(out, start, stamp, comm->pid, comm->tid);
}

static void encode_file_identity(struct buffer *out, const struct mmap_record *mmap) {
    if (mmap->build_id_size) {
        buffer_append(out, (uint8_t[4]){mmap->build_id_size}, 4);
        buffer_append(out, mmap->build_id, sizeof mmap->build_id);
        return;
    }
    encode_u32(out, mmap->major);
    encode_u32(out, mmap->minor);
    encode_u64(out, mmap->inode);
    encode_u64(out, mmap->generation);
}

void mmap_record_write(struct buffer *out, const struct record_stamp *stamp,
                       const struct mmap_record *mmap) {
    uint16_t misc = mmap->pid == KERNEL_PID ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;
    if (!mmap->executable) misc |= PERF_RECORD_MISC_MMAP_DATA;
    if (mmap->build_id_size) misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    size_t start = encode_record_begin(out, RECORD_MMAP2, misc);
    encode_task(out, mmap->pid, mmap->tid);
    encode_u64(out, mmap->start);
    encode_u64(out, mmap->size);
    encode_u64(out, mmap->file_offset);
    encode_file_identity(out, mmap);
    encode_u32(out, mmap->protection);
    encode_u32(out, mmap->flags);
    encode_name(out, mmap->path);
    end_with_trailer(out, start, stamp, mmap->pid, mmap->tid);
}

void lost_record_write(struct buffer *out, const struct record_stamp *stamp, uint64_t count) {
    size_t start = encode_record_begin(out, RECORD_LOST, 0);
    encode_u64(out, 0);
    encode_u64(out, count);
    end_with_trailer(out, start, stamp, -1, -1);
}
