// Hands a grid's blocks to SMs, in order: first round robin, then to whichever slot frees first.
#pragma once
#include "timing/core/sm.h"

struct dispatcher {
    struct sm *sms;
    uint32_t sm_count, latency_cycles;
    uint64_t next_block, block_count, finished_blocks;
};

// Fills every slot that there is a block for.
void dispatch_first_blocks(struct dispatcher *dispatcher, uint32_t blocks_per_sm, uint64_t cycle);

// Between windows: answers each block that has retired with a new one, a latency later.
void dispatch_to_free_slots(struct dispatcher *dispatcher);
