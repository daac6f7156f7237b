// One event's perf_event_attr, and the plan for finding the fields of its records.
#pragma once

#include "base/cursor.h"
#include "format/abi.h"

#include <endian.h>

enum { ATTR_KNOWN_SIZE = 176 };

// Whether the machine that made a recording was.
static inline bool is_big_endian(bool swapped) {
    return swapped == (BYTE_ORDER == LITTLE_ENDIAN);
}

// Where the usual fields lie, in bytes; 0 for one that is absent.
struct field_offsets {
    uint8_t ip, tid, time, addr, id, stream_id, cpu, period, extra_clock;
    uint8_t size; // of all these together
};

struct attr {
    union { // in this machine's byte order, and zero beyond what was recorded
        struct perf_event_attr fields;
        uint64_t words[ATTR_KNOWN_SIZE / 8];
    };
    uint32_t index;               // among the recording's attrs
    bool swapped;                 // its records are in the other byte order
    struct field_offsets sample;  // from the start of a sample, its header included
    struct field_offsets trailer; // back from the end of any other record of the kernel's
    uint64_t tail;                // the sample_type bits that `sample` does not cover

    // Two proposals that never reached the kernel, and whose numbers mean something else today. The
    // bits that the second one used are cleared in `fields`.
    bool is_clock_reference; // 2011: its samples are readings of the wall clock, as raw data
    bool has_extra_clock;    // 2014: each record carries a reading of a second clock
    int extra_clock_id;

    // What the recording says about the event elsewhere; NULL where it says nothing.
    const char *label, *unit;
    double scale; // 0 if there is none
};

// Reads an attr from `bytes`, which may be longer than it, and returns its size, or 0 if what is
// there is too short to be one. `old_magic` is for files that begin with PERFFILE.
size_t attr_read(struct attr *attr, struct cursor bytes, bool old_magic);

static inline bool attr_samples(const struct attr *attr, uint64_t sample_type_bits) {
    return attr->fields.sample_type & sample_type_bits;
}

// Whether its records hold readings of another clock.
static inline bool attr_reads_clocks(const struct attr *attr) {
    return attr->is_clock_reference || attr->has_extra_clock;
}

// The flag at this position among the bit fields, for those newer than the system's header.
bool attr_flag(const struct attr *attr, unsigned position);
