// ---- A recording's clock ----
//
// These need the recording surveyed. Wall times include the offset that it was opened with.

const char *perfclock_recording_clock_source(const perfclock_recording *recording);
// The POSIX id of the event clock, or -1 for the kernel's own.
int32_t perfclock_recording_clock_id(const perfclock_recording *recording);
// Whether the reference is one that `perfclock stamp` wrote.
bool perfclock_recording_clock_stamped(const perfclock_recording *recording);
// The conversion to wall time, without the offset; NULL if there is no reference. It is the
// recording's, and valid until the recording is next read.
const perfclock_clock *perfclock_recording_clock(const perfclock_recording *recording);
// About when it began; 0 if that is not known.
int64_t perfclock_recording_start(perfclock_recording *recording);
// Takes in more of a pipe that no pass has begun, waiting if need be. False, having done nothing,
// once its first sample is certain, and for any other recording.
bool perfclock_recording_approach_start(perfclock_recording *recording);
// The boot that it was made in; empty if it does not say.
const char *perfclock_recording_boot_id(const perfclock_recording *recording);
// When its file was last written, or 0.
int64_t perfclock_recording_modified(const perfclock_recording *recording);
// False if there is no reference.
bool perfclock_recording_to_wall(const perfclock_recording *recording, uint64_t time_ns,
                                 int64_t *wall_ns);
bool perfclock_recording_to_event(const perfclock_recording *recording, int64_t wall_ns,
                                  uint64_t *time_ns);

// Why this boot's clock gave no estimate, as a phrase; empty if it was not tried.
const char *perfclock_recording_clock_obstacle(const perfclock_recording *recording);
// Before the survey: says that a reference will be given, so that none is estimated.
void perfclock_recording_expect_anchor(perfclock_recording *recording);

// These three replace the reference, and must come before any feed is opened.

// Goes by one pair of event time and wall time. `source` is a value of `clock.source`.
bool perfclock_recording_assume_clock(perfclock_recording *recording, const char *source,
                                      const perfclock_clock_pair *pair, perfclock_error *error);
// Goes by another recording of the same boot and event clock, which must have a reference.
bool perfclock_recording_borrow_clock(perfclock_recording *recording,
                                      const perfclock_recording *other, perfclock_error *error);
// Measures the event clock now, if the reference of `witness`, a recording of the same boot, shows
// that this is that boot. The error is a phrase that says why not.
bool perfclock_recording_measure_clock(perfclock_recording *recording, perfclock_recording *witness,
                                       perfclock_error *error);

// A further clock's reading at the moment of a row.
typedef struct perfclock_other_clock {
    const char *name;
    int64_t value;
    bool counts_ticks; // otherwise nanoseconds
} perfclock_other_clock;

enum { PERFCLOCK_OTHER_CLOCKS = 10 };
// Fills in up to PERFCLOCK_OTHER_CLOCKS readings, and returns how many.
uint32_t perfclock_row_clocks(const perfclock_row *row, perfclock_other_clock *clocks);

// Writes a copy of a file whose CLOCK_DATA holds `pair`, and a note of `source` and the pair's
// error.
bool perfclock_recording_stamp(perfclock_recording *recording, const char *path, const char *source,
                               const perfclock_clock_pair *pair, perfclock_error *error);
