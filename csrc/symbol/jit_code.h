// The functions that a process generated, from its perf map or its jitdump. Starts as all zeros.
//
// Addresses are reused and the files grow while they are read, so this is no sorted table: each
// function is filed under its size class and its start, rounded down to that class.
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "base/map.h"
#include "perfclock.h"

struct jit_function {
    uint64_t start, size;
    uint64_t since; // when it appeared; in a perf map, its place in the file
    const char *text;
    const perfclock_name *name;   // the caller's to fill in
    struct jit_function *earlier; // filed under the same key
};

struct jit_code {
    struct map filed;    // (rounded start, size class) -> the latest function
    struct map by_index; // a jitdump's code_index -> function
    struct arena arena;
    uint32_t classes; // a bit for each that is in use
    uint64_t count;

    // From a jitdump's header.
    bool has_header, swapped;
    bool counts_cycles; // its times are the processor's own, not CLOCK_MONOTONIC
    bool damaged;       // nothing more will be read
};

// Each takes the next bytes of its file, and returns how many made whole lines or records.
size_t jit_code_read_map(struct jit_code *code, struct text bytes);
size_t jit_code_read_dump(struct jit_code *code, struct text bytes);

// The latest function to cover the address by that time, or NULL.
struct jit_function *jit_code_at(const struct jit_code *code, uint64_t address, uint64_t time);
// Whether the address was ever in another function than this one.
bool jit_code_is_reused(const struct jit_code *code, uint64_t address,
                        const struct jit_function *function);
void jit_code_free(struct jit_code *code);
