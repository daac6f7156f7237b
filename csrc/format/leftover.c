#include "format/leftover.h"

#include "base/numbers.h"

#include <sched.h>
#include <stdatomic.h>
#include <unistd.h>

static const int ENDINGS[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGUSR1, SIGUSR2,
                              SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};

// A handler cannot take a mutex. It can wait for this, since its own thread never holds it.
static atomic_flag locked = ATOMIC_FLAG_INIT;
static LIST_HEAD(, leftover) watched;

void leftovers_lock(sigset_t *earlier) {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, earlier);
    while (atomic_flag_test_and_set(&locked)) sched_yield();
}

void leftovers_unlock(const sigset_t *earlier) {
    atomic_flag_clear(&locked);
    pthread_sigmask(SIG_SETMASK, earlier, NULL);
}

static void remove_and_end(int number) {
    sigset_t earlier;
    leftovers_lock(&earlier);
    for (struct leftover *each = LIST_FIRST(&watched); each; each = LIST_NEXT(each, link))
        if (each->owner == getpid()) unlink(each->path);
    sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    kill(getpid(), number);
    leftovers_unlock(&earlier);
}

static void replace_handlers(sighandler_t from, sighandler_t to) {
    for (size_t index = 0; index < LENGTH_OF(ENDINGS); index++) {
        struct sigaction present;
        if (sigaction(ENDINGS[index], NULL, &present) == 0 && present.sa_handler == from)
            sigaction(ENDINGS[index], &(struct sigaction){.sa_handler = to}, NULL);
    }
}

void leftover_watch(struct leftover *leftover, const char *path) {
    *leftover = (struct leftover){.path = path, .owner = getpid()};
    LIST_INSERT_HEAD(&watched, leftover, link);
    replace_handlers(SIG_DFL, remove_and_end);
}

void leftover_forget(struct leftover *leftover) {
    if (!leftover->path) return;
    LIST_REMOVE(leftover, link);
    leftover->path = NULL;
    if (LIST_EMPTY(&watched)) replace_handlers(remove_and_end, SIG_DFL);
}
