// Understanding a time zone's name as people type it.
#pragma once

#include "base/error.h"

#include <limits.h>

struct zone_name {
    bool fixed;        // one offset for all time
    int32_t offset;    // if fixed: seconds east of UTC
    bool has_tz;       // otherwise: whether TZ is set to select the zone,
    char tz[PATH_MAX]; // and to what
};

// `text` is as for perfclock_zone_new.
bool zone_name_resolve(const char *text, struct zone_name *name, perfclock_error *error);
