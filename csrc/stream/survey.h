// The first look at each record, in the order in which they were written: it checks them, counts
// them, takes in those that describe the recording, and for a file notes where each time lies.
#pragma once

#include "format/reader.h"

// A stretch of a file's records, about EXTENT_SIZE long.
struct extent {
    uint64_t offset;       // in the file, or among the unpacked records if it is compressed
    uint64_t first, last;  // the least and the greatest of its keys
    uint64_t previous_key; // of the record before it
    uint32_t size;
    bool changes_tasks, has_others; // besides samples
};

typedef ARRAY(struct extent) extent_list;

enum { EXTENT_SIZE = 32768 };

enum ending {
    ENDING_CLEAN,
    ENDING_CUT,        // the file is shorter than its header says
    ENDING_UNFINISHED, // its recorder never completed the header
};

// One file of records.
struct part {
    struct reader_input input;
    enum ending ending;
    uint64_t file_size;
    int number;       // N, for a directory's data.N; otherwise -1
    bool has_gap;     // the one numbered before it is missing
    bool lacks_parts; // it heads a directory, but came without a data.N
    bool compressed;
    // By `first`, so that a merge can load each just when its time comes. Those of a compressed
    // part are in the order of the file instead, each `first` being the least from there on; and
    // there are none if its rounds are enough to order it.
    extent_list extents;
};

// Starts as all zeros, but for `absorbs`.
struct survey {
    bool absorbs; // otherwise these records were seen before, and change nothing
    uint64_t samples, first_sample_ns, last_sample_ns;
    uint64_t first_switch_ns, start_ns;  // the second is of our recorder's first snapshot
    uint64_t lost, lost_totals, dropped; // in rings; the same as perf sums it at the end; by a PMU
    uint64_t unknown, strangers, traces; // records of unknown types; of unknown events; AUXTRACE
    uint64_t garbled;                    // records of our own that are damaged

    // No later record should be earlier than the greatest key before the last round marker but one.
    uint64_t greatest_key, greatest_at_round, settled_key;
    bool has_rounds;

    bool described;  // a stream is past the records that describe it
    bool packed;     // there are compressed records, whose contents are not counted here yet
    bool unfinished; // our recorder began the file, and has not closed it so far
    bool ended, incomplete, failed;
    perfclock_error failure; // a phrase to follow the path
};

// Takes in one record, and gives its key if it has one. False, with the cause in `error`, if it is
// damaged.
bool survey_keyed(perfclock_recording *recording, struct survey *survey,
                  const struct record *record, uint64_t *key, perfclock_error *error);

static inline bool survey_record(perfclock_recording *recording, struct survey *survey,
                                 const struct record *record, perfclock_error *error) {
    return survey_keyed(recording, survey, record, &(uint64_t){0}, error);
}

// The earlier of two times, of which 0 is none.
static inline uint64_t earlier_of(uint64_t one, uint64_t other) {
    return MIN(one - 1, other - 1) + 1;
}

static inline uint64_t survey_first_activity(const struct survey *survey) {
    return earlier_of(survey->first_sample_ns, survey->first_switch_ns);
}

// A flight recorder's file also has the last switches of threads that were asleep at its start.
static inline bool survey_precedes_start(const struct survey *survey, uint64_t time_ns) {
    return time_ns && time_ns < survey->start_ns;
}

// The first sample's time, but no earlier than the start; 0 if there is none.
static inline uint64_t survey_first_sample(const struct survey *survey) {
    return survey->first_sample_ns ? MAX(survey->first_sample_ns, survey->start_ns) : 0;
}

static inline void survey_sample_times(struct survey *survey, uint64_t least, uint64_t greatest) {
    survey->first_sample_ns = earlier_of(survey->first_sample_ns, least);
    survey->last_sample_ns = MAX(survey->last_sample_ns, greatest);
}

static inline void survey_round(struct survey *survey) {
    survey->has_rounds = true;
    survey->settled_key = survey->greatest_at_round;
    survey->greatest_at_round = survey->greatest_key;
}

// Adds the counts of a later stretch of a file, which held only round markers and the kernel's
// records.
void survey_add(struct survey *survey, const struct survey *later);
// Takes in how a reader ended, with `error` if it failed, and warns of what was found.
void survey_end(perfclock_recording *recording, struct survey *survey, const struct part *part,
                const struct reader *reader, enum reader_step step, const perfclock_error *error);
// Warns of losses and of records that were skipped.
void survey_warn(perfclock_recording *recording, const struct survey *survey);

// Puts a part's extents, given in the order of the file, as `struct part` describes them.
void part_arrange(struct part *part);

// Surveys all parts of a file. Damage is noted for passes to report after the records before it.
void survey_file(perfclock_recording *recording);
// Counts what compressed records hold, if that is still to do.
void survey_unpack(perfclock_recording *recording);

perfclock_totals survey_totals(const struct survey *survey);
// Tells the library of the entries of a BUILD_ID feature or record.
void survey_declare_build_ids(perfclock_recording *recording, struct cursor entries);
