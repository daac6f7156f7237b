// Numbers frames densely, so that Lua can keep its table for each in an array.
#include "base/buffer.h"
#include "base/map.h"
#include "stream/frames.h"
#include "stream/recording.h"

#include <stdlib.h>

enum { LIMIT = 30000, LIMIT_OF_STREAM = 6000 };

// The frames at one address, from the innermost that is inlined there.
union span {
    struct {
        int32_t first, count;
    };
    uint64_t number;
};

struct perfclock_frame_numbers {
    struct map by_call; // (address, call_key) -> span
    int32_t last;
    ARRAY(int32_t) stack;
    ARRAY(perfclock_frame) fresh;
};

perfclock_frame_numbers *perfclock_frame_numbers_new(void) {
    return calloc(1, sizeof(perfclock_frame_numbers));
}

void perfclock_frame_numbers_free(perfclock_frame_numbers *numbers) {
    if (!numbers) return;
    map_free(&numbers->by_call);
    free(numbers->stack.items);
    free(numbers->fresh.items);
    free(numbers);
}

// NULL when out of memory.
static const struct map_slot *number_call(perfclock_frame_numbers *numbers,
                                          const perfclock_row *row, struct call call) {
    const perfclock_frame *frame = call_frame(row, call);
    uint64_t key = call_key(row, call);
    // What may change is never found by its call alone.
    if (frame->changes) key += hash_pair((uintptr_t)frame->symbol, frame->offset);
    struct map_slot *slot = map_insert(&numbers->by_call, call.address, key);
    if (!slot || slot->number) return slot;
    union span span = {{numbers->last + 1, 0}};
    for (; frame; frame = frame->outer, span.count++)
        if (!ARRAY_PUSH(&numbers->fresh, *frame)) return NULL;
    numbers->last += span.count;
    slot->number = span.number;
    return slot;
}

static void start_again(perfclock_frame_numbers *numbers) {
    map_clear(&numbers->by_call);
    numbers->last = 0;
}

bool perfclock_frame_numbers_of(perfclock_frame_numbers *numbers, const perfclock_row *row,
                                perfclock_numbered_stack *out) {
    if (!(row->has & PERFCLOCK_HAS_STACK)) return false;
    if (numbers->last >= (row->event->recording->is_stream ? LIMIT_OF_STREAM : LIMIT))
        start_again(numbers);
    out->first_new = numbers->last + 1;
    numbers->stack.count = numbers->fresh.count = 0;
    struct calls calls = row_calls(row);
    calls_prefetch(&numbers->by_call, row, calls, 0);
    for (size_t index = 0; index < calls.count; index++) {
        struct call call = calls.items[index];
        const struct map_slot *slot =
            map_find(&numbers->by_call, call.address, call_key(row, call));
        if (UNLIKELY(!slot) && !(slot = number_call(numbers, row, call)))
            return start_again(numbers), false;
        union span span = {.number = slot->number};
        for (int32_t depth = 0; depth < span.count; depth++)
            if (!ARRAY_PUSH(&numbers->stack, span.first + depth))
                return start_again(numbers), false;
    }
    out->numbers = numbers->stack.items;
    out->count = (int32_t)numbers->stack.count;
    out->new_frames = numbers->fresh.items;
    out->new_count = (int32_t)numbers->fresh.count;
    return true;
}
