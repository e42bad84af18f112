// The rules are tried in order: a fault of the code that wastes a resource comes before the
// resource's being full, and that before the latency that the warps merely fail to hide.
#include <inttypes.h>

#include "base/machine_op.h"
#include "report/evidence.h"
#include "report/labels.h"

#define SATURATED 0.6 // of a peak
#define FULL 0.8      // likewise
#define WASTEFUL 0.5  // of the sectors or passes are of any use
#define FEW_LANES 0.6 // are active
#define MOST 0.6      // this and the next three are shares of the time, the slots or the accesses
#define HALF 0.5
#define NOTICEABLE 0.25
#define SOME 0.1
#define LOW_OCCUPANCY 0.34 // a third
#define WELL_SPREAD 0.8    // of the SMs have work

enum {
    QUEUED_TRIPS = 3,   // a request that takes this many unhindered trips to DRAM was in a queue
    MANY_WAVES = 4,     // with this many fills of the GPU, its start and its tail matter little
    MANY_ADDRESSES = 2, // for each load through the constant cache
};

// The use of a part of an SM is judged on the SMs that have work.
static double active_share(const struct evidence *evidence) {
    return ratio(evidence->counters.active_sm_cycles,
                 evidence->counters.cycles * evidence->gpu->sm_count);
}

static double global_wait_share(const struct evidence *evidence) {
    const uint64_t *slots = evidence->slots.of;
    return busy_share(evidence, slots[SLOTS_l1] + slots[SLOTS_l2] + slots[SLOTS_dram] +
                                    slots[SLOTS_memory_queue]);
}

static double dram_trip_cycles(const struct gpu_config *gpu) {
    return gpu->l2_round_trip_cycles + gpu->dram_latency_cycles;
}

// A launch finds the instruction caches empty, so a short wait for code is part of its cost.
static bool is_too_short(const struct evidence *evidence) {
    const struct counters *whole = &evidence->kernel->counters;
    double share = ratio(whole->launch_latency_cycles, whole->cycles);
    double for_code = (1 - share) * busy_share(evidence, whole->stall_slots[STALL_fetch]);
    if (evidence->top_stall != STALL_fetch || for_code > share) for_code = 0;
    return share + for_code >= (for_code ? HALF : MOST) &&
           verdict_conclude(
               evidence, "launch_latency", "the cost of launching it", BLAME_NOTHING,
               "%.0f%% of its time passes before its first block starts%s: give each launch "
               "more work.",
               100 * (share + for_code), for_code ? " or while its code arrives" : "");
}

// No warp waits for an atomic whose result is unused, so the stalls say little here: the launch
// goes on long after its warps have ended.
static bool contends_for_atomics(const struct evidence *evidence) {
    const struct counters *counters = &evidence->counters;
    const struct rates *rates = &evidence->rates;
    uint64_t atomics = counters->queued_accesses[QUEUED_global_atomic];
    if (!atomics ||
        !(rates->memory_latency_cycles >= QUEUED_TRIPS * dram_trip_cycles(evidence->gpu)) ||
        rates->dram_utilization >= NOTICEABLE || rates->l2_utilization >= SATURATED ||
        (rates->coalescing <= WASTEFUL &&
         ratio(counters->l2_atomic_sectors, counters->l2_sectors) < NOTICEABLE) ||
        ratio(atomics, sum_of_counts(counters->queued_accesses, QUEUED_KIND_COUNT)) < SOME)
        return false;
    return verdict_conclude(
        evidence, "atomic_contention", "atomics on too few addresses", BLAME_ATOMICS,
        "They take turns in L2, and all else waits behind them: a request takes %.0f "
        "cycles. Combine the values in each block first.",
        rates->memory_latency_cycles);
}

static bool has_bank_conflicts(const struct evidence *evidence) {
    const struct counters *counters = &evidence->counters;
    const uint64_t *slots = evidence->slots.of;
    double useful = 1 - evidence->rates.bank_conflict_share;
    double use = evidence->rates.shared_utilization / active_share(evidence);
    bool of_atomics = ratio(counters->shared_atomics, counters->shared_accesses) >= NOTICEABLE;
    return useful <= WASTEFUL &&
           (busy_share(evidence, slots[SLOTS_shared] + slots[SLOTS_shared_queue]) >= NOTICEABLE ||
            use >= NOTICEABLE) &&
           counters->shared_conflict_cycles >= counters->l1_passes &&
           verdict_conclude(
               evidence, "bank_conflicts", "bank conflicts in shared memory", BLAME_CONFLICTS,
               "Its shared accesses take %.1f times the passes that they need, and keep "
               "shared memory busy %.0f%% of the time.%s",
               1 / useful, 100 * use, of_atomics ? " Atomics on one word take turns too." : "");
}

static bool uses_local_memory(const struct evidence *evidence) {
    const struct counters *counters = &evidence->counters;
    if (!counters->queued_accesses[QUEUED_local] || counters->queued_accesses[QUEUED_texture])
        return false;
    double share = 1 - ratio(counters->global_sectors, counters->l1_sectors);
    return share >= MOST && global_wait_share(evidence) >= NOTICEABLE &&
           verdict_conclude(
               evidence, "local_memory", "accesses to local memory", BLAME_FAR_TRAFFIC,
               "They are %.0f%% of its traffic to L1. Arrays with computed indices, spilled "
               "registers and the stack live there.",
               100 * share);
}

static bool scatters_constant_loads(const struct evidence *evidence) {
    const struct counters *counters = &evidence->counters;
    const uint64_t *stalls = counters->stall_slots;
    uint64_t lookups = cache_totals_of(counters->l1, 1 << CLIENT_constant_read).accesses;
    double addresses = ratio(lookups, counters->queued_accesses[QUEUED_constant]);
    return counters->queued_accesses[QUEUED_constant] && addresses >= MANY_ADDRESSES &&
           lookups >= counters->l1_passes &&
           busy_share(evidence, stalls[STALL_constant_data] + stalls[STALL_memory_queue]) >=
               NOTICEABLE &&
           verdict_conclude(
               evidence, "scattered_constants", "scattered loads of constant memory",
               BLAME_CONSTANT_LOADS,
               "The constant cache serves one address at a time, and a warp's load has %.1f: "
               "shared or global memory suits that better.",
               addresses);
}

// Stores make no warp wait until the queues are full, so a full level counts too.
static bool is_uncoalesced(const struct evidence *evidence) {
    const struct rates *rates = &evidence->rates;
    return rates->coalescing <= WASTEFUL &&
           (global_wait_share(evidence) >= NOTICEABLE || rates->l2_utilization >= SATURATED ||
            rates->dram_utilization >= SATURATED) &&
           verdict_conclude(
               evidence, "uncoalesced", "uncoalesced global accesses", BLAME_WASTED_SECTORS,
               "They touch %.1f times the sectors that they need: neighbouring threads should "
               "use neighbouring addresses.",
               1 / rates->coalescing);
}

static struct label idle_sms_text(const struct evidence *evidence) {
    struct label label = {""};
    if (active_share(evidence) < WELL_SPREAD)
        snprintf(label.text, sizeof label.text, " On average only %.0f of %u SMs have work.",
                 active_share(evidence) * evidence->gpu->sm_count, evidence->gpu->sm_count);
    return label;
}

static bool lacks_warps(const struct evidence *evidence) {
    const struct kernel_tally *kernel = evidence->kernel;
    enum stall stall = evidence->top_stall;
    return kernel->limits &&
           kernel->most_warps * WARP_LANES <= LOW_OCCUPANCY * evidence->gpu->threads_per_sm &&
           (stall == STALL_branch || (stall >= STALL_dependency && stall <= STALL_constant_data));
}

// Below FULL, more warps would still move more.
static bool is_out_of_bandwidth(const struct evidence *evidence) {
    const struct rates *rates = &evidence->rates;
    const struct level {
        const char *limit, *cause;
        double use, bytes_per_second;
        enum blame blame;
    } levels[] = {
        {"dram_bandwidth", "DRAM bandwidth", rates->dram_utilization, rates->dram_bytes_per_second,
         BLAME_FAR_TRAFFIC},
        {"l2_bandwidth", "L2 bandwidth", rates->l2_utilization, rates->l2_bytes_per_second,
         BLAME_FAR_TRAFFIC},
        {"l1_bandwidth", "the bandwidth of L1 and shared memory",
         (rates->l1_utilization + rates->shared_utilization) / active_share(evidence),
         rates->l1_bytes_per_second + rates->shared_bytes_per_second, BLAME_NEAR_TRAFFIC},
    };
    const struct level *fullest = NULL;
    double least_use = lacks_warps(evidence) ? FULL : SATURATED;
    for (const struct level *level = levels; level < levels + COUNT_OF(levels); level++)
        if (level->use >= (fullest ? fullest->use : least_use)) fullest = level;
    bool is_in_sm = fullest && fullest->blame == BLAME_NEAR_TRAFFIC;
    return fullest && fullest->use >= busy_share(evidence, evidence->counters.issued_slots) &&
           verdict_conclude(evidence, fullest->limit, fullest->cause, fullest->blame,
                            "While it runs it moves %s there, which is %.0f%% of the peak%s.%s",
                            scaled_text(fullest->bytes_per_second, "B/s").text, 100 * fullest->use,
                            is_in_sm ? " of the SMs at work" : "",
                            is_in_sm ? idle_sms_text(evidence).text : "");
}

static double threads_per_warp(const struct evidence *evidence) {
    uint32_t threads = evidence->kernel->block_threads;
    return ratio(threads, divide_up(threads, WARP_LANES));
}

// A grid that leaves SMs empty has no threads to spare for fuller warps.
static bool has_partial_warps(const struct evidence *evidence) {
    uint32_t threads = evidence->kernel->block_threads;
    return threads_per_warp(evidence) <= FEW_LANES * WARP_LANES &&
           blocks_per_launch(evidence) > evidence->gpu->sm_count &&
           verdict_conclude(
               evidence, "partial_warps", "blocks that do not fill their warps", BLAME_NOTHING,
               "A block has %u thread%s, and takes 32 lanes at a time: make it a multiple of 32.",
               threads, threads == 1 ? "" : "s");
}

static bool diverges(const struct evidence *evidence) {
    return evidence->counters.divergent_branches &&
           evidence->rates.active_lanes <= FEW_LANES * threads_per_warp(evidence) &&
           busy_share(evidence, evidence->slots.of[SLOTS_memory] +
                                    evidence->slots.of[SLOTS_synchronization]) < MOST &&
           verdict_conclude(
               evidence, "divergence", "divergent branches", BLAME_DIVERGENCE,
               "Only %.1f of a warp's 32 lanes run the mean instruction, after %" PRIu64
               " branches at which they parted.",
               evidence->rates.active_lanes, evidence->counters.divergent_branches);
}

// The share of the time for which the pipes that have a warp to serve are busy with these ops.
static double pipe_use(const struct evidence *evidence, uint64_t ops, enum op_class priced_as,
                       enum unit unit) {
    const struct gpu_config *gpu = evidence->gpu;
    if (!gpu->pipes[unit]) unit = unit == UNIT_FP64 ? UNIT_SFU : UNIT_FP32;
    uint64_t busy_cycles = ops * gpu->op_costs[priced_as].interval_cycles;
    return own_pipes_of(gpu, unit)
               ? busy_share(evidence, busy_cycles) / own_pipes_of(gpu, unit)
               : ratio(busy_cycles, evidence->counters.active_sm_cycles * gpu->pipes[unit]);
}

// Those to or from 64 bits, which some GPUs run many times slower. No counter tells them apart.
static uint64_t wide_conversions(const struct evidence *evidence) {
    const struct kernel_tally *kernel = evidence->kernel;
    uint64_t ops = 0;
    for (uint32_t i = 0; i < kernel->instruction_count; i++)
        if (sass_class(kernel->instructions[i]->place.opcode) == OP_CONVERT_64)
            ops += kernel->instructions[i]->charges.ops;
    return min_u64(ops, evidence->counters.ops_by_kind[KIND_OF_OP_conversion]);
}

static bool is_out_of_arithmetic(const struct evidence *evidence) {
    double tensor_peak = gpu_totals(evidence->gpu).tensor_flops * active_share(evidence);
    const uint64_t *ops = evidence->counters.ops_by_kind;
    uint64_t wide_ops = wide_conversions(evidence);
    double wide_use = pipe_use(evidence, wide_ops, OP_CONVERT_64, UNIT_SFU);
    double other_use =
        pipe_use(evidence, ops[KIND_OF_OP_special_function], OP_SFU, UNIT_SFU) +
        pipe_use(evidence, ops[KIND_OF_OP_conversion] - wide_ops, OP_CONVERT, UNIT_SFU);
    // As when a float is multiplied by 0.5, and not by 0.5f.
    bool mixes_precisions = wide_use > other_use && ops[KIND_OF_OP_fp64];
    const struct pipe {
        const char *limit, *cause, *what;
        double use;
    } pipes[] = {
        {"fp64", "double-precision arithmetic", "FP64 units",
         pipe_use(evidence, ops[KIND_OF_OP_fp64], OP_FP64_FMA, UNIT_FP64)},
        {"fp32", "single-precision arithmetic", "FP32 units",
         pipe_use(evidence, ops[KIND_OF_OP_fp32], OP_FP32_FMA, UNIT_FP32)},
        {"fp16", "half-precision arithmetic", "FP16 units",
         pipe_use(evidence, ops[KIND_OF_OP_fp16], OP_FP16, UNIT_FP32)},
        {mixes_precisions ? "fp64_conversions" : "special_function",
         mixes_precisions ? "conversions to and from double precision"
                          : "special functions and conversions",
         "special function units", wide_use + other_use},
        {"tensor", "matrix products", "tensor cores",
         tensor_peak ? evidence->rates.tensor_flops_per_second / tensor_peak : 0},
        {"issue", "the number of its instructions", "warp schedulers",
         busy_share(evidence, evidence->counters.issued_slots)},
    };
    const struct pipe *fullest = NULL;
    for (const struct pipe *pipe = pipes; pipe < pipes + COUNT_OF(pipes); pipe++)
        if (pipe->use >= (fullest ? fullest->use : SATURATED)) fullest = pipe;
    return fullest &&
           verdict_conclude(evidence, fullest->limit, fullest->cause, BLAME_ARITHMETIC,
                            "Where it has warps, the %s are busy %.0f%% of the time.%s",
                            fullest->what, 100 * fullest->use, idle_sms_text(evidence).text);
}

static bool has_low_occupancy(const struct evidence *evidence) {
    const struct kernel_tally *kernel = evidence->kernel;
    uint32_t warp_slots = evidence->gpu->threads_per_sm / WARP_LANES;
    return lacks_warps(evidence) &&
           verdict_conclude(
               evidence, "low_occupancy", "low occupancy", BLAME_TOP_STALL,
               "An SM has room for only %u of its %u warps, for lack of %s, and they cannot "
               "hide that wait.",
               kernel->most_warps, warp_slots, limits_text(kernel->limits, false).text);
}

static bool has_short_blocks(const struct evidence *evidence) {
    const struct kernel_tally *kernel = evidence->kernel;
    const struct gpu_config *gpu = evidence->gpu;
    uint64_t warps = blocks_per_launch(evidence) * divide_up(kernel->block_threads, WARP_LANES);
    double live_warps = evidence->rates.occupancy * gpu->threads_per_sm / WARP_LANES;
    // A long tail leaves SMs as empty, but makes this large.
    double cycles_between_blocks =
        ratio(evidence->counters.cycles * gpu->sm_count, evidence->counters.blocks);
    return warps >= (uint64_t)MANY_WAVES * kernel->most_warps * gpu->sm_count &&
           cycles_between_blocks <= dram_trip_cycles(gpu) &&
           live_warps <= NOTICEABLE * kernel->most_warps &&
           kernel->block_threads <= 2 * WARP_LANES &&
           verdict_conclude(
               evidence, "short_blocks", "the rate at which its blocks can start", BLAME_NOTHING,
               "They end so soon that an SM holds %.1f warps, with room for %u: use fewer and "
               "larger blocks.",
               live_warps, kernel->most_warps);
}

static uint64_t fetches_that_wait(const struct counters *counters) {
    struct cache_totals fetches = cache_totals_of(counters->l1, 1 << CLIENT_instruction_read);
    return fetches.misses + fetches.pending_hits;
}

static bool waits_for_top_stall(const struct evidence *evidence) {
    static const struct {
        const char *limit, *cause;
    } BY_STALL[STALL_COUNT] = {
        [STALL_idle] = {"no_work", "having nothing to do"},
        [STALL_fetch] = {"instruction_fetch", "instruction fetch"},
        [STALL_branch] = {"branches", "the latency of branches"},
        [STALL_barrier] = {"barriers", "barriers"},
        [STALL_fence] = {"fences", "fences and atomics"},
        [STALL_sleep] = {"sleep", "its own sleeping"},
        [STALL_async_copy] = {"async_copy_latency", "the latency of asynchronous copies"},
        [STALL_dependency] = {"dependency_chain", "a chain of dependent instructions"},
        [STALL_shared_data] = {"shared_latency", "the latency of shared memory"},
        [STALL_l1_data] = {"l1_latency", "L1 latency"},
        [STALL_l2_data] = {"l2_latency", "L2 latency"},
        [STALL_dram_data] = {"dram_latency", "DRAM latency"},
        [STALL_constant_data] = {"constant_latency", "the constant cache"},
        [STALL_register_bank] = {"register_banks", "conflicts among register banks"},
        [STALL_unit_busy] = {"busy_unit", "a busy arithmetic unit"},
        [STALL_shared_queue] = {"shared_throughput", "the throughput of shared memory"},
        [STALL_memory_queue] = {"memory_queue", "the rate at which its SMs can send accesses"},
    };
    const struct counters *counters = &evidence->counters;
    const struct rates *rates = &evidence->rates;
    enum stall stall = evidence->top_stall;
    const char *limit = BY_STALL[stall].limit, *cause = BY_STALL[stall].cause;
    if (stall == STALL_fetch)
        return verdict_conclude(
            evidence, limit, cause, BLAME_TOP_STALL,
            "%" PRIu64
            " fetches miss the instruction cache, or wait for a line: %.0f%% of them all.%s",
            fetches_that_wait(counters),
            100 * ratio(fetches_that_wait(counters),
                        cache_totals_of(counters->l1, 1 << CLIENT_instruction_read).accesses),
            evidence->gpu->launch_flushes_icache ? " Each launch finds it empty." : "");
    if (stall == STALL_barrier)
        return verdict_conclude(
            evidence, limit, cause, BLAME_TOP_STALL,
            "Its warps arrive at a barrier %" PRIu64
            " times, and %.0f issue slots pass unused for each.",
            counters->ops_by_kind[KIND_OF_OP_barrier],
            ratio(counters->stall_slots[stall], counters->ops_by_kind[KIND_OF_OP_barrier]));
    char spread[VERDICT_LINE_BYTES / 2];
    bool is_small = evidence->kernel->had_small_grid && rates->occupancy <= LOW_OCCUPANCY;
    snprintf(spread, sizeof spread, "%s %.0f of %u SMs have work, at %.0f%% occupancy.",
             is_small ? "The grid is too small to hide the wait:" : "On average",
             ratio(counters->active_sm_cycles, counters->cycles), evidence->gpu->sm_count,
             100 * rates->occupancy);
    if (stall == STALL_l2_data || stall == STALL_dram_data)
        return verdict_conclude(evidence, limit, cause, BLAME_TOP_STALL,
                                "A request takes %.0f cycles, and bandwidth is to spare. %s",
                                rates->memory_latency_cycles, spread);
    return verdict_conclude(evidence, limit, cause, BLAME_TOP_STALL,
                            "%.0f%% of the slots that had a warp issued. %s",
                            100 * busy_share(evidence, counters->issued_slots), spread);
}

void verdict_apply_rules(const struct evidence *evidence) {
    static bool (*const RULES[])(const struct evidence *) = {
        is_too_short,
        contends_for_atomics,
        has_partial_warps,
        has_bank_conflicts,
        scatters_constant_loads,
        uses_local_memory,
        is_uncoalesced,
        diverges,
        is_out_of_bandwidth,
        is_out_of_arithmetic,
        has_short_blocks,
        has_low_occupancy,
        waits_for_top_stall,
    };
    for (size_t i = 0; !RULES[i](evidence); i++) continue;
}
