// Folded stacks: a line for each distinct stack, outermost frame first, and then its weight.
#include "base/text.h"
#include "output/line.h"
#include "query/flame.h"

#include <errno.h>
#include <stdlib.h>

// Each frame's text as it stands in a line, with the `;` that follows it. Frame N lies from
// `ends[N - 1]` to `ends[N]`.
static void spell_frames(const struct stacks *stacks, struct buffer *texts, size_t *ends) {
    for (size_t frame = 1; frame < stacks->frames.count; frame++) {
        text_append_name(texts, stacks->frames.items[frame].symbol);
        for (size_t at = ends[frame - 1]; at < texts->length; at++)
            if (texts->data[at] == ';') texts->data[at] = ':';
        buffer_append_byte(texts, ';');
        ends[frame] = texts->length;
    }
}

static void append_line(struct buffer *out, const struct buffer *stack, uint64_t weight) {
    if (stack->data && stack->length)
        buffer_append(out, stack->data, stack->length - 1);
    else
        buffer_append_string(out, "[unknown]");
    char *room = buffer_reserve(out, TEXT_NUMBER_ROOM + 2);
    if (!room) return;
    *room++ = ' ';
    room = text_unsigned(room, weight);
    *room++ = '\n';
    buffer_commit(out, room);
}

// `lengths` is that of the line's start at each depth.
static bool print_lines(const perfclock_flame *flame, const char *texts, const size_t *ends,
                        size_t *lengths, void *file) {
    struct buffer stack = {0}, out = {0};
    bool written = true;
    ARRAY_EACH (place, &flame->places) {
        if (place->depth && texts) {
            uint32_t frame = flame->stacks->nodes.items[place->node].frame;
            stack.length = lengths[place->depth - 1];
            buffer_append(&stack, texts + ends[frame - 1], ends[frame] - ends[frame - 1]);
            lengths[place->depth] = stack.length;
        }
        struct tally own = flame->own.items[place->node];
        out.failed |= stack.failed;
        if (out.failed) break;
        if (own.weight) append_line(&out, &stack, own.weight);
        if (out.length >= OUTPUT_FLUSH_SIZE && !(written = output_flush(&out, file))) break;
    }
    written = written && output_flush(&out, file);
    buffer_free(&stack);
    buffer_free(&out);
    return written;
}

bool perfclock_flame_print_folded(const perfclock_flame *flame, void *file) {
    struct buffer texts = {0};
    size_t *ends = calloc(flame->stacks->frames.count, sizeof *ends);
    size_t *lengths = calloc(flame->places.count, sizeof *lengths);
    if (ends) spell_frames(flame->stacks, &texts, ends);
    errno = ENOMEM;
    bool written =
        ends && lengths && !texts.failed && print_lines(flame, texts.data, ends, lengths, file);
    buffer_free(&texts);
    free(ends);
    free(lengths);
    return written;
}
