// A plug-in with every hook. Each option gives one of them a manner; at 0 it only listens.
#include <string.h>
#include <warpsim_policy.h>

#ifndef VERSION
#define VERSION WARPSIM_POLICY_VERSION
#endif
#ifndef NAME
#define NAME "probe"
#endif

enum { WARP, BLOCK, SET, BYPASS, VICTIM, PREFETCH, REQUEST, LEVEL };
enum manner { LISTENS, FIXED, RANDOM, ILLEGAL, NEVER };
enum { BLOCKS, LOADS, STORES, EVICTIONS, SIGNATURE, DRAM_SIGNATURE };

static enum manner manner_of(const struct warpsim_context *context, int hook) {
    return (enum manner)context->options[hook];
}

static bool is_at(const struct warpsim_context *context, enum warpsim_level level) {
    return !context->options[LEVEL] || context->options[LEVEL] == level;
}

static enum manner manner_at(const struct warpsim_context *context, int hook,
                             enum warpsim_level level) {
    return is_at(context, level) ? manner_of(context, hook) : LISTENS;
}

static unsigned below(struct warpsim_context *context, unsigned count) {
    uint64_t *state = context->state;
    *state = *state * 6364136223846793005 + 1442695040888963407 + context->place;
    return (*state >> 33) % count;
}

static unsigned any_of(struct warpsim_context *context, uint64_t bits) {
    for (unsigned skipped = below(context, __builtin_popcountll(bits)); skipped; skipped--)
        bits &= bits - 1;
    return __builtin_ctzll(bits);
}

// In decimal: the length of the kernel's name, the launch, the block and the op.
static uint64_t signature(const struct warpsim_origin *origin) {
    return strlen(origin->kernel) * 1000 + origin->launch * 100 + origin->block * 10ULL +
           origin->pc;
}

static int choose_warp(struct warpsim_context *context, uint64_t ready,
                       struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    (void)all;
    switch (manner_of(context, WARP)) {
    case FIXED: return warpsim_warp_after(ready, scheduler->last);
    case RANDOM: return below(context, 8) ? (int)any_of(context, ready) : WARPSIM_NONE;
    case ILLEGAL: return __builtin_ctzll(~ready);
    case NEVER: return WARPSIM_NONE;
    default: return WARPSIM_DEFAULT;
    }
}

static void block_started(struct warpsim_context *context, const struct warpsim_origin *block,
                          uint64_t warps) {
    context->counters[BLOCKS] += block->sm == context->place && warps >> block->warp & 1;
}

static int place_block(struct warpsim_context *context, const struct warpsim_placement *placement) {
    int sm = (int)below(context, placement->sm_count);
    switch (manner_of(context, BLOCK)) {
    case FIXED: return placement->resident[1] ? WARPSIM_NONE : 1;
    case RANDOM:
        return context->services->has_room(context, sm) ? sm
               : placement->resident[sm]                ? WARPSIM_NONE
                                                        : WARPSIM_DEFAULT;
    case ILLEGAL: return (int)placement->sm_count;
    case NEVER: return WARPSIM_NONE;
    default: return WARPSIM_DEFAULT;
    }
}

static int choose_set(const struct warpsim_context *context, enum warpsim_level level,
                      uint64_t line, uint32_t set_count) {
    switch (manner_at(context, SET, level)) {
    case FIXED: return 0;
    case RANDOM: return (int)((line * 0x9e3779b97f4a7c15 >> 40) % set_count);
    case ILLEGAL: return (int)set_count;
    default: return WARPSIM_DEFAULT;
    }
}

static bool bypasses(struct warpsim_context *context, const struct warpsim_access *access) {
    enum manner manner = manner_at(context, BYPASS, access->level);
    if (manner == ILLEGAL) context->services->warp_origin(context, access->origin.warp + 64);
    return manner == FIXED || (manner == RANDOM && below(context, 2));
}

static int choose_victim(struct warpsim_context *context, const struct warpsim_access *access,
                         const struct warpsim_set *set) {
    enum manner manner = manner_at(context, VICTIM, access->level);
    if (manner == LISTENS) return WARPSIM_DEFAULT;
    unsigned way = manner == RANDOM ? below(context, set->ways) : 0;
    while (!warpsim_can_evict(set, way)) way = (way + 1) % set->ways;
    return manner == ILLEGAL ? (int)set->ways : (int)way;
}

static void line_evicted(struct warpsim_context *context, const struct warpsim_access *inserter) {
    context->counters[EVICTIONS] += is_at(context, inserter->level);
}

// NOLINTBEGIN(readability-non-const-parameter)
static void cache_accessed(struct warpsim_context *context, const struct warpsim_access *access,
                           enum warpsim_outcome outcome, uint32_t *mark) {
    (void)outcome, (void)mark;
    if (!is_at(context, access->level) || access->is_prefetch) return;
    context->counters[LOADS] += access->origin.action == WARPSIM_LOAD;
    context->counters[STORES] += access->origin.action == WARPSIM_STORE;
    context->counters[SIGNATURE] += signature(&access->origin);
}
// NOLINTEND(readability-non-const-parameter)

static unsigned prefetch(struct warpsim_context *context, const struct warpsim_access *access,
                         enum warpsim_outcome outcome,
                         uint64_t addresses[WARPSIM_MOST_PREFETCHES]) {
    (void)outcome;
    enum manner manner = manner_at(context, PREFETCH, access->level);
    addresses[0] = access->address + access->line_bytes;
    addresses[1] = access->address + (below(context, 64) - 32ULL) * access->line_bytes;
    return manner == ILLEGAL ? WARPSIM_MOST_PREFETCHES + 1 : manner;
}

static const struct warpsim_dram_request *choose_request(struct warpsim_context *context,
                                                         const struct warpsim_dram_queue *queue) {
    static const struct warpsim_dram_request FOREIGN = {0};
    const struct warpsim_dram_request *oldest = queue->first[__builtin_ctzll(queue->busy_banks)];
    for (unsigned bank = 0; bank < WARPSIM_MOST_BANKS; bank++)
        if (queue->busy_banks >> bank & 1 && queue->first[bank]->sequence < oldest->sequence)
            oldest = queue->first[bank];
    struct warpsim_origin origin = context->services->request_origin(context, oldest);
    context->counters[DRAM_SIGNATURE] |= signature(&origin);
    switch (manner_of(context, REQUEST)) {
    case FIXED: return oldest;
    case RANDOM: return queue->last[any_of(context, queue->busy_banks)];
    case ILLEGAL: return &FOREIGN;
    default: return NULL;
    }
}

static const struct warpsim_option options[] = {
    {"warp", 0, 0, NEVER, "Round robin"},
    {"block", 0, 0, NEVER, "One at a time on SM 1"},
    {"set", 0, 0, ILLEGAL, "The first"},
    {"bypass", 0, 0, ILLEGAL, "Always"},
    {"victim", 0, 0, ILLEGAL, "The first"},
    {"prefetch", 0, 0, ILLEGAL, "The next line"},
    {"request", 0, 0, ILLEGAL, "The oldest"},
    {"level", 0, 0, 2, "The one cache to mind"},
    {0},
};

static const struct warpsim_counter counters[] = {
    {"blocks", "blocks", "Seen to start"},
    {"loads", "lines", "Seen loaded"},
    {"stores", "lines", "Seen stored"},
    {"evictions", "lines", "Seen evicted"},
    {"signature", "digits", "Summed over accesses"},
    {"dram_signature", "digits", "Of a request"},
    {0},
};

const struct warpsim_policy warpsim_policy = {
    .version = VERSION,
    .name = NAME,
    .options = options,
    .counters = counters,
    .sm_state_bytes = sizeof(uint64_t),
    .partition_state_bytes = sizeof(uint64_t),
    .dispatcher_state_bytes = sizeof(uint64_t),
    .choose_warp = choose_warp,
    .block_started = block_started,
    .place_block = place_block,
    .choose_set = choose_set,
    .bypasses = bypasses,
    .choose_victim = choose_victim,
    .line_evicted = line_evicted,
    .cache_accessed = cache_accessed,
    .prefetch = prefetch,
    .choose_request = choose_request,
};
