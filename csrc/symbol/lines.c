// Source lines and inlined calls, from an object's DWARF.
#include "symbol/object.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <stdlib.h>

// How deep namespaces, blocks and inlined calls may nest.
enum { NESTING_LIMIT = 256 };

// Some code of a compilation unit or of a function.
struct span {
    uint64_t start, end;
    Dwarf_Die die;
};

typedef ARRAY(struct span) spans;

struct lines {
    struct elf_file file, shared_file;
    Dwarf *dwarf, *shared; // dwz moves what several files have in common into a shared one
    uint64_t shift;        // from the addresses of the object's symbols to those here
    spans units;
    struct map functions; // a unit's offset -> its spans, once one of them is wanted
    struct map located;   // an address -> its sources
    struct map named;     // (a text of libdw's, the unit if it is a path) -> its name
    struct arena arena;
};

// ---- Spans ----

// A linker leaves the code that it discarded at address 0.
static void spans_add(spans *list, Dwarf_Die *die) {
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(die, at, &base, &start, &end)) > 0;)
        if (start && start < end && !ARRAY_PUSH(list, (struct span){start, end, *die})) return;
}

static int compare_spans(const void *left, const void *right) {
    return COMPARE(((const struct span *)left)->start, ((const struct span *)right)->start);
}

static void spans_sort(spans *list) {
    if (list->count) qsort(list->items, list->count, sizeof *list->items, compare_spans);
}

static int compare_with_span(const void *key, const void *item) {
    const struct span *span = item;
    uint64_t address = *(const uint64_t *)key;
    return address < span->start ? -1 : address >= span->end;
}

static Dwarf_Die *spans_find(spans *list, uint64_t address) {
    if (!list || !list->count) return NULL;
    struct span *span =
        bsearch(&address, list->items, list->count, sizeof *span, compare_with_span);
    return span ? &span->die : NULL;
}

// Functions are defined inside namespaces, types and, as lambdas are, other functions.
static void add_functions(spans *list, Dwarf_Die *parent, int depth) { // NOLINT(misc-no-recursion)
    Dwarf_Die die;
    if (depth > NESTING_LIMIT || dwarf_child(parent, &die) != 0) return;
    do {
        int tag = dwarf_tag(&die);
        if (tag == DW_TAG_subprogram) spans_add(list, &die);
        if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type)
            add_functions(list, &die, depth + 1);
    } while (dwarf_siblingof(&die, &die) == 0);
}

// With -gsplit-dwarf a unit only names the file that has its functions, which libdw then opens.
static Dwarf_Die full_unit(struct library *library, Dwarf_Die *unit) {
    Dwarf_Attribute room;
    const char *name = dwarf_formstring(dwarf_attr(unit, DW_AT_dwo_name, &room));
    if (!name) name = dwarf_formstring(dwarf_attr(unit, DW_AT_GNU_dwo_name, &room));
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &room));
    if (name && name[0] != '/' && folder) name = library_text(library, "%s/%s", folder, name);
    struct stat status;
    Dwarf_Die split;
    bool found = name && stat(name, &status) == 0 && S_ISREG(status.st_mode) &&
                 dwarf_cu_info(unit->cu, NULL, NULL, NULL, &split, NULL, NULL, NULL) == 0;
    return found && split.addr ? split : *unit;
}

static spans *functions_of(struct object *object, Dwarf_Die *unit) {
    struct map_slot *slot = map_insert(&object->lines->functions, dwarf_dieoffset(unit), 0);
    if (!slot) return NULL;
    if (!slot->pointer && (slot->pointer = calloc(1, sizeof(spans)))) {
        Dwarf_Die full = full_unit(object->library, unit);
        add_functions(slot->pointer, &full, 0);
        spans_sort(slot->pointer);
    }
    return slot->pointer;
}

// ---- Loading ----

static Dwarf *open_dwarf(struct elf_file *file) {
    static const char *const wanted[] = {
        ".debug_info",   ".debug_abbrev",   ".debug_aranges", ".debug_addr",
        ".debug_line",   ".debug_line_str", ".debug_str",     ".debug_str_offsets",
        ".debug_ranges", ".debug_rnglists", ".debug_types",   NULL,
    };
    return elf_file_open_dwarf(file, wanted);
}

// The index of addresses saves reading the head of each unit, but not every compiler adds to it.
static void list_units(struct lines *lines) {
    struct map indexed = {0};
    Dwarf_Aranges *index;
    size_t count;
    if (dwarf_getaranges(lines->dwarf, &index, &count) != 0) count = 0;
    Dwarf_Die unit;
    for (size_t at = 0; at < count; at++) {
        Dwarf_Addr start, size;
        Dwarf_Off offset;
        if (dwarf_getarangeinfo(dwarf_onearange(index, at), &start, &size, &offset) == 0 && start &&
            size && dwarf_offdie(lines->dwarf, offset, &unit) &&
            ARRAY_PUSH(&lines->units, (struct span){start, start + size, unit}))
            map_insert(&indexed, offset, 0);
    }
    for (Dwarf_CU *at = NULL; dwarf_get_units(lines->dwarf, at, &at, NULL, NULL, &unit, NULL) == 0;)
        if (unit.addr && !map_find(&indexed, dwarf_dieoffset(&unit), 0))
            spans_add(&lines->units, &unit);
    spans_sort(&lines->units);
    map_free(&indexed);
}

// Left to itself, libdw would open the shared file by name and not check that it is the right one.
static bool attach_shared_file(struct object *object, struct lines *lines) {
    const char *link;
    const void *id_bytes;
    ssize_t id_size = dwelf_dwarf_gnu_debugaltlink(lines->dwarf, &link, &id_bytes);
    if (id_size <= 0) return id_size == 0;
    struct build_id id = build_id_from(id_bytes, (size_t)id_size);
    if (object_open_shared(object, &lines->file, link, &id, &lines->shared_file))
        lines->shared = open_dwarf(&lines->shared_file);
    elf_file_detach(&lines->shared_file);
    if (lines->shared)
        dwarf_setalt(lines->dwarf, lines->shared);
    else
        warnings_add(object->library->warnings,
                     "no source lines for %s: its debug information needs %s, with build id %s",
                     object->name->text, link, build_id_text(&id).digits);
    return lines->shared != NULL;
}

// The running kernel's symbols are not where its image has them.
static bool find_shift(struct object *kernel, struct lines *lines) {
    struct symbol_table table = {0};
    elf_symbols_read(&lines->file, ".symtab", false, &table);
    const struct symbol *reference = symbol_table_named(&table, kernel_reference_symbol(kernel));
    if (reference && kernel->origin.file_offset)
        lines->shift = reference->start - kernel->origin.file_offset - kernel->relocation;
    symbol_table_free(&table);
    return reference != NULL;
}

struct lines *object_lines(struct object *object) {
    if (object->lines) return object->lines;
    struct lines *lines = object->lines = calloc(1, sizeof *lines);
    if (!lines || !object_open(object, ".debug_info", &lines->file)) return lines;
    lines->dwarf = open_dwarf(&lines->file);
    bool usable = lines->dwarf && attach_shared_file(object, lines) &&
                  (object->kind != OBJECT_KERNEL || find_shift(object, lines));
    elf_file_detach(&lines->file);
    if (usable) list_units(lines);
    return lines;
}

const struct elf_file *lines_shared_file(const struct lines *lines) {
    return lines && lines->shared ? &lines->shared_file : NULL;
}

void lines_free(struct lines *lines) {
    if (!lines) return;
    MAP_EACH (slot, &lines->functions) {
        if (slot->pointer) free(((spans *)slot->pointer)->items);
        free(slot->pointer);
    }
    map_free(&lines->functions);
    map_free(&lines->located);
    map_free(&lines->named);
    arena_free(&lines->arena);
    free(lines->units.items);
    dwarf_end(lines->dwarf);
    dwarf_end(lines->shared);
    elf_file_close(&lines->file);
    elf_file_close(&lines->shared_file);
    free(lines);
}

// ---- Looking up ----

// The inlined calls that hold the address, outermost first.
static size_t find_calls(Dwarf_Die scope, uint64_t address, Dwarf_Die *calls, size_t limit) {
    size_t count = 0;
    for (int status = dwarf_child(&scope, &scope); status == 0 && count < limit;) {
        int tag = dwarf_tag(&scope);
        bool inside = (tag == DW_TAG_inlined_subroutine || tag == DW_TAG_lexical_block ||
                       tag == DW_TAG_try_block || tag == DW_TAG_catch_block) &&
                      dwarf_haspc(&scope, address) == 1;
        if (inside && tag == DW_TAG_inlined_subroutine) calls[count++] = scope;
        status = inside ? dwarf_child(&scope, &scope) : dwarf_siblingof(&scope, &scope);
    }
    return count;
}

static const perfclock_name *function_name(struct object *object, Dwarf_Die *die) {
    static const unsigned keys[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    for (size_t index = 0; index < LENGTH_OF(keys); index++) {
        Dwarf_Attribute room;
        const char *name = dwarf_formstring(dwarf_attr_integrate(die, keys[index], &room));
        struct map_slot *slot = name ? map_insert(&object->lines->named, (uintptr_t)name, 0) : NULL;
        if (!slot) continue;
        if (!slot->pointer) slot->pointer = (void *)naming_apply(&object->library->naming, name);
        return slot->pointer;
    }
    return NULL;
}

// Paths are relative to where the compiler ran.
static const perfclock_name *path_of(struct names *names, Dwarf_Die *unit, const char *file) {
    Dwarf_Attribute room;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &room));
    struct buffer path = {0};
    if (file[0] != '/' && folder && folder[0] == '/') buffer_printf(&path, "%s/", folder);
    buffer_append_string(&path, file);
    const perfclock_name *name = path.failed ? NULL : names_intern(names, path.data, path.length);
    buffer_free(&path);
    return name;
}

static struct source source_at(struct object *object, Dwarf_Die *unit, const char *file,
                               uint64_t line) {
    struct map_slot *slot =
        file ? map_insert(&object->lines->named, (uintptr_t)file, (uintptr_t)unit->cu) : NULL;
    if (!slot) return (struct source){0};
    if (!slot->pointer) slot->pointer = (void *)path_of(object->library->naming.names, unit, file);
    return (struct source){.file = slot->pointer, .line = (uint32_t)line};
}

static struct source call_site(struct object *object, Dwarf_Die *unit, Dwarf_Die *call) {
    Dwarf_Attribute room;
    Dwarf_Word file, line = 0;
    Dwarf_Files *files;
    if (dwarf_formudata(dwarf_attr(call, DW_AT_call_file, &room), &file) != 0 ||
        dwarf_getsrcfiles(unit, &files, NULL) != 0)
        return (struct source){0};
    dwarf_formudata(dwarf_attr(call, DW_AT_call_line, &room), &line);
    return source_at(object, unit, dwarf_filesrc(files, file, NULL, NULL), line);
}

static size_t locate(struct object *object, uint64_t address, struct source *sources) {
    Dwarf_Die *unit = spans_find(&object->lines->units, address);
    sources[0] = (struct source){0};
    if (!unit) return 1;
    Dwarf_Line *row = dwarf_getsrc_die(unit, address);
    int line;
    if (dwarf_lineno(row, &line) == 0)
        sources[0] = source_at(object, unit, dwarf_linesrc(row, NULL, NULL), (uint32_t)line);

    Dwarf_Die calls[NESTING_LIMIT], *function = spans_find(functions_of(object, unit), address);
    size_t count = function ? find_calls(*function, address, calls, LENGTH_OF(calls)) : 0;
    for (size_t index = 0; index < count; index++) {
        Dwarf_Die *call = &calls[count - 1 - index];
        sources[index].function = function_name(object, call);
        sources[index + 1] = call_site(object, unit, call);
    }
    return count + 1;
}

const struct sources *object_locate(struct object *object, uint64_t linked_address) {
    static const struct sources unknown = {1, {{0}}};
    bool may_have_lines =
        linked_address && object_has_files(object) && object->kind != OBJECT_MODULE;
    struct lines *lines = may_have_lines ? object_lines(object) : NULL;
    struct map_slot *slot =
        lines && lines->units.count ? map_insert(&lines->located, linked_address, 0) : NULL;
    if (!slot) return &unknown;
    if (slot->pointer) return slot->pointer;
    struct source found[NESTING_LIMIT + 1];
    size_t count = locate(object, linked_address + lines->shift, found);
    struct sources *sources =
        arena_allocate(&lines->arena, sizeof *sources + count * sizeof *found);
    if (!sources) return &unknown;
    sources->count = count;
    memcpy(sources->items, found, count * sizeof *found);
    return slot->pointer = sources;
}

size_t mapping_locate(const struct mapping *mapping, uint64_t address,
                      struct source sources[SOURCES_LIMIT]) {
    struct place place;
    mapping_resolve(mapping, address, 0, &place);
    const struct sources *found = object_locate(mapping->object, place.linked_address);
    memcpy(sources, found->items, found->count * sizeof *sources);
    return found->count;
}
