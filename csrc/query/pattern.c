// Names as filters match them.
#include "base/text.h"

static size_t character_size(const char *text, size_t length) {
    size_t size = text_character_length(text, length);
    return size ? size : 1;
}

// On a mismatch only the latest `*` need take one more character, so the cost is at most the
// product of the two lengths.
bool perfclock_pattern_matches(const char *pattern, const char *text, size_t length) {
    const char *after_star = NULL;
    size_t at = 0, star_at = 0;
    while (at < length) {
        bool escaped = pattern[0] == '\\' && pattern[1];
        if (*pattern == '*') {
            after_star = ++pattern;
            star_at = at;
        } else if (*pattern == '?') {
            pattern++;
            at += character_size(text + at, length - at);
        } else if (*pattern && pattern[escaped] == text[at]) {
            pattern += 1 + escaped;
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = star_at += character_size(text + star_at, length - star_at);
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}
