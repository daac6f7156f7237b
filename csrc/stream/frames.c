#include "stream/frames.h"

#include "format/sample.h"
#include "stream/recording.h"

#include <stdlib.h>

// The cache starts again when it has made this many frames, which bounds its memory.
enum { CACHED_FRAMES_LIMIT = 80000 };

struct frames {
    struct map cache; // (address, call_key) -> frame
    struct arena arena;
    size_t cached;
    uint32_t last_id;
    perfclock_frame unknown; // also stands in when memory runs out
    ARRAY(struct call) calls;
    ARRAY(const perfclock_frame *) stack;
};

struct frames *frames_new(perfclock_recording *recording, const perfclock_open_options *options) {
    (void)options;
    const perfclock_name *unknown = names_intern_string(&recording->names, "[unknown]");
    struct frames *frames = unknown ? calloc(1, sizeof *frames) : NULL;
    if (frames) frames->unknown = (perfclock_frame){.symbol = unknown, .object = unknown};
    return frames;
}

void frames_free(struct frames *frames) {
    if (!frames) return;
    map_free(&frames->cache);
    arena_free(&frames->arena);
    free(frames->calls.items);
    free(frames->stack.items);
    free(frames);
}

static unsigned flags_of_context(uint64_t context) {
    if (context == PERF_CONTEXT_KERNEL) return CALL_KERNEL;
    if (context == PERF_CONTEXT_USER) return 0;
    return context == PERF_CONTEXT_GUEST_KERNEL ? CALL_KERNEL | CALL_FOREIGN : CALL_FOREIGN;
}

// A chain is addresses, with markers that say whose they are. After each marker comes the address
// at which that code was interrupted, and then return addresses.
static void add_chain(struct frames *frames, const perfclock_row *row, struct cursor chain,
                      bool deferred) {
    for (unsigned flags = 0; cursor_left(&chain);) {
        uint64_t word = cursor_u64(&chain);
        if (LIKELY(word < PERF_CONTEXT_MAX)) {
            if (!ARRAY_PUSH(&frames->calls, (struct call){word, flags})) return;
            if (!(flags & CALL_KERNEL)) flags |= CALL_RETURN;
        } else if (word != CONTEXT_USER_DEFERRED) {
            flags = flags_of_context(word);
        } else {
            if (!deferred) add_chain(frames, row, row_deferred_callchain(row), true);
            return;
        }
    }
}

struct calls row_calls(const perfclock_row *row) {
    struct frames *frames = row->event->recording->frames;
    struct record record = row_record(row);
    frames->calls.count = 0;
    if (row->has & PERFCLOCK_HAS_STACK)
        add_chain(frames, row, sample_callchain(row->event->attr, &record), false);
    return (struct calls){frames->calls.items, frames->calls.count};
}

static struct place place_of(const struct mapping *mapping, struct call call, uint64_t time_ns) {
    struct place place, before;
    mapping_resolve(mapping, call.address, time_ns, &place);
    if (!(call.flags & CALL_RETURN) || !place.symbol || place.symbol_offset ||
        call.address == mapping->start)
        return place;
    // A call that never returns can be a function's last instruction, so that its return address is
    // the first of the next function's.
    mapping_resolve(mapping, call.address - 1, time_ns, &before);
    if (!before.symbol) return place;
    before.symbol_offset++;
    before.object_offset++;
    return before;
}

static const perfclock_frame *frame_make(struct frames *frames, const perfclock_row *row,
                                         struct call call) {
    perfclock_frame *frame = arena_allocate(&frames->arena, sizeof *frame);
    if (!frame) return &frames->unknown;
    frames->cached++;
    *frame = frames->unknown;
    frame->id = ++frames->last_id;
    frame->ip = frame->object_offset = call.address;
    frame->kernel = call.flags & CALL_KERNEL;
    const struct mapping *mapping =
        call.flags & CALL_FOREIGN ? NULL : mappings_find(call_mappings(row, call), call.address);
    if (mapping) {
        struct place place = place_of(mapping, call, row->time_ns);
        frame->mapped = true;
        frame->object = object_name(mapping->object);
        frame->object_offset = place.object_offset;
        frame->resolved = place.symbol;
        frame->symbol = place.symbol ? place.symbol : frame->symbol;
        frame->offset = place.symbol_offset;
        frame->changes = place.changes;
    }
    struct map_slot *slot =
        frame->changes ? NULL : map_insert(&frames->cache, call.address, call_key(row, call));
    if (slot) slot->pointer = frame;
    return frame;
}

static inline const perfclock_frame *frame_find(struct frames *frames, const perfclock_row *row,
                                                struct call call) {
    const perfclock_frame *frame = map_get(&frames->cache, call.address, call_key(row, call));
    return LIKELY(frame) ? frame : frame_make(frames, row, call);
}

// The recording's frames, of which none that were given out before need stay.
static inline struct frames *frames_of(const perfclock_row *row) {
    struct frames *frames = row->event->recording->frames;
    if (UNLIKELY(frames->cached >= CACHED_FRAMES_LIMIT)) {
        map_clear(&frames->cache);
        arena_free(&frames->arena);
        frames->cached = 0;
    }
    return frames;
}

const perfclock_frame *call_frame(const perfclock_row *row, struct call call) {
    return frame_find(frames_of(row), row, call);
}

const perfclock_frame *perfclock_row_frame(const perfclock_row *row) {
    return frame_find(frames_of(row), row, row_call(row));
}

const perfclock_frame *const *perfclock_row_stack(const perfclock_row *row, uint32_t *count) {
    static const perfclock_frame *const none[1];
    *count = 0;
    if (!(row->has & PERFCLOCK_HAS_STACK)) return NULL;
    struct frames *frames = frames_of(row);
    struct calls calls = row_calls(row);
    frames->stack.count = 0;
    for (size_t index = 0; index < calls.count; index++)
        for (const perfclock_frame *frame = frame_find(frames, row, calls.items[index]); frame;
             frame = frame->outer)
            if (!ARRAY_PUSH(&frames->stack, frame)) return NULL;
    *count = (uint32_t)frames->stack.count;
    return *count ? frames->stack.items : none;
}
