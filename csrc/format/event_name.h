// What to call an event that its recording does not name.
#pragma once

#include "base/buffer.h"
#include "format/attr.h"

// Appends the name that perf would make up, such as "cycles:ppH" or "raw 0x1a8:u".
void event_name_append(const struct attr *attr, struct buffer *out);
