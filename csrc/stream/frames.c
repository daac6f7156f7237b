#include "stream/frames.h"

#include "format/features.h"
#include "format/sample.h"
#include "stream/recording.h"
#include "stream/symbols.h"
#include "stream/unwinding.h"

#include <stdlib.h>

// The cache starts again when it has made this many frames, which bounds its memory.
// A stream may run for ever, and each new process brings addresses of its own.
enum { CACHED_FRAMES_LIMIT = 80000, CACHED_FRAMES_OF_STREAM = 8000 };

enum { RECENT_FRAMES = 8192 };

struct recent_frame {
    uint64_t key;
    perfclock_frame frame;
};

struct frames {
    struct map cache;   // (address, call_key) -> frame
    struct map symbols; // the same -> the id of its symbol's name, for samples' own addresses
    struct arena arena;
    size_t cached;
    perfclock_frame unknown; // also stands in when memory runs out
    const perfclock_name *truncated;
    bool expands_inlined;
    bool ready;                 // the library has been briefed, and `arch` read
    const perfclock_name *arch; // or NULL
    call_list calls;
    ARRAY(const perfclock_frame *) stack;
    struct recent_frame recent[RECENT_FRAMES];
};

struct frames *frames_new(perfclock_recording *recording, const perfclock_open_options *options) {
    const perfclock_name *unknown = names_intern_string(&recording->names, "[unknown]");
    const perfclock_name *truncated = names_intern_string(&recording->names, "[truncated]");
    struct frames *frames = unknown && truncated ? calloc(1, sizeof *frames) : NULL;
    if (!frames) return NULL;
    frames->unknown = (perfclock_frame){.symbol = unknown, .object = unknown};
    frames->truncated = truncated;
    frames->expands_inlined = options->inline_frames;
    return frames;
}

void frames_free(struct frames *frames) {
    if (!frames) return;
    map_free(&frames->cache);
    map_free(&frames->symbols);
    arena_free(&frames->arena);
    free(frames->calls.items);
    free(frames->stack.items);
    free(frames);
}

// Waits for the first lookup, when a row exists and so the recording has been surveyed.
static void frames_get_ready(struct frames *frames, perfclock_recording *recording) {
    if (LIKELY(frames->ready)) return;
    frames->ready = true;
    recording_brief_library(recording);
    struct text arch = feature_text(&recording->catalog, FEATURE_ARCH);
    if (arch.length) frames->arch = names_intern(&recording->names, arch.start, arch.length);
}

// ---- From a sample to its calls ----

static unsigned flags_of_context(uint64_t context) {
    if (context == PERF_CONTEXT_KERNEL) return CALL_KERNEL;
    if (context == PERF_CONTEXT_USER) return 0;
    return context == PERF_CONTEXT_GUEST_KERNEL ? CALL_KERNEL | CALL_FOREIGN : CALL_FOREIGN;
}

// A chain is addresses, with markers that say whose they are. After each marker comes the address
// at which that code was interrupted, and then return addresses. Says whether the chain ends by
// deferring its user part.
ALWAYS_INLINE bool add_chain(struct frames *frames, struct cursor chain) {
    call_list *calls = &frames->calls;
    while (calls->capacity - calls->count < cursor_left(&chain) / 8)
        if (!array_grow(&calls->items, &calls->capacity, sizeof *calls->items)) return false;
    struct call *items = calls->items;
    size_t count = calls->count;
    uint64_t word = 0;
    for (unsigned flags = 0;
         cursor_left(&chain) >= 8 && (word = cursor_u64(&chain)) != CONTEXT_USER_DEFERRED;) {
        if (LIKELY(word < PERF_CONTEXT_MAX)) {
            items[count++] = (struct call){word, flags};
            flags |= CALL_RETURN;
        } else {
            flags = flags_of_context(word);
        }
    }
    calls->count = count;
    return word == CONTEXT_USER_DEFERRED;
}

struct calls row_calls(const perfclock_row *row) {
    struct frames *frames = row->event->recording->frames;
    struct record record = row_record(row);
    frames->calls.count = 0;
    if (!(row->has & PERFCLOCK_HAS_STACK)) return (struct calls){frames->calls.items, 0};
    if (UNLIKELY(add_chain(frames, sample_callchain(row->event->attr, &record))))
        add_chain(frames, row_deferred_callchain(row));
    if (attr_has_other_stack(row->event->attr)) {
        frames_get_ready(frames, row->event->recording);
        row_complete_calls(row, frames->arch ? frames->arch->text : NULL, &frames->calls);
    }
    return (struct calls){frames->calls.items, frames->calls.count};
}

// ---- From a call to its frames ----

static void find_place(const struct mapping *mapping, struct call call, uint64_t time_ns,
                       struct place *place) {
    mapping_resolve(mapping, call.address, time_ns, place);
    if (!(call.flags & CALL_RETURN) || call.address == mapping->start) return;
    if (!place->symbol || place->symbol_offset) {
        // The line, and the inlined functions, are those of the call itself.
        if (place->linked_address) place->linked_address--;
        return;
    }
    // A call that never returns can be a function's last instruction, so that its return address is
    // the first of the next function's. Code does run on into a label, though, and in the kernel it
    // is more often an interrupted address.
    if (call.flags & CALL_KERNEL || place->is_label) return;
    struct place before;
    mapping_resolve(mapping, call.address - 1, time_ns, &before);
    if (!before.symbol) return;
    before.symbol_offset++;
    before.object_offset++;
    *place = before;
}

// The frame of the function that holds the address.
static void frame_describe(struct frames *frames, const perfclock_row *row, struct call call,
                           perfclock_frame *frame) {
    *frame = frames->unknown;
    frame->ip = frame->object_offset = call.address;
    frame->kernel = call.flags & CALL_KERNEL;
    frame->truncated = call.flags & CALL_TRUNCATED;
    if (frame->truncated) frame->symbol = frames->truncated;
    const struct mapping *mapping = call.flags & (CALL_FOREIGN | CALL_TRUNCATED)
                                        ? NULL
                                        : mappings_find(call_mappings(row, call), call.address);
    if (!mapping) return;
    frames_get_ready(frames, row->event->recording);
    struct place place;
    find_place(mapping, call, row->time_ns, &place);
    frame->mapped = true;
    frame->object = object_name(mapping->object);
    frame->object_offset = place.object_offset;
    frame->resolved = place.symbol;
    if (place.symbol) frame->symbol = place.symbol;
    frame->offset = place.symbol_offset;
    frame->changes = place.changes;
    frame->code = (perfclock_code){mapping->object, place.linked_address, 0};
}

// Keeps a frame and, before it, one for each function that is inlined there. Returns the innermost.
static perfclock_frame *frame_keep(struct frames *frames, const perfclock_frame *holder) {
    const struct sources *sources = frames->expands_inlined && holder->resolved
                                        ? object_locate(holder->code.object, holder->code.address)
                                        : NULL;
    size_t count = sources ? sources->count : 1;
    perfclock_frame *kept = arena_allocate(&frames->arena, count * sizeof *kept);
    if (!kept) return NULL;
    frames->cached += count;
    for (uint32_t depth = 0; depth < count; depth++) {
        perfclock_frame *frame = &kept[depth];
        *frame = *holder;
        frame->code.depth = depth;
        if (depth == count - 1) break;
        const perfclock_name *function = sources->items[depth].function;
        frame->symbol = function ? function : frames->unknown.symbol;
        frame->outer = frame + 1;
    }
    return kept;
}

// `earlier` is what the call gave at another time, or NULL.
static const perfclock_frame *frame_make(struct frames *frames, const perfclock_row *row,
                                         struct call call, const perfclock_frame *earlier) {
    perfclock_frame holder;
    frame_describe(frames, row, call, &holder);
    if (earlier && earlier->symbol == holder.symbol && earlier->offset == holder.offset)
        return earlier;
    perfclock_frame *frame = frame_keep(frames, &holder);
    if (!frame) return &frames->unknown;
    struct map_slot *slot = map_insert(&frames->cache, call.address, call_key(row, call));
    if (slot) slot->pointer = frame;
    return frame;
}

static inline const perfclock_frame *frame_find(struct frames *frames, const perfclock_row *row,
                                                struct call call) {
    const perfclock_frame *frame = map_get(&frames->cache, call.address, call_key(row, call));
    return LIKELY(frame && !frame->changes) ? frame : frame_make(frames, row, call, frame);
}

static size_t cache_limit(const perfclock_row *row) {
    return row->event->recording->is_stream ? CACHED_FRAMES_OF_STREAM : CACHED_FRAMES_LIMIT;
}

// The recording's frames, of which none that were given out before need stay.
static inline struct frames *frames_of(const perfclock_row *row) {
    struct frames *frames = row->event->recording->frames;
    if (UNLIKELY(frames->cached >= cache_limit(row))) {
        map_clear(&frames->cache);
        arena_free(&frames->arena);
        frames->cached = 0;
    }
    return frames;
}

// Its callers remember their own work, so most addresses come here once. Naming one again costs
// less than keeping them all would.
const perfclock_frame *call_frame(const perfclock_row *row, struct call call) {
    struct frames *frames = frames_of(row);
    if (frames->expands_inlined) return frame_find(frames, row, call);
    uint64_t key = call_key(row, call);
    struct recent_frame *recent = &frames->recent[hash_pair(call.address, key) % RECENT_FRAMES];
    perfclock_frame *frame = &recent->frame;
    if (frame->symbol && recent->key == key && frame->ip == call.address && !frame->changes)
        return frame;
    recent->key = key;
    frame_describe(frames, row, call, frame);
    return frame;
}

uint32_t perfclock_row_symbol_id(const perfclock_row *row, uint32_t rows_left) {
    enum { AHEAD = 8 };
    struct map *symbols = &row->event->recording->frames->symbols;
    const perfclock_row *later = row + (rows_left > AHEAD ? AHEAD : 0);
    if (later->space) map_prefetch(symbols, later->ip, call_key(later, row_call(later)));
    uint64_t key = call_key(row, row_call(row));
    struct map_slot *slot = map_find(symbols, row->ip, key);
    if (LIKELY(slot)) return (uint32_t)slot->number;

    const perfclock_frame *frame = call_frame(row, row_call(row));
    if (symbols->count >= cache_limit(row) * 3 / 4) map_clear(symbols);
    if (!frame->changes && (slot = map_insert(symbols, row->ip, key)))
        slot->number = frame->symbol->id;
    return frame->symbol->id;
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

const perfclock_name *perfclock_code_source(const perfclock_code *code, uint32_t *line) {
    *line = 0;
    if (!code->object) return NULL;
    const struct source *source = &object_locate(code->object, code->address)->items[code->depth];
    *line = source->line;
    return source->file;
}
