#include "capture/signals.h"

#include "base/numbers.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

static const struct {
    int number;
    enum signal_meaning meaning;
} SIGNALS[] = {{SIGINT, SIGNAL_STOP}, {SIGTERM, SIGNAL_STOP}, {SIGUSR2, SIGNAL_SAVE}};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct sigaction earlier[LENGTH_OF(SIGNALS)];
static unsigned watchers[SIGNAL_SAVE + 1];
static _Atomic uint32_t counts[SIGNAL_SAVE + 1];

static void count_signal(int number) {
    counts[number == SIGUSR2 ? SIGNAL_SAVE : SIGNAL_STOP]++;
}

void signal_watch_begin(struct signal_watch *watch, enum signal_meaning meaning) {
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    *watch = (struct signal_watch){true, meaning, counts[meaning]};
    pthread_mutex_lock(&lock);
    if (watchers[meaning]++ == 0)
        for (size_t index = 0; index < LENGTH_OF(SIGNALS); index++)
            if (SIGNALS[index].meaning == meaning)
                sigaction(SIGNALS[index].number, &action, &earlier[index]);
    pthread_mutex_unlock(&lock);
}

uint32_t signal_watch_count(const struct signal_watch *watch) {
    return watch->active ? counts[watch->meaning] - watch->start : 0;
}

void signal_watch_end(struct signal_watch *watch) {
    if (!watch->active) return;
    watch->active = false;
    pthread_mutex_lock(&lock);
    if (--watchers[watch->meaning] == 0)
        for (size_t index = 0; index < LENGTH_OF(SIGNALS); index++)
            if (SIGNALS[index].meaning == watch->meaning)
                sigaction(SIGNALS[index].number, &earlier[index], NULL);
    pthread_mutex_unlock(&lock);
}
