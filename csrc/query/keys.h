// The values that samples are grouped by, as chains of interned cells. Starts as all zeros.
#pragma once

#include "base/buffer.h"
#include "base/names.h"

struct key {
    uint8_t source; // see keys.c
    char *field_name;
    const perfclock_event *field_event; // the event that `field` was last looked up in
    const perfclock_field *field;
    perfclock_zone *zone;
    int64_t step_ns, bucket_from_ns, bucket_to_ns;
};

struct keys {
    struct key items[PERFCLOCK_TALLY_KEYS];
    uint8_t count;
    bool of_frames, of_samples; // some key is
    bool failed;                // memory ran out, and some chain became 0; this stays set
    ARRAY(perfclock_cell) cells;
    struct map by_value; // -> cell
    struct names names;
    struct map by_name; // a recording's name -> ours
    struct buffer text;
};

// False if there are too many, or when out of memory.
bool keys_add(struct keys *keys, const char *name);
void keys_add_buckets(struct keys *keys, perfclock_zone *zone, int64_t step_ns);
void keys_free(struct keys *keys);

// Each gives the first cell of a chain. Equal values give the same cell.
uint32_t keys_of_event(struct keys *keys, const perfclock_event *event);
uint32_t keys_of_sample(struct keys *keys, uint32_t event_cell, const perfclock_row *row);
uint32_t keys_of_frame(struct keys *keys, const perfclock_frame *frame);
