// pokes COUNT [MICROSECONDS]: writes that many times to the word at 0x10000000, where a breakpoint
// can count them, and sleeps after each if asked to.
// pokes -: writes there once for each byte of its input.
#include "spin.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

NOINLINE void poke(volatile long *word) {
    *word = 1;
}

static long count_sleeps(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

// A timer that expires before the thread has left its CPU makes no switch.
static void leave_cpu(long microseconds) {
    for (long before = count_sleeps(); count_sleeps() == before;) usleep((useconds_t)microseconds);
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    long *word = mmap((void *)0x10000000, sizeof *word, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    if (word == MAP_FAILED) return 1;
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (*arguments[1] == '-')
        for (char byte; read(STDIN_FILENO, &byte, 1) == 1;) poke(word);
    for (long left = atol(arguments[1]); left > 0; left--) {
        poke(word);
        if (count > 2) leave_cpu(atol(arguments[2]));
    }
    return 0;
}
