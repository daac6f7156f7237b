#include "format/attr.h"

enum { FLAGS_OFFSET = 40, EXTRA_CLOCK_ATTR_SIZE = 96, EXTRA_CLOCK_FIRST_FLAG = 26 };

// The width of each member of perf_event_attr in turn; 0 is the word of bit fields.
static const uint8_t member_widths[] = {4, 4, 8, 8, 8, 8, 0, 4, 4, 8, 8, 8, 8, 4, 4, 8,
                                        4, 2, 2, 4, 4, 8, 8, 8, 2, 2, 4, 8, 8, 4, 4};

static uint8_t reverse_bits(uint8_t byte) {
    uint8_t reversed = 0;
    for (int bit = 0; bit < 8; bit++) reversed |= (uint8_t)((byte >> bit & 1) << (7 - bit));
    return reversed;
}

// Bit fields keep their byte in either order, but fill it from the other end.
static void attr_swap(struct attr *attr) {
    uint8_t *member = (uint8_t *)attr->words;
    for (size_t index = 0; index < LENGTH_OF(member_widths); index++) {
        size_t width = member_widths[index];
        for (size_t at = 0; at < width / 2; at++) {
            uint8_t first = member[at];
            member[at] = member[width - 1 - at];
            member[width - 1 - at] = first;
        }
        for (size_t at = 0; !width && at < 8; at++) member[at] = reverse_bits(member[at]);
        member += width ? width : 8;
    }
    // That also reversed the bits within the one field that has two.
    attr->fields.precise_ip = reverse_bits(attr->fields.precise_ip) >> 6;
}

static uint8_t flag_mask(unsigned position) {
    return (uint8_t)(BYTE_ORDER == LITTLE_ENDIAN ? 1 << position % 8 : 0x80 >> position % 8);
}

bool attr_flag(const struct attr *attr, unsigned position) {
    return ((const uint8_t *)attr->words)[FLAGS_OFFSET + position / 8] & flag_mask(position);
}

// The 2014 proposal took the bit of PERF_SAMPLE_REGS_INTR, which needs a longer attr than it had.
static void attr_find_extra_clock(struct attr *attr, size_t size) {
    if (size != EXTRA_CLOCK_ATTR_SIZE || !attr_samples(attr, PERF_SAMPLE_REGS_INTR)) return;
    attr->has_extra_clock = true;
    attr->fields.sample_type &= ~(uint64_t)PERF_SAMPLE_REGS_INTR;
    attr->fields.use_clockid = 0;
    bool high_bit_first = is_big_endian(attr->swapped);
    for (unsigned bit = 0; bit < 5; bit++) {
        unsigned position = EXTRA_CLOCK_FIRST_FLAG + bit;
        attr->extra_clock_id |= attr_flag(attr, position) << (high_bit_first ? 4 - bit : bit);
        ((uint8_t *)attr->words)[FLAGS_OFFSET + position / 8] &= (uint8_t)~flag_mask(position);
    }
}

// Gives the next word of a sample to a field, if it is present.
static uint8_t place_forwards(struct field_offsets *offsets, bool present) {
    if (!present) return 0;
    offsets->size += 8;
    return offsets->size - 8;
}

// Gives the word before those placed so far to a field of a trailer, if it is present.
static uint8_t place_backwards(struct field_offsets *offsets, bool present) {
    return present ? offsets->size += 8 : 0;
}

// The order is that of PERF_RECORD_SAMPLE in <linux/perf_event.h>.
static void attr_plan_sample(struct attr *attr) {
    struct field_offsets *sample = &attr->sample;
    sample->size = RECORD_HEADER_SIZE;
    uint8_t identifier = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_IDENTIFIER));
    sample->ip = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_IP));
    sample->tid = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_TID));
    sample->time = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_TIME));
    sample->addr = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_ADDR));
    sample->id = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_ID));
    sample->stream_id = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_STREAM_ID));
    sample->cpu = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_CPU));
    sample->period = place_forwards(sample, attr_samples(attr, PERF_SAMPLE_PERIOD));
    if (identifier) sample->id = identifier;
    attr->tail = attr->fields.sample_type &
                 ~(uint64_t)(PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID |
                             PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR | PERF_SAMPLE_ID |
                             PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU | PERF_SAMPLE_PERIOD);
}

// The order is that of `struct sample_id` there, read from its end.
static void attr_plan_trailer(struct attr *attr) {
    struct field_offsets *trailer = &attr->trailer;
    uint8_t identifier = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_IDENTIFIER));
    trailer->extra_clock = place_backwards(trailer, attr->has_extra_clock);
    trailer->cpu = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_CPU));
    trailer->stream_id = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_STREAM_ID));
    trailer->id = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_ID));
    trailer->time = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_TIME));
    trailer->tid = place_backwards(trailer, attr_samples(attr, PERF_SAMPLE_TID));
    if (identifier) trailer->id = identifier;
}

size_t attr_read(struct attr *attr, struct cursor bytes, bool old_magic) {
    struct cursor size_field = cursor_ahead(bytes, 4);
    size_t size = cursor_u32(&size_field);
    size = MIN(size ? size : PERF_ATTR_SIZE_VER0, cursor_left(&bytes));
    if (size < PERF_ATTR_SIZE_VER0) return 0;

    *attr = (struct attr){.swapped = bytes.swapped};
    cursor_copy(&bytes, attr->words, MIN(size, ATTR_KNOWN_SIZE));
    if (attr->swapped) attr_swap(attr);
    attr->is_clock_reference = old_magic && attr->fields.type == PERF_TYPE_SOFTWARE &&
                               attr->fields.config == PERF_COUNT_SW_DUMMY;
    attr_find_extra_clock(attr, size);
    attr_plan_sample(attr);
    if (attr->fields.sample_id_all) attr_plan_trailer(attr);
    return size;
}
