// The lines that --show-task-events and its kin add.
#include "base/text.h"
#include "format/task_record.h"
#include "output/script.h"

#include <inttypes.h>
#include <sys/mman.h>

static void append_text(struct text text, struct buffer *out) {
    text_append_printable(out, text.start, text.length);
}

static void append_mmap(const struct record *record, struct cursor body, struct buffer *out) {
    struct mmap_record mmap;
    mmap_record_parse(record, body, &mmap);
    buffer_printf(out, "MMAP%s %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64,
                  record->type == RECORD_MMAP2 ? "2" : "", mmap.pid, mmap.tid, mmap.start,
                  mmap.size, mmap.file_offset);
    if (record->type == RECORD_MMAP) {
        buffer_printf(out, "]: %c ", mmap.executable ? 'x' : 'r');
    } else {
        if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
            struct build_id id = build_id_from(mmap.build_id, mmap.build_id_size);
            buffer_printf(out, " <%s>", build_id_text(&id).digits);
        } else {
            buffer_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap.major, mmap.minor,
                          mmap.inode, mmap.generation);
        }
        buffer_printf(out, "]: %c%c%c%c ", mmap.protection & PROT_READ ? 'r' : '-',
                      mmap.protection & PROT_WRITE ? 'w' : '-',
                      mmap.protection & PROT_EXEC ? 'x' : '-', mmap.flags & MAP_SHARED ? 's' : 'p');
    }
    append_text(mmap.path, out);
}

static void append_comm(const struct record *record, struct cursor body, struct buffer *out) {
    struct comm_record comm;
    comm_record_parse(record, body, &comm);
    buffer_append_string(out, comm.exec ? "COMM exec: " : "COMM: ");
    append_text(comm.name, out);
    buffer_printf(out, ":%d/%d", comm.pid, comm.tid);
}

static void append_fork(const struct record *record, struct cursor body, struct buffer *out) {
    struct fork_record fork;
    fork_record_parse(body, &fork);
    buffer_printf(out, "%s(%d:%d):(%d:%d)", record->type == RECORD_FORK ? "FORK" : "EXIT", fork.pid,
                  fork.tid, fork.parent_pid, fork.parent_tid);
}

static void append_switch(const struct record *record, struct cursor body, struct buffer *out) {
    bool leaving = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    bool preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    bool wide = record->type == RECORD_SWITCH_CPU_WIDE;
    buffer_printf(out, "SWITCH%s %-11s", wide ? "_CPU_WIDE" : "",
                  !leaving    ? "IN"
                  : preempted ? "OUT preempt"
                              : "OUT");
    int32_t pid = (int32_t)cursor_u32(&body), tid = (int32_t)cursor_u32(&body);
    if (wide) buffer_printf(out, "  %s pid/tid: %5d/%-5d", leaving ? "next" : "prev", pid, tid);
}

static void append_namespaces(struct cursor body, struct buffer *out) {
    static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    int32_t pid = (int32_t)cursor_u32(&body), tid = (int32_t)cursor_u32(&body);
    struct cursor links = cursor_slice(&body, cursor_u64(&body), 16);
    size_t count = cursor_left(&links) / 16;
    buffer_printf(out, "NAMESPACES %d/%d - nr_namespaces: %zu\n\t\t[", pid, tid, count);
    for (size_t index = 0; index < count; index++) {
        uint64_t device = cursor_u64(&links), inode = cursor_u64(&links);
        buffer_printf(out, "%s%zu/%s: %" PRIu64 "/%#" PRIx64 "%s",
                      index && index % 4 == 0 ? "\n\t\t " : "", index,
                      index < LENGTH_OF(kinds) ? kinds[index] : "UNKNOWN", device, inode,
                      index + 1 < count ? ", " : "]");
    }
}

static void append_ksymbol(struct cursor body, struct buffer *out) {
    struct ksymbol_record ksymbol;
    ksymbol_record_parse(body, &ksymbol);
    buffer_printf(out, "KSYMBOL addr %" PRIx64 " len %u type %u flags 0x%x name ", ksymbol.address,
                  ksymbol.size, ksymbol.kind, ksymbol.removed);
    append_text(ksymbol.name, out);
}

static void append_bpf_event(struct cursor body, struct buffer *out) {
    unsigned kind = cursor_u16(&body), flags = cursor_u16(&body);
    buffer_printf(out, "BPF_EVENT type %u, flags %u, id %u", kind, flags, cursor_u32(&body));
}

void script_append_record(const perfclock_row *row, struct buffer *out) {
    struct record record = row_record(row);
    struct cursor body = record_body(&record, row->event->attr);
    buffer_append_string(out, "PERF_RECORD_");
    switch (record.type) {
    case RECORD_MMAP:
    case RECORD_MMAP2: append_mmap(&record, body, out); break;
    case RECORD_COMM: append_comm(&record, body, out); break;
    case RECORD_FORK:
    case RECORD_EXIT: append_fork(&record, body, out); break;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE: append_switch(&record, body, out); break;
    case RECORD_NAMESPACES: append_namespaces(body, out); break;
    case RECORD_KSYMBOL: append_ksymbol(body, out); break;
    case RECORD_BPF_EVENT: append_bpf_event(body, out); break;
    case RECORD_LOST:
        cursor_take(&body, 8);
        buffer_printf(out, "LOST lost %" PRIu64, cursor_u64(&body));
        break;
    case RECORD_LOST_SAMPLES:
        buffer_printf(out, "LOST_SAMPLES lost %" PRIu64, cursor_u64(&body));
        break;
    case RECORD_CGROUP:
        buffer_printf(out, "CGROUP cgroup: %" PRIu64 " ", cursor_u64(&body));
        append_text(cursor_text(&body, cursor_left(&body)), out);
        break;
    default: buffer_printf(out, "%" PRIu32, record.type); break;
    }
    buffer_append_byte(out, '\n');
}
