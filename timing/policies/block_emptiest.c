// A launch's first blocks go to the emptiest SMs, lowest first. Later ones go where a block has
// just left.
#include "timing/policies/built_in.h"

// Since the last block, no SM has become emptier. So the search goes on from there.
static int place_block(struct warpsim_context *context, const struct warpsim_placement *placement) {
    if (placement->freed_sm != WARPSIM_NONE)
        return context->services->has_room(context, placement->freed_sm) ? placement->freed_sm
                                                                         : WARPSIM_NONE;
    bool goes_on = placement->last_sm != WARPSIM_NONE, is_any_fuller = goes_on;
    unsigned first = goes_on ? placement->last_sm + 1 : 0;
    for (unsigned blocks = goes_on ? placement->resident[placement->last_sm] - 1 : 0;;
         blocks++, first = is_any_fuller = 0) {
        for (unsigned sm = first; sm < placement->sm_count; sm++) {
            if (placement->resident[sm] == blocks && context->services->has_room(context, sm))
                return (int)sm;
            is_any_fuller |= placement->resident[sm] > blocks;
        }
        if (!is_any_fuller) return WARPSIM_NONE;
    }
}

const struct warpsim_policy POLICY_EMPTIEST_SM = {.name = "emptiest", .place_block = place_block};
