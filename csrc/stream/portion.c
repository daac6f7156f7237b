// A portion of a stream, kept so that it can be read any number of times.
#include "stream/feed.h"
#include "stream/row.h"

#include <stdlib.h>

// These bound the work of one poll, and its memory.
#define PORTION_BYTES MIB(8)
enum { PORTION_BATCHES = 256 };

struct perfclock_portion {
    uint32_t shares; // the program's, and one for each feed
    ARRAY(struct batch) batches;
    size_t record_bytes;
};

perfclock_portion *perfclock_portion_new(void) {
    perfclock_portion *portion = calloc(1, sizeof *portion);
    if (portion) portion->shares = 1;
    return portion;
}

void perfclock_portion_free(perfclock_portion *portion) {
    if (!portion || !share_drop(&portion->shares)) return;
    ARRAY_EACH (batch, &portion->batches) batch_free(batch);
    free(portion->batches.items);
    free(portion);
}

static void count_rows(const perfclock_batch *batch, perfclock_portion_facts *facts) {
    for (const perfclock_row *row = batch->rows; row < batch->rows + batch->count; row++) {
        struct record record = row_record(row);
        facts->samples += row->type == PERFCLOCK_ROW_SAMPLE;
        facts->has_news |= row->type != PERFCLOCK_ROW_SNAPSHOT;
        if (row->type == RECORD_LOST) facts->lost += record_word(&record, RECORD_HEADER_SIZE + 8);
        if (!time_is_real(row->time_ns)) continue;
        facts->first_ns = facts->first_ns ? MIN(facts->first_ns, row->time_ns) : row->time_ns;
        facts->last_ns = MAX(facts->last_ns, row->time_ns);
    }
}

// Takes the batch over, and leaves an empty one.
static bool portion_keep(perfclock_portion *portion, struct batch *batch,
                         perfclock_portion_facts *facts) {
    if (!ARRAY_PUSH(&portion->batches, *batch)) return false;
    count_rows(&batch->public, facts);
    portion->record_bytes += batch->record_bytes;
    facts->memory += batch->record_bytes + BATCH_ROWS * sizeof(perfclock_row);
    facts->full = portion->record_bytes + BATCH_RECORD_BYTES + UINT16_MAX > PORTION_BYTES ||
                  portion->batches.count == PORTION_BATCHES;
    *batch = (struct batch){0};
    return true;
}

bool perfclock_portion_extend(perfclock_portion *portion, perfclock_feed *feed, int timeout_ms,
                              perfclock_portion_facts *facts, perfclock_error *error) {
    struct batch batch = {0};
    enum feed_step step = FEED_ROWS;
    for (bool more = true; more && step == FEED_ROWS && !facts->full; timeout_ms = 0) {
        step = feed_fill(feed, &batch, timeout_ms, error);
        more = batch_is_full(&batch);
        if (batch.public.count && !portion_keep(portion, &batch, facts))
            step = (error_out_of_memory(error), FEED_FAILED);
    }
    batch_free(&batch);
    facts->last_ns = MAX(facts->last_ns, feed->settled_ns);
    facts->ended = step != FEED_ROWS;
    return step != FEED_FAILED;
}

struct replay {
    perfclock_feed feed;
    perfclock_portion *portion;
    perfclock_scan scan;
    size_t next;
};

static bool scan_wants(const perfclock_scan *scan, const perfclock_row *row) {
    if (row->type != PERFCLOCK_ROW_SAMPLE && scan->wanted != PERFCLOCK_WANT_RECORDS)
        return scan->wanted == PERFCLOCK_WANT_STATE;
    bool by_wall = scan->first_wall_ns != INT64_MIN || scan->last_wall_ns != INT64_MAX;
    if (by_wall && !(row->has & PERFCLOCK_HAS_WALL)) return false;
    return row->time_ns >= scan->first_ns && row->time_ns <= scan->last_ns &&
           row->wall_ns >= scan->first_wall_ns && row->wall_ns <= scan->last_wall_ns;
}

static enum feed_step replay_fill(perfclock_feed *feed, struct batch *batch, int timeout_ms,
                                  perfclock_error *error) {
    (void)timeout_ms;
    struct replay *replay = (struct replay *)feed;
    if (replay->next == replay->portion->batches.count) return FEED_END;
    const struct batch *kept = &replay->portion->batches.items[replay->next++];
    if (!batch_hold_all(batch, kept)) return error_out_of_memory(error), FEED_FAILED;
    for (uint32_t index = 0; index < kept->public.count; index++) {
        const perfclock_row *row = &kept->public.rows[index];
        feed->settled_ns = MAX(feed->settled_ns, row->time_ns);
        if (!scan_wants(&replay->scan, row)) continue;
        batch->public.rows[batch->public.count++] = *row;
        batch->record_bytes += row->size;
    }
    return FEED_ROWS;
}

static void replay_free(perfclock_feed *feed) {
    perfclock_portion_free(((struct replay *)feed)->portion);
    free(feed);
}

perfclock_feed *perfclock_portion_read(perfclock_portion *portion, const perfclock_scan *scan,
                                       perfclock_error *error) {
    struct replay *replay = malloc(sizeof *replay);
    if (!replay) return error_out_of_memory(error), NULL;
    share_add(&portion->shares);
    *replay = (struct replay){{.fill = replay_fill, .free = replay_free}, portion, *scan, 0};
    return &replay->feed;
}
