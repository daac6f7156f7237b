// Zeroed memory for tables that are probed at random. A large one lies in huge pages, which spare
// nearly every probe a TLB miss, and every 4 KiB a page fault.
#pragma once

#include <stddef.h>

// NULL when out of memory.
void *table_memory_new(size_t size);
// `size` is what was asked for.
void table_memory_free(void *memory, size_t size);
