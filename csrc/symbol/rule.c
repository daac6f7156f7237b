// Making rules: from .eh_frame or .debug_frame through libdw, or else from what the address is.
#include "symbol/rule.h"

#include "symbol/object.h"

#include <dwarf.h>
#include <stdlib.h>

struct rules {
    struct map by_offset; // (offset in the file, machine) -> rule
    struct map distinct;  // a hash of its contents -> rule
    struct arena arena;
    struct elf_file binary, debug;
    Dwarf_CFI *eh_frame;
    Dwarf *dwarf; // owns .debug_frame
    bool tried_debug_frame;
};

// ---- Rules that need no table ----

// Both architectures point the frame pointer at the caller's, with the return address above it.
static const struct rule x86_frame = {
    .base = {.recovery = RECOVER_FROM_REGISTER, .source = 6, .offset = 16},
    .guessed = true,
    .link = 16,
    .step_count = 2,
    .steps = {{.target = 6, .offset = -16}, {.target = 16, .offset = -8}},
};
static const struct rule aarch64_frame = {
    .base = {.recovery = RECOVER_FROM_REGISTER, .source = 29, .offset = 16},
    .guessed = true,
    .link = 30,
    .step_count = 2,
    .steps = {{.target = 29, .offset = -16}, {.target = 30, .offset = -8}},
};

// Just after a call.
static const struct rule x86_entry = {
    .base = {.recovery = RECOVER_FROM_REGISTER, .source = 7, .offset = 8},
    .link = 16,
    .step_count = 1,
    .steps = {{.target = 16, .offset = -8}},
};
static const struct rule aarch64_entry = {
    .base = {.recovery = RECOVER_FROM_REGISTER, .source = 31},
    .link = 30,
};

static uint64_t step_hash(uint64_t hash, const struct step *step) {
    uint64_t word = (uint64_t)(uint32_t)step->offset << 32 | (uint32_t)step->target << 16 |
                    (uint32_t)step->recovery << 8 | step->source;
    return hash_pair(hash_pair(hash, word), (uintptr_t)step->expression);
}

// Most addresses share a few rules, which stay in the processor's cache if each is kept once.
static const struct rule *rule_new(struct rules *rules, const struct rule *head,
                                   const struct step *steps) {
    uint64_t hash = step_hash(1, &head->base);
    for (size_t index = 0; index < head->step_count; index++) hash = step_hash(hash, &steps[index]);
    uint64_t shape =
        head->step_count * 1024U + head->link * 4U + head->signal * 2U + head->outermost;
    struct map_slot *slot = map_insert(&rules->distinct, hash, shape);
    if (!slot || slot->pointer) return slot ? slot->pointer : NULL;
    size_t size = head->step_count * sizeof *steps;
    struct rule *rule = arena_allocate(&rules->arena, sizeof *rule + size);
    if (!rule) return NULL;
    *rule = *head;
    memcpy(rule->steps, steps, size);
    return slot->pointer = rule;
}

// For the signal trampolines of musl and of aarch64's vdso, which have no usable table.
static const struct rule *signal_rule(struct rules *rules, const struct unwind_arch *arch) {
    struct step steps[REGISTER_LIMIT];
    for (uint8_t index = 0; index < arch->register_count; index++)
        steps[index] = (struct step){.target = arch->context[index], .offset = 8 * index};
    struct rule head = {.base = {.recovery = RECOVER_FROM_REGISTER,
                                 .source = arch->stack_pointer,
                                 .offset = arch->context_offset},
                        .signal = true,
                        .link = arch->program_counter,
                        .step_count = arch->register_count};
    return rule_new(rules, &head, steps);
}

static const struct rule *rule_from_symbols(struct object *object, const struct unwind_arch *arch,
                                            uint64_t address) {
    const struct naming *naming = &object->library->naming;
    uint64_t offset;
    // A handler returns to the trampoline's first byte, and a return is looked up one byte early.
    const perfclock_name *name = symbol_table_find(&object->symbols, naming, address + 1, &offset);
    if (name && strcmp(name->text, arch->signal_return) == 0)
        return signal_rule(object->rules, arch);
    bool x86 = arch->machine == EM_X86_64;
    // A lazy x86-64 stub pushes a number with the instruction that ends at its eleventh byte.
    if ((name && offset == 1) ||
        (symbol_table_find(&object_plt(object, address)->stubs, naming, address, &offset) &&
         (!x86 || offset < 11)))
        return x86 ? &x86_entry : &aarch64_entry;
    return NULL;
}

// ---- Rules from libdw ----

static bool is_small(uint64_t offset) {
    return (int64_t)offset == (int32_t)offset;
}

static bool keep_expression(struct rules *rules, const Dwarf_Op *ops, size_t count,
                            struct step *step) {
    step->length = (uint8_t)count;
    step->expression =
        count <= UINT8_MAX ? (void *)arena_copy(&rules->arena, ops, count * sizeof *ops) : NULL;
    return step->expression != NULL;
}

static bool compile_base(struct rules *rules, Dwarf_Frame *frame, struct step *step) {
    Dwarf_Op *ops;
    size_t count;
    if (dwarf_frame_cfa(frame, &ops, &count) != 0 || !count) return false;
    if (count == 1 && ops->atom == DW_OP_bregx && ops->number < REGISTER_LIMIT &&
        is_small(ops->number2)) {
        *step = (struct step){.recovery = RECOVER_FROM_REGISTER,
                              .source = (uint8_t)ops->number,
                              .offset = (int32_t)ops->number2};
        return true;
    }
    step->recovery = RECOVER_BY_EXPRESSION;
    return keep_expression(rules, ops, count, step);
}

static bool compile_step(struct rules *rules, const Dwarf_Op *ops, size_t count,
                         struct step *step) {
    if (count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst &&
        is_small(ops[1].number)) {
        step->recovery = RECOVER_FROM_STACK;
        step->offset = (int32_t)ops[1].number;
        return true;
    }
    if (count == 1 && ops->atom == DW_OP_regx) {
        step->recovery = RECOVER_FROM_REGISTER;
        step->source = (uint8_t)MIN(ops->number, REGISTER_LIMIT);
        return true;
    }
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    step->recovery = is_value ? RECOVER_BY_EXPRESSION : RECOVER_FROM_ADDRESS;
    return keep_expression(rules, ops, count, step);
}

static const struct rule *compile(struct rules *rules, const struct unwind_arch *arch,
                                  Dwarf_Frame *frame) {
    struct rule head = {0};
    struct step steps[REGISTER_LIMIT];
    int link = dwarf_frame_info(frame, NULL, NULL, &head.signal);
    if (link < 0 || link >= arch->register_count || !compile_base(rules, frame, &head.base))
        return NULL;
    head.link = (uint8_t)link;
    for (uint8_t number = 0; number < arch->register_count; number++) {
        Dwarf_Op room[3], *ops;
        size_t count;
        if (dwarf_frame_register(frame, number, room, &ops, &count) != 0) return NULL;
        // libdw calls some untouched registers undefined, so that counts only for the return.
        if (!count && ops && number == link) head.outermost = true;
        bool is_base =
            count == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_stack_value;
        if (!count || (number == arch->stack_pointer && is_base)) continue;
        steps[head.step_count] = (struct step){.target = number};
        if (!compile_step(rules, ops, count, &steps[head.step_count++])) return NULL;
    }
    return rule_new(rules, &head, steps);
}

static const struct rule *rule_from_table(struct rules *rules, const struct unwind_arch *arch,
                                          Dwarf_CFI *table, uint64_t address) {
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address, &frame) != 0) return NULL;
    const struct rule *rule = compile(rules, arch, frame);
    free(frame);
    return rule;
}

static Dwarf_CFI *debug_frame(struct object *object) {
    struct rules *rules = object->rules;
    if (!rules->tried_debug_frame && object_open(object, ".debug_frame", &rules->debug)) {
        rules->dwarf =
            elf_file_open_dwarf(&rules->debug, (const char *const[]){".debug_frame", NULL});
        elf_file_detach(&rules->debug);
    }
    rules->tried_debug_frame = true;
    return dwarf_getcfi(rules->dwarf);
}

static const struct rule *make_rule(const struct mapping *mapping, const struct unwind_arch *arch,
                                    uint64_t address) {
    struct object *object = mapping->object;
    struct rules *rules = object->rules;
    if (!mapping_translate(mapping, address, &address)) return NULL;
    const struct rule *rule = NULL;
    if (object->kind == OBJECT_VDSO && arch->machine == EM_AARCH64)
        rule = rule_from_symbols(object, arch, address);
    if (!rule) rule = rule_from_table(rules, arch, rules->eh_frame, address);
    if (!rule) rule = rule_from_table(rules, arch, debug_frame(object), address);
    return rule ? rule : rule_from_symbols(object, arch, address);
}

// libdw uses the index of .eh_frame only if it comes first, and otherwise parses and keeps every
// entry up to the one that it wants. gold puts the index second.
static void put_index_first(const struct elf_file *binary) {
    GElf_Shdr table_header, index_header;
    Elf_Scn *table = elf_file_section(binary, ".eh_frame", &table_header);
    Elf_Scn *index = elf_file_section(binary, ".eh_frame_hdr", &index_header);
    if (!index || elf_ndxscn(index) < elf_ndxscn(table)) return;
    gelf_update_shdr(table, &index_header);
    gelf_update_shdr(index, &table_header);
}

static struct rules *rules_new(struct object *object) {
    struct rules *rules = calloc(1, sizeof *rules);
    object_load(object);
    if (rules && object_open(object, ".eh_frame", &rules->binary)) {
        put_index_first(&rules->binary);
        rules->eh_frame = dwarf_getcfi_elf(rules->binary.elf);
        elf_file_detach(&rules->binary);
    }
    return rules;
}

const struct rule *mapping_rule(const struct mapping *mapping, const struct unwind_arch *arch,
                                uint64_t address) {
    const struct rule *last_resort = arch->machine == EM_X86_64 ? &x86_frame : &aarch64_frame;
    struct object *object = mapping ? mapping->object : NULL;
    if (!object || (object->kind != OBJECT_FILE && object->kind != OBJECT_VDSO)) return last_resort;
    if (!object->rules && !(object->rules = rules_new(object))) return last_resort;
    uint64_t offset = address - mapping->start + mapping->file_offset;
    const struct rule *rule = map_get(&object->rules->by_offset, offset, arch->machine);
    if (LIKELY(rule)) return rule;
    rule = make_rule(mapping, arch, address);
    if (!rule) rule = last_resort;
    struct map_slot *slot = map_insert(&object->rules->by_offset, offset, arch->machine);
    if (slot) slot->pointer = (void *)rule;
    return rule;
}

void rules_free(struct rules *rules) {
    if (!rules) return;
    dwarf_cfi_end(rules->eh_frame);
    dwarf_end(rules->dwarf);
    elf_file_close(&rules->binary);
    elf_file_close(&rules->debug);
    map_free(&rules->by_offset);
    map_free(&rules->distinct);
    arena_free(&rules->arena);
    free(rules);
}
