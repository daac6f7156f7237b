// faults COUNT: touches that many new pages, and prints for each its address and CLOCK_REALTIME
// just before and after. The first line gives CLOCK_REALTIME minus CLOCK_MONOTONIC.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static long long now(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static long long measure_offset(void) {
    long long offset = 0, narrowest = INT64_MAX;
    for (int attempt = 0; attempt < 1000; attempt++) {
        long long before = now(CLOCK_MONOTONIC), wall = now(CLOCK_REALTIME);
        long long width = now(CLOCK_MONOTONIC) - before;
        if (width >= narrowest) continue;
        narrowest = width;
        offset = wall - (before + width / 2);
    }
    return offset;
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    size_t pages = (size_t)atol(arguments[1]), size = (size_t)getpagesize();
    char *memory = mmap(NULL, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return 1;
    madvise(memory, pages * size, MADV_NOHUGEPAGE);
    printf("%lld\n", measure_offset());
    for (size_t page = 0; page < pages; page++) {
        long long before = now(CLOCK_REALTIME);
        *(volatile char *)(memory + page * size) = 1;
        long long after = now(CLOCK_REALTIME);
        printf("%p %lld %lld\n", (void *)(memory + page * size), before, after);
    }
    return 0;
}
