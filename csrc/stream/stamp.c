#include "stream/stamp.h"

bool record_time_of_other(struct record record, const struct attr *attr, uint64_t *time_ns) {
    if (record.type == RECORD_EVENT_UPDATE) {
        struct private_record ours;
        enum private_kind kind = private_record_parse(record_from(&record, 0), &ours);
        bool timed = kind == PRIVATE_MARK || kind == PRIVATE_SNAPSHOT;
        *time_ns = timed ? ours.time_ns : 0;
        return timed;
    }
    bool timed = record_has_trailer(&record, attr) && attr->trailer.time;
    *time_ns = timed ? record_word(&record, record.size - attr->trailer.time) : 0;
    return timed;
}
