// A running capture as a source of records.
#include "capture/capture.h"
#include "stream/recording.h"
#include "stream/source.h"

#include <stdlib.h>

struct live_source {
    struct record_source source;
    perfclock_recording *recording;
    perfclock_capture *capture;
    struct chunk *chunk;
    struct cursor rest;       // of the chunk
    uint64_t next_horizon_ns; // once that is used up
};

// Moves over all the whole records at the front of `rest`.
static bool survey_records(perfclock_recording *recording, struct cursor *rest,
                           perfclock_error *error) {
    for (struct record record; record_next(rest, &record);)
        if (!survey_record(recording, &recording->survey, &record, error)) return false;
    return true;
}

static enum source_step live_source_end(struct live_source *live, const perfclock_error *cause,
                                        perfclock_error *error) {
    struct survey *survey = &live->recording->survey;
    survey->ended = true;
    survey_warn(live->recording, survey);
    if (!cause) return SOURCE_END;
    survey->failed = true;
    error_set(&survey->failure, "failed: %s", cause->message);
    *error = survey->failure;
    return SOURCE_FAILED;
}

// Copies before it looks, since memory that is not in the cache is quickest to read in bulk.
static bool fill_block(struct live_source *live, struct block **block, perfclock_error *error) {
    size_t size = MIN(cursor_left(&live->rest), MAX(EXTENT_SIZE, record_peek(live->rest).size));
    *block = block_new(size);
    if (!*block) return error_out_of_memory(error);
    struct cursor copy = cursor_over(memcpy((*block)->bytes, live->rest.at, size), size, false);
    bool sound = survey_records(live->recording, &copy, error);
    (*block)->size = (uint32_t)(size - cursor_left(&copy));
    cursor_take(&live->rest, (*block)->size);
    if (sound && (*block)->size) return true;
    block_release(*block);
    *block = NULL;
    return sound && error_set(error, "a record is cut short");
}

// A chunk goes out in blocks that are small enough to stay in the cache while they are indexed.
static enum source_step live_source_cut(struct live_source *live, struct block **block,
                                        perfclock_error *error) {
    perfclock_error cause;
    if (!fill_block(live, block, &cause)) return live_source_end(live, &cause, error);
    live->recording->survey.described = true; // the first chunk holds the first snapshot
    if (cursor_left(&live->rest)) return SOURCE_BLOCK;
    chunk_release(live->chunk);
    live->chunk = NULL;
    live->source.horizon = live->next_horizon_ns;
    return SOURCE_BLOCK;
}

static enum source_step live_source_next(struct record_source *source, int timeout_ms,
                                         struct block **block, perfclock_error *error) {
    struct live_source *live = (struct live_source *)source;
    if (live->chunk) return live_source_cut(live, block, error);
    perfclock_error cause;
    enum capture_step step =
        capture_take(live->capture, &live->chunk, &live->next_horizon_ns, &cause);
    // A new horizon may free records, so it is told before any waiting.
    if (step == CAPTURE_QUIET && timeout_ms && live->next_horizon_ns == source->horizon) {
        perfclock_capture_wait(live->capture, timeout_ms);
        step = capture_take(live->capture, &live->chunk, &live->next_horizon_ns, &cause);
    }
    if (step == CAPTURE_CHUNK) {
        live->rest = cursor_over(live->chunk->bytes, live->chunk->size, false);
        return live_source_cut(live, block, error);
    }
    source->horizon = live->next_horizon_ns;
    if (step == CAPTURE_QUIET) return SOURCE_NOTHING;
    return live_source_end(live, step == CAPTURE_FAILED ? &cause : NULL, error);
}

static void live_source_free(struct record_source *source) {
    chunk_release(((struct live_source *)source)->chunk);
    free(source);
}

static struct record_source *live_source_new(perfclock_recording *recording,
                                             perfclock_capture *capture) {
    struct live_source *live = calloc(1, sizeof *live);
    if (!live) return NULL;
    live->source =
        (struct record_source){live_source_next, live_source_free, .window = WINDOW_LIMIT};
    live->recording = recording;
    live->capture = capture;
    return &live->source;
}

static bool describe(perfclock_recording *recording, perfclock_capture *capture,
                     perfclock_error *error) {
    struct buffer records = {0};
    capture_describe(capture, &records);
    struct cursor rest = cursor_over(records.data, records.length, false);
    recording->survey.absorbs = recording->catalog.is_pipe = true;
    bool described =
        records.failed ? error_out_of_memory(error) : survey_records(recording, &rest, error);
    buffer_free(&records);
    return described;
}

perfclock_recording *perfclock_capture_read(perfclock_capture *capture,
                                            const perfclock_open_options *options,
                                            perfclock_error *error) {
    perfclock_recording *recording = recording_new("the capture", options, error);
    if (!recording) return NULL;
    if (describe(recording, capture, error) &&
        recording_start_stream(recording, live_source_new(recording, capture), error))
        return recording;
    perfclock_recording_free(recording);
    return NULL;
}
