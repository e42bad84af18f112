// Hands blocks to SMs. Launches take turns by priority and then by age, and one gets room only when
// those before it have no block left. Blocks of different launches may share an SM.
#pragma once
#include "timing/chip.h"
#include "timing/timing.h"

// What is taken on an SM, as far as the dispatcher has heard.
struct sm_room {
    uint64_t warps, slots; // bits
    uint64_t registers, shared_bytes;
    uint64_t free_cycle; // of the slot that it heard of last
    struct tenant {
        struct timing_launch *launch;
        uint64_t warps;
        uint8_t source_slot;
    } tenants[MAX_BLOCKS_PER_SM];
    uint64_t source_slots[MAX_RESIDENT_KERNELS]; // bits, by seat
};

struct dispatcher {
    const struct gpu_config *gpu;
    struct chip *chip;
    struct sm_room *rooms;
    struct timing_launch *launches;     // all that run, in order of their turn
    uint8_t *resident;                  // blocks, by SM
    struct plug built_in;               // its context
    struct plugs *plugs;                // usually NULL
    const struct timing_launch *placed; // whose block is being placed
};

// False when out of memory.
bool dispatcher_init(struct dispatcher *dispatcher, struct chip *chip);

// Fills what room there is with the launch's blocks.
void dispatch_add(struct dispatcher *dispatcher, struct timing_launch *launch, uint64_t cycle);

// Between windows: answers each block that has retired with new ones, at least a window later.
void dispatch_to_free_slots(struct dispatcher *dispatcher);
