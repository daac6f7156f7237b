#include "symbol/table.h"

#include <libiberty/demangle.h>
#include <stdlib.h>

// Bounds the search for a symbol that encloses others.
enum { NESTED_SYMBOLS_LIMIT = 4096 };
// The most that a symbol's `chosen` holds.
enum { CHOSEN_LIMIT = (1 << 28) - 1 };

const perfclock_name *naming_apply(const struct naming *naming, const char *symbol) {
    // Without options this leaves out C++ parameters and Rust hashes, as perf does.
    char *plain = naming->demangle && symbol[0] == '_' ? cplus_demangle(symbol, DMGL_AUTO) : NULL;
    const perfclock_name *name = names_intern_string(naming->names, plain ? plain : symbol);
    free(plain);
    return name;
}

bool symbol_table_add(struct symbol_table *table, struct symbol symbol, struct text name) {
    if (table->stored.size + table->texts.length > UINT32_MAX) return false;
    symbol.text = (uint32_t)(table->stored.size + table->texts.length);
    buffer_append(&table->texts, name.start, name.length);
    buffer_append_byte(&table->texts, '\0');
    return !table->texts.failed && ARRAY_PUSH(&table->symbols, symbol);
}

// A stable radix sort, which skips the digits that all addresses share.
static bool sort_by_start(struct symbol_table *table) {
    enum { DIGIT_BITS = 11, DIGITS = 1 << DIGIT_BITS };
    size_t count = table->symbols.count;
    struct symbol *from = table->symbols.items, *to = malloc(count * sizeof *to);
    if (!to) return false;
    uint64_t varying = 0;
    for (size_t index = 0; index < count; index++) varying |= from[index].start ^ from[0].start;
    for (unsigned shift = 0; shift < 64; shift += DIGIT_BITS) {
        if ((varying >> shift) % DIGITS == 0) continue;
        uint32_t places[DIGITS + 1] = {0};
        for (size_t index = 0; index < count; index++)
            places[(from[index].start >> shift) % DIGITS + 1]++;
        for (size_t digit = 1; digit < DIGITS; digit++) places[digit] += places[digit - 1];
        for (size_t index = 0; index < count; index++)
            to[places[(from[index].start >> shift) % DIGITS]++] = from[index];
        struct symbol *sorted = to;
        to = from;
        from = sorted;
    }
    free(to);
    table->symbols.items = from;
    table->symbols.capacity = count;
    return true;
}

// Of several unsized aliases only the last gets a size, which makes it the one that perf shows.
static void end_unsized_symbols(struct symbol *symbols, size_t count) {
    uint64_t next_start = UINT64_MAX;
    for (size_t index = count - 1; index-- > 0;) {
        struct symbol *symbol = &symbols[index], *next = symbol + 1;
        if (next->start != symbol->start) next_start = next->start;
        if (!symbol->unsized) continue;
        bool hidden = next->start == symbol->start && next->dynamic == symbol->dynamic;
        symbol->size = hidden ? 0 : (uint32_t)MIN(symbol->size, next_start - symbol->start);
    }
}

// A label inside a function does not take the function's name away.
static void measure_reach(struct symbol_table *table) {
    uint64_t furthest = 0, covered = 0, start = 0;
    ARRAY_EACH (symbol, &table->symbols) {
        if (symbol->start != start) covered = furthest;
        start = symbol->start;
        symbol->chosen = 0;
        symbol->size = (uint32_t)MIN(symbol->size, UINT64_MAX - start);
        if (symbol->unsized && start < covered) symbol->size = 0;
        furthest = MAX(furthest, start + symbol->size);
        symbol->reach = (uint32_t)(furthest - start);
    }
}

// With about as many steps as symbols, a search of a large table misses the cache twice, not twenty
// times.
static bool make_index(struct symbol_table *table) {
    const struct symbol *symbols = table->symbols.items;
    size_t count = table->symbols.count;
    uint64_t extent = symbols[count - 1].start - symbols[0].start;
    for (table->shift = 0; extent >> table->shift >= count;) table->shift++;
    free(table->index);
    table->index = calloc(count + 1, sizeof *table->index);
    if (!table->index) return false;
    for (size_t at = 0; at < count; at++)
        table->index[((symbols[at].start - symbols[0].start) >> table->shift) + 1]++;
    for (size_t step = 0; step < count; step++) table->index[step + 1] += table->index[step];
    return true;
}

void symbol_table_sort(struct symbol_table *table) {
    if (!table->symbols.count || !sort_by_start(table) || !make_index(table)) {
        symbol_table_free(table);
        return;
    }
    table->chosen.count = 0;
    end_unsized_symbols(table->symbols.items, table->symbols.count);
    measure_reach(table);
}

static const char *text_of(struct symbol_table *table, const struct symbol *symbol) {
    return symbol->text < table->stored.size
               ? stored_names_get(&table->stored, symbol->text)
               : table->texts.data + (symbol->text - table->stored.size);
}

// perf's preference among aliases: the stronger binding, fewer leading underscores, the longer
// name.
static bool is_better(const struct symbol *symbol, const perfclock_name *name,
                      const struct symbol *rival, const perfclock_name *rival_name) {
    if (symbol->binding != rival->binding) return symbol->binding > rival->binding;
    size_t underscores = strspn(name->text, "_"), rival_underscores = strspn(rival_name->text, "_");
    if (underscores != rival_underscores) return underscores < rival_underscores;
    return name->length > rival_name->length;
}

// The best name among the symbols that start where the one at `last` does, up to that one.
static const perfclock_name *choose_alias(struct symbol_table *table, const struct naming *naming,
                                          size_t last) {
    const struct symbol *symbols = table->symbols.items, *best = NULL;
    const perfclock_name *best_name = NULL;
    size_t first = last;
    while (first && symbols[first - 1].start == symbols[last].start) first--;
    for (const struct symbol *symbol = &symbols[first]; symbol <= &symbols[last]; symbol++) {
        if (!symbol->size || (best && symbol->binding < best->binding)) continue;
        const char *text = text_of(table, symbol);
        const perfclock_name *name = text ? naming_apply(naming, text) : NULL;
        if (!name || (best && !is_better(symbol, name, best, best_name))) continue;
        best = symbol;
        best_name = name;
    }
    if (best_name && table->chosen.count < CHOSEN_LIMIT && ARRAY_PUSH(&table->chosen, best_name))
        table->symbols.items[last].chosen = table->chosen.count & CHOSEN_LIMIT;
    return best_name;
}

// How many symbols start at the address or before it.
static size_t count_up_to(const struct symbol_table *table, uint64_t address) {
    const struct symbol *symbols = table->symbols.items;
    if (!table->index || address < symbols[0].start) return 0;
    uint64_t step = (address - symbols[0].start) >> table->shift;
    if (step >= table->symbols.count) return table->symbols.count;
    size_t after = table->index[step];
    for (size_t end = table->index[step + 1]; after < end;) {
        size_t middle = after + (end - after) / 2;
        if (symbols[middle].start <= address)
            after = middle + 1;
        else
            end = middle;
    }
    return after;
}

bool symbol_table_has_label(const struct symbol_table *table, uint64_t address) {
    size_t count = count_up_to(table, address);
    const struct symbol *symbol = count ? &table->symbols.items[count - 1] : NULL;
    return symbol && symbol->start == address && symbol->unsized;
}

const perfclock_name *symbol_table_find(struct symbol_table *table, const struct naming *naming,
                                        uint64_t address, uint64_t *offset) {
    const struct symbol *symbols = table->symbols.items;
    size_t after = count_up_to(table, address);
    for (size_t index = after; index-- > 0 && after - index < NESTED_SYMBOLS_LIMIT;) {
        uint64_t distance = address - symbols[index].start;
        if (distance >= symbols[index].reach) break;
        if (distance >= symbols[index].size) continue;
        *offset = distance;
        size_t chosen = symbols[index].chosen;
        return chosen ? table->chosen.items[chosen - 1] : choose_alias(table, naming, index);
    }
    return NULL;
}

const struct symbol *symbol_table_named(struct symbol_table *table, const char *name) {
    ARRAY_EACH (symbol, &table->symbols) {
        const char *text = text_of(table, symbol);
        if (text && strcmp(text, name) == 0) return symbol;
    }
    return NULL;
}

void symbol_table_free(struct symbol_table *table) {
    free(table->symbols.items);
    free(table->index);
    stored_names_free(&table->stored);
    buffer_free(&table->texts);
    free(table->chosen.items);
    *table = (struct symbol_table){0};
}
