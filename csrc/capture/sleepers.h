// How each thread last left its CPU, kept so that older switches can be thrown away. Its size
// follows the threads that are alive.
#pragma once

#include "capture/ledger.h"
#include "capture/piece.h"
#include "format/prologue.h"

struct sleepers {
    const struct attr *attr; // lays out times and tasks
    struct map threads;      // tid -> struct sleeper
    struct map stack_ids;    // of the events that take a sample at a switch
    uint64_t lost_ns;        // the latest loss, which may have hidden any thread's return
    size_t prune_count;      // of threads, at which to look for those that have ended
    bool failed;             // memory ran out
};

void sleepers_init(struct sleepers *sleepers, const struct attr *attr,
                   const struct prologue *prologue);
// Takes whole records of any type, in any order.
void sleepers_add(struct sleepers *sleepers, const void *bytes, size_t size);
// Lets go of threads that the ledger knows to have ended.
void sleepers_prune(struct sleepers *sleepers, const struct ledger *ledger);
// Appends the sample and the switch record of each living thread that is surely off its CPU, and
// counts them.
void sleepers_write(const struct sleepers *sleepers, const struct ledger *ledger,
                    struct buffer *out, struct tally *tally);
void sleepers_free(struct sleepers *sleepers);
