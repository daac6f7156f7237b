// Reads what can only be read from start to end: a pipe, or a compressed file.
#include "stream/order.h"
#include "stream/recording.h"
#include "stream/source.h"

#include <stdlib.h>

struct sequential_source {
    struct record_source source;
    perfclock_recording *recording;
    const struct part *part; // NULL for a pipe
    struct reader reader;
    struct survey *survey, own_survey;
    struct buffer gathered;
    uint64_t delivered; // bytes of records
    size_t next_extent;
};

// A file that was surveyed unpacked knows its horizon exactly. Otherwise round markers give it.
static void sequential_source_advance(struct sequential_source *sequential) {
    struct record_source *source = &sequential->source;
    if (source->exact) {
        const struct extent *extents = sequential->part->extents.items;
        while (sequential->next_extent + 1 < sequential->part->extents.count &&
               extents[sequential->next_extent + 1].offset <= sequential->delivered)
            sequential->next_extent++;
        source->horizon = extents[sequential->next_extent].first;
        return;
    }
    source->horizon = sequential->survey->settled_key;
    // Every perf that writes its version into a pipe also writes rounds, and the first may be long.
    if (sequential->survey->has_rounds || sequential->part ||
        catalog_has(&sequential->recording->catalog, FEATURE_VERSION))
        source->window = WINDOW_LIMIT;
}

// Gathers records until there are enough for a block, or the next would have to be waited for.
static void sequential_source_gather(struct sequential_source *sequential, bool wait) {
    struct reader *reader = &sequential->reader;
    struct buffer *gathered = &sequential->gathered;
    perfclock_error error, cause;
    enum reader_step step = READER_RECORD;
    for (struct record record; step == READER_RECORD && gathered->length < EXTENT_SIZE;) {
        step = reader_next(reader, &record, wait && !gathered->length, &error);
        if (step != READER_RECORD) break;
        if (survey_record(sequential->recording, sequential->survey, &record, &cause))
            buffer_append(gathered, record.bytes, record.size);
        else
            step = reader_fail(reader, cause.message, &error);
    }
    if (step == READER_RECORD || step == READER_WOULD_WAIT) return;
    survey_end(sequential->recording, sequential->survey, sequential->part, reader, step, &error);
    if (!sequential->source.exact) survey_warn(sequential->recording, sequential->survey);
}

static enum source_step sequential_source_next(struct record_source *source, int timeout_ms,
                                               struct block **block, perfclock_error *error) {
    struct sequential_source *sequential = (struct sequential_source *)source;
    struct survey *survey = sequential->survey;
    struct buffer *gathered = &sequential->gathered;
    gathered->length = 0;
    if (!survey->ended) sequential_source_gather(sequential, timeout_ms != 0);
    if (gathered->length || gathered->failed) {
        *block = gathered->failed ? NULL : block_new(gathered->length);
        if (!*block) return error_set(error, "cannot be read: out of memory"), SOURCE_FAILED;
        memcpy((*block)->bytes, gathered->data, gathered->length);
        sequential->delivered += gathered->length;
        sequential_source_advance(sequential);
        return SOURCE_BLOCK;
    }
    if (!survey->failed) return survey->ended ? SOURCE_END : SOURCE_NOTHING;
    *error = survey->failure;
    return SOURCE_FAILED;
}

static void sequential_source_free(struct record_source *source) {
    struct sequential_source *sequential = (struct sequential_source *)source;
    reader_free(&sequential->reader);
    buffer_free(&sequential->gathered);
    free(sequential);
}

static struct record_source *sequential_source_new(perfclock_recording *recording,
                                                   const struct part *part,
                                                   struct reader_input input) {
    struct sequential_source *sequential = calloc(1, sizeof *sequential);
    if (!sequential) return NULL;
    bool exact = part && part->extents.count;
    sequential->source =
        (struct record_source){sequential_source_next, sequential_source_free, .exact = exact,
                               .window = part ? WINDOW_LIMIT : WINDOW_WITHOUT_ROUNDS};
    sequential->recording = recording;
    sequential->part = part;
    sequential->reader.input = input;
    sequential->reader.input.unpack = true;
    sequential->survey = part ? &sequential->own_survey : &recording->survey;
    sequential->survey->absorbs = !part;
    return &sequential->source;
}

struct record_source *compressed_source_new(perfclock_recording *recording,
                                            const struct part *part) {
    return sequential_source_new(recording, part, part->input);
}

struct record_source *pipe_source_new(perfclock_recording *recording) {
    struct reader_input input = {recording->stream_descriptor,
                                 .swapped = recording->catalog.swapped, .open_ended = true,
                                 .offset = PIPE_HEADER_SIZE};
    return sequential_source_new(recording, NULL, input);
}

bool perfclock_recording_approach_start(perfclock_recording *recording) {
    struct order *order = recording->stream;
    if (!order || recording->stream_descriptor < 0 || order_sources_ended(order)) return false;
    const struct lane *lane = order->horizon.sequence;
    uint64_t first_ns = recording->survey.first_sample_ns;
    if ((first_ns && first_ns <= order->horizon.key) || order->waiting > lane->source->window)
        return false;
    order_pull(order, -1);
    return true;
}
