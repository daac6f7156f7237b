#include "query/keys.h"

#include "base/text.h"
#include "format/sample.h"
#include "format/tracepoint.h"
#include "stream/recording.h"
#include "stream/row.h"

#include <inttypes.h>
#include <stdlib.h>

enum source {
    SYM,
    DSO,
    IP,
    KERNEL,
    FILE_NAME,
    LINE,
    COMM, // from here on they are the sample's, not a frame's
    PID,
    TID,
    CPU,
    HOST,
    ADDR,
    WEIGHT,
    FIELD, // from here on they have no names
    BUCKET,
};

static const char *const source_names[FIELD] = {
    "sym", "dso", "ip",  "kernel", "file", "line",   "comm",
    "pid", "tid", "cpu", "host",   "addr", "weight",
};

static const perfclock_cell missing = {.kind = -1};

const char *perfclock_tally_key(uint32_t index) {
    return index < FIELD ? source_names[index] : NULL;
}

bool keys_add(struct keys *keys, const char *name) {
    if (keys->count == PERFCLOCK_TALLY_KEYS) return false;
    struct key *key = &keys->items[keys->count++];
    while (key->source < FIELD && strcmp(source_names[key->source], name) != 0) key->source++;
    *(key->source < COMM ? &keys->of_frames : &keys->of_samples) = true;
    if (key->source < FIELD) return true;
    const char *dot = strchr(name, '.');
    key->field_name = strdup(dot ? dot + 1 : name);
    return key->field_name;
}

void keys_add_buckets(struct keys *keys, perfclock_zone *zone, int64_t step_ns) {
    keys->of_samples = true;
    if (keys->count < PERFCLOCK_TALLY_KEYS)
        keys->items[keys->count++] = (struct key){BUCKET, .zone = zone, .step_ns = step_ns};
}

void keys_free(struct keys *keys) {
    for (size_t index = 0; index < keys->count; index++) free(keys->items[index].field_name);
    free(keys->cells.items);
    map_free(&keys->by_value);
    map_free(&keys->by_name);
    names_free(&keys->names);
    buffer_free(&keys->text);
}

// ---- Values ----

static perfclock_cell number_value(bool recorded, perfclock_value_kind kind, uint64_t number) {
    return recorded ? (perfclock_cell){.kind = (int8_t)kind, .number = number} : missing;
}

static perfclock_cell id_value(bool recorded, int32_t id) {
    return number_value(recorded, PERFCLOCK_VALUE_SIGNED, (uint64_t)(int64_t)id);
}

static perfclock_cell text_value(struct keys *keys, const char *text, size_t length) {
    const perfclock_name *name = names_intern(&keys->names, text, length);
    keys->failed |= !name;
    return name ? (perfclock_cell){.kind = PERFCLOCK_VALUE_TEXT, .name = name} : missing;
}

static inline perfclock_cell name_value(struct keys *keys, const perfclock_name *name) {
    if (!name) return missing;
    const perfclock_name *ours = map_get(&keys->by_name, (uintptr_t)name, 0);
    if (LIKELY(ours)) return (perfclock_cell){.kind = PERFCLOCK_VALUE_TEXT, .name = ours};
    perfclock_cell value = text_value(keys, name->text, name->length);
    struct map_slot *slot = map_insert(&keys->by_name, (uintptr_t)name, 0);
    if (slot) slot->pointer = (void *)value.name;
    return value;
}

// An array is one text: its elements with commas between.
static perfclock_cell array_value(struct keys *keys, const perfclock_field *field,
                                  struct cursor bytes) {
    if (bytes.overrun || field->kind < PERFCLOCK_FIELD_ARRAY) return missing;
    perfclock_value_kind kind = field_number_kind(field);
    for (keys->text.length = 0; cursor_left(&bytes) >= MAX(field->width, 1);)
        buffer_printf(&keys->text,
                      kind == PERFCLOCK_VALUE_ADDRESS  ? "%s0x%" PRIx64
                      : kind == PERFCLOCK_VALUE_SIGNED ? "%s%" PRId64
                                                       : "%s%" PRIu64,
                      keys->text.length ? "," : "", field_take_integer(field, &bytes));
    keys->failed |= keys->text.failed;
    const char *text = buffer_string(&keys->text);
    return text_value(keys, text, strlen(text));
}

static perfclock_cell field_value(struct keys *keys, struct key *key, const perfclock_row *row) {
    const perfclock_event *event = row->event;
    if (!event->tracepoint) return missing;
    if (key->field_event != event) {
        struct text name = {key->field_name, strlen(key->field_name)};
        key->field = tracepoint_field(event->tracepoint, name);
        key->field_event = event;
    }
    if (!key->field) return missing;
    struct record record = row_record(row);
    struct cursor raw = sample_raw(event->attr, &record);
    perfclock_value value;
    if (!field_read(key->field, raw, &value))
        return array_value(keys, key->field, field_bytes(key->field, raw));
    return value.kind == PERFCLOCK_VALUE_TEXT ? text_value(keys, value.text, value.number)
                                              : number_value(true, value.kind, value.number);
}

static perfclock_cell bucket_value(struct key *key, const perfclock_row *row) {
    if (key->zone ? !(row->has & PERFCLOCK_HAS_WALL) : !time_is_real(row->time_ns)) return missing;
    if (survey_precedes_start(&row->event->recording->survey, row->time_ns)) return missing;
    int64_t time_ns = key->zone ? row->wall_ns : (int64_t)row->time_ns;
    if (UNLIKELY(time_ns < key->bucket_from_ns || time_ns >= key->bucket_to_ns)) {
        key->bucket_from_ns = perfclock_bucket_start(key->zone, key->step_ns, time_ns);
        key->bucket_to_ns = perfclock_bucket_end(key->zone, key->step_ns, time_ns);
    }
    return number_value(true, PERFCLOCK_VALUE_SIGNED, (uint64_t)key->bucket_from_ns);
}

static inline perfclock_cell sample_value(struct keys *keys, struct key *key,
                                          const perfclock_row *row) {
    switch (key->source) {
    case COMM: return name_value(keys, row->comm);
    case PID: return id_value(row->has & PERFCLOCK_HAS_TASK, row->pid);
    case TID: return id_value(row->has & PERFCLOCK_HAS_TASK, row->tid);
    case CPU: return id_value(row->has & PERFCLOCK_HAS_CPU, row->cpu);
    case HOST: return name_value(keys, row->event->recording->host);
    case ADDR:
        return number_value(row->has & PERFCLOCK_HAS_ADDR, PERFCLOCK_VALUE_ADDRESS,
                            perfclock_row_addr(row));
    case WEIGHT:
        return number_value(row->has & PERFCLOCK_HAS_WEIGHT, PERFCLOCK_VALUE_UNSIGNED,
                            perfclock_row_weight(row));
    case FIELD: return field_value(keys, key, row);
    default: return bucket_value(key, row);
    }
}

static perfclock_cell frame_value(struct keys *keys, const struct key *key,
                                  const perfclock_frame *frame) {
    switch (key->source) {
    case SYM: return name_value(keys, frame->symbol);
    case DSO: return name_value(keys, frame->object);
    case IP: return number_value(true, PERFCLOCK_VALUE_ADDRESS, frame->ip);
    case KERNEL: return number_value(true, PERFCLOCK_VALUE_BOOLEAN, frame->kernel);
    default: break;
    }
    uint32_t line;
    const perfclock_name *file = perfclock_code_source(&frame->code, &line);
    return key->source == LINE ? number_value(line, PERFCLOCK_VALUE_UNSIGNED, line)
                               : name_value(keys, file);
}

// ---- Chains ----

static uint32_t cell_make(struct keys *keys, uint64_t place, perfclock_cell cell) {
    struct map_slot *slot = NULL;
    if (keys->cells.count < UINT32_MAX &&
        (keys->cells.count || ARRAY_PUSH(&keys->cells, missing)) && ARRAY_PUSH(&keys->cells, cell))
        slot = map_insert(&keys->by_value, cell.number, place);
    if (!slot) return keys->failed = true, 0;
    slot->number = keys->cells.count - 1;
    return (uint32_t)slot->number;
}

static inline uint32_t cell_find(struct keys *keys, uint32_t rest, size_t key,
                                 perfclock_cell cell) {
    cell.rest = rest;
    cell.key = (uint8_t)key;
    uint64_t place = (uint64_t)rest << 16 | (uint64_t)cell.key << 8 | (uint8_t)cell.kind;
    const struct map_slot *slot = map_find(&keys->by_value, cell.number, place);
    return LIKELY(slot) ? (uint32_t)slot->number : cell_make(keys, place, cell);
}

uint32_t keys_of_event(struct keys *keys, const perfclock_event *event) {
    return cell_find(keys, 0, 0, name_value(keys, event->name));
}

uint32_t keys_of_sample(struct keys *keys, uint32_t event_cell, const perfclock_row *row) {
    uint32_t cell = event_cell;
    for (size_t index = 0; index < keys->count; index++)
        if (keys->items[index].source >= COMM)
            cell = cell_find(keys, cell, index + 1, sample_value(keys, &keys->items[index], row));
    return cell;
}

uint32_t keys_of_frame(struct keys *keys, const perfclock_frame *frame) {
    uint32_t cell = 0;
    for (size_t index = 0; index < keys->count; index++)
        if (keys->items[index].source < COMM)
            cell = cell_find(keys, cell, index + 1, frame_value(keys, &keys->items[index], frame));
    return cell;
}
