// The one place where libtraceevent is handed text from a recording.
#include "format/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

// The longest formats in Linux 6 are below 100 KiB.
#define FORMAT_LIMIT MIB(1)

// The library's parser works in global variables.
static pthread_mutex_t parser_lock = PTHREAD_MUTEX_INITIALIZER;

static struct tep_event *parse_text(const struct tracepoint *tracepoint, struct text text) {
    struct tep_handle *parser = tep_alloc();
    if (!parser) return NULL;
    tep_set_long_size(parser, tracepoint->machine->long_size);
    struct tep_event *event = NULL;
    if (!tep_parse_format(parser, &event, text.start, text.length, tracepoint->system) && event &&
        !(event->flags & TEP_EVENT_FL_FAILED))
        return event;
    tep_free(parser);
    return NULL;
}

static void give_up(int signal_number) {
    _exit(signal_number);
}

// Runs in the child, which leaves no core dump and no message, and has a second to finish.
static _Noreturn void try_parse(const struct tracepoint *tracepoint, int verdict) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};
    for (size_t index = 0; index < LENGTH_OF(faults); index++) signal(faults[index], give_up);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1});
    if (verdict != STDERR_FILENO) close(STDERR_FILENO);
    struct tep_event *event = parse_text(tracepoint, tracepoint->format);
    if (event) tep_free(event->tep);
    _exit(event && write(verdict, "", 1) == 1 ? 0 : 1);
}

// The answer comes through a pipe, since a program that ignores SIGCHLD gets no exit status.
static bool parses_in_child(const struct tracepoint *tracepoint) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return false;
    pid_t child = fork();
    if (child == 0) try_parse(tracepoint, ends[1]);
    close(ends[1]);
    char byte;
    bool survived = TEMP_FAILURE_RETRY(read(ends[0], &byte, 1)) == 1;
    close(ends[0]);
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return survived;
}

static struct tep_event *parse_without_print_format(const struct tracepoint *tracepoint) {
    struct text format = tracepoint->format;
    const char *print = memmem(format.start, format.length, "\nprint fmt:", 11);
    struct buffer text = {0};
    buffer_append(&text, format.start, print ? (size_t)(print - format.start) : format.length);
    buffer_append_string(&text, "\nprint fmt: \"\"\n");
    struct tep_event *event =
        text.failed ? NULL : parse_text(tracepoint, (struct text){text.data, text.length});
    buffer_free(&text);
    return event;
}

struct tep_event *tracepoint_parse(const struct tracepoint *tracepoint, bool with_print_format) {
    if (tracepoint->format.length > FORMAT_LIMIT) return NULL;
    struct tep_event *event = NULL;
    pthread_mutex_lock(&parser_lock);
    if (!with_print_format)
        event = parse_without_print_format(tracepoint);
    else if (parses_in_child(tracepoint))
        event = parse_text(tracepoint, tracepoint->format);
    pthread_mutex_unlock(&parser_lock);
    return event;
}
