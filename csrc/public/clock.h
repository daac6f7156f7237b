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
