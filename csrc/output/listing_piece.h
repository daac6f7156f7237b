// The pieces of a listing's lines that templates lack: text that is escaped for the format, and
// values with members. The state of each is the listing's `struct notation`.
#pragma once

#include "base/values.h"
#include "format/describe.h"
#include "output/line.h"

struct notation {
    perfclock_listing_options options;
    perfclock_line *frames; // of one piece, listing_write_frame
    perfclock_values values;
    struct buffer scratch;
};

// What `variant` means to listing_write_name and listing_write_count.
enum {
    LISTED_TYPE,
    LISTED_HOST,
    LISTED_EVENT,
    LISTED_COMM,
    LISTED_SYMBOL,
    LISTED_OBJECT,
    LISTED_ELAPSED,
    LISTED_PERIOD,
    LISTED_WEIGHT,
};

// What it means to listing_write_detail, besides an `enum sample_part`.
enum { LISTED_CLOCKS = SAMPLE_PART_COUNT, LISTED_FIELDS };

piece_writer listing_write_name, listing_write_count, listing_write_stack, listing_write_frame;
// A row may lack a detail, so in NDJSON this writes the comma and the key too.
piece_writer listing_write_detail;
// For CSV: the tracepoint field whose index is the variant.
piece_writer listing_write_field;
