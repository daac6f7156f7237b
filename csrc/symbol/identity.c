// Deciding whether a file is the one that was recorded. A wrong name is worse than none.
#include "base/system.h"
#include "symbol/object.h"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <zlib.h>

static bool has_recorded_inode(const struct object *object, const struct elf_file *file) {
    // overlayfs may put the number of a layer in the top bits.
    if ((file->status.st_ino ^ object->origin.inode) << 16) return false;
    long generation = 0;
    return !object->origin.generation ||
           ioctl(file->descriptor, FS_IOC_GETVERSION, &generation) != 0 ||
           (uint32_t)generation == (uint32_t)object->origin.generation;
}

// perf's cache holds a hard link to a file, under the build id that it had when that was made.
static bool is_linked_in_cache(struct library *library, const struct elf_file *file) {
    const char *path = library_find_cached(library, &file->build_id, "elf");
    struct stat linked;
    return path && stat(path, &linked) == 0 && linked.st_dev == file->status.st_dev &&
           linked.st_ino == file->status.st_ino;
}

// Packages replace these with new files, since writing over one would break all who map it.
static bool is_system_library(const char *path) {
    return (strncmp(path, "/usr/lib", 8) == 0 || strncmp(path, "/lib", 4) == 0) &&
           strstr(basename(path), ".so");
}

// Copying over a file can keep its inode and backdate it; only the change time shows that. But
// making a hard link moves that time too.
static bool changed_after(struct library *library, const struct elf_file *file, int64_t time_ns) {
    if (nanoseconds(file->status.st_mtim) > time_ns) return true;
    if (nanoseconds(file->status.st_ctim) <= time_ns) return false;
    struct statx times;
    if (is_system_library(file->path) &&
        statx(file->descriptor, "", AT_EMPTY_PATH, STATX_BTIME, &times) == 0 &&
        times.stx_mask & STATX_BTIME)
        return nanoseconds((struct timespec){times.stx_btime.tv_sec, times.stx_btime.tv_nsec}) >
               time_ns;
    return !is_linked_in_cache(library, file);
}

// Why the file at the recorded path is not the recorded one, without a build id; or NULL.
static const char *doubt_about(const struct object *object, const struct elf_file *file) {
    struct library *library = object->library;
    if (!object->origin.inode && !library_is_local(library))
        return "it was recorded on another machine, without a build id";
    if (object->origin.inode && !has_recorded_inode(object, file))
        return "it is not the file that was recorded, which had another inode; perf record "
               "--buildid-mmap identifies files wherever they are";
    int64_t began_ns = library->options.recorded_at_ns;
    if (!began_ns) began_ns = library->finished_at_ns;
    if (began_ns && changed_after(library, file, began_ns))
        return "it changed after the recording began, and no build id was recorded";
    return NULL;
}

// perf record reads build ids as it ends, from the files that have the recorded paths then. For one
// that was replaced meanwhile, or was in a container that has ended, it declares another file's.
static bool may_be_anothers_id(const struct object *object) {
    struct library *library = object->library;
    const struct mapping_origin *origin = &object->origin;
    struct elf_file file;
    if (!origin->inode || !library_is_of_this_boot(library) ||
        !elf_file_open(&file, object->path->text))
        return false;
    // On a virtual file system, stat may not give the inodes that the kernel records.
    bool comparable =
        major(file.status.st_dev) || file.status.st_dev == makedev(origin->major, origin->minor);
    bool another = comparable && !changed_after(library, &file, library->finished_at_ns) &&
                   build_id_equal(&file.build_id, &object->build_id) &&
                   !has_recorded_inode(object, &file);
    elf_file_close(&file);
    return another;
}

static void find_recorded_id(struct object *object) {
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
    if (may_be_anothers_id(object)) object->build_id.size = 0;
}

void object_identify(struct object *object) {
    if (object->identified) return;
    find_recorded_id(object);
    object->identified = true;
    object->has_recorded_id = object->build_id.size;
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

bool object_accepts(struct object *object, const struct elf_file *file, enum evidence evidence) {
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

const char *library_id_folder(struct library *library, const struct build_id *id) {
    struct build_id_text text = build_id_text(id);
    return library_text(library, ".build-id/%.2s/%s", text.digits, text.digits + 2);
}

const char *object_archive_alias(struct object *object) {
    const struct mapping_origin *origin = &object->origin;
    const char *release = object->library->options.recorded_release;
    uint64_t version = hash_pair(origin->inode, origin->generation);
    if (object->kind != OBJECT_FILE)
        version = hash_pair(release ? hash_bytes(release, strlen(release)) : 0, origin->size);
    uint64_t key = hash_pair(hash_bytes(object->path->text, object->path->length), version);
    return library_text(object->library, ".by-inode/%016llx", (unsigned long long)key);
}
