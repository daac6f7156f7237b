// The layout is that of PERF_RECORD_SAMPLE in <linux/perf_event.h>.
#include "format/sample.h"

// The bytes that lie between two positions of one cursor.
static struct cursor between(struct cursor from, const struct cursor *to) {
    from.end = to->overrun ? from.at : to->at;
    return from;
}

static struct cursor take_counters(struct cursor *rest, uint64_t format) {
    struct cursor start = *rest;
    uint64_t count = format & PERF_FORMAT_GROUP ? cursor_u64(rest) : 1;
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t extras = format & (PERF_FORMAT_ID | PERF_FORMAT_LOST);
    cursor_slice(rest, (uint64_t)__builtin_popcountll(times), 8);
    cursor_slice(rest, count, 8 + 8 * (size_t)__builtin_popcountll(extras));
    return between(start, rest);
}

static void take_branches(struct cursor *rest, uint64_t type, struct sample *sample) {
    uint64_t count = cursor_u64(rest);
    if (type & PERF_SAMPLE_BRANCH_HW_INDEX) sample->branch_index = cursor_u64(rest);
    sample->branches = cursor_slice(rest, count, 24);
    if (type & BRANCH_SAMPLE_COUNTERS) sample->branch_counters = cursor_slice(rest, count, 8);
}

static struct sample_registers take_registers(struct cursor *rest, uint64_t mask) {
    struct sample_registers registers = {.abi = cursor_u64(rest)};
    if (registers.abi == PERF_SAMPLE_REGS_ABI_NONE) return registers;
    registers.values = cursor_slice(rest, (uint64_t)__builtin_popcountll(mask), 8);
    if (registers.abi & REGISTERS_ABI_SIMD) {
        struct cursor start = *rest;
        uint64_t words = 0;
        for (int kind = 0; kind < 2; kind++) { // vectors, then predicates
            uint64_t count = cursor_u16(rest);
            words += count * cursor_u16(rest);
        }
        cursor_slice(rest, words, 8);
        registers.simd = between(start, rest);
    }
    return registers;
}

static void take_user_stack(struct cursor *rest, struct sample *sample) {
    sample->user_stack_wanted = cursor_u64(rest);
    if (!sample->user_stack_wanted) return;
    struct cursor room = cursor_slice(rest, sample->user_stack_wanted, 1);
    uint64_t copied = cursor_u64(rest);
    sample->user_stack = cursor_slice(&room, MIN(copied, cursor_left(&room)), 1);
}

static uint64_t take_word(struct cursor *rest, bool present) {
    return present ? cursor_u64(rest) : 0;
}

bool sample_parse(const struct attr *attr, const struct record *record, struct sample *sample) {
    const struct perf_event_attr *fields = &attr->fields;
    uint64_t has = attr->tail;
    struct cursor rest = record_from(record, attr->sample.size);
    *sample = (struct sample){0};

    if (has & PERF_SAMPLE_READ) sample->counters = take_counters(&rest, fields->read_format);
    if (has & PERF_SAMPLE_CALLCHAIN) sample->callchain = cursor_slice(&rest, cursor_u64(&rest), 8);
    if (has & PERF_SAMPLE_RAW) sample->raw = cursor_slice(&rest, cursor_u32(&rest), 1);
    if (has & PERF_SAMPLE_BRANCH_STACK) take_branches(&rest, fields->branch_sample_type, sample);
    if (has & PERF_SAMPLE_REGS_USER)
        sample->user_registers = take_registers(&rest, fields->sample_regs_user);
    if (has & PERF_SAMPLE_STACK_USER) take_user_stack(&rest, sample);
    sample->weight = take_word(&rest, has & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    sample->data_source = take_word(&rest, has & PERF_SAMPLE_DATA_SRC);
    sample->transaction = take_word(&rest, has & PERF_SAMPLE_TRANSACTION);
    sample->extra_clock = take_word(&rest, attr->has_extra_clock);
    if (has & PERF_SAMPLE_REGS_INTR)
        sample->interrupt_registers = take_registers(&rest, fields->sample_regs_intr);
    sample->physical_address = take_word(&rest, has & PERF_SAMPLE_PHYS_ADDR);
    sample->cgroup = take_word(&rest, has & PERF_SAMPLE_CGROUP);
    sample->data_page_size = take_word(&rest, has & PERF_SAMPLE_DATA_PAGE_SIZE);
    sample->code_page_size = take_word(&rest, has & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (has & PERF_SAMPLE_AUX) sample->aux = cursor_slice(&rest, cursor_u64(&rest), 1);
    sample->unknown_size = cursor_left(&rest);
    return !rest.overrun;
}
