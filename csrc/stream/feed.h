// One pass over rows. Decoding, looking ahead, filtering and merging are all feeds, each on the
// last.
#pragma once

#include "stream/batch.h"

enum feed_step {
    FEED_ROWS, // possibly none
    FEED_END,
    FEED_FAILED,
};

// An implementation begins with this, and starts it as all zeros but for the functions.
struct perfclock_feed {
    // Adds rows to an empty batch. After the end or a failure, which add none, it is not called
    // again.
    enum feed_step (*fill)(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                           perfclock_error *error);
    void (*free)(perfclock_feed *feed);
    // No later row should have an earlier time. It moves on a quiet capture too.
    uint64_t settled_ns;
    struct batch current; // what perfclock_feed_next last gave
    bool ended;
    bool resets; // `fill` is given the batch as it was, and empties it
};

// Resets the batch and fills it.
enum feed_step feed_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                         perfclock_error *error);

struct order;
// Decodes the records of an order, which it takes over, also when it fails.
perfclock_feed *decoder_new(perfclock_recording *recording, struct order *order,
                            const perfclock_scan *scan, perfclock_error *error);
// Fills batches of a long feed on a second thread. Takes the feed over, also when it fails.
perfclock_feed *lookahead_new(perfclock_feed *feed, perfclock_error *error);
