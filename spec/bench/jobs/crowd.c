// crowd threads|mappings COUNT: runs briefly in each of COUNT threads, which are all alive at the
// end; or in each of COUNT separate mappings of its own program.
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, STACK_SIZE = 65536 };

extern const char program_start[] __asm__("__ehdr_start");
static pthread_barrier_t all_started;

// It refers to nothing outside itself, so it runs wherever it is mapped.
__attribute__((noinline, aligned(PAGE))) static void work(void) {
    for (volatile int turn = 0; turn < 100000;) turn++;
}

static void *run_thread(void *number) {
    char name[16];
    snprintf(name, sizeof name, "worker %d", (int)(intptr_t)number);
    pthread_setname_np(pthread_self(), name);
    work();
    pthread_barrier_wait(&all_started);
    return NULL;
}

static void start_threads(long count) {
    pthread_attr_t small;
    pthread_attr_init(&small);
    pthread_attr_setstacksize(&small, STACK_SIZE);
    pthread_barrier_init(&all_started, NULL, (unsigned)count + 1);
    for (intptr_t number = 0; number < count; number++)
        if (pthread_create(&(pthread_t){0}, &small, run_thread, (void *)number)) exit(1);
    pthread_barrier_wait(&all_started);
}

static void make_mappings(long count) {
    int program = open("/proc/self/exe", O_RDONLY);
    for (long number = 0; number < count; number++) {
        void (*copy)(void) = mmap(NULL, PAGE, PROT_READ | PROT_EXEC, MAP_PRIVATE, program,
                                  (const char *)work - program_start);
        if (copy == MAP_FAILED) exit(1);
        copy();
    }
}

int main(int count, char **arguments) {
    if (count != 3) return 2;
    (strcmp(arguments[1], "threads") ? make_mappings : start_threads)(atol(arguments[2]));
    return 0;
}
