// How to get from the registers at one address to those of its caller, in a compact form.
#pragma once

#include "symbol/unwind.h"

#include <elfutils/libdw.h>

// Registers go by their DWARF numbers. aarch64 has none for its program counter, so it takes 32.
enum { REGISTER_LIMIT = 33 };

struct unwind_arch {
    uint16_t machine; // EM_X86_64 or EM_AARCH64
    uint8_t register_count, stack_pointer, program_counter;
    uint8_t from_perf[REGISTER_LIMIT]; // for each bit of perf's mask, or REGISTER_LIMIT
    const char *signal_return;         // the function that a signal handler returns to,
    uint16_t context_offset;           // how far up the stack it has the interrupted registers,
    uint8_t context[REGISTER_LIMIT];   // and their order there
};

enum recovery {
    RECOVER_FROM_STACK,    // it is saved at the frame's base plus `offset`
    RECOVER_FROM_REGISTER, // it is the register `source` plus `offset`
    RECOVER_FROM_ADDRESS,  // it is saved where the expression says
    RECOVER_BY_EXPRESSION, // it is the expression's value
};

struct step {
    uint8_t target, recovery, source;
    uint8_t length; // of the expression
    int32_t offset;
    const Dwarf_Op *expression;
};

struct rule {
    struct step base; // DWARF's canonical frame address
    bool outermost;
    bool signal;        // the caller was interrupted, so its address is not that of a return
    bool guessed;       // it takes a frame pointer on trust
    uint8_t link;       // the register that holds the caller's address after the steps
    uint8_t step_count; // other registers keep their values
    struct step steps[];
};

// An object's call-frame information, and the rules that were made from it.
struct rules;
void rules_free(struct rules *rules);

// Never NULL: the last resort is the frame pointer.
const struct rule *mapping_rule(const struct mapping *mapping, const struct unwind_arch *arch,
                                uint64_t address);

// The registers of one frame, and the copy of the stack.
struct machine {
    uint64_t registers[REGISTER_LIMIT];
    uint64_t known; // a bit for each register
    struct cursor stack;
    uint64_t stack_address;
    uint64_t missed; // the latest address that was wanted but is not in the copy
};

static inline bool machine_load(struct machine *machine, uint64_t address, uint64_t *value) {
    struct cursor at = cursor_ahead(machine->stack, address - machine->stack_address);
    *value = cursor_u64(&at);
    if (UNLIKELY(at.overrun)) machine->missed = address;
    return !at.overrun;
}

static inline bool machine_get(const struct machine *machine, uint64_t number, uint64_t *value) {
    if (number >= REGISTER_LIMIT || !(machine->known >> number & 1)) return false;
    *value = machine->registers[number];
    return true;
}

// Runs a step's DWARF expression. False if it needs what the sample lacks, or is not understood.
bool expression_evaluate(const struct step *step, struct machine *machine, uint64_t base,
                         uint64_t *value);
