// Events as users see them: an attr with its names.
#pragma once

#include "perfclock.h"

// Makes an event of each attr that has none yet.
bool events_update(perfclock_recording *recording, perfclock_error *error);
