// Records, samples, attrs and features as trees of values, under the names that scripts use.
#pragma once

#include "base/values.h"
#include "base/warnings.h"
#include "format/catalog.h"

// Adds the record's own fields as keyed members: not its time, pid, tid, cpu or comm, and no
// enclosing table. `attr` lays out the record's trailer; it may be NULL for one of the recorder's.
void record_describe(const struct catalog *catalog, const struct attr *attr,
                     const struct record *record, perfclock_values *values);

enum sample_part {
    SAMPLE_COUNTERS,
    SAMPLE_BRANCHES,
    SAMPLE_BRANCH_INDEX,
    SAMPLE_REGS,
    SAMPLE_INTERRUPT_REGS,
    SAMPLE_REGS_ABI,
    SAMPLE_DATA_SRC,
    SAMPLE_WEIGHTS,
    SAMPLE_TRANSACTION,
    SAMPLE_PHYS_ADDR,
    SAMPLE_CGROUP,
    SAMPLE_DATA_PAGE_SIZE,
    SAMPLE_CODE_PAGE_SIZE,
    SAMPLE_RAW,
    SAMPLE_ID,
    SAMPLE_STREAM_ID,
    SAMPLE_USER_STACK,
    SAMPLE_AUX,
    SAMPLE_MODE,
    SAMPLE_EXACT,
    SAMPLE_PART_COUNT,
};

extern const char *const sample_part_names[SAMPLE_PART_COUNT];
// The sample_type bits of which a part needs one; none for a part of the record's header.
extern const uint64_t sample_part_bits[SAMPLE_PART_COUNT];

// Adds exactly one value or subtree, keyed by the part's name; or nothing, and returns false, if
// the part was not recorded.
bool sample_describe(const struct catalog *catalog, const struct attr *attr,
                     const struct record *record, enum sample_part part, perfclock_values *values);

// Adds the members of a perf_event_attr, with no enclosing table.
void attr_describe(const struct attr *attr, perfclock_values *values);

// Adds the members of `view.info`, with no enclosing table. A broken feature costs a warning.
void features_describe(const struct catalog *catalog, struct warnings *warnings,
                       perfclock_values *values);
// Gives the same warnings, and one for unknown features, without building anything.
void features_check(const struct catalog *catalog, struct warnings *warnings);
// Adds a table for each entry of EVENT_DESC: `name`, `ids` and the members of its attr.
void features_describe_events(const struct catalog *catalog, perfclock_values *values);

struct recorded_build_id;
// Adds the members of one entry, with no enclosing table.
void build_id_describe(const struct recorded_build_id *entry, perfclock_values *values);
