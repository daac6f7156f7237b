#include "stream/history.h"

#include <stdlib.h>

typedef ARRAY(struct version) version_list;

static bool version_is_same(const struct version *left, const struct version *right) {
    return left->comm == right->comm && left->pid == right->pid &&
           left->in_exec == right->in_exec && left->mappings.root == right->mappings.root &&
           left->after_exec.root == right->after_exec.root;
}

static void version_clear(struct version *version) {
    mappings_clear(&version->mappings);
    mappings_clear(&version->after_exec);
}

bool history_add(struct history *history, enum history_subject subject, int32_t id,
                 const struct version *version) {
    struct map_slot *slot = map_insert(&history->versions, subject, (uint32_t)id);
    if (slot && !slot->pointer) slot->pointer = calloc(1, sizeof(version_list));
    version_list *list = slot ? slot->pointer : NULL;
    if (!list) return false;
    if (list->count) {
        struct version *earlier = &list->items[list->count - 1];
        if (version_is_same(earlier, version)) return true;
        if (earlier->key == version->key) version_clear(&list->items[--list->count]);
    }
    if (!ARRAY_PUSH(list, *version)) return false;
    struct version *last = &list->items[list->count - 1];
    last->mappings = mappings_copy(&version->mappings);
    last->after_exec = mappings_copy(&version->after_exec);
    return true;
}

const struct version *history_before(const struct history *history, enum history_subject subject,
                                     int32_t id, uint64_t key) {
    const version_list *list = history ? map_get(&history->versions, subject, (uint32_t)id) : NULL;
    size_t earlier = list ? PARTITION_POINT(list->items, list->count, key, key) : 0;
    return earlier ? &list->items[earlier - 1] : NULL;
}

void history_free(struct history *history) {
    MAP_EACH (slot, &history->versions) {
        version_list *list = slot->pointer;
        if (!list) continue;
        ARRAY_EACH (version, list) version_clear(version);
        free(list->items);
        free(list);
    }
    map_free(&history->versions);
}
