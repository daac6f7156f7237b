#include "format/private_record.h"

#include "base/system.h"
#include "format/abi.h"
#include "format/encode.h"

// A subtype is "PCLK", a 16-bit version and a 16-bit kind.
#define SUBTYPE_BASE UINT64_C(0x50434c4b00010000)

static void reading_parse(struct cursor *bytes, struct clock_reading *reading) {
    reading->event_ns = (int64_t)cursor_u64(bytes);
    reading->value = (int64_t)cursor_u64(bytes);
    reading->error_ns = cursor_u64(bytes);
}

static void reading_write(struct buffer *out, const struct clock_reading *reading) {
    encode_u64(out, (uint64_t)reading->event_ns);
    encode_u64(out, (uint64_t)reading->value);
    encode_u64(out, reading->error_ns);
}

static void snapshot_parse(struct cursor *bytes, struct clock_snapshot *snapshot) {
    reading_parse(bytes, &snapshot->wall);
    uint32_t reason = cursor_u32(bytes), count = cursor_u32(bytes);
    snapshot->reason = reason <= SNAPSHOT_STOP ? reason : SNAPSHOT_PERIODIC;
    snapshot->extra_count = MIN(count, SNAPSHOT_EXTRA_LIMIT);
    for (uint32_t index = 0; index < snapshot->extra_count; index++) {
        struct snapshot_extra *extra = &snapshot->extras[index];
        cursor_copy(bytes, extra->name, sizeof extra->name);
        extra->name[sizeof extra->name - 1] = '\0';
        reading_parse(bytes, &extra->reading);
    }
}

static void snapshot_write(struct buffer *out, const struct clock_snapshot *snapshot) {
    reading_write(out, &snapshot->wall);
    encode_u32(out, snapshot->reason);
    encode_u32(out, snapshot->extra_count);
    for (uint32_t index = 0; index < snapshot->extra_count; index++) {
        buffer_append(out, snapshot->extras[index].name, SNAPSHOT_NAME_SIZE);
        reading_write(out, &snapshot->extras[index].reading);
    }
}

static void summary_parse(struct cursor *bytes, struct private_summary *summary) {
    summary->offset = cursor_u64(bytes);
    summary->recap_size = cursor_u64(bytes);
    summary->samples = cursor_u64(bytes);
    summary->lost = cursor_u64(bytes);
    summary->first_sample_ns = cursor_u64(bytes);
    summary->last_sample_ns = cursor_u64(bytes);
}

static void payload_parse(struct cursor *bytes, struct private_record *record) {
    // A snapshot's time is its first field, so it is not stored twice.
    struct cursor time = *bytes;
    record->time_ns = cursor_u64(&time);
    if (record->kind == PRIVATE_SNAPSHOT || record->kind == PRIVATE_RECAP) {
        snapshot_parse(bytes, &record->snapshot);
        return;
    }
    *bytes = time;
    if (record->kind == PRIVATE_MARK) {
        record->mark.pid = cursor_u32(bytes);
        record->mark.tid = cursor_u32(bytes);
        uint32_t length = cursor_u32(bytes);
        record->mark.text = (struct text){(const char *)cursor_take(bytes, length), length};
        bytes->overrun |= length > PRIVATE_MARK_LIMIT;
    } else if (record->kind == PRIVATE_BOOT) {
        cursor_copy(bytes, record->boot_id, BOOT_ID_LENGTH);
        record->boot_id[BOOT_ID_LENGTH] = '\0';
    } else if (record->kind == PRIVATE_SUMMARY) {
        summary_parse(bytes, &record->summary);
    }
}

enum private_kind private_record_parse(struct cursor bytes, struct private_record *record) {
    uint32_t type = cursor_u32(&bytes);
    cursor_take(&bytes, 2 * sizeof(uint16_t)); // misc and size
    uint64_t kind = cursor_u64(&bytes) - SUBTYPE_BASE;
    cursor_u64(&bytes); // the event id
    if (type != RECORD_EVENT_UPDATE || kind == PRIVATE_NONE || kind > PRIVATE_SUMMARY)
        return record->kind = PRIVATE_NONE;
    record->kind = (enum private_kind)kind;
    payload_parse(&bytes, record);
    if (bytes.overrun) record->kind = PRIVATE_DAMAGED;
    return record->kind;
}

void private_record_write(struct buffer *out, const struct private_record *record) {
    size_t start = encode_record_begin(out, RECORD_EVENT_UPDATE, 0);
    encode_u64(out, SUBTYPE_BASE + record->kind);
    encode_u64(out, 0); // the event id: perf stops at any that it does not know
    if (record->kind == PRIVATE_SNAPSHOT || record->kind == PRIVATE_RECAP)
        snapshot_write(out, &record->snapshot);
    else
        encode_u64(out, record->time_ns);
    if (record->kind == PRIVATE_MARK) {
        encode_u32(out, record->mark.pid);
        encode_u32(out, record->mark.tid);
        encode_u32(out, (uint32_t)record->mark.text.length);
        buffer_append(out, record->mark.text.start, record->mark.text.length);
    } else if (record->kind == PRIVATE_BOOT) {
        buffer_append(out, record->boot_id, BOOT_ID_LENGTH);
    } else if (record->kind == PRIVATE_SUMMARY) {
        buffer_append(out, &record->summary, sizeof record->summary);
    }
    encode_record_end(out, start);
}

bool boot_id_read(char boot_id[BOOT_ID_LENGTH + 1]) {
    struct buffer text = {0};
    bool found = file_load("/proc/sys/kernel/random/boot_id", KIB(1), &text) &&
                 text.length >= BOOT_ID_LENGTH;
    *(char *)mempcpy(boot_id, found ? text.data : "", found ? BOOT_ID_LENGTH : 0) = '\0';
    buffer_free(&text);
    return found;
}
