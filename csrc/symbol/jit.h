// The generated code of one process.
#pragma once

#include "symbol/jit_code.h"
#include "symbol/object.h"

#include <limits.h>

struct jit_file {
    const char *path; // NULL until it is found
    uint64_t offset;  // up to where it has been read
    struct jit_code code;
};

struct jit {
    int32_t pid;
    struct jit_file map, dump;
    int64_t checked_at_ns;
    size_t dumps_seen; // how many jitdumps the library knew of then
};

// With its files read up to now; NULL when out of memory.
struct jit *library_jit(struct library *library, int32_t pid);
void jit_free(struct jit *jit);

// Where an archive keeps the two files.
enum { JIT_PATH_ROOM = 48 };
const char *jit_map_path(const struct jit *jit, char path[JIT_PATH_ROOM]);
const char *jit_dump_alias(struct library *library, const struct jit *jit);

// False if the jitdump says nothing about the address at that time.
bool jit_resolve_from_dump(struct library *library, struct jit *jit, uint64_t address,
                           uint64_t time_ns, struct place *out);
// For an address in anonymous memory.
void jit_resolve(struct object *object, uint64_t address, uint64_t time_ns, struct place *out);
