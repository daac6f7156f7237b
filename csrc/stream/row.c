#include "stream/row.h"

#include "base/text.h"
#include "format/sample.h"

uint64_t perfclock_row_addr(const perfclock_row *row) {
    struct record record = row_record(row);
    return row->has & PERFCLOCK_HAS_ADDR ? record_word(&record, row->event->attr->sample.addr) : 0;
}

// Where the weight is a structure, its first member is the one that the plain weight would be.
uint64_t perfclock_row_weight(const perfclock_row *row) {
    if (!(row->has & PERFCLOCK_HAS_WEIGHT)) return 0;
    const struct attr *attr = row->event->attr;
    struct record record = row_record(row);
    struct sample sample;
    sample_parse(attr, &record, &sample);
    return attr_samples(attr, PERF_SAMPLE_WEIGHT_STRUCT) ? (uint32_t)sample.weight : sample.weight;
}

struct cursor row_deferred_callchain(const perfclock_row *row) {
    struct record sample = row_record(row);
    struct cursor rest = cursor_over(row->record, row->size, sample.swapped);
    cursor_take(&rest, sample.size + RECORD_HEADER_SIZE + 8); // the cookie
    return cursor_slice(&rest, cursor_u64(&rest), 8);
}

size_t perfclock_address_text(uint64_t address, char *out) {
    return (size_t)(text_hexadecimal(mempcpy(out, "0x", 2), address) - out);
}

size_t perfclock_integer_text(int64_t value, char *out) {
    return (size_t)(text_signed(out, value) - out);
}
