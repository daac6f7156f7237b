// Gathering the files that the loaded objects came from into a folder that `symfs` can name.
//
//   .build-id/ab/cdef.../{elf,debug,kallsyms}   as in perf's own cache
//   .by-inode/HASH/{elf,debug,kallsyms}         for what was recorded without a build id
//   tmp/perf-PID.map, tmp/jit-PID.dump
#include "base/system.h"
#include "symbol/jit.h"
#include "symbol/kallsyms.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

struct archive {
    struct library *library;
    const char *folder;
    perfclock_values *report;
    perfclock_error *error;
};

static bool make_parents(char *path) {
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        bool made = mkdir(path, 0777) == 0 || errno == EEXIST;
        *slash = '/';
        if (!made) return false;
    }
    return true;
}

static bool copy_contents(int to, int from) {
    ssize_t copied;
    off_t offset = 0;
    while ((copied = TEMP_FAILURE_RETRY(sendfile(to, from, &offset, MIB(64)))) > 0) continue;
    return copied == 0;
}

// Stores an open file or, if `descriptor` is negative, some bytes. The copy is private, like a
// recording, and takes its name only once it is whole.
static bool store(const struct archive *archive, const char *what, const char *place,
                  int descriptor, struct text bytes) {
    const char *path = library_text(archive->library, "%s/%s", archive->folder, place);
    char draft[PATH_MAX];
    errno = ENAMETOOLONG;
    bool fits = snprintf(draft, sizeof draft, "%s.XXXXXX", path) < PATH_MAX && path[0];
    int copy = fits && make_parents(draft) ? mkostemp(draft, O_CLOEXEC) : -1;
    struct stat status;
    bool stored = copy >= 0 &&
                  (descriptor >= 0 ? copy_contents(copy, descriptor)
                                   : file_write(copy, bytes.start, bytes.length)) &&
                  fstat(copy, &status) == 0 && rename(draft, path) == 0;
    if (!stored) error_set(archive->error, "cannot write %s: %m", path);
    if (!stored && copy >= 0) unlink(draft);
    if (copy >= 0) close(copy);
    if (!stored) return false;
    values_begin_table(archive->report, NULL);
    values_string(archive->report, "dso", what);
    values_string(archive->report, "path", path);
    values_unsigned(archive->report, "bytes", (uint64_t)status.st_size);
    values_end(archive->report);
    return true;
}

static bool store_path(const struct archive *archive, const char *what, const char *place,
                       const char *source) {
    int descriptor = file_open_regular(source, NULL);
    if (descriptor < 0) return error_set(archive->error, "cannot read %s: %m", source);
    bool stored = store(archive, what, place, descriptor, (struct text){0});
    close(descriptor);
    return stored;
}

static const char *place_of(struct object *object, const char *leaf) {
    struct library *library = object->library;
    return library_text(library, "%s/%s",
                        object->has_recorded_id ? library_id_folder(library, &object->build_id)
                                                : object_archive_alias(object),
                        leaf);
}

static bool store_elf(const struct archive *archive, struct object *object, const char *leaf,
                      const struct elf_file *file) {
    struct text image = {file->image, (size_t)file->status.st_size};
    return store(archive, object->name->text, place_of(object, leaf), file->descriptor, image);
}

// The binary; the debug file, if that adds lines or symbols; and the one that dwz made it share.
static bool store_elf_files(const struct archive *archive, struct object *object) {
    struct elf_file binary = {0}, debug = {0};
    bool stored =
        !object_open(object, ".text", &binary) || store_elf(archive, object, "elf", &binary);
    static const char *const extras[] = {".debug_info", ".symtab"};
    for (size_t index = 0; stored && index < LENGTH_OF(extras) && !debug.elf; index++) {
        if (binary.elf && elf_file_section(&binary, extras[index], NULL)) break;
        if (object_open(object, extras[index], &debug))
            stored = store_elf(archive, object, "debug", &debug);
    }
    const struct elf_file *described = debug.elf ? &debug : &binary, *shared = NULL;
    if (described->elf && elf_file_section(described, ".gnu_debugaltlink", NULL))
        shared = lines_shared_file(object_lines(object));
    if (stored && shared)
        stored = store_path(archive, object->name->text,
                            library_text(archive->library, "%s/debug",
                                         library_id_folder(archive->library, &shared->build_id)),
                            shared->path);
    elf_file_close(&binary);
    elf_file_close(&debug);
    return stored;
}

static bool store_object(const struct archive *archive, struct object *object) {
    if (!object_has_files(object)) return true;
    if (object->kallsyms && !store(archive, object->name->text, place_of(object, "kallsyms"), -1,
                                   kallsyms_text(object->kallsyms)))
        return false;
    return store_elf_files(archive, object);
}

static bool store_jit(const struct archive *archive, const struct jit *jit) {
    char map[JIT_PATH_ROOM];
    const char *dump = jit_dump_alias(archive->library, jit);
    jit_map_path(jit, map);
    return (!jit->map.path || store_path(archive, map, map + 1, jit->map.path)) &&
           (!jit->dump.path || store_path(archive, map, dump + 1, jit->dump.path));
}

bool library_archive(struct library *library, const char *folder, perfclock_values *report,
                     perfclock_error *error) {
    const struct archive archive = {library, folder, report, error};
    values_begin_list(report, NULL);
    for (struct object *object = library->loaded; object; object = object->loaded_before)
        if (!store_object(&archive, object)) return false;
    MAP_EACH (slot, &library->jits)
        if (slot->pointer && !store_jit(&archive, slot->pointer)) return false;
    values_end(report);
    return true;
}
