#include "base/values.h"

#include <stdlib.h>

perfclock_values *perfclock_values_new(void) {
    return calloc(1, sizeof(perfclock_values));
}

void values_release(perfclock_values *values) {
    free(values->nodes.items);
    arena_free(&values->texts);
}

void perfclock_values_free(perfclock_values *values) {
    if (values) values_release(values);
    free(values);
}

void perfclock_values_clear(perfclock_values *values) {
    values->nodes.count = 0;
    values->failed = false;
    arena_free(&values->texts);
}

const perfclock_value *perfclock_values_get(const perfclock_values *values, uint32_t *count) {
    static const perfclock_value none;
    *count = (uint32_t)values->nodes.count;
    if (values->failed) return NULL;
    return *count ? values->nodes.items : &none;
}

static void values_push(perfclock_values *values, perfclock_value node) {
    if (!ARRAY_PUSH(&values->nodes, node)) values->failed = true;
}

void values_add(perfclock_values *values, perfclock_value_kind kind, const char *key,
                uint64_t number) {
    values_push(values, (perfclock_value){.kind = kind, .key = key, .number = number});
}

const char *values_keep(perfclock_values *values, struct text text) {
    const char *copy = arena_copy(&values->texts, text.start, text.length);
    if (!copy) values->failed = true;
    return copy ? copy : "";
}

void values_text(perfclock_values *values, const char *key, struct text text) {
    const char *copy = values_keep(values, text);
    size_t length = values->failed ? 0 : text.length;
    values_push(values, (perfclock_value){PERFCLOCK_VALUE_TEXT, key, copy, length});
}

void values_string(perfclock_values *values, const char *key, const char *string) {
    values_text(values, key, (struct text){string, strlen(string)});
}

static bool value_has_members(const perfclock_value *value) {
    return value->kind == PERFCLOCK_VALUE_TABLE || value->kind == PERFCLOCK_VALUE_LIST;
}

const perfclock_value *value_after(const perfclock_value *value) {
    int depth = 0;
    do depth += value_has_members(value) - (value->kind == PERFCLOCK_VALUE_END);
    while (value++, depth > 0);
    return value;
}

const perfclock_value *value_find(const perfclock_value *value, const char *path) {
    if (!*path) return value;
    if (!value_has_members(value)) return NULL;
    size_t length = strcspn(path, ".");
    unsigned long wanted = strtoul(path, NULL, 10), index = 1;
    for (value++; value->kind != PERFCLOCK_VALUE_END; value = value_after(value), index++)
        if (value->key ? strncmp(value->key, path, length) == 0 && !value->key[length]
                       : index == wanted)
            return value_find(value, path + length + (path[length] == '.'));
    return NULL;
}
