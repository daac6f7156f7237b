// The names of the registers in a sample.
#pragma once

#include "format/catalog.h"

struct register_names {
    const char *const *names; // by bit of the attr's mask, in lower case
    unsigned count;           // 0 for an architecture that is unknown here
    bool capitals;            // perf prints them in upper case
};

// Those of the recording's architecture, or of this machine's if it does not say.
struct register_names register_names_of(const struct catalog *catalog);

static inline const char *register_name(const struct register_names *names, unsigned bit) {
    return bit < names->count ? names->names[bit] : NULL;
}
