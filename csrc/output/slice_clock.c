#include "output/slice_clock.h"

#include "format/encode.h"

static int64_t wall_at(const perfclock_recording *recording, uint64_t time_ns) {
    int64_t wall_ns = 0;
    perfclock_recording_to_wall(recording, time_ns, &wall_ns);
    return wall_ns;
}

static uint64_t distance(uint64_t one, uint64_t other) {
    return MIN(one - other, other - one);
}

// ---- The header's pair ----

// The event times that the slice's samples lie between, as far as that is known beforehand.
static void find_ends(const perfclock_recording *recording, const perfclock_scan *window,
                      uint64_t *first_ns, uint64_t *last_ns) {
    const struct reference *reference = &recording->reference;
    const struct survey *survey = &recording->survey;
    reference_window(reference, window->first_wall_ns, window->last_wall_ns, first_ns, last_ns);
    uint64_t start_ns = survey->first_sample_ns ?: reference->model->pairs.items[0].from_ns;
    *first_ns = MAX(MAX(*first_ns, window->first_ns), start_ns);
    *last_ns = MIN(MIN(*last_ns, window->last_ns), survey->last_sample_ns);
    if (*first_ns > *last_ns && survey->ended) *first_ns = start_ns;
    *last_ns = MAX(*first_ns, *last_ns);
}

// The source to note with the pair, or NULL if the slice's reader will find the same one. It would
// take a realtime event clock at its word, so an offset from one is noted as the user's anchor.
static const char *noted_source(const struct reference *reference) {
    if (strcmp(reference->source, "realtime") == 0) return reference->offset_ns ? "anchor" : NULL;
    bool measured =
        reference->model != reference->given || !strcmp(reference->source, "clock-data");
    return measured ? NULL : reference->source;
}

void slice_clock_describe(perfclock_recording *recording, const perfclock_scan *window,
                          struct prologue *prologue) {
    const struct reference *reference = &recording->reference;
    if (!reference->model) return;
    if (reference->model == reference->given && !recording->is_stream &&
        strcmp(reference->source, "clock-data") != 0)
        survey_unpack(recording);
    uint64_t first_ns, last_ns;
    find_ends(recording, window, &first_ns, &last_ns);
    // A lone pair's error grows with the distance from it, so it stays where it is.
    if (strcmp(reference->source, "clock-data") == 0)
        first_ns = reference->model->pairs.items[0].from_ns;
    uint64_t wall_ns = (uint64_t)wall_at(recording, first_ns);
    struct clock_data data = {1, perfclock_recording_clock_id(recording), wall_ns, first_ns};
    prologue_set_clock_data(prologue, &data);

    const char *source = noted_source(reference);
    if (!source) return;
    struct buffer *payload = &prologue->features[FEATURE_CLOCK_DATA];
    buffer_append_string(payload, STAMP_MAGIC);
    buffer_append_string(payload, source);
    buffer_repeat(payload, 0, STAMP_SOURCE_SIZE - strlen(source));
    // One pair cannot say that the clocks drift, so the error covers that.
    uint64_t drift_ns =
        distance((uint64_t)wall_at(recording, last_ns) - wall_ns, last_ns - first_ns);
    encode_u64(payload, clock_model_error(reference->model, first_ns, last_ns) + drift_ns);
}

// ---- Snapshots ----

// A reading is replaced by what the whole recording made of it, since the slice lacks the earlier
// snapshot whose offset a steady clock keeps.
static void write_snapshot(struct slice_clock *clock, struct clock_snapshot snapshot) {
    const perfclock_recording *recording = clock->recording;
    struct clock_reading *wall = &snapshot.wall;
    if (recording->reference.model != recording->reference.given) {
        int64_t value = wall_at(recording, (uint64_t)wall->event_ns);
        wall->error_ns += distance((uint64_t)value - (uint64_t)recording->reference.offset_ns,
                                   (uint64_t)wall->value);
        wall->value = value;
    }
    clock->written_ns = (uint64_t)wall->event_ns;
    writer_add_private(clock->writer,
                       &(struct private_record){.kind = PRIVATE_SNAPSHOT, .snapshot = snapshot});
}

static void write_pair(struct slice_clock *clock, const struct clock_pair *pair,
                       enum snapshot_reason reason) {
    struct clock_reading wall = {(int64_t)pair->from_ns, pair->to_ns, pair->error_ns};
    write_snapshot(clock, (struct clock_snapshot){reason, wall, .extra_count = 0});
}

void slice_clock_begin(struct slice_clock *clock) {
    const struct reference *reference = &clock->recording->reference;
    struct private_record boot = {.kind = PRIVATE_BOOT};
    memcpy(boot.boot_id, reference->boot_id, sizeof boot.boot_id);
    if (*boot.boot_id) writer_add_private(clock->writer, &boot);
    // A pipe's reader decides on its reference before the first of the kernel's records.
    if (writer_is_stream(clock->writer) && reference->model != reference->given)
        write_pair(clock, reference->model->pairs.items, SNAPSHOT_PERIODIC);
}

void slice_clock_enter(struct slice_clock *clock) {
    size_t count = clock->held_count;
    for (size_t index = count - MIN(count, SLICE_CLOCK_MARGIN); index < count; index++)
        write_snapshot(clock, clock->held[index % SLICE_CLOCK_MARGIN]);
    clock->held_count = 0;
}

void slice_clock_add(struct slice_clock *clock, const struct record *snapshot, bool in_window) {
    struct private_record ours;
    if (private_record_parse(record_from(snapshot, 0), &ours) != PRIVATE_SNAPSHOT) return;
    if (in_window) return write_snapshot(clock, ours.snapshot);
    // The slice does not cover the time since then.
    if (ours.snapshot.reason == SNAPSHOT_START) ours.snapshot.reason = SNAPSHOT_PERIODIC;
    clock->held[clock->held_count++ % SLICE_CLOCK_MARGIN] = ours.snapshot;
}

static struct clock_reading reading_at(const struct clock_model *model, uint64_t time_ns) {
    return (struct clock_reading){(int64_t)time_ns, perfclock_clock_convert(model, time_ns),
                                  clock_model_error(model, time_ns, time_ns)};
}

// Where a step leaves the time in doubt, only the reading after the step passes that doubt on.
void slice_clock_leave(struct slice_clock *clock, uint64_t time_ns) {
    const struct reference *reference = &clock->recording->reference;
    const struct clock_model *model = reference->snapshots.model;
    if (!model || time_ns <= clock->written_ns) return;
    for (size_t index = 0; index < model->jumps.count; index++) {
        struct clock_step step = clock_model_step(model, index);
        if (step.after_ns < time_ns && time_ns < step.by_ns)
            return write_pair(clock,
                              &model->pairs.items[PARTITION_POINT(
                                  model->pairs.items, model->pairs.count, from_ns, step.by_ns)],
                              SNAPSHOT_STEP);
    }
    struct clock_snapshot closing = {SNAPSHOT_STOP, reading_at(model, time_ns), .extra_count = 0};
    for (size_t index = 0; index < reference->other_count; index++) {
        const struct other_clock *other = &reference->others[index];
        if (!other->track.model) continue;
        struct snapshot_extra *extra = &closing.extras[closing.extra_count++];
        memcpy(extra->name, other->name, sizeof extra->name);
        extra->reading = reading_at(other->track.model, time_ns);
    }
    write_snapshot(clock, closing);
}

void slice_clock_finish(struct slice_clock *clock, const perfclock_scan *window, uint64_t time_ns) {
    const perfclock_recording *recording = clock->recording;
    const struct reference *reference = &recording->reference;
    if (!reference->model) return;
    if (reference->model == reference->legacy.model)
        ARRAY_EACH (pair, &reference->model->pairs) write_pair(clock, pair, SNAPSHOT_PERIODIC);
    uint64_t first_ns, last_ns;
    reference_window(reference, window->first_wall_ns, window->last_wall_ns, &first_ns, &last_ns);
    last_ns = MIN(MIN(last_ns, window->last_ns), recording->survey.greatest_key);
    slice_clock_leave(clock, MAX(last_ns, time_ns));
}
