// Which rows a user asked for.
#pragma once

#include "perfclock.h"

// Whether a row passes, as it would in a feed of PERFCLOCK_WANT_RECORDS.
bool filter_passes(perfclock_filter *filter, const perfclock_row *row);
