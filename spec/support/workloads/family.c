// family PROGRAM [ARGUMENT...]: forks a child, which works in the image that it inherited and
// then becomes PROGRAM, while the parent works on.
#include "spin.h"

#include <sys/wait.h>
#include <unistd.h>

NOINLINE void parent_work(void) {
    spin(30);
}

NOINLINE void child_work(void) {
    spin(30);
}

int main(int count, char **arguments) {
    if (count < 2) return 2;
    if (fork() == 0) {
        child_work();
        execv(arguments[1], arguments + 1);
        _exit(127);
    }
    parent_work();
    int status;
    return wait(&status) < 0 || status != 0;
}
