// What a view selects, for consumers that are fed every row and choose for themselves.
#pragma once

#include "perfclock.h"

// Whether a row passes the filters; and whether it also lies in the window.
bool input_filters_pass(const perfclock_input *input, const perfclock_row *row);
bool input_selects(const perfclock_input *input, const perfclock_row *row);
// The window on the event clock, half-open. 0 and UINT64_MAX leave an end open.
void input_window(const perfclock_input *input, uint64_t *from_ns, uint64_t *to_ns);
