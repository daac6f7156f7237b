// A persistent treap, ordered by start address. A node's priority is a hash of that address, which
// keeps the tree shallow in whatever order mappings come.
#include "stream/space.h"

#include <stdlib.h>

struct mapping_node {
    struct mapping mapping;
    struct mapping_node *lower, *higher;
    uint32_t shares, priority;
};

static struct mapping_node *node_share(struct mapping_node *node) {
    if (node) share_add(&node->shares);
    return node;
}

static void node_release(struct mapping_node *node) {
    if (!node || !share_drop(&node->shares)) return;
    node_release(node->lower);
    node_release(node->higher);
    free(node);
}

// Takes over a share of each child.
static struct mapping_node *node_new(const struct mapping *mapping, struct mapping_node *lower,
                                     struct mapping_node *higher, bool *failed) {
    struct mapping_node *node = malloc(sizeof *node);
    if (!node) {
        node_release(lower);
        node_release(higher);
        *failed = true;
        return NULL;
    }
    uint32_t priority = (uint32_t)hash_pair(hash_pair(mapping->start, 1), 2);
    *node = (struct mapping_node){*mapping, lower, higher, 1, priority};
    return node;
}

// A new tree of the mappings that start below an address.
static struct mapping_node *tree_below(const struct mapping_node *node, uint64_t address,
                                       bool *failed) {
    while (node && node->mapping.start >= address) node = node->lower;
    if (!node) return NULL;
    return node_new(&node->mapping, node_share(node->lower),
                    tree_below(node->higher, address, failed), failed);
}

// A new tree of those that start at it or above.
static struct mapping_node *tree_from(const struct mapping_node *node, uint64_t address,
                                      bool *failed) {
    while (node && node->mapping.start < address) node = node->higher;
    if (!node) return NULL;
    return node_new(&node->mapping, tree_from(node->lower, address, failed),
                    node_share(node->higher), failed);
}

// Joins two trees in place. That changes only the edges that face each other, where tree_below and
// tree_from leave nodes that nobody else has yet.
static struct mapping_node *tree_join(struct mapping_node *low, struct mapping_node *high) {
    if (!low || !high) return low ? low : high;
    if (low->priority > high->priority) {
        low->higher = tree_join(low->higher, high);
        return low;
    }
    high->lower = tree_join(low, high->lower);
    return high;
}

const struct mapping *mappings_find(const struct mappings *mappings, uint64_t address) {
    const struct mapping_node *node = mappings->root;
    while (node && (address < node->mapping.start || address >= node->mapping.end))
        node = address < node->mapping.start ? node->lower : node->higher;
    return node ? &node->mapping : NULL;
}

// Appends the part of a mapping that lies between two addresses, if there is any.
static struct mapping_node *tree_append(struct mapping_node *tree, const struct mapping *mapping,
                                        uint64_t start, uint64_t end, bool *failed) {
    if (!mapping || !mapping->object) return tree;
    struct mapping piece = *mapping;
    piece.start = MAX(start, mapping->start);
    piece.end = MIN(end, mapping->end);
    piece.file_offset += piece.start - mapping->start;
    return piece.start < piece.end ? tree_join(tree, node_new(&piece, NULL, NULL, failed)) : tree;
}

bool mappings_add(struct mappings *mappings, const struct mapping *mapping) {
    if (mapping->start >= mapping->end) return true;
    const struct mapping *front = mappings_find(mappings, mapping->start);
    const struct mapping *back = mappings_find(mappings, mapping->end - 1);
    bool failed = false;
    struct mapping_node *tree =
        tree_below(mappings->root, front ? front->start : mapping->start, &failed);
    tree = tree_append(tree, front, 0, mapping->start, &failed);
    tree = tree_append(tree, mapping, 0, UINT64_MAX, &failed);
    tree = tree_append(tree, back, mapping->end, UINT64_MAX, &failed);
    struct mapping_node *rest = tree_from(mappings->root, mapping->end, &failed);
    if (failed) {
        node_release(tree);
        node_release(rest);
        return false;
    }
    uint64_t words[] = {mappings->fingerprint, mapping->start, mapping->end, mapping->file_offset,
                        (uintptr_t)mapping->object};
    node_release(mappings->root);
    *mappings = (struct mappings){tree_join(tree, rest), hash_bytes(words, sizeof words)};
    return true;
}

struct mappings mappings_copy(const struct mappings *mappings) {
    return (struct mappings){node_share(mappings->root), mappings->fingerprint};
}

void mappings_clear(struct mappings *mappings) {
    node_release(mappings->root);
    *mappings = (struct mappings){0};
}

struct space *space_new(const struct mappings *user, const struct mappings *kernel) {
    struct space *space = malloc(sizeof *space);
    if (space) *space = (struct space){1, mappings_copy(user), mappings_copy(kernel)};
    return space;
}

void space_release(struct space *space) {
    if (!space || !share_drop(&space->shares)) return;
    mappings_clear(&space->user);
    mappings_clear(&space->kernel);
    free(space);
}
