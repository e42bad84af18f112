// Cache-conscious warp throttling (after Rogers, O'Connor and Aamodt, MICRO 2012). A warp that
// misses on a line which it had itself brought into L1 has lost locality, and its score rises.
// Scores share a fixed total, and the warps that no longer fit in it may not load, until the scores
// have decayed.
#include <warpsim_policy.h>

enum { OPTION_BOOST, OPTION_HOLD_CYCLES };
enum { COUNTER_LOST_HITS, COUNTER_HELD_SLOTS };
enum { VICTIM_TAGS = 64, BASE_SCORE = 100 };

struct state {
    struct warp {
        uint64_t victims[VICTIM_TAGS]; // the lines that it lost last, each plus 1
        unsigned next_victim;
        uint64_t lost_cycle; // of its latest lost hit; 0 for none
    } warps[WARPSIM_MOST_WARPS];
};

static void block_started(struct warpsim_context *context, const struct warpsim_origin *block,
                          uint64_t warps) {
    struct state *state = context->state;
    (void)block;
    for (unsigned warp = 0; warp < WARPSIM_MOST_WARPS; warp++)
        if (warps >> warp & 1) state->warps[warp] = (struct warp){0};
}

static void line_evicted(struct warpsim_context *context, const struct warpsim_access *inserter) {
    if (inserter->level != WARPSIM_L1) return;
    struct warp *warp = &((struct state *)context->state)->warps[inserter->origin.warp];
    warp->victims[warp->next_victim++ % VICTIM_TAGS] = inserter->address + 1;
}

static void cache_accessed(struct warpsim_context *context, const struct warpsim_access *access,
                           enum warpsim_outcome outcome, uint32_t *mark) {
    (void)mark;
    if (access->level != WARPSIM_L1 || outcome == WARPSIM_HIT) return;
    struct warp *warp = &((struct state *)context->state)->warps[access->origin.warp];
    for (unsigned i = 0; i < VICTIM_TAGS; i++) {
        if (warp->victims[i] != access->address + 1) continue;
        warp->victims[i] = 0;
        warp->lost_cycle = context->cycle;
        context->counters[COUNTER_LOST_HITS]++;
    }
}

static double score_of(const struct warpsim_context *context, unsigned warp) {
    uint64_t lost_cycle = ((const struct state *)context->state)->warps[warp].lost_cycle;
    double left = 1 - (double)(context->cycle - lost_cycle) / context->options[OPTION_HOLD_CYCLES];
    return BASE_SCORE *
           (lost_cycle && left > 0 ? 1 + (context->options[OPTION_BOOST] - 1) * left : 1);
}

// The oldest warps take their share of the total first.
static uint64_t may_load(const struct warpsim_context *context, const struct warpsim_warps *all) {
    uint64_t allowed = 0;
    double room = 0;
    for (unsigned block = 0; block < all->block_count; block++)
        room += BASE_SCORE * __builtin_popcountll(all->by_age[block]);
    for (unsigned block = 0; block < all->block_count; block++)
        for (uint64_t warps = all->by_age[block]; warps && room > 0; warps &= warps - 1) {
            allowed |= warps & -warps;
            room -= score_of(context, __builtin_ctzll(warps));
        }
    return allowed;
}

static int choose_warp(struct warpsim_context *context, uint64_t ready,
                       struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    for (uint64_t held = ready & ~may_load(context, all); held; held &= held - 1)
        if (context->services->warp_origin(context, __builtin_ctzll(held)).action == WARPSIM_LOAD)
            ready &= ~(held & -held);
    context->counters[COUNTER_HELD_SLOTS] += !ready;
    if (!ready) return WARPSIM_NONE;
    return ready >> scheduler->last & 1 ? (int)scheduler->last : warpsim_oldest_warp(ready, all);
}

static const struct warpsim_option options[] = {
    [OPTION_BOOST] = {"boost", 8, 1, WARPSIM_MOST_WARPS,
                      "The warps' worth of L1 that a lost hit claims"},
    [OPTION_HOLD_CYCLES] = {"hold_cycles", 100000, 1, 1e9, "Over which that claim fades"},
    {0},
};

static const struct warpsim_counter counters[] = {
    [COUNTER_LOST_HITS] = {"lost_hits", "accesses",
                           "L1 misses on a line that the same warp had brought in"},
    [COUNTER_HELD_SLOTS] = {"held_slots", "slots", "In which every ready warp was throttled"},
    {0},
};

const struct warpsim_policy warpsim_policy = {
    .version = WARPSIM_POLICY_VERSION,
    .name = "ccws",
    .options = options,
    .counters = counters,
    .sm_state_bytes = sizeof(struct state),
    .choose_warp = choose_warp,
    .block_started = block_started,
    .line_evicted = line_evicted,
    .cache_accessed = cache_accessed,
};
