// Spare processors survey the later portions of a large file.
//
// Nothing marks where a record begins, so a scout starts at a guess. Its findings count only if the
// walk from the front arrives at that very byte. It stops at damage and at any record that may
// change the meaning of others, and the walk goes on from there.
#pragma once

#include "stream/walk.h"

// Starts as all zeros.
struct scouts {
    struct scout *items;
    size_t count, met;
    bool sent;
};

// Hears of each record before the walk takes it. The first sample sends the scouts out.
void scouts_foresee(struct scouts *scouts, struct walk *walk, const struct record *record);
// If the walk has come to where a scout began, moves it on to where that one stopped. False, with
// the cause in `error`, when out of memory.
bool scouts_meet(struct scouts *scouts, struct walk *walk, struct survey *survey,
                 perfclock_error *error);
// Stops those that are still out, and frees them all.
void scouts_dismiss(struct scouts *scouts, struct walk *walk);
