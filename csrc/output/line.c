#include "output/line.h"

#include "base/map.h"
#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

// What is remembered starts again at either limit.
enum { MEMO_TEXTS_LIMIT = 65000, MEMO_BYTES_LIMIT = 8 << 20 };
// Literals and remembered texts are copied in whole units, and have that much slack after them.
enum { COPY_UNIT = 32, MEMO_UNIT = 96 };
// How many rows ahead to ask for a slot of the memo; its text is asked for half as far ahead.
enum { LOOKAHEAD_ROWS = 8 };

// The text of a step during one second, around the place of its decimals.
struct second_text {
    uint64_t start_ns, span_ns; // the span is a second, or 0 until there is a text
    uint8_t before_length, after_length, decimals;
    char before[2 * COPY_UNIT], after[COPY_UNIT];
};

// Neighbouring pieces of one scope, with the constants among them.
struct step {
    enum scope scope;
    size_t first, end;
    struct second_text second;
};

struct perfclock_line {
    perfclock_zone *zone;
    bool hide_unresolved;
    size_t depth;
    ARRAY(struct piece) pieces;
    ARRAY(struct step) steps;
    bool per_frame;   // it has a SCOPE_FRAME piece
    bool frames_only; // and nothing else but constants
    struct map memo;  // what a step's text depends on -> its offset in `texts` << 32 | its length
    struct buffer texts;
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
    map_free(&line->memo);
    buffer_free(&line->texts);
    buffer_free(&line->out);
    perfclock_line_free(line->below);
    free(line);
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
    struct step *last = line->steps.count ? &line->steps.items[line->steps.count - 1] : NULL;
    bool timed = piece.scope == SCOPE_WALL || piece.scope == SCOPE_TIME; // one such piece to a step
    bool joins = last && ((last->scope == piece.scope && !timed) || last->scope == SCOPE_CONSTANT ||
                          piece.scope == SCOPE_CONSTANT);
    // A constant after a piece that is written afresh goes with whatever follows it instead.
    if ((!joins || (last->scope == SCOPE_ROW && piece.scope == SCOPE_CONSTANT)) &&
        !ARRAY_PUSH(&line->steps, (struct step){piece.scope, end - 1, .end = end}))
        return false;
    last = &line->steps.items[line->steps.count - 1];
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

// Copies remembered text to where there is room for it and a unit more, and returns its end.
ALWAYS_INLINE char *copy_remembered(char *out, const char *texts, uint64_t where) {
    size_t length = (uint32_t)where;
    const char *text = texts + (where >> 32);
    memcpy(out, text, MEMO_UNIT);
    for (size_t at = MEMO_UNIT; UNLIKELY(at < length); at += MEMO_UNIT)
        memcpy(out + at, text + at, MEMO_UNIT);
    return out + length;
}

ALWAYS_INLINE bool recall(const perfclock_line *line, uint64_t first, uint64_t second,
                          struct buffer *out) {
    const struct map_slot *slot = map_find(&line->memo, first, second);
    if (UNLIKELY(!slot)) return false;
    char *room = buffer_reserve(out, (uint32_t)slot->number + MEMO_UNIT);
    if (LIKELY(room)) buffer_commit(out, copy_remembered(room, line->texts.data, slot->number));
    return true;
}

// Remembers what was written from `start` on.
static void remember(perfclock_line *line, uint64_t first, uint64_t second,
                     const struct buffer *out, size_t start) {
    struct buffer *texts = &line->texts;
    if (line->memo.count >= MEMO_TEXTS_LIMIT || texts->length >= MEMO_BYTES_LIMIT) {
        map_clear(&line->memo);
        texts->length = 0;
    }
    size_t length = out->length - start;
    char *room = out->failed ? NULL : buffer_reserve(texts, length + MEMO_UNIT);
    struct map_slot *slot = room ? map_insert(&line->memo, first, second) : NULL;
    if (!slot) return;
    slot->number = (uint64_t)texts->length << 32 | length;
    if (length) buffer_commit(texts, mempcpy(room, out->data + start, length));
}

// Keeps the text that was written for a time, if it is plain where its decimals are.
static void remember_second(struct second_text *second, uint64_t ns, const char *text,
                            size_t length) {
    char sought[TEXT_NUMBER_ROOM] = ".";
    text_nine_digits(sought + 1, (uint32_t)(ns % NS_PER_SECOND));
    size_t size = 1U + second->decimals;
    const char *dot = memmem(text, length, sought, size);
    size_t before = dot ? (size_t)(dot + 1 - text) : 0, after = length - before - second->decimals;
    if (!dot || before > sizeof second->before || after > sizeof second->after ||
        memmem(dot + 1, length - before, sought, size))
        return;
    second->start_ns = ns - ns % NS_PER_SECOND;
    second->span_ns = NS_PER_SECOND;
    second->before_length = (uint8_t)before;
    second->after_length = (uint8_t)after;
    memcpy(second->before, text, before);
    memcpy(second->after, dot + size, after);
}

static void write_new_second(perfclock_line *line, struct step *step, const perfclock_row *row,
                             int64_t ns, struct buffer *out) {
    size_t start = out->length;
    write_pieces(line, step, row, NULL, out);
    if (ns > 0 && !out->failed)
        remember_second(&step->second, (uint64_t)ns, out->data + start, out->length - start);
}

// `ns` is 0 if the row has no such time.
ALWAYS_INLINE void write_time_step(perfclock_line *line, struct step *step,
                                   const perfclock_row *row, int64_t ns, struct buffer *out) {
    const struct second_text *second = &step->second;
    uint64_t fraction = (uint64_t)ns - second->start_ns;
    char *at = ns && fraction < second->span_ns
                   ? buffer_reserve(out, sizeof *second + TEXT_NUMBER_ROOM)
                   : NULL;
    if (UNLIKELY(!at)) return write_new_second(line, step, row, ns, out);
    size_t before = second->before_length, decimals = second->decimals,
           after = second->after_length;
    memcpy(at, second->before, sizeof second->before);
    text_nine_digits(at + before, (uint32_t)fraction);
    memcpy(at + before + decimals, second->after, sizeof second->after);
    out->length += before + decimals + after;
}

static inline void write_task_step(perfclock_line *line, const struct step *step,
                                   const perfclock_row *row, struct buffer *out) {
    uint64_t ids = (uint64_t)(uint32_t)row->pid << 32 | (uint32_t)row->tid;
    uint64_t kind = (uint64_t)(uint32_t)row->cpu << 32 | (uint32_t)row->type << 16 | row->has;
    uint64_t rest =
        hash_pair(hash_pair((uintptr_t)row->comm, (uintptr_t)row->event), kind) + step_salt(step);
    if (LIKELY(recall(line, ids, rest, out))) return;
    size_t start = out->length;
    write_pieces(line, step, row, NULL, out);
    remember(line, ids, rest, out, start);
}

static void write_new_call(perfclock_line *line, const struct step *step, const perfclock_row *row,
                           struct call call, bool each_frame, struct buffer *out) {
    size_t start = out->length;
    const perfclock_frame *frame = call_frame(row, call);
    bool changes = frame->changes;
    for (; frame; frame = each_frame ? frame->outer : NULL)
        if (!each_frame || frame->resolved || !line->hide_unresolved)
            write_pieces(line, step, row, frame, out);
    if (!changes) remember(line, call.address, call_key(row, call) + step_salt(step), out, start);
}

// Writes a step for the frame at an address, or with `each_frame`, for all that are inlined there.
ALWAYS_INLINE void write_call_step(perfclock_line *line, const struct step *step,
                                   const perfclock_row *row, struct call call, bool each_frame,
                                   struct buffer *out) {
    if (UNLIKELY(!recall(line, call.address, call_key(row, call) + step_salt(step), out)))
        write_new_call(line, step, row, call, each_frame, out);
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

static inline void write_steps(perfclock_line *line, const perfclock_row *row,
                               const struct frame_place *place, struct buffer *out) {
    ARRAY_EACH (step, &line->steps) {
        if (step->scope == SCOPE_TASK)
            write_task_step(line, step, row, out);
        else if (step->scope == SCOPE_WALL)
            write_time_step(line, step, row, row->has & PERFCLOCK_HAS_WALL ? row->wall_ns : 0, out);
        else if (step->scope == SCOPE_TIME)
            write_time_step(line, step, row,
                            row->has & PERFCLOCK_HAS_TIME ? (int64_t)row->time_ns : 0, out);
        else if (step->scope == SCOPE_CODE && LIKELY(row->has & PERFCLOCK_HAS_IP))
            write_call_step(line, step, row, row_call(row), false, out);
        else
            write_pieces(line, step, row, step->scope == SCOPE_FRAME ? frame_at(row, place) : NULL,
                         out);
    }
}

// Copies the lines of as many leading calls as are remembered, and says how many. Most of the
// output goes through this loop, which keeps everything in registers.
static size_t recall_calls(const perfclock_line *line, const perfclock_row *row,
                           const struct call *calls, size_t count, struct buffer *out) {
    if (!line->memo.count || !buffer_reserve(out, OUTPUT_FLUSH_SIZE / 8)) return 0;
    const struct map memo = line->memo;
    const struct space space = *row->space;
    const perfclock_row local = {.space = &space};
    const char *texts = line->texts.data, *limit = out->data + out->capacity - MEMO_UNIT;
    uint64_t salt = step_salt(line->steps.items);
    char *end = out->data + out->length;
    size_t done = 0;
    for (; done < count; done++) {
        const struct map_slot *slot =
            map_probe(&memo, calls[done].address, call_key(&local, calls[done]) + salt);
        if (UNLIKELY(!slot->used || (uint32_t)slot->number > limit - end)) break;
        end = copy_remembered(end, texts, slot->number);
    }
    buffer_commit(out, end);
    return done;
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
        for (size_t done = 0;
             (done += recall_calls(line, row, calls.items + done, count - done, out)) < count;)
            write_call_step(line, line->steps.items, row, calls.items[done++], true, out);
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

// A sample's own address is the one least likely to be in the processor's cache.
ALWAYS_INLINE void line_prefetch(const perfclock_line *line, const perfclock_row *far,
                                 const perfclock_row *near) {
    uint64_t salt = line->own_address_salt;
    if (!salt || UNLIKELY(!far->space || !near->space)) return;
    map_prefetch(&line->memo, far->ip, call_key(far, row_call(far)) + salt);
    const struct map_slot *slot =
        map_find(&line->memo, near->ip, call_key(near, row_call(near)) + salt);
    if (!slot) return;
    __builtin_prefetch(line->texts.data + (slot->number >> 32));
    __builtin_prefetch(line->texts.data + (slot->number >> 32) + MEMO_UNIT - 1);
}

void line_look_ahead(const perfclock_line *line, const perfclock_row *row, size_t rows_left) {
    if (rows_left <= LOOKAHEAD_ROWS) return;
    const perfclock_row *far = row + LOOKAHEAD_ROWS, *near = row + LOOKAHEAD_ROWS / 2;
    __builtin_prefetch(far + LOOKAHEAD_ROWS);
    line_prefetch(line, far, near);
    if (line->below && far->has & PERFCLOCK_HAS_STACK) line_prefetch(line->below, far, near);
    for (size_t at = 0; far->has & PERFCLOCK_HAS_STACK && at < 192; at += 64)
        __builtin_prefetch(far->record + at);
}

const char *perfclock_line_format(perfclock_line *line, const perfclock_row *row, size_t *length) {
    line->out.length = 0;
    line_write(line, row, &line->out);
    *length = line->out.length;
    return line->out.failed ? NULL : buffer_string(&line->out);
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
