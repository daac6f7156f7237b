// ---- Time zones ----

// A zone's rules never change, but it looks them up as they are needed, which sets TZ for a moment:
// use zones on the program's own thread only.
typedef struct perfclock_zone perfclock_zone;

// `name` is an IANA name, "UTC", an offset east of UTC such as "+05:45" or "UTC-8", or NULL or
// "local" for the process's zone as it is now.
perfclock_zone *perfclock_zone_new(const char *name, perfclock_error *error);
void perfclock_zone_free(perfclock_zone *zone);
// Seconds east of UTC.
int32_t perfclock_zone_offset(perfclock_zone *zone, int64_t wall_ns);
// Such as "CEST"; valid until the zone is next used.
const char *perfclock_zone_abbreviation(perfclock_zone *zone, int64_t wall_ns);

enum { PERFCLOCK_WHEN_ROOM = 64 };
// Writes RFC 3339 text with nine decimals and a NUL, and returns its length.
size_t perfclock_zone_format(perfclock_zone *zone, int64_t wall_ns, char *out);

// ---- The calendar ----

enum { PERFCLOCK_NO_SUCH_DAY = -2147483647 };
// Days since 1970 of a date whose month and day count from 1.
int32_t perfclock_calendar_day(int32_t year, int32_t month, int32_t day);

// ---- Converting between clocks ----

typedef struct clock_model perfclock_clock;

// Two clocks read at the same moment.
typedef struct clock_pair {
    uint64_t from_ns;
    int64_t to_ns;
    uint64_t error_ns; // how far `to_ns` may be from the truth
} perfclock_clock_pair;

// A jump of `size_ns` happened after the reading `after_ns` and no later than `by_ns`. Readings
// strictly between the two are converted as if it had not happened yet, so they may be wrong by
// `doubt_ns`.
typedef struct clock_step {
    uint64_t after_ns, by_ns;
    int64_t size_ns;
    uint64_t doubt_ns;
} perfclock_clock_step;

// A converter through pairs whose second clock normally advances by `rise` while the first advances
// by `run`, give or take `drift_ppm`. NULL when out of memory.
perfclock_clock *perfclock_clock_new(const perfclock_clock_pair *pairs, size_t count, uint64_t rise,
                                     uint64_t run, uint32_t drift_ppm);
void perfclock_clock_free(perfclock_clock *clock);
int64_t perfclock_clock_convert(const perfclock_clock *clock, uint64_t from_ns);
// The first reading at which the second clock has reached `to_ns`.
uint64_t perfclock_clock_invert(const perfclock_clock *clock, int64_t to_ns);
// False past the last step.
bool perfclock_clock_get_step(const perfclock_clock *clock, size_t index,
                              perfclock_clock_step *step);
// How wrong a conversion of the readings from `first` to `last` can be, apart from those that
// a step leaves in doubt.
uint64_t perfclock_clock_error(const perfclock_clock *clock, uint64_t first, uint64_t last);
// The error of its best pair.
uint64_t perfclock_clock_least_error(const perfclock_clock *clock);
