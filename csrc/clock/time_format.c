#include "clock/time_format.h"

#include "base/text.h"
#include "clock/zone.h"

#include <locale.h>
#include <stdlib.h>

enum { CODE_ROOM = 8, EXPANSION_ROOM = 128 };

enum part_kind { PART_LITERAL, PART_STRFTIME, PART_FRACTION, PART_UNIX, PART_COLON_OFFSET };

struct part {
    enum part_kind kind;
    char code[CODE_ROOM]; // the literal byte, or the code for strftime
    size_t digits;        // of a fraction
};

// Where a fraction's digits go in the text of a second.
struct fraction {
    size_t position, digits;
};

struct time_format {
    ARRAY(struct part) parts;
    ARRAY(struct fraction) fractions;
    locale_t locale;
    // The text of one second under one rule.
    struct buffer text;
    int64_t second;
    struct zone_rule rule;
};

// Reads the code at the start of `rest`: %, flags and a width, a modifier, a letter. Returns its
// length, or 0 if it is not a code.
static size_t parse_code(struct text rest, struct part *part) {
    char *code = memcpy(part->code, rest.start, MIN(rest.length, CODE_ROOM - 1));
    size_t flags = strspn(code + 1, "_-0^#");
    size_t width = strspn(code + 1 + flags, "0123456789");
    size_t length = 1 + flags + width;
    length += code[length] && strchr("EO:", code[length]);
    char letter = code[length++];
    if (!letter || width > 2) return 0;
    code[length] = '\0';
    if (letter == 'N') {
        part->kind = PART_FRACTION;
        part->digits = width ? (size_t)(code[1] - '0') : 9;
        return !flags && width < 2 && length == 2 + width ? length : 0;
    }
    part->kind = strcmp(code, "%s") == 0    ? PART_UNIX
                 : strcmp(code, "%:z") == 0 ? PART_COLON_OFFSET
                                            : PART_STRFTIME;
    if (part->kind != PART_STRFTIME) return length;
    bool known = strchr("aAbBcCdDeFgGhHIjklmMnpPrRStTuUVwWxXyYzZ%", letter) && !strchr(code, ':');
    return known ? length : 0;
}

static bool parse_pattern(struct time_format *format, struct text rest, perfclock_error *error) {
    while (rest.length) {
        struct part part = {PART_LITERAL, {*rest.start}, 0};
        size_t length = *rest.start == '%' ? parse_code(rest, &part) : 1;
        if (!length)
            return error_set(error,
                             "unknown time code '%s'; use strftime's codes, %%N or %%1N to %%9N "
                             "for parts of a second, and %%%% for a percent sign",
                             part.code);
        if (!ARRAY_PUSH(&format->parts, part) ||
            (part.digits && !ARRAY_PUSH(&format->fractions, (struct fraction){0, part.digits})))
            return error_out_of_memory(error);
        rest = (struct text){rest.start + length, rest.length - length};
    }
    return true;
}

struct time_format *time_format_new(struct text pattern, perfclock_error *error) {
    struct time_format *format = calloc(1, sizeof *format);
    if (format) {
        format->second = INT64_MIN;
        format->locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    }
    if (format && format->locale ? parse_pattern(format, pattern, error)
                                 : error_out_of_memory(error))
        return format;
    time_format_free(format);
    return NULL;
}

void time_format_free(struct time_format *format) {
    if (!format) return;
    if (format->locale) freelocale(format->locale);
    free(format->parts.items);
    free(format->fractions.items);
    buffer_free(&format->text);
    free(format);
}

static char *write_part(const struct time_format *format, const struct part *part,
                        const struct tm *fields, char *out) {
    switch (part->kind) {
    case PART_LITERAL: return mempcpy(out, part->code, 1);
    case PART_FRACTION: return mempcpy(out, "000000000", part->digits);
    case PART_UNIX: return text_signed(out, format->second);
    case PART_COLON_OFFSET: return zone_write_offset(out, format->rule.offset, true);
    default: return out + strftime_l(out, EXPANSION_ROOM, part->code, fields, format->locale);
    }
}

static void prepare_second(struct time_format *format) {
    time_t local = format->second + format->rule.offset;
    struct tm fields;
    gmtime_r(&local, &fields);
    fields.tm_gmtoff = format->rule.offset;
    fields.tm_zone = format->rule.abbreviation;
    format->text.length = 0;
    struct fraction *fraction = format->fractions.items;
    ARRAY_EACH (part, &format->parts) {
        char *room = buffer_reserve(&format->text, EXPANSION_ROOM);
        if (!room) return;
        if (part->digits) (fraction++)->position = format->text.length;
        buffer_commit(&format->text, write_part(format, part, &fields, room));
    }
}

void time_format_append(struct time_format *format, perfclock_zone *zone, int64_t wall_ns,
                        struct buffer *out) {
    uint32_t fraction_ns;
    int64_t second = wall_split(wall_ns, &fraction_ns);
    const struct zone_rule *rule = zone_rule_at(zone, second);
    if (UNLIKELY(second != format->second || memcmp(rule, &format->rule, sizeof *rule) != 0)) {
        format->second = second;
        format->rule = *rule;
        prepare_second(format);
    }
    size_t start = out->length;
    buffer_append(out, format->text.data, format->text.length);
    out->failed |= format->text.failed;
    if (UNLIKELY(out->failed)) return;
    char digits[TEXT_NUMBER_ROOM];
    text_nine_digits(digits, fraction_ns);
    ARRAY_EACH (fraction, &format->fractions)
        memcpy(out->data + start + fraction->position, digits, fraction->digits);
}
