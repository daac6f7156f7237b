// Between a recording and its library of objects.
#pragma once

#include "perfclock.h"

// Tells the library what only a surveyed recording knows: its end, its clock, and the symbols that
// it carries.
void recording_brief_library(perfclock_recording *recording);
