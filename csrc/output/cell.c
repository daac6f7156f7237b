#include "output/cell.h"

#include "base/text.h"

static void append_number(struct buffer *out, perfclock_value_kind kind, uint64_t number) {
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM);
    if (!room) return;
    buffer_commit(out, kind == PERFCLOCK_VALUE_UNSIGNED ? text_unsigned(room, number)
                       : kind == PERFCLOCK_VALUE_SIGNED
                           ? text_signed(room, (int64_t)number)
                           : room + perfclock_address_text(number, room));
}

static bool is_exact_in_json(const perfclock_value *value) {
    if (value->kind == PERFCLOCK_VALUE_UNSIGNED) return value->number <= JSON_EXACT_LIMIT;
    return value->kind == PERFCLOCK_VALUE_SIGNED &&
           value->number + JSON_EXACT_LIMIT <= 2 * JSON_EXACT_LIMIT;
}

static const perfclock_value *json_append_members(struct buffer *out,
                                                  const perfclock_value *value) {
    bool list = value->kind == PERFCLOCK_VALUE_LIST;
    const perfclock_value *first = ++value;
    buffer_append_byte(out, list ? '[' : '{');
    while (value->kind != PERFCLOCK_VALUE_END) {
        if (value != first) buffer_append_byte(out, ',');
        if (!list) {
            text_append_json(out, value->key, strlen(value->key));
            buffer_append_byte(out, ':');
        }
        value = json_append_value(out, value);
    }
    buffer_append_byte(out, list ? ']' : '}');
    return value + 1;
}

const perfclock_value *json_append_value(struct buffer *out, const perfclock_value *value) {
    if (value->kind >= PERFCLOCK_VALUE_TABLE) return json_append_members(out, value);
    if (value->kind == PERFCLOCK_VALUE_TEXT) {
        text_append_json(out, value->text, value->number);
    } else if (value->kind == PERFCLOCK_VALUE_BOOLEAN) {
        buffer_append_string(out, value->number ? "true" : "false");
    } else if (is_exact_in_json(value)) {
        append_number(out, value->kind, value->number);
    } else {
        buffer_append_byte(out, '"');
        append_number(out, PERFCLOCK_VALUE_ADDRESS, value->number);
        buffer_append_byte(out, '"');
    }
    return value + 1;
}

void csv_append_within_quotes(struct buffer *out, const char *text, size_t length) {
    for (const char *quote; length && (quote = memchr(text, '"', length)); text = quote + 1) {
        text_append_printable(out, text, (size_t)(quote - text));
        buffer_append(out, "\"\"", 2);
        length -= (size_t)(quote + 1 - text);
    }
    text_append_printable(out, text, length);
}

// Spreadsheets may trim spaces first, and East Asian ones also take the full-width signs.
static bool is_formula(const char *text, const char *end) {
    static const char wide_signs[][4] = {"\uff1d", "\uff0b", "\uff0d", "\uff20"};
    while (text < end && *text == ' ') text++;
    for (size_t index = 0; end - text >= 3 && index < LENGTH_OF(wide_signs); index++)
        if (memcmp(text, wide_signs[index], 3) == 0) return true;
    return text < end && (*text == '=' || *text == '+' || *text == '-' || *text == '@');
}

void csv_defuse(struct buffer *out, size_t start) {
    char *end = buffer_reserve(out, 1);
    if (!end || !is_formula(out->data + start, end)) return;
    memmove(out->data + start + 1, out->data + start, out->length++ - start);
    out->data[start] = '\'';
}

void csv_append_text(struct buffer *out, const char *text, size_t length) {
    // Some readers split at semicolons too.
    bool quoted = false;
    for (size_t at = 0; at < length; at++)
        quoted |= text[at] == ',' || text[at] == '"' || text[at] == ';';
    if (quoted) buffer_append_byte(out, '"');
    size_t start = out->length;
    csv_append_within_quotes(out, text, length);
    csv_defuse(out, start);
    if (quoted) buffer_append_byte(out, '"');
}

void csv_append_value(struct buffer *out, const perfclock_value *value, struct buffer *scratch) {
    if (value->kind == PERFCLOCK_VALUE_TEXT)
        return csv_append_text(out, value->text, value->number);
    if (value->kind <= PERFCLOCK_VALUE_ADDRESS)
        return append_number(out, value->kind, value->number);
    scratch->length = 0;
    json_append_value(scratch, value);
    out->failed |= scratch->failed;
    csv_append_text(out, scratch->data, scratch->length);
}
