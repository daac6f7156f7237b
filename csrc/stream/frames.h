// From a sample to the addresses on its stack, and from an address to its frame.
//
// The two steps are apart so that a caller can remember its own work for each address, under
// call_key, and skip the second. All of this belongs to the program's thread.
#pragma once

#include "base/map.h"
#include "stream/row.h"
#include "stream/space.h"

struct frames;
struct frames *frames_new(perfclock_recording *recording, const perfclock_open_options *options);
void frames_free(struct frames *frames);

enum call_flag {
    CALL_KERNEL = 1,
    CALL_FOREIGN = 2,   // in a guest or a hypervisor, whose mappings are not known
    CALL_RETURN = 4,    // a return address, which lies just after the call
    CALL_TRUNCATED = 8, // no address, but the end of a stack that was cut short
};

struct call {
    uint64_t address;
    unsigned flags;
};

struct calls {
    const struct call *items;
    size_t count;
};

// The call_flag bits for a PERF_RECORD_MISC_ mode.
static inline unsigned call_flags_of_mode(unsigned mode) {
    if (LIKELY(mode == PERF_RECORD_MISC_USER)) return 0;
    if (mode == PERF_RECORD_MISC_KERNEL) return CALL_KERNEL;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL ? CALL_KERNEL | CALL_FOREIGN : CALL_FOREIGN;
}

// Where the sample itself was taken.
static inline struct call row_call(const perfclock_row *row) {
    return (struct call){row->ip, call_flags_of_mode(row_mode(row))};
}

// A sample's stack, innermost first; empty if it has none. Valid until the next call.
struct calls row_calls(const perfclock_row *row);

static inline const struct mappings *call_mappings(const perfclock_row *row, struct call call) {
    return call.flags & CALL_KERNEL ? &row->space->kernel : &row->space->user;
}

// With the address, this decides the frame, in any recording, unless the frame `changes`.
static inline uint64_t call_key(const perfclock_row *row, struct call call) {
    return call_mappings(row, call)->fingerprint + call.flags;
}

// Asks for each call's slot in a map by (address, call_key + salt), so that the waits overlap.
ALWAYS_INLINE void calls_prefetch(const struct map *map, const perfclock_row *row,
                                  struct calls calls, uint64_t salt) {
    for (size_t index = 0; index < calls.count; index++)
        map_prefetch(map, calls.items[index].address, call_key(row, calls.items[index]) + salt);
}

// The innermost frame at an address; follow `outer` for the rest. Never NULL, and valid until the
// next call. Its names are valid for as long as the recording is.
const perfclock_frame *call_frame(const perfclock_row *row, struct call call);
