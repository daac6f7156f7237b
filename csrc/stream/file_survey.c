// The survey of a file: a walk over each of its parts.
#include "stream/recording.h"
#include "stream/scout.h"

#include <stdlib.h>

// `absorbs` and `absorbs_unpacked` say which records are new: those as written, and those inside
// them.
static void survey_part(perfclock_recording *recording, struct survey *survey, struct part *part,
                        bool unpack, bool absorbs_unpacked) {
    struct reader_input input = part->input;
    input.unpack = unpack;
    struct walk walk = walk_start(recording, input);
    struct scouts scouts = {0};
    bool absorbs = survey->absorbs;
    perfclock_error error, cause;
    enum reader_step step;
    for (struct record record;
         (step = reader_next(&walk.reader, &record, true, &error)) == READER_RECORD;) {
        if (unpack)
            survey->absorbs = walk.reader.unpacking ? absorbs_unpacked : absorbs;
        else
            scouts_foresee(&scouts, &walk, &record);
        if (!walk_take(&walk, survey, &record, &cause) ||
            !scouts_meet(&scouts, &walk, survey, &cause)) {
            step = reader_fail(&walk.reader, cause.message, &error);
            break;
        }
        if (record.type == RECORD_COMPRESSED || record.type == RECORD_COMPRESSED2)
            part->compressed = true;
    }
    scouts_dismiss(&scouts, &walk);
    survey->absorbs = absorbs;
    if (!walk_close_extent(&walk, &cause)) step = reader_fail(&walk.reader, cause.message, &error);
    part->extents = walk.extents;
    // What is left of a compressed record that was cut short may still hold whole samples.
    if (step == READER_CUT && catalog_has(&recording->catalog, FEATURE_COMPRESSED))
        part->compressed = survey->packed = true;
    survey_end(recording, survey, part, &walk.reader, step, &error);
    reader_free(&walk.reader);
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
