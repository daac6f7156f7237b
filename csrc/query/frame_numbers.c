// Numbers frames densely, so that Lua can keep its table for each in an array.
#include "base/buffer.h"
#include "base/map.h"
#include "stream/recording.h"

#include <stdlib.h>

enum { LIMIT = 50000, LIMIT_OF_STREAM = 6000 };

struct perfclock_frame_numbers {
    struct map by_id;
    ARRAY(int32_t) stack;
};

perfclock_frame_numbers *perfclock_frame_numbers_new(void) {
    return calloc(1, sizeof(perfclock_frame_numbers));
}

void perfclock_frame_numbers_free(perfclock_frame_numbers *numbers) {
    if (!numbers) return;
    map_free(&numbers->by_id);
    free(numbers->stack.items);
    free(numbers);
}

bool perfclock_frame_numbers_of(perfclock_frame_numbers *numbers, const perfclock_row *row,
                                perfclock_numbered_stack *out) {
    uint32_t count;
    out->frames = perfclock_row_stack(row, &count);
    if (numbers->by_id.count >= (row->event->recording->is_stream ? LIMIT_OF_STREAM : LIMIT))
        map_clear(&numbers->by_id);
    size_t known = numbers->by_id.count;
    numbers->stack.count = 0;
    for (uint32_t index = 0; index < count; index++) {
        uint32_t id = out->frames[index]->id;
        struct map_slot *slot = map_find(&numbers->by_id, id, 0);
        if (UNLIKELY(!slot) && (slot = map_insert(&numbers->by_id, id, 0)))
            slot->number = numbers->by_id.count;
        if (!slot || !ARRAY_PUSH(&numbers->stack, (int32_t)slot->number)) return false;
    }
    out->numbers = numbers->stack.items;
    out->count = (int32_t)count;
    out->first_new = numbers->by_id.count > known ? (int32_t)known + 1 : 0;
    return out->frames;
}
