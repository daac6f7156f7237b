// Text that was written once and is copied from then on. Copies go in whole units, so they need
// slack after them: MEMO_ROOM bytes are enough for any one.
#pragma once

#include "base/map.h"
#include "base/text.h"

enum { MEMO_UNIT = 96, MEMO_LONGEST = 4000, MEMO_ROOM = MEMO_LONGEST + MEMO_UNIT };

// Texts by two words that they depend on. Starts as all zeros, and starts again when it is large.
struct memo {
    struct map places; // -> the offset in `texts` << 32 | the length
    struct buffer texts;
};

void memo_free(struct memo *memo);
// Whether it is well short of starting again.
bool memo_has_room(const struct memo *memo);
void memo_keep(struct memo *memo, uint64_t first, uint64_t second, const char *text, size_t length);

// Copies a text to `out` and returns its end; NULL if it is not known.
ALWAYS_INLINE char *memo_copy(const struct memo *memo, uint64_t first, uint64_t second, char *out) {
    const struct map_slot *slot = map_find(&memo->places, first, second);
    if (UNLIKELY(!slot)) return NULL;
    size_t length = (uint32_t)slot->number;
    const char *text = memo->texts.data + (slot->number >> 32);
    memcpy(out, text, MEMO_UNIT);
    for (size_t at = MEMO_UNIT; UNLIKELY(at < length); at += MEMO_UNIT)
        memcpy(out + at, text + at, MEMO_UNIT);
    return out + length;
}

// Starts to load a text into the processor's cache. It looks only where the key would first be,
// since a wrong guess costs less than a branch that is hard to predict.
ALWAYS_INLINE void memo_prefetch(const struct memo *memo, uint64_t first, uint64_t second) {
    if (!memo->places.count) return;
    const char *text = memo->texts.data + (map_home(&memo->places, first, second)->number >> 32);
    prefetch(text);
    prefetch(text + MEMO_UNIT / 2);
    prefetch(text + MEMO_UNIT - 1);
}

// The text of a time during one second, around the place of its decimals. Starts as all zeros, but
// for how many decimals there are.
struct second_memo {
    uint64_t start_ns, span_ns; // the span is a second, or 0 until there is a text
    uint8_t decimals, before_length, after_length;
    char before[48], after[32];
};

// Keeps the text of a time above zero, if it is plain where its decimals are.
void second_memo_keep(struct second_memo *memo, int64_t ns, const char *text, size_t length);

// As memo_copy. A time of 0 is never known.
ALWAYS_INLINE char *second_memo_copy(const struct second_memo *memo, int64_t ns, char *out) {
    uint64_t fraction = (uint64_t)ns - memo->start_ns;
    if (UNLIKELY(!ns || fraction >= memo->span_ns)) return NULL;
    char *digits = out + memo->before_length, *after = digits + memo->decimals;
    char *end = after + memo->after_length;
    memcpy(out, memo->before, sizeof memo->before);
    text_nine_digits(digits, (uint32_t)fraction);
    memcpy(after, memo->after, sizeof memo->after);
    return end;
}
