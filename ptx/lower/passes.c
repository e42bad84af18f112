// The order of the passes. Code built with -G is only expanded, so it keeps its order and its ops.
#include "ptx/lower/machine/machine.h"

static void simplify(struct lowering *l) {
    find_lifetimes(l, SIDE_EMULATED);
    forward_copies(l);
    remove_unread(l, SIDE_EMULATED);
    combine_ops(l);
    remove_unread(l, SIDE_EMULATED);
}

static void optimise_emulated_side(struct lowering *l) {
    simplify(l);
    if (unroll_loops(l)) {
        rank_blocks(l);
        simplify(l);
    }
    if (!l->options.keeps_accesses_apart) merge_shared_accesses(l);
    find_lifetimes(l, SIDE_EMULATED);
    coalesce_copies(l);
}

static void optimise_machine_side(struct lowering *l) {
    share_results(l);
    fuse_ops(l);
    remove_unread(l, SIDE_MACHINE);
    find_uniformity(l);
    aggregate_atomics(l);
    choose_uniform_ops(l);
    load_operands(l);
    predicate_branches(l);
    rank_blocks(l);
    find_uniformity(l);
    price_jumps(l);
    add_overheads(l);
    balance_pipes(l);
    spill_registers(l);
    schedule_nodes(l);
}

void run_passes(struct lowering *l) {
    bool optimises = !lower_module(l)->debug;
    rank_blocks(l);
    if (optimises) optimise_emulated_side(l);
    expand_codes(l);
    if (optimises) optimise_machine_side(l);
    find_lifetimes(l, SIDE_MACHINE);
    assign_registers(l);
    find_lifetimes(l, SIDE_EMULATED);
    find_steps(l);
    assign_slots(l);
    if (in_kernel(l)) find_tallies(l);
    if (l->options.listing) list_function(l, l->options.listing);
}
