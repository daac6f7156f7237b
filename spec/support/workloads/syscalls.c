// syscalls [COUNT]: makes that many cheap system calls, of which one in four fails.
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int count, char **arguments) {
    static const long numbers[] = {SYS_getppid, SYS_getuid, SYS_gettid, SYS_close};
    long calls = count > 1 ? atol(arguments[1]) : 1000;
    for (long call = 0; call < calls; call++) syscall(numbers[call % 4], -1L, call);
    return 0;
}
