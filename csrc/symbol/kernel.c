// Choosing where the names of the kernel and its modules come from, and relocating them.
#include "symbol/kallsyms.h"
#include "symbol/object.h"

#include <unistd.h>

static struct object *kernel_of(struct library *library) {
    pthread_mutex_lock(&library->lock);
    struct object *kernel = library->kernel;
    pthread_mutex_unlock(&library->lock);
    return kernel;
}

static struct build_id recorded_kernel_id(struct library *library) {
    const struct object *kernel = kernel_of(library);
    if (kernel && kernel->origin.build_id.size) return kernel->origin.build_id;
    const struct declared_id *declared = library_declared_ids(library, KERNEL_NAME);
    return declared ? declared->id : (struct build_id){0};
}

bool library_is_of_running_kernel(struct library *library) {
    struct build_id recorded = recorded_kernel_id(library);
    struct build_id running = build_id_of_notes("/sys/kernel/notes");
    if (recorded.size && running.size) return build_id_equal(&recorded, &running);
    const char *release = library->options.recorded_release, *arch = library->options.recorded_arch;
    return release && strcmp(release, library->machine.release) == 0 &&
           (!arch || strcmp(arch, library->machine.machine) == 0);
}

static struct kallsyms *running_kallsyms(struct library *library) {
    if (library->running_kallsyms || !library_is_of_running_kernel(library))
        return library->running_kallsyms;
    struct kallsyms *running = library->running_kallsyms = kallsyms_new("/proc/kallsyms", true);
    struct build_id id = build_id_of_notes("/sys/kernel/notes");
    const char *copy = library_find_cached(library, &id, "kallsyms");
    if (running && copy) kallsyms_use_copy(running, copy);
    return running;
}

bool library_share_kernel(struct library *library, struct library *lender) {
    if (!library_is_of_running_kernel(library) || !library_is_of_running_kernel(lender))
        return false;
    if (running_kallsyms(lender) && !library->running_kallsyms)
        library->running_kallsyms = kallsyms_share(lender->running_kallsyms);
    return true;
}

// The copy that the user gave: by name, in an archive, or in a copy of the machine's root.
static const char *given_kallsyms_path(struct library *library) {
    const char *symfs = library->options.symfs;
    if (library->options.kallsyms || !symfs) return library->options.kallsyms;
    struct build_id id = recorded_kernel_id(library);
    struct object *kernel = kernel_of(library);
    const char *places[] = {
        id.size  ? library_id_folder(library, &id)
        : kernel ? object_archive_alias(kernel)
                 : NULL,
        strcmp(symfs, "/") != 0 ? "proc" : NULL,
    };
    for (size_t index = 0; index < LENGTH_OF(places); index++) {
        if (!places[index]) continue;
        const char *path = library_text(library, "%s/%s/kallsyms", symfs, places[index]);
        if (access(path, R_OK) == 0) return path;
    }
    return NULL;
}

static struct kallsyms *saved_kallsyms(struct library *library) {
    if (library->saved_kallsyms) return library->saved_kallsyms;
    struct build_id id = recorded_kernel_id(library);
    const char *path = given_kallsyms_path(library);
    if (!path) path = library_find_cached(library, &id, "kallsyms");
    return library->saved_kallsyms = path ? kallsyms_new(path, false) : NULL;
}

void library_prefetch_kernel(struct library *library) {
    if (library->options.vmlinux || given_kallsyms_path(library)) return;
    if (running_kallsyms(library)) kallsyms_prefetch(library->running_kallsyms);
}

bool library_is_prefetching(struct library *library) {
    return library->running_kallsyms && kallsyms_is_prefetching(library->running_kallsyms);
}

void library_pause_prefetch(struct library *library) {
    if (library->running_kallsyms) kallsyms_pause(library->running_kallsyms);
}

// A kernel's mapping is named after a symbol, "[kernel.kallsyms]_text", whose address it gives.
const char *kernel_reference_symbol(const struct object *kernel) {
    const char *bracket = strchr(kernel->path->text, ']');
    return bracket && bracket[1] ? bracket + 1 : "_text";
}

static void relocate(struct object *kernel, uint64_t reference) {
    kernel->relocation = kernel->origin.file_offset ? reference - kernel->origin.file_offset : 0;
}

// Two builds of one release differ in length. perf maps a kernel up to one of these symbols.
static bool has_recorded_length(struct object *kernel, struct kallsyms *kallsyms) {
    uint64_t end = kernel->origin.start + kernel->origin.size;
    return end == UINT64_MAX || !kernel->origin.size ||
           end + kernel->relocation == kallsyms_address_of(kallsyms, "_etext") ||
           end + kernel->relocation == kallsyms_address_of(kallsyms, "_edata");
}

static bool use_kallsyms(struct object *kernel, struct kallsyms *kallsyms) {
    if (!kallsyms) return false;
    struct library *library = kernel->library;
    bool running = kallsyms == library->running_kallsyms;
    uint64_t reference = kallsyms_address_of(kallsyms, kernel_reference_symbol(kernel));
    if (!reference) {
        object_set_problem(kernel, true,
                           running ? "/proc/kallsyms hides its addresses from this user; run as "
                                     "root, or give a copy with the kallsyms option"
                                   : "the copy of kallsyms is unreadable or has no addresses");
        return false;
    }
    relocate(kernel, reference);
    if (running && !kernel->origin.file_offset && !library_is_of_this_boot(library)) {
        object_set_problem(kernel, true,
                           "the recording does not say where the kernel was in its boot");
        return false;
    }
    if (running && !kernel->build_id.size && !library_is_local(library) &&
        !has_recorded_length(kernel, kallsyms))
        return false;
    kernel->kallsyms = kallsyms;
    return true;
}

// A recorder that was killed left no word of its kernel but the mapping. That is proof enough if
// the running kernel begins and ends at the same bytes, and its end was not rounded as other
// builds' are.
static bool use_running_if_alike(struct object *kernel) {
    struct library *library = kernel->library;
    const struct mapping_origin *origin = &kernel->origin;
    if (library->options.recorded_release || recorded_kernel_id(library).size ||
        !origin->file_offset || origin->start + origin->size == UINT64_MAX ||
        (origin->start + origin->size) % KIB(4) == 0)
        return false;
    if (!library->running_kallsyms)
        library->running_kallsyms = kallsyms_new("/proc/kallsyms", true);
    struct kallsyms *running = library->running_kallsyms;
    return running &&
           kallsyms_address_of(running, kernel_reference_symbol(kernel)) == origin->file_offset &&
           has_recorded_length(kernel, running) && use_kallsyms(kernel, running);
}

static bool use_vmlinux(struct object *kernel) {
    object_load_elf(kernel);
    const struct symbol *reference =
        symbol_table_named(&kernel->symbols, kernel_reference_symbol(kernel));
    if (reference)
        relocate(kernel, reference->start);
    else
        symbol_table_free(&kernel->symbols);
    return reference != NULL;
}

void kernel_load(struct object *kernel) {
    struct library *library = kernel->library;
    if (strstr(kernel->path->text, "[guest") != NULL) {
        object_set_problem(kernel, false, "it is the kernel of a virtual machine");
        return;
    }
    object_identify(kernel);
    bool found;
    if (library->options.vmlinux)
        found = use_vmlinux(kernel);
    else if (given_kallsyms_path(library))
        found = use_kallsyms(kernel, saved_kallsyms(library));
    else
        found = use_kallsyms(kernel, running_kallsyms(library)) ||
                use_kallsyms(kernel, saved_kallsyms(library)) || use_vmlinux(kernel) ||
                use_running_if_alike(kernel);
    if (!found)
        object_set_problem(kernel, true,
                           "the recording is not of the running kernel; give its symbols with the "
                           "kallsyms, vmlinux or symfs option");
}

// A module may have been rebuilt and loaded again since, under the same kernel.
static bool is_loaded_as_recorded(struct object *module, const struct module_name *name) {
    struct build_id loaded =
        build_id_of_notes(library_text(module->library, "/sys/module/%.*s/notes/.note.gnu.build-id",
                                       name->length, name->text + 1));
    return !module->build_id.size || !loaded.size || build_id_equal(&loaded, &module->build_id);
}

void module_load(struct object *module) {
    struct library *library = module->library;
    struct object *kernel = kernel_of(library);
    if (kernel) object_load(kernel);
    object_identify(module);
    struct kallsyms *kallsyms = kernel ? kernel->kallsyms : NULL;
    struct module_name name = module_name(module->path->text);
    if (kallsyms && (kallsyms != library->running_kallsyms || is_loaded_as_recorded(module, &name)))
        kallsyms_read_module(kallsyms, name.text, &module->symbols);
    // Each load puts a module somewhere else, always at the start of a page.
    uint64_t base = 0;
    if (module->symbols.symbols.count)
        base = module->symbols.symbols.items[0].start & ~(uint64_t)(KIB(4) - 1);
    else
        object_load_elf(module);
    module->relocation = base - module->origin.start;
}
