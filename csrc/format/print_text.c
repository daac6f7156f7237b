#include "format/print_text.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

// One sample on its way to text.
struct printing {
    struct trace_printer *printer;
    const struct tracepoint *tracepoint;
    const struct cursor *raw;
    struct buffer *out;
};

static void append_hexadecimal(struct buffer *out, const char *prefix, uint64_t value) {
    char *room = buffer_reserve(out, 4 + TEXT_NUMBER_ROOM);
    if (room) buffer_commit(out, text_hexadecimal(stpcpy(room, prefix), value));
}

// Writes a number with any minus sign, and returns the end.
static inline char *write_number(const struct conversion *conversion, uint64_t value, char *at) {
    unsigned unused = 64U - conversion->bits;
    char letter = conversion->letter;
    if (letter == 'd' || letter == 'i')
        return text_signed(at, (int64_t)(value << unused) >> unused);
    value = value << unused >> unused;
    if (letter == 'x') return text_hexadecimal(at, value);
    if (letter == 'u') return text_unsigned(at, value);
    return at + sprintf(at, letter == 'o' ? "%" PRIo64 : "%" PRIX64, value);
}

static void print_number(const struct conversion *conversion, uint64_t value, struct buffer *out) {
    char text[TEXT_NUMBER_ROOM], *end = write_number(conversion, value, text);
    const char *digits = text + (*text == '-'), *prefix = *text == '-' ? "-" : "";
    bool zero = *digits == '0';
    int count = zero && conversion->precision == 0 ? 0 : (int)(end - digits);
    int zeros = MAX(conversion->precision - count, 0);
    if (conversion->alternate && !zero) {
        if (conversion->letter == 'x') prefix = "0x";
        if (conversion->letter == 'X') prefix = "0X";
        if (conversion->letter == 'o') zeros = MAX(zeros, 1);
    }
    int spaces = MAX(conversion->width - count - zeros - (int)strlen(prefix), 0);
    if (conversion->zeros && !conversion->left && conversion->precision < 0) {
        zeros += spaces;
        spaces = 0;
    }
    char *at = buffer_reserve(out, (size_t)(spaces + zeros) + 4 + TEXT_NUMBER_ROOM);
    if (!at) return;
    for (; !conversion->left && spaces; spaces--) *at++ = ' ';
    while (*prefix) *at++ = *prefix++;
    for (; zeros; zeros--) *at++ = '0';
    for (int index = 0; index < count; index++) *at++ = digits[index];
    for (; spaces; spaces--) *at++ = ' ';
    buffer_commit(out, at);
}

static void print_padded(const struct conversion *conversion, struct text text,
                         struct buffer *out) {
    if (conversion->precision >= 0) text.length = MIN(text.length, (size_t)conversion->precision);
    size_t spaces = (size_t)conversion->width - MIN((size_t)conversion->width, text.length);
    if (spaces && !conversion->left) buffer_repeat(out, ' ', spaces);
    text_append_printable(out, text.start, text.length);
    if (spaces && conversion->left) buffer_repeat(out, ' ', spaces);
}

// Each line is `0xaddress : "text"`. A slot points at the text, in a copy of them all.
static void read_strings(struct trace_printer *printer, struct text lines) {
    printer->strings_read = true;
    char *rest = arena_copy(&printer->arena, lines.start, lines.length);
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, &line, 16);
        if (strncmp(line, " : \"", 4) != 0) continue;
        char *text = line + 4, *end = text + strlen(text);
        if (end > text && end[-1] == '"') *--end = 0;
        if (end - text >= 2 && strcmp(end - 2, "\\n") == 0) end[-2] = 0;
        struct map_slot *slot = map_insert(&printer->strings, address, 0);
        if (slot) slot->pointer = text;
    }
}

// A pointer to constant text in the kernel.
static void print_kernel_string(struct printing *printing, uint64_t address) {
    struct trace_printer *printer = printing->printer;
    if (!printer->strings_read && printing->tracepoint->machine->printk_formats.length)
        read_strings(printer, printing->tracepoint->machine->printk_formats);
    const char *text = map_get(&printer->strings, address, 0);
    if (text)
        text_append_printable(printing->out, text, strlen(text));
    else
        append_hexadecimal(printing->out, "", address);
}

static void print_flags(struct printing *printing, const struct conversion *conversion,
                        const struct expression *flags) {
    uint64_t left = expression_number(flags->first, printing->raw);
    bool any = false;
    for (const struct label *label = flags->labels; label; label = label->next) {
        if (!left && (int64_t)label->value < 0) {
            print_padded(conversion, label->text, printing->out);
            break;
        }
        if ((int64_t)label->value <= 0 || (left & label->value) != label->value) continue;
        if (any) text_append_printable(printing->out, flags->text.start, flags->text.length);
        print_padded(conversion, label->text, printing->out);
        left &= ~label->value;
        any = true;
    }
    if (left && any) text_append_printable(printing->out, flags->text.start, flags->text.length);
    if (left) append_hexadecimal(printing->out, "0x", left);
}

static void print_enumerated(struct printing *printing, const struct conversion *conversion,
                             const struct expression *enumerated) {
    uint64_t value = expression_number(enumerated->first, printing->raw);
    const struct label *label = enumerated->labels;
    while (label && label->value != value) label = label->next;
    if (label)
        print_padded(conversion, label->text, printing->out);
    else
        append_hexadecimal(printing->out, "0x", value);
}

// The bytes of the field that an expression names; none if it names none.
static struct cursor bytes_of(const struct printing *printing, const struct expression *array) {
    return array->field.name ? field_bytes(&array->field, *printing->raw) : (struct cursor){0};
}

static void print_bytes(struct cursor bytes, uint64_t count, const char *between,
                        struct buffer *out) {
    for (uint64_t index = 0; index < count && cursor_left(&bytes); index++)
        buffer_printf(out, "%s%02x", index ? between : "", cursor_u8(&bytes));
}

static void print_integers(struct printing *printing, const struct expression *integers) {
    struct cursor bytes = bytes_of(printing, integers->first);
    uint64_t count = expression_number(integers->second, printing->raw);
    uint64_t size = expression_number(integers->third, printing->raw);
    count = size ? MIN(count, cursor_left(&bytes) / size) : 0;
    for (uint64_t index = 0; index < count; index++)
        buffer_printf(printing->out, "%s%" PRIu64, index ? " " : "",
                      raw_number(&bytes, index * size, size));
}

// The highest byte first, with a comma between groups of 32 bits.
static void print_bitmask(struct printing *printing, struct cursor bytes) {
    size_t size = cursor_left(&bytes);
    bool big_endian = printing->tracepoint->machine->big_endian;
    for (size_t index = 0; index < size; index++)
        buffer_printf(printing->out, "%s%02" PRIx64, index && index % 4 == 0 ? "," : "",
                      raw_number(&bytes, big_endian ? index : size - 1 - index, 1));
}

static void print_string(struct printing *printing, const struct conversion *conversion) {
    const struct expression *string = conversion->argument;
    while (string->kind == EXPRESSION_CHOICE)
        string = expression_number(string->first, printing->raw) ? string->second : string->third;
    struct cursor bytes = bytes_of(printing, string);
    switch (string->kind) {
    case EXPRESSION_CONSTANT: print_padded(conversion, string->text, printing->out); break;
    case EXPRESSION_FIELD:
        if (string->field.kind <= PERFCLOCK_FIELD_POINTER &&
            string->field.size == printing->tracepoint->machine->long_size) {
            print_kernel_string(printing, expression_number(string, printing->raw));
            break;
        }
        __attribute__((fallthrough));
    case EXPRESSION_STRING:
        print_padded(conversion, cursor_text(&bytes, cursor_left(&bytes)), printing->out);
        break;
    case EXPRESSION_FLAGS: print_flags(printing, conversion, string); break;
    case EXPRESSION_ENUMERATED: print_enumerated(printing, conversion, string); break;
    case EXPRESSION_HEX:
        print_bytes(bytes_of(printing, string->first),
                    expression_number(string->second, printing->raw), string->text.start,
                    printing->out);
        break;
    case EXPRESSION_INTEGERS: print_integers(printing, string); break;
    case EXPRESSION_BITMASK: print_bitmask(printing, bytes); break;
    default: break;
    }
}

static void print_function(struct printing *printing, uint64_t address, bool with_offset) {
    struct trace_printer *printer = printing->printer;
    uint64_t offset = 0;
    const perfclock_name *name = printer->find_function(printer->context, address, &offset);
    if (name) text_append_name(printing->out, name);
    if (!name || with_offset)
        append_hexadecimal(printing->out, name ? "+0x" : "0x", name ? offset : address);
}

static void print_pointer(struct printing *printing, const struct conversion *conversion) {
    const char *extension = conversion->extension;
    uint64_t address = expression_number(conversion->argument, printing->raw);
    if (!*extension && address) {
        append_hexadecimal(printing->out, "0x", address);
    } else if (!*extension) {
        buffer_append_string(printing->out, "(nil)");
    } else if (strchr("SsFf", *extension)) {
        print_function(printing, address, isupper(*extension));
    } else if (*extension == 'h') {
        const char *between = extension[1] == 'C'   ? ":"
                              : extension[1] == 'D' ? "-"
                              : extension[1] == 'N' ? ""
                                                    : " ";
        print_bytes(bytes_of(printing, conversion->argument),
                    conversion->given_width ? (uint64_t)conversion->width : UINT64_MAX, between,
                    printing->out);
    } else {
        print_pointee(extension, bytes_of(printing, conversion->argument), printing->out);
    }
}

static void print_array(struct printing *printing, const struct conversion *conversion) {
    struct cursor bytes = bytes_of(printing, conversion->argument), ahead = bytes;
    struct text text = cursor_text(&ahead, cursor_left(&ahead));
    bool readable = conversion->letter == 's';
    for (size_t index = 0; index < text.length; index++)
        readable &= (uint8_t)text.start[index] < 0x7f &&
                    (text.start[index] >= ' ' || isspace(text.start[index]));
    if (readable) {
        text_append_printable(printing->out, text.start, text.length);
        return;
    }
    buffer_append_string(printing->out, "ARRAY[");
    print_bytes(bytes, UINT64_MAX, ", ", printing->out);
    buffer_append_byte(printing->out, ']');
}

static void print_conversion(struct printing *printing, const struct conversion *conversion) {
    struct conversion sized;
    if (UNLIKELY(conversion->given_width || conversion->given_precision)) {
        sized = *conversion;
        if (sized.given_width) {
            int64_t width = (int32_t)expression_number(sized.given_width, printing->raw);
            sized.left |= width < 0;
            sized.width = (int)MIN(llabs(width), PRINT_WIDTH_LIMIT);
        }
        if (sized.given_precision) {
            int32_t precision = (int32_t)expression_number(sized.given_precision, printing->raw);
            sized.precision = MAX(MIN(precision, PRINT_WIDTH_LIMIT), -1);
        }
        conversion = &sized;
    }
    switch (conversion->kind) {
    case CONVERSION_NUMBER:
        print_number(conversion, expression_number(conversion->argument, printing->raw),
                     printing->out);
        break;
    case CONVERSION_STRING: print_string(printing, conversion); break;
    case CONVERSION_POINTER: print_pointer(printing, conversion); break;
    case CONVERSION_ARRAY: print_array(printing, conversion); break;
    case CONVERSION_NONE: break;
    }
}

// The usual case of %s: a short name in a field of its own, all printable ASCII. NULL for any
// other.
static inline char *write_name(const struct expression *string, const struct cursor *raw,
                               char *at) {
    const perfclock_field *field = &string->field;
    if (field->kind != PERFCLOCK_FIELD_TEXT ||
        (string->kind != EXPRESSION_FIELD && string->kind != EXPRESSION_STRING))
        return NULL;
    struct cursor bytes = field_bytes(field, *raw);
    if (cursor_left(&bytes) > TEXT_NUMBER_ROOM) return NULL;
    for (; bytes.at < bytes.end && *bytes.at; bytes.at++) {
        if (*bytes.at < ' ' || *bytes.at > '~') return NULL;
        *at++ = (char)*bytes.at;
    }
    return at;
}

static const struct print_step *plan_of(struct trace_printer *printer,
                                        const struct tracepoint *tracepoint) {
    const struct print_step *first = map_get(&printer->plans, (uintptr_t)tracepoint, 0);
    if (LIKELY(first)) return first;
    struct map_slot *slot = map_insert(&printer->plans, (uintptr_t)tracepoint, 0);
    return slot ? slot->pointer = (void *)print_plan_compile(tracepoint, &printer->arena) : NULL;
}

void trace_printer_append(struct trace_printer *printer, const struct tracepoint *tracepoint,
                          const struct cursor *raw, struct buffer *out) {
    const struct print_step *step = plan_of(printer, tracepoint);
    char *at = step ? buffer_reserve(out, step->room) : NULL;
    for (; at && step; step = step->next) {
        const struct conversion *conversion = &step->conversion;
        memcpy(at, step->literal.start, PRINT_LITERAL_SLACK);
        if (UNLIKELY(step->literal.length > PRINT_LITERAL_SLACK))
            memcpy(at, step->literal.start, step->literal.length);
        at += step->literal.length;
        char *end = NULL;
        if (LIKELY(conversion->plain && conversion->kind == CONVERSION_NUMBER))
            end = write_number(conversion, expression_number(conversion->argument, raw), at);
        else if (conversion->plain && conversion->kind == CONVERSION_STRING)
            end = write_name(conversion->argument, raw, at);
        if (!end) {
            buffer_commit(out, at);
            print_conversion(&(struct printing){printer, tracepoint, raw, out}, conversion);
            end = buffer_reserve(out, step->room);
        }
        at = end;
    }
    if (at)
        buffer_commit(out, at);
    else
        out->failed = true;
}

void trace_printer_free(struct trace_printer *printer) {
    map_free(&printer->plans);
    map_free(&printer->strings);
    arena_free(&printer->arena);
}
