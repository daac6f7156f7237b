// A tracepoint's print format, cut into steps: some literal text, then one conversion.
#pragma once

#include "format/print_expression.h"

enum conversion_kind {
    CONVERSION_NONE,
    CONVERSION_NUMBER,
    CONVERSION_STRING,
    CONVERSION_POINTER,
    CONVERSION_ARRAY, // of a field whose print format is unusable
};

// A conversion of printf's, such as %-08.3lx.
struct conversion {
    enum conversion_kind kind;
    char letter;
    uint8_t bits; // of a number's type
    bool left, zeros, alternate;
    bool plain;           // it has no flag, width or precision
    int width, precision; // the second is negative if there is none
    char extension[8];    // what follows %p
    const struct expression *argument, *given_width, *given_precision;
};

struct print_step {
    struct text literal; // safe to show, and followed by PRINT_LITERAL_SLACK readable bytes
    struct conversion conversion;
    size_t room; // for the literals from here on, with slack, and a number for each
    struct print_step *next;
};

enum { PRINT_LITERAL_SLACK = 16, PRINT_WIDTH_LIMIT = 4096 };

// The first step. A format that cannot be used gets a plan that lists the fields, as in perf. NULL
// only when out of memory.
const struct print_step *print_plan_compile(const struct tracepoint *tracepoint,
                                            struct arena *arena);
