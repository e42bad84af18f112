// Static re-reference interval prediction (Jaleel et al., ISCA 2010). A new line is expected to be
// used again late, and one that has hit soon, so a scan cannot push out what is being reused.
#include <warpsim_policy.h>

enum { OPTION_LEVEL, OPTION_BITS };
enum { COUNTER_PROMOTIONS, COUNTER_AGEINGS };

static bool applies(const struct warpsim_context *context, const struct warpsim_access *access) {
    return access->level == (enum warpsim_level)context->options[OPTION_LEVEL];
}

// A line's mark is how far off its next use is taken to be, up to this.
static uint32_t distant(const struct warpsim_context *context) {
    return (1U << (unsigned)context->options[OPTION_BITS]) - 1;
}

static void cache_accessed(struct warpsim_context *context, const struct warpsim_access *access,
                           enum warpsim_outcome outcome, uint32_t *mark) {
    if (!applies(context, access) || !mark) return;
    context->counters[COUNTER_PROMOTIONS] += outcome == WARPSIM_HIT && *mark;
    *mark = outcome == WARPSIM_HIT ? 0 : distant(context) - 1;
}

// All grow older together, until one is distant.
static int choose_victim(struct warpsim_context *context, const struct warpsim_access *access,
                         const struct warpsim_set *set) {
    if (!applies(context, access)) return WARPSIM_DEFAULT;
    unsigned victim = 0;
    while (!warpsim_can_evict(set, victim)) victim++;
    for (unsigned way = victim; way < set->ways; way++)
        if (warpsim_can_evict(set, way) && set->marks[way] > set->marks[victim]) victim = way;
    uint32_t most = distant(context), ageing = most - set->marks[victim];
    for (unsigned way = 0; way < set->ways; way++)
        set->marks[way] = set->marks[way] + ageing < most ? set->marks[way] + ageing : most;
    context->counters[COUNTER_AGEINGS] += ageing != 0;
    return (int)victim;
}

static const struct warpsim_option options[] = {
    [OPTION_LEVEL] = {"level", 2, 1, 2, "The cache that it rules: 1 or 2"},
    [OPTION_BITS] = {"bits", 2, 1, 8, "Of a line's prediction"},
    {0},
};

static const struct warpsim_counter counters[] = {
    [COUNTER_PROMOTIONS] = {"promotions", "lines",
                            "Hits that brought a line's predicted use nearer"},
    [COUNTER_AGEINGS] = {"ageings", "sets", "Evictions at which no line was yet distant"},
    {0},
};

const struct warpsim_policy warpsim_policy = {
    .version = WARPSIM_POLICY_VERSION,
    .name = "srrip",
    .options = options,
    .counters = counters,
    .choose_victim = choose_victim,
    .cache_accessed = cache_accessed,
};
