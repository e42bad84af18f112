// First ready, first come first served (Rixner et al., 2000). Each bank offers its oldest request
// for the open row, or else its oldest; the one that can go soonest wins, and then the oldest.
#include "timing/memory/dram.h"
#include "timing/policies/built_in.h"

enum { AGE_BITS = 16 };

static const struct warpsim_dram_request *choose(struct warpsim_context *context,
                                                 const struct warpsim_dram_queue *queue) {
    const struct dram *dram = owner_of(context);
    struct warpsim_dram_request *best = NULL;
    uint64_t best_key = UINT64_MAX;
    EACH_BIT (bank, queue->busy_banks) {
        struct warpsim_dram_request *request =
            queue->first_hit[bank] ? queue->first_hit[bank] : queue->first[bank];
        uint64_t age = min_u64(dram->sequence - request->sequence, low_bits(AGE_BITS));
        uint64_t key = ((dram_column_cycle(dram, request) + 1) << AGE_BITS) - age;
        best = key < best_key ? request : best;
        best_key = min_u64(key, best_key);
    }
    return best;
}

const struct warpsim_policy POLICY_DRAM_FRFCFS = {.name = "frfcfs", .choose_request = choose};
