// mapper COUNT PATH: maps COUNT separate pages of code, and one over the middle of its own program;
// creates PATH; waits for a byte of input; and then takes 50 page faults in `touch`.
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 65536, FAULTS = 50 };

// The padding puts `touch` in a later page than the one that is mapped anew.
__asm__(".text\n.balign 65536\npadding: .skip 65536");
extern char padding[] __attribute__((visibility("hidden")));

__attribute__((noinline)) void touch(volatile char *pages) {
    for (long index = 0; index < FAULTS; index++) pages[index * PAGE] = 1;
}

static char *map(void *place, long pages, int protection) {
    int flags = MAP_PRIVATE | MAP_ANONYMOUS | (place ? MAP_FIXED : 0);
    char *mapped = mmap(place, pages * PAGE, protection, flags, -1, 0);
    if (mapped == MAP_FAILED) exit(1);
    return mapped;
}

int main(int argc, char **argv) {
    if (argc < 3) return 2;
    long count = atol(argv[1]);
    char *room = map(NULL, 2 * count, PROT_NONE);
    for (long index = 0; index < count; index++) {
        map(room + 2 * index * PAGE, 1, PROT_READ | PROT_EXEC);
        if (index % 500 == 0) usleep(1000);
    }
    map(padding, 1, PROT_READ | PROT_EXEC);
    if (creat(argv[2], 0600) < 0 || read(STDIN_FILENO, &(char){0}, 1) != 1) return 1;
    touch(map(NULL, FAULTS, PROT_READ | PROT_WRITE));
    return 0;
}
