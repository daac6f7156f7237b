// Measures the clock that the kernel stamps records with against one that this process can read.
//
// The calling thread renames itself, to the name that it has, between two clock readings, and
// private events report the kernel's time of that. It needs no privilege.
#pragma once

#include "base/error.h"
#include "clock/snapshot.h"

// Fills in `result` for the event clock `id`, a POSIX clock or CLOCK_ID_PERF, in terms of the POSIX
// clock `base`. Good to about 300 ns, which `result->error_ns` bounds. On failure errno says why.
bool calibration_measure(clockid_t id, clockid_t base, struct event_clock *result,
                         perfclock_error *error);
