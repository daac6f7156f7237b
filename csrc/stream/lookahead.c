// Runs a feed on a second thread, a bounded way ahead of its reader.
#include "base/system.h"
#include "stream/feed.h"

#include <stdlib.h>

enum {
    SLOTS = 48,
    WAKE_AT =
        SLOTS / 3,      // waking a thread is dear, so each is woken with this many slots to work on
    BATCHES_ALONE = 16, // a short pass is over before a thread would pay for itself
};

struct lookahead {
    perfclock_feed feed;
    perfclock_feed *inner;
    unsigned batches;
    pthread_t thread;
    bool started;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t filled, taken; // the slots between the two are the reader's
    bool stopping;
    enum feed_step last_step;
    perfclock_error failure;
    struct batch slots[SLOTS];
};

static void *lookahead_run(void *argument) {
    struct lookahead *ahead = argument;
    uint64_t emptied = 0;
    pthread_mutex_lock(&ahead->lock);
    while (!ahead->stopping && ahead->last_step == FEED_ROWS) {
        if (ahead->filled - ahead->taken == SLOTS) {
            pthread_cond_wait(&ahead->changed, &ahead->lock);
            continue;
        }
        struct batch *slot = &ahead->slots[ahead->filled % SLOTS];
        uint64_t taken = ahead->taken;
        pthread_mutex_unlock(&ahead->lock);
        while (emptied < taken) batch_empty(&ahead->slots[emptied++ % SLOTS]);
        enum feed_step step = feed_fill(ahead->inner, slot, -1, &ahead->failure);
        pthread_mutex_lock(&ahead->lock);
        ahead->last_step = step;
        if (step != FEED_ROWS || ++ahead->filled - ahead->taken == WAKE_AT)
            pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    return NULL;
}

static enum feed_step lookahead_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                     perfclock_error *error) {
    struct lookahead *ahead = (struct lookahead *)feed;
    if (++ahead->batches == BATCHES_ALONE)
        ahead->started = thread_start(&ahead->thread, lookahead_run, ahead);
    if (!ahead->started) return feed_fill(ahead->inner, batch, timeout_ms, error);

    pthread_mutex_lock(&ahead->lock);
    while (ahead->filled == ahead->taken && ahead->last_step == FEED_ROWS)
        pthread_cond_wait(&ahead->changed, &ahead->lock);
    enum feed_step step = ahead->filled > ahead->taken ? FEED_ROWS : ahead->last_step;
    if (step == FEED_FAILED) *error = ahead->failure;
    if (step == FEED_ROWS) {
        // The thread that allocated what a batch holds frees it far more cheaply.
        struct batch *slot = &ahead->slots[ahead->taken++ % SLOTS], used = *batch;
        *batch = *slot;
        *slot = used;
        if (SLOTS - (ahead->filled - ahead->taken) == WAKE_AT) pthread_cond_signal(&ahead->changed);
    }
    pthread_mutex_unlock(&ahead->lock);
    if (step != FEED_ROWS) batch_empty(batch);
    return step;
}

static void lookahead_free(perfclock_feed *feed) {
    struct lookahead *ahead = (struct lookahead *)feed;
    if (ahead->started) {
        pthread_mutex_lock(&ahead->lock);
        ahead->stopping = true;
        pthread_cond_signal(&ahead->changed);
        pthread_mutex_unlock(&ahead->lock);
        pthread_join(ahead->thread, NULL);
        for (size_t index = 0; index < SLOTS; index++) batch_free(&ahead->slots[index]);
    }
    perfclock_feed_close(ahead->inner);
    free(ahead);
}

perfclock_feed *lookahead_new(perfclock_feed *feed, perfclock_error *error) {
    struct lookahead *ahead = calloc(1, sizeof *ahead);
    if (!ahead) {
        perfclock_feed_close(feed);
        return error_out_of_memory(error), NULL;
    }
    ahead->feed = (perfclock_feed){.fill = lookahead_fill, .free = lookahead_free, .resets = true};
    ahead->inner = feed;
    return &ahead->feed;
}
