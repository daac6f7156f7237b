// The objects that one recording maps, and the names of the addresses in them.
//
// Threads: library_map, library_map_ksymbol, library_declare_build_id and object_name may be called
// from any thread. Everything else, which is all that reads files, belongs to one thread.
#pragma once

#include "base/cursor.h"
#include "base/names.h"
#include "base/values.h"
#include "base/warnings.h"
#include "symbol/build_id.h"

struct library;
struct object;

// Each text may be NULL, and is copied.
struct library_options {
    const char *symfs, *kallsyms, *vmlinux;
    bool demangle;
    const char *recorded_release, *recorded_arch, *recorded_host;
    int64_t recorded_at_ns; // the wall time at which the recording began, or 0
};

// NULL when out of memory. The names and warnings must outlive the library.
struct library *library_new(struct names *names, struct warnings *warnings,
                            const struct library_options *options);
void library_free(struct library *library);

// For a pipe, whose features come later. Call it before any lookup; NULL and 0 change nothing.
void library_describe_origin(struct library *library, const char *release, const char *arch,
                             const char *host, int64_t recorded_at_ns);

// Says when the recording ended, or 0 while it may grow, and whether its times are those of
// CLOCK_MONOTONIC, as a jitdump's are. Call it before any lookup.
void library_describe_times(struct library *library, int64_t finished_at_ns, bool monotonic);

// From the BUILD_ID feature or record.
void library_declare_build_id(struct library *library, struct text path, const struct build_id *id);

// An MMAP or MMAP2 record, as recorded.
struct mapping_origin {
    struct text path;
    uint64_t start, size, file_offset;
    struct build_id build_id;
    uint32_t major, minor;
    uint64_t inode, generation;
    int32_t pid;
    bool kernel, executable;
};

// To trim a mapping's front, add the same amount to `start` and `file_offset`.
struct mapping {
    uint64_t start, end, file_offset;
    struct object *object;
    int32_t pid; // of the process that made it
};

// These read no file, and fail only when out of memory.
bool library_map(struct library *library, const struct mapping_origin *origin, struct mapping *out);
bool library_map_ksymbol(struct library *library, struct text name, uint64_t address, uint32_t size,
                         struct mapping *out);

// The object as perf script prints it.
const perfclock_name *object_name(const struct object *object);

struct place {
    const perfclock_name *symbol; // NULL: no symbol covers the address
    uint64_t symbol_offset;
    uint64_t object_offset;  // the address as perf script prints it in a call chain
    uint64_t linked_address; // as the object's own tables have it; 0 if that is not known
    bool is_label;           // the symbol has no size of its own, as is usual in assembly
    bool changes;            // the answer depends on the time, so it must not be cached
};

// Loads the object on first use. Never fails: problems become warnings.
void mapping_resolve(const struct mapping *mapping, uint64_t address, uint64_t time_ns,
                     struct place *out);

// Why a loaded object lacks symbols, as a clause; NULL if nothing is known to be wrong.
const char *object_problem(const struct object *object);

// A function that an address is in, and where in its source. What is unknown is NULL or 0.
struct source {
    const perfclock_name *function; // only for one that was inlined
    const perfclock_name *file;
    uint32_t line;
};

// The inlined functions at an address, innermost first, and last the function that holds them.
struct sources {
    size_t count; // at least one
    struct source items[];
};

// For a place's `linked_address`. The answer lives as long as the library.
const struct sources *object_locate(struct object *object, uint64_t linked_address);

// The same for a recorded address, copied; returns how many.
enum { SOURCES_LIMIT = 257 };
size_t mapping_locate(const struct mapping *mapping, uint64_t address,
                      struct source sources[SOURCES_LIMIT]);

// What the addresses of symbols inside a recording count from, before a bias is added.
enum embedded_addressing { EMBEDDED_ABSOLUTE, EMBEDDED_IN_FILE, EMBEDDED_IN_MAPPING };

// Begins the symbols that a recording carries for a path, before any lookup. NULL when out of
// memory.
struct embedded *library_embed(struct library *library, struct text path,
                               enum embedded_addressing addressing, uint64_t bias);
bool embedded_add(struct embedded *embedded, uint64_t start, uint64_t size, struct text name);

// Copies the files of every object that was looked into, so that `symfs` can name the folder.
// Reports a list of `dso`, `path` and `bytes`.
bool library_archive(struct library *library, const char *folder, perfclock_values *report,
                     perfclock_error *error);

// Starts reading the kernel's symbols on a thread, if they can be used. Harmless twice.
void library_prefetch_kernel(struct library *library);
bool library_is_prefetching(struct library *library);
// Stops that thread, and keeps what it has read.
void library_pause_prefetch(struct library *library);
// If both are of the running kernel, its symbols are read once for the two. Says whether they are.
bool library_share_kernel(struct library *library, struct library *lender);
// Stops that thread and closes descriptors. Lookups still work afterwards.
void library_rest(struct library *library);
