// What the files of this folder share: the insides of a library and of its objects.
#pragma once

#include "symbol/elf_symbols.h"
#include "symbol/library.h"

#include <stdatomic.h>
#include <sys/utsname.h>
#include <time.h>

enum object_kind {
    OBJECT_FILE,
    OBJECT_VDSO,
    OBJECT_KERNEL,
    OBJECT_MODULE,
    OBJECT_KSYMBOL, // one function that the kernel made at run time
    OBJECT_JIT,     // the anonymous code of one process
    OBJECT_MEMORY,  // anything else without a file
};

// A part of a file that is loaded, and the address that the file's symbols give it.
struct segment {
    uint64_t offset, size, address;
};

struct object {
    // Fixed when it is first mapped.
    struct library *library;
    enum object_kind kind;
    const perfclock_name *name;
    const perfclock_name *path;
    struct mapping_origin origin;

    // Under the library's lock.
    int32_t latest_pid;
    struct segment code; // its first executable mapping

    // What the search for its files has learnt.
    struct build_id build_id;
    bool identified, has_recorded_id;
    const char *debug_link;
    uint32_t debug_link_checksum;
    const char *problem; // why it lacks symbols, as a clause
    bool problem_is_surprising;

    bool loaded, stripped, plt_read;
    struct object *loaded_before;
    ARRAY(struct segment) segments;
    struct symbol_table symbols;
    struct plt plt;
    struct kallsyms *kallsyms; // the library's, if the kernel's names come from there
    uint64_t relocation;       // from a recorded kernel address to its symbols' addresses
    struct embedded *embedded; // the library's, if the recording carries symbols for it
    struct rules *rules;
    struct lines *lines;
};

struct embedded {
    struct symbol_table symbols;
    enum embedded_addressing addressing;
    uint64_t bias;
    bool sorted;
};

struct declared_id {
    struct build_id id;
    struct declared_id *next; // for the same path
};

struct library {
    struct naming naming;
    struct warnings *warnings;
    struct library_options options;
    int64_t finished_at_ns; // 0 while the recording may grow
    bool monotonic;
    struct utsname machine;
    struct arena texts;

    pthread_mutex_t lock;  // for all of these:
    struct arena registry; // objects and declared ids
    struct map objects;    // (path, a hash of what tells its versions apart) -> object
    struct map declared;   // path -> declared_id
    struct map jitdumps;   // pid -> the object of its jitdump
    struct object *kernel;
    const perfclock_name *kernel_image; // the vmlinux that the recorder used, or NULL
    atomic_size_t jitdump_count;        // may be read without the lock

    struct object *loaded; // the latest
    struct map jits;       // pid -> jit
    struct map embedded;   // path -> embedded
    struct debuginfod *debuginfod;
    struct map fetched; // (a hash of a build id, whether the binary) -> a path, or ""
    struct kallsyms *running_kallsyms, *saved_kallsyms;
    struct map copies; // a hash of a build id -> the path of a file under symfs that has it
    bool copies_listed;
    bool resting; // it keeps no descriptors
};

#define KERNEL_NAME "[kernel.kallsyms]"

static inline bool object_has_files(const struct object *object) {
    return object->kind <= OBJECT_MODULE;
}

// What its file is called. A module's name may not say, and the kernel's path does not.
static inline const perfclock_name *object_file_name(const struct object *object) {
    return object->kind == OBJECT_MODULE ? object->path : object->name;
}

static inline int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static inline int64_t now_ns(clockid_t clock) {
    struct timespec now;
    clock_gettime(clock, &now);
    return nanoseconds(now);
}

static inline int64_t booted_at_ns(void) {
    return now_ns(CLOCK_REALTIME) - now_ns(CLOCK_BOOTTIME);
}

// ---- library.c ----

// The kernel calls "/lib/modules/6.1/snd-pcm.ko.xz" "[snd_pcm]".
struct module_name {
    char text[64];
    int length; // between the brackets
};
struct module_name module_name(const char *path);

// The ids that the recording gives for a path, or NULL.
const struct declared_id *library_declared_ids(struct library *library, const char *path);
// Formats a text that lives as long as the library; "" when out of memory.
PRINTF_LIKE(2) const char *library_text(struct library *library, const char *format, ...);
// False if the recording names another host.
bool library_is_local(const struct library *library);
// False also if it ended before this machine last started.
bool library_is_of_this_boot(const struct library *library);
// The jitdump that the process mapped in order to announce it, or NULL.
const struct object *library_jitdump(struct library *library, int32_t pid);
struct segment object_code(const struct object *object);
int32_t object_latest_pid(const struct object *object);

// ---- object.c ----

void object_load(struct object *object);
// Reads the symbols of its ELF files.
void object_load_elf(struct object *object);
// Notes why it lacks symbols, unless a surprising reason is known. Those become warnings.
void object_set_problem(struct object *object, bool surprising, const char *problem);
// The object's PLT, read if the address may be in it.
struct plt *object_plt(struct object *object, uint64_t address);
// Turns a recorded address into the one that the loaded object's symbols use.
bool mapping_translate(const struct mapping *mapping, uint64_t address, uint64_t *out);
void object_release(struct object *object);

// ---- identity.c ----

// What speaks for a candidate, where there is no build id to go by.
enum evidence {
    AT_RECORDED_PATH,
    GIVEN_BY_USER,
    NAMED_BY_DEBUG_LINK,
    NO_EVIDENCE,
};

// Settles which build id the recording gives the object, if any.
void object_identify(struct object *object);
// Whether the file is the object's or its debug file. If not, the reason is noted.
bool object_accepts(struct object *object, const struct elf_file *file, enum evidence evidence);
// ".build-id/ab/cdef...".
const char *library_id_folder(struct library *library, const struct build_id *id);
// The folder, within an archive, for an object whose build id the recording does not give.
const char *object_archive_alias(struct object *object);

// ---- search.c ----

// Opens a file that is provably the object, or its debug file, and has this section.
bool object_open(struct object *object, const char *section, struct elf_file *out);
// Opens the file, of this name and id, that dwz made a debug file share with others.
bool object_open_shared(struct object *object, const struct elf_file *debug, const char *link,
                        const struct build_id *id, struct elf_file *out);
// The path of `leaf` in the first build-id cache that has it for this id, or NULL.
const char *library_find_cached(struct library *library, const struct build_id *id,
                                const char *leaf);

// ---- kernel.c ----

bool library_is_of_running_kernel(struct library *library);
const char *kernel_reference_symbol(const struct object *kernel);
void kernel_load(struct object *kernel);
void module_load(struct object *module);

// ---- lines.c ----

// Loads the object's DWARF on first use. NULL when out of memory.
struct lines *object_lines(struct object *object);
const struct elf_file *lines_shared_file(const struct lines *lines);
void lines_free(struct lines *lines);

// ---- debuginfod.c ----

// The path of a local copy of the binary or its debug file, or NULL.
const char *debuginfod_fetch(struct library *library, const struct build_id *id, bool executable);
void debuginfod_free(struct debuginfod *self);
