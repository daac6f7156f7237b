// perfclock's own records, written and parsed. They travel as EVENT_UPDATE records with a private
// subtype, which other tools step over, and never inside the zstd stream. doc/format.md gives every
// byte.
//
// A recording of ours holds, in this order: BOOT and a SNAPSHOT; then kernel records, SNAPSHOTs and
// MARKs, with a COMMIT after each batch; and after a clean stop a RECAP of every SNAPSHOT, then the
// SUMMARY. So a file that ends with a COMMIT was cut off.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "clock/snapshot.h"

enum private_kind {
    PRIVATE_NONE, // not ours, or of a kind or version that is unknown here
    PRIVATE_SNAPSHOT,
    PRIVATE_MARK,
    PRIVATE_BOOT,
    PRIVATE_COMMIT,
    PRIVATE_RECAP, // a copy of an earlier snapshot, which a reader that goes through the file skips
    PRIVATE_SUMMARY,
    PRIVATE_DAMAGED, // ours, but too short for what it claims to hold
};

enum { PRIVATE_MARK_LIMIT = 32768, BOOT_ID_LENGTH = 36, PRIVATE_SUMMARY_SIZE = 80 };

// What a reader would otherwise scan the file for. It is the last PRIVATE_SUMMARY_SIZE bytes of the
// data section, and holds only if `offset` is where it was found: else a tool rewrote the file.
struct private_summary {
    uint64_t offset;     // of this record, from the start of the data section
    uint64_t recap_size; // the bytes of RECAP records just before this one
    uint64_t samples, lost;
    uint64_t first_sample_ns, last_sample_ns; // on the event clock; 0 without samples
};

struct private_record {
    enum private_kind kind;
    uint64_t time_ns; // on the event clock; 0 in a COMMIT
    union {
        struct clock_snapshot snapshot; // also of a RECAP; `time_ns` is its `wall.event_ns`
        struct {
            uint32_t pid, tid;
            struct text text; // borrowed; at most PRIVATE_MARK_LIMIT bytes
        } mark;
        char boot_id[BOOT_ID_LENGTH + 1]; // as /proc/sys/kernel/random/boot_id has it
        struct private_summary summary;
    };
};

// Parses a whole record of any type, from its header on. Returns `record->kind`.
enum private_kind private_record_parse(struct cursor bytes, struct private_record *record);
// Appends a whole record, in this machine's byte order.
void private_record_write(struct buffer *out, const struct private_record *record);

// This boot's id. False if /proc does not give it.
bool boot_id_read(char boot_id[BOOT_ID_LENGTH + 1]);
