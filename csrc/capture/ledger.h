// The threads and mappings that exist at one moment, kept so that the records which built them up
// can be thrown away. Its size follows what is alive, not what has happened.
#pragma once

#include "base/map.h"
#include "format/task_record_writer.h"

// Starts as all zeros but for `attr`.
struct ledger {
    const struct attr *attr; // lays out the records' trailers
    struct buffer pending;   // records that an earlier one may still precede
    struct map threads;      // tid -> struct ledger_thread
    struct map processes;    // pid -> struct ledger_process
    uint64_t settled_ns;
    bool failed; // memory ran out
};

// Takes records in any order. A record may be split between two calls.
void ledger_add(struct ledger *ledger, const void *bytes, size_t size);
// Applies, in time order, those from before `horizon_ns`.
void ledger_settle(struct ledger *ledger, uint64_t horizon_ns);
// Whether a thread was alive at `settled_ns`.
bool ledger_has_thread(const struct ledger *ledger, int32_t tid);
// Appends records that rebuild the state at `time_ns`, and then those still pending. At any time
// but 0 they replace what a reader knew.
void ledger_write(const struct ledger *ledger, uint64_t time_ns, struct buffer *out);
void ledger_free(struct ledger *ledger);
