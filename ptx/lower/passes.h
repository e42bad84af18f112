// The passes over a function that has been built, and what they share. passes.c has their order.
#pragma once
#include "ptx/lower/lower.h"

// usage.c. A pass counts, and then goes through the nodes by rank, passing each when done with it.
struct usage {
    const struct function *function;
    enum side side;
    struct value_usage {
        uint32_t writes, reads;
        struct node *writer; // the latest that has been passed
    } * of;
};

struct usage usage_count(struct lowering *l, enum side side);
void usage_pass(struct usage *usage, struct node *node);
// With one write that comes before every read, a value never changes between any two of its uses.
bool is_steady(const struct usage *usage, value_id id);
// The unguarded node that gave the value that `reader` would read, or NULL.
struct node *writer_for(const struct usage *usage, value_id id, const struct node *reader);
// Whether `reader` would find in the value what `earlier`, which `writer_for` gave it, found there.
bool is_unchanged(const struct usage *usage, value_id id, const struct node *earlier,
                  const struct node *reader);
// Unlinks the nodes that have neither side.
void sweep_nodes(struct lowering *l);
// Drops the given side of each node whose results nothing reads.
void remove_unread(struct lowering *l, enum side side);

// accesses.c
enum access_role {
    ROLE_NONE,     // may move past anything
    ROLE_LOAD,     // a plain one
    ROLE_STORE,    // a plain one
    ROLE_EXCHANGE, // among the whole warp, which is together
    ROLE_PRODUCT,  // depends on other lanes, but does not itself wait for them
    ROLE_FENCE,    // keeps its place among all of these
    ROLE_BOUNDARY, // keeps its place among all nodes
};
// A load, a store or an atomic, whose first operand and `immediate` are its address.
bool is_addressed_access(const struct lowering *l, const struct node *node);
enum access_role role_of(const struct lowering *l, const struct node *node);
// For loads and stores. `same_base` says that their address registers hold the same.
bool may_overlap(const struct node *a, const struct node *b, bool same_base);
static inline bool is_global_load(const struct node *node) { return node->code == CODE_LDG; }

// rank.c and liveness.c
void rank_blocks(struct lowering *l);
void find_lifetimes(struct lowering *l, enum side side);
// uniformity.c
void find_uniformity(struct lowering *l);
// Whether lanes that go there leave the kernel at once.
bool only_exits(const struct lowering *l, const struct basic_block *block);

// On the emulated side: fold.c, combine.c, unroll.c, merge_shared.c, predicate.c and tally.c.
void forward_copies(struct lowering *l);
void coalesce_copies(struct lowering *l);
void combine_ops(struct lowering *l);
// False if it unrolled none. Otherwise the blocks need ranking again.
bool unroll_loops(struct lowering *l);
void merge_shared_accesses(struct lowering *l);
void predicate_branches(struct lowering *l);
void find_tallies(struct lowering *l);

// slots.c
struct life_event {
    uint32_t position;
    bool ends;
    value_id value;
};
// In order of time, by the latest lifetimes.
const struct life_event *list_life_events(struct lowering *l, size_t *count);

struct slot_pool {
    uint32_t *free, free_count, slot_count;
};
static inline struct slot_pool slot_pool_new(struct lowering *l, size_t most) {
    return (struct slot_pool){.free = PASS_NEW(l, uint32_t, most)};
}
static inline uint32_t slot_take(struct slot_pool *pool) {
    return pool->free_count ? pool->free[--pool->free_count] : pool->slot_count++;
}
static inline void slot_give_back(struct slot_pool *pool, uint32_t slot) {
    pool->free[pool->free_count++] = slot;
}
void check_slot_counts(struct lowering *l, uint32_t words, uint32_t others);
void assign_slots(struct lowering *l);
// The places of slots are known once emit_kernel has measured all functions.
enum { SINK_PLACE = 0, ABSENT_PLACE = PLACE_CONSTANT };
uint32_t slot_place(const struct lowering *l, const struct value *value);
uint32_t place_of(const struct lowering *l, value_id id, uint32_t if_none);
const uint32_t *places_of(struct lowering *l, const value_id *ids, uint32_t count,
                          uint32_t if_none);
// steps.c
void find_steps(struct lowering *l);

// passes.c
void run_passes(struct lowering *l);
// counts.c
// Gives each op of a block its FLOPs, and the totals of those before it.
void total_counts(const struct lowering *l, struct op *first, const struct op *end);
// op_lists.c
void make_op_lists(struct lowering *l);
// debug_map.c
void map_function(struct lowering *l);
// emit.c
void emit_kernel(struct lowering *l);
