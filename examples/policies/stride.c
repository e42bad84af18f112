// A stride prefetcher for L1 (after Chen and Baer, 1995), with an entry for each load of each warp,
// as Lee et al. (MICRO 2010) advise for GPUs.
#include <warpsim_policy.h>

enum { OPTION_DEGREE };
enum { COUNTER_ISSUED, COUNTER_USED };
enum { LOADS_PER_WARP = 8, CONFIDENT = 2 };

struct state {
    struct load {
        uint64_t address, cycle;
        int64_t stride;
        uint32_t pc, confidence;
    } loads[WARPSIM_MOST_WARPS][LOADS_PER_WARP];
};

static void block_started(struct warpsim_context *context, const struct warpsim_origin *block,
                          uint64_t warps) {
    struct state *state = context->state;
    (void)block;
    for (unsigned warp = 0; warp < WARPSIM_MOST_WARPS; warp++)
        for (unsigned i = 0; warps >> warp & 1 && i < LOADS_PER_WARP; i++)
            state->loads[warp][i] = (struct load){0};
}

// The load's own entry, or else the one that has gone unused the longest.
static struct load *entry_of(struct warpsim_context *context, const struct warpsim_origin *origin) {
    struct load *loads = ((struct state *)context->state)->loads[origin->warp], *oldest = loads;
    for (struct load *load = loads; load < loads + LOADS_PER_WARP; load++) {
        if (load->cycle && load->pc == origin->pc) return load;
        if (load->cycle < oldest->cycle) oldest = load;
    }
    *oldest = (struct load){.pc = origin->pc};
    return oldest;
}

static unsigned prefetch(struct warpsim_context *context, const struct warpsim_access *access,
                         enum warpsim_outcome outcome,
                         uint64_t addresses[WARPSIM_MOST_PREFETCHES]) {
    (void)outcome;
    if (access->level != WARPSIM_L1) return 0;
    struct load *load = entry_of(context, &access->origin);
    int64_t stride = (int64_t)(access->address - load->address);
    load->cycle = context->cycle;
    if (!stride) return 0;
    load->confidence = stride == load->stride ? load->confidence + 1 : 0;
    load->stride = stride;
    load->address = access->address;
    unsigned count =
        load->confidence + 1 >= CONFIDENT ? (unsigned)context->options[OPTION_DEGREE] : 0;
    for (unsigned i = 0; i < count; i++)
        addresses[i] = access->address + (i + 1) * (uint64_t)stride;
    return count;
}

// A line's mark says that it was prefetched, and has not yet been asked for.
static void cache_accessed(struct warpsim_context *context, const struct warpsim_access *access,
                           enum warpsim_outcome outcome, uint32_t *mark) {
    (void)outcome;
    if (access->level != WARPSIM_L1 || !mark) return;
    context->counters[access->is_prefetch ? COUNTER_ISSUED : COUNTER_USED] +=
        access->is_prefetch || *mark;
    *mark = access->is_prefetch;
}

static const struct warpsim_option options[] = {
    [OPTION_DEGREE] = {"degree", 4, 0, WARPSIM_MOST_PREFETCHES, "Lines to fetch ahead of a load"},
    {0},
};

static const struct warpsim_counter counters[] = {
    [COUNTER_ISSUED] = {"issued", "lines", "Prefetched into L1"},
    [COUNTER_USED] = {"used", "lines", "Those of them that were asked for before their eviction"},
    {0},
};

const struct warpsim_policy warpsim_policy = {
    .version = WARPSIM_POLICY_VERSION,
    .name = "stride",
    .options = options,
    .counters = counters,
    .sm_state_bytes = sizeof(struct state),
    .block_started = block_started,
    .cache_accessed = cache_accessed,
    .prefetch = prefetch,
};
