// Settles what the lines of a config left open, derives the rest of struct gpu_config, and checks
// every promise that base/gpu_config.h makes about several fields at once.
#include <inttypes.h>
#include <string.h>

#include "base/config/state.h"
#include "base/util.h"

// Over all caches; it bounds the simulator's own memory.
enum { MAX_TOTAL_CACHE_LINES = 1 << 24 };

#define REFUSE(...) error_set(error, ERROR_CONFIG, __VA_ARGS__)

static bool resolve_limits(struct config *config, struct error *error) {
    const struct gpu_config *gpu = &config->resolved.gpu;
    if (gpu->functional && gpu->max_cycles)
        ignored_add(&config->resolved_ignored, "gpgpu_max_cycle");
    return gpu->heap_bytes <= gpu->memory_bytes ||
           REFUSE("-gpgpu_heap_size_limit %s is over -memory_size %s",
                  format_bytes(gpu->heap_bytes).text, format_bytes(gpu->memory_bytes).text);
}

static bool resolve_sms(struct config *config, struct error *error) {
    struct settings *settings = &config->resolved;
    uint32_t per_cluster = settings->gpu.sms_per_port;
    uint32_t wanted = config->pending.sm_count;
    if (wanted % per_cluster)
        return REFUSE("-gpgpu_num_shaders %u is not a whole number of clusters of %u SMs; use a "
                      "multiple of %u, or set -gpgpu_n_cores_per_cluster 1",
                      wanted, per_cluster, per_cluster);
    if (wanted) settings->clusters = wanted / per_cluster;
    settings->gpu.sm_count = settings->clusters * per_cluster;
    return settings->gpu.sm_count <= MAX_SMS ||
           REFUSE("-gpgpu_n_clusters %u times -gpgpu_n_cores_per_cluster %u is over the limit of "
                  "%d SMs",
                  settings->clusters, per_cluster, MAX_SMS);
}

static bool resolve_occupancy(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    gpu->registers_per_block = min_u64(gpu->registers_per_block, gpu->registers_per_sm);
    gpu->shared_bytes_per_block = min_u64(gpu->shared_bytes_per_block, gpu->shared_bytes_per_sm);
    if (gpu->threads_per_sm % WARP_LANES)
        return REFUSE("-threads_per_sm %u is not whole warps; use %u or %u", gpu->threads_per_sm,
                      gpu->threads_per_sm / WARP_LANES * WARP_LANES,
                      (gpu->threads_per_sm / WARP_LANES + 1) * WARP_LANES);
    if (gpu->shared_reserved_bytes > gpu->shared_bytes_per_sm)
        return REFUSE("no block fits, since -shared_reserved_size %s is over -gpgpu_shmem_size %s",
                      format_bytes(gpu->shared_reserved_bytes).text,
                      format_bytes(gpu->shared_bytes_per_sm).text);
    return true;
}

static void inherit_cost(struct op_cost *cost, const struct op_cost *from) {
    if (!cost->latency_cycles) cost->latency_cycles = from->latency_cycles;
    if (!cost->interval_cycles) cost->interval_cycles = from->interval_cycles;
}

static bool resolve_pipelines(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    static const enum op_class HEIRS[][2] = {
        {OP_LOGIC, OP_INT_ADD},      {OP_GUARD, OP_LOGIC},          {OP_UNIFORM, OP_LOGIC},
        {OP_PARAMETER, OP_LOGIC},    {OP_INT_MAD_WIDE, OP_INT_MAD}, {OP_FP16, OP_FP32_FMA},
        {OP_CONVERT_64, OP_CONVERT}, {OP_CLOCK, OP_SPECIAL}};
    for (size_t i = 0; i < COUNT_OF(HEIRS); i++)
        inherit_cost(&gpu->op_costs[HEIRS[i][0]], &gpu->op_costs[HEIRS[i][1]]);
    if (config->pending.no_tensor_cores && gpu->pipes[UNIT_TENSOR]) {
        gpu->pipes[UNIT_TENSOR] = 0;
        ignored_add(&config->resolved_ignored, "gpgpu_num_tensor_core_units");
    }
    return !gpu->sub_cores || gpu->register_banks >= gpu->schedulers_per_sm ||
           REFUSE("-gpgpu_sub_core_model cannot split -gpgpu_num_reg_banks %u among %u schedulers; "
                  "give each at least one",
                  gpu->register_banks, gpu->schedulers_per_sm);
}

static bool append_nearest_sizes(uint64_t bytes, uint64_t step, struct error *error) {
    uint64_t below = bytes / step * step;
    if (!below) return error_append(error, "; the least that works is %s", format_bytes(step).text);
    return error_append(error, "; the nearest that work are %s and %s", format_bytes(below).text,
                        format_bytes(below + step).text);
}

static bool check_whole_sets(const struct cache_config *cache, const char *prefix, const char *name,
                             uint64_t bytes, uint64_t copies, struct error *error) {
    uint64_t step = copies * cache->ways * cache->line_bytes;
    if (bytes % step == 0) return true;
    REFUSE("-%s %s is not a whole number of sets, with -%s_ways %u and %u-byte lines", name,
           format_bytes(bytes).text, prefix, cache->ways, cache->line_bytes);
    if (copies > 1) error_append(error, " in each of %" PRIu64 " slices", copies);
    return append_nearest_sizes(bytes, step, error);
}

// Makes `l1` the whole array that L1 and shared memory divide, keeping its sets.
static bool grow_to_unified(const struct pending *pending, struct cache_config *l1,
                            struct error *error) {
    // Files from before -gpgpu_unified_l1d_size gave a quarter of the array in the string.
    uint64_t bytes = pending->unified_bytes       ? pending->unified_bytes
                     : pending->l1_size_is_packed ? UINT64_C(4) * l1->size_bytes
                                                  : l1->size_bytes;
    uint32_t way_bytes = l1->size_bytes / l1->ways;
    if (bytes != l1->size_bytes && way_bytes && !pending->l1_ways_follow_size) {
        if (bytes % way_bytes) {
            REFUSE("-gpgpu_unified_l1d_size %" PRIu64 " is not a whole number of L1's ways",
                   bytes / 1024);
            return append_nearest_sizes(bytes, way_bytes, error);
        }
        l1->ways = (uint32_t)(bytes / way_bytes);
    }
    l1->size_bytes = (uint32_t)bytes;
    return true;
}

static bool resolve_carveouts(struct settings *settings, struct error *error) {
    struct gpu_config *gpu = &settings->gpu;
    gpu->unified_bytes = gpu->l1.size_bytes;
    gpu->carveout_count = settings->carveouts.count;
    memcpy(gpu->carveout_bytes, settings->carveouts.bytes, sizeof gpu->carveout_bytes);
    // A kernel that takes all of shared memory needs a carve-out too.
    bool short_of_shared = gpu->carveout_bytes[gpu->carveout_count - 1] < gpu->shared_bytes_per_sm;
    if (short_of_shared) {
        gpu->carveout_count += gpu->carveout_count < MAX_CARVEOUTS;
        gpu->carveout_bytes[gpu->carveout_count - 1] = gpu->shared_bytes_per_sm;
    }
    uint32_t largest = gpu->carveout_bytes[gpu->carveout_count - 1];
    return largest < gpu->unified_bytes ||
           REFUSE("%s of shared memory (-%s) leaves no L1 in the %s that the two divide; lower it, "
                  "raise -gpgpu_unified_l1d_size, or give L1 its own space with "
                  "-gpgpu_adaptive_cache_config 0",
                  format_bytes(largest).text,
                  short_of_shared ? "gpgpu_shmem_size" : "gpgpu_shmem_option",
                  format_bytes(gpu->unified_bytes).text);
}

static bool resolve_l1(struct config *config, struct error *error) {
    struct settings *settings = &config->resolved;
    struct cache_config *l1 = &settings->gpu.l1;
    settings->adaptive_l1 &= !config->pending.l1_size_is_fixed && l1->size_bytes;
    if (settings->adaptive_l1)
        return grow_to_unified(&config->pending, l1, error) && resolve_carveouts(settings, error);
    if (config->pending.unified_bytes)
        ignored_add(&config->resolved_ignored, "gpgpu_unified_l1d_size");
    return true;
}

static uint64_t slice_count(const struct gpu_config *gpu) {
    return (uint64_t)gpu->dram_channels * gpu->slices_per_channel;
}

static bool resolve_l2(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    uint64_t total = config->pending.l2_bytes;
    if (!check_whole_sets(&gpu->l2, "l2", "l2_size", total, slice_count(gpu), error)) return false;
    if (total) gpu->l2.size_bytes = (uint32_t)(total / slice_count(gpu));
    if (config->pending.l2_texture_only) gpu->l2.size_bytes = 0;
    if (!gpu->l2.size_bytes) gpu->l2_sides = 1;
    gpu->l2_side_interleave_bytes =
        max_u64(gpu->l2_side_interleave_bytes, gpu->dram_interleave_bytes);
    return gpu->l2_sides != 2 || gpu->dram_channels % 2 == 0 ||
           REFUSE(
               "-l2_partitions 2 cannot split -gpgpu_n_mem %u; use an even number of channels, or "
               "-l2_partitions 1",
               gpu->dram_channels);
}

// The line of a cache that is off follows the others.
static bool resolve_lines(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    if (!gpu->l1.size_bytes) gpu->l1.line_bytes = gpu->l2.line_bytes;
    if (!gpu->l2.size_bytes) gpu->l2.line_bytes = gpu->l1.line_bytes;
    if (gpu->l1.line_bytes != gpu->l2.line_bytes)
        return REFUSE("-l1_line_size %u and -l2_line_size %u must be equal", gpu->l1.line_bytes,
                      gpu->l2.line_bytes);
    struct cache_config *const others[] = {&gpu->instruction_cache, &gpu->constant_cache};
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i]->line_bytes <= gpu->l2.line_bytes) continue;
        if (others[i]->size_bytes && !gpu->perfect_instruction_and_constant_caches)
            return REFUSE("-%s_line_size %u must be no longer than -l2_line_size %u",
                          i ? "const_cache" : "icache", others[i]->line_bytes, gpu->l2.line_bytes);
        others[i]->line_bytes = gpu->l2.line_bytes;
    }
    uint32_t request_sectors = gpu->l1.sectored ? 1 : gpu->l1.line_bytes / SECTOR_BYTES;
    gpu->l1_sectors_per_cycle = config->resolved.l1_banks * request_sectors;
    return true;
}

static bool check_cache_sizes(struct config *config, struct error *error) {
    const struct gpu_config *gpu = &config->resolved.gpu;
    const struct {
        const struct cache_config *cache;
        const char *prefix, *name;
        uint64_t copies;
    } caches[] = {
        {&gpu->instruction_cache, "icache", "icache_size", gpu->sm_count},
        {&gpu->constant_cache, "const_cache", "const_cache_size", gpu->sm_count},
        {&gpu->l1, "l1", "l1_size", gpu->sm_count},
        {&gpu->l2, "l2", "l2_slice_size", slice_count(gpu)},
    };
    uint64_t total_lines = 0;
    uint64_t most_lines = 0;
    const char *largest = "";
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        const struct cache_config *cache = caches[i].cache;
        if (!check_whole_sets(cache, caches[i].prefix, caches[i].name, cache->size_bytes, 1, error))
            return false;
        uint64_t lines = cache->size_bytes / cache->line_bytes;
        if (lines > MAX_CACHE_LINES)
            return REFUSE("-%s %s is over the limit of %d lines in one cache", caches[i].name,
                          format_bytes(cache->size_bytes).text, MAX_CACHE_LINES);
        lines *= caches[i].copies;
        total_lines += lines;
        if (lines > most_lines) largest = caches[i].name;
        most_lines = max_u64(most_lines, lines);
    }
    return total_lines <= MAX_TOTAL_CACHE_LINES ||
           REFUSE("the caches hold %" PRIu64 " lines in all, over the limit of %d; lower -%s",
                  total_lines, MAX_TOTAL_CACHE_LINES, largest);
}

static bool resolve_network(struct config *config, struct error *error) {
    if (!config->pending.network_file[0]) return true;
    if (config->pending.builtin_network)
        return ignored_add(&config->resolved_ignored, "inter_config_file");
    ignored_add(&config->resolved_ignored, "inter_config_file.topology_and_routers");
    return network_file_read(&config->pending, &config->resolved, error);
}

static bool resolve_flits(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    if (!gpu->sm_flit_bytes) gpu->sm_flit_bytes = gpu->flit_bytes;
    return gpu->sm_flit_bytes >= PACKET_HEADER_BYTES ||
           REFUSE("-icnt_sm_flit_size %u is less than a packet's header of %d bytes",
                  gpu->sm_flit_bytes, PACKET_HEADER_BYTES);
}

static bool resolve_dram_banks(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    if (gpu->dram_bank_groups > gpu->dram_banks)
        return REFUSE("-dram_bank_groups %u is over -dram_banks %u", gpu->dram_bank_groups,
                      gpu->dram_banks);
    if (gpu->dram_bank_bits & gpu->dram_column_bits)
        return REFUSE("-dram_bank_bits and -dram_column_bits both have the bits 0x%" PRIx64,
                      gpu->dram_bank_bits & gpu->dram_column_bits);
    // Banks that no address reaches would be an option with no effect.
    while (count_bits(gpu->dram_bank_bits) < lowest_bit(gpu->dram_banks)) {
        uint64_t row_bits = ~(gpu->dram_bank_bits | gpu->dram_column_bits | (SECTOR_BYTES - 1));
        if (!row_bits) return REFUSE("-dram_column_bits leaves too few bits to name every bank");
        gpu->dram_bank_bits |= UINT64_C(1) << lowest_bit(row_bits);
    }
    const struct dram_timing *timing = &gpu->dram_timing;
    if (timing->refi && timing->rfc >= timing->refi)
        return REFUSE(
            "-dram_tRFC %u leaves no time between refreshes that are -dram_tREFI %u apart",
            timing->rfc, timing->refi);
    gpu->dram_bus_bytes = config->resolved.dram_chips * config->resolved.dram_chip_bytes;
    return true;
}

static bool resolve_dram_queues(struct config *config, struct error *error) {
    struct gpu_config *gpu = &config->resolved.gpu;
    if (!gpu->dram_queue_entries) gpu->dram_queue_entries = MAX_QUEUE_ENTRIES;
    if (gpu->dram_queue_entries < 2)
        return REFUSE("-gpgpu_frfcfs_dram_sched_queue_size must be at least 2, to hold a read and "
                      "the write of the line that it evicts");
    uint32_t entries = gpu->dram_write_queue_entries;
    if (!entries && config->pending.write_queue_entries)
        ignored_add(&config->resolved_ignored, "dram_write_queue_size");
    if (!entries || (entries >= 2 && gpu->dram_write_drain_stop < gpu->dram_write_drain_start &&
                     gpu->dram_write_drain_start <= entries))
        return true;
    return REFUSE("a write queue needs 2 or more entries, and -dram_write_drain_stop (%u) < "
                  "-dram_write_drain_start (%u) <= -dram_write_queue_entries (%u)",
                  gpu->dram_write_drain_stop, gpu->dram_write_drain_start, entries);
}

static bool check_ranges(struct config *config, struct error *error) {
    for (size_t i = 0; i < option_count; i++)
        if (!option_in_range(&option_table[i], &config->resolved, error)) return false;
    return true;
}

const struct gpu_config *config_resolve(struct config *config, struct error *error) {
    static bool (*const steps[])(struct config *, struct error *) = {
        resolve_limits, resolve_sms,        resolve_occupancy,   resolve_pipelines, resolve_l1,
        resolve_l2,     resolve_lines,      check_ranges,        check_cache_sizes, resolve_network,
        resolve_flits,  resolve_dram_banks, resolve_dram_queues, resolve_plugins,
    };
    config->resolved = config->given;
    config->resolved_ignored = config->given_ignored;
    for (size_t i = 0; i < COUNT_OF(steps); i++)
        if (!steps[i](config, error)) return NULL;
    return &config->resolved.gpu;
}
