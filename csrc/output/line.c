#include "output/line.h"

#include "output/memo.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// Literals are copied in whole units, and have that much slack after them.
enum { COPY_UNIT = 32 };
// How many rows ahead to ask for a slot of the memo; its text is asked for half as far ahead.
enum { LOOKAHEAD_ROWS = 16 };

// Neighbouring pieces of one scope, with the constants among them.
struct step {
    enum scope scope;
    size_t first, end;
    struct second_memo second;
};

struct perfclock_line {
    perfclock_zone *zone;
    bool hide_unresolved;
    size_t depth;
    ARRAY(struct piece) pieces;
    ARRAY(struct step) steps;
    bool per_frame;   // it has a SCOPE_FRAME piece
    bool frames_only; // and nothing else but constants
    struct memo memo;
    uint64_t own_address_salt; // of a step that is remembered for the sample's own address, or 0
    perfclock_line *below;
    struct buffer out;
};

// Keeps the memo's keys of different steps apart.
static uint64_t step_salt(const struct step *step) {
    return (uint64_t)(step->first + 1) << 32;
}

// ---- Building ----

perfclock_line *perfclock_line_new(perfclock_zone *zone, bool hide_unresolved) {
    perfclock_line *line = calloc(1, sizeof *line);
    if (line) *line = (perfclock_line){zone, hide_unresolved, SIZE_MAX, .frames_only = true};
    return line;
}

void perfclock_line_free(perfclock_line *line) {
    if (!line) return;
    ARRAY_EACH (piece, &line->pieces)
        if (piece->free_state) piece->free_state(piece->state);
    free(line->pieces.items);
    free(line->steps.items);
    memo_free(&line->memo);
    buffer_free(&line->out);
    perfclock_line_free(line->below);
    free(line);
}

// A step has only one time. A constant after a piece that is written afresh goes with what follows.
static bool step_takes(const struct step *step, enum scope scope, bool timed) {
    if (scope == SCOPE_CONSTANT) return step->scope != SCOPE_ROW;
    return step->scope == SCOPE_CONSTANT || (step->scope == scope && !timed);
}

bool line_add(perfclock_line *line, struct piece piece) {
    piece.zone = line->zone;
    if (!ARRAY_PUSH(&line->pieces, piece)) {
        if (piece.free_state) piece.free_state(piece.state);
        return false;
    }
    line->per_frame |= piece.scope == SCOPE_FRAME;
    line->frames_only &= piece.scope == SCOPE_FRAME || piece.scope == SCOPE_CONSTANT;
    size_t end = line->pieces.count;
    bool timed = piece.scope == SCOPE_WALL || piece.scope == SCOPE_TIME;
    if ((!line->steps.count ||
         !step_takes(&line->steps.items[line->steps.count - 1], piece.scope, timed)) &&
        !ARRAY_PUSH(&line->steps, (struct step){piece.scope, end - 1, .end = end}))
        return false;
    struct step *last = &line->steps.items[line->steps.count - 1];
    last->end = end;
    if (piece.scope != SCOPE_CONSTANT) last->scope = piece.scope;
    if (timed) last->second.decimals = piece.decimals;
    if (piece.scope == SCOPE_CODE || piece.scope == SCOPE_FRAME)
        line->own_address_salt = step_salt(last);
    return true;
}

static void write_literal(struct piece *piece, const perfclock_row *row,
                          const perfclock_frame *frame, struct buffer *out) {
    (void)row, (void)frame;
    char *room = buffer_reserve(out, (size_t)piece->variant + COPY_UNIT);
    if (!room) return;
    for (int at = 0; at < piece->variant; at += COPY_UNIT)
        memcpy(room + at, (char *)piece->state + at, COPY_UNIT);
    out->length += (size_t)piece->variant;
}

bool perfclock_line_add_text(perfclock_line *line, const char *text, size_t length,
                             perfclock_error *error) {
    char *copy = length < INT32_MAX - COPY_UNIT ? calloc(1, length + COPY_UNIT) : NULL;
    if (!copy) return error_out_of_memory(error);
    struct piece piece = {write_literal, SCOPE_CONSTANT, .variant = (int)length,
                          .state = memcpy(copy, text, length), .free_state = free};
    return line_add(line, piece) || error_out_of_memory(error);
}

void perfclock_line_set_stack(perfclock_line *line, perfclock_line *below) {
    line->below = below;
}

void line_limit_depth(perfclock_line *line, size_t depth) {
    line->depth = depth;
}

// ---- Writing ----

static size_t count_characters(const char *text, size_t length) {
    size_t count = 0;
    for (size_t at = 0; at < length; at++) count += (text[at] & 0xc0) != 0x80;
    return count;
}

// Widens the text from `start` on. Zeros go after a sign or "0x".
static void pad(const struct piece *piece, struct buffer *out, size_t start) {
    const perfclock_style *style = &piece->style;
    size_t length = out->length - start;
    char *room = buffer_reserve(out, style->width);
    if (!room) return;
    char *text = room - length;
    size_t used = piece->pads_bytes ? length : count_characters(text, length);
    if (used >= style->width) return;
    size_t missing = style->width - used;
    size_t before = style->align == '>' ? missing : style->align == '^' ? missing / 2 : 0;
    bool missing_value = length == 1 && *text == '-';
    int fill = style->fill && !(missing_value && style->fill == '0') ? style->fill : ' ';
    size_t prefix = fill != '0'                    ? 0
                    : length && *text == '-'       ? 1
                    : length > 1 && text[1] == 'x' ? 2
                                                   : 0;
    if (before) {
        memmove(text + prefix + before, text + prefix, length - prefix);
        memset(text + prefix, fill, before);
    }
    if (missing > before) memset(room + before, fill, missing - before);
    out->length += missing;
}

static void write_pieces(perfclock_line *line, const struct step *step, const perfclock_row *row,
                         const perfclock_frame *frame, struct buffer *out) {
    for (size_t index = step->first; index < step->end; index++) {
        struct piece *piece = &line->pieces.items[index];
        size_t start = out->length;
        piece->write(piece, row, frame, out);
        // A character is at most four bytes, and plain digits are one.
        if (out->length - start < piece->style.width * (piece->pads_bytes ? 1U : 4U))
            pad(piece, out, start);
    }
}

// The frame at one depth of inlining. It is looked up for each use, since other lookups end its
// life.
struct frame_place {
    struct call call;
    unsigned depth;
};

static const perfclock_frame *frame_at(const perfclock_row *row, const struct frame_place *place) {
    const perfclock_frame *frame = place ? call_frame(row, place->call) : NULL;
    for (unsigned depth = 0; frame && depth < place->depth; depth++) frame = frame->outer;
    return frame;
}

// What a step's text depends on, for those that are remembered.

ALWAYS_INLINE int64_t step_time(const struct step *step, const perfclock_row *row) {
    if (step->scope == SCOPE_WALL) return row->has & PERFCLOCK_HAS_WALL ? row->wall_ns : 0;
    return (int64_t)row->time_ns;
}

ALWAYS_INLINE uint64_t task_ids(const perfclock_row *row) {
    return (uint64_t)(uint32_t)row->tid << 32 | (uint32_t)row->pid;
}

ALWAYS_INLINE uint64_t task_key(const struct step *step, const perfclock_row *row) {
    uint64_t kind = (uint64_t)(uint32_t)row->cpu << 32 | (uint32_t)row->type << 16 | row->has;
    return (uintptr_t)row->comm * UINT64_C(0xd6e8feb86659fd93) +
           (uintptr_t)row->event * UINT64_C(0xa0761d6478bd642f) +
           kind * UINT64_C(0xe7037ed1a0b428db) + step_salt(step);
}

// Writes a step for the frame at an address, or with `each_frame`, for all that are inlined there.
static void write_new_call(perfclock_line *line, const struct step *step, const perfclock_row *row,
                           struct call call, bool each_frame, struct buffer *out) {
    size_t start = out->length;
    const perfclock_frame *frame = call_frame(row, call);
    bool changes = frame->changes;
    for (; frame; frame = each_frame ? frame->outer : NULL)
        if (!each_frame || frame->resolved || !line->hide_unresolved)
            write_pieces(line, step, row, frame, out);
    if (changes || !buffer_reserve(out, 1)) return;
    memo_keep(&line->memo, call.address, call_key(row, call) + step_salt(step), out->data + start,
              out->length - start);
}

// Writes a step's pieces, and remembers the text if it may serve again.
static void write_new_step(perfclock_line *line, struct step *step, const perfclock_row *row,
                           const struct frame_place *place, struct buffer *out) {
    if (step->scope == SCOPE_CODE && row->has & PERFCLOCK_HAS_IP)
        return write_new_call(line, step, row, row_call(row), false, out);
    size_t start = out->length;
    write_pieces(line, step, row, step->scope == SCOPE_FRAME ? frame_at(row, place) : NULL, out);
    const char *text = out->data + start;
    if (step->scope == SCOPE_TASK)
        memo_keep(&line->memo, task_ids(row), task_key(step, row), text, out->length - start);
    else if ((step->scope == SCOPE_WALL || step->scope == SCOPE_TIME) && step_time(step, row) > 0)
        second_memo_keep(&step->second, step_time(step, row), text, out->length - start);
}

// As memo_copy.
ALWAYS_INLINE char *copy_step(const struct memo *memo, const struct step *step,
                              const perfclock_row *row, char *out) {
    if (step->scope == SCOPE_WALL || step->scope == SCOPE_TIME)
        return second_memo_copy(&step->second, step_time(step, row), out);
    if (step->scope == SCOPE_TASK) return memo_copy(memo, task_ids(row), task_key(step, row), out);
    if (step->scope != SCOPE_CODE || !(row->has & PERFCLOCK_HAS_IP)) return NULL;
    return memo_copy(memo, row->ip, call_key(row, row_call(row)) + step_salt(step), out);
}

// The place to write at stays in a register for as long as every step is remembered.
ALWAYS_INLINE void write_steps(perfclock_line *line, const perfclock_row *row,
                               const struct frame_place *place, struct buffer *out) {
    struct step *step = line->steps.items;
    for (size_t left = line->steps.count; left; left--) {
        char *at = buffer_reserve(out, MIN(left, 8) * MEMO_ROOM), *end;
        if (UNLIKELY(!at)) return;
        size_t last = left - MIN(left, 8);
        for (; left > last && (end = copy_step(&line->memo, step, row, at)); left--, step++)
            at = end;
        buffer_commit(out, at);
        if (!left) return;
        write_new_step(line, step++, row, place, out);
    }
}

// Copies the lines of as many leading calls as are remembered, and says how many. Most of the
// output goes through this loop, which keeps everything in registers.
ALWAYS_INLINE size_t copy_calls(const perfclock_line *line, const perfclock_row *row,
                                const struct call *calls, size_t count, struct buffer *out) {
    char *at = buffer_reserve(out, MEMO_ROOM), *end;
    if (UNLIKELY(!at || !line->memo.places.count)) return 0;
    const struct memo memo = line->memo;
    const struct space space = *row->space;
    const perfclock_row local = {.space = &space};
    const char *limit = out->data + out->capacity - MEMO_ROOM;
    uint64_t salt = step_salt(line->steps.items);
    const struct call *call = calls;
    for (; call < calls + count && at < limit; call++, at = end) {
        end = memo_copy(&memo, call->address, call_key(&local, *call) + salt, at);
        if (UNLIKELY(!end)) break;
    }
    buffer_commit(out, at);
    return (size_t)(call - calls);
}

static void write_each_frame(perfclock_line *line, const perfclock_row *row, struct buffer *out) {
    struct call own = row_call(row);
    struct calls calls = row_calls(row);
    // A sample with no stack is its own one frame.
    if (!(row->has & PERFCLOCK_HAS_STACK) && row->has & PERFCLOCK_HAS_IP)
        calls = (struct calls){&own, 1};
    size_t count = MIN(calls.count, line->depth);
    if (LIKELY(line->frames_only)) {
        if (!count) return;
        calls_prefetch(&line->memo.places, row, calls, step_salt(line->steps.items));
        for (size_t done = 0;
             (done += copy_calls(line, row, calls.items + done, count - done, out)) < count;)
            write_new_call(line, line->steps.items, row, calls.items[done++], true, out);
        return;
    }
    if (!count) write_steps(line, row, NULL, out);
    for (size_t index = 0; index < count; index++) {
        const perfclock_frame *frame;
        for (struct frame_place place = {calls.items[index], 0}; (frame = frame_at(row, &place));
             place.depth++)
            if (frame->resolved || !line->hide_unresolved) write_steps(line, row, &place, out);
    }
}

void line_write(perfclock_line *line, const perfclock_row *row, struct buffer *out) {
    if (line->per_frame)
        write_each_frame(line, row, out);
    else
        write_steps(line, row, NULL, out);
    if (line->below && row->has & PERFCLOCK_HAS_STACK) {
        write_each_frame(line->below, row, out);
        buffer_append_byte(out, '\n');
    }
}

// Asks for the slot of a far row, and for the text of a near one, whose slot has come by now.
ALWAYS_INLINE void line_prefetch(const perfclock_line *line, const perfclock_row *far,
                                 const perfclock_row *near) {
    map_prefetch(&line->memo.places, far->ip,
                 call_key(far, row_call(far)) + line->own_address_salt);
    memo_prefetch(&line->memo, near->ip, call_key(near, row_call(near)) + line->own_address_salt);
}

// A sample's own address is the one least likely to be in the processor's cache.
void line_look_ahead(const perfclock_line *line, const perfclock_row *row, size_t rows_left) {
    if (rows_left <= LOOKAHEAD_ROWS) return;
    const perfclock_row *far = row + LOOKAHEAD_ROWS, *near = row + LOOKAHEAD_ROWS / 2;
    if (UNLIKELY(!far->space || !near->space)) return;
    line_prefetch(line, far, near);
    if (!(far->has & PERFCLOCK_HAS_STACK)) return;
    if (line->below) line_prefetch(line->below, far, near);
    for (size_t at = 0; at < 192; at += 64) prefetch(far->record + at);
}

const char *perfclock_line_format(perfclock_line *line, const perfclock_row *row, size_t *length) {
    line->out.length = 0;
    line_write(line, row, &line->out);
    *length = line->out.length;
    return line->out.failed ? NULL : buffer_string(&line->out);
}

bool perfclock_line_rehearse(perfclock_line *line, const perfclock_row *rows, uint32_t count) {
    for (const perfclock_row *row = rows; row < rows + count; row++) {
        line_look_ahead(line, row, (size_t)(rows + count - row));
        line->out.length = 0;
        if (row_mode(row) == PERF_RECORD_MISC_USER) line_write(line, row, &line->out);
    }
    return memo_has_room(&line->memo) && (!line->below || memo_has_room(&line->below->memo));
}

bool output_flush(struct buffer *buffer, void *file) {
    size_t length = buffer->length;
    buffer->length = 0;
    if (buffer->failed) errno = ENOMEM;
    return !buffer->failed && (!length || fwrite(buffer->data, length, 1, file) == 1);
}

bool perfclock_line_print(perfclock_line *line, const perfclock_row *rows, uint32_t count,
                          void *file) {
    line->out.length = 0;
    for (const perfclock_row *row = rows; row < rows + count; row++) {
        line_look_ahead(line, row, (size_t)(rows + count - row));
        line_write(line, row, &line->out);
        if (UNLIKELY(line->out.length >= OUTPUT_FLUSH_SIZE) && !output_flush(&line->out, file))
            return false;
    }
    return output_flush(&line->out, file);
}
