#include "base/arena.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <string.h>

struct arena_chunk {
    struct arena_chunk *older;
    char bytes[];
};

void *arena_allocate(struct arena *arena, size_t size) {
    if (size > PTRDIFF_MAX / 2) return NULL;
    size = round_up(size, 8);
    if (!arena->newest || size > arena->capacity - arena->used) {
        size_t capacity = MAX(size, MIN(KIB(64), 2 * arena->capacity + 512));
        struct arena_chunk *chunk = calloc(1, sizeof *chunk + capacity);
        if (!chunk) return NULL;
        chunk->older = arena->newest;
        *arena = (struct arena){chunk, 0, capacity};
    }
    arena->used += size;
    return arena->newest->bytes + arena->used - size;
}

char *arena_copy(struct arena *arena, const void *bytes, size_t size) {
    char *copy = arena_allocate(arena, size + 1);
    if (copy && size) memcpy(copy, bytes, size);
    return copy;
}

void arena_free(struct arena *arena) {
    while (arena->newest) {
        struct arena_chunk *older = arena->newest->older;
        free(arena->newest);
        arena->newest = older;
    }
    *arena = (struct arena){0};
}
