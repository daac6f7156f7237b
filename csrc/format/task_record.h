// The records that say which threads exist, what they are called and what they have mapped. The
// layouts are in <linux/perf_event.h>. Each parser returns false if the body is too short.
#pragma once

#include "format/record.h"

struct comm_record {
    int32_t pid, tid;
    struct text name;
    bool exec;
};

// FORK and EXIT.
struct fork_record {
    int32_t pid, parent_pid, tid, parent_tid;
    uint64_t time_ns;
};

// MMAP and MMAP2. The second has either a build id, or a device and an inode.
struct mmap_record {
    int32_t pid, tid;
    uint64_t start, size, file_offset;
    uint32_t major, minor;
    uint64_t inode, generation;
    uint8_t build_id_size, build_id[20];
    uint32_t protection, flags;
    struct text path;
    bool executable;
};

struct ksymbol_record {
    uint64_t address;
    uint32_t size;
    uint16_t kind;
    bool removed;
    struct text name;
};

bool comm_record_parse(const struct record *record, struct cursor body, struct comm_record *comm);
bool fork_record_parse(struct cursor body, struct fork_record *fork);
bool mmap_record_parse(const struct record *record, struct cursor body, struct mmap_record *mmap);
bool ksymbol_record_parse(struct cursor body, struct ksymbol_record *ksymbol);

static inline bool record_changes_tasks(uint32_t type) {
    return type == RECORD_MMAP || type == RECORD_MMAP2 || type == RECORD_COMM ||
           type == RECORD_FORK || type == RECORD_EXIT || type == RECORD_KSYMBOL;
}
