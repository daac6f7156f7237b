// The formats of tracepoints, from a recording's tracing data, and the fields of their samples.
#pragma once

#include "base/values.h"
#include "base/warnings.h"

struct tracepoint {
    const char *name;      // "sched:sched_switch"
    uint32_t field_count;  // of its own fields
    uint32_t common_count; // of those that every tracepoint has, which follow its own
    const perfclock_field *fields;
    const char *system;
    struct text format; // the kernel's whole description of it
    const struct tracing_machine *machine;
};

// What the tracing data says about the kernel that was traced.
struct tracing_machine {
    bool big_endian;
    uint8_t long_size;
    struct text printk_formats; // lines of `0xaddress : "text"`
};

// Finds the formats; NULL, with a warning, if there are none to be had. It borrows both arguments.
struct tracepoints *tracepoints_parse(struct cursor tracing_data, struct warnings *warnings);
void tracepoints_free(struct tracepoints *tracepoints);
// The tracepoint with an attr's config, or NULL. `tracepoints` may be NULL. Any thread may call.
const struct tracepoint *tracepoints_find(struct tracepoints *tracepoints, uint64_t config);

// The field of that name, its own or a common one; or NULL.
const perfclock_field *tracepoint_field(const struct tracepoint *tracepoint, struct text name);

struct tep_event;

// libtraceevent's parse of a format, to be freed with tep_free(event->tep); NULL if it is broken.
// A damaged print format can crash the library, so it is included only after a child process has
// survived the same parse.
struct tep_event *tracepoint_parse(const struct tracepoint *tracepoint, bool with_print_format);

// The bytes of a field's value; `overrun` if they are not all within the raw data.
static inline struct cursor field_bytes(const perfclock_field *field, struct cursor raw) {
    struct cursor rest = cursor_ahead(raw, field->offset);
    if (UNLIKELY(rest.overrun) || field->place == PERFCLOCK_PLACE_REST) return rest;
    if (LIKELY(field->place == PERFCLOCK_PLACE_FIXED)) return cursor_slice(&rest, field->size, 1);
    uint32_t location = field->size == 2 ? cursor_u16(&rest) : cursor_u32(&rest);
    if (rest.overrun) return rest;
    rest = cursor_ahead(field->place == PERFCLOCK_PLACE_RELATIVE ? rest : raw, location & 0xffff);
    // Kernels before 2.6.32 gave no length.
    return rest.overrun || field->size == 2 ? rest : cursor_slice(&rest, location >> 16, 1);
}

// Takes one integer of the field's width, extended to 64 bits as its sign asks.
static inline uint64_t field_take_integer(const perfclock_field *field, struct cursor *bytes) {
    switch (field->width) {
    case 8: return cursor_u64(bytes);
    case 4: return field->is_signed ? (uint64_t)(int32_t)cursor_u32(bytes) : cursor_u32(bytes);
    case 2: return field->is_signed ? (uint64_t)(int16_t)cursor_u16(bytes) : cursor_u16(bytes);
    default: return field->is_signed ? (uint64_t)(int8_t)cursor_u8(bytes) : cursor_u8(bytes);
    }
}

static inline perfclock_value_kind field_number_kind(const perfclock_field *field) {
    if (field->kind == PERFCLOCK_FIELD_POINTER || field->kind == PERFCLOCK_FIELD_POINTER_ARRAY)
        return PERFCLOCK_VALUE_ADDRESS;
    return field->is_signed ? PERFCLOCK_VALUE_SIGNED : PERFCLOCK_VALUE_UNSIGNED;
}

// Reads an integer, a pointer, or text that is borrowed from `raw` and has no NUL after it. False
// for an array, and for a field that lies beyond the raw data.
static inline bool field_read(const perfclock_field *field, struct cursor raw,
                              perfclock_value *out) {
    struct cursor bytes = field_bytes(field, raw);
    if (UNLIKELY(bytes.overrun || field->kind >= PERFCLOCK_FIELD_ARRAY)) return false;
    if (field->kind == PERFCLOCK_FIELD_TEXT) {
        struct text text = cursor_text(&bytes, cursor_left(&bytes));
        *out = (perfclock_value){PERFCLOCK_VALUE_TEXT, field->name, text.start, text.length};
    } else {
        uint64_t number = field_take_integer(field, &bytes);
        *out = (perfclock_value){field_number_kind(field), field->name, NULL, number};
    }
    return true;
}

// Adds the value of any field, or nothing if it lies beyond the raw data.
void field_describe(const perfclock_field *field, struct cursor raw, const char *key,
                    perfclock_values *values);
