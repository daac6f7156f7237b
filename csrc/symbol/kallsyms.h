// The kernel's list of its symbols: lines such as "ffffffffc0a01000 t xfs_read\t[xfs]".
//
// The kernel takes tens of milliseconds to print /proc/kallsyms, but prints its own symbols in
// order of address. So that text is searched as it is, as soon as enough of it has come.
#pragma once

#include "symbol/table.h"

struct kallsyms;

// Reads nothing yet. `sorted` is for /proc/kallsyms; a saved copy may be in any order.
struct kallsyms *kallsyms_new(const char *path, bool sorted);
// One that is `sorted` can serve several recordings. Each frees its share.
struct kallsyms *kallsyms_share(struct kallsyms *self);
void kallsyms_free(struct kallsyms *self);
// Has the names of the kernel's code looked up in a saved copy of this same kernel's list, which is
// many times quicker to read. A copy that lacks addresses, is cut short or is out of order is
// passed over.
void kallsyms_use_copy(struct kallsyms *self, const char *path);
// Goes on reading on a thread, unless there is such a copy.
void kallsyms_prefetch(struct kallsyms *self);
// Whether that thread has yet to get through the kernel's own symbols.
bool kallsyms_is_prefetching(struct kallsyms *self);
// Stops the thread. What it read stays, and lookups go on from there.
void kallsyms_pause(struct kallsyms *self);
// Stops the thread and closes the file, until it is needed again.
void kallsyms_rest(struct kallsyms *self);

// The address of one of the kernel's own symbols; 0 if it is missing, or if addresses are hidden.
uint64_t kallsyms_address_of(struct kallsyms *self, const char *name);
// The kernel's own symbol that covers the address, or NULL.
const perfclock_name *kallsyms_find(struct kallsyms *self, const struct naming *naming,
                                    uint64_t address, uint64_t *offset);
// Fills a table with the code of a module such as "[xfs]", or for "" the kernel's own symbols.
void kallsyms_read_module(struct kallsyms *self, const char *module, struct symbol_table *table);
// All of the text.
struct text kallsyms_text(struct kallsyms *self);
