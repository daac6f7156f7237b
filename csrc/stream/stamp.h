// Where a record belongs in time order.
#pragma once

#include "format/catalog.h"
#include "format/private_record.h"
#include "format/task_record.h"

// The key of a record with no time, which stays among its neighbours.
#define KEY_NONE UINT64_MAX

bool record_time_of_other(struct record record, const struct attr *attr, uint64_t *time_ns);

// The time that a record carries; false if its layout has none.
ALWAYS_INLINE bool record_time(const struct record *record, const struct attr *attr,
                               uint64_t *time_ns) {
    if (LIKELY(record->type == RECORD_SAMPLE)) {
        *time_ns = record_word(record, attr->sample.time);
        return attr->sample.time;
    }
    *time_ns = 0;
    if (record->type == RECORD_FINISHED_ROUND) return false; // a busy perf writes very many
    uint64_t found; // so that the caller's variables can stay in registers
    struct record copy = {record->bytes, record->size, record->type, record->misc, record->swapped};
    bool timed = record_time_of_other(copy, attr, &found);
    *time_ns = found;
    return timed;
}

// A record's time, or KEY_NONE. The threads and mappings that a recorder found already there are
// stamped zero, and so come before everything.
ALWAYS_INLINE uint64_t record_key(const struct record *record, const struct attr *attr) {
    uint64_t time_ns;
    bool timed = record_time(record, attr, &time_ns);
    if (LIKELY(time_is_real(time_ns))) return time_ns;
    return timed && !time_ns && record_changes_tasks(record->type) ? 0 : KEY_NONE;
}
