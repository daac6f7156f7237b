// The places where an object's files may be, in the order in which they are tried.
#include "symbol/object.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <limits.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"
// A symfs folder is searched this far for copies; it may be a whole system's root.
enum { COPIES_DEPTH_LIMIT = 4, COPIES_ENTRY_LIMIT = 20000 };

struct search {
    struct object *object;
    const char *section;
    struct elf_file *file;
};

// Keeps the open candidate if it will do. A genuine one also tells how to find its debug file.
static bool consider(const struct search *search, enum evidence evidence) {
    struct object *object = search->object;
    struct elf_file *file = search->file;
    if (object_accepts(object, file, evidence)) {
        object->build_id = file->build_id;
        const char *link = object->debug_link
                               ? NULL
                               : dwelf_elf_gnu_debuglink(file->elf, &object->debug_link_checksum);
        if (link) object->debug_link = library_text(object->library, "%s", link);
        if (elf_file_section(file, search->section, NULL)) return true;
    }
    elf_file_close(file);
    return false;
}

static void note_unreadable(struct object *object, const char *path, int cause) {
    struct library *library = object->library;
    if (cause == ENOENT || cause == ENOTDIR) return;
    const char *what = cause == ENODATA                     ? "is cut short"
                       : cause == ENOEXEC                   ? "is not an ELF file"
                       : cause == EINVAL || cause == EISDIR ? "is not a regular file"
                                                            : NULL;
    object_set_problem(object, object_code(object).size || object->origin.kernel,
                       what ? library_text(library, "%s %s", path, what)
                            : library_text(library, "cannot read %s: %s", path, strerror(cause)));
}

PRINTF_LIKE(3)
static bool try_path(const struct search *search, enum evidence evidence, const char *format, ...) {
    char path[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof path, format, arguments);
    va_end(arguments);
    if (length < 0 || length >= PATH_MAX) return false;
    if (elf_file_open(search->file, path)) return consider(search, evidence);
    if (evidence == AT_RECORDED_PATH || evidence == GIVEN_BY_USER)
        note_unreadable(search->object, path, errno);
    return false;
}

// ---- The places ----

// The kernel maps the same vdso into this process.
static bool try_own_vdso(const struct search *search) {
    struct object *object = search->object;
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header || object->origin.start <= UINT32_MAX) return false;
    bool same_kernel = !object->build_id.size && library_is_of_running_kernel(object->library);
    struct buffer image = {0};
    buffer_append(&image, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    return elf_file_open_image(search->file, &image) &&
           consider(search, same_kernel ? GIVEN_BY_USER : NO_EVIDENCE);
}

static bool try_vmlinux(const struct search *search, const char *root) {
    const char *release = search->object->library->options.recorded_release;
    return try_path(search, root[0] ? GIVEN_BY_USER : NO_EVIDENCE, "%s/vmlinux", root) ||
           (release &&
            (try_path(search, NO_EVIDENCE, "%s/boot/vmlinux-%s", root, release) ||
             try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "/boot/vmlinux-%s", root, release) ||
             try_path(search, NO_EVIDENCE, "%s/lib/modules/%s/build/vmlinux", root, release) ||
             try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "/lib/modules/%s/vmlinux", root,
                      release)));
}

static bool try_debug_link(const struct search *search, const char *root) {
    const char *link = search->object->debug_link, *path = search->object->path->text;
    int folder = (int)(basename(path) - path);
    return link &&
           (try_path(search, NAMED_BY_DEBUG_LINK, "%s%.*s%s", root, folder, path, link) ||
            try_path(search, NAMED_BY_DEBUG_LINK, "%s%.*s.debug/%s", root, folder, path, link) ||
            try_path(search, NAMED_BY_DEBUG_LINK, "%s" DEBUG_ROOT "%.*s%s", root, folder, path,
                     link));
}

// A .build-id folder, as distributions lay it out or as perf's cache does.
static bool try_by_id(const struct search *search, const char *root, const char *folder) {
    static const char *const endings[] = {".debug", "/elf", "/debug", "/vdso", ""};
    struct build_id_text id = build_id_text(&search->object->build_id);
    for (size_t index = 0; id.digits[0] && index < LENGTH_OF(endings); index++)
        if (try_path(search, NO_EVIDENCE, "%s%s/.build-id/%.2s/%s%s", root, folder, id.digits,
                     id.digits + 2, endings[index]))
            return true;
    return false;
}

// One file system: this machine's, a container's, or a copy of either.
static bool try_root(const struct search *search, const char *root, enum evidence evidence) {
    const struct object *object = search->object;
    const char *path = object_file_name(object)->text;
    if (object->kind == OBJECT_KERNEL && try_vmlinux(search, root)) return true;
    if (path[0] == '/' && try_path(search, evidence, "%s%s", root, path)) return true;
    return try_by_id(search, root, DEBUG_ROOT) || try_debug_link(search, root) ||
           (path[0] == '/' && object->build_id.size &&
            (try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "%s.debug", root, path) ||
             try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "%s", root, path)));
}

// While a process lives, /proc has its own root, and the files that it maps even if they are
// deleted.
static bool try_process(const struct search *search) {
    if (search->object->kind != OBJECT_FILE) return false;
    int32_t pids[] = {search->object->origin.pid, object_latest_pid(search->object)};
    for (size_t index = 0; index < (pids[0] == pids[1] ? 1 : 2); index++) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%d/root", pids[index]);
        if (access(root, X_OK) == 0 && try_root(search, root, AT_RECORDED_PATH)) return true;
    }
    const struct mapping_origin *origin = &search->object->origin;
    char mapped[80];
    snprintf(mapped, sizeof mapped, "/proc/%d/map_files/%" PRIx64 "-%" PRIx64, origin->pid,
             origin->start, origin->start + origin->size);
    return (origin->inode || search->object->build_id.size) && access(mapped, R_OK) == 0 &&
           try_path(search, AT_RECORDED_PATH, "%s", mapped);
}

static void list_copies(struct library *library) {
    library->copies_listed = true;
    char *roots[] = {(char *)library->options.symfs, NULL};
    FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR | FTS_XDEV, NULL);
    FTSENT *entry;
    for (int count = 0; walk && count < COPIES_ENTRY_LIMIT && (entry = fts_read(walk)); count++) {
        struct elf_file file;
        if (entry->fts_level >= COPIES_DEPTH_LIMIT) fts_set(walk, entry, FTS_SKIP);
        if (entry->fts_info != FTS_F || !elf_file_open(&file, entry->fts_path)) continue;
        uint64_t key = build_id_hash(&file.build_id), earlier = 0;
        while (file.build_id.size && map_find(&library->copies, key, earlier)) earlier++;
        struct map_slot *slot =
            file.build_id.size ? map_insert(&library->copies, key, earlier) : NULL;
        if (slot) slot->pointer = (void *)library_text(library, "%s", entry->fts_path);
        elf_file_close(&file);
    }
    if (walk) fts_close(walk);
}

// One of the files under symfs that have the build id, whatever their names; NULL after the last.
static const char *library_find_copy(struct library *library, const struct build_id *id,
                                     uint64_t index) {
    if (!library->options.symfs || !id->size) return NULL;
    if (!library->copies_listed) list_copies(library);
    return map_get(&library->copies, build_id_hash(id), index);
}

static bool try_copies(const struct search *search) {
    struct object *object = search->object;
    const char *path;
    for (uint64_t index = 0; (path = library_find_copy(object->library, &object->build_id, index));
         index++)
        if (try_path(search, NO_EVIDENCE, "%s", path)) return true;
    return false;
}

// A debug file can be a hundred times the size of its binary, too much to fetch for .debug_frame.
static bool try_servers(const struct search *search) {
    struct object *object = search->object;
    if (strcmp(search->section, ".debug_frame") == 0 || object->kind == OBJECT_VDSO) return false;
    bool executable =
        strcmp(search->section, ".text") == 0 || strcmp(search->section, ".eh_frame") == 0;
    const char *path = debuginfod_fetch(object->library, &object->build_id, executable);
    return path && try_path(search, NO_EVIDENCE, "%s", path);
}

static bool try_symfs(const struct search *search) {
    struct object *object = search->object;
    const char *symfs = object->library->options.symfs;
    if (!symfs) return false;
    const char *alias = object->has_recorded_id ? NULL : object_archive_alias(object);
    return (alias && (try_path(search, GIVEN_BY_USER, "%s/%s/elf", symfs, alias) ||
                      try_path(search, GIVEN_BY_USER, "%s/%s/debug", symfs, alias))) ||
           try_by_id(search, symfs, "") || try_by_id(search, symfs, "/.debug") ||
           try_root(search, symfs, GIVEN_BY_USER);
}

static const char *perf_cache(struct library *library) {
    const char *chosen = getenv("PERF_BUILDID_DIR"), *home = getenv("HOME");
    return chosen ? chosen : library_text(library, "%s/.debug", home ? home : "");
}

bool object_open(struct object *object, const char *section, struct elf_file *out) {
    struct library *library = object->library;
    const struct search search = {object, section, out};
    object_identify(object);
    if (object->kind == OBJECT_KERNEL && library->options.vmlinux)
        return try_path(&search, GIVEN_BY_USER, "%s", library->options.vmlinux);
    return try_symfs(&search) || (object->kind == OBJECT_VDSO && try_own_vdso(&search)) ||
           try_root(&search, "", AT_RECORDED_PATH) || try_process(&search) ||
           try_by_id(&search, perf_cache(library), "") || try_copies(&search) ||
           try_servers(&search);
}

static bool has_id(struct elf_file *file, const char *path, const struct build_id *id) {
    if (!path || !elf_file_open(file, path)) return false;
    if (!build_id_equal(&file->build_id, id)) elf_file_close(file);
    return file->elf != NULL;
}

bool object_open_shared(struct object *object, const struct elf_file *debug, const char *link,
                        const struct build_id *id, struct elf_file *out) {
    struct library *library = object->library;
    char *real = link[0] != '/' && debug->path ? realpath(debug->path, NULL) : NULL;
    if (real) link = library_text(library, "%.*s%s", (int)(basename(real) - real), real, link);
    free(real);
    const char *roots[] = {library->options.symfs, "",
                           library_text(library, "/proc/%d/root", object_latest_pid(object))};
    for (size_t index = 0; index < LENGTH_OF(roots); index++)
        if (roots[index] && (has_id(out, library_text(library, "%s%s", roots[index], link), id) ||
                             has_id(out,
                                    library_text(library, "%s" DEBUG_ROOT "/%s.debug", roots[index],
                                                 library_id_folder(library, id)),
                                    id)))
            return true;
    return has_id(out, library_find_cached(library, id, "debug"), id) ||
           has_id(out, library_find_copy(library, id, 0), id) ||
           has_id(out, debuginfod_fetch(library, id, false), id);
}

const char *library_find_cached(struct library *library, const struct build_id *id,
                                const char *leaf) {
    const char *symfs = library->options.symfs;
    const char *caches[] = {symfs, symfs ? library_text(library, "%s/.debug", symfs) : NULL,
                            perf_cache(library)};
    for (size_t index = 0; id->size && index < LENGTH_OF(caches); index++) {
        if (!caches[index]) continue;
        const char *path =
            library_text(library, "%s/%s/%s", caches[index], library_id_folder(library, id), leaf);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}
