// Stacks that are hard to unwind without frame pointers: through libc, the vdso, a signal handler
// and a frame of variable size. With the argument "deep", one that is longer than perf copies.
#include "spin.h"

#include <alloca.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static volatile unsigned long sink;

// A long chain of slow steps, since a processor takes interrupts at few places in a short loop.
static inline __attribute__((always_inline)) unsigned long mix(unsigned long value) {
    value += sink;
#pragma GCC unroll 16
    for (int step = 0; step < 16; step++) value = value * value + (value >> 7);
    return value;
}

static inline __attribute__((always_inline)) void stir(long turns) {
    for (long turn = 0; turn < turns; turn++) sink = mix(turn);
}

NOINLINE void hash_rows(void) {
    for (struct budget budget = budget_of(30); budget_lasts(&budget);) stir(2000);
}

NOINLINE int compare_rows(const void *left, const void *right) {
    stir(4);
    return *(const int *)left - *(const int *)right;
}

NOINLINE void sort_rows(void) {
    static int rows[8000];
    for (int index = 0; index < 8000; index++) rows[index] = rand();
    qsort(rows, 8000, sizeof *rows, compare_rows);
    sink++;
}

NOINLINE void watch_clock(void) {
    struct timespec now;
    for (struct budget budget = budget_of(20); budget_lasts(&budget);)
        for (int turn = 0; turn < 5000; turn++) clock_gettime(CLOCK_MONOTONIC, &now);
}

NOINLINE void on_signal(int number) {
    spin(30);
    sink += number;
}

NOINLINE void interrupt_self(void) {
    signal(SIGUSR1, on_signal);
    raise(SIGUSR1);
    sink++;
}

NOINLINE void with_scratch(size_t size) {
    _Alignas(64) volatile char aligned[64];
    volatile char *scratch = alloca(size);
    scratch[0] = aligned[0] = 1;
    hash_rows();
    sink += scratch[0] + aligned[0];
}

NOINLINE void descend(int levels) {
    volatile char padding[192];
    padding[0] = 1;
    if (levels)
        descend(levels - 1);
    else
        spin(30);
    sink += padding[0];
}

int main(int count, char **arguments) {
    if (count > 1 && strcmp(arguments[1], "deep") == 0) {
        descend(100);
        return 0;
    }
    with_scratch(100 + (size_t)count);
    sort_rows();
    watch_clock();
    interrupt_self();
    descend(5);
    return 0;
}
