// The DWARF expressions of call-frame information (DWARF 5, section 2.5), without branches. They
// describe signal frames, PLT stubs, realigned stacks and hand-written assembly.
#include "symbol/rule.h"

#include <dwarf.h>

enum { DEPTH_LIMIT = 16 };

struct operands {
    uint64_t values[DEPTH_LIMIT];
    size_t count;
    bool broken;
};

static void push(struct operands *stack, uint64_t value) {
    if (stack->count < DEPTH_LIMIT)
        stack->values[stack->count++] = value;
    else
        stack->broken = true;
}

static uint64_t peek(struct operands *stack, uint64_t depth) {
    stack->broken |= depth >= stack->count;
    return stack->broken ? 0 : stack->values[stack->count - 1 - depth];
}

static uint64_t pop(struct operands *stack) {
    uint64_t value = peek(stack, 0);
    if (stack->count) stack->count--;
    return value;
}

static void combine(struct operands *stack, uint8_t operation) {
    uint64_t right = pop(stack), left = pop(stack);
    switch (operation) {
    case DW_OP_plus: push(stack, left + right); break;
    case DW_OP_minus: push(stack, left - right); break;
    case DW_OP_mul: push(stack, left * right); break;
    case DW_OP_and: push(stack, left & right); break;
    case DW_OP_or: push(stack, left | right); break;
    case DW_OP_xor: push(stack, left ^ right); break;
    case DW_OP_shl: push(stack, right < 64 ? left << right : 0); break;
    case DW_OP_shr: push(stack, right < 64 ? left >> right : 0); break;
    case DW_OP_eq: push(stack, left == right); break;
    case DW_OP_ne: push(stack, left != right); break;
    case DW_OP_ge: push(stack, (int64_t)left >= (int64_t)right); break;
    case DW_OP_gt: push(stack, (int64_t)left > (int64_t)right); break;
    case DW_OP_le: push(stack, (int64_t)left <= (int64_t)right); break;
    case DW_OP_lt: push(stack, (int64_t)left < (int64_t)right); break;
    case DW_OP_swap:
        push(stack, right);
        push(stack, left);
        break;
    default: stack->broken = true;
    }
}

static void push_register(struct operands *stack, const struct machine *machine, uint64_t number,
                          uint64_t offset) {
    uint64_t value = 0;
    stack->broken |= !machine_get(machine, number, &value);
    push(stack, value + offset);
}

static void execute(struct operands *stack, const Dwarf_Op *op, struct machine *machine,
                    uint64_t base) {
    uint64_t value;
    switch (op->atom) {
    case DW_OP_lit0 ... DW_OP_lit31: push(stack, op->atom - DW_OP_lit0); break;
    case DW_OP_const1u ... DW_OP_consts: push(stack, op->number); break;
    case DW_OP_breg0 ... DW_OP_breg31:
        push_register(stack, machine, op->atom - DW_OP_breg0, op->number);
        break;
    case DW_OP_bregx: push_register(stack, machine, op->number, op->number2); break;
    case DW_OP_call_frame_cfa: push(stack, base); break;
    case DW_OP_plus_uconst: push(stack, pop(stack) + op->number); break;
    case DW_OP_neg: push(stack, -pop(stack)); break;
    case DW_OP_not: push(stack, ~pop(stack)); break;
    case DW_OP_dup: push(stack, peek(stack, 0)); break;
    case DW_OP_over: push(stack, peek(stack, 1)); break;
    case DW_OP_pick: push(stack, peek(stack, op->number)); break;
    case DW_OP_drop: pop(stack); break;
    case DW_OP_deref:
        stack->broken |= !machine_load(machine, pop(stack), &value);
        push(stack, value);
        break;
    case DW_OP_nop:
    case DW_OP_stack_value: break;
    default: combine(stack, op->atom);
    }
}

bool expression_evaluate(const struct step *step, struct machine *machine, uint64_t base,
                         uint64_t *value) {
    struct operands stack = {0};
    for (size_t index = 0; index < step->length && !stack.broken; index++)
        execute(&stack, &step->expression[index], machine, base);
    *value = pop(&stack);
    return !stack.broken;
}
