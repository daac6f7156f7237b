// Gives a slice the wall times that its view has, the user's offset included.
//
// Its header gets one pair of readings, which perf goes by; an estimate is noted there as one. Of
// the snapshots it gets those in its window, a few before, and one made for the window's end. A
// later one would say that the recording went on, with nothing happening.
#pragma once

#include "format/writer.h"
#include "stream/recording.h"

enum { SLICE_CLOCK_MARGIN = 4 };

// Starts as all zeros, but for the recording and the writer.
struct slice_clock {
    perfclock_recording *recording;
    struct writer *writer;
    struct clock_snapshot held[SLICE_CLOCK_MARGIN]; // the latest ones outside the window
    size_t held_count;
    uint64_t written_ns; // of the latest that was written
};

// Adds CLOCK_DATA, if the recording has wall times.
void slice_clock_describe(perfclock_recording *recording, const perfclock_scan *window,
                          struct prologue *prologue);
// Before any other record.
void slice_clock_begin(struct slice_clock *clock);
// Before rows that are in the window.
void slice_clock_enter(struct slice_clock *clock);
void slice_clock_add(struct slice_clock *clock, const struct record *snapshot, bool in_window);
// After the last row of a stay in the window, which lasted until `time_ns`.
void slice_clock_leave(struct slice_clock *clock, uint64_t time_ns);
// After the last row of all, of which the latest in the window was at `time_ns`.
void slice_clock_finish(struct slice_clock *clock, const perfclock_scan *window, uint64_t time_ns);
