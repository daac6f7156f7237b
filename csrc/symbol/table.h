// A table of symbols, by address. Starts as all zeros: add symbols, sort, then look up.
//
// Loading only sorts. Choosing among aliases, demangling and interning wait for the first hit.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"
#include "base/names.h"
#include "symbol/stored_names.h"

enum symbol_binding { SYMBOL_WEAK, SYMBOL_LOCAL, SYMBOL_GLOBAL };

struct symbol {
    uint64_t start;
    uint32_t size;
    uint32_t text;  // where its name is in the table's `stored` and then `texts`
    uint32_t reach; // how far past `start` it or any earlier symbol extends
    uint32_t binding : 2;
    uint32_t unsized : 1; // it ends at the next symbol, and `size` is only a limit
    uint32_t dynamic : 1; // it is from .dynsym
    uint32_t chosen : 28; // once it has been hit, its place in the table's `chosen`, from 1
};

struct symbol_table {
    ARRAY(struct symbol) symbols;
    struct stored_names stored;
    struct buffer texts;
    // For each step of 2^shift bytes from the first symbol, how many symbols start before it.
    uint32_t *index;
    unsigned shift;
    ARRAY(const perfclock_name *) chosen;
};

// How the symbols of a table become names.
struct naming {
    struct names *names;
    bool demangle;
};

// The name of a symbol. NULL when out of memory.
const perfclock_name *naming_apply(const struct naming *naming, const char *symbol);

// Adds a symbol whose name is not in `texts` yet. False when out of memory.
bool symbol_table_add(struct symbol_table *table, struct symbol symbol, struct text name);
// Empties the table if memory runs out.
void symbol_table_sort(struct symbol_table *table);
// The name of the innermost symbol that covers the address, or NULL.
const perfclock_name *symbol_table_find(struct symbol_table *table, const struct naming *naming,
                                        uint64_t address, uint64_t *offset);
// Whether the symbol that starts at this address has no size of its own.
bool symbol_table_has_label(const struct symbol_table *table, uint64_t address);
// The first symbol with this raw name, or NULL.
const struct symbol *symbol_table_named(struct symbol_table *table, const char *name);
void symbol_table_free(struct symbol_table *table);
