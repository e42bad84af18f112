// First in, first out: the oldest request goes next, whatever it has to wait for.
#include "timing/memory/dram.h"

static struct dram_request *choose(const struct dram *dram, const struct dram_queue *queue) {
    (void)dram;
    struct dram_request *oldest = queue->first[lowest_bit(queue->busy_banks)];
    EACH_BIT (bank, queue->busy_banks)
        if (queue->first[bank]->sequence < oldest->sequence) oldest = queue->first[bank];
    return oldest;
}

const struct dram_policy DRAM_POLICY_FIFO = {choose};
