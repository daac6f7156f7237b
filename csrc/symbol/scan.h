// Reading the numbers in text files of symbols.
#pragma once

#include <ctype.h>
#include <stdint.h>

// Reads the hexadecimal digits at `at`, if any, and returns where they end.
static inline const char *scan_hexadecimal(const char *at, const char *end, uint64_t *value) {
    for (*value = 0; at < end && isxdigit((unsigned char)*at); at++)
        *value = *value << 4 | (uint64_t)(*at <= '9' ? *at - '0' : (*at & 7) + 9);
    return at;
}
