#include "capture/child.h"

#include "capture/machine.h"
#include "clock/snapshot.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { GRACE_MS = 2000, NOT_RUN = 127, SIGNAL_STATUS = 128, FREEZING_ROUNDS = 8 };

static int handle_open(pid_t pid) {
    return (int)syscall(SYS_pidfd_open, pid, 0);
}

static void handle_signal(int handle, int number) {
    syscall(SYS_pidfd_send_signal, handle, number, NULL, 0);
}

static bool handle_ended_within(int handle, int64_t timeout_ms) {
    struct pollfd watch = {.fd = handle, .events = POLLIN};
    return TEMP_FAILURE_RETRY(poll(&watch, 1, (int)MAX(timeout_ms, 0))) > 0;
}

// Runs in the new process. The gate closes by itself when the program starts.
_Noreturn static void wait_and_run(int gate, const char *const *command, bool spare_stdout) {
    char go;
    prctl(PR_SET_PDEATHSIG, SIGTERM); // for a recorder that dies of a signal, such as SIGPIPE
    if (TEMP_FAILURE_RETRY(read(gate, &go, 1)) == 1) {
        if (spare_stdout) dup2(STDERR_FILENO, STDOUT_FILENO);
        execvp(command[0], (char *const *)command);
        int failure = errno;
        send(gate, &failure, sizeof failure, MSG_NOSIGNAL);
    }
    _exit(NOT_RUN);
}

bool child_prepare(struct child *child, const char *const *command, bool spare_stdout,
                   perfclock_error *error) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot start '%s': %m", command[0]);
    pid_t pid = fork();
    if (pid == 0) {
        close(ends[0]);
        wait_and_run(ends[1], command, spare_stdout);
    }
    child->gate = ends[0];
    child->pid = MAX(pid, 0);
    if (pid > 0) child->handle = handle_open(pid);
    if (child->handle < 0) error_set(error, "cannot start '%s': %m", command[0]);
    close(ends[1]);
    return child->handle >= 0;
}

bool child_release(struct child *child, const char *name, perfclock_error *error) {
    int failure = 0;
    if (send(child->gate, "", 1, MSG_NOSIGNAL) != 1 ||
        TEMP_FAILURE_RETRY(recv(child->gate, &failure, sizeof failure, MSG_WAITALL)) < 0)
        failure = errno;
    close(child->gate);
    child->gate = -1;
    errno = failure;
    // The search also gives EACCES when some folder on PATH may not be entered.
    if ((failure == ENOENT || failure == EACCES) && !strchr(name, '/'))
        return error_set(error, "cannot run '%s': no such command on PATH%s", name,
                         failure == EACCES ? ", or none that may be executed" : "");
    return !failure || error_set(error, "cannot run '%s': %m", name);
}

// A shell that is ended leaves the command that it was waiting for, hence the whole family.
struct relative {
    pid_t pid; // 0 once it is known to have ended
    int handle;
};

typedef ARRAY(struct relative) family_list;

static bool family_has(const family_list *family, pid_t pid) {
    ARRAY_EACH (relative, family)
        if (relative->pid == pid) return true;
    return false;
}

static void family_signal(const family_list *family, int number) {
    ARRAY_EACH (relative, family) handle_signal(relative->handle, number);
}

static bool family_add(family_list *family, pid_t pid) {
    int handle = handle_open(pid);
    if (handle < 0) return false;
    if (!ARRAY_PUSH(family, (struct relative){pid, handle})) return close(handle), false;
    handle_signal(handle, SIGSTOP);
    return true;
}

// Adds and stops the descendants that there are now. False if none was new.
static bool family_grow(family_list *family) {
    task_list pids = {0}, parents = {0};
    size_t known = family->count;
    bool fits = machine_list_processes(&pids);
    ARRAY_EACH (pid, &pids) fits = fits && ARRAY_PUSH(&parents, machine_parent_of(*pid));
    for (size_t member = 0; fits && member < family->count; member++) {
        pid_t parent = family->items[member].pid;
        for (size_t index = 0; parent && index < parents.count; index++)
            if (parents.items[index] == parent && !family_has(family, pids.items[index]))
                family_add(family, pids.items[index]);
    }
    free(pids.items);
    free(parents.items);
    return family->count > known;
}

// They are stopped while they are listed, so that none starts a process that the signal would miss.
static void family_signal_all(family_list *family, int number) {
    family_signal(family, SIGSTOP);
    for (int round = 0; round < FREEZING_ROUNDS && family_grow(family);) round++;
    family_signal(family, number);
    family_signal(family, SIGCONT);
}

static bool family_ended_within(family_list *family, int64_t timeout_ms) {
    int64_t deadline_ms = clock_now(CLOCK_MONOTONIC) / 1000000 + timeout_ms;
    bool ended = true;
    ARRAY_EACH (relative, family) {
        int64_t left_ms = deadline_ms - clock_now(CLOCK_MONOTONIC) / 1000000;
        if (handle_ended_within(relative->handle, left_ms))
            relative->pid = 0;
        else
            ended = false;
    }
    return ended;
}

static void end_family(pid_t root) {
    family_list family = {0};
    family_add(&family, root);
    family_signal_all(&family, SIGTERM);
    if (!family_ended_within(&family, GRACE_MS)) {
        family_ended_within(&family, 0);
        family_signal_all(&family, SIGKILL);
        family_ended_within(&family, GRACE_MS);
    }
    ARRAY_EACH (relative, &family) close(relative->handle);
    free(family.items);
}

bool child_end(struct child *child) {
    bool waiting = child->gate >= 0, running = false;
    if (waiting) {
        shutdown(child->gate, SHUT_RDWR);
        close(child->gate);
        child->gate = -1;
    } else if (child->handle < 0) {
        return false;
    } else if (!handle_ended_within(child->handle, 0)) {
        running = true;
        end_family(child->pid);
        handle_signal(child->handle, SIGKILL);
    }
    int status;
    if (child->pid && TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0)) > 0)
        child->status = WIFEXITED(status) ? WEXITSTATUS(status) : SIGNAL_STATUS + WTERMSIG(status);
    if (child->handle >= 0) close(child->handle);
    child->handle = -1;
    return running;
}
