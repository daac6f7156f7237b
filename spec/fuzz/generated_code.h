// What the targets for perf maps and jitdumps share: a file read in two pieces must give the same
// functions as one read whole, and each function must be found at its own address.
#pragma once

#include "symbol/jit_code.h"

#include <assert.h>

static void check_generated_code(size_t (*read)(struct jit_code *, struct text),
                                 const uint8_t *data, size_t size) {
    const char *text = (const char *)data;
    struct jit_code whole = {0}, pieces = {0};
    size_t used = read(&whole, (struct text){text, size});
    size_t first = read(&pieces, (struct text){text, size / 2});
    size_t second = pieces.damaged ? 0 : read(&pieces, (struct text){text + first, size - first});
    assert(used <= size && used == first + second && whole.count == pieces.count);

    MAP_EACH (slot, &whole.filed)
        for (const struct jit_function *each = slot->pointer; each; each = each->earlier) {
            uint64_t last = each->start + each->size - 1;
            if (last < each->start) continue;
            const struct jit_function *found = jit_code_at(&whole, last, UINT64_MAX);
            assert(found && last - found->start < found->size);
            assert(strcmp(found->text, each->text) == 0 || jit_code_is_reused(&whole, last, found));
        }
    jit_code_free(&whole);
    jit_code_free(&pieces);
}
