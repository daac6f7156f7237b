// libtraceevent parses the C expressions; the arithmetic here is the one that perf prints by.
#include "format/print_expression.h"

#include <ctype.h>
#include <stdlib.h>
#include <traceevent/event-parse.h>

enum { DEPTH_LIMIT = 400 };
#define PAIR(first, second) ((first) | (second) << 8)

// NOLINTBEGIN(misc-no-recursion): DEPTH_LIMIT bounds it

static uint64_t operate(unsigned operator, uint64_t left, uint64_t right) {
    switch (operator) {
    case '&': return left & right;
    case '|': return left | right;
    case '+': return left + right;
    case '-': return left - right;
    case '*': return left * right;
    case '/': return right ? left / right : 0;
    case '%': return right ? left % right : 0;
    case '<': return left < right;
    case '>': return left > right;
    case '!': return !right;
    case '~': return ~right;
    case PAIR('<', '<'): return left << right % 64;
    case PAIR('>', '>'): return left >> right % 64;
    case PAIR('<', '='): return left <= right;
    case PAIR('>', '='): return left >= right;
    case PAIR('=', '='): return left == right;
    case PAIR('!', '='): return left != right;
    case PAIR('&', '&'): return left && right;
    case PAIR('|', '|'): return left || right;
    default: return 0;
    }
}

uint64_t expression_compute(const struct expression *expression, const struct cursor *raw) {
    const perfclock_field *field = &expression->field;
    switch (expression->kind) {
    case EXPRESSION_OPERATOR:
        return operate(expression->operator, expression_number(expression->first, raw),
                       expression_number(expression->second, raw));
    case EXPRESSION_CHOICE:
        return expression_number(expression_number(expression->first, raw) ? expression->second
                                                                           : expression->third,
                                 raw);
    case EXPRESSION_ELEMENT: {
        struct cursor items = field_bytes(field, *raw);
        uint64_t index = expression_number(expression->first, raw);
        return raw_number(&items, index * field->width, field->width);
    }
    case EXPRESSION_LENGTH: return raw_number(raw, field->offset, field->size) >> 16;
    default: return 0;
    }
}

static const struct expression zero = {.kind = EXPRESSION_CONSTANT, .text = {"", 0}};

static const struct expression *keep(struct expression_compiler *compiler,
                                     struct expression expression) {
    struct expression *kept = arena_allocate(compiler->arena, sizeof *kept);
    if (kept) *kept = expression;
    compiler->failed |= !kept;
    return kept ? kept : &zero;
}

static struct text keep_text(struct expression_compiler *compiler, const char *string) {
    const char *copy = string ? arena_copy(compiler->arena, string, strlen(string)) : "";
    compiler->failed |= !copy;
    return copy ? (struct text){copy, strlen(copy)} : zero.text;
}

static const struct expression *constant(struct expression_compiler *compiler, uint64_t number) {
    return keep(compiler, (struct expression){.number = number, .text = zero.text});
}

static const struct expression *on_field(struct expression_compiler *compiler,
                                         enum expression_kind kind, const char *name) {
    const perfclock_field *field =
        name ? tracepoint_field(compiler->tracepoint, (struct text){name, strlen(name)}) : NULL;
    return field ? keep(compiler, (struct expression){.kind = kind, .field = *field}) : &zero;
}

const struct expression *expression_of_field(struct expression_compiler *compiler,
                                             const char *name) {
    return on_field(compiler, EXPRESSION_FIELD, name);
}

static const struct expression *combine(struct expression_compiler *compiler, unsigned operator,
                                        const struct expression * left,
                                        const struct expression *right) {
    if (left->kind == EXPRESSION_CONSTANT && right->kind == EXPRESSION_CONSTANT)
        return constant(compiler, operate(operator, left->number, right->number));
    return keep(compiler, (struct expression){.kind = EXPRESSION_OPERATOR,
                                              .operator=(uint16_t) operator,
                                              .first = left,
                                              .second = right});
}

// A cast only drops upper bits, whatever its sign. For an element, `type` points to its type.
static const struct expression *cast(struct expression_compiler *compiler, const char *type,
                                     bool element, const struct expression *operand) {
    static const struct {
        const char *name;
        uint64_t mask;
    } narrow[] = {
        {"u8", UINT8_MAX},   {"s8", UINT8_MAX},   {"char", UINT8_MAX},
        {"u16", UINT16_MAX}, {"s16", UINT16_MAX}, {"short", UINT16_MAX},
        {"u32", UINT32_MAX}, {"s32", UINT32_MAX}, {"int", UINT32_MAX},
    };
    uint64_t mask = UINT64_MAX;
    if (type && strncmp(type, "unsigned ", 9) == 0) type += 9;
    for (size_t index = 0; type && index < LENGTH_OF(narrow); index++) {
        size_t length = strlen(narrow[index].name);
        if (strncmp(type, narrow[index].name, length) == 0 &&
            strcmp(type + length, element ? " *" : "") == 0)
            mask = narrow[index].mask;
    }
    return combine(compiler, '&', operand, constant(compiler, mask));
}

static const struct expression *compile_element(struct expression_compiler *compiler,
                                                const struct tep_print_arg_op *op) {
    const struct tep_print_arg *array = op->left;
    const char *type = array && array->type == TEP_PRINT_TYPE ? array->typecast.type : NULL;
    while (array && array->type == TEP_PRINT_TYPE) array = array->typecast.item;
    struct expression element = *expression_compile(compiler, array);
    if (element.kind != EXPRESSION_FIELD && element.kind != EXPRESSION_BYTES) return &zero;
    element.first = expression_compile(compiler, op->right);
    if (element.kind == EXPRESSION_FIELD && element.first->kind == EXPRESSION_CONSTANT) {
        element.field.offset += (uint32_t)element.first->number * element.field.width;
        element.field.size = element.field.width;
    } else {
        element.kind = EXPRESSION_ELEMENT;
    }
    return type ? cast(compiler, type, true, keep(compiler, element)) : keep(compiler, element);
}

static const struct expression *compile_operator(struct expression_compiler *compiler,
                                                 const struct tep_print_arg_op *op) {
    if (!op->op || !*op->op) return &zero;
    if (*op->op == '[') return compile_element(compiler, op);
    const struct expression *left = expression_compile(compiler, op->left);
    if (*op->op != '?')
        return combine(compiler, PAIR((uint8_t)op->op[0], (uint8_t)op->op[1]), left,
                       expression_compile(compiler, op->right));
    if (!op->right || op->right->type != TEP_PRINT_OP) return &zero;
    const struct expression *yes = expression_compile(compiler, op->right->op.left);
    const struct expression *no = expression_compile(compiler, op->right->op.right);
    return keep(
        compiler,
        (struct expression){.kind = EXPRESSION_CHOICE, .first = left, .second = yes, .third = no});
}

// Kernels before 4.1 left the names of enumerations in their formats; these are the common ones.
static uint64_t label_value(const char *value) {
    static const char *const softirqs[] = {
        "HI_SOFTIRQ",       "TIMER_SOFTIRQ",   "NET_TX_SOFTIRQ", "NET_RX_SOFTIRQ",  "BLOCK_SOFTIRQ",
        "IRQ_POLL_SOFTIRQ", "TASKLET_SOFTIRQ", "SCHED_SOFTIRQ",  "HRTIMER_SOFTIRQ", "RCU_SOFTIRQ",
    };
    if (isdigit((uint8_t)*value)) return strtoull(value, NULL, 0);
    for (size_t index = 0; index < LENGTH_OF(softirqs); index++)
        if (strcmp(value, softirqs[index]) == 0) return index;
    if (strcmp(value, "HRTIMER_NORESTART") == 0) return 0;
    return strcmp(value, "HRTIMER_RESTART") == 0 ? 1 : UINT64_MAX;
}

static const struct label *compile_labels(struct expression_compiler *compiler,
                                          const struct tep_print_flag_sym *from) {
    const struct label *first = NULL, **link = &first;
    for (; from && from->value; from = from->next) {
        struct label *label = arena_allocate(compiler->arena, sizeof *label);
        compiler->failed |= !label;
        if (!label) break;
        *label = (struct label){label_value(from->value), keep_text(compiler, from->str), NULL};
        *link = label;
        link = &label->next;
    }
    return first;
}

static const char *name_of(const struct tep_format_field *field) {
    return field ? field->name : NULL;
}

static const struct expression *compile_node(struct expression_compiler *compiler,
                                             const struct tep_print_arg *from) {
    struct expression made = {.text = zero.text};
    switch (from->type) {
    case TEP_PRINT_ATOM:
        made.text = keep_text(compiler, from->atom.atom);
        made.number = strtoull(made.text.start, NULL, 0);
        break;
    case TEP_PRINT_FIELD: return on_field(compiler, EXPRESSION_FIELD, from->field.name);
    case TEP_PRINT_STRING: return on_field(compiler, EXPRESSION_STRING, from->string.string);
    case TEP_PRINT_BITMASK: return on_field(compiler, EXPRESSION_BITMASK, from->bitmask.bitmask);
    case TEP_PRINT_DYNAMIC_ARRAY:
        return on_field(compiler, EXPRESSION_BYTES, name_of(from->dynarray.field));
    case TEP_PRINT_DYNAMIC_ARRAY_LEN:
        return on_field(compiler, EXPRESSION_LENGTH, name_of(from->dynarray.field));
    case TEP_PRINT_TYPE:
        return cast(compiler, from->typecast.type, false,
                    expression_compile(compiler, from->typecast.item));
    case TEP_PRINT_OP: return compile_operator(compiler, &from->op);
    case TEP_PRINT_FLAGS:
        made.kind = EXPRESSION_FLAGS;
        made.first = expression_compile(compiler, from->flags.field);
        made.text = keep_text(compiler, from->flags.delim);
        made.labels = compile_labels(compiler, from->flags.flags);
        break;
    case TEP_PRINT_SYMBOL:
        made.kind = EXPRESSION_ENUMERATED;
        made.first = expression_compile(compiler, from->symbol.field);
        made.labels = compile_labels(compiler, from->symbol.symbols);
        break;
    case TEP_PRINT_HEX:
    case TEP_PRINT_HEX_STR:
        made.kind = EXPRESSION_HEX;
        made.first = expression_compile(compiler, from->hex.field);
        made.second = expression_compile(compiler, from->hex.size);
        if (from->type == TEP_PRINT_HEX) made.text = (struct text){" ", 1};
        break;
    case TEP_PRINT_INT_ARRAY:
        made.kind = EXPRESSION_INTEGERS;
        made.first = expression_compile(compiler, from->int_array.field);
        made.second = expression_compile(compiler, from->int_array.count);
        made.third = expression_compile(compiler, from->int_array.el_size);
        break;
    case TEP_PRINT_NULL: return &zero;
    default: compiler->failed = true; return &zero;
    }
    return keep(compiler, made);
}

const struct expression *expression_compile(struct expression_compiler *compiler,
                                            const struct tep_print_arg *argument) {
    compiler->failed |= compiler->depth == DEPTH_LIMIT;
    if (!argument || compiler->failed) return &zero;
    compiler->depth++;
    const struct expression *expression = compile_node(compiler, argument);
    compiler->depth--;
    return expression;
}

// NOLINTEND(misc-no-recursion)
