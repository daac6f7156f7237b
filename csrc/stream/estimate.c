// Wall times for a recording that has no reference: from the event clock itself, if it is still
// running; from another recording of the same boot; or from a date in the header.
#include "capture/calibration.h"
#include "format/features.h"
#include "stream/recording.h"

#include <math.h>
#include <stdlib.h>
#include <sys/timex.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    // A file's time is that of the kernel's last tick, so it can be a little early.
    MTIME_EARLY_NS = 20000000,
    // After the last record, perf reads the whole file again to list its build ids.
    FINISH_SECONDS = 10,
    FINISH_BYTES_PER_SECOND = 16 << 20,
    // How far a crystal's rate may have wandered since, with temperature or a time daemon's
    // trimming.
    WANDER_PPM = 5,
    // Two measurements differ by tens of nanoseconds. Rounded to this, they nearly always agree, so
    // that a time printed by one run selects the same sample in the next.
    OFFSET_GRID_NS = 10000,
    WITNESS_SLACK_NS = 100000000,
    // 2001. A device that has not learnt the date counts from 1970.
    EARLIEST_REAL_DATE = 1000000000,
    FEATURE_SIMPLEPERF_META_INFO = 129,
};

static bool feature_is(const struct catalog *catalog, unsigned feature, const char *expected) {
    struct text text = feature_text(catalog, feature);
    return text.start && text.length == strlen(expected) &&
           !memcmp(text.start, expected, text.length);
}

static bool made_here(const struct catalog *catalog, perfclock_error *error) {
    struct utsname machine;
    if (!catalog_has(catalog, FEATURE_HOSTNAME))
        return error_set(error, "it does not name its host");
    if (uname(&machine) != 0 || !feature_is(catalog, FEATURE_HOSTNAME, machine.nodename))
        return error_set(error, "it was not made on this host");
    return feature_is(catalog, FEATURE_OSRELEASE, machine.release) ||
           error_set(error, "it was not made under this kernel");
}

// By how much the kernel is speeding up the wall clock. This only asks: `modes` is zero.
static double correction_ppm(void) {
    struct timex state = {0};
    if (adjtimex(&state) < 0) return 0;
    return (double)state.freq / 65536 + (double)(state.tick * sysconf(_SC_CLK_TCK) - 1000000);
}

// The event clock against the wall clock, now.
struct measurement {
    struct clock_pair now;
    double rate_ppm, doubt_ppm; // how much faster the wall clock runs, and how wrong that may be
};

static bool measure(clockid_t id, struct measurement *result, perfclock_error *error) {
    struct event_clock clock;
    if (!calibration_measure(id, id == CLOCK_ID_PERF ? CLOCK_MONOTONIC : id, &clock, error))
        return false;
    struct clock_reading wall = event_clock_bracket(&clock, CLOCK_REALTIME);
    *result = (struct measurement){.now = {(uint64_t)wall.event_ns, wall.value, wall.error_ns}};
    if (reference_drift(id) == CLOCK_STEADY) return true;
    result->rate_ppm = correction_ppm();
    result->doubt_ppm = WANDER_PPM + fabs(result->rate_ppm);
    return true;
}

// What the measurement says of an earlier time.
static struct clock_pair look_back(const struct measurement *measured, uint64_t time_ns) {
    uint64_t age_ns = measured->now.from_ns - time_ns;
    double age_in_millions = (double)age_ns / 1e6;
    return (struct clock_pair){
        time_ns,
        measured->now.to_ns - (int64_t)age_ns - llround(age_in_millions * measured->rate_ppm),
        measured->now.error_ns + (uint64_t)ceil(age_in_millions * measured->doubt_ppm),
    };
}

// A reboot or a suspend since would put the last record after the file was written, and a copy of
// the file long before.
static bool fits_file(const perfclock_recording *recording, const struct measurement *measured,
                      uint64_t last_ns, perfclock_error *error) {
    if (!last_ns) return error_set(error, "its records have no times");
    if (last_ns > measured->now.from_ns) return error_set(error, "it is not of this boot");
    struct clock_pair last = look_back(measured, last_ns);
    uint64_t size = 0;
    ARRAY_EACH (part, &recording->parts) size += part->file_size;
    int64_t longest_ns = (int64_t)(FINISH_SECONDS + size / FINISH_BYTES_PER_SECOND) * NS_PER_SECOND;
    int64_t doubt_ns = (int64_t)MIN(last.error_ns, NS_PER_SECOND);
    bool fits = recording->modified_ns >= last.to_ns - MTIME_EARLY_NS - doubt_ns &&
                recording->modified_ns <= last.to_ns + longest_ns;
    return fits || error_set(error, "its file's time does not show that it is of this boot");
}

static bool fits_witness(perfclock_recording *witness, perfclock_error *error) {
    char boot_id[BOOT_ID_LENGTH + 1];
    if (*witness->reference.boot_id && boot_id_read(boot_id) &&
        strcmp(boot_id, witness->reference.boot_id) != 0)
        return error_set(error, "they are not of this boot");
    struct measurement measured = {0};
    if (!measure(perfclock_recording_clock_id(witness), &measured, error)) return false;
    const struct clock_model *model = witness->reference.model;
    struct clock_pair known = model->pairs.items[model->pairs.count - 1];
    // A wall clock tells nothing of the boot.
    if (known.from_ns && known.from_ns <= measured.now.from_ns) {
        struct clock_pair estimate = look_back(&measured, known.from_ns);
        estimate.error_ns += WITNESS_SLACK_NS;
        if (!clock_pairs_drift(&known, &estimate, (struct clock_rate){1, 1})) return true;
    }
    return error_set(error, "nothing shows that they are of this boot");
}

static bool can_measure(const perfclock_recording *recording, struct measurement *measured,
                        perfclock_error *error) {
    if (recording->is_stream) return error_set(error, "it comes through a pipe");
    return made_here(&recording->catalog, error) &&
           measure(perfclock_recording_clock_id(recording), measured, error);
}

// The earliest time has the greatest error, which the steady model then gives for all.
static bool take_measurement(perfclock_recording *recording, const char *source,
                             const struct measurement *measured, uint64_t first_ns,
                             perfclock_error *error) {
    const uint64_t trillion = 1000000000000;
    struct clock_rate rate = {trillion + (uint64_t)llround(measured->rate_ppm * 1e6), trillion};
    struct clock_pair first = look_back(measured, first_ns);
    uint64_t offset_ns = (uint64_t)first.to_ns - first_ns + OFFSET_GRID_NS / 2;
    first.to_ns = (int64_t)(first_ns + offset_ns - offset_ns % OFFSET_GRID_NS);
    first.error_ns += OFFSET_GRID_NS / 2;
    return reference_give(&recording->reference, source, clock_model_new_scaled(CLOCK_STEADY, rate),
                          first, error);
}

// Where records are compressed, the header's first and last sample can save unpacking them all.
static bool estimate_same_boot(perfclock_recording *recording, perfclock_error *error) {
    struct measurement measured = {0};
    if (!can_measure(recording, &measured, error)) return false;
    struct cursor times = recording->catalog.features[FEATURE_SAMPLE_TIME];
    uint64_t first_ns = cursor_u64(&times), last_ns = cursor_u64(&times);
    if (!recording->survey.packed || first_ns > last_ns ||
        !fits_file(recording, &measured, last_ns, error)) {
        survey_unpack(recording);
        last_ns = recording->survey.greatest_key;
        first_ns = recording->survey.first_sample_ns ?: last_ns;
        if (!fits_file(recording, &measured, last_ns, error)) return false;
    }
    if (!take_measurement(recording, "same-boot", &measured, first_ns, error)) return false;
    double error_us = (double)recording->reference.model->pairs.items[0].error_ns / 1e3;
    warnings_add(&recording->warnings,
                 "it has no clock reference, so times of day are estimated from this boot's "
                 "clock, to about %.0f us; perfclock stamp keeps them",
                 ceil(error_us));
    return true;
}

// simpleperf's META_INFO is keys and values, each ending in a NUL. 0 if it has no timestamp.
static int64_t simpleperf_timestamp(const struct catalog *catalog) {
    struct cursor rest = catalog->features[FEATURE_SIMPLEPERF_META_INFO];
    for (bool is_key = true, wanted = false; cursor_left(&rest); is_key = !is_key) {
        struct cursor ahead = rest;
        struct text word = cursor_text(&ahead, cursor_left(&ahead));
        if (!cursor_take(&rest, word.length + 1)) break;
        if (wanted) return strtoll(word.start, NULL, 10);
        wanted = is_key && strcmp(word.start, "timestamp") == 0;
    }
    return 0;
}

// simpleperf notes the second at which it finishes, after unwinding and gathering symbols, which is
// taken to last no longer than the recording did, and two seconds.
static bool estimate_from_header(perfclock_recording *recording, perfclock_error *error) {
    int64_t second = simpleperf_timestamp(&recording->catalog);
    if (second < EARLIEST_REAL_DATE || second >= INT64_MAX / NS_PER_SECOND) return false;
    survey_unpack(recording);
    uint64_t last_ns = recording->survey.greatest_key;
    uint64_t length_ns = last_ns - (recording->survey.first_sample_ns ?: last_ns);
    struct clock_pair pair = {last_ns, second * NS_PER_SECOND, length_ns + 2 * NS_PER_SECOND};
    if (!last_ns || !reference_give(&recording->reference, "header", clock_model_new(CLOCK_STEADY),
                                    pair, error))
        return false;
    warnings_add(&recording->warnings,
                 "it has no clock reference, so times of day are estimated from the date in "
                 "its header, to about %.0f s",
                 ceil((double)pair.error_ns / 1e9));
    return true;
}

void reference_estimate(perfclock_recording *recording) {
    perfclock_error *obstacle = &recording->reference.obstacle;
    if (!estimate_same_boot(recording, obstacle)) estimate_from_header(recording, obstacle);
}

bool perfclock_recording_measure_clock(perfclock_recording *recording, perfclock_recording *witness,
                                       perfclock_error *error) {
    struct measurement measured = {0};
    perfclock_totals totals;
    if (!can_measure(recording, &measured, error) || !fits_witness(witness, error) ||
        !perfclock_recording_totals(recording, &totals, error))
        return false;
    if (totals.last_record_ns > measured.now.from_ns)
        return error_set(error, "they are not of this boot");
    return take_measurement(recording, "anchor", &measured,
                            totals.first_sample_ns ?: totals.last_record_ns, error);
}

bool perfclock_recording_borrow_clock(perfclock_recording *recording,
                                      const perfclock_recording *other, perfclock_error *error) {
    const struct clock_model *original = other->reference.model;
    // An estimate's error was worked out for the other recording's times alone.
    uint32_t drift_ppm =
        MAX(original->drift_ppm, reference_drift(perfclock_recording_clock_id(recording)));
    struct clock_model *copy = clock_model_new_scaled(drift_ppm, original->nominal);
    bool whole = copy;
    ARRAY_EACH (pair, &original->pairs) whole = whole && ARRAY_PUSH(&copy->pairs, *pair);
    ARRAY_EACH (jump, &original->jumps) whole = whole && ARRAY_PUSH(&copy->jumps, *jump);
    if (whole)
        return reference_give(&recording->reference, "anchor", copy, original->pairs.items[0],
                              error);
    clock_model_free(copy);
    return error_out_of_memory(error);
}
