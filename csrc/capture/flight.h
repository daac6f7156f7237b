// The flight recorder: the recent past, and the state of the tasks where that begins. Its owner
// locks it.
#pragma once

#include "capture/chunk.h"
#include "capture/ledger.h"
#include "capture/sleepers.h"
#include "format/writer.h"

struct flight {
    uint64_t keep_ns, keep_bytes;
    struct chunk_list chunks;
    struct ledger ledger;
    struct sleepers sleepers;
    struct clock_snapshot snapshot; // of the moment from which the chunks hold everything
    bool cramped;                   // `keep_bytes` has cut short what `keep_ns` asks for
};

// `keep_ns` is 0 for no limit on time.
void flight_init(struct flight *flight, uint64_t keep_ns, uint64_t keep_bytes,
                 const struct attr *attr, const struct prologue *prologue,
                 const struct clock_snapshot *first);
// Lets go of the passes that are too old or too much, though never of the one at `now_ns`.
void flight_trim(struct flight *flight, struct pass_time latest);
void flight_free(struct flight *flight);

// What a flight recorder held at one moment, which can be written without its lock.
struct flight_copy {
    struct clock_snapshot snapshot;
    struct buffer state;
    struct tally tally; // of the state
    ARRAY(struct chunk *) chunks;
};

// False when out of memory; the copy must be freed either way.
bool flight_copy(const struct flight *flight, struct flight_copy *copy);
// Adds the state and the chunks to a file, and counts what they hold.
void flight_copy_write(const struct flight_copy *copy, struct writer *writer, struct tally *tally);
void flight_copy_free(struct flight_copy *copy);

// Adds a piece to a file, compressed unless it is of our own records.
void piece_write(const struct piece *piece, struct writer *writer);
