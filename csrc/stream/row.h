// Getting from a row back to its record and its recording.
#pragma once

#include "format/record.h"
#include "perfclock.h"

// The first record in the row's bytes.
ALWAYS_INLINE struct record row_record(const perfclock_row *row) {
    struct record record =
        record_peek(cursor_over(row->record, row->size, row->event->attr->swapped));
    record.size = MIN(record.size, row->size);
    return record;
}

static inline bool row_is_sample(const perfclock_row *row) {
    return row->type == PERFCLOCK_ROW_SAMPLE;
}

// A PERF_RECORD_MISC_ mode.
static inline unsigned row_mode(const perfclock_row *row) {
    return row->misc & PERF_RECORD_MISC_CPUMODE_MASK;
}

// The addresses of the user part of a sample's call chain, where the kernel sent it later.
struct cursor row_deferred_callchain(const perfclock_row *row);
