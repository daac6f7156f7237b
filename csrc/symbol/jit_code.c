// The formats are in tools/perf/Documentation of the Linux tree: jit-interface.txt and
// jitdump-specification.txt.
#include "symbol/jit_code.h"

#include "symbol/scan.h"

enum { CLASS_COUNT = 7 };

// A function is no longer than its class's unit: 256 bytes, 4 KiB, and so on up to 4 GiB.
static unsigned shift_of(unsigned size_class) {
    return 8 + 4 * size_class;
}

// `text` must live in the arena.
static struct jit_function *add(struct jit_code *code, uint64_t start, uint64_t size,
                                uint64_t since, const char *text) {
    if (!size || size > UINT32_MAX || !text) return NULL;
    unsigned size_class = 0;
    while (size > UINT64_C(1) << shift_of(size_class)) size_class++;
    struct jit_function *function = arena_allocate(&code->arena, sizeof *function);
    struct map_slot *slot = map_insert(&code->filed, start >> shift_of(size_class), size_class);
    if (!function || !slot) {
        code->damaged = true;
        return NULL;
    }
    *function = (struct jit_function){start, size, since, text, NULL, slot->pointer};
    code->classes |= 1U << size_class;
    code->count++;
    return slot->pointer = function;
}

// The lists that can hold a function covering the address.
static size_t lists_for(const struct jit_code *code, uint64_t address,
                        struct jit_function *lists[2 * CLASS_COUNT]) {
    size_t count = 0;
    for (unsigned size_class = 0; size_class < CLASS_COUNT; size_class++)
        for (unsigned back = 0; back < 2 && (code->classes >> size_class & 1); back++)
            lists[count++] =
                map_get(&code->filed, (address >> shift_of(size_class)) - back, size_class);
    return count;
}

struct jit_function *jit_code_at(const struct jit_code *code, uint64_t address, uint64_t time) {
    struct jit_function *lists[2 * CLASS_COUNT], *best = NULL;
    for (size_t index = lists_for(code, address, lists); index-- > 0;) {
        struct jit_function *function = lists[index];
        while (function && (function->since > time || address - function->start >= function->size))
            function = function->earlier;
        if (function && (!best || function->since > best->since)) best = function;
    }
    return best;
}

bool jit_code_is_reused(const struct jit_code *code, uint64_t address,
                        const struct jit_function *function) {
    struct jit_function *lists[2 * CLASS_COUNT];
    for (size_t index = lists_for(code, address, lists); index-- > 0;)
        for (const struct jit_function *other = lists[index]; other; other = other->earlier)
            if (address - other->start < other->size && strcmp(other->text, function->text) != 0)
                return true;
    return false;
}

void jit_code_free(struct jit_code *code) {
    map_free(&code->filed);
    map_free(&code->by_index);
    arena_free(&code->arena);
    *code = (struct jit_code){0};
}

// ---- Perf maps: "START SIZE NAME" ----

// A hexadecimal number, with or without "0x", and the blanks after it.
static bool take_number(const char **at, const char *end, uint64_t *value) {
    if (end - *at > 2 && (*at)[0] == '0' && ((*at)[1] | 0x20) == 'x') *at += 2;
    const char *start = *at, *after = *at = scan_hexadecimal(start, end, value);
    while (*at < end && (**at == ' ' || **at == '\t')) ++*at;
    return after > start && *at > after;
}

size_t jit_code_read_map(struct jit_code *code, struct text bytes) {
    size_t used = 0;
    for (const char *end;
         used < bytes.length && (end = memchr(bytes.start + used, '\n', bytes.length - used));) {
        const char *at = bytes.start + used;
        used = (size_t)(end + 1 - bytes.start);
        if (end > at && end[-1] == '\r') end--;
        uint64_t start, size;
        if (take_number(&at, end, &start) && take_number(&at, end, &size) && at < end)
            add(code, start, size, code->count, arena_copy(&code->arena, at, (size_t)(end - at)));
    }
    return used;
}

// ---- Jitdumps ----

enum {
    DUMP_MAGIC = 0x4a695444,
    DUMP_HEADER_SIZE = 40,
    DUMP_RECORD_HEADER_SIZE = 16,
    DUMP_FLAG_ARCH_TIMESTAMP = 1,
    DUMP_CODE_LOAD = 0,
    DUMP_CODE_MOVE = 1,
};

static size_t read_header(struct jit_code *code, struct cursor bytes) {
    size_t available = cursor_left(&bytes);
    if (available < DUMP_HEADER_SIZE) return 0;
    uint32_t magic = cursor_u32(&bytes);
    bytes.swapped = code->swapped = magic == __builtin_bswap32(DUMP_MAGIC);
    cursor_u32(&bytes); // the version
    uint32_t size = cursor_u32(&bytes);
    cursor_take(&bytes, 20); // machine, padding, pid and time
    code->counts_cycles = cursor_u64(&bytes) & DUMP_FLAG_ARCH_TIMESTAMP;
    code->damaged = (magic != DUMP_MAGIC && !code->swapped) || size < DUMP_HEADER_SIZE;
    code->has_header = !code->damaged && size <= available;
    return code->has_header ? size : 0;
}

static void read_load(struct jit_code *code, struct cursor body, uint64_t time) {
    cursor_take(&body, 16); // pid, tid and vma
    uint64_t start = cursor_u64(&body), size = cursor_u64(&body), index = cursor_u64(&body);
    if (body.overrun) return;
    struct text name = cursor_text(&body, cursor_left(&body));
    struct jit_function *function =
        add(code, start, size, time, arena_copy(&code->arena, name.start, name.length));
    struct map_slot *slot = function ? map_insert(&code->by_index, index, 0) : NULL;
    if (slot) slot->pointer = function;
}

static void read_move(struct jit_code *code, struct cursor body, uint64_t time) {
    cursor_take(&body, 24); // pid, tid, vma and the old address
    uint64_t start = cursor_u64(&body), size = cursor_u64(&body);
    const struct jit_function *moved = map_get(&code->by_index, cursor_u64(&body), 0);
    if (moved && !body.overrun) add(code, start, size, time, moved->text);
}

size_t jit_code_read_dump(struct jit_code *code, struct text bytes) {
    struct cursor all = cursor_over(bytes.start, bytes.length, false);
    size_t used = code->has_header ? 0 : read_header(code, all);
    all.swapped = code->swapped;
    while (code->has_header && !code->damaged) {
        struct cursor rest = cursor_ahead(all, used);
        uint32_t type = cursor_u32(&rest), size = cursor_u32(&rest);
        uint64_t time = cursor_u64(&rest);
        if (rest.overrun) break;
        code->damaged = size < DUMP_RECORD_HEADER_SIZE;
        struct cursor body = cursor_slice(&rest, size - DUMP_RECORD_HEADER_SIZE, 1);
        if (code->damaged || body.overrun) break;
        if (type == DUMP_CODE_LOAD) read_load(code, body, time);
        if (type == DUMP_CODE_MOVE) read_move(code, body, time);
        used += size;
    }
    return used;
}
