#include "stream/survey.h"

#include "format/features.h"
#include "format/record_name.h"
#include "format/sample.h"
#include "stream/recording.h"
#include "stream/stamp.h"
#include "symbol/library.h"

#include <inttypes.h>
#include <stdio.h>

enum { MISC_FILTERED_BY_BPF = 1 << 15 }; // on LOST_SAMPLES: they were dropped on purpose

void survey_declare_build_ids(perfclock_recording *recording, struct cursor entries) {
    for (struct recorded_build_id entry; feature_next_build_id(&entries, &entry);) {
        struct build_id id = {.size = entry.size};
        memcpy(id.bytes, entry.bytes, sizeof id.bytes);
        if (!entry.guest) library_declare_build_id(recording->library, entry.path, &id);
    }
}

static void survey_losses(struct survey *survey, const struct record *record,
                          const struct attr *attr, uint64_t key) {
    struct cursor body = record_body(record, attr);
    if (record->type == RECORD_LOST) {
        cursor_u64(&body); // the event's id
        survey->lost += cursor_u64(&body);
    } else if (!(record->misc & MISC_FILTERED_BY_BPF)) {
        *(key == KEY_NONE ? &survey->lost_totals : &survey->dropped) += cursor_u64(&body);
    }
}

static void survey_private(struct survey *survey, const struct record *record) {
    struct private_record ours;
    enum private_kind kind = private_record_parse(record_from(record, 0), &ours);
    survey->garbled += kind == PRIVATE_DAMAGED;
    if (kind == PRIVATE_SNAPSHOT && ours.snapshot.reason == SNAPSHOT_START &&
        time_is_real(ours.time_ns))
        survey->start_ns = earlier_of(survey->start_ns, ours.time_ns);
    if (kind == PRIVATE_COMMIT || kind == PRIVATE_SUMMARY)
        survey->unfinished = kind == PRIVATE_COMMIT;
}

static bool survey_absorb(perfclock_recording *recording, const struct record *record,
                          perfclock_error *error) {
    if (record->type == RECORD_BUILD_ID)
        survey_declare_build_ids(recording, record_from(record, 0));
    return catalog_absorb(&recording->catalog, record, error);
}

// A record other than a sample.
static bool survey_other(perfclock_recording *recording, struct survey *survey,
                         const struct record *record, uint64_t *key, perfclock_error *error) {
    const struct catalog *catalog = &recording->catalog;
    bool from_kernel = record->type < RECORD_ATTR;
    if (survey->absorbs && !from_kernel && !survey_absorb(recording, record, error)) return false;
    if (!catalog->attrs.count)
        return !from_kernel || error_set(error, "a record comes before any event is described");

    const struct attr *attr = catalog_attr_of(catalog, record);
    *key = record_key(record, attr);
    survey->described |= from_kernel || record->type == RECORD_FINISHED_INIT;
    switch (record->type) {
    case RECORD_FINISHED_ROUND: survey_round(survey); return true;
    case RECORD_SWITCH:
    case RECORD_SWITCH_CPU_WIDE:
        if (*key != KEY_NONE) survey->first_switch_ns = earlier_of(survey->first_switch_ns, *key);
        break;
    case RECORD_LOST:
    case RECORD_LOST_SAMPLES: survey_losses(survey, record, attr, *key); break;
    case RECORD_EVENT_UPDATE: survey_private(survey, record); break;
    case RECORD_AUXTRACE: survey->traces++; break;
    case RECORD_COMPRESSED:
    case RECORD_COMPRESSED2: survey->packed = true; break;
    default: survey->unknown += !record_name(record->type);
    }
    return !survey->absorbs || reference_note(recording, attr, record, error);
}

static bool survey_sample(perfclock_recording *recording, struct survey *survey,
                          const struct record *record, uint64_t *key, perfclock_error *error) {
    const struct catalog *catalog = &recording->catalog;
    uint64_t id = catalog_id_of(catalog, record);
    const struct attr *attr = catalog_attr_of(catalog, record);
    if (UNLIKELY(attr_reads_clocks(attr)) && survey->absorbs &&
        !reference_note(recording, attr, record, error))
        return false;
    *key = record_key(record, attr);
    if (UNLIKELY(attr->is_clock_reference)) return true;
    if (UNLIKELY(!sample_is_whole(attr, record)))
        return error_set(error, "a sample is too short for what its event records");
    survey->strangers += id && !catalog_owner_of(catalog, record);
    survey->samples++;
    survey->described = true;
    if (LIKELY(*key != KEY_NONE)) survey_sample_times(survey, *key, *key);
    return true;
}

bool survey_keyed(perfclock_recording *recording, struct survey *survey,
                  const struct record *record, uint64_t *key, perfclock_error *error) {
    uint64_t own = KEY_NONE;
    bool sound = LIKELY(record->type == RECORD_SAMPLE && recording->catalog.attrs.count)
                     ? survey_sample(recording, survey, record, &own, error)
                     : survey_other(recording, survey, record, &own, error);
    if (UNLIKELY(!sound || own == KEY_NONE)) return sound;
    survey->greatest_key = MAX(survey->greatest_key, own);
    *key = own;
    return true;
}

void survey_add(struct survey *survey, const struct survey *later) {
    survey->samples += later->samples;
    survey_sample_times(survey, later->first_sample_ns, later->last_sample_ns);
    survey->greatest_key = MAX(survey->greatest_key, later->greatest_key);
    survey->first_switch_ns = earlier_of(survey->first_switch_ns, later->first_switch_ns);
    survey->lost += later->lost;
    survey->lost_totals += later->lost_totals;
    survey->dropped += later->dropped;
    survey->unknown += later->unknown;
    survey->strangers += later->strangers;
    survey->has_rounds |= later->has_rounds;
}

perfclock_totals survey_totals(const struct survey *survey) {
    return (perfclock_totals){
        .samples = survey->samples,
        .lost = MAX(survey->lost, survey->lost_totals) + survey->dropped,
        .first_sample_ns = survey_first_sample(survey),
        .last_sample_ns = MAX(survey->last_sample_ns, survey_first_sample(survey)),
        .began_ns = survey->start_ns ?: survey_first_activity(survey),
        .last_record_ns = survey->greatest_key,
        .ended = survey->ended,
        .complete = survey->ended && !survey->incomplete && !survey->failed,
    };
}

void survey_warn(perfclock_recording *recording, const struct survey *survey) {
    const struct {
        uint64_t count;
        const char *what, *why;
    } findings[] = {
        {survey_totals(survey).lost, "record",
         survey->lost ? "lost while recording; larger rings (-m) lose fewer"
                      : "lost while recording, by the kernel's count"},
        {survey->unknown, "record", "of an unknown type, and not decoded"},
        {survey->strangers, "sample", "of an unknown event, and taken for the first event's"},
        {survey->garbled, "record", "too short for a mark or a clock snapshot, and skipped"},
        {survey->traces, "hardware trace", "skipped: hardware traces are not decoded"},
    };
    for (size_t index = 0; index < LENGTH_OF(findings); index++)
        if (findings[index].count)
            warnings_add(&recording->warnings, "%" PRIu64 " %s%s %s", findings[index].count,
                         findings[index].what, findings[index].count == 1 ? " was" : "s were",
                         findings[index].why);
}

// Whether records are missing, and if so, says where.
static bool find_shortfall(const struct survey *survey, const struct part *part,
                           const struct reader *reader, enum reader_step step,
                           perfclock_error *sentence) {
    enum ending ending = part ? part->ending : ENDING_CLEAN;
    uint64_t end = ending == ENDING_CUT ? part->file_size : reader->input.offset;
    char subject[32] = "the recording";
    if (part && part->number >= 0) snprintf(subject, sizeof subject, "data.%d", part->number);

    if (ending == ENDING_UNFINISHED || (survey->unfinished && step == READER_END))
        error_set(sentence,
                  "%s was not finished: it ends at byte %" PRIu64 ", and was read as far as that",
                  subject, end);
    else if (ending == ENDING_CUT || step == READER_CUT)
        error_set(sentence, "%s is cut off at byte %" PRIu64 ", and was read as far as that",
                  subject, end);
    else if (part && part->has_gap)
        error_set(sentence, "data.%d is missing from the directory", part->number - 1);
    // perf inject keeps the mark of a directory on the one file that it makes of it.
    else if (part && part->lacks_parts && !survey->samples && !survey->packed)
        error_set(sentence, "the samples are missing: perf record --threads put them in data.0 "
                            "and onwards, so copy its whole directory");
    else
        return false;
    return true;
}

void survey_end(perfclock_recording *recording, struct survey *survey, const struct part *part,
                const struct reader *reader, enum reader_step step, const perfclock_error *error) {
    perfclock_error shortfall;
    survey->ended = true;
    if (step == READER_FAILED) {
        if (survey->failed) return;
        survey->failed = true;
        survey->failure = *error;
        if (part && part->number >= 0)
            error_set(&survey->failure, "has a data.%d that %s", part->number, error->message);
    } else if (find_shortfall(survey, part, reader, step, &shortfall)) {
        if (!survey->incomplete) warnings_add(&recording->warnings, "%s", shortfall.message);
        survey->incomplete = true;
    } else if (step == READER_STRAY_TEXT) {
        warnings_add(&recording->warnings,
                     "text follows the last record, at byte %" PRIu64 ", and was ignored",
                     reader->record_offset);
    }
}
