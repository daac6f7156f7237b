#include "base/table_memory.h"

#include "base/numbers.h"

#include <stdlib.h>
#include <sys/mman.h>

#define HUGE_PAGE MIB(2)
#define LARGE MIB(1)

void *table_memory_new(size_t size) {
    if (size < LARGE) return calloc(1, size);
    size = round_up(size, HUGE_PAGE);
    char *area =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (area == MAP_FAILED) return NULL;
    size_t before = round_up((uintptr_t)area, HUGE_PAGE) - (uintptr_t)area;
    if (before) munmap(area, before);
    munmap(area + before + size, HUGE_PAGE - before);
    madvise(area + before, size, MADV_HUGEPAGE);
    return area + before;
}

void table_memory_free(void *memory, size_t size) {
    if (size < LARGE)
        free(memory);
    else if (memory)
        munmap(memory, round_up(size, HUGE_PAGE));
}
