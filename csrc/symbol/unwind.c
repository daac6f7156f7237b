#include "symbol/rule.h"

enum { NONE = REGISTER_LIMIT };

// Sources: the kernel's asm/perf_regs.h and asm/sigcontext.h, and each psABI's DWARF numbers.
static const struct unwind_arch x86_64 = {
    .machine = EM_X86_64,
    .register_count = 17,
    .stack_pointer = 7,
    .program_counter = 16,
    // ax bx cx dx si di bp sp ip, flags and six segments, r8 to r15
    .from_perf = {0,    3,    2,    1,    4,    5,    6,    7,    16,   NONE, NONE,
                  NONE, NONE, NONE, NONE, NONE, 8,    9,    10,   11,   12,   13,
                  14,   15,   NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE, NONE},
    .signal_return = "__restore_rt",
    .context_offset = 40,
    .context = {8, 9, 10, 11, 12, 13, 14, 15, 5, 4, 6, 3, 1, 0, 2, 7, 16},
};

#define IN_ORDER                                                                                   \
    {                                                                                              \
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,  \
            25, 26, 27, 28, 29, 30, 31, 32                                                         \
    }
static const struct unwind_arch aarch64 = {
    .machine = EM_AARCH64,
    .register_count = 33,
    .stack_pointer = 31,
    .program_counter = 32,
    .from_perf = IN_ORDER,
    .signal_return = "__kernel_rt_sigreturn",
    .context_offset = 312,
    .context = IN_ORDER,
};

const struct unwind_arch *unwind_arch_of(const char *name, uint64_t register_mask) {
    if (!name)
        return register_mask == 0xff0fff ? &x86_64 : register_mask == 0x1ffffffff ? &aarch64 : NULL;
    if (strcmp(name, "x86_64") == 0) return &x86_64;
    return strcmp(name, "aarch64") == 0 || strcmp(name, "arm64") == 0 ? &aarch64 : NULL;
}

static void machine_set(struct machine *machine, uint8_t number, uint64_t value) {
    machine->registers[number] = value;
    machine->known |= UINT64_C(1) << number;
}

static void machine_start(struct machine *machine, const struct unwind_start *start) {
    *machine = (struct machine){.stack = start->stack};
    // Another thread read the sample, so each line of it is a cache miss; these overlap.
    for (size_t at = 0; at < MIN(cursor_left(&start->stack), KIB(1)); at += 64)
        __builtin_prefetch(start->stack.at + at);
    struct cursor values = start->registers;
    for (unsigned bit = 0; bit < REGISTER_LIMIT; bit++) {
        if (!(start->register_mask >> bit & 1)) continue;
        uint64_t value = cursor_u64(&values);
        uint8_t number = start->arch->from_perf[bit];
        if (number != NONE && !values.overrun) machine_set(machine, number, value);
    }
    machine->stack_address = machine->registers[start->arch->stack_pointer];
}

static inline bool recover(const struct step *step, struct machine *machine, uint64_t base,
                           uint64_t *value) {
    uint64_t offset = (uint64_t)(int64_t)step->offset;
    switch (step->recovery) {
    case RECOVER_FROM_STACK: return machine_load(machine, base + offset, value);
    case RECOVER_FROM_REGISTER:
        if (!machine_get(machine, step->source, value)) return false;
        *value += offset;
        return true;
    case RECOVER_FROM_ADDRESS:
        return expression_evaluate(step, machine, base, value) &&
               machine_load(machine, *value, value);
    default: return expression_evaluate(step, machine, base, value);
    }
}

// Turns the registers into the caller's, and gives the caller's address.
static bool step_out(struct machine *machine, const struct unwind_arch *arch,
                     const struct rule *rule, uint64_t *caller) {
    uint64_t base, values[REGISTER_LIMIT], recovered = 0, lost = 0;
    if (!recover(&rule->base, machine, 0, &base)) return false;
    for (size_t index = 0; index < rule->step_count; index++) {
        const struct step *step = &rule->steps[index];
        if (recover(step, machine, base, &values[index]))
            recovered |= UINT64_C(1) << index;
        else if (step->recovery != RECOVER_FROM_STACK || step->target == rule->link ||
                 machine->missed >= machine->stack_address)
            lost |= UINT64_C(1) << step->target;
        // Otherwise its slot is below the stack pointer: an epilogue has popped it already.
    }
    machine_set(machine, arch->stack_pointer, base);
    for (size_t index = 0; index < rule->step_count; index++)
        if (recovered >> index & 1) machine_set(machine, rule->steps[index].target, values[index]);
    machine->known &= ~lost;
    return machine_get(machine, rule->link, caller);
}

// Pointer authentication signs a return address in the bits above those that the kernel was
// configured to use.
static uint64_t without_signature(const struct unwind_start *start, uint64_t address) {
    static const uint8_t widths[] = {52, 48, 47, 42, 39};
    for (size_t index = 0; index < LENGTH_OF(widths); index++) {
        uint64_t plain = address & ((UINT64_C(1) << widths[index]) - 1);
        if (start->find_mapping(start->space, plain)) return plain;
    }
    return address;
}

// `hint` is the latest answer; most calls stay within one object.
static const struct mapping *mapping_at(const struct unwind_start *start,
                                        const struct mapping *hint, uint64_t address) {
    if (hint && address >= hint->start && address < hint->end) return hint;
    return start->find_mapping(start->space, address);
}

// What a frame pointer is trusted to span; further up it is more likely some other value.
#define FRAME_SIZE_LIMIT MIB(1)

static bool ran_off_the_copy(const struct machine *machine, const struct rule *rule) {
    uint64_t distance = machine->missed - machine->stack_address;
    return machine->missed >= machine->stack_address &&
           (!rule->guessed || distance < cursor_left(&machine->stack) + FRAME_SIZE_LIMIT);
}

size_t unwind(const struct unwind_start *start, uint64_t *addresses, size_t limit,
              bool *truncated) {
    const struct unwind_arch *arch = start->arch;
    struct machine machine;
    machine_start(&machine, start);
    *truncated = false;
    uint64_t address;
    if (!limit || !machine_get(&machine, arch->program_counter, &address)) return 0;
    const struct mapping *mapping = mapping_at(start, NULL, address);
    bool interrupted = true;
    for (size_t count = 0;;) {
        const struct rule *rule = mapping_rule(mapping, arch, address);
        // Nothing called a signal trampoline, so its own address is the one to name.
        addresses[count++] = address + (rule->signal && !interrupted);
        if (rule->outermost) return count;

        uint64_t below = machine.registers[arch->stack_pointer], caller;
        machine.missed = 0;
        if (!step_out(&machine, arch, rule, &caller)) {
            *truncated = ran_off_the_copy(&machine, rule);
            return count;
        }
        // Only a function that has called nothing can do without a frame.
        uint64_t above = machine.registers[arch->stack_pointer];
        if (!caller || (!rule->signal && (above < below || (above == below && !interrupted))))
            return count;
        if (arch == &aarch64 && caller >> 39) caller = without_signature(start, caller);
        machine_set(&machine, arch->program_counter, caller);
        interrupted = rule->signal;
        address = caller - !interrupted;
        mapping = mapping_at(start, mapping, address);
        if (!mapping && rule->guessed) return count;
        if (count == limit) {
            *truncated = true;
            return count;
        }
    }
}
