#include "format/layout.h"

void values_hexadecimal(perfclock_values *values, const char *key, struct cursor bytes) {
    struct buffer digits = {0};
    while (cursor_left(&bytes)) {
        uint8_t byte = cursor_u8(&bytes);
        buffer_append_byte(&digits, "0123456789abcdef"[byte >> 4]);
        buffer_append_byte(&digits, "0123456789abcdef"[byte & 15]);
    }
    values_string(values, key, buffer_string(&digits));
    values->failed |= digits.failed;
    buffer_free(&digits);
}

void values_flags(perfclock_values *values, uint64_t word, const char *const *names, size_t count) {
    for (size_t bit = 0; bit < count; bit++) values_boolean(values, names[bit], word >> bit & 1);
}

void values_choice(perfclock_values *values, const char *key, uint64_t number,
                   const char *const *names, size_t count) {
    if (number < count && names[number])
        values_string(values, key, names[number]);
    else
        values_unsigned(values, key, number);
}

static uint64_t take_number(const struct member *member, struct cursor *bytes) {
    switch (member->size) {
    case 1: return cursor_u8(bytes);
    case 2: return cursor_u16(bytes);
    case 4:
        return member->kind == MEMBER_SIGNED ? (uint64_t)(int32_t)cursor_u32(bytes)
                                             : cursor_u32(bytes);
    default: return cursor_u64(bytes);
    }
}

static void describe_number(const struct member *member, perfclock_value_kind kind,
                            struct cursor *bytes, perfclock_values *values) {
    uint64_t number = take_number(member, bytes);
    if (member->kind == MEMBER_BLOB) cursor_take(bytes, number);
    if (values && !bytes->overrun) values_add(values, kind, member->key, number);
}

static void describe_bytes(const struct member *member, struct cursor *bytes,
                           perfclock_values *values) {
    uint64_t size = member->size ? member->size : cursor_left(bytes);
    if (member->kind == MEMBER_STRING) size = cursor_u32(bytes);
    struct cursor field = cursor_slice(bytes, size, 1);
    if (!values || bytes->overrun) return;
    if (member->kind == MEMBER_BYTES)
        values_hexadecimal(values, member->key, field);
    else
        values_text(values, member->key, cursor_text(&field, size));
}

// The recursion is only as deep as the layouts, which are constants.
// NOLINTBEGIN(misc-no-recursion)
static void describe_table(const char *key, const struct member *members, struct cursor *bytes,
                           perfclock_values *values) {
    if (values) values_begin_table(values, key);
    layout_describe(members, bytes, values);
    if (values) values_end(values);
}

// Every item takes some bytes, so a false count ends at the end of the input.
static void describe_list(const struct member *member, struct cursor *bytes,
                          perfclock_values *values) {
    uint64_t count = member->size ? take_number(member, bytes) : UINT64_MAX;
    if (values) values_begin_list(values, member->key);
    for (; count && !bytes->overrun && (member->size || cursor_left(bytes)); count--) {
        if (member->members->key)
            describe_table(NULL, member->members, bytes, values);
        else
            layout_describe(member->members, bytes, values);
    }
    if (values) values_end(values);
}

void layout_describe(const struct member *layout, struct cursor *bytes, perfclock_values *values) {
    for (const struct member *member = layout; !bytes->overrun; member++) {
        switch (member->kind) {
        case MEMBER_END: return;
        case MEMBER_BLOB:
        case MEMBER_UNSIGNED:
            describe_number(member, PERFCLOCK_VALUE_UNSIGNED, bytes, values);
            break;
        case MEMBER_SIGNED: describe_number(member, PERFCLOCK_VALUE_SIGNED, bytes, values); break;
        case MEMBER_ADDRESS: describe_number(member, PERFCLOCK_VALUE_ADDRESS, bytes, values); break;
        case MEMBER_BOOLEAN: describe_number(member, PERFCLOCK_VALUE_BOOLEAN, bytes, values); break;
        case MEMBER_PADDING: cursor_take(bytes, member->size); break;
        case MEMBER_TEXT:
        case MEMBER_BYTES:
        case MEMBER_STRING: describe_bytes(member, bytes, values); break;
        case MEMBER_TRUE:
            if (values) values_boolean(values, member->key, true);
            break;
        case MEMBER_TABLE: describe_table(member->key, member->members, bytes, values); break;
        case MEMBER_LIST: describe_list(member, bytes, values); break;
        case MEMBER_OPTIONAL:
            if (!cursor_left(bytes)) return;
            break;
        }
    }
}
// NOLINTEND(misc-no-recursion)
