// own_cpu PROGRAM [ARGUMENT...]: runs it, and prints the CPU seconds of its own threads, without
// those of its children.
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **arguments) {
    if (count < 2) return 2;
    pid_t pid = fork();
    if (pid == 0) {
        execvp(arguments[1], arguments + 1);
        _exit(127);
    }
    siginfo_t ending;
    clockid_t clock;
    struct timespec used;
    if (waitid(P_PID, (id_t)pid, &ending, WEXITED | WNOWAIT) != 0 ||
        clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) != 0)
        return 1;
    printf("cpu %ld.%09ld\n", (long)used.tv_sec, used.tv_nsec);
    return ending.si_status;
}
