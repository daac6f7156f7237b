// Finding an object's files. A file is used only if it is provably the one that was recorded.
#include "base/system.h"
#include "symbol/object.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <link.h>
#include <linux/fs.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_ROOT "/usr/lib/debug"
// A symfs folder is searched this far for copies; it may be a whole system's root.
enum { COPIES_DEPTH_LIMIT = 4, COPIES_ENTRY_LIMIT = 20000 };

// What speaks for a candidate, where there is no build id to go by.
enum evidence {
    AT_RECORDED_PATH,
    GIVEN_BY_USER,
    NAMED_BY_DEBUG_LINK,
    NO_EVIDENCE,
};

struct search {
    struct object *object;
    const char *section;
    struct elf_file *file;
};

static int64_t nanoseconds(struct timespec time) {
    return (int64_t)((uint64_t)time.tv_sec * NS_PER_SECOND + (uint64_t)time.tv_nsec);
}

static bool has_recorded_inode(const struct object *object, const struct elf_file *file) {
    if (file->status.st_ino != object->origin.inode) return false;
    long generation = 0;
    return !object->origin.generation ||
           ioctl(file->descriptor, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)object->origin.generation;
}

// Copying over a file can keep its inode and backdate it; only the change time shows that. But a
// new hard link moves that time too, and perf's cache makes those.
static int64_t changed_at_ns(const struct stat *status) {
    int64_t modified = nanoseconds(status->st_mtim);
    return status->st_nlink > 1 ? modified : MAX(modified, nanoseconds(status->st_ctim));
}

// Why the file at the recorded path is not the recorded one, without a build id; or NULL.
static const char *doubt_about(const struct object *object, const struct elf_file *file) {
    const struct library *library = object->library;
    if (!object->origin.inode && !library_is_local(library))
        return "it was recorded on another machine, without a build id";
    if (object->origin.inode && !has_recorded_inode(object, file))
        return "it is not the file that was recorded, which had another inode and no build id";
    int64_t began_ns = library->options.recorded_at_ns;
    if (began_ns && changed_at_ns(&file->status) > began_ns)
        return "it changed after the recording began, and no build id was recorded";
    return NULL;
}

// perf record reads build ids from the files as it ends, so for a file that was replaced
// meanwhile it declares the successor's.
static bool was_replaced_while_recording(const struct object *object) {
    const struct library_options *options = &object->library->options;
    const struct mapping_origin *origin = &object->origin;
    struct elf_file file;
    if (!origin->inode || !options->recorded_at_ns || !elf_file_open(&file, object->path->text))
        return false;
    int64_t changed_ns = nanoseconds(file.status.st_ctim);
    bool replaced = file.status.st_dev == makedev(origin->major, origin->minor) &&
                    changed_ns > options->recorded_at_ns &&
                    changed_at_ns(&file.status) > options->recorded_at_ns &&
                    changed_at_ns(&file.status) <= options->finished_at_ns &&
                    build_id_equal(&file.build_id, &object->build_id) &&
                    !has_recorded_inode(object, &file);
    elf_file_close(&file);
    return replaced;
}

void object_identify(struct object *object) {
    if (object->identified) return;
    object->identified = true;
    object->build_id = object->origin.build_id;
    if (object->build_id.size) return;
    const char *path = object->kind == OBJECT_KERNEL ? KERNEL_NAME : object->path->text;
    if (object->kind == OBJECT_VDSO && object->origin.start <= UINT32_MAX &&
        library_declared_ids(object->library, "[vdso32]"))
        path = "[vdso32]";
    const struct declared_id *declared = library_declared_ids(object->library, path);
    // Several ids for one path do not say which of them this object has.
    if (!declared || declared->next) return;
    object->build_id = declared->id;
    if (was_replaced_while_recording(object)) object->build_id.size = 0;
}

static bool has_checksum(const struct elf_file *file, uint32_t wanted) {
    uint8_t block[KIB(32)];
    uLong checksum = 0;
    ssize_t got;
    for (uint64_t at = 0; (got = file_read_at(file->descriptor, block, sizeof block, at)) > 0;
         at += (uint64_t)got)
        checksum = crc32(checksum, block, (uInt)got);
    return checksum == wanted;
}

static bool is_genuine(struct object *object, const struct elf_file *file, enum evidence evidence) {
    bool expected = evidence == AT_RECORDED_PATH || evidence == GIVEN_BY_USER;
    if (object->build_id.size) {
        if (build_id_equal(&object->build_id, &file->build_id)) return true;
        if (!expected) return false;
        object_set_problem(
            object, true,
            library_text(object->library, "%s has build id %s, but %s was recorded",
                         file->path ? file->path : "the running kernel's",
                         file->build_id.size ? build_id_text(&file->build_id).digits : "none",
                         build_id_text(&object->build_id).digits));
        return false;
    }
    if (evidence == NAMED_BY_DEBUG_LINK) return has_checksum(file, object->debug_link_checksum);
    const char *doubt = evidence == AT_RECORDED_PATH ? doubt_about(object, file) : NULL;
    if (doubt) object_set_problem(object, true, doubt);
    return expected && !doubt;
}

// Keeps the open candidate if it will do. A genuine one also tells how to find its debug file.
static bool consider(const struct search *search, enum evidence evidence) {
    struct object *object = search->object;
    struct elf_file *file = search->file;
    if (is_genuine(object, file, evidence)) {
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
    pthread_mutex_lock(&library->lock);
    bool is_code = object->code.size || object->origin.kernel;
    pthread_mutex_unlock(&library->lock);
    object_set_problem(object, is_code,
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
    const char *path = object->name->text;
    if (object->kind == OBJECT_KERNEL && try_vmlinux(search, root)) return true;
    if (path[0] == '/' && try_path(search, evidence, "%s%s", root, path)) return true;
    return try_by_id(search, root, DEBUG_ROOT) || try_debug_link(search, root) ||
           (path[0] == '/' && object->build_id.size &&
            (try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "%s.debug", root, path) ||
             try_path(search, NO_EVIDENCE, "%s" DEBUG_ROOT "%s", root, path)));
}

// A process sees its own root, which is there for as long as it lives.
static bool try_container(const struct search *search) {
    if (search->object->kind != OBJECT_FILE) return false;
    int32_t pids[] = {search->object->origin.pid, object_latest_pid(search->object)};
    for (size_t index = 0; index < (pids[0] == pids[1] ? 1 : 2); index++) {
        char root[32];
        snprintf(root, sizeof root, "/proc/%d/root", pids[index]);
        if (access(root, X_OK) == 0 && try_root(search, root, AT_RECORDED_PATH)) return true;
    }
    return false;
}

static uint64_t key_of(const struct build_id *id) {
    return hash_bytes(id->bytes, sizeof id->bytes);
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
        uint64_t key = key_of(&file.build_id), earlier = 0;
        while (file.build_id.size && map_find(&library->copies, key, earlier)) earlier++;
        struct map_slot *slot =
            file.build_id.size ? map_insert(&library->copies, key, earlier) : NULL;
        if (slot) slot->pointer = (void *)library_text(library, "%s", entry->fts_path);
        elf_file_close(&file);
    }
    if (walk) fts_close(walk);
}

// Any file under symfs that has the build id, whatever its name.
static bool try_copies(const struct search *search) {
    struct library *library = search->object->library;
    if (!library->options.symfs || !search->object->build_id.size) return false;
    if (!library->copies_listed) list_copies(library);
    const char *path;
    uint64_t key = key_of(&search->object->build_id);
    for (uint64_t index = 0; (path = map_get(&library->copies, key, index)); index++)
        if (try_path(search, NO_EVIDENCE, "%s", path)) return true;
    return false;
}

static bool try_symfs(const struct search *search) {
    struct object *object = search->object;
    const char *symfs = object->library->options.symfs;
    if (!symfs) return false;
    const char *alias = object_archive_alias(object);
    return try_path(search, GIVEN_BY_USER, "%s/%s/elf", symfs, alias) ||
           try_path(search, NAMED_BY_DEBUG_LINK, "%s/%s/debug", symfs, alias) ||
           try_by_id(search, symfs, "") || try_by_id(search, symfs, "/.debug") ||
           try_root(search, symfs, GIVEN_BY_USER);
}

const char *object_archive_alias(struct object *object) {
    const struct mapping_origin *origin = &object->origin;
    uint64_t key = hash_pair(hash_bytes(object->path->text, object->path->length),
                             hash_pair(origin->inode, origin->generation));
    return library_text(object->library, ".by-inode/%016llx", (unsigned long long)key);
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
           try_root(&search, "", AT_RECORDED_PATH) || try_container(&search) ||
           try_by_id(&search, perf_cache(library), "") || try_copies(&search);
}

const char *library_find_cached(struct library *library, const struct build_id *id,
                                const char *leaf) {
    const char *symfs = library->options.symfs;
    const char *caches[] = {symfs, symfs ? library_text(library, "%s/.debug", symfs) : NULL,
                            perf_cache(library)};
    struct build_id_text text = build_id_text(id);
    for (size_t index = 0; id->size && index < LENGTH_OF(caches); index++) {
        if (!caches[index]) continue;
        const char *path = library_text(library, "%s/.build-id/%.2s/%s/%s", caches[index],
                                        text.digits, text.digits + 2, leaf);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}
