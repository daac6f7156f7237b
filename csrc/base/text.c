#include "base/text.h"

#include <endian.h>
#include <stdio.h>

// clang-format off
#define TEN(prefix) prefix "0", prefix "1", prefix "2", prefix "3", prefix "4", \
                    prefix "5", prefix "6", prefix "7", prefix "8", prefix "9"
#define HUNDRED(prefix) TEN(prefix "0"), TEN(prefix "1"), TEN(prefix "2"), TEN(prefix "3"), \
                        TEN(prefix "4"), TEN(prefix "5"), TEN(prefix "6"), TEN(prefix "7"), \
                        TEN(prefix "8"), TEN(prefix "9")
const char text_digit_triples[1000][4] = {
    HUNDRED("0"), HUNDRED("1"), HUNDRED("2"), HUNDRED("3"), HUNDRED("4"),
    HUNDRED("5"), HUNDRED("6"), HUNDRED("7"), HUNDRED("8"), HUNDRED("9"),
};
// clang-format on

char *text_unsigned(char *out, uint64_t value) {
    uint16_t triples[7];
    size_t count = 0;
    for (; value >= 1000; value /= 1000) triples[count++] = value % 1000;
    size_t zeros = (size_t)(value < 100) + (value < 10);
    memcpy(out, (const char *)text_digit_triples + 4 * value + zeros, 4);
    for (out += 3 - zeros; count; out += 3) memcpy(out, text_digit_triples[triples[--count]], 4);
    return out;
}

// Writes a minus if need be, and returns the magnitude.
static uint64_t write_sign(char **out, int64_t value) {
    if (value >= 0) return (uint64_t)value;
    *(*out)++ = '-';
    return -(uint64_t)value;
}

char *text_signed(char *out, int64_t value) {
    uint64_t magnitude = write_sign(&out, value);
    return text_unsigned(out, magnitude);
}

char *text_seconds(char *out, int64_t ns) {
    uint64_t magnitude = write_sign(&out, ns);
    out = text_unsigned(out, magnitude / NS_PER_SECOND);
    *out++ = '.';
    return text_nine_digits(out, magnitude % NS_PER_SECOND);
}

// Eight digits at once: each nibble is spread to a byte, and those above nine gain the way to 'a'.
static uint64_t eight_digits(uint32_t value) {
    uint64_t spread = value;
    spread = (spread | spread << 16) & UINT64_C(0x0000ffff0000ffff);
    spread = (spread | spread << 8) & UINT64_C(0x00ff00ff00ff00ff);
    spread = (spread | spread << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    const uint64_t each = UINT64_C(0x0101010101010101);
    return htobe64(spread + '0' * each + ((spread + 6 * each) >> 4 & each) * ('a' - '9' - 1));
}

char *text_hexadecimal(char *out, uint64_t value) {
    int zeros = __builtin_clzll(value | 1) / 4;
    value <<= 4 * zeros;
    uint64_t digits[2] = {eight_digits((uint32_t)(value >> 32)), eight_digits((uint32_t)value)};
    memcpy(out, digits, sizeof digits);
    return out + 16 - zeros;
}

// The ranges are those of RFC 3629, section 4.
size_t text_character_length(const char *text, size_t length) {
    const uint8_t *bytes = (const uint8_t *)text;
    uint8_t lead = bytes[0];
    if (lead < 0x80) return 1;
    size_t size = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    if (lead < 0xc2 || lead > 0xf4 || size > length) return 0;
    uint8_t lowest = lead == 0xe0 ? 0xa0 : lead == 0xf0 ? 0x90 : 0x80;
    uint8_t highest = lead == 0xed ? 0x9f : lead == 0xf4 ? 0x8f : 0xbf;
    if (bytes[1] < lowest || bytes[1] > highest) return 0;
    for (size_t index = 2; index < size; index++)
        if ((bytes[index] & 0xc0) != 0x80) return 0;
    return size;
}

// Whether a valid character is a C0 or C1 control, or DEL.
static bool is_control(const char *character) {
    const uint8_t *bytes = (const uint8_t *)character;
    return bytes[0] < 0x20 || bytes[0] == 0x7f || (bytes[0] == 0xc2 && bytes[1] < 0xa0);
}

size_t text_printable_prefix(const char *text, size_t length) {
    size_t at = 0;
    while (at < length) {
        size_t size = text_character_length(text + at, length - at);
        if (!size || is_control(text + at)) break;
        at += size;
    }
    return at;
}

bool text_looks_plain(const char *text, size_t length) {
    for (size_t at = 0; at < length; at++)
        if ((uint8_t)text[at] < 0x20 && (!text[at] || !strchr("\t\n\f\r\033", text[at])))
            return false;
    return true;
}

size_t perfclock_text_escape(const char *text, size_t length, bool controls, char *out) {
    char *end = out;
    for (size_t at = 0; at < length;) {
        size_t size = text_character_length(text + at, length - at);
        if (size && !(controls && is_control(text + at))) {
            for (; size; size--) *end++ = text[at++];
        } else {
            end += sprintf(end, "\\x%02x", (uint8_t)text[at++]);
        }
    }
    return (size_t)(end - out);
}

void text_append_printable(struct buffer *buffer, const char *text, size_t length) {
    char *room = buffer_reserve(buffer, 4 * length + 1);
    if (room) buffer->length += perfclock_text_escape(text, length, true, room);
}

void text_append_json(struct buffer *buffer, const char *text, size_t length) {
    buffer_append_byte(buffer, '"');
    size_t copied = 0;
    for (size_t at = 0; at < length;) {
        char lead = text[at];
        size_t size = text_character_length(text + at, length - at);
        if (size && !is_control(text + at) && lead != '"' && lead != '\\' && lead != '<') {
            at += size;
            continue;
        }
        buffer_append(buffer, text + copied, at - copied);
        if (lead == '"' || lead == '\\')
            buffer_printf(buffer, "\\%c", lead);
        else // the last byte of a control character or of `<` is its code point
            buffer_printf(buffer, "\\u%04x", size ? (uint8_t)text[at + size - 1] : 0xfffd);
        copied = at += MAX(size, 1);
    }
    buffer_append(buffer, text + copied, length - copied);
    buffer_append_byte(buffer, '"');
}
