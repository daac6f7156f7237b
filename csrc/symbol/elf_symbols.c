#include "symbol/elf_symbols.h"

#include <stdlib.h>

struct section {
    uint64_t base; // what to add to the value of a symbol in it
    uint64_t end;
    bool loaded;
    bool has_labels; // symbols without a type count here
};

// The kernel lays a module's code out in the order of its sections, leaving out those for start-up.
static void place_module_section(struct section *section, const GElf_Shdr *header, const char *name,
                                 uint64_t *used) {
    section->loaded &= (header->sh_flags & SHF_EXECINSTR) && strncmp(name, ".init", 5) != 0;
    if (!section->loaded) return;
    section->base = round_up(*used, MAX(header->sh_addralign, 1));
    section->end = *used = section->base + header->sh_size;
}

static struct section *read_sections(const struct elf_file *file, size_t *count) {
    if (elf_getshdrnum(file->elf, count) != 0) return NULL;
    *count = MIN(*count, SHN_LORESERVE);
    struct section *sections = calloc(*count, sizeof *sections);
    uint64_t used = 0;
    for (size_t index = 1; sections && index < *count; index++) {
        GElf_Shdr header;
        if (!gelf_getshdr(elf_getscn(file->elf, index), &header)) continue;
        const char *name = elf_file_section_name(file, &header);
        sections[index] = (struct section){
            .end = header.sh_addr + header.sh_size,
            .loaded = header.sh_flags & SHF_ALLOC,
            .has_labels = strstr(name, "text") || strstr(name, "data"),
        };
        if (file->header.e_type == ET_REL)
            place_module_section(&sections[index], &header, name, &used);
    }
    return sections;
}

static bool is_wanted(const GElf_Sym *symbol, const struct section *section, const char *name) {
    if (!section->loaded || !symbol->st_name) return false;
    switch (GELF_ST_TYPE(symbol->st_info)) {
    case STT_FUNC:
    case STT_GNU_IFUNC:
    case STT_OBJECT: return true;
    case STT_NOTYPE: // On Arm and RISC-V, names such as $x only mark where code or data begins.
        return section->has_labels && GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN &&
               GELF_ST_VISIBILITY(symbol->st_other) != STV_INTERNAL && name[0] != '$';
    default: return false;
    }
}

static struct symbol convert(const struct elf_file *file, const GElf_Sym *symbol,
                             const struct section *section) {
    uint64_t start = section->base + symbol->st_value;
    if (file->header.e_machine == EM_ARM && GELF_ST_TYPE(symbol->st_info) == STT_FUNC)
        start &= ~UINT64_C(1); // the Thumb flag
    uint64_t rest_of_section = section->end > start ? section->end - start : 0;
    int binding = GELF_ST_BIND(symbol->st_info);
    return (struct symbol){
        .start = start,
        .size = (uint32_t)MIN(symbol->st_size ? symbol->st_size : rest_of_section, UINT32_MAX),
        .unsized = !symbol->st_size,
        .binding = binding == STB_GLOBAL ? SYMBOL_GLOBAL
                   : binding == STB_WEAK ? SYMBOL_WEAK
                                         : SYMBOL_LOCAL,
    };
}

// Names stay in the file if they are many, and none is needed now: only a .symtab for another
// processor than x86-64 has marks to leave out.
static bool leaves_names(const struct elf_file *file, const GElf_Shdr *symbols,
                         const GElf_Shdr *texts) {
    return texts->sh_size >= MIB(1) && texts->sh_size <= (uint64_t)file->status.st_size &&
           file->path && file->header.e_type != ET_REL &&
           (symbols->sh_type == SHT_DYNSYM || file->header.e_machine == EM_X86_64);
}

bool elf_symbols_read(const struct elf_file *file, const char *section, bool by_address_only,
                      struct symbol_table *table) {
    GElf_Shdr header, texts_header;
    Elf_Scn *source = elf_file_section(file, section, &header);
    if (!source) return true;
    Elf_Data *data = elf_getdata(source, NULL);
    if (!data || !gelf_getshdr(elf_getscn(file->elf, header.sh_link), &texts_header)) return false;
    size_t first_text = table->stored.size + table->texts.length, section_count;
    if (by_address_only && !first_text && leaves_names(file, &header, &texts_header))
        stored_names_open(&table->stored, file->path, file->descriptor, texts_header.sh_offset,
                          texts_header.sh_size);
    bool stored = first_text < table->stored.size;
    if (!stored && !elf_file_read(file, &texts_header, &table->texts)) return false;
    buffer_append_byte(&table->texts, '\0');
    if (table->texts.failed || table->stored.size + table->texts.length > UINT32_MAX) return false;
    const char *texts = stored ? NULL : table->texts.data + (first_text - table->stored.size);

    struct section *sections = read_sections(file, &section_count);
    bool good = sections != NULL;
    GElf_Sym entry;
    for (int index = 0; good && gelf_getsym(data, index, &entry); index++) {
        if (entry.st_shndx >= section_count || entry.st_name >= texts_header.sh_size) continue;
        const struct section *home = &sections[entry.st_shndx];
        if (!is_wanted(&entry, home, texts ? texts + entry.st_name : "")) continue;
        struct symbol symbol = convert(file, &entry, home);
        symbol.text = (uint32_t)(first_text + entry.st_name);
        symbol.dynamic = header.sh_type == SHT_DYNSYM;
        good = ARRAY_PUSH(&table->symbols, symbol);
    }
    free(sections);
    return good;
}
