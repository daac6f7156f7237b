// Describes a capture, and the machine that it runs on, for the start of its files.
#pragma once

#include "capture/event_set.h"
#include "format/prologue.h"

// Fills in everything but CLOCK_DATA, which depends on where a file begins.
bool description_build(struct prologue *prologue, const perfclock_capture_request *request,
                       const struct event_set *events, perfclock_error *error);
