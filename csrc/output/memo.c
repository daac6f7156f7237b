#include "output/memo.h"

enum { TEXTS_LIMIT = 65000, BYTES_LIMIT = 8 << 20 };

void memo_free(struct memo *memo) {
    map_free(&memo->places);
    buffer_free(&memo->texts);
}

bool memo_has_room(const struct memo *memo) {
    return memo->places.count < TEXTS_LIMIT * 3 / 4 && memo->texts.length < BYTES_LIMIT * 3 / 4;
}

void memo_keep(struct memo *memo, uint64_t first, uint64_t second, const char *text,
               size_t length) {
    struct buffer *texts = &memo->texts;
    if (memo->places.count >= TEXTS_LIMIT || texts->length >= BYTES_LIMIT) {
        map_clear(&memo->places);
        texts->length = 0;
    }
    char *room = length <= MEMO_LONGEST ? buffer_reserve(texts, length + MEMO_UNIT) : NULL;
    struct map_slot *slot = room ? map_insert(&memo->places, first, second) : NULL;
    if (!slot) return;
    slot->number = (uint64_t)texts->length << 32 | length;
    buffer_commit(texts, mempcpy(room, text, length));
}

void second_memo_keep(struct second_memo *memo, int64_t ns, const char *text, size_t length) {
    char sought[TEXT_NUMBER_ROOM] = ".";
    text_nine_digits(sought + 1, (uint32_t)(ns % NS_PER_SECOND));
    size_t size = 1U + memo->decimals;
    const char *dot = memmem(text, length, sought, size);
    size_t before = dot ? (size_t)(dot + 1 - text) : 0, after = length - before - memo->decimals;
    if (!dot || before > sizeof memo->before || after > sizeof memo->after ||
        memmem(dot + 1, length - before, sought, size))
        return;
    memo->start_ns = (uint64_t)(ns - ns % NS_PER_SECOND);
    memo->span_ns = NS_PER_SECOND;
    memo->before_length = (uint8_t)before;
    memo->after_length = (uint8_t)after;
    memcpy(memo->before, text, before);
    memcpy(memo->after, dot + size, after);
}
