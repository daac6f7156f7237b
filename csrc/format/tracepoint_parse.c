// The one place where libtraceevent is handed text from a recording.
#include "format/tracepoint.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <traceevent/event-parse.h>
#include <unistd.h>

// The longest formats in Linux 6 are below 100 KiB.
#define FORMAT_LIMIT MIB(1)

enum { CHILD_PATIENCE_MS = 3000, CHILD_ATTEMPTS = 3 };
enum verdict { VERDICT_SOUND, VERDICT_BROKEN, VERDICT_STUCK };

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
static _Noreturn void try_parse(const struct tracepoint *tracepoint, struct text text,
                                int verdict) {
    static const int faults[] = {SIGSEGV, SIGBUS, SIGABRT, SIGFPE};
    for (size_t index = 0; index < LENGTH_OF(faults); index++) signal(faults[index], give_up);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    setrlimit(RLIMIT_CPU, &(struct rlimit){1, 1});
    if (verdict != STDERR_FILENO) close(STDERR_FILENO);
    struct tep_event *event = parse_text(tracepoint, text);
    if (event) tep_free(event->tep);
    _exit(event && write(verdict, "", 1) == 1 ? 0 : 1);
}

// The answer comes through a pipe, since a program that ignores SIGCHLD gets no exit status.
static enum verdict ask_child(const struct tracepoint *tracepoint, struct text text) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0) return VERDICT_BROKEN;
    pid_t child = fork();
    if (child == 0) try_parse(tracepoint, text, ends[1]);
    close(ends[1]);
    struct pollfd answer = {.fd = ends[0], .events = POLLIN};
    char byte;
    enum verdict verdict = VERDICT_STUCK;
    if (TEMP_FAILURE_RETRY(poll(&answer, 1, CHILD_PATIENCE_MS)) > 0)
        verdict = read(ends[0], &byte, 1) == 1 ? VERDICT_SOUND : VERDICT_BROKEN;
    close(ends[0]);
    if (child > 0 && verdict == VERDICT_STUCK) kill(child, SIGKILL);
    if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
    return verdict;
}

// With an allocator other than glibc's, a child can inherit a lock that another thread held.
static bool parses_in_child(const struct tracepoint *tracepoint, struct text text) {
    enum verdict verdict = VERDICT_STUCK;
    for (int attempt = 0; attempt < CHILD_ATTEMPTS && verdict == VERDICT_STUCK; attempt++)
        verdict = ask_child(tracepoint, text);
    return verdict == VERDICT_SOUND;
}

// The library takes a tab for the end of a string, so those become escapes.
static void append_print_format(struct buffer *out, const char *at, const char *end) {
    for (bool quoted = false, escaped = false; at < end; at++) {
        quoted ^= *at == '"' && !escaped;
        escaped = *at == '\\' && !escaped;
        if (quoted && *at == '\t')
            buffer_append_string(out, "\\t");
        else
            buffer_append_byte(out, *at);
    }
}

// The library crashes on an array's brackets unless it can read up to the closing one.
static bool brackets_are_sound(const char *at, const char *end) {
    bool open = false;
    for (; at < end; at++) {
        if (open && (*at < ' ' || *at > '~' || *at == '"' || *at == '\'')) return false;
        if (*at == '[' || *at == ']') open = *at == '[';
    }
    return !open;
}

struct tep_event *tracepoint_parse(const struct tracepoint *tracepoint, bool with_print_format) {
    struct text format = tracepoint->format;
    if (format.length > FORMAT_LIMIT) return NULL;
    const char *end = format.start + format.length;
    const char *print = memmem(format.start, format.length, "\nprint fmt:", 11);
    if (!brackets_are_sound(format.start, print ? print : end)) return NULL;
    struct buffer copy = {0};
    buffer_append(&copy, format.start, (size_t)((print ? print : end) - format.start));
    if (with_print_format && print)
        append_print_format(&copy, print, end);
    else
        buffer_append_string(&copy, "\nprint fmt: \"\"\n");

    struct text text = {copy.data, copy.length};
    pthread_mutex_lock(&parser_lock);
    bool safe = !copy.failed && (!with_print_format || parses_in_child(tracepoint, text));
    struct tep_event *event = safe ? parse_text(tracepoint, text) : NULL;
    pthread_mutex_unlock(&parser_lock);
    buffer_free(&copy);
    return event;
}
