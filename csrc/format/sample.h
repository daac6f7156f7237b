// The parts of a PERF_RECORD_SAMPLE. The usual ones are quicker to reach through the attr's plan.
#pragma once

#include "format/record.h"

struct sample_registers {
    uint64_t abi;         // PERF_SAMPLE_REGS_ABI_NONE if the kernel had none to give
    struct cursor values; // a word for each bit of the attr's mask
    struct cursor simd;   // four 16-bit counts and widths, then the words; usually empty
};

// A part that was not recorded is zero or empty.
struct sample {
    struct cursor counters;  // as the attr's read_format lays them out
    struct cursor callchain; // words: addresses and PERF_CONTEXT_ markers
    struct cursor raw;
    struct cursor branches;        // three words each: from, to, flags
    struct cursor branch_counters; // a word for each branch
    uint64_t branch_index;
    struct sample_registers user_registers, interrupt_registers;
    struct cursor user_stack;   // the bytes that the kernel could copy
    uint64_t user_stack_wanted; // how many it had room for
    uint64_t weight;            // the whole word, also for PERF_SAMPLE_WEIGHT_STRUCT
    uint64_t data_source, transaction, extra_clock, physical_address, cgroup;
    uint64_t data_page_size, code_page_size;
    struct cursor aux;
    size_t unknown_size; // of what follows the last known part
};

// False if the record is too short for its parts; those before the fault are still filled in.
bool sample_parse(const struct attr *attr, const struct record *record, struct sample *sample);

// The call chain alone.
ALWAYS_INLINE struct cursor sample_callchain(const struct attr *attr, const struct record *record) {
    if (LIKELY((attr->tail & (PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN)) ==
               PERF_SAMPLE_CALLCHAIN)) {
        struct cursor rest = record_from(record, attr->sample.size);
        return cursor_slice(&rest, cursor_u64(&rest), 8);
    }
    struct sample sample;
    sample_parse(attr, record, &sample);
    return sample.callchain;
}

// The raw data alone.
ALWAYS_INLINE struct cursor sample_raw(const struct attr *attr, const struct record *record) {
    uint64_t leading = PERF_SAMPLE_READ | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_RAW;
    if (LIKELY((attr->tail & leading) == PERF_SAMPLE_RAW)) {
        struct cursor rest = record_from(record, attr->sample.size);
        return cursor_slice(&rest, cursor_u32(&rest), 1);
    }
    struct sample sample;
    sample_parse(attr, record, &sample);
    return sample.raw;
}

// Whether the record is long enough for all its parts.
ALWAYS_INLINE bool sample_is_whole(const struct attr *attr, const struct record *record) {
    if (!attr->tail) return record->size >= attr->sample.size;
    if (attr->tail == PERF_SAMPLE_CALLCHAIN)
        return record->size >= attr->sample.size + 8U && !sample_callchain(attr, record).overrun;
    if (attr->tail == PERF_SAMPLE_RAW)
        return record->size >= attr->sample.size + 4U && !sample_raw(attr, record).overrun;
    struct sample sample;
    return sample_parse(attr, record, &sample);
}
