// The engine behind templates, the time history and `script`: a line is a list of pieces.
//
// Each piece says what its text depends on. Neighbours that depend only on the thread, or only on
// an address, are written once and copied from then on, so that a usual line costs its times and
// two lookups.
#pragma once

#include "base/buffer.h"
#include "stream/frames.h"

enum scope {
    SCOPE_CONSTANT,
    SCOPE_TASK,  // the row's event, type, comm, pid, tid and cpu
    SCOPE_CODE,  // the frame of the sample's own address
    SCOPE_FRAME, // a frame of its stack; the line is repeated for each
    SCOPE_WALL,  // the second of the row's wall time, and after a '.' some `decimals` of it, cut
    SCOPE_TIME,  // the same for its event time
    SCOPE_ROW,   // anything about the row
};

struct piece;
// Appends the piece's text, unpadded. `frame` is set in SCOPE_CODE and SCOPE_FRAME, unless the row
// has none.
typedef void piece_writer(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out);

struct piece {
    piece_writer *write;
    enum scope scope;
    perfclock_style style; // the line pads; the rest is the writer's to heed
    bool pads_bytes;       // as printf does, rather than characters
    uint8_t decimals;
    perfclock_zone *zone; // the line's
    int variant;          // these are the writer's own
    void *state;
    void (*free_state)(void *state);
};

// Takes the piece's state over. False when out of memory.
bool line_add(perfclock_line *line, struct piece piece);
// Writes at most this many addresses of a stack.
void line_limit_depth(perfclock_line *line, size_t depth);

// Appends the line once, or if it has a SCOPE_FRAME piece, once for each frame.
void line_write(perfclock_line *line, const perfclock_row *row, struct buffer *out);

// Starts to load what the rows a little after this one will need. `rows_left` counts this one.
void line_look_ahead(const perfclock_line *line, const perfclock_row *row, size_t rows_left);

// Writes the buffer to a FILE and empties it. On failure, errno says why.
bool output_flush(struct buffer *buffer, void *file);
enum { OUTPUT_FLUSH_SIZE = 65536 };
