// Building a tree of values: how a decoder describes a structure once, for Lua, templates and JSON.
//
// Keys are borrowed and must outlive the tree; values_keep makes one that does. Text is copied.
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"

struct perfclock_values {
    ARRAY(perfclock_value) nodes;
    struct arena texts;
    bool failed; // memory ran out
};

void values_add(perfclock_values *values, perfclock_value_kind kind, const char *key,
                uint64_t number);
void values_text(perfclock_values *values, const char *key, struct text text);
void values_string(perfclock_values *values, const char *key, const char *string);
// A copy that lives as long as the tree's contents, to use as a key.
const char *values_keep(perfclock_values *values, struct text text);
// Frees the contents of a tree that is not from perfclock_values_new.
void values_release(perfclock_values *values);

// The node after a value and all that is inside it.
const perfclock_value *value_after(const perfclock_value *value);
// What a dotted path, such as "args.1", names inside a value; lists count from 1. NULL if nothing.
const perfclock_value *value_find(const perfclock_value *value, const char *path);

static inline void values_unsigned(perfclock_values *values, const char *key, uint64_t number) {
    values_add(values, PERFCLOCK_VALUE_UNSIGNED, key, number);
}

static inline void values_signed(perfclock_values *values, const char *key, int64_t number) {
    values_add(values, PERFCLOCK_VALUE_SIGNED, key, (uint64_t)number);
}

static inline void values_address(perfclock_values *values, const char *key, uint64_t address) {
    values_add(values, PERFCLOCK_VALUE_ADDRESS, key, address);
}

static inline void values_boolean(perfclock_values *values, const char *key, bool truth) {
    values_add(values, PERFCLOCK_VALUE_BOOLEAN, key, truth);
}

static inline void values_begin_table(perfclock_values *values, const char *key) {
    values_add(values, PERFCLOCK_VALUE_TABLE, key, 0);
}

static inline void values_begin_list(perfclock_values *values, const char *key) {
    values_add(values, PERFCLOCK_VALUE_LIST, key, 0);
}

static inline void values_end(perfclock_values *values) {
    values_add(values, PERFCLOCK_VALUE_END, NULL, 0);
}
