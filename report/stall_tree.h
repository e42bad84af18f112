// What became of the issue slots, from the top down. The leaves add up to all of them.
#pragma once
#include "base/counters.h"

// X(name, depth, the counter of a leaf or NO_COUNTER, label, what warps then wait for)
#define OF_STALL(name) COUNTER_INDEX(stall_slots[STALL_##name])
#define SLOT_TREE(X)                                                                              \
    X(issued, 0, COUNTER_INDEX(issued_slots), "issued", "")                                       \
    X(front_end, 0, NO_COUNTER, "front end", "")                                                  \
    X(fetch, 1, OF_STALL(fetch), "fetch", "instructions to be fetched")                           \
    X(branch, 1, OF_STALL(branch), "branches", "branches to resolve")                             \
    X(back_end, 0, NO_COUNTER, "back end", "")                                                    \
    X(execution, 1, NO_COUNTER, "execution", "")                                                  \
    X(dependency, 2, OF_STALL(dependency), "dependency", "the results of arithmetic")             \
    X(unit_busy, 2, OF_STALL(unit_busy), "busy unit", "a busy arithmetic unit")                   \
    X(register_bank, 2, OF_STALL(register_bank), "register banks", "register banks")              \
    X(memory, 1, NO_COUNTER, "memory", "")                                                        \
    X(shared, 2, OF_STALL(shared_data), "shared", "data from shared memory")                      \
    X(constant, 2, OF_STALL(constant_data), "constant", "constants")                              \
    X(l1, 2, OF_STALL(l1_data), "L1", "data from L1")                                             \
    X(l2, 2, OF_STALL(l2_data), "L2", "data from L2")                                             \
    X(dram, 2, OF_STALL(dram_data), "DRAM", "data from DRAM")                                     \
    X(async_copy, 2, OF_STALL(async_copy), "asynchronous copies", "asynchronous copies")          \
    X(queues_full, 2, NO_COUNTER, "queues full", "")                                              \
    X(shared_queue, 3, OF_STALL(shared_queue), "to shared memory", "their turn at shared memory") \
    X(memory_queue, 3, OF_STALL(memory_queue), "to L1", "room in the queue to L1")                \
    X(synchronization, 0, NO_COUNTER, "synchronisation", "")                                      \
    X(barrier, 1, OF_STALL(barrier), "barriers", "other warps at a barrier")                      \
    X(fence, 1, OF_STALL(fence), "fences", "stores and atomics to be performed")                  \
    X(sleep, 1, OF_STALL(sleep), "sleep", "the end of a sleep")                                   \
    X(idle, 0, OF_STALL(idle), "idle", "")

#define X(name, ...) SLOTS_##name,
enum slot_node { SLOT_TREE(X) SLOT_NODE_COUNT };
#undef X

#define NO_COUNTER SIZE_MAX

// A node's children follow it.
extern const struct slot_node_info {
    const char *name;
    unsigned depth;
    size_t counter;
    const char *label, *awaited;
} SLOT_NODES[SLOT_NODE_COUNT];

struct slot_tree {
    uint64_t of[SLOT_NODE_COUNT];
};

struct slot_tree slot_tree_of(const struct counters *counters);
// In parts of `whole`, rounded so that they still add up. All are 0 if there were no slots.
struct slot_tree slot_tree_rounded(const struct counters *counters, unsigned whole);
enum slot_node slot_node_of(enum stall stall);
