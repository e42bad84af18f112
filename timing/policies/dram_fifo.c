// First in, first out: the oldest request goes next, whatever it has to wait for.
#include "timing/policies/built_in.h"

static const struct warpsim_dram_request *choose(struct warpsim_context *context,
                                                 const struct warpsim_dram_queue *queue) {
    (void)context;
    struct warpsim_dram_request *oldest = queue->first[lowest_bit(queue->busy_banks)];
    EACH_BIT (bank, queue->busy_banks)
        if (queue->first[bank]->sequence < oldest->sequence) oldest = queue->first[bank];
    return oldest;
}

const struct warpsim_policy POLICY_DRAM_FIFO = {.name = "fifo", .choose_request = choose};
