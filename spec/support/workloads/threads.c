// threads [MILLISECONDS [PATH]]: three threads, two of them renamed, each busy for that long in
// functions of its own. Given a PATH, each repeats that until it has done it once with PATH there.
#include "spin.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static long milliseconds = 40;
static const char *awaited;

static int is_last_round(void) {
    return !awaited || access(awaited, F_OK) == 0;
}

NOINLINE void parse_request(void) {
    spin(milliseconds);
}

NOINLINE void compress_reply(void) {
    spin(milliseconds);
}

// Spends its time in the C library, the vdso and the kernel.
NOINLINE void write_log(void) {
    for (struct budget budget = budget_of(milliseconds); budget_lasts(&budget);) {
        FILE *log = fopen("/dev/null", "w");
        if (!log) exit(1);
        for (int line = 0; line < 100; line++) {
            struct timespec now;
            clock_gettime(CLOCK_REALTIME, &now);
            fprintf(log, "%ld %f\n", (long)now.tv_sec, line / 7.0);
        }
        fclose(log);
    }
}

NOINLINE void *run_parser(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int last = 0; !last;) {
        last = is_last_round();
        parse_request();
    }
    return NULL;
}

NOINLINE void *run_compressor(void *name) {
    pthread_setname_np(pthread_self(), name);
    for (int last = 0; !last;) {
        last = is_last_round();
        compress_reply();
    }
    return NULL;
}

int main(int count, char **arguments) {
    if (count > 1) milliseconds = atol(arguments[1]);
    if (count > 2) awaited = arguments[2];
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    pthread_t parser, compressor;
    pthread_create(&parser, NULL, run_parser, "parser");
    pthread_create(&compressor, NULL, run_compressor, "zip worker");
    for (int last = 0; !last;) {
        last = is_last_round();
        write_log();
    }
    pthread_join(parser, NULL);
    return pthread_join(compressor, NULL);
}
