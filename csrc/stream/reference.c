#include "stream/reference.h"

#include "format/features.h"
#include "stream/recording.h"

// perf reads the wall clock to the microsecond, and then the event clock, without timing the gap.
enum { CLOCK_DATA_ERROR_NS = 5000 };
// No counter ticks this often in a nanosecond.
enum { MOST_TICKS_PER_NS = 8 };

void reference_free(struct reference *reference) {
    clock_track_free(&reference->snapshots);
    clock_track_free(&reference->legacy);
    clock_model_free(reference->given);
    for (size_t index = 0; index < reference->other_count; index++)
        clock_track_free(&reference->others[index].track);
}

// The kernel corrects the rate of these clocks together, and leaves the others alone.
uint32_t reference_drift(clockid_t event_clock) {
    bool corrected = event_clock == CLOCK_MONOTONIC || event_clock == CLOCK_BOOTTIME ||
                     event_clock == CLOCK_TAI || event_clock == CLOCK_REALTIME;
    return corrected ? CLOCK_STEADY : CLOCK_DRIFTING;
}

// ---- Gathering what the records say ----

// NULL if there are too many.
static struct clock_track *other_track(struct reference *reference, const char *name,
                                       clockid_t event_clock) {
    struct other_clock *other = reference->others;
    for (; other < reference->others + reference->other_count; other++)
        if (strcmp(other->name, name) == 0) return &other->track;
    if (reference->other_count == LENGTH_OF(reference->others)) return NULL;
    reference->other_count++;
    memcpy(other->name, name, strlen(name) + 1);
    bool corrected = !strcmp(name, "tai") || !strcmp(name, "boottime") ||
                     !strcmp(name, "monotonic") || !strcmp(name, "realtime");
    other->track.drift_ppm = corrected ? reference_drift(event_clock) : CLOCK_DRIFTING;
    other->track.counts_ticks = strcmp(name, "tsc") == 0;
    return &other->track;
}

static bool track_take(struct clock_track *track, struct clock_reading reading, bool after_step) {
    if (!track || reading.event_ns <= 0) return true;
    uint64_t error_ns = reading.error_ns * (track->counts_ticks ? MOST_TICKS_PER_NS : 1);
    struct clock_pair pair = {(uint64_t)reading.event_ns, reading.value, error_ns};
    return clock_track_add(track, (struct track_reading){pair, after_step});
}

static bool note_snapshot(struct reference *reference, const struct clock_snapshot *snapshot,
                          clockid_t event_clock) {
    reference->snapshots.drift_ppm = reference_drift(event_clock);
    bool kept =
        track_take(&reference->snapshots, snapshot->wall, snapshot->reason == SNAPSHOT_STEP);
    for (uint32_t index = 0; kept && index < snapshot->extra_count; index++) {
        const struct snapshot_extra *extra = &snapshot->extras[index];
        kept = track_take(other_track(reference, extra->name, event_clock), extra->reading, false);
    }
    return kept;
}

static bool note_private(perfclock_recording *recording, const struct record *record) {
    struct private_record ours;
    enum private_kind kind = private_record_parse(record_from(record, 0), &ours);
    if (kind == PRIVATE_BOOT)
        memcpy(recording->reference.boot_id, ours.boot_id, sizeof ours.boot_id);
    return kind != PRIVATE_SNAPSHOT || note_snapshot(&recording->reference, &ours.snapshot,
                                                     perfclock_recording_clock_id(recording));
}

static bool note_legacy(perfclock_recording *recording, enum legacy_finding finding,
                        const struct clock_pair *pair) {
    if (finding == LEGACY_MALFORMED)
        warnings_add(&recording->warnings, "a malformed reading of the wall clock was skipped");
    if (finding != LEGACY_FOUND) return true;
    recording->reference.legacy.drift_ppm = CLOCK_DRIFTING;
    return clock_track_add(&recording->reference.legacy, (struct track_reading){*pair, false});
}

// Makes models of the readings so far, and takes the best if there is no reference yet.
static bool settle_tracks(struct reference *reference) {
    bool whole =
        clock_track_settle(&reference->snapshots) && clock_track_settle(&reference->legacy);
    for (size_t index = 0; whole && index < reference->other_count; index++)
        whole = clock_track_settle(&reference->others[index].track);
    if (!reference->model) {
        reference->model = reference->snapshots.model ?: reference->legacy.model;
        reference->source = reference->snapshots.model ? "snapshots"
                            : reference->legacy.model  ? "legacy"
                                                       : "none";
    }
    return whole;
}

bool reference_note(perfclock_recording *recording, const struct attr *attr,
                    const struct record *record, perfclock_error *error) {
    struct reference *reference = &recording->reference;
    struct clock_pair pair;
    bool kept = true;
    switch (record->type) {
    case RECORD_EVENT_UPDATE: kept = note_private(recording, record); break;
    case RECORD_TIME_CONV: reference->conversion = time_conversion_parse(record); break;
    case RECORD_SAMPLE:
    case RECORD_ID_INDEX:
        kept = note_legacy(
            recording, legacy_reference_in_record(&recording->catalog, attr, record, &pair), &pair);
        break;
    default: return true;
    }
    // A stream goes on after it was settled.
    return (kept && (!reference->source || settle_tracks(reference))) || error_out_of_memory(error);
}

// ---- Deciding ----

bool reference_give(struct reference *reference, const char *source, struct clock_model *model,
                    struct clock_pair pair, perfclock_error *error) {
    if (!model || !clock_model_add(model, pair)) {
        clock_model_free(model);
        return error_out_of_memory(error);
    }
    clock_model_free(reference->given);
    reference->model = reference->given = model;
    reference->source = source;
    reference->stamped = false;
    return true;
}

// The name, as a constant, of a source that is an estimate; or NULL.
static const char *estimate_named(struct text name) {
    static const char *const names[] = {"same-boot", "mtime", "header", "anchor"};
    for (size_t index = 0; index < LENGTH_OF(names); index++)
        if (strlen(names[index]) == name.length && !memcmp(names[index], name.start, name.length))
            return names[index];
    return NULL;
}

bool perfclock_recording_assume_clock(perfclock_recording *recording, const char *source,
                                      const perfclock_clock_pair *pair, perfclock_error *error) {
    const char *name = estimate_named((struct text){source, strlen(source)});
    if (!name) return error_set(error, "'%s' is not a source of estimated times", source);
    uint32_t drift_ppm = reference_drift(perfclock_recording_clock_id(recording));
    return reference_give(&recording->reference, name, clock_model_new(drift_ppm), *pair, error);
}

// CLOCK_DATA is one pair, so the records' own readings come before it, unless `stamp` put an
// estimate there on purpose.
static bool settle_clock_data(perfclock_recording *recording, perfclock_error *error) {
    struct reference *reference = &recording->reference;
    struct clock_data data;
    if (!feature_clock_data(&recording->catalog, &data)) return true;
    if (data.version != 1) {
        warnings_add(&recording->warnings,
                     "the clock reference is of the unknown version %u, and was ignored",
                     data.version);
        return true;
    }
    struct clock_pair pair = {data.event_ns, (int64_t)data.wall_ns, CLOCK_DATA_ERROR_NS};
    struct stamp_note note;
    const char *estimate =
        stamp_note_parse(&recording->catalog, &note) ? estimate_named(note.source) : NULL;
    if (estimate) {
        pair.error_ns = note.error_ns; // for the whole recording, drift included
        if (!reference_give(reference, estimate, clock_model_new(CLOCK_STEADY), pair, error))
            return false;
        reference->stamped = true;
        bool coarse = note.error_ns >= NS_PER_SECOND;
        warnings_add(
            &recording->warnings,
            "times of day are an estimate that perfclock stamp wrote (%s), good to about %.*f %s",
            estimate, coarse ? 0 : 3, (double)note.error_ns / (coarse ? 1e9 : 1e6),
            coarse ? "s" : "ms");
        return true;
    }
    if (reference->model) return true;
    if (!time_is_real(data.wall_ns) || (int64_t)data.event_ns < 0) {
        warnings_add(&recording->warnings,
                     "the clock reference holds no real time, and was ignored");
        return true;
    }
    uint32_t drift_ppm = reference_drift(data.clock_id);
    return reference_give(reference, "clock-data", clock_model_new(drift_ppm), pair, error);
}

bool reference_settle(perfclock_recording *recording, perfclock_error *error) {
    struct reference *reference = &recording->reference;
    struct clock_pair pair;
    if (!note_legacy(recording, legacy_reference_in_header(&recording->catalog, &pair), &pair) ||
        !settle_tracks(reference))
        return error_out_of_memory(error);
    if (perfclock_recording_clock_id(recording) == CLOCK_REALTIME &&
        !reference_give(reference, "realtime", clock_model_new(CLOCK_STEADY),
                        (struct clock_pair){0}, error))
        return false;
    if (!settle_clock_data(recording, error)) return false;
    if (!reference->model && !reference->anchored) reference_estimate(recording);
    return true;
}

// ---- Using it ----

int64_t reference_start(perfclock_recording *recording) {
    const struct clock_model *model = recording->reference.model;
    if (!model) return 0;
    uint64_t first_ns = survey_first_sample(&recording->survey);
    return first_ns ? clock_model_convert(model, &(struct clock_piece){0}, first_ns)
                    : model->pairs.items[0].to_ns;
}

// Takes the user's correction out of one end of a window, which stays open if it was.
static int64_t without_offset(const struct reference *reference, int64_t wall_ns, int extra) {
    if (wall_ns == INT64_MIN || wall_ns == INT64_MAX) return wall_ns;
    __int128_t moved = (__int128_t)wall_ns - reference->offset_ns + extra;
    return (int64_t)MAX(MIN(moved, INT64_MAX), INT64_MIN);
}

void reference_window(const struct reference *reference, int64_t first_wall_ns,
                      int64_t last_wall_ns, uint64_t *first_ns, uint64_t *last_ns) {
    *first_ns = 1;
    *last_ns = 0;
    if (reference->model)
        clock_model_window(reference->model, without_offset(reference, first_wall_ns, 0),
                           without_offset(reference, last_wall_ns, 1), first_ns, last_ns);
}

const char *perfclock_recording_clock_source(const perfclock_recording *recording) {
    return recording->reference.source;
}

int32_t perfclock_recording_clock_id(const perfclock_recording *recording) {
    const struct perf_event_attr *attr = &recording->catalog.attrs.items[0]->fields;
    return attr->use_clockid ? attr->clockid : -1;
}

bool perfclock_recording_to_wall(const perfclock_recording *recording, uint64_t time_ns,
                                 int64_t *wall_ns) {
    return reference_convert(&recording->reference, &(struct clock_piece){0}, time_ns, wall_ns);
}

bool perfclock_recording_to_event(const perfclock_recording *recording, int64_t wall_ns,
                                  uint64_t *time_ns) {
    const struct reference *reference = &recording->reference;
    if (reference->model)
        *time_ns = clock_model_invert(reference->model, without_offset(reference, wall_ns, 0));
    return reference->model;
}

int64_t perfclock_recording_start(perfclock_recording *recording) {
    int64_t start_ns = reference_start(recording);
    return start_ns ? (int64_t)((uint64_t)start_ns + (uint64_t)recording->reference.offset_ns) : 0;
}

void perfclock_recording_expect_anchor(perfclock_recording *recording) {
    recording->reference.anchored = true;
}

const char *perfclock_recording_clock_obstacle(const perfclock_recording *recording) {
    return recording->reference.obstacle.message;
}

bool perfclock_recording_clock_stamped(const perfclock_recording *recording) {
    return recording->reference.stamped;
}

const perfclock_clock *perfclock_recording_clock(const perfclock_recording *recording) {
    return recording->reference.model;
}

const char *perfclock_recording_boot_id(const perfclock_recording *recording) {
    return recording->reference.boot_id;
}

int64_t perfclock_recording_modified(const perfclock_recording *recording) {
    return recording->modified_ns;
}
