#include "format/branch.h"

#include <endian.h>

enum { TYPE_IS_EXTENDED = 15 };

static const char *const types[16] = {
    NULL,     "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",   "SYSCALL",
    "SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
};
static const char *const extended_types[16] = {
    "FAULT_ALGN", "FAULT_DATA", "FAULT_INST", "ARCH_1", "ARCH_2", "ARCH_3", "ARCH_4", "ARCH_5",
};
static const char *const speculations[4] = {NULL, "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
                                            "SPEC_CORRECT_PATH"};
static const char *const privileges[8] = {NULL, "user", "kernel", "hypervisor"};

// Bit fields fill their word from the top on a big-endian machine.
struct bit_fields {
    uint64_t word;
    bool from_top;
};

static unsigned take_bits(struct bit_fields *fields, unsigned width) {
    uint64_t bits = fields->from_top ? fields->word >> (64 - width) : fields->word;
    fields->word = fields->from_top ? fields->word << width : fields->word >> width;
    return (unsigned)(bits & ((1U << width) - 1));
}

bool branch_next(struct cursor *entries, struct branch *branch) {
    branch->from = cursor_u64(entries);
    branch->to = cursor_u64(entries);
    struct bit_fields flags = {cursor_u64(entries), entries->swapped != (BYTE_ORDER == BIG_ENDIAN)};
    branch->mispredicted = take_bits(&flags, 1);
    branch->predicted = take_bits(&flags, 1);
    branch->in_transaction = take_bits(&flags, 1);
    branch->aborted = take_bits(&flags, 1);
    branch->cycles = (uint16_t)take_bits(&flags, 16);
    unsigned type = take_bits(&flags, 4);
    branch->speculation = speculations[take_bits(&flags, 2)];
    unsigned extended_type = take_bits(&flags, 4);
    branch->type = type == TYPE_IS_EXTENDED ? extended_types[extended_type] : types[type];
    branch->privilege = privileges[take_bits(&flags, 3)];
    return !entries->overrun;
}
