#include "stream/unwinding.h"

#include "format/sample.h"
#include "symbol/unwind.h"

// perf copies at most 64 KiB of a stack, and a frame takes at least 16 bytes.
enum { FRAME_LIMIT = 4096 };

static const struct mapping *find_mapping(const void *mappings, uint64_t address) {
    return mappings_find(mappings, address);
}

static size_t count_kernel_calls(const call_list *calls) {
    size_t count = 0;
    while (count < calls->count && calls->items[count].flags & CALL_KERNEL) count++;
    return count;
}

static void add_unwound(const perfclock_row *row, const struct sample *sample, const char *arch,
                        call_list *calls) {
    uint64_t mask = row->event->attr->fields.sample_regs_user, addresses[FRAME_LIMIT];
    struct unwind_start start = {
        unwind_arch_of(arch, mask), mask,         sample->user_registers.values,
        sample->user_stack,         find_mapping, &row->space->user};
    bool truncated = false, is_64_bit = sample->user_registers.abi & PERF_SAMPLE_REGS_ABI_64;
    size_t count = start.arch && is_64_bit ? unwind(&start, addresses, FRAME_LIMIT, &truncated) : 0;
    if (!count && row_mode(row) == PERF_RECORD_MISC_USER && row->has & PERFCLOCK_HAS_IP)
        addresses[count++] = row->ip;
    for (size_t index = 0; index < count; index++)
        if (!ARRAY_PUSH(calls, (struct call){addresses[index], 0})) return;
    if (truncated) (void)ARRAY_PUSH(calls, (struct call){UINT64_MAX, CALL_TRUNCATED});
}

// Each branch is a call that has not returned, latest first. Without the chain's own user address,
// the latest call's target stands in for it.
static void add_branches(struct cursor branches, call_list *calls) {
    size_t kernel_count = count_kernel_calls(calls);
    calls->count = MIN(calls->count, kernel_count + 1);
    while (cursor_left(&branches)) {
        uint64_t from = cursor_u64(&branches), to = cursor_u64(&branches);
        cursor_u64(&branches); // its flags
        if (calls->count == kernel_count && !ARRAY_PUSH(calls, (struct call){to, 0})) return;
        if (!ARRAY_PUSH(calls, (struct call){from, 0})) return;
    }
}

void row_complete_calls(const perfclock_row *row, const char *arch, call_list *calls) {
    const struct attr *attr = row->event->attr;
    struct record record = row_record(row);
    struct sample sample;
    sample_parse(attr, &record, &sample);
    if (attr->fields.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK &&
        cursor_left(&sample.branches))
        add_branches(sample.branches, calls);
    // simpleperf unwinds as it records, and then the chain is whole.
    else if (attr_samples(attr, PERF_SAMPLE_STACK_USER) &&
             count_kernel_calls(calls) == calls->count)
        add_unwound(row, &sample, arch, calls);
}
