// Filling in a perfclock_error. Both calls return false, so `return error_set(...)` reads well.
#pragma once

#include "perfclock.h"

#define PRINTF_LIKE(position) __attribute__((format(printf, position, (position) + 1)))

// As printf; `%m` gives errno's text.
PRINTF_LIKE(2) bool error_set(perfclock_error *error, const char *format, ...);
bool error_out_of_memory(perfclock_error *error);
