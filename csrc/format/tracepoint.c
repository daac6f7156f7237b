// The layout of tracing data is that of trace.dat before its CPU buffers: trace-cmd.dat.v6(5).
#include "format/tracepoint.h"

#include <endian.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

struct format_entry {
    struct tracepoint tracepoint; // whose name is NULL until it is parsed, and if that fails
    bool tried;
};

struct tracepoints {
    struct tracing_machine machine;
    struct map by_id; // -> struct format_entry
    struct arena arena;
    struct warnings *warnings;
    pthread_mutex_t lock; // for parsing
};

// Steps over text and the NUL that ends it.
static const char *take_string(struct cursor *rest) {
    const char *start = (const char *)rest->at;
    cursor_take(rest, strnlen(start, cursor_left(rest)) + 1);
    return rest->overrun ? "" : start;
}

// The number on the format's second line, or 0.
static uint64_t format_id(struct text format) {
    const char *end = format.start + format.length;
    const char *at = memmem(format.start, format.length, "\nID: ", 5);
    uint64_t id = 0;
    for (at = at ? at + 5 : end; at < end && *at >= '0' && *at <= '9'; at++)
        id = id * 10 + (uint64_t)(*at - '0');
    return id;
}

static bool index_system(struct tracepoints *tracepoints, struct cursor *rest, const char *system) {
    for (uint32_t count = cursor_u32(rest); count && !rest->overrun; count--) {
        struct cursor bytes = cursor_slice(rest, cursor_u64(rest), 1);
        struct text format = {(const char *)bytes.at, cursor_left(&bytes)};
        uint64_t id = format_id(format);
        if (!id || map_find(&tracepoints->by_id, id, 0)) continue;
        struct format_entry *entry = arena_allocate(&tracepoints->arena, sizeof *entry);
        struct map_slot *slot = entry ? map_insert(&tracepoints->by_id, id, 0) : NULL;
        if (!slot) return false;
        entry->tracepoint = (struct tracepoint){
            .system = system, .format = format, .machine = &tracepoints->machine};
        slot->pointer = entry;
    }
    return !rest->overrun;
}

static bool index_formats(struct tracepoints *tracepoints, struct cursor rest) {
    static const char magic[] = "\027\010\104tracing";
    const uint8_t *start = cursor_take(&rest, sizeof magic - 1);
    if (!start || memcmp(start, magic, sizeof magic - 1) != 0) return false;
    take_string(&rest); // the version
    struct tracing_machine *machine = &tracepoints->machine;
    machine->big_endian = cursor_u8(&rest);
    machine->long_size = cursor_u8(&rest) == 4 ? 4 : 8;
    rest.swapped = machine->big_endian != (BYTE_ORDER == BIG_ENDIAN);
    cursor_u32(&rest);                           // the page size
    for (int header = 0; header < 2; header++) { // of ftrace's own pages and events
        take_string(&rest);
        cursor_take(&rest, cursor_u64(&rest));
    }
    if (!index_system(tracepoints, &rest, "ftrace")) return false;
    for (uint32_t count = cursor_u32(&rest); count; count--)
        if (!index_system(tracepoints, &rest, take_string(&rest))) return false;
    if (rest.overrun) return false;
    cursor_take(&rest, cursor_u32(&rest)); // kallsyms, which perf leaves empty
    machine->printk_formats = cursor_text(&rest, cursor_u32(&rest));
    return true;
}

struct tracepoints *tracepoints_parse(struct cursor tracing_data, struct warnings *warnings) {
    if (!tracing_data.at) return NULL;
    struct tracepoints *tracepoints = calloc(1, sizeof *tracepoints);
    if (!tracepoints) return NULL;
    tracepoints->warnings = warnings;
    if (!index_formats(tracepoints, tracing_data))
        warnings_add(warnings, "the tracing data is broken, so tracepoints may lack their fields");
    if (tracepoints->by_id.count) return tracepoints;
    tracepoints_free(tracepoints);
    return NULL;
}

void tracepoints_free(struct tracepoints *tracepoints) {
    if (!tracepoints) return;
    map_free(&tracepoints->by_id);
    arena_free(&tracepoints->arena);
    free(tracepoints);
}

static bool is_width(unsigned size) {
    return size == 1 || size == 2 || size == 4 || size == 8;
}

// The library also calls arrays of bytes strings, which would cut an IP address at its first zero.
static bool holds_text(const struct tep_format_field *field) {
    return strstr(field->type, "char") && !strstr(field->type, "unsigned") &&
           !(field->flags & TEP_FIELD_IS_POINTER);
}

static perfclock_field_place place_of(const struct tep_format_field *field) {
    if (field->flags & TEP_FIELD_IS_RELATIVE) return PERFCLOCK_PLACE_RELATIVE;
    if (field->flags & TEP_FIELD_IS_DYNAMIC) return PERFCLOCK_PLACE_DYNAMIC;
    return field->size ? PERFCLOCK_PLACE_FIXED : PERFCLOCK_PLACE_REST;
}

static perfclock_field convert_field(const struct tep_format_field *from, unsigned long_size) {
    bool pointer = from->flags & TEP_FIELD_IS_POINTER;
    perfclock_field field = {.offset = (uint32_t)from->offset,
                             .size = (uint32_t)from->size,
                             .place = place_of(from),
                             .is_signed = from->flags & TEP_FIELD_IS_SIGNED && !pointer};
    bool array = from->flags & TEP_FIELD_IS_ARRAY || field.place != PERFCLOCK_PLACE_FIXED;
    if (!array && is_width(field.size)) {
        field.kind = pointer ? PERFCLOCK_FIELD_POINTER : PERFCLOCK_FIELD_INTEGER;
        field.width = (uint8_t)field.size;
        return field;
    }
    unsigned width = array ? from->elementsize : 1; // a structure is given as its bytes
    if (array && !from->arraylen && from->flags & TEP_FIELD_IS_LONG)
        width = strstr(from->type, "long long") ? 8 : long_size;
    field.width = (uint8_t)(is_width(width) ? width : 1);
    field.kind = pointer ? PERFCLOCK_FIELD_POINTER_ARRAY : PERFCLOCK_FIELD_ARRAY;
    if (holds_text(from)) field.kind = PERFCLOCK_FIELD_TEXT;
    return field;
}

static bool convert_event(struct tracepoints *tracepoints, const struct tep_event *event,
                          struct tracepoint *tracepoint) {
    const struct tep_format_field *lists[] = {event->format.fields, event->format.common_fields};
    uint32_t counts[2] = {0};
    for (int list = 0; list < 2; list++)
        for (const struct tep_format_field *from = lists[list]; from; from = from->next)
            counts[list]++;
    perfclock_field *field =
        arena_allocate(&tracepoints->arena, sizeof *field * (counts[0] + counts[1]));
    char *name =
        arena_allocate(&tracepoints->arena, strlen(tracepoint->system) + strlen(event->name) + 2);
    if (!field || !name) return false;
    tracepoint->fields = field;
    for (int list = 0; list < 2; list++) {
        for (const struct tep_format_field *from = lists[list]; from; from = from->next, field++) {
            if (!from->name || !from->type) return false;
            *field = convert_field(from, tracepoints->machine.long_size);
            field->name = arena_copy(&tracepoints->arena, from->name, strlen(from->name));
            if (!field->name) return false;
        }
    }
    tracepoint->field_count = counts[0];
    tracepoint->common_count = counts[1];
    stpcpy(stpcpy(stpcpy(name, tracepoint->system), ":"), event->name);
    tracepoint->name = name;
    return true;
}

static bool parse_fields(struct tracepoints *tracepoints, struct tracepoint *tracepoint) {
    struct tep_event *event = tracepoint_parse(tracepoint, false);
    bool parsed = event && convert_event(tracepoints, event, tracepoint);
    if (event) tep_free(event->tep);
    return parsed;
}

const struct tracepoint *tracepoints_find(struct tracepoints *tracepoints, uint64_t config) {
    struct format_entry *entry = tracepoints ? map_get(&tracepoints->by_id, config, 0) : NULL;
    if (!entry) return NULL;
    pthread_mutex_lock(&tracepoints->lock);
    if (!entry->tried && !parse_fields(tracepoints, &entry->tracepoint))
        warnings_add(tracepoints->warnings,
                     "the format of tracepoint %llu is broken, so its samples have no fields",
                     (unsigned long long)config);
    entry->tried = true;
    pthread_mutex_unlock(&tracepoints->lock);
    return entry->tracepoint.name ? &entry->tracepoint : NULL;
}

const perfclock_field *tracepoint_field(const struct tracepoint *tracepoint, struct text name) {
    for (uint32_t index = 0; index < tracepoint->field_count + tracepoint->common_count; index++) {
        const char *own = tracepoint->fields[index].name;
        if (strlen(own) == name.length && memcmp(own, name.start, name.length) == 0)
            return &tracepoint->fields[index];
    }
    return NULL;
}

void field_describe(const perfclock_field *field, struct cursor raw, const char *key,
                    perfclock_values *values) {
    perfclock_value value;
    if (field_read(field, raw, &value)) {
        if (value.kind == PERFCLOCK_VALUE_TEXT)
            values_text(values, key, (struct text){value.text, value.number});
        else
            values_add(values, value.kind, key, value.number);
        return;
    }
    struct cursor bytes = field_bytes(field, raw);
    if (bytes.overrun) return;
    values_begin_list(values, key);
    while (cursor_left(&bytes) >= field->width)
        values_add(values, field_number_kind(field), NULL, field_take_integer(field, &bytes));
    values_end(values);
}
