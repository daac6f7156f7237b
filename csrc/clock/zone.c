// Time zones, side by side. libc knows the rules but has one zone for the whole process, so a zone
// borrows TZ to learn about a day, puts it back, and remembers the answer.
#include "clock/zone.h"

#include "base/text.h"
#include "clock/zone_name.h"

#include <stdlib.h>

enum { SECONDS_PER_DAY = 86400, DAYS_REMEMBERED = 64, DATE_AND_TIME_LENGTH = 20 };

// One UTC day. No zone changes its clocks twice in a day.
struct zone_day {
    bool known;
    int64_t start, change; // `after` applies from the second `change`
    struct zone_rule before, after;
};

struct perfclock_zone {
    struct zone_name name;
    struct zone_rule fixed_rule;
    struct zone_day days[DAYS_REMEMBERED];
    int64_t text_second; // the second that `text` shows
    size_t text_length;
    char text[40];
};

static char *write_two_digits(char *out, int value) {
    *out++ = (char)('0' + value / 10);
    *out++ = (char)('0' + value % 10);
    return out;
}

char *zone_write_offset(char *out, int32_t offset, bool colon) {
    int minutes = abs(offset) / 60;
    *out++ = offset < 0 ? '-' : '+';
    out = write_two_digits(out, minutes / 60);
    if (colon) *out++ = ':';
    return write_two_digits(out, minutes % 60);
}

perfclock_zone *perfclock_zone_new(const char *name, perfclock_error *error) {
    perfclock_zone *zone = calloc(1, sizeof *zone);
    if (!zone) return error_out_of_memory(error), NULL;
    if (!zone_name_resolve(name, &zone->name, error)) {
        free(zone);
        return NULL;
    }
    zone->text_second = INT64_MIN;
    zone->fixed_rule.offset = zone->name.offset;
    if (zone->name.offset)
        zone_write_offset(zone->fixed_rule.abbreviation, zone->name.offset, false);
    else
        strcpy(zone->fixed_rule.abbreviation, "UTC");
    return zone;
}

void perfclock_zone_free(perfclock_zone *zone) {
    free(zone);
}

static struct zone_rule ask_libc(time_t second) {
    struct tm fields;
    struct zone_rule rule = {0};
    if (!localtime_r(&second, &fields)) return rule;
    rule.offset = (int32_t)fields.tm_gmtoff;
    strncpy(rule.abbreviation, fields.tm_zone, sizeof rule.abbreviation - 1);
    return rule;
}

static bool same_rule(struct zone_rule left, struct zone_rule right) {
    return left.offset == right.offset && strcmp(left.abbreviation, right.abbreviation) == 0;
}

static struct zone_day survey_day(int64_t start) {
    int64_t low = start, high = start + SECONDS_PER_DAY - 1;
    struct zone_day day = {true, start, start, ask_libc(low), ask_libc(high)};
    if (same_rule(day.before, day.after)) return day;
    while (high - low > 1) {
        int64_t middle = low + (high - low) / 2;
        *(same_rule(ask_libc(middle), day.before) ? &low : &high) = middle;
    }
    day.change = high;
    return day;
}

// Makes TZ this value, or unsets it for NULL.
static bool select_zone(const char *tz) {
    bool done = (tz ? setenv("TZ", tz, 1) : unsetenv("TZ")) == 0;
    tzset();
    return done;
}

// Out of memory, the day is given as UTC, which is still a true time, and is asked about again.
static void learn_day(const perfclock_zone *zone, int64_t start, struct zone_day *day) {
    // glibc never frees the text of a variable that is replaced.
    const char *before = getenv("TZ");
    if (select_zone(zone->name.has_tz ? zone->name.tz : NULL))
        *day = survey_day(start);
    else
        *day = (struct zone_day){.change = INT64_MIN, .after.abbreviation = "UTC"};
    select_zone(before);
}

const struct zone_rule *zone_rule_at(perfclock_zone *zone, int64_t second) {
    if (zone->name.fixed) return &zone->fixed_rule;
    int64_t number = second / SECONDS_PER_DAY - (second % SECONDS_PER_DAY < 0);
    struct zone_day *day = &zone->days[(uint64_t)number % DAYS_REMEMBERED];
    if (!day->known || day->start != number * SECONDS_PER_DAY)
        learn_day(zone, number * SECONDS_PER_DAY, day);
    return second < day->change ? &day->before : &day->after;
}

int32_t perfclock_zone_offset(perfclock_zone *zone, int64_t wall_ns) {
    uint32_t fraction_ns;
    return zone_rule_at(zone, wall_split(wall_ns, &fraction_ns))->offset;
}

const char *perfclock_zone_abbreviation(perfclock_zone *zone, int64_t wall_ns) {
    uint32_t fraction_ns;
    return zone_rule_at(zone, wall_split(wall_ns, &fraction_ns))->abbreviation;
}

// RFC 3339 has only whole minutes of offset, so an old local mean time is cut to those.
static void prepare_text(perfclock_zone *zone, int64_t second) {
    int32_t offset = zone_rule_at(zone, second)->offset / 60 * 60;
    time_t local = second + offset;
    struct tm fields;
    char *out = zone->text;
    out +=
        strftime(out, sizeof zone->text, "%Y-%m-%dT%H:%M:%S.000000000Z", gmtime_r(&local, &fields));
    if (offset) out = zone_write_offset(out - 1, offset, true);
    *out = '\0';
    zone->text_length = (size_t)(out - zone->text);
    zone->text_second = second;
}

size_t perfclock_zone_format(perfclock_zone *zone, int64_t wall_ns, char *out) {
    uint32_t fraction_ns;
    int64_t second = wall_split(wall_ns, &fraction_ns);
    if (UNLIKELY(second != zone->text_second)) prepare_text(zone, second);
    memcpy(out, zone->text, sizeof zone->text);
    // The digits are written with a byte to spare, which lands on the offset's first.
    *text_nine_digits(out + DATE_AND_TIME_LENGTH, fraction_ns) =
        zone->text[DATE_AND_TIME_LENGTH + 9];
    return zone->text_length;
}
