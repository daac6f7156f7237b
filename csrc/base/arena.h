// Many small allocations that never move and are freed together. Starts as all zeros.
#pragma once

#include <stddef.h>

struct arena {
    struct arena_chunk *newest;
    size_t used, capacity; // of the newest chunk
};

// Zeroed memory, aligned to 8 bytes; NULL when out of memory.
void *arena_allocate(struct arena *arena, size_t size);
// A copy of the bytes, with a NUL after them.
char *arena_copy(struct arena *arena, const void *bytes, size_t size);
// Frees everything; the arena can be used again.
void arena_free(struct arena *arena);
