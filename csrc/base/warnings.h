// What was skipped or guessed, for the user to read. Starts as all zeros, and may be used from
// several threads.
#pragma once

#include "base/error.h"
#include "base/names.h"

enum { WARNINGS_LIMIT = 200 };

struct warnings {
    pthread_mutex_t lock;
    struct names texts;
    const perfclock_name *items[WARNINGS_LIMIT];
    uint32_t count;
};

// Adds one sentence, unless it is there already. The last one that fits says that more were left
// out.
PRINTF_LIKE(2) void warnings_add(struct warnings *warnings, const char *format, ...);
// The warning at `index`, counting from 0, or NULL.
const char *warnings_get(struct warnings *warnings, uint32_t index);
void warnings_free(struct warnings *warnings);
