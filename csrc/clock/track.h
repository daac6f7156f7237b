// Follows one clock through the readings that a recording holds, and learns from them how much it
// drifts, which is what tells a step from a slope.
#pragma once

#include "clock/model.h"

struct track_reading {
    struct clock_pair pair;
    bool after_step; // the clock is known to have been set just before
};

// Starts as all zeros, but for the first two members.
struct clock_track {
    uint32_t drift_ppm; // what is expected; the readings may show more
    bool counts_ticks;  // its rate is not known beforehand
    ARRAY(struct track_reading) waiting;
    struct clock_model *model; // NULL until clock_track_settle has had enough readings
};

// These fail only when out of memory.
bool clock_track_add(struct clock_track *track, struct track_reading reading);
// Makes the model, if it can. Later readings go straight into it.
bool clock_track_settle(struct clock_track *track);
void clock_track_free(struct clock_track *track);
