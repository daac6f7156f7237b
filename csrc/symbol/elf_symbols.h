// Reading an ELF file's symbols.
#pragma once

#include "symbol/elf_file.h"
#include "symbol/table.h"

// Adds the functions and variables of ".symtab" or ".dynsym". Those of a kernel module get their
// offsets from the start of its loaded code. False if the section is there but cannot be read.
// With `by_address_only`, their names may stay in the file until they are hit.
bool elf_symbols_read(const struct elf_file *file, const char *section, bool by_address_only,
                      struct symbol_table *table);

// The stubs through which a file calls other files. Starts as all zeros.
struct plt {
    uint64_t start, end;       // around all of them
    struct symbol_table stubs; // an empty name: the target is chosen at run time, by `resolvers`
    struct map resolvers;      // a stub's address -> the address of its target's IFUNC symbol
};

// Notes only where the stubs are; few are ever hit, and naming them reads all relocations.
void plt_locate(struct plt *plt, const struct elf_file *file);
void plt_read(struct plt *plt, const struct elf_file *file);
// A name such as "memcpy@plt", or NULL. `symbols` are the same file's.
const perfclock_name *plt_find(struct plt *plt, struct symbol_table *symbols,
                               const struct naming *naming, uint64_t address, uint64_t *offset);
void plt_free(struct plt *plt);
