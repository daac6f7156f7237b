#include "capture/at_exit.h"

#include <pthread.h>
#include <unistd.h>

// Recursive, since stopping a capture ends its duty.
static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static LIST_HEAD(, exit_duty) duties;

void exit_duty_begin(struct exit_duty *duty, perfclock_capture *capture) {
    *duty = (struct exit_duty){.capture = capture, .owner = getpid()};
    pthread_mutex_lock(&lock);
    LIST_INSERT_HEAD(&duties, duty, link);
    pthread_mutex_unlock(&lock);
}

void exit_duty_end(struct exit_duty *duty) {
    pthread_mutex_lock(&lock);
    if (duty->capture) LIST_REMOVE(duty, link);
    duty->capture = NULL;
    pthread_mutex_unlock(&lock);
}

__attribute__((destructor)) static void stop_captures(void) {
    pthread_mutex_lock(&lock);
    for (struct exit_duty *duty; (duty = LIST_FIRST(&duties)) && duty->owner == getpid();)
        perfclock_capture_stop(duty->capture, &(perfclock_error){0});
    pthread_mutex_unlock(&lock);
}
