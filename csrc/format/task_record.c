#include "format/task_record.h"

#include <sys/mman.h>

bool comm_record_parse(const struct record *record, struct cursor body, struct comm_record *comm) {
    comm->pid = (int32_t)cursor_u32(&body);
    comm->tid = (int32_t)cursor_u32(&body);
    comm->name = cursor_text(&body, cursor_left(&body));
    comm->exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
    return !body.overrun;
}

bool fork_record_parse(struct cursor body, struct fork_record *fork) {
    fork->pid = (int32_t)cursor_u32(&body);
    fork->parent_pid = (int32_t)cursor_u32(&body);
    fork->tid = (int32_t)cursor_u32(&body);
    fork->parent_tid = (int32_t)cursor_u32(&body);
    bool whole = !body.overrun;
    fork->time_ns = cursor_u64(&body); // the earliest kernels had none
    return whole;
}

static void take_file_identity(const struct record *record, struct cursor *body,
                               struct mmap_record *mmap) {
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        uint8_t size = cursor_u8(body);
        mmap->build_id_size = MIN(size, sizeof mmap->build_id);
        cursor_take(body, 3);
        cursor_copy(body, mmap->build_id, sizeof mmap->build_id);
        return;
    }
    mmap->major = cursor_u32(body);
    mmap->minor = cursor_u32(body);
    mmap->inode = cursor_u64(body);
    mmap->generation = cursor_u64(body);
}

bool mmap_record_parse(const struct record *record, struct cursor body, struct mmap_record *mmap) {
    *mmap = (struct mmap_record){.executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mmap->pid = (int32_t)cursor_u32(&body);
    mmap->tid = (int32_t)cursor_u32(&body);
    mmap->start = cursor_u64(&body);
    mmap->size = cursor_u64(&body);
    mmap->file_offset = cursor_u64(&body);
    if (record->type == RECORD_MMAP2) {
        take_file_identity(record, &body, mmap);
        mmap->protection = cursor_u32(&body);
        mmap->flags = cursor_u32(&body);
        if (mmap->protection) mmap->executable = mmap->protection & PROT_EXEC;
    }
    mmap->path = cursor_text(&body, cursor_left(&body));
    return !body.overrun;
}

bool ksymbol_record_parse(struct cursor body, struct ksymbol_record *ksymbol) {
    ksymbol->address = cursor_u64(&body);
    ksymbol->size = cursor_u32(&body);
    ksymbol->kind = cursor_u16(&body);
    ksymbol->removed = cursor_u16(&body) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    ksymbol->name = cursor_text(&body, cursor_left(&body));
    return !body.overrun;
}
