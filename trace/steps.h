// A block's lines, packed as the steps that the timing model will ask for. A step is its head, then
// an amount if its request has one, and then the accesses of its first op.
#pragma once
#include <stdatomic.h>

#include "base/counters.h"
#include "base/unknown_opcodes.h"
#include "base/warp_source.h"
#include "trace/spill.h"

enum step_barrier { BARRIER_NONE, BARRIER_ARRIVES, BARRIER_WAITS };

struct __attribute__((packed)) step_head {
    uint32_t first_op, lanes;
    uint16_t op_count;
    uint8_t request : 3, parting : 2, barrier : 2;
    uint8_t has_shared : 1, has_memory : 1;
};

enum address_form {
    ADDRESSES_STRIDED, // with `stride` from one of its lanes to the next
    ADDRESSES_NEAR,    // then an int32_t for each further lane, from the first
    ADDRESSES_FAR,     // likewise an int64_t
};

struct __attribute__((packed)) access_head {
    // As the model sees it, but that a local one is an offset in the thread's memory.
    uint64_t first;
    uint32_t lanes;
    int32_t stride;
    uint8_t bytes;
    uint8_t form : 2, kind : 2, space : 2, bypasses_l1 : 1;
};

enum {
    MOST_STEP_BYTES = sizeof(struct step_head) + sizeof(uint32_t) +
                      2 * (sizeof(struct access_head) + WARP_LANES * sizeof(uint64_t)),
    SPILLED_WARP_BUFFER_BYTES = 4096,
    BLOCK_COUNT_WORDS = COUNTER_INDEX(cycles),
};

struct trace_block {
    uint64_t counts[BLOCK_COUNT_WORDS]; // the start of a struct counters
    struct block_warp {
        uint64_t start, end; // of its steps, in `steps` or else in the spill
    } warps[MAX_WARPS_PER_BLOCK];
    struct unknown_opcodes *unknown; // usually NULL
    bool is_spilled;
    uint64_t spill_start, bytes;
    char steps[];
};
