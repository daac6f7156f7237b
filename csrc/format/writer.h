// Writes a perf.data that stock perf can read at every moment, whenever the writer dies. To a pipe
// or a device it writes pipe format. doc/format.md draws the layout.
//
//     writer_open;  { writer_add...  writer_end_round  writer_commit }...  writer_finish;
//     writer_publish at any point;  writer_close
//
// A failure sticks: later calls do nothing, and the next commit or finish reports it.
#pragma once

#include "format/private_record.h"
#include "format/prologue.h"

struct writer;

// `path` is as for output_file_open, and is left alone until writer_publish. `compression` is a
// zstd level, or 0. The prologue is not needed afterwards.
struct writer *writer_open(const char *path, const struct prologue *prologue, int compression,
                           perfclock_error *error);
// Puts the file in its place, keeping an earlier one as PATH.old. Another thread may be writing.
bool writer_publish(struct writer *writer, perfclock_error *error);

// Adds the kernel's records. One may be split between two calls, with no other call between them.
void writer_add(struct writer *writer, const void *bytes, size_t size);
// Adds whole records of the recorder's, ours among them. These are never compressed.
void writer_add_plain(struct writer *writer, const void *bytes, size_t size);
void writer_add_private(struct writer *writer, const struct private_record *record);
// Promises that no later record is earlier than the latest one before the previous round's end.
void writer_end_round(struct writer *writer);
// Makes what was added part of the file. After a failure the file ends at the previous commit.
bool writer_commit(struct writer *writer, perfclock_error *error);
// The last commit. Given `totals`, it repeats the snapshots and closes with a summary, whose
// `offset` and `recap_size` it fills in.
bool writer_finish(struct writer *writer, const struct private_summary *totals,
                   perfclock_error *error);

// How many bytes the file has.
uint64_t writer_size(const struct writer *writer);
bool writer_is_stream(const struct writer *writer);
int writer_descriptor(const struct writer *writer);
// Accepts NULL. Removes a file that was never published.
void writer_close(struct writer *writer);
