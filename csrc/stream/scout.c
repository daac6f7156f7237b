#include "stream/scout.h"

#include "base/system.h"
#include "format/sample.h"
#include "stream/recording.h"
#include "symbol/library.h"

#include <stdatomic.h>
#include <stdlib.h>

#define LEAST_PORTION MIB(4)
// A survey of this much takes longer than reading the kernel's symbols does.
#define OUTLASTS_SYMBOLS MIB(256)
#define UPDATES_LIMIT MIB(4)
enum { MOST_PORTIONS = 8, LONGEST_RECORD = UINT16_MAX, RECORDS_FOR_A_GUESS = 8 };

struct scout {
    struct walk walk;
    struct survey survey;
    struct buffer updates; // EVENT_UPDATE records, such as clock snapshots, which go in order
    pthread_t thread;
    atomic_bool stopping;
};

static bool is_scoutable(const struct record *record) {
    return record->type < RECORD_ATTR || record->type == RECORD_FINISHED_ROUND ||
           record->type == RECORD_EVENT_UPDATE;
}

// ---- Setting out ----

static bool looks_like_records(const struct catalog *catalog, struct cursor rest) {
    struct record record;
    if (!record_next(&rest, &record) || record.type != RECORD_SAMPLE) return false;
    const struct attr *attr = catalog_owner_of(catalog, &record);
    if (!attr || !sample_is_whole(attr, &record) ||
        !time_is_real(record_word(&record, attr->sample.time)))
        return false;
    for (unsigned count = 1; count < RECORDS_FOR_A_GUESS && cursor_left(&rest) > LONGEST_RECORD;
         count++)
        if (!record_next(&rest, &record) || !record.type || !is_scoutable(&record)) return false;
    return true;
}

// Where a sample with a time seems to begin, at an offset or soon after; 0 if none does.
static uint64_t guess_start(const struct walk *walk, uint64_t offset) {
    const size_t size = (size_t)3 * LONGEST_RECORD;
    uint8_t *bytes = malloc(size);
    const struct reader_input *input = &walk->reader.input;
    uint64_t start = 0;
    if (bytes && file_read_at(input->descriptor, bytes, size, offset) == (ssize_t)size)
        for (size_t at = 0; !start && at < LONGEST_RECORD; at += 8)
            if (looks_like_records(&walk->recording->catalog,
                                   cursor_over(bytes + at, size - at, input->swapped)))
                start = offset + at;
    free(bytes);
    return start;
}

static void *scout_run(void *argument) {
    struct scout *scout = argument;
    struct walk *walk = &scout->walk;
    struct buffer *updates = &scout->updates;
    struct survey uncounted = {0};
    perfclock_error ignored;
    struct record record;
    while (walk_offset(walk) < walk->pause && !atomic_load(&scout->stopping) &&
           reader_next(&walk->reader, &record, true, &ignored) == READER_RECORD &&
           is_scoutable(&record)) {
        bool is_update = record.type == RECORD_EVENT_UPDATE;
        if (is_update &&
            (updates->length >= UPDATES_LIMIT || !buffer_reserve(updates, record.size)))
            break;
        if (!walk_take(walk, is_update ? &uncounted : &scout->survey, &record, &ignored)) break;
        if (is_update) buffer_append(updates, record.bytes, record.size);
    }
    return NULL;
}

static size_t count_portions(const perfclock_recording *recording, uint64_t size) {
    if (size < 2 * LEAST_PORTION) return 1;
    ARRAY_EACH (attr, &recording->catalog.attrs)
        if (attr_reads_clocks(*attr)) return 1;
    size_t processors = processor_count();
    if (processors > 1 && size < OUTLASTS_SYMBOLS && library_is_prefetching(recording->library))
        processors--;
    return MIN(MIN(processors, MOST_PORTIONS), size / LEAST_PORTION);
}

static void pause_at_next(const struct scouts *scouts, struct walk *walk) {
    walk->pause = scouts->met < scouts->count ? scouts->items[scouts->met].walk.start : UINT64_MAX;
}

static void scouts_send(struct scouts *scouts, struct walk *walk) {
    uint64_t from = walk->reader.record_offset;
    uint64_t size = walk->reader.input.end - MIN(from, walk->reader.input.end);
    size_t portions = count_portions(walk->recording, size), count = 0;
    if (portions < 2 || !(scouts->items = calloc(portions - 1, sizeof *scouts->items))) return;
    for (size_t portion = 1; portion < portions; portion++) {
        struct reader_input input = walk->reader.input;
        input.offset = guess_start(walk, from + round_up(size / portions * portion, 8));
        if (!input.offset) continue;
        if (count) scouts->items[count - 1].walk.pause = input.offset;
        scouts->items[count++].walk = walk_start(walk->recording, input);
    }
    for (struct scout *scout = scouts->items;
         scouts->count < count && thread_start(&scout->thread, scout_run, scout); scout++)
        scouts->count++;
    pause_at_next(scouts, walk);
}

void scouts_foresee(struct scouts *scouts, struct walk *walk, const struct record *record) {
    if (scouts->items && !is_scoutable(record)) scouts_dismiss(scouts, walk);
    if (scouts->sent || record->type != RECORD_SAMPLE || !walk->recording->catalog.attrs.count)
        return;
    scouts->sent = true;
    scouts_send(scouts, walk);
}

// ---- Coming back ----

static bool adopt(struct walk *walk, struct survey *survey, struct scout *scout,
                  perfclock_error *error) {
    if (!walk_close_extent(walk, error) || !walk_close_extent(&scout->walk, error)) return false;
    ARRAY_EACH (extent, &scout->walk.extents)
        if (!ARRAY_PUSH(&walk->extents, *extent)) return error_out_of_memory(error);
    survey_add(survey, &scout->survey);
    struct cursor rest =
        cursor_over(scout->updates.data, scout->updates.length, walk->reader.input.swapped);
    for (struct record record; record_next(&rest, &record);)
        if (!survey_record(walk->recording, survey, &record, error)) return false;
    walk->extent = scout->walk.extent;
    walk->key = scout->walk.key;
    reader_seek(&walk->reader, walk_offset(walk));
    return true;
}

static void scout_await(struct scout *scout, bool stop) {
    atomic_store(&scout->stopping, stop);
    pthread_join(scout->thread, NULL);
}

static void scout_free(struct scout *scout) {
    reader_free(&scout->walk.reader);
    free(scout->walk.extents.items);
    buffer_free(&scout->updates);
}

bool scouts_meet(struct scouts *scouts, struct walk *walk, struct survey *survey,
                 perfclock_error *error) {
    bool sound = true;
    while (sound && walk_offset(walk) >= walk->pause) {
        struct scout *scout = &scouts->items[scouts->met++];
        bool guessed_right = walk_offset(walk) == scout->walk.start;
        scout_await(scout, !guessed_right);
        if (guessed_right && walk_offset(&scout->walk) > scout->walk.start)
            sound = adopt(walk, survey, scout, error);
        scout_free(scout);
        pause_at_next(scouts, walk);
    }
    return sound;
}

void scouts_dismiss(struct scouts *scouts, struct walk *walk) {
    for (; scouts->met < scouts->count; scouts->met++) {
        scout_await(&scouts->items[scouts->met], true);
        scout_free(&scouts->items[scouts->met]);
    }
    free(scouts->items);
    scouts->items = NULL;
    pause_at_next(scouts, walk);
}
