#include "format/clock_reference.h"

#include "format/features.h"
#include "format/sample.h"

#include <time.h>

enum {
    // The two encodings with a timeval pair it with MONOTONIC, although their samples are on the
    // kernel's own clock. This is about what those two differ by on a machine without NTP.
    TIMEVAL_ERROR_NS = 1000000,
    // The other two read both clocks in the kernel, one after the other.
    KERNEL_READING_ERROR_NS = 1000,
    CLOCK_DATA_SIZE = 24,
};

static enum legacy_finding make_pair(uint64_t time_ns, uint64_t wall_ns, uint64_t error_ns,
                                     struct clock_pair *pair) {
    *pair = (struct clock_pair){time_ns, (int64_t)wall_ns, error_ns};
    return (int64_t)time_ns >= 0 && time_is_real(wall_ns) ? LEGACY_FOUND : LEGACY_MALFORMED;
}

// Nanoseconds, or 0 if the timeval is out of range. Its members are as wide as the recorder's long.
static uint64_t take_timeval(struct cursor *cursor, bool wide) {
    uint64_t seconds = wide ? cursor_u64(cursor) : cursor_u32(cursor);
    uint64_t microseconds = wide ? cursor_u64(cursor) : cursor_u32(cursor);
    bool sound = seconds < INT64_MAX / NS_PER_SECOND && microseconds < 1000000;
    return sound ? seconds * NS_PER_SECOND + microseconds * 1000 : 0;
}

enum legacy_finding legacy_reference_in_header(const struct catalog *catalog,
                                               struct clock_pair *pair) {
    if (!feature_is_legacy_reference(catalog)) return LEGACY_ABSENT;
    struct cursor payload = catalog->features[FEATURE_HOSTNAME];
    uint64_t time_ns = cursor_u64(&payload);
    uint64_t wall_ns = take_timeval(&payload, cursor_left(&payload) == 16);
    return make_pair(time_ns, wall_ns, TIMEVAL_ERROR_NS, pair);
}

uint64_t legacy_extra_clock(const struct attr *attr, const struct record *record) {
    if (!attr->has_extra_clock) return 0;
    if (record->type != RECORD_SAMPLE) {
        bool present = record_has_trailer(record, attr);
        return present ? record_word(record, record->size - attr->trailer.extra_clock) : 0;
    }
    struct sample sample;
    return sample_parse(attr, record, &sample) ? sample.extra_clock : 0;
}

static enum legacy_finding in_sample(const struct attr *attr, const struct record *record,
                                     struct clock_pair *pair) {
    uint64_t time_ns = record_word(record, attr->sample.time), wall_ns;
    if (attr->is_clock_reference) {
        struct cursor raw = sample_raw(attr, record);
        if (cursor_left(&raw) != sizeof wall_ns || !time_ns) return LEGACY_MALFORMED;
        wall_ns = cursor_u64(&raw);
    } else {
        wall_ns = attr->extra_clock_id == CLOCK_REALTIME ? legacy_extra_clock(attr, record) : 0;
        if (!wall_ns || !time_ns) return LEGACY_ABSENT;
    }
    return make_pair(time_ns, wall_ns, KERNEL_READING_ERROR_NS, pair);
}

enum legacy_finding legacy_reference_in_record(const struct catalog *catalog,
                                               const struct attr *attr, const struct record *record,
                                               struct clock_pair *pair) {
    if (record->type == RECORD_SAMPLE) return in_sample(attr, record, pair);
    // Its number is ID_INDEX today, which is never one of these sizes.
    if (record->type != RECORD_ID_INDEX || !catalog->old_magic) return LEGACY_ABSENT;
    if (record->size != 32 && record->size != 24) return LEGACY_MALFORMED;
    struct cursor body = record_body(record, NULL);
    uint64_t wall_ns = take_timeval(&body, record->size == 32);
    return make_pair(cursor_u64(&body), wall_ns, TIMEVAL_ERROR_NS, pair);
}

struct time_conversion time_conversion_parse(const struct record *record) {
    struct cursor body = record_body(record, NULL);
    struct time_conversion conversion;
    conversion.shift = cursor_u64(&body);
    conversion.multiplier = cursor_u64(&body);
    conversion.zero = cursor_u64(&body);
    bool usable = !body.overrun && conversion.shift < 64;
    // The longer form goes on with time_cycles, time_mask and cap_user_time_zero.
    struct cursor capability = cursor_ahead(body, 16);
    if (cursor_left(&capability) && !cursor_u8(&capability)) usable = false;
    return usable ? conversion : (struct time_conversion){0};
}

uint64_t time_conversion_ticks(const struct time_conversion *conversion, uint64_t time_ns) {
    __uint128_t scaled = (__uint128_t)(time_ns - conversion->zero) << conversion->shift;
    return (uint64_t)(scaled / conversion->multiplier);
}

bool stamp_note_parse(const struct catalog *catalog, struct stamp_note *note) {
    struct cursor rest = cursor_ahead(catalog->features[FEATURE_CLOCK_DATA], CLOCK_DATA_SIZE);
    const uint8_t *magic = cursor_take(&rest, strlen(STAMP_MAGIC));
    note->source = cursor_text(&rest, STAMP_SOURCE_SIZE);
    note->error_ns = cursor_u64(&rest);
    return !rest.overrun && memcmp(magic, STAMP_MAGIC, strlen(STAMP_MAGIC)) == 0;
}
