// Finding a process's perf map and jitdump, following them as they grow, and naming from them.
#include "symbol/jit.h"

#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The longest line or record; a jitdump's hold the code itself.
#define RECORD_LIMIT MIB(256)
enum { RECHECK_INTERVAL_NS = 1000000 };

// ---- Finding the files ----

static const char *read_proc(const struct jit *jit, const char *leaf, struct buffer *text) {
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", jit->pid, leaf);
    text->length = 0;
    return file_load(path, KIB(256), text) ? buffer_string(text) : "";
}

// The process's id as it sees it itself; 0 if it has ended, even if another now has its number.
static long own_pid(const struct library *library, const struct jit *jit) {
    struct buffer text = {0};
    const char *field = strrchr(read_proc(jit, "stat", &text), ')');
    for (int count = 0; field && count < 20; count++) field = strchr(field + 1, ' ');
    int64_t tick_ns = NS_PER_SECOND / sysconf(_SC_CLK_TCK);
    int64_t started_ns = field ? booted_at_ns() + strtoll(field, NULL, 10) * tick_ns : 0;
    int64_t finished_ns = library->finished_at_ns;
    long pid = 0;
    if (field && (!finished_ns || started_ns <= finished_ns)) {
        char *at = strstr(read_proc(jit, "status", &text), "\nNSpid:");
        for (at = at ? at + strlen("\nNSpid:") : NULL; at && *at == '\t';)
            pid = strtol(at, &at, 10);
    }
    buffer_free(&text);
    return pid;
}

// Process ids start again at a boot, so a file from after one says nothing about a time before it.
static bool may_be_recorded_file(const struct library *library, const struct stat *status) {
    return library_is_local(library) &&
           library_is_of_this_boot(library) == (nanoseconds(status->st_mtim) > booted_at_ns());
}

static bool try_file(struct library *library, struct jit_file *file, bool given, uint64_t inode,
                     const char *root, const char *path) {
    char whole[PATH_MAX];
    struct stat status;
    if (snprintf(whole, sizeof whole, "%s%s", root, path) >= PATH_MAX ||
        stat(whole, &status) != 0 || !S_ISREG(status.st_mode))
        return false;
    if (!given && !(inode ? status.st_ino == inode : may_be_recorded_file(library, &status)))
        return false;
    file->path = library_text(library, "%s", whole);
    return true;
}

const char *jit_map_path(const struct jit *jit, char path[JIT_PATH_ROOM]) {
    snprintf(path, JIT_PATH_ROOM, "/tmp/perf-%d.map", jit->pid);
    return path;
}

static void find_map(struct library *library, struct jit *jit, const char *root) {
    char outer[JIT_PATH_ROOM], inner[JIT_PATH_ROOM];
    jit_map_path(jit, outer);
    const char *symfs = library->options.symfs;
    if (symfs && try_file(library, &jit->map, true, 0, symfs, outer)) return;
    long pid = own_pid(library, jit);
    snprintf(inner, sizeof inner, "/tmp/perf-%ld.map", pid);
    if (!pid || !try_file(library, &jit->map, false, 0, root, inner))
        try_file(library, &jit->map, false, 0, "", outer);
}

static void find_dump(struct library *library, struct jit *jit, const char *root) {
    const struct object *dump = library_jitdump(library, jit->pid);
    if (!dump) return;
    const char *symfs = library->options.symfs, *path = dump->path->text;
    if (symfs && (try_file(library, &jit->dump, true, 0, symfs, jit_dump_alias(library, jit)) ||
                  try_file(library, &jit->dump, true, 0, symfs, path)))
        return;
    if (!try_file(library, &jit->dump, false, dump->origin.inode, root, path))
        try_file(library, &jit->dump, false, dump->origin.inode, "", path);
}

// In containers many processes are number 1, and give their dumps the same path.
const char *jit_dump_alias(struct library *library, const struct jit *jit) {
    return library_text(library, "/tmp/jit-%d.dump", jit->pid);
}

// ---- Reading them ----

// Reads on from where the last whole line or record ended.
static void read_file(struct library *library, struct jit_file *file,
                      size_t (*read)(struct jit_code *, struct text)) {
    struct stat status;
    int descriptor =
        file->path && !file->code.damaged ? file_open_regular(file->path, &status) : -1;
    if (descriptor < 0) return;
    struct buffer window = {0};
    for (size_t size = KIB(256); file->offset < (uint64_t)status.st_size && !file->code.damaged;) {
        char *bytes = buffer_reserve(&window, size + 1);
        ssize_t got = bytes ? file_read_at(descriptor, bytes, size, file->offset) : -1;
        if (got <= 0) break;
        bool last = (size_t)got < size;
        if (last && read == jit_code_read_map && library->finished_at_ns) bytes[got++] = '\n';
        size_t used = read(&file->code, (struct text){bytes, (size_t)got});
        file->offset += used;
        if (last) break;
        if (!used && (size *= 2) > RECORD_LIMIT) file->code.damaged = true;
    }
    if (file->code.damaged)
        warnings_add(library->warnings, "%s is damaged at byte %llu; the rest of it is ignored",
                     file->path, (unsigned long long)file->offset);
    buffer_free(&window);
    close(descriptor);
}

// A file that a finished recording names is read once. Otherwise the process may still add to it.
static void refresh(struct library *library, struct jit *jit) {
    bool finished = library->finished_at_ns != 0;
    if (finished && jit->checked_at_ns && jit->dumps_seen == library->jitdump_count) return;
    int64_t time_ns = now_ns(CLOCK_MONOTONIC);
    if (!finished && jit->checked_at_ns && time_ns - jit->checked_at_ns < RECHECK_INTERVAL_NS)
        return;
    jit->dumps_seen = library->jitdump_count;
    char root[32];
    snprintf(root, sizeof root, "/proc/%d/root", jit->pid);
    if (!jit->map.path) find_map(library, jit, root);
    if (!jit->dump.path) find_dump(library, jit, root);
    read_file(library, &jit->map, jit_code_read_map);
    read_file(library, &jit->dump, jit_code_read_dump);
    jit->checked_at_ns = now_ns(CLOCK_MONOTONIC);
}

struct jit *library_jit(struct library *library, int32_t pid) {
    struct map_slot *slot = map_insert(&library->jits, (uint32_t)pid, 0);
    if (!slot || (!slot->pointer && !(slot->pointer = calloc(1, sizeof(struct jit))))) return NULL;
    struct jit *jit = slot->pointer;
    jit->pid = pid;
    refresh(library, jit);
    return jit;
}

void jit_free(struct jit *jit) {
    if (!jit) return;
    jit_code_free(&jit->map.code);
    jit_code_free(&jit->dump.code);
    free(jit);
}

// ---- Naming ----

static bool name_place(struct library *library, struct jit_function *function, uint64_t address,
                       struct place *out) {
    if (!function) return false;
    if (!function->name) function->name = naming_apply(&library->naming, function->text);
    out->symbol = function->name;
    out->symbol_offset = address - function->start;
    return true;
}

bool jit_resolve_from_dump(struct library *library, struct jit *jit, uint64_t address,
                           uint64_t time_ns, struct place *out) {
    const struct jit_code *code = &jit->dump.code;
    out->changes |= !library->finished_at_ns;
    struct jit_function *latest = jit_code_at(code, address, UINT64_MAX);
    if (!latest) return false;
    if (library->monotonic && !code->counts_cycles) {
        out->changes = true;
        if (latest->since > time_ns) latest = jit_code_at(code, address, time_ns);
        return name_place(library, latest, address, out);
    }
    if (!jit_code_is_reused(code, address, latest))
        return name_place(library, latest, address, out);
    warnings_add(library->warnings,
                 "%s reuses addresses, which stay unnamed because its clock is not the "
                 "recording's; record with -k mono",
                 jit->dump.path);
    return true;
}

void jit_resolve(struct object *object, uint64_t address, uint64_t time_ns, struct place *out) {
    struct library *library = object->library;
    struct jit *jit = library_jit(library, object->origin.pid);
    if (!jit || jit_resolve_from_dump(library, jit, address, time_ns, out)) return;
    if (name_place(library, jit_code_at(&jit->map.code, address, UINT64_MAX), address, out)) return;
    object->problem = jit->map.path || jit->dump.path
                          ? NULL
                          : "the process left no perf map or jitdump; start node with --perf-prof, "
                            "or java with -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit";
}
