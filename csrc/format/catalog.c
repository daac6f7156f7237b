#include "format/catalog.h"

#include <stdlib.h>

void catalog_free(struct catalog *catalog) {
    free(catalog->attrs.items);
    map_free(&catalog->attr_by_id);
    map_free(&catalog->event_types);
    buffer_free(&catalog->split);
    arena_free(&catalog->arena);
}

struct attr *catalog_add_attr(struct catalog *catalog, struct cursor *bytes,
                              perfclock_error *error) {
    struct attr read;
    size_t size = attr_read(&read, *bytes, catalog->old_magic);
    if (!size) return error_set(error, "an event's attributes are too short"), NULL;
    if (catalog->attrs.count == CATALOG_ATTR_LIMIT)
        return error_set(error, "it has more than the limit of %d events", CATALOG_ATTR_LIMIT),
               NULL;
    struct attr *attr = arena_allocate(&catalog->arena, sizeof *attr);
    if (!attr || !ARRAY_PUSH(&catalog->attrs, attr)) return error_out_of_memory(error), NULL;
    *attr = read;
    attr->index = (uint32_t)catalog->attrs.count - 1;
    catalog->revision++;
    cursor_take(bytes, size);
    return attr;
}

bool catalog_add_ids(struct catalog *catalog, struct attr *attr, struct cursor ids,
                     perfclock_error *error) {
    while (cursor_left(&ids) >= 8) {
        uint64_t id = cursor_u64(&ids);
        if (!id) continue; // stands for the first event, on records that the recorder made up
        struct map_slot *slot = map_insert(&catalog->attr_by_id, id, 0);
        if (!slot) return error_out_of_memory(error);
        slot->pointer = attr;
    }
    return true;
}

static bool catalog_keep_text(struct catalog *catalog, struct cursor field, const char **kept,
                              perfclock_error *error) {
    struct text text = cursor_text(&field, cursor_left(&field));
    if (!text.length) return true;
    catalog->revision++;
    *kept = arena_copy(&catalog->arena, text.start, text.length);
    return *kept || error_out_of_memory(error);
}

bool catalog_add_event_type(struct catalog *catalog, struct cursor entry, perfclock_error *error) {
    struct map_slot *slot = map_insert(&catalog->event_types, cursor_u64(&entry), 0);
    if (!slot) return error_out_of_memory(error);
    return catalog_keep_text(catalog, entry, (const char **)&slot->pointer, error);
}

void *catalog_add_feature(struct catalog *catalog, unsigned feature, size_t size) {
    void *payload = arena_allocate(&catalog->arena, size);
    if (payload) catalog->features[feature] = cursor_over(payload, size, catalog->swapped);
    catalog->revision++;
    return payload;
}

// The first of a kind stands: a repeat would change the meaning of records already delivered.
static bool absorb_feature(struct catalog *catalog, uint64_t feature, struct cursor payload,
                           perfclock_error *error) {
    if (feature >= FEATURE_COUNT || catalog_has(catalog, (unsigned)feature)) return true;
    // An empty one closes the list, under whichever number was first unused when it was written.
    if (!cursor_left(&payload) && feature != FEATURE_BRANCH_STACK && feature != FEATURE_STAT)
        return true;
    void *room = catalog_add_feature(catalog, (unsigned)feature, cursor_left(&payload));
    if (!room) return error_out_of_memory(error);
    cursor_copy(&payload, room, cursor_left(&payload));
    return true;
}

// The payload fills the end of the record, whether it came inside it or after it.
static bool absorb_tracing_data(struct catalog *catalog, struct cursor body,
                                perfclock_error *error) {
    uint32_t size = cursor_u32(&body);
    if (cursor_left(&body) == size + 4ULL && *body.at == 0) cursor_take(&body, 4); // padding
    return absorb_feature(catalog, FEATURE_TRACING_DATA, cursor_slice(&body, size, 1), error);
}

static bool absorb_event_update(struct catalog *catalog, struct cursor body,
                                perfclock_error *error) {
    uint64_t kind = cursor_u64(&body);
    struct attr *attr = map_get(&catalog->attr_by_id, cursor_u64(&body), 0);
    if (!attr) return true;
    if (kind == UPDATE_NAME) return catalog_keep_text(catalog, body, &attr->label, error);
    if (kind == UPDATE_UNIT) return catalog_keep_text(catalog, body, &attr->unit, error);
    if (kind == UPDATE_SCALE) {
        uint64_t bits = cursor_u64(&body);
        memcpy(&attr->scale, &bits, sizeof bits);
    }
    return true;
}

// simpleperf announces the ids of events that it opened late: a count, then (attr index, id) pairs.
static bool absorb_late_ids(struct catalog *catalog, struct cursor body, perfclock_error *error) {
    struct cursor pairs = cursor_slice(&body, cursor_u64(&body), 16);
    while (cursor_left(&pairs)) {
        uint64_t index = cursor_u64(&pairs);
        struct cursor id = cursor_slice(&pairs, 1, 8);
        if (index < catalog->attrs.count &&
            !catalog_add_ids(catalog, catalog->attrs.items[index], id, error))
            return false;
    }
    return true;
}

// simpleperf sends a record that is too long for a header's size in pieces. Only its tracing data
// is of use.
static bool absorb_split_end(struct catalog *catalog, perfclock_error *error) {
    struct buffer *split = &catalog->split;
    struct cursor joined = cursor_over(split->data, split->length, catalog->swapped);
    struct record record;
    bool wanted = record_next(&joined, &record) && record.type == RECORD_SIMPLEPERF_TRACING_DATA;
    bool absorbed =
        split->failed ? error_out_of_memory(error)
                      : !wanted || absorb_tracing_data(catalog, record_body(&record, NULL), error);
    buffer_free(split);
    *split = (struct buffer){0};
    return absorbed;
}

bool catalog_absorb(struct catalog *catalog, const struct record *record, perfclock_error *error) {
    struct cursor body = record_body(record, NULL);
    switch (record->type) {
    case RECORD_ATTR: {
        struct attr *attr = catalog_add_attr(catalog, &body, error);
        return attr && catalog_add_ids(catalog, attr, body, error);
    }
    case RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return absorb_feature(catalog, feature, body, error);
    }
    case RECORD_EVENT_TYPE: return catalog_add_event_type(catalog, body, error);
    case RECORD_TRACING_DATA:
    case RECORD_SIMPLEPERF_TRACING_DATA: return absorb_tracing_data(catalog, body, error);
    case RECORD_EVENT_UPDATE: return absorb_event_update(catalog, body, error);
    case RECORD_SIMPLEPERF_EVENT_ID: return absorb_late_ids(catalog, body, error);
    case RECORD_SIMPLEPERF_SPLIT:
        if (catalog->split.length < RECORD_SIZE_LIMIT)
            buffer_append(&catalog->split, body.at, cursor_left(&body));
        return true;
    case RECORD_SIMPLEPERF_SPLIT_END: return absorb_split_end(catalog, error);
    default: return true;
    }
}
