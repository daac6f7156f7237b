#include "stream/walk.h"

#include "format/sample.h"
#include "stream/recording.h"
#include "stream/stamp.h"

enum { LEAST_MEAN_EXTENT_SIZE = 1024 };

struct walk walk_start(perfclock_recording *recording, struct reader_input input) {
    uint64_t start = input.unpack ? 0 : input.offset;
    return (struct walk){
        .recording = recording,
        .reader = {.input = input},
        .extent = {.offset = start, .first = UINT64_MAX},
        .start = start,
        .pause = UINT64_MAX,
    };
}

bool walk_close_extent(struct walk *walk, perfclock_error *error) {
    bool kept = !walk->extent.size || ARRAY_PUSH(&walk->extents, walk->extent);
    walk->extent = (struct extent){walk_offset(walk), UINT64_MAX, .previous_key = walk->key};
    return kept || error_out_of_memory(error);
}

static inline bool is_far(uint64_t previous_key, uint64_t key) {
    const uint64_t far_ns = 60 * NS_PER_SECOND;
    return key - previous_key + far_ns > 2 * far_ns;
}

// An extent is in memory from its first time to its last, so a record with a far-off time gets one
// of its own, for as long as that keeps the index small beside the file.
static bool would_leap(const struct walk *walk, uint64_t key) {
    return is_far(walk->key, key) && walk->key &&
           walk->extents.count < (walk_offset(walk) - walk->start) / LEAST_MEAN_EXTENT_SIZE;
}

// Takes the samples and round markers that come next in the reader's memory, up to the extent's end
// or to any record that needs more than counting. Most of a file goes through this loop.
static void take_plain_samples(struct walk *walk, struct survey *survey) {
    const struct catalog *catalog = &walk->recording->catalog;
    struct extent *extent = &walk->extent;
    struct cursor *window = reader_rest(&walk->reader);
    struct cursor rest = cursor_over(window->at, cursor_left(window), false);
    uint64_t room = MIN(EXTENT_SIZE - extent->size, walk->pause - walk_offset(walk));
    const uint8_t *taken = rest.at, *full = taken + MIN(cursor_left(&rest), room);
    uint64_t count = 0, key = walk->key, least = UINT64_MAX, greatest = 0;
    for (struct record record; taken < full && record_next(&rest, &record); taken = rest.at) {
        if (record.type == RECORD_FINISHED_ROUND) {
            survey->greatest_key = MAX(survey->greatest_key, greatest);
            survey_round(survey);
            extent->has_others = true;
            continue;
        }
        if (UNLIKELY(record.type != RECORD_SAMPLE)) break;
        const struct attr *attr = catalog_owner_of(catalog, &record);
        if (UNLIKELY(!attr || attr_reads_clocks(attr) || !sample_is_whole(attr, &record))) break;
        uint64_t time_ns = record_word(&record, attr->sample.time);
        if (UNLIKELY(!time_is_real(time_ns) || is_far(key, time_ns))) break;
        key = time_ns;
        least = MIN(least, key);
        greatest = MAX(greatest, key);
        count++;
    }
    survey->samples += count;
    survey->greatest_key = MAX(survey->greatest_key, greatest);
    if (count) survey_sample_times(survey, least, greatest);
    extent->size += (uint32_t)(taken - window->at);
    extent->first = MIN(extent->first, least);
    extent->last = MAX(extent->last, greatest);
    window->at = taken;
    walk->key = key;
}

bool walk_take(struct walk *walk, struct survey *survey, const struct record *record,
               perfclock_error *error) {
    struct extent *extent = &walk->extent;
    const struct reader *reader = &walk->reader;
    uint64_t key = walk->key;
    if (!survey_keyed(walk->recording, survey, record, &key, error)) return false;
    // A hardware trace leaves a gap between two records.
    bool gap = !reader->input.unpack && reader->record_offset != walk_offset(walk);
    if ((gap || extent->size >= EXTENT_SIZE || would_leap(walk, key)) &&
        !walk_close_extent(walk, error))
        return false;
    if (gap) extent->offset = reader->record_offset;
    walk->key = key;
    extent->size += (uint32_t)record->size;
    extent->first = MIN(extent->first, key);
    extent->last = MAX(extent->last, key);
    if (record->type != RECORD_SAMPLE) {
        extent->has_others = true;
        extent->changes_tasks |= record_changes_tasks(record->type);
    } else if (survey->described && !record->swapped && extent->size < EXTENT_SIZE) {
        take_plain_samples(walk, survey);
    }
    return true;
}
