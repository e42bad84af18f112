// Cache-conscious warp throttling (after Rogers, O'Connor and Aamodt, MICRO 2012). A warp that
// misses on a line which it had itself brought into L1 has lost locality, and its score rises.
// Scores share a fixed total, and the warps that no longer fit in it may not load, until the scores
// have decayed.
#include <warpsim_policy.h>

enum { OPTION_THROTTLE };
enum { COUNTER_LOST_HITS, COUNTER_HELD_SLOTS };
enum { VICTIM_TAGS = 64, BASE_SCORE = 100 };

struct state {
    struct warp {
        uint64_t victims[VICTIM_TAGS]; // the lines that it lost last, each plus 1
        unsigned next_victim;
        uint64_t calm_cycle; // its score falls by 1 a cycle, and is the base from then on
    } warps[WARPSIM_MOST_WARPS];
    uint64_t lost_hits, issued, total_score;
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
    struct state *state = context->state;
    struct warp *warp = &state->warps[access->origin.warp];
    for (unsigned i = 0; i < VICTIM_TAGS; i++) {
        if (warp->victims[i] != access->address + 1) continue;
        warp->victims[i] = 0;
        // The more locality the SM is losing, the harder it throttles.
        double rate = (double)++state->lost_hits / (double)(state->issued + 1);
        warp->calm_cycle = context->cycle + (uint64_t)(rate * context->options[OPTION_THROTTLE] *
                                                       (double)state->total_score);
        context->counters[COUNTER_LOST_HITS]++;
    }
}

// The oldest warps take their share of the total first.
static uint64_t may_load(struct state *state, const struct warpsim_warps *all, uint64_t cycle) {
    uint64_t allowed = 0, taken = 0;
    state->total_score = 0;
    for (unsigned block = 0; block < all->block_count; block++)
        state->total_score += BASE_SCORE * (uint64_t)__builtin_popcountll(all->by_age[block]);
    for (unsigned block = 0; block < all->block_count; block++)
        for (uint64_t warps = all->by_age[block]; warps && taken < state->total_score;
             warps &= warps - 1) {
            uint64_t calm_cycle = state->warps[__builtin_ctzll(warps)].calm_cycle;
            allowed |= warps & -warps;
            taken += BASE_SCORE + (calm_cycle > cycle ? calm_cycle - cycle : 0);
        }
    return allowed;
}

static int choose_warp(struct warpsim_context *context, uint64_t ready,
                       struct warpsim_scheduler *scheduler, const struct warpsim_warps *all) {
    struct state *state = context->state;
    for (uint64_t held = ready & ~may_load(state, all, context->cycle); held; held &= held - 1)
        if (context->services->warp_origin(context, __builtin_ctzll(held)).action == WARPSIM_LOAD)
            ready &= ~(held & -held);
    context->counters[COUNTER_HELD_SLOTS] += !ready;
    if (!ready) return WARPSIM_NONE;
    state->issued++;
    return ready >> scheduler->last & 1 ? (int)scheduler->last : warpsim_oldest_warp(ready, all);
}

static const struct warpsim_option options[] = {
    [OPTION_THROTTLE] = {"throttle", 2, 0, 1000, "How far a lost hit raises a score"},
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
