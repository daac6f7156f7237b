// threads [MILLISECONDS]: three threads, two of them renamed, each busy in functions of its own.
#include "spin.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

static long milliseconds = 40;

NOINLINE void parse_request(void) {
    spin(milliseconds);
}

NOINLINE void compress_reply(void) {
    spin(milliseconds);
}

// Spends its time in the C library, the vdso and the kernel.
NOINLINE void write_log(void) {
    long end = thread_microseconds() + milliseconds * 1000;
    while (thread_microseconds() < end) {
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
    parse_request();
    return NULL;
}

NOINLINE void *run_compressor(void *name) {
    pthread_setname_np(pthread_self(), name);
    compress_reply();
    return NULL;
}

int main(int count, char **arguments) {
    if (count > 1) milliseconds = atol(arguments[1]);
    pthread_t parser, compressor;
    pthread_create(&parser, NULL, run_parser, "parser");
    pthread_create(&compressor, NULL, run_compressor, "zip worker");
    write_log();
    pthread_join(parser, NULL);
    return pthread_join(compressor, NULL);
}
