// Numbers as text, and users' text made safe to show.
#pragma once

#include "base/buffer.h"

// These write at `out`, without a NUL, and return the end. Each needs TEXT_NUMBER_ROOM bytes there.
enum { TEXT_NUMBER_ROOM = 32 };
char *text_unsigned(char *out, uint64_t value);
char *text_signed(char *out, int64_t value);
char *text_hexadecimal(char *out, uint64_t value); // lower case, without "0x"
char *text_seconds(char *out, int64_t ns);         // with nine decimals

// Exactly nine digits, with leading zeros, of a value below 10^9.
static inline char *text_nine_digits(char *out, uint32_t value) {
    extern const char text_digit_triples[1000][4];
    memcpy(out, text_digit_triples[value / 1000000], 4);
    memcpy(out + 3, text_digit_triples[value / 1000 % 1000], 4);
    memcpy(out + 6, text_digit_triples[value % 1000], 4);
    return out + 9;
}

// The length of the valid UTF-8 character at the start of a text that is not empty, or 0.
size_t text_character_length(const char *text, size_t length);
// How many leading bytes are valid UTF-8 that cannot drive a terminal or break a line.
size_t text_printable_prefix(const char *text, size_t length);
// Whether bytes could be the start of a text file: no control characters but spacing and escape.
bool text_looks_plain(const char *text, size_t length);
// Appends the text, with every other byte written as \xNN.
void text_append_printable(struct buffer *buffer, const char *text, size_t length);
// Appends a JSON string with its quotes. Invalid bytes become U+FFFD, and `<` is escaped so that
// the result is safe inside a page.
void text_append_json(struct buffer *buffer, const char *text, size_t length);

static inline void text_append_name(struct buffer *buffer, const perfclock_name *name) {
    if (LIKELY(name->printable))
        buffer_append(buffer, name->text, name->length);
    else
        text_append_printable(buffer, name->text, name->length);
}
