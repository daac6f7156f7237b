// A profile for the Firefox Profiler: firefox.c gathers it, and firefox_json.c writes it.
#pragma once

#include "output/profile.h"

// Times are wall times, or on the event clock if the first row has none.
struct firefox_sample {
    int64_t at_ns;
    uint32_t node;
    uint32_t cpu_us; // used since the track's previous sample
};

// There is one for each of the profile's tracks.
struct firefox_thread {
    ARRAY(struct firefox_sample) samples;
    uint64_t previous_ns, cpu_ns; // on the event clock; in all
    bool unordered;               // the wall clock went back
};

struct firefox_marker {
    int64_t at_ns;
    const perfclock_name *text;
    bool is_loss;
};

struct perfclock_firefox {
    struct profile profile;
    ARRAY(struct firefox_thread) threads;
    ARRAY(struct firefox_marker) markers;
    bool started, on_wall;
    int64_t earliest_ns, previous_ns;
};

// Whether an event's samples tell how much CPU time was used.
bool firefox_tells_cpu(const perfclock_event *event);
// Puts each thread's samples in order, and returns the usual time between samples.
uint64_t firefox_settle(perfclock_firefox *firefox);
