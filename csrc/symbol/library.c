// The registry of objects: what a mapping is, and whether it has been seen before.
#include "symbol/jit.h"
#include "symbol/kallsyms.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

const char *library_text(struct library *library, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) return "";
    const char *kept = arena_copy(&library->texts, text, (size_t)length);
    free(text);
    return kept ? kept : "";
}

static void set_option(struct library *library, const char **option, const char *value) {
    if (value && value[0]) *option = library_text(library, "%s", value);
}

void library_describe_origin(struct library *library, const char *release, const char *arch,
                             const char *host, int64_t recorded_at_ns) {
    set_option(library, &library->options.recorded_release, release);
    set_option(library, &library->options.recorded_arch, arch);
    set_option(library, &library->options.recorded_host, host);
    if (recorded_at_ns) library->options.recorded_at_ns = recorded_at_ns;
}

void library_describe_times(struct library *library, int64_t finished_at_ns, bool monotonic) {
    library->finished_at_ns = finished_at_ns;
    library->monotonic = monotonic;
}

struct library *library_new(struct names *names, struct warnings *warnings,
                            const struct library_options *options) {
    struct library *library = calloc(1, sizeof *library);
    if (!library) return NULL;
    library->naming = (struct naming){names, options->demangle};
    library->warnings = warnings;
    uname(&library->machine);
    set_option(library, &library->options.symfs, options->symfs);
    set_option(library, &library->options.kallsyms, options->kallsyms);
    set_option(library, &library->options.vmlinux, options->vmlinux);
    library_describe_origin(library, options->recorded_release, options->recorded_arch,
                            options->recorded_host, options->recorded_at_ns);
    return library;
}

void library_rest(struct library *library) {
    library->resting = true;
    for (struct object *object = library->loaded; object; object = object->loaded_before)
        stored_names_rest(&object->symbols.stored);
    if (library->running_kallsyms) kallsyms_rest(library->running_kallsyms);
    if (library->saved_kallsyms) kallsyms_rest(library->saved_kallsyms);
}

void library_free(struct library *library) {
    if (!library) return;
    kallsyms_free(library->running_kallsyms);
    kallsyms_free(library->saved_kallsyms);
    debuginfod_free(library->debuginfod);
    for (struct object *object = library->loaded; object; object = object->loaded_before)
        object_release(object);
    MAP_EACH (slot, &library->jits) jit_free(slot->pointer);
    MAP_EACH (slot, &library->embedded)
        if (slot->pointer) symbol_table_free(&((struct embedded *)slot->pointer)->symbols);
    map_free(&library->jits);
    map_free(&library->jitdumps);
    map_free(&library->embedded);
    map_free(&library->fetched);
    map_free(&library->objects);
    map_free(&library->declared);
    map_free(&library->copies);
    arena_free(&library->registry);
    arena_free(&library->texts);
    free(library);
}

bool library_is_local(const struct library *library) {
    const char *host = library->options.recorded_host;
    return !host || strcmp(host, library->machine.nodename) == 0;
}

bool library_is_of_this_boot(const struct library *library) {
    return library_is_local(library) &&
           (!library->finished_at_ns || library->finished_at_ns > booted_at_ns());
}

// ---- Build ids ----

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

void library_declare_build_id(struct library *library, struct text path,
                              const struct build_id *id) {
    const perfclock_name *name = names_intern(library->naming.names, path.start, path.length);
    // A recorder that found the kernel's image declares the kernel under that file's name.
    const perfclock_name *image =
        name && starts_with(basename(name->text), "vmlinux") ? name : NULL;
    if (image) name = names_intern_string(library->naming.names, KERNEL_NAME);
    if (!name || !id->size) return;
    pthread_mutex_lock(&library->lock);
    if (image) library->kernel_image = image;
    struct map_slot *slot = map_insert(&library->declared, name->id, 0);
    struct declared_id *entry = slot ? slot->pointer : NULL;
    while (entry && !build_id_equal(&entry->id, id)) entry = entry->next;
    if (slot && !entry && (entry = arena_allocate(&library->registry, sizeof *entry))) {
        *entry = (struct declared_id){build_id_from(id->bytes, id->size), slot->pointer};
        slot->pointer = entry;
    }
    pthread_mutex_unlock(&library->lock);
}

const struct declared_id *library_declared_ids(struct library *library, const char *path) {
    const perfclock_name *name = names_intern_string(library->naming.names, path);
    pthread_mutex_lock(&library->lock);
    const struct declared_id *ids = name ? map_get(&library->declared, name->id, 0) : NULL;
    pthread_mutex_unlock(&library->lock);
    return ids;
}

// ---- Symbols inside the recording ----

struct embedded *library_embed(struct library *library, struct text path,
                               enum embedded_addressing addressing, uint64_t bias) {
    const perfclock_name *name = names_intern(library->naming.names, path.start, path.length);
    struct map_slot *slot = name ? map_insert(&library->embedded, name->id, 0) : NULL;
    if (slot && !slot->pointer)
        slot->pointer = arena_allocate(&library->texts, sizeof(struct embedded));
    struct embedded *embedded = slot ? slot->pointer : NULL;
    if (!embedded) return NULL;
    embedded->addressing = addressing;
    embedded->bias = bias;
    return embedded;
}

bool embedded_add(struct embedded *embedded, uint64_t start, uint64_t size, struct text name) {
    struct symbol symbol = {.start = start, .size = (uint32_t)MIN(size, UINT32_MAX)};
    return symbol_table_add(&embedded->symbols, symbol, name);
}

// ---- Mappings ----

static bool is_anonymous(const char *path) {
    return strcmp(path, "//anon") == 0 || strcmp(path, "[heap]") == 0 ||
           starts_with(path, "/dev/zero") || starts_with(path, "/anon_hugepage") ||
           starts_with(path, "[stack") || starts_with(path, "/SYSV");
}

static enum object_kind kind_of(const char *path, const struct mapping_origin *origin) {
    if (origin->kernel) {
        bool module = path[0] == '/' ? !starts_with(basename(path), "vmlinux")
                                     : path[0] == '[' && !strstr(path, "kernel.kallsyms");
        return module ? OBJECT_MODULE : OBJECT_KERNEL;
    }
    if (strcmp(path, "[vdso]") == 0) return OBJECT_VDSO;
    if (is_anonymous(path) || starts_with(path, "[anon") || starts_with(path, "/memfd:"))
        return origin->executable ? OBJECT_JIT : OBJECT_MEMORY;
    return path[0] == '[' ? OBJECT_MEMORY : OBJECT_FILE;
}

struct module_name module_name(const char *path) {
    const char *base = basename(path);
    base += base[0] == '[';
    struct module_name name = {.length = (int)MIN(strcspn(base, ".]"), sizeof name.text - 3)};
    snprintf(name.text, sizeof name.text, "[%.*s]", name.length, base);
    for (char *dash = name.text; (dash = strchr(dash, '-'));) *dash = '_';
    return name;
}

static const perfclock_name *name_of(struct library *library, enum object_kind kind,
                                     const perfclock_name *path, int32_t pid) {
    struct names *names = library->naming.names;
    if (kind == OBJECT_KERNEL && !starts_with(path->text, "[guest"))
        return library->kernel_image ? library->kernel_image
                                     : names_intern_string(names, KERNEL_NAME);
    // perf shows a module's path only if the recording's list of build ids has it.
    if (kind == OBJECT_MODULE && path->text[0] == '/' &&
        !map_get(&library->declared, path->id, 0)) {
        struct module_name module = module_name(path->text);
        return names_intern_string(names, module.text);
    }
    if (kind != OBJECT_JIT || !is_anonymous(path->text)) return path;
    char name[32];
    snprintf(name, sizeof name, "/tmp/perf-%d.map", pid);
    return names_intern_string(names, name);
}

// What tells apart the objects that share a path.
static uint64_t version_of(enum object_kind kind, const struct mapping_origin *origin) {
    switch (kind) {
    case OBJECT_JIT: return (uint32_t)origin->pid;
    case OBJECT_MEMORY: return 0;
    case OBJECT_VDSO: return origin->start <= UINT32_MAX; // 32-bit programs have their own
    case OBJECT_FILE:
        if (origin->build_id.size) return build_id_hash(&origin->build_id);
        return hash_pair(hash_pair(origin->major, origin->minor), origin->inode);
    default: return hash_pair(origin->start, origin->size);
    }
}

static struct object *find_or_add(struct library *library, enum object_kind kind,
                                  const perfclock_name *path, const struct mapping_origin *origin) {
    uint64_t family = (uint64_t)path->id << 8 | kind, version = version_of(kind, origin);
    // An inode's number is reused; its generation tells, but is 0 for what was mapped at the start.
    const struct object *first = map_get(&library->objects, family, version);
    if (kind == OBJECT_FILE && first && first->origin.generation && origin->generation &&
        first->origin.generation != origin->generation)
        version = hash_pair(version, origin->generation);
    struct map_slot *slot = map_insert(&library->objects, family, version);
    if (!slot || slot->pointer) return slot ? slot->pointer : NULL;
    const perfclock_name *name = name_of(library, kind, path, origin->pid);
    struct object *object = name ? arena_allocate(&library->registry, sizeof *object) : NULL;
    if (!object) return NULL;
    *object = (struct object){
        .library = library, .kind = kind, .name = name, .path = path, .origin = *origin};
    object->origin.path = (struct text){path->text, path->length};
    if (kind == OBJECT_KERNEL && !library->kernel) library->kernel = object;
    return slot->pointer = object;
}

// A process announces its jitdump by mapping it.
static void note_jitdump(struct library *library, struct object *object, int32_t pid) {
    const char *base = basename(object->path->text);
    if (!starts_with(base, "jit-") ||
        strcmp(base + 4 + strspn(base + 4, "0123456789"), ".dump") != 0)
        return;
    struct map_slot *slot = map_insert(&library->jitdumps, (uint32_t)pid, 0);
    if (slot && !slot->pointer) library->jitdump_count++;
    if (slot) slot->pointer = object;
}

static bool add_mapping(struct library *library, enum object_kind kind, const perfclock_name *path,
                        struct mapping_origin origin, struct mapping *out) {
    origin.build_id = build_id_from(origin.build_id.bytes, origin.build_id.size);
    pthread_mutex_lock(&library->lock);
    struct object *object = find_or_add(library, kind, path, &origin);
    if (object) object->latest_pid = origin.pid;
    if (object && kind == OBJECT_FILE) note_jitdump(library, object, origin.pid);
    if (object && origin.executable && !object->code.size)
        object->code = (struct segment){origin.file_offset, origin.size, origin.start};
    pthread_mutex_unlock(&library->lock);

    *out = (struct mapping){origin.start, origin.start + origin.size, origin.file_offset, object,
                            origin.pid};
    if (out->end < out->start || (kind == OBJECT_KERNEL && !origin.size)) out->end = UINT64_MAX;
    if (kind == OBJECT_VDSO || kind == OBJECT_MODULE) out->file_offset = 0;
    if (kind == OBJECT_JIT || is_anonymous(path->text)) out->file_offset = origin.start;
    return object != NULL;
}

bool library_map(struct library *library, const struct mapping_origin *origin,
                 struct mapping *out) {
    const perfclock_name *path =
        names_intern(library->naming.names, origin->path.start, origin->path.length);
    return path && add_mapping(library, kind_of(path->text, origin), path, *origin, out);
}

bool library_map_ksymbol(struct library *library, struct text name, uint64_t address, uint32_t size,
                         struct mapping *out) {
    const perfclock_name *path = names_intern(library->naming.names, name.start, name.length);
    struct mapping_origin origin = {.start = address, .size = size, .kernel = true};
    return path && add_mapping(library, OBJECT_KSYMBOL, path, origin, out);
}

const perfclock_name *object_name(const struct object *object) {
    return object->name;
}

int32_t object_latest_pid(const struct object *object) {
    pthread_mutex_lock(&object->library->lock);
    int32_t pid = object->latest_pid;
    pthread_mutex_unlock(&object->library->lock);
    return pid;
}

struct segment object_code(const struct object *object) {
    pthread_mutex_lock(&object->library->lock);
    struct segment code = object->code;
    pthread_mutex_unlock(&object->library->lock);
    return code;
}

const struct object *library_jitdump(struct library *library, int32_t pid) {
    pthread_mutex_lock(&library->lock);
    const struct object *dump = map_get(&library->jitdumps, (uint32_t)pid, 0);
    pthread_mutex_unlock(&library->lock);
    return dump;
}
