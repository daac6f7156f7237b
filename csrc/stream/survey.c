#include "stream/survey.h"

#include "format/features.h"
#include "format/record_name.h"
#include "format/sample.h"
#include "stream/recording.h"
#include "stream/stamp.h"
#include "symbol/library.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum { MISC_FILTERED_BY_BPF = 1 << 15 }; // on LOST_SAMPLES: they were dropped on purpose
enum { LEAST_MEAN_EXTENT_SIZE = 1024 };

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
    case RECORD_FINISHED_ROUND:
        survey->has_rounds = true;
        survey->settled_key = survey->greatest_at_round;
        survey->greatest_at_round = survey->greatest_key;
        return true;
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

// Gives the record's key, or leaves `key` as it is if it has none.
static inline __attribute__((always_inline)) bool
survey_keyed(perfclock_recording *recording, struct survey *survey, const struct record *record,
             uint64_t *key, perfclock_error *error) {
    const struct catalog *catalog = &recording->catalog;
    uint64_t own = KEY_NONE;
    if (UNLIKELY(record->type != RECORD_SAMPLE || !catalog->attrs.count)) {
        struct record copy = *record;
        uint64_t found = KEY_NONE;
        if (!survey_other(recording, survey, &copy, &found, error)) return false;
        own = found;
    } else {
        const struct attr *attr = catalog->attrs.items[0];
        if (catalog->attrs.count > 1) {
            uint64_t id = catalog_id_of(catalog, record);
            const struct attr *owner = map_get(&catalog->attr_by_id, id, 0);
            survey->strangers += id && !owner;
            attr = owner ? owner : attr;
        }
        if (UNLIKELY(attr->is_clock_reference || attr->has_extra_clock)) {
            struct record copy = *record;
            if (survey->absorbs && !reference_note(recording, attr, &copy, error)) return false;
        }
        own = record_key(record, attr);
        if (LIKELY(!attr->is_clock_reference)) {
            if (UNLIKELY(!sample_is_whole(attr, record)))
                return error_set(error, "a sample is too short for what its event records");
            survey->samples++;
            survey->described = true;
            if (LIKELY(own != KEY_NONE)) {
                survey->first_sample_ns =
                    MIN(survey->first_sample_ns - 1, own - 1) + 1; // 0 is none
                survey->last_sample_ns = MAX(survey->last_sample_ns, own);
            }
        }
    }
    if (UNLIKELY(own == KEY_NONE)) return true;
    survey->greatest_key = MAX(survey->greatest_key, own);
    *key = own;
    return true;
}

bool survey_record(perfclock_recording *recording, struct survey *survey,
                   const struct record *record, perfclock_error *error) {
    uint64_t key;
    return survey_keyed(recording, survey, record, &key, error);
}

perfclock_totals survey_totals(const struct survey *survey) {
    return (perfclock_totals){
        .samples = survey->samples,
        .lost = MAX(survey->lost, survey->lost_totals) + survey->dropped,
        .first_sample_ns = survey->first_sample_ns,
        .last_sample_ns = survey->last_sample_ns,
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

// Closes the extent being gathered, and begins the next.
static bool extent_finish(struct part *part, struct extent *extent, uint64_t key) {
    bool kept = !extent->size || ARRAY_PUSH(&part->extents, *extent);
    *extent = (struct extent){extent->offset + extent->size, UINT64_MAX, .previous_key = key};
    return kept;
}

// An extent is in memory from its first time to its last, so a record with a far-off time gets one
// of its own, for as long as that keeps the index small beside the file.
static inline bool extent_would_leap(const struct part *part, const struct extent *extent,
                                     uint64_t previous_key, uint64_t key) {
    const uint64_t far_ns = 60 * NS_PER_SECOND;
    return UNLIKELY(key - previous_key + far_ns > 2 * far_ns) && previous_key &&
           part->extents.count < (extent->offset + extent->size) / LEAST_MEAN_EXTENT_SIZE;
}

// `absorbs` and `absorbs_unpacked` say which records are new: those as written, and those inside
// them.
static void survey_part(perfclock_recording *recording, struct survey *survey, struct part *part,
                        bool unpack, bool absorbs_unpacked) {
    struct reader reader = {.input = part->input};
    reader.input.unpack = unpack;
    struct extent extent = {.offset = unpack ? 0 : part->input.offset, .first = UINT64_MAX};
    bool absorbs = survey->absorbs;
    uint64_t key = 0;
    perfclock_error error, cause;
    enum reader_step step;
    for (struct record record;
         (step = reader_next(&reader, &record, true, &error)) == READER_RECORD;) {
        uint64_t previous_key = key;
        if (unpack) survey->absorbs = reader.unpacking ? absorbs_unpacked : absorbs;
        if (UNLIKELY(!survey_keyed(recording, survey, &record, &key, &cause))) {
            step = reader_fail(&reader, cause.message, &error);
            break;
        }
        // A hardware trace leaves a gap between two records.
        bool gap = !unpack && reader.record_offset != extent.offset + extent.size;
        if (UNLIKELY(gap || extent.size >= EXTENT_SIZE ||
                     extent_would_leap(part, &extent, previous_key, key))) {
            if (!extent_finish(part, &extent, previous_key)) {
                step = reader_fail(&reader, "out of memory", &error);
                break;
            }
            if (gap) extent.offset = reader.record_offset;
        }
        extent.size += (uint32_t)record.size;
        extent.first = MIN(extent.first, key);
        extent.last = MAX(extent.last, key);
        if (LIKELY(record.type == RECORD_SAMPLE)) continue;
        extent.has_others = true;
        extent.changes_tasks |= record_changes_tasks(record.type);
        if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
            part->compressed = true;
    }
    survey->absorbs = absorbs;
    if (!extent_finish(part, &extent, key)) step = reader_fail(&reader, "out of memory", &error);
    // What is left of a compressed record that was cut short may still hold whole samples.
    if (step == READER_CUT && catalog_has(&recording->catalog, FEATURE_COMPRESSED))
        part->compressed = survey->packed = true;
    survey_end(recording, survey, part, &reader, step, &error);
    reader_free(&reader);
}

static int extent_compare(const void *left_pointer, const void *right_pointer) {
    const struct extent *left = left_pointer, *right = right_pointer;
    return left->first != right->first ? COMPARE(left->first, right->first)
                                       : COMPARE(left->offset, right->offset);
}

void part_arrange(struct part *part) {
    struct extent *extents = part->extents.items;
    size_t count = part->extents.count;
    if (count && !part->compressed) qsort(extents, count, sizeof *extents, extent_compare);
    for (; part->compressed && count > 1; count--)
        extents[count - 2].first = MIN(extents[count - 2].first, extents[count - 1].first);
}

// Counts everything afresh. The extents are kept only before the first pass, which may be running
// on another thread later.
static void survey_again(perfclock_recording *recording, bool before_any_pass) {
    struct survey survey = {0};
    ARRAY_EACH (part, &recording->parts) {
        struct part copy = *part;
        memset(&copy.extents, 0, sizeof copy.extents);
        survey_part(recording, &survey, &copy, true, before_any_pass);
        part_arrange(&copy);
        if (before_any_pass && part->compressed) {
            free(part->extents.items);
            *part = copy;
        } else {
            free(copy.extents.items);
        }
    }
    survey.packed = false;
    recording->survey = survey;
    survey_warn(recording, &survey);
}

void survey_file(perfclock_recording *recording) {
    struct survey *survey = &recording->survey;
    if (survey->ended) return;
    survey->absorbs = true;
    ARRAY_EACH (part, &recording->parts) {
        survey_part(recording, survey, part, false, false);
        if (part->compressed) part->extents.count = 0;
        part_arrange(part);
    }
    if (!survey->packed)
        survey_warn(recording, survey);
    else if (!survey->has_rounds || recording->parts.count > 1)
        survey_again(recording, true);
}

void survey_unpack(perfclock_recording *recording) {
    if (recording->survey.packed && !recording->is_stream) survey_again(recording, false);
}
