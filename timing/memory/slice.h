// What an L2 slice does with requests from SMs and from its partner, and with data from DRAM.
#pragma once
#include "timing/memory/partition.h"

// Keeps a slice's copies apart from its own lines.
#define COPY_ADDRESS_BIT (UINT64_C(1) << 48)

static inline struct counters *counters_of(const struct partition *partition,
                                           const struct packet *packet) {
    return account_counters(partition->account, packet->kernel);
}

// A slice at one cycle.
struct moment {
    struct partition *partition;
    struct slice *slice;
    uint64_t cycle;
};

// These return when the slice next has something to do. One that is refused sleeps until a fill, a
// DRAM command or a credit wakes the partition.
uint64_t slice_serve_requests(struct moment at);
uint64_t slice_serve_link(struct moment at);

void slice_take_data(struct moment at, const struct packet *data);
