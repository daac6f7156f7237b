// pokes COUNT [MICROSECONDS]: writes that many times to the word at 0x10000000, where a breakpoint
// can count them, and sleeps after each if asked to.
#include "spin.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

NOINLINE void poke(volatile long *word) {
    *word = 1;
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    long *word = mmap((void *)0x10000000, sizeof *word, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (word == MAP_FAILED) return 1;
    for (long left = atol(arguments[1]); left > 0; left--) {
        poke(word);
        if (count > 2) usleep((useconds_t)atol(arguments[2]));
    }
    return 0;
}
