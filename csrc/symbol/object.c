// Loading an object's symbols, and naming an address in it.
#include "symbol/object.h"

#include "symbol/jit.h"
#include "symbol/kallsyms.h"
#include "symbol/rule.h"

#include <stdlib.h>

void object_set_problem(struct object *object, bool surprising, const char *problem) {
    if (object->problem_is_surprising) return;
    object->problem = problem;
    object->problem_is_surprising = surprising;
}

static void read_segments(struct object *object, const struct elf_file *file) {
    GElf_Phdr header;
    struct segment zeros = {
        0}; // the last segment goes on with .bss, which has no bytes in the file
    for (int index = 0; gelf_getphdr(file->elf, index, &header); index++) {
        if (header.p_type != PT_LOAD) continue;
        struct segment segment = {header.p_offset, header.p_filesz, header.p_vaddr};
        if (!ARRAY_PUSH(&object->segments, segment)) return;
        zeros = (struct segment){header.p_offset, header.p_memsz, header.p_vaddr};
    }
    (void)ARRAY_PUSH(&object->segments, zeros);
}

// A debug file keeps the addresses of segments but not their offsets. The recording has the
// offset of the code, which is the segment that fills just as many pages.
static void infer_segments(struct object *object, const struct elf_file *debug) {
    struct segment code = object_code(object);
    GElf_Phdr header;
    for (int index = 0; gelf_getphdr(debug->elf, index, &header); index++) {
        if (header.p_type != PT_LOAD || !(header.p_flags & PF_X)) continue;
        for (uint64_t page = KIB(4); page <= KIB(64); page *= 4) {
            code.address = header.p_vaddr & ~(page - 1);
            if (round_up(header.p_vaddr + header.p_memsz, page) - code.address == code.size &&
                ARRAY_PUSH(&object->segments, code))
                return;
        }
    }
}

static void read_symbols(struct object *object, const struct elf_file *file, const char *section) {
    if (!elf_symbols_read(file, section, object->kind == OBJECT_FILE, &object->symbols))
        object_set_problem(object, true, "its symbol table is damaged");
}

// A whole .symtab has all that .dynsym has; only what `strip --keep-symbol` leaves is smaller.
static bool repeats_exports(const struct elf_file *binary) {
    GElf_Shdr all, exported;
    return elf_file_section(binary, ".symtab", &all) &&
           elf_file_section(binary, ".dynsym", &exported) && all.sh_size >= exported.sh_size;
}

// Files are expected to be missing on another machine, and those that held only data anywhere.
static void note_missing(struct object *object) {
    struct library *library = object->library;
    bool surprising = object->kind == OBJECT_FILE && object_code(object).size &&
                      library->options.recorded_host && library_is_local(library);
    object_set_problem(
        object, surprising,
        object->build_id.size
            ? library_text(library, "the file is missing, and nothing else has its build id %s",
                           build_id_text(&object->build_id).digits)
            : "the file is missing");
}

void object_load_elf(struct object *object) {
    struct elf_file binary = {0}, other = {0};
    if (object_open(object, ".text", &binary)) read_segments(object, &binary);
    if (binary.elf && elf_file_section(&binary, ".symtab", NULL)) {
        read_symbols(object, &binary, ".symtab");
    } else if (object_open(object, ".symtab", &other) ||
               (binary.elf && elf_file_open_mini_debug_info(&other, &binary))) {
        read_symbols(object, &other, ".symtab");
        if (!binary.elf) infer_segments(object, &other);
    } else if (binary.elf) {
        object->stripped = true;
        object->problem_is_surprising = false;
        object_set_problem(object, false, "it is stripped, and no debug file was found");
    } else if (!object->problem) {
        note_missing(object);
    }
    if (binary.elf && !repeats_exports(&binary)) read_symbols(object, &binary, ".dynsym");
    if (binary.elf) plt_locate(&object->plt, &binary);
    symbol_table_sort(&object->symbols);
    if (object->library->resting) stored_names_rest(&object->symbols.stored);
    elf_file_close(&binary);
    elf_file_close(&other);
}

void object_load(struct object *object) {
    if (object->loaded) return;
    struct library *library = object->library;
    object->loaded = true;
    object->loaded_before = library->loaded;
    library->loaded = object;
    object->embedded = map_get(&library->embedded, object_file_name(object)->id, 0);
    switch (object->kind) {
    case OBJECT_FILE:
    case OBJECT_VDSO: object_load_elf(object); break;
    case OBJECT_KERNEL: kernel_load(object); break;
    case OBJECT_MODULE: module_load(object); break;
    default: break;
    }
    if (object->kallsyms || object->embedded ||
        (object->symbols.symbols.count && !object->stripped))
        object->problem = NULL;
    else if (object->problem_is_surprising)
        warnings_add(library->warnings, "no symbols for %s: %s", object->name->text,
                     object->problem);
}

const char *object_problem(const struct object *object) {
    return object->problem;
}

bool mapping_translate(const struct mapping *mapping, uint64_t address, uint64_t *out) {
    struct object *object = mapping->object;
    if (object->origin.kernel) {
        *out = address + object->relocation;
        return true;
    }
    uint64_t offset = address - mapping->start + mapping->file_offset;
    ARRAY_EACH (segment, &object->segments) {
        if (offset - segment->offset >= segment->size) continue;
        *out = offset - segment->offset + segment->address;
        return true;
    }
    return false;
}

struct plt *object_plt(struct object *object, uint64_t address) {
    struct plt *plt = &object->plt;
    if (object->plt_read || address < plt->start || address >= plt->end) return plt;
    object->plt_read = true;
    struct elf_file binary = {0};
    if (object_open(object, ".text", &binary)) plt_read(plt, &binary);
    elf_file_close(&binary);
    return plt;
}

static const perfclock_name *find_symbol(struct object *object, uint64_t address,
                                         uint64_t *offset) {
    const struct naming *naming = &object->library->naming;
    if (object->kallsyms) return kallsyms_find(object->kallsyms, naming, address, offset);
    const perfclock_name *name = symbol_table_find(&object->symbols, naming, address, offset);
    return name ? name
                : plt_find(object_plt(object, address), &object->symbols, naming, address, offset);
}

static bool resolve_embedded(const struct mapping *mapping, uint64_t address, struct place *out) {
    struct embedded *embedded = mapping->object->embedded;
    if (!embedded) return false;
    if (!embedded->sorted) symbol_table_sort(&embedded->symbols);
    embedded->sorted = true;
    if (embedded->addressing != EMBEDDED_ABSOLUTE) address -= mapping->start;
    if (embedded->addressing == EMBEDDED_IN_FILE) address += mapping->file_offset;
    out->symbol = symbol_table_find(&embedded->symbols, &mapping->object->library->naming,
                                    address + embedded->bias, &out->symbol_offset);
    return out->symbol != NULL;
}

// A jitdump also names code that is in a file, as V8's does its built-in functions.
static bool resolve_announced(const struct mapping *mapping, uint64_t address, uint64_t time_ns,
                              struct place *out) {
    struct library *library = mapping->object->library;
    if (!library->jitdump_count || !library_jitdump(library, mapping->pid)) return false;
    struct jit *jit = library_jit(library, mapping->pid);
    return jit && jit_resolve_from_dump(library, jit, address, time_ns, out);
}

void mapping_resolve(const struct mapping *mapping, uint64_t address, uint64_t time_ns,
                     struct place *out) {
    struct object *object = mapping->object;
    uint64_t offset = address - mapping->start + mapping->file_offset, own_address;
    *out = (struct place){.object_offset = object->origin.kernel ? address : offset};
    if (UNLIKELY(!object->loaded)) object_load(object);
    if (resolve_embedded(mapping, address, out)) return;
    if (object->kind == OBJECT_FILE && resolve_announced(mapping, address, time_ns, out)) return;
    if (object->kind == OBJECT_JIT) {
        jit_resolve(object, address, time_ns, out);
    } else if (object->kind == OBJECT_KSYMBOL) {
        out->symbol = object->name;
        out->symbol_offset = address - object->origin.start;
    } else if (mapping_translate(mapping, address, &own_address)) {
        out->linked_address = own_address;
        out->symbol = find_symbol(object, own_address, &out->symbol_offset);
        out->is_label =
            !out->symbol_offset && symbol_table_has_label(&object->symbols, own_address);
    }
    if (!out->symbol) out->symbol_offset = 0;
}

void object_release(struct object *object) {
    free(object->segments.items);
    symbol_table_free(&object->symbols);
    plt_free(&object->plt);
    rules_free(object->rules);
    lines_free(object->lines);
}
