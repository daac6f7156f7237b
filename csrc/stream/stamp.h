// Where a record belongs in time order.
#pragma once

#include "format/catalog.h"
#include "format/private_record.h"
#include "format/task_record.h"

// The key of a record with no time, which stays among its neighbours.
#define KEY_NONE UINT64_MAX

// The time that a record carries; false if its layout has none.
static inline bool record_time(const struct record *record, const struct attr *attr,
                               uint64_t *time_ns) {
    if (LIKELY(record->type == RECORD_SAMPLE)) {
        *time_ns = record_word(record, attr->sample.time);
        return attr->sample.time;
    }
    if (record->type == RECORD_EVENT_UPDATE) {
        struct private_record ours;
        enum private_kind kind = private_record_parse(record_from(record, 0), &ours);
        bool timed = kind == PRIVATE_MARK || kind == PRIVATE_SNAPSHOT;
        *time_ns = timed ? ours.time_ns : 0;
        return timed;
    }
    bool timed = record_has_trailer(record, attr) && attr->trailer.time;
    *time_ns = timed ? record_word(record, record->size - attr->trailer.time) : 0;
    return timed;
}

// A record's time, or KEY_NONE. The threads and mappings that a recorder found already there are
// stamped zero, and so come before everything.
static inline uint64_t record_key(const struct record *record, const struct attr *attr) {
    uint64_t time_ns;
    bool timed = record_time(record, attr, &time_ns);
    if (LIKELY(time_is_real(time_ns))) return time_ns;
    return timed && !time_ns && record_changes_tasks(record->type) ? 0 : KEY_NONE;
}
