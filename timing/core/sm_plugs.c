// An SM's side of the plug-ins: its warps and blocks.
#include "timing/core/sm.h"
#include "timing/memory/cache_plugs.h"

static enum warpsim_action action_of(const struct machine_op *op) {
    if (op->op_class != OP_MEMORY_ACCESS) return WARPSIM_OTHER;
    switch (op->opcode) {
    case SASS_ST:
    case SASS_STG:
    case SASS_STL: return WARPSIM_STORE;
    case SASS_ATOM:
    case SASS_ATOMG:
    case SASS_RED: return WARPSIM_ATOMIC;
    default: return WARPSIM_LOAD;
    }
}

static struct warpsim_origin origin_of(const struct sm *sm, unsigned number,
                                       const struct machine_op *op) {
    const struct sm_block *block = &sm->blocks[sm->warps[number].slot];
    const struct seated_launch *launch = &sm->plugs->board->launches[block->seat];
    return (struct warpsim_origin){launch->kernel,
                                   launch->number,
                                   block->number,
                                   sm->number,
                                   number,
                                   op ? op->index : 0,
                                   op ? action_of(op) : WARPSIM_OTHER};
}

static struct warpsim_origin warp_origin(const struct warpsim_context *context, unsigned number) {
    const struct sm *sm = owner_of(context);
    if (number >= MAX_WARPS_PER_SM || !(sm->live >> number & 1)) {
        plugs_refuse(sm->plugs, (const struct plug *)context,
                     "it asked warp_origin about warp %u, which is not live", number);
        return (struct warpsim_origin){.kernel = ""};
    }
    const struct sm_warp *warp = &sm->warps[number];
    return origin_of(sm, number, sm_warp_waits_for(warp, STALL_barrier) ? NULL : warp->op);
}

void sm_plug_in(struct sm *sm, struct plug_board *board) {
    static const struct warpsim_services SERVICES = {.warp_origin = warp_origin};
    sm->plugs = plugs_new(board, PLACE_SM, sm->number, sm, &SERVICES);
    sm->is_greedy &= !(sm->plugs && sm->plugs->chooses_warps);
    cache_plug_in(&sm->l1, sm->plugs, WARPSIM_L1);
}

void sm_plugs_tell_block(struct sm *sm, uint64_t warps, uint64_t cycle) {
    const struct sm_warp *first = &sm->warps[lowest_bit(warps)];
    struct warpsim_origin origin = origin_of(sm, lowest_bit(warps), first->op);
    plugs_set_moment(sm->plugs, &first->entry->counters, cycle);
    EACH_PLUG (plug, sm->plugs, block_started)
        plug->policy->block_started(&plug->context, &origin, warps);
}

// Where launches share the SM, it counts for that of the oldest ready warp.
int sm_plugs_choose_warp(struct warpsim_context *context, uint64_t ready,
                         struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    struct sm *sm = owner_of(context);
    plugs_set_moment(sm->plugs, &sm->warps[warpsim_oldest_warp(ready, all)].entry->counters,
                     sm->last_cycle);
    EACH_PLUG (plug, sm->plugs, choose_warp) {
        int warp = plug->policy->choose_warp(&plug->context, ready, scheduler, all);
        if (warp == WARPSIM_NONE || ((unsigned)warp < MAX_WARPS_PER_SM && ready >> warp & 1))
            return warp;
        if (warp != WARPSIM_DEFAULT)
            plugs_refuse(sm->plugs, plug,
                         "choose_warp gave warp %d, and the ready ones were 0x%llx", warp,
                         (unsigned long long)ready);
    }
    return sm->policy->choose_warp(NULL, ready, scheduler, all);
}
