// Wall times as text of the user's choosing.
#pragma once

#include "base/buffer.h"
#include "base/cursor.h"

struct time_format;

// `pattern` has strftime's codes, always in the C locale; %:z for an offset with a colon; and %N or
// %1N to %9N for the digits after the second, cut and not rounded. An unknown code is an error.
struct time_format *time_format_new(struct text pattern, perfclock_error *error);
void time_format_free(struct time_format *format);

// Cheap while calls stay within one second. The zone may differ from call to call.
void time_format_append(struct time_format *format, perfclock_zone *zone, int64_t wall_ns,
                        struct buffer *out);
