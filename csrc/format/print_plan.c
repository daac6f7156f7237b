// The conversions are the kernel's (Documentation/core-api/printk-formats.rst), as far as perf
// knows them.
#include "format/print_plan.h"

#include "base/text.h"

#include <ctype.h>
#include <traceevent/event-parse.h>

struct planner {
    struct expression_compiler compiler;
    const struct tep_print_arg *arguments; // those not yet used
    struct buffer literal;                 // since the last step
    struct print_step *first, **link;
    size_t room; // that all steps so far take
};

static void add_step(struct planner *planner, struct conversion conversion) {
    struct arena *arena = planner->compiler.arena;
    size_t length = planner->literal.length;
    struct print_step *step = arena_allocate(arena, sizeof *step);
    char *literal = arena_allocate(arena, length + PRINT_LITERAL_SLACK);
    if (!step || !literal || planner->literal.failed) {
        planner->compiler.failed = true;
        return;
    }
    if (length) memcpy(literal, planner->literal.data, length);
    conversion.plain = !conversion.width && conversion.precision < 0 && !conversion.alternate &&
                       !conversion.given_width && !conversion.given_precision;
    *step = (struct print_step){{literal, length}, conversion, planner->room, NULL};
    planner->room += length + PRINT_LITERAL_SLACK + TEXT_NUMBER_ROOM;
    *planner->link = step;
    planner->link = &step->next;
    planner->literal.length = 0;
}

static const struct expression *take_argument(struct planner *planner) {
    const struct tep_print_arg *argument = planner->arguments;
    planner->compiler.failed |= !argument;
    if (argument) planner->arguments = argument->next;
    return expression_compile(&planner->compiler, argument);
}

// How many of the letters after %p belong to it.
static size_t extension_length(const char *letters) {
    switch (letters[0]) {
    case 'S':
    case 's':
    case 'F':
    case 'f': return 1;
    case 'M':
    case 'm': return 1 + MIN(strspn(letters + 1, "FR"), 1);
    case 'U': return 1 + MIN(strspn(letters + 1, "LlBb"), 1);
    case 'h': return 1 + MIN(strspn(letters + 1, "CDN"), 1);
    case 'I':
    case 'i':
        if (letters[1] == '4') return 2 + MIN(strspn(letters + 2, "hnlb"), 1);
        if (letters[1] == '6') return 2 + (letters[2] == 'c');
        return letters[1] == 'S' ? 2 + MIN(strspn(letters + 2, "pfschnlb"), 5) : 1;
    default: return 0;
    }
}

// Reads what lies between the % and the letter.
static const char *take_modifiers(struct planner *planner, const char *at,
                                  struct conversion *conversion) {
    for (; *at && strchr("#-.*hlLzZ0123456789", *at); at++) {
        bool precise = conversion->precision >= 0;
        int *number = precise ? &conversion->precision : &conversion->width;
        if (*at == '0' && !precise && !conversion->width)
            conversion->zeros = true;
        else if (isdigit((uint8_t)*at))
            *number = MIN(*number * 10 + *at - '0', PRINT_WIDTH_LIMIT);
        else if (*at == '*')
            *(precise ? &conversion->given_precision : &conversion->given_width) =
                take_argument(planner);
        else if (*at == '.')
            conversion->precision = 0;
        else if (*at == 'h')
            conversion->bits = conversion->bits == 16 ? 8 : 16;
        else if (*at == 'l' || *at == 'L') // perf reads only 32 bits for a z
            conversion->bits = 64;
        conversion->left |= *at == '-';
        conversion->alternate |= *at == '#';
    }
    return at;
}

static const char *take_conversion(struct planner *planner, const char *at) {
    struct conversion conversion = {.bits = 32, .precision = -1};
    at = take_modifiers(planner, at, &conversion);
    if (!*at) return at;
    conversion.letter = *at++;
    if (strchr("diuxXo", conversion.letter)) {
        conversion.kind = CONVERSION_NUMBER;
    } else if (conversion.letter == 's') {
        conversion.kind = CONVERSION_STRING;
    } else if (conversion.letter == 'p') {
        conversion.kind = CONVERSION_POINTER;
        size_t length = extension_length(at);
        memcpy(conversion.extension, at, length);
        at += length;
    } else { // perf marks a letter that it does not know, and leaves the argument for the next
        char mark[] = {'>', conversion.letter, '<'};
        text_append_printable(&planner->literal, mark, sizeof mark);
        return at;
    }
    conversion.argument = take_argument(planner);
    add_step(planner, conversion);
    return at;
}

static void plan_format(struct planner *planner, const char *at) {
    while (*at && !planner->compiler.failed) {
        size_t length = strcspn(at, "%\\\n\t");
        text_append_printable(&planner->literal, at, length);
        at += length;
        if (*at == '\n' || *at == '\t') {
            buffer_append_byte(&planner->literal, *at++);
            continue;
        }
        if (!at[0] || !at[1]) break;
        if (at[0] == '%' && at[1] != '%') {
            at = take_conversion(planner, at + 1);
            continue;
        }
        if (at[1] == 'n' || at[1] == 't')
            buffer_append_byte(&planner->literal, at[1] == 'n' ? '\n' : '\t');
        else
            text_append_printable(&planner->literal, at[1] == 'r' ? "\r" : at + 1, 1);
        at += 2;
    }
}

static void plan_field(struct planner *planner, const struct tep_format_field *field) {
    buffer_append_byte(&planner->literal, ' ');
    text_append_printable(&planner->literal, field->name, strlen(field->name));
    buffer_append_byte(&planner->literal, '=');
    struct conversion conversion = {.kind = CONVERSION_NUMBER, .letter = 'u', .bits = 64};
    conversion.precision = -1;
    conversion.argument = expression_of_field(&planner->compiler, field->name);
    bool is_signed = field->flags & TEP_FIELD_IS_SIGNED;
    if (field->flags & TEP_FIELD_IS_ARRAY) {
        conversion.kind = CONVERSION_ARRAY;
        conversion.letter = field->flags & TEP_FIELD_IS_STRING ? 's' : 'x';
    } else if (field->flags & TEP_FIELD_IS_POINTER ||
               (field->flags & TEP_FIELD_IS_LONG && (!is_signed || field->size == 4))) {
        buffer_append_string(&planner->literal, "0x");
        conversion.letter = 'x';
    } else if (is_signed) {
        conversion.letter = 'd';
        conversion.width = field->size == 2 ? 2 : 0;
        if (field->size == 1 || field->size == 2 || field->size == 4)
            conversion.bits = (uint8_t)(8 * field->size);
    }
    add_step(planner, conversion);
}

static const struct print_step *plan(const struct tracepoint *tracepoint, struct arena *arena,
                                     bool by_format) {
    struct tep_event *event = tracepoint_parse(tracepoint, by_format);
    if (!event) return NULL;
    struct planner planner = {.compiler = {.tracepoint = tracepoint, .arena = arena},
                              .arguments = event->print_fmt.args};
    planner.link = &planner.first;
    if (by_format) {
        plan_format(&planner, event->print_fmt.format ? event->print_fmt.format : "");
    } else {
        buffer_append_string(&planner.literal, "[FAILED TO PARSE]");
        for (const struct tep_format_field *field = event->format.fields; field;
             field = field->next)
            plan_field(&planner, field);
    }
    if (planner.literal.length || !planner.first) add_step(&planner, (struct conversion){0});
    for (struct print_step *step = planner.first; step; step = step->next)
        step->room = planner.room - step->room;
    buffer_free(&planner.literal);
    tep_free(event->tep);
    return planner.compiler.failed ? NULL : planner.first;
}

const struct print_step *print_plan_compile(const struct tracepoint *tracepoint,
                                            struct arena *arena) {
    const struct print_step *first = plan(tracepoint, arena, true);
    return first ? first : plan(tracepoint, arena, false);
}
