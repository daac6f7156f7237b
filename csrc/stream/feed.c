#include "stream/feed.h"

#include "stream/order.h"
#include "stream/recording.h"
#include "stream/seek_index.h"

// A script that asks for this many windows is likely to ask for many more.
enum { WINDOWS_BEFORE_INDEX = 4 };

enum feed_step feed_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                         perfclock_error *error) {
    if ((!feed->resets || feed->ended) && !batch_reset(batch))
        return error_out_of_memory(error), FEED_FAILED;
    enum feed_step step = feed->ended ? FEED_END : feed->fill(feed, batch, timeout_ms, error);
    feed->ended = step != FEED_ROWS;
    return step;
}

perfclock_batch *perfclock_feed_next(perfclock_feed *feed, int timeout_ms, perfclock_error *error) {
    enum feed_step step = feed_fill(feed, &feed->current, timeout_ms, error);
    if (step == FEED_END) error->message[0] = '\0';
    return step == FEED_ROWS ? &feed->current.public : NULL;
}

void perfclock_feed_close(perfclock_feed *feed) {
    if (!feed) return;
    batch_free(&feed->current);
    feed->free(feed);
}

// Narrows the scan's event times to those that its wall times allow.
static perfclock_scan scan_narrow(const perfclock_recording *recording, perfclock_scan scan) {
    if (recording->is_stream) return scan; // its clock is not all known yet
    if (scan.first_wall_ns == INT64_MIN && scan.last_wall_ns == INT64_MAX) return scan;
    uint64_t first, last;
    reference_window(&recording->reference, scan.first_wall_ns, scan.last_wall_ns, &first, &last);
    scan.first_ns = MAX(scan.first_ns, first);
    scan.last_ns = MIN(scan.last_ns, last);
    return scan;
}

// The index to begin a scan through, or NULL to begin at the start of the file.
static struct seek_index *index_for(perfclock_recording *recording, const perfclock_scan *scan) {
    if (!scan->first_ns || scan->wanted == PERFCLOCK_WANT_STATE) return NULL;
    if (++recording->windows == WINDOWS_BEFORE_INDEX) {
        survey_unpack(recording);
        if (!recording->survey.failed) recording->seek_index = seek_index_new(recording);
    }
    return recording->seek_index;
}

// With an index, sets `ahead` to whether the scan is long.
static struct order *order_of_file(perfclock_recording *recording, perfclock_scan *scan) {
    struct seek_index *index = index_for(recording, scan);
    struct order *order = order_new(&recording->catalog);
    bool added = order;
    if (order && index) {
        order->history = &index->history;
        order->first_key = scan->first_ns;
        bool is_short = true;
        ARRAY_EACH (part, &index->parts) is_short = is_short && seeking_is_short(part, scan);
        scan->ahead = !is_short;
        ARRAY_EACH (part, &index->parts)
            added &=
                order_add_source(order, seeking_source_new(index, part, &recording->catalog, scan));
    } else {
        ARRAY_EACH (part, &recording->parts)
            added &= order_add_source(order, part->compressed
                                                 ? compressed_source_new(recording, part)
                                                 : indexed_source_new(recording, part, scan));
    }
    if (added) return order;
    order_free(order);
    return NULL;
}

perfclock_feed *perfclock_feed_open(perfclock_recording *recording, const perfclock_scan *scan,
                                    perfclock_error *error) {
    if (recording->closed) return error_set(error, "%s is closed", recording->path), NULL;
    if (!perfclock_recording_survey(recording, error)) return NULL;
    perfclock_scan narrowed = scan_narrow(recording, *scan);
    if (recording->is_stream) {
        struct order *order = recording->stream;
        recording->stream = NULL;
        if (order) return decoder_new(recording, order, &narrowed, error);
        error_set(error,
                  "%s can be read only once, and has been; save it to a file to read it again",
                  recording->path);
        return NULL;
    }
    struct order *order = order_of_file(recording, &narrowed);
    perfclock_feed *feed = decoder_new(recording, order, &narrowed, error);
    return feed && scan->ahead && narrowed.ahead ? lookahead_new(feed, error) : feed;
}
