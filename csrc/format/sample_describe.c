// The meanings are those of PERF_RECORD_SAMPLE in <linux/perf_event.h>.
#include "format/branch.h"
#include "format/counters.h"
#include "format/data_source.h"
#include "format/describe.h"
#include "format/layout.h"
#include "format/registers.h"
#include "format/sample.h"

#include <stdio.h>

const char *const sample_part_names[SAMPLE_PART_COUNT] = {
    [SAMPLE_COUNTERS] = "counters",
    [SAMPLE_BRANCHES] = "branches",
    [SAMPLE_BRANCH_INDEX] = "branch_index",
    [SAMPLE_REGS] = "regs",
    [SAMPLE_INTERRUPT_REGS] = "interrupt_regs",
    [SAMPLE_REGS_ABI] = "regs_abi",
    [SAMPLE_DATA_SRC] = "data_src",
    [SAMPLE_WEIGHTS] = "weights",
    [SAMPLE_TRANSACTION] = "transaction",
    [SAMPLE_PHYS_ADDR] = "phys_addr",
    [SAMPLE_CGROUP] = "cgroup",
    [SAMPLE_DATA_PAGE_SIZE] = "data_page_size",
    [SAMPLE_CODE_PAGE_SIZE] = "code_page_size",
    [SAMPLE_RAW] = "raw",
    [SAMPLE_ID] = "id",
    [SAMPLE_STREAM_ID] = "stream_id",
    [SAMPLE_USER_STACK] = "user_stack",
    [SAMPLE_AUX] = "aux",
    [SAMPLE_MODE] = "mode",
    [SAMPLE_EXACT] = "exact",
};

const uint64_t sample_part_bits[SAMPLE_PART_COUNT] = {
    [SAMPLE_COUNTERS] = PERF_SAMPLE_READ,
    [SAMPLE_BRANCHES] = PERF_SAMPLE_BRANCH_STACK,
    [SAMPLE_BRANCH_INDEX] = PERF_SAMPLE_BRANCH_STACK,
    [SAMPLE_REGS] = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR,
    [SAMPLE_INTERRUPT_REGS] = PERF_SAMPLE_REGS_INTR,
    [SAMPLE_REGS_ABI] = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_REGS_INTR,
    [SAMPLE_DATA_SRC] = PERF_SAMPLE_DATA_SRC,
    [SAMPLE_WEIGHTS] = PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
    [SAMPLE_TRANSACTION] = PERF_SAMPLE_TRANSACTION,
    [SAMPLE_PHYS_ADDR] = PERF_SAMPLE_PHYS_ADDR,
    [SAMPLE_CGROUP] = PERF_SAMPLE_CGROUP,
    [SAMPLE_DATA_PAGE_SIZE] = PERF_SAMPLE_DATA_PAGE_SIZE,
    [SAMPLE_CODE_PAGE_SIZE] = PERF_SAMPLE_CODE_PAGE_SIZE,
    [SAMPLE_RAW] = PERF_SAMPLE_RAW,
    [SAMPLE_ID] = PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER,
    [SAMPLE_STREAM_ID] = PERF_SAMPLE_STREAM_ID,
    [SAMPLE_USER_STACK] = PERF_SAMPLE_STACK_USER,
    [SAMPLE_AUX] = PERF_SAMPLE_AUX,
};

static void describe_branches(struct sample *sample, const char *key, perfclock_values *values) {
    struct branch branch;
    values_begin_list(values, key);
    while (branch_next(&sample->branches, &branch)) {
        values_begin_table(values, NULL);
        values_address(values, "from", branch.from);
        values_address(values, "to", branch.to);
        values_boolean(values, "mispredicted", branch.mispredicted);
        values_boolean(values, "predicted", branch.predicted);
        values_boolean(values, "in_transaction", branch.in_transaction);
        values_boolean(values, "aborted", branch.aborted);
        values_unsigned(values, "cycles", branch.cycles);
        if (branch.type) values_string(values, "type", branch.type);
        if (branch.speculation) values_string(values, "speculation", branch.speculation);
        if (branch.privilege) values_string(values, "privilege", branch.privilege);
        if (cursor_left(&sample->branch_counters))
            values_unsigned(values, "counters", cursor_u64(&sample->branch_counters));
        values_end(values);
    }
    values_end(values);
}

// Each vector or predicate register is a list of words, the lowest first.
static void describe_simd(struct cursor simd, perfclock_values *values) {
    struct cursor shape = cursor_slice(&simd, 4, 2);
    for (int kind = 0; kind < 2 && !shape.overrun; kind++) {
        unsigned count = cursor_u16(&shape), width = cursor_u16(&shape);
        values_begin_list(values, kind ? "predicates" : "vectors");
        for (; count && width; count--) {
            struct cursor words = cursor_slice(&simd, width, 8);
            layout_describe(LAYOUT(LIST(NULL, 0, U64(NULL))), &words, values);
        }
        values_end(values);
    }
}

// A register that has no name here goes by its place in the mask.
static bool describe_registers(const struct catalog *catalog, struct sample_registers registers,
                               uint64_t mask, const char *key, perfclock_values *values) {
    if (registers.abi == PERF_SAMPLE_REGS_ABI_NONE) return false;
    struct register_names names = register_names_of(catalog);
    values_begin_table(values, key);
    for (; mask && cursor_left(&registers.values); mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        const char *name = register_name(&names, bit);
        char made_up[16];
        if (!name) {
            int length = snprintf(made_up, sizeof made_up, "reg%u", bit);
            name = values_keep(values, (struct text){made_up, (size_t)length});
        }
        values_unsigned(values, name, cursor_u64(&registers.values));
    }
    describe_simd(registers.simd, values);
    values_end(values);
    return true;
}

static void describe_weights(const struct attr *attr, uint64_t word, perfclock_values *values) {
    bool several = attr_samples(attr, PERF_SAMPLE_WEIGHT_STRUCT);
    values_unsigned(values, NULL, several ? (uint32_t)word : word);
    if (several) values_unsigned(values, NULL, (uint16_t)(word >> 32));
    if (several) values_unsigned(values, NULL, word >> 48);
}

static void describe_transaction(uint64_t word, perfclock_values *values) {
    static const char *const flags[] = {"elision",        "transaction",  "sync",
                                        "async",          "retry",        "conflict",
                                        "capacity_write", "capacity_read"};
    values_unsigned(values, "value", word);
    values_flags(values, word, flags, LENGTH_OF(flags));
    values_unsigned(values, "abort_code", word >> PERF_TXN_ABORT_SHIFT);
}

static void describe_bytes(struct cursor bytes, const char *key, perfclock_values *values) {
    size_t size = cursor_left(&bytes);
    values_text(values, key, (struct text){size ? (const char *)bytes.at : "", size});
}

bool sample_describe(const struct catalog *catalog, const struct attr *attr,
                     const struct record *record, enum sample_part part, perfclock_values *values) {
    static const char *const modes[] = {"unknown",    "kernel",       "user",
                                        "hypervisor", "guest_kernel", "guest_user"};
    if (part >= SAMPLE_PART_COUNT ||
        (sample_part_bits[part] && !attr_samples(attr, sample_part_bits[part])))
        return false;
    const char *key = sample_part_names[part];
    const struct perf_event_attr *fields = &attr->fields;
    struct sample sample;
    sample_parse(attr, record, &sample);
    // `regs` are the user's where those were recorded, and otherwise those at the interrupt.
    bool user = part != SAMPLE_INTERRUPT_REGS && attr_samples(attr, PERF_SAMPLE_REGS_USER);
    struct sample_registers registers = user ? sample.user_registers : sample.interrupt_registers;

    switch (part) {
    case SAMPLE_COUNTERS: counters_describe(catalog, attr, sample.counters, key, values); break;
    case SAMPLE_BRANCHES: describe_branches(&sample, key, values); break;
    case SAMPLE_BRANCH_INDEX:
        if (!(fields->branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)) return false;
        values_signed(values, key, (int64_t)sample.branch_index);
        break;
    case SAMPLE_REGS:
    case SAMPLE_INTERRUPT_REGS:
        return describe_registers(catalog, registers,
                                  user ? fields->sample_regs_user : fields->sample_regs_intr, key,
                                  values);
    case SAMPLE_REGS_ABI:
        if (registers.abi == PERF_SAMPLE_REGS_ABI_NONE) return false;
        values_unsigned(values, key, registers.abi & PERF_SAMPLE_REGS_ABI_32 ? 32 : 64);
        break;
    case SAMPLE_DATA_SRC:
        values_begin_table(values, key);
        data_source_describe(sample.data_source, values);
        values_end(values);
        break;
    case SAMPLE_WEIGHTS:
        values_begin_list(values, key);
        describe_weights(attr, sample.weight, values);
        values_end(values);
        break;
    case SAMPLE_TRANSACTION:
        values_begin_table(values, key);
        describe_transaction(sample.transaction, values);
        values_end(values);
        break;
    case SAMPLE_PHYS_ADDR: values_address(values, key, sample.physical_address); break;
    case SAMPLE_CGROUP: values_unsigned(values, key, sample.cgroup); break;
    case SAMPLE_DATA_PAGE_SIZE: values_unsigned(values, key, sample.data_page_size); break;
    case SAMPLE_CODE_PAGE_SIZE: values_unsigned(values, key, sample.code_page_size); break;
    case SAMPLE_RAW: describe_bytes(sample.raw, key, values); break;
    case SAMPLE_USER_STACK: describe_bytes(sample.user_stack, key, values); break;
    case SAMPLE_AUX: describe_bytes(sample.aux, key, values); break;
    case SAMPLE_ID: values_unsigned(values, key, record_word(record, attr->sample.id)); break;
    case SAMPLE_STREAM_ID:
        values_unsigned(values, key, record_word(record, attr->sample.stream_id));
        break;
    case SAMPLE_MODE:
        values_choice(values, key, record->misc & PERF_RECORD_MISC_CPUMODE_MASK, modes,
                      LENGTH_OF(modes));
        break;
    default: values_boolean(values, key, record->misc & PERF_RECORD_MISC_EXACT_IP); break;
    }
    return true;
}
