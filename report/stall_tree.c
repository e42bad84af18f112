#include "report/stall_tree.h"

#define X(name, ...) {#name, __VA_ARGS__},
const struct slot_node_info SLOT_NODES[SLOT_NODE_COUNT] = {SLOT_TREE(X)};
#undef X

static bool is_leaf(size_t node) { return SLOT_NODES[node].counter != NO_COUNTER; }

static void sum_leaves(struct slot_tree *tree) {
    for (size_t node = 0; node < SLOT_NODE_COUNT; node++)
        for (size_t below = node + 1;
             below < SLOT_NODE_COUNT && SLOT_NODES[below].depth > SLOT_NODES[node].depth; below++)
            tree->of[node] += is_leaf(below) ? tree->of[below] : 0;
}

struct slot_tree slot_tree_of(const struct counters *counters) {
    struct slot_tree tree = {0};
    for (size_t node = 0; node < SLOT_NODE_COUNT; node++)
        if (is_leaf(node)) tree.of[node] = counter_value(counters, SLOT_NODES[node].counter);
    sum_leaves(&tree);
    return tree;
}

// What rounding down leaves over goes to the leaves that lost the most by it.
struct slot_tree slot_tree_rounded(const struct counters *counters, unsigned whole) {
    struct slot_tree tree = {0};
    if (!counters->issue_slots) return tree;
    uint64_t lost[SLOT_NODE_COUNT] = {0}, given = 0;
    for (size_t node = 0; node < SLOT_NODE_COUNT; node++) {
        if (!is_leaf(node)) continue;
        unsigned __int128 scaled =
            (unsigned __int128)counter_value(counters, SLOT_NODES[node].counter) * whole;
        given += tree.of[node] = scaled / counters->issue_slots;
        lost[node] = scaled % counters->issue_slots;
    }
    for (; given < whole; given++) {
        size_t most = 0;
        for (size_t node = 0; node < SLOT_NODE_COUNT; node++)
            most = lost[node] > lost[most] ? node : most;
        tree.of[most]++;
        lost[most] = 0;
    }
    sum_leaves(&tree);
    return tree;
}

enum slot_node slot_node_of(enum stall stall) {
    enum slot_node node = 0;
    while (SLOT_NODES[node].counter != COUNTER_INDEX(stall_slots) + stall) node++;
    return node;
}
