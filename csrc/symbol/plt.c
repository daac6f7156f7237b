// Stubs have no symbols. Each jumps through a slot, and the slot's relocation names the target.
#include "symbol/elf_symbols.h"

#include <stdlib.h>

static const char *const stub_sections[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};

struct relocations {
    Elf_Data *entries, *symbols;
    size_t texts; // the section with the symbols' names
    bool have_addends;
};

static struct relocations relocations_open(const struct elf_file *file, const char *name) {
    GElf_Shdr header, symbols_header;
    Elf_Scn *section = elf_file_section(file, name, &header);
    if (!section) return (struct relocations){0};
    Elf_Scn *symbols = elf_getscn(file->elf, header.sh_link);
    if (!gelf_getshdr(symbols, &symbols_header)) return (struct relocations){0};
    return (struct relocations){elf_getdata(section, NULL), elf_getdata(symbols, NULL),
                                symbols_header.sh_link, header.sh_type == SHT_RELA};
}

static bool relocations_get(const struct relocations *relocations, int index, GElf_Rela *out) {
    if (relocations->have_addends) return gelf_getrela(relocations->entries, index, out) != NULL;
    GElf_Rel plain;
    if (!gelf_getrel(relocations->entries, index, &plain)) return false;
    *out = (GElf_Rela){plain.r_offset, plain.r_info, 0};
    return true;
}

static void add_stub(struct plt *plt, const struct elf_file *file, const struct relocations *from,
                     const GElf_Rela *relocation, uint64_t start, uint32_t size) {
    GElf_Sym target;
    const char *name = "";
    if (GELF_R_SYM(relocation->r_info)) {
        if (!gelf_getsym(from->symbols, (int)GELF_R_SYM(relocation->r_info), &target)) return;
        if (!(name = elf_strptr(file->elf, from->texts, target.st_name))) return;
    } else {
        struct map_slot *slot = map_insert(&plt->resolvers, start, 0);
        if (slot) slot->number = (uint64_t)relocation->r_addend;
    }
    symbol_table_add(&plt->stubs, (struct symbol){.start = start, .size = size},
                     (struct text){name, strlen(name)});
}

// The slot of an x86-64 stub, `[endbr64] [bnd] jmp *slot(%rip)`, or 0.
static uint64_t x86_slot(struct cursor code, uint64_t address) {
    const uint8_t *start = code.at;
    struct cursor ahead = code;
    if (cursor_u32(&ahead) == 0xfa1e0ff3) code = ahead;
    ahead = code;
    if (cursor_u8(&ahead) == 0xf2) code = ahead;
    if (cursor_u16(&code) != 0x25ff) return 0;
    int32_t distance = (int32_t)cursor_u32(&code);
    return address + (uint64_t)(code.at - start) + (uint64_t)(int64_t)distance;
}

// The slot of an aarch64 stub, `[bti c] adrp x16, page; ldr x17, [x16, offset]`, or 0.
static uint64_t aarch64_slot(struct cursor code, uint64_t address) {
    uint32_t page = cursor_u32(&code);
    if (page == 0xd503245f) {
        page = cursor_u32(&code);
        address += 4;
    }
    uint32_t load = cursor_u32(&code);
    if ((page & 0x9f00001f) != 0x90000010 || (load & 0xffc003ff) != 0xf9400211) return 0;
    uint64_t pages = (page >> 5 & 0x7ffff) << 2 | (page >> 29 & 3);
    pages = (pages ^ 0x100000) - 0x100000; // 21 bits, signed
    return ((address >> 12) + pages) * 4096 + (uint64_t)(load >> 10 & 0xfff) * 8;
}

// Adds the stubs of a section to `found`, and notes their places there, from 1, by slot.
static void decode_stubs(const struct elf_file *file, const char *name, struct map *by_slot,
                         struct symbol_table *found) {
    GElf_Shdr header;
    Elf_Data *data = elf_rawdata(elf_file_section(file, name, &header), NULL);
    if (!data) return;
    bool x86 = file->header.e_machine == EM_X86_64;
    uint32_t step = !x86 ? 4 : header.sh_entsize == 8 ? 8 : 16;
    struct cursor code = cursor_over(data->d_buf, data->d_size, BYTE_ORDER == BIG_ENDIAN);
    for (uint64_t at = 0; at < data->d_size; at += step) {
        uint64_t address = header.sh_addr + at;
        uint64_t target = (x86 ? x86_slot : aarch64_slot)(cursor_ahead(code, at), address);
        struct map_slot *slot = target ? map_insert(by_slot, target, 0) : NULL;
        struct symbol stub = {.start = address, .size = x86 ? step : 16};
        if (slot && !slot->number && ARRAY_PUSH(&found->symbols, stub))
            slot->number = found->symbols.count;
    }
}

static void read_by_decoding(struct plt *plt, const struct elf_file *file) {
    static const char *const tables[] = {".rela.plt", ".rela.dyn"};
    struct map by_slot = {0};
    struct symbol_table found = {0};
    for (size_t index = 0; index < LENGTH_OF(stub_sections); index++)
        decode_stubs(file, stub_sections[index], &by_slot, &found);
    for (size_t table = 0; table < LENGTH_OF(tables); table++) {
        if (plt->stubs.symbols.count >= found.symbols.count) break;
        struct relocations relocations = relocations_open(file, tables[table]);
        GElf_Rela relocation;
        for (int index = 0; relocations_get(&relocations, index, &relocation); index++) {
            const struct map_slot *slot = map_find(&by_slot, relocation.r_offset, 0);
            if (!slot || !slot->number) continue;
            const struct symbol *stub = &found.symbols.items[slot->number - 1];
            add_stub(plt, file, &relocations, &relocation, stub->start, stub->size);
        }
    }
    map_free(&by_slot);
    symbol_table_free(&found);
}

// Here the stubs follow a header in the order of their relocations.
static void read_by_position(struct plt *plt, const struct elf_file *file, uint32_t header_size,
                             uint32_t size) {
    GElf_Shdr header;
    if (!elf_file_section(file, ".plt", &header)) return;
    struct relocations relocations = relocations_open(file, ".rel.plt");
    GElf_Rela relocation;
    for (int index = 0; relocations_get(&relocations, index, &relocation); index++)
        add_stub(plt, file, &relocations, &relocation,
                 header.sh_addr + header_size + (uint64_t)index * size, size);
    if (header_size + plt->stubs.symbols.count * size != header.sh_size) plt_free(plt);
}

void plt_locate(struct plt *plt, const struct elf_file *file) {
    for (size_t index = 0; index < LENGTH_OF(stub_sections); index++) {
        GElf_Shdr header;
        if (!elf_file_section(file, stub_sections[index], &header)) continue;
        plt->start = plt->end ? MIN(plt->start, header.sh_addr) : header.sh_addr;
        plt->end = MAX(plt->end, header.sh_addr + header.sh_size);
    }
}

void plt_read(struct plt *plt, const struct elf_file *file) {
    switch (file->header.e_machine) {
    case EM_X86_64:
    case EM_AARCH64: read_by_decoding(plt, file); break;
    case EM_386: read_by_position(plt, file, 16, 16); break;
    case EM_ARM: read_by_position(plt, file, 20, 12); break;
    default: break;
    }
    symbol_table_sort(&plt->stubs);
}

const perfclock_name *plt_find(struct plt *plt, struct symbol_table *symbols,
                               const struct naming *naming, uint64_t address, uint64_t *offset) {
    const perfclock_name *target = symbol_table_find(&plt->stubs, naming, address, offset);
    if (target && !target->length) {
        const struct map_slot *resolver = map_find(&plt->resolvers, address - *offset, 0);
        uint64_t inside = 0;
        target = resolver ? symbol_table_find(symbols, naming, resolver->number, &inside) : NULL;
        if (inside) return NULL;
    }
    if (!target) return NULL;
    // A resolver's own symbol may carry a version, as memcpy@@GLIBC_2.14 does.
    struct buffer text = {0};
    buffer_append(&text, target->text, strcspn(target->text, "@"));
    buffer_append_string(&text, "@plt");
    target = text.failed ? NULL : names_intern(naming->names, text.data, text.length);
    buffer_free(&text);
    return target;
}

void plt_free(struct plt *plt) {
    symbol_table_free(&plt->stubs);
    map_free(&plt->resolvers);
}
