// The arguments of a tracepoint's print format, made ready to run: fields are found, and constants
// worked out, once. They read raw data only through a cursor.
#pragma once

#include "format/tracepoint.h"

enum expression_kind {
    // Numbers, all unsigned and 64 bits wide. One that is out of place counts as 0.
    EXPRESSION_CONSTANT, // `number`; also `text`, for a literal
    EXPRESSION_FIELD,    // `field`
    EXPRESSION_ELEMENT,  // `field`[first]
    EXPRESSION_LENGTH,   // of the dynamic `field`
    EXPRESSION_OPERATOR, // first `operator` second
    EXPRESSION_CHOICE,   // first ? second : third, which may be texts
    // Texts. One that is out of place is empty.
    EXPRESSION_STRING,     // __get_str(`field`)
    EXPRESSION_BYTES,      // __get_dynamic_array(`field`), for the three below
    EXPRESSION_HEX,        // __print_hex(first, second), with `text` between the bytes
    EXPRESSION_INTEGERS,   // __print_array(first, second, third)
    EXPRESSION_BITMASK,    // __get_bitmask(`field`)
    EXPRESSION_FLAGS,      // __print_flags(first, `text`, `labels`)
    EXPRESSION_ENUMERATED, // __print_symbolic(first, `labels`)
};

struct label {
    uint64_t value; // all ones for a name that the kernel did not turn into a number
    struct text text;
    const struct label *next;
};

struct expression {
    enum expression_kind kind;
    uint16_t operator; // its one or two characters
    uint64_t number;
    struct text text;
    perfclock_field field;
    const struct label *labels;
    const struct expression *first, *second, *third;
};

struct expression_compiler {
    const struct tracepoint *tracepoint;
    struct arena *arena;
    unsigned depth;
    bool failed; // out of memory, nested too deeply, or not what perf can print
};

struct tep_print_arg;
// Never NULL.
const struct expression *expression_compile(struct expression_compiler *compiler,
                                            const struct tep_print_arg *argument);
const struct expression *expression_of_field(struct expression_compiler *compiler,
                                             const char *name);

uint64_t expression_compute(const struct expression *expression, const struct cursor *raw);

// An unsigned number of 1, 2, 4 or 8 bytes; 0 for any other size, and beyond the raw data.
static inline uint64_t raw_number(const struct cursor *raw, uint64_t offset, uint64_t size) {
    struct cursor at = cursor_ahead(*raw, offset);
    if (size == 8) return cursor_u64(&at);
    if (size == 4) return cursor_u32(&at);
    return size == 2 ? cursor_u16(&at) : size == 1 ? cursor_u8(&at) : 0;
}

// NOLINTNEXTLINE(misc-no-recursion): the compiler limits the depth
static inline uint64_t expression_number(const struct expression *expression,
                                         const struct cursor *raw) {
    if (expression->kind == EXPRESSION_FIELD)
        return raw_number(raw, expression->field.offset, expression->field.size);
    if (expression->kind == EXPRESSION_CONSTANT) return expression->number;
    return expression_compute(expression, raw);
}
