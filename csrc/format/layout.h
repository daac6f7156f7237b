// Layouts as data: a list of members that says how to turn recorded bytes into values.
#pragma once

#include "base/values.h"

enum member_kind {
    MEMBER_END,
    MEMBER_UNSIGNED,
    MEMBER_SIGNED,
    MEMBER_ADDRESS,
    MEMBER_BOOLEAN,
    MEMBER_PADDING,
    MEMBER_TEXT,   // in a field of `size` bytes, or in all that are left if that is 0
    MEMBER_BYTES,  // likewise, shown in hexadecimal
    MEMBER_STRING, // a 32-bit size, then padded text
    MEMBER_BLOB,   // a size, which is the value, then that many bytes
    MEMBER_TRUE,   // takes no bytes
    MEMBER_TABLE,
    MEMBER_LIST,     // a count of `size` bytes, then the items; to the end if `size` is 0
    MEMBER_OPTIONAL, // older writers stop here
};

// A member without a key is an item of a list. An item with keyed members becomes a table.
struct member {
    enum member_kind kind;
    uint32_t size;
    const char *key;
    const struct member *members;
};

// clang-format off
#define LAYOUT(...) ((const struct member[]){__VA_ARGS__, {MEMBER_END, 0, NULL, NULL}})
#define U16(key) {MEMBER_UNSIGNED, 2, key, NULL}
#define U32(key) {MEMBER_UNSIGNED, 4, key, NULL}
#define U64(key) {MEMBER_UNSIGNED, 8, key, NULL}
#define S32(key) {MEMBER_SIGNED, 4, key, NULL}
#define S64(key) {MEMBER_SIGNED, 8, key, NULL}
#define ADDRESS(key) {MEMBER_ADDRESS, 8, key, NULL}
#define BOOLEAN(key) {MEMBER_BOOLEAN, 1, key, NULL}
#define PADDING(size) {MEMBER_PADDING, size, NULL, NULL}
#define TEXT(key, size) {MEMBER_TEXT, size, key, NULL}
#define BYTES(key, size) {MEMBER_BYTES, size, key, NULL}
#define STRING(key) {MEMBER_STRING, 0, key, NULL}
#define BLOB(key, size) {MEMBER_BLOB, size, key, NULL}
#define PRESENT(key) {MEMBER_TRUE, 0, key, NULL}
#define TABLE(key, ...) {MEMBER_TABLE, 0, key, LAYOUT(__VA_ARGS__)}
#define LIST(key, size, ...) {MEMBER_LIST, size, key, LAYOUT(__VA_ARGS__)}
#define OPTIONAL {MEMBER_OPTIONAL, 0, NULL, NULL}
// clang-format on

// Adds the members that are whole, and moves the cursor past them; it overruns if any is not. With
// no `values` it only checks.
void layout_describe(const struct member *layout, struct cursor *bytes, perfclock_values *values);

// Adds bytes as text, two hexadecimal digits each.
void values_hexadecimal(perfclock_values *values, const char *key, struct cursor bytes);
// Adds a boolean for each of the names, which are those of the lowest bits of `word`.
void values_flags(perfclock_values *values, uint64_t word, const char *const *names, size_t count);
// Adds the name that a number has in a table, or the number if it has none.
void values_choice(perfclock_values *values, const char *key, uint64_t number,
                   const char *const *names, size_t count);
