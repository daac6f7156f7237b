#include "format/features.h"

bool feature_is_legacy_reference(const struct catalog *catalog) {
    size_t size = cursor_left(&catalog->features[FEATURE_HOSTNAME]);
    return catalog->old_magic && (size == 24 || size == 16);
}

struct text feature_text(const struct catalog *catalog, unsigned feature) {
    struct cursor payload = catalog->features[feature];
    struct text text = cursor_sized_text(&payload);
    bool other = feature == FEATURE_HOSTNAME && feature_is_legacy_reference(catalog);
    return text.length && !other ? text : (struct text){0};
}

bool feature_label_attrs(struct catalog *catalog) {
    if (!catalog_has(catalog, FEATURE_EVENT_DESC)) return true;
    struct cursor rest = catalog->features[FEATURE_EVENT_DESC];
    uint32_t count = cursor_u32(&rest), attr_size = cursor_u32(&rest);
    for (uint32_t index = 0; index < count; index++) {
        cursor_take(&rest, attr_size);
        uint32_t id_count = cursor_u32(&rest);
        struct text label = cursor_sized_text(&rest);
        struct cursor ids = cursor_slice(&rest, id_count, 8);
        if (rest.overrun) break;
        struct attr *attr = map_get(&catalog->attr_by_id, cursor_u64(&ids), 0);
        if (!attr && count == catalog->attrs.count) attr = catalog->attrs.items[index];
        if (attr && !attr->label && label.length)
            attr->label = arena_copy(&catalog->arena, label.start, label.length);
    }
    return !rest.overrun;
}

// An entry is a record header, a pid, 24 bytes for the id, and a path.
bool feature_next_build_id(struct cursor *entries, struct recorded_build_id *entry) {
    enum { MISC_HAS_SIZE = 1 << 15, PATH_OFFSET = RECORD_HEADER_SIZE + 4 + 24 };
    if (!cursor_left(entries)) return false;
    struct record record;
    if (!record_next(entries, &record) || record.size < PATH_OFFSET) {
        entries->overrun = true;
        return false;
    }
    struct cursor body = record_from(&record, RECORD_HEADER_SIZE + 4);
    cursor_copy(&body, entry->bytes, sizeof entry->bytes);
    uint8_t size = cursor_u8(&body);
    entry->size =
        record.misc & MISC_HAS_SIZE ? MIN(size, sizeof entry->bytes) : sizeof entry->bytes;
    body = record_from(&record, PATH_OFFSET);
    entry->path = cursor_text(&body, cursor_left(&body));
    unsigned mode = record.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    entry->guest = mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
    return true;
}

bool feature_clock_data(const struct catalog *catalog, struct clock_data *data) {
    struct cursor payload = catalog->features[FEATURE_CLOCK_DATA];
    data->version = cursor_u32(&payload);
    data->clock_id = (int32_t)cursor_u32(&payload);
    data->wall_ns = cursor_u64(&payload);
    data->event_ns = cursor_u64(&payload);
    return !payload.overrun;
}
