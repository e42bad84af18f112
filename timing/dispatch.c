#include "timing/dispatch.h"

static void send_next(struct dispatcher *dispatcher, struct sm *sm, uint32_t slot, uint64_t cycle) {
    if (dispatcher->next_block < dispatcher->block_count)
        sm_send_block(sm, (struct block_message){cycle, dispatcher->next_block++, slot});
}

void dispatch_first_blocks(struct dispatcher *dispatcher, uint32_t blocks_per_sm, uint64_t cycle) {
    for (uint32_t slot = 0; slot < blocks_per_sm; slot++)
        for (uint32_t i = 0; i < dispatcher->sm_count; i++)
            send_next(dispatcher, &dispatcher->sms[i], slot, cycle);
}

// Merges the SMs' lists, each of which is in order of cycle. A tie goes to the lower SM.
void dispatch_to_free_slots(struct dispatcher *dispatcher) {
    struct cursor {
        struct sm *sm;
        uint64_t cycle;
        uint32_t next;
    } cursors[MAX_SMS];
    uint32_t count = 0, left = 0;
    for (struct sm *sm = dispatcher->sms; sm < dispatcher->sms + dispatcher->sm_count; sm++) {
        if (!sm->retired_count) continue;
        cursors[count++] = (struct cursor){sm, sm->retired[0].cycle, 0};
        left += sm->retired_count;
    }
    dispatcher->finished_blocks += left;
    for (; left && dispatcher->next_block < dispatcher->block_count; left--) {
        struct cursor *first = cursors;
        for (struct cursor *other = cursors + 1; other < cursors + count; other++)
            if (other->cycle < first->cycle) first = other;
        struct sm *sm = first->sm;
        send_next(dispatcher, sm, sm->retired[first->next++].slot,
                  first->cycle + dispatcher->latency_cycles);
        first->cycle = first->next < sm->retired_count ? sm->retired[first->next].cycle : NEVER;
    }
    for (uint32_t i = 0; i < count; i++) cursors[i].sm->retired_count = 0;
}
