// Translates old, packed and alternative spellings into the option table. Where two spellings say
// the same thing, the later line wins; what cannot be settled yet is left in struct pending.
#include <string.h>

#include "base/config/state.h"
#include "base/util.h"

static const char *const renamed[][2] = {
    {"gmem_skip_L1D", "gpgpu_gmem_skip_L1D"},
    {"l1_latency", "gpgpu_l1_latency"},
    {"smem_latency", "gpgpu_smem_latency"},
    {"perf_sim_memcpy", "gpgpu_perf_sim_memcpy"},
    {"memory_partition_indexing", "gpgpu_memory_partition_indexing"},
    {"sub_core_model", "gpgpu_sub_core_model"},
    {"mem_unit_ports", "gpgpu_mem_unit_ports"},
    {"enable_specialized_operand_collector", "gpgpu_enable_specialized_operand_collector"},
    {"rop_latency", "gpgpu_l2_rop_latency"},
    {"dual_bus_interface", "dram_dual_bus_interface"},
    {"gpgpu_dram_sched_queue_size", "gpgpu_frfcfs_dram_sched_queue_size"},
    {"adaptive_volta_cache_config", "gpgpu_adaptive_cache_config"},
    {"adpative_volta_cache_config", "gpgpu_adaptive_cache_config"},
    {"gpgpu_cache:dl1PreShared", "gpgpu_cache:dl1PrefShared"},
    {"Seperate_Write_Queue_Enable", "dram_seperate_write_queue_enable"},
    {"Write_Queue_Size", "dram_write_queue_size"},
    {"Elimnate_rw_turnaround", "dram_elimnate_rw_turnaround"},
    {"inct_in_buffer_limit", "icnt_in_buffer_limit"},
    {"inct_out_buffer_limit", "icnt_out_buffer_limit"},
    {"inct_subnets", "icnt_subnets"},
    {"gpgpu_shmem_sizeDefault", "gpgpu_shmem_size"},
    {"ptx_opcode_latency_sfu", "sfu_latency"},
    {"ptx_opcode_initiation_sfu", "sfu_interval"},
    {"ptx_opcode_latency_tesnor", "tensor_latency"},
    {"ptx_opcode_latency_tensor", "tensor_latency"},
    {"ptx_opcode_initiation_tensor", "tensor_interval"},
};

static bool store(const struct assignment *assignment) {
    return assignment_store(assignment, assignment->name, assignment->value);
}

static bool read_number(const struct assignment *assignment, uint32_t least, uint32_t most,
                        uint32_t *number) {
    uint64_t value;
    if (!parse_count(assignment->value, &value) || value < least || value > most)
        return error_set(assignment->error, ERROR_CONFIG, "%s must be a whole number from %u to %u",
                         assignment->name, least, most);
    *number = (uint32_t)value;
    return true;
}

static bool read_flag(const struct assignment *assignment, bool *flag) {
    uint32_t number = 0;
    if (!read_number(assignment, 0, 1, &number)) return false;
    *flag = number;
    return true;
}

static bool set_sm_count(const struct assignment *assignment) {
    return read_number(assignment, 1, MAX_SMS, &assignment->config->pending.sm_count);
}

static bool set_clusters(const struct assignment *assignment) {
    assignment->config->pending.sm_count = 0;
    return store(assignment);
}

static bool set_tensor_cores_available(const struct assignment *assignment) {
    bool available;
    if (!read_flag(assignment, &available)) return false;
    assignment->config->pending.no_tensor_cores = !available;
    return true;
}

static bool is_cache_string(const struct assignment *assignment) {
    return strchr(assignment->value, ':');
}

static bool store_cache_size(const struct assignment *assignment, const char *name) {
    const char *text = assignment->value;
    return assignment_store(assignment, name, strcmp(text, "none") == 0 ? "0" : text);
}

static bool set_cache(const struct assignment *assignment, const char *prefix, const char *size) {
    return is_cache_string(assignment) ? unpack_cache(assignment, prefix, size)
                                       : store_cache_size(assignment, size);
}

static bool set_instruction_cache(const struct assignment *assignment) {
    return set_cache(assignment, "icache", "icache_size");
}

static bool set_constant_cache(const struct assignment *assignment) {
    return set_cache(assignment, "const_cache", "const_cache_size");
}

// A modern L1 has dozens of ways and is sized by giving some up. So when a new size does not suit
// that many ways, the sets stay instead.
static void keep_sets_if_needed(struct cache_config *l1, uint32_t old_bytes) {
    enum { MANY_WAYS = 17 };
    if (l1->ways < MANY_WAYS || l1->size_bytes % (l1->ways * l1->line_bytes) == 0) return;
    uint32_t way_bytes = old_bytes / l1->ways;
    if (way_bytes && way_bytes % l1->line_bytes == 0 && l1->size_bytes % way_bytes == 0 &&
        l1->size_bytes / way_bytes <= MAX_CACHE_WAYS)
        l1->ways = l1->size_bytes / way_bytes;
}

static bool set_l1_size(const struct assignment *assignment) {
    struct cache_config *l1 = &assignment->config->given.gpu.l1;
    struct pending *pending = &assignment->config->pending;
    uint32_t old_bytes = l1->size_bytes;
    if (!store_cache_size(assignment, "l1_size")) return false;
    keep_sets_if_needed(l1, old_bytes);
    pending->unified_bytes = 0;
    pending->l1_sized = pending->l1_size_is_fixed = true;
    pending->l1_size_is_packed = pending->l1_ways_follow_size = false;
    return true;
}

// In an adaptive file the string gives only L1's shape. A further one of another capacity is
// somebody asking for that size.
static bool set_l1(const struct assignment *assignment) {
    if (!is_cache_string(assignment)) return set_l1_size(assignment);
    const struct cache_config *l1 = &assignment->config->given.gpu.l1;
    struct pending *pending = &assignment->config->pending;
    uint32_t old_bytes = l1->size_bytes;
    if (!unpack_cache(assignment, "l1", "l1_size")) return false;
    if (!pending->l1_sized || l1->size_bytes != old_bytes) {
        pending->l1_size_is_fixed = pending->l1_sized;
        pending->l1_size_is_packed = true;
    }
    pending->l1_sized = true;
    pending->l1_ways_follow_size = false;
    return true;
}

static bool set_l1_ways(const struct assignment *assignment) {
    assignment->config->pending.l1_ways_follow_size = true;
    return store(assignment);
}

static bool set_adaptive_l1(const struct assignment *assignment) {
    struct pending *pending = &assignment->config->pending;
    pending->l1_size_is_fixed = false;
    if (pending->l1_size_is_packed) pending->l1_sized = false;
    return store(assignment);
}

static bool set_unified_size(const struct assignment *assignment) {
    struct pending *pending = &assignment->config->pending;
    uint32_t kilobytes = 0;
    if (!read_number(assignment, 0, MAX_CACHE_LINES / 8, &kilobytes))
        return error_append(assignment->error, " (in KB, written with no unit)");
    pending->unified_bytes = kilobytes * 1024;
    pending->l1_sized = pending->l1_size_is_fixed = pending->l1_ways_follow_size = false;
    return true;
}

static bool set_l2_slice(const struct assignment *assignment) {
    assignment->config->pending.l2_bytes = 0;
    return set_cache(assignment, "l2", "l2_slice_size");
}

static bool set_l2_total(const struct assignment *assignment) {
    uint64_t bytes = 0;
    if (strcmp(assignment->value, "none") != 0 &&
        (!parse_bytes(assignment->value, &bytes) || bytes > UINT32_MAX))
        return error_set(assignment->error, ERROR_CONFIG,
                         "l2_size must be a size below 4GB, such as 6MB");
    assignment->config->pending.l2_bytes = bytes;
    assignment->config->pending.l2_texture_only = false;
    return bytes || assignment_store(assignment, "l2_slice_size", "0");
}

static bool set_l2_texture_only(const struct assignment *assignment) {
    return read_flag(assignment, &assignment->config->pending.l2_texture_only);
}

static bool set_slice_hash(const struct assignment *assignment) {
    uint32_t function = 0;
    if (!read_number(assignment, 0, 6, &function)) return false;
    assignment->config->given.gpu.hashed_slices = function != 0;
    return true;
}

static bool set_both_flushes(const struct assignment *assignment) {
    return assignment_store(assignment, "gpgpu_flush_l1_cache", assignment->value) &&
           assignment_store(assignment, "gpgpu_flush_l2_cache", assignment->value);
}

static bool set_network_mode(const struct assignment *assignment) {
    uint32_t mode = 0;
    if (!read_number(assignment, 1, 2, &mode)) return false;
    assignment->config->pending.builtin_network = mode == 2;
    return true;
}

static bool set_network_file(const struct assignment *assignment) {
    struct pending *pending = &assignment->config->pending;
    text_file_locate(assignment->value, assignment->file, pending->network_file);
    pending->flit_follows_file = pending->buffer_follows_file = false;
    return true;
}

static bool set_flit_size(const struct assignment *assignment) {
    assignment->config->pending.flit_follows_file = true;
    return store(assignment);
}

static bool set_network_buffer(const struct assignment *assignment) {
    assignment->config->pending.buffer_follows_file = true;
    return store(assignment);
}

static bool set_write_queue_enabled(const struct assignment *assignment) {
    enum { PEER_DEFAULT_ENTRIES = 32 };
    uint32_t *entries = &assignment->config->given.gpu.dram_write_queue_entries;
    uint32_t *set_aside = &assignment->config->pending.write_queue_entries;
    bool enabled;
    if (!read_flag(assignment, &enabled)) return false;
    if (enabled == (*entries != 0)) return true;
    uint32_t wanted = *set_aside ? *set_aside : PEER_DEFAULT_ENTRIES;
    *set_aside = *entries;
    *entries = enabled ? wanted : 0;
    return true;
}

static bool set_write_queue_sizes(const struct assignment *assignment) {
    uint32_t *entries = &assignment->config->given.gpu.dram_write_queue_entries;
    bool enabled = *entries != 0;
    char *fields[3];
    if (split_fields(assignment->value, ":", fields, 3) != 3)
        return error_set(assignment->error, ERROR_CONFIG, "expected entries:start:stop");
    if (!assignment_store(assignment, "dram_write_queue_entries", fields[0])) return false;
    if (!enabled) {
        assignment->config->pending.write_queue_entries = *entries;
        *entries = 0;
    }
    return assignment_store(assignment, "dram_write_drain_start", fields[1]) &&
           assignment_store(assignment, "dram_write_drain_stop", fields[2]);
}

// How config_write carries the list of ignored options.
static bool add_ignored(const struct assignment *assignment) {
    return ignored_add(&assignment->config->given_ignored, assignment->value) ||
           error_set(assignment->error, ERROR_CONFIG, "that is not an option that is ignored");
}

// These are tried before the table, so a row of the table that affects another spelling is here
// too.
static const struct spelling spellings[] = {
    {"gpgpu_num_shaders", set_sm_count, false},
    {"gpgpu_n_clusters", set_clusters, false},
    {"gpgpu_clock_domains", unpack_clocks, false},
    {"gpgpu_shader_core_pipeline", unpack_core_pipeline, false},
    {"gpgpu_scheduler", unpack_scheduler, false},
    {"gpgpu_tensor_core_avail", set_tensor_cores_available, true},
    {"ptx_opcode_latency_int", unpack_op_costs, false},
    {"ptx_opcode_latency_fp", unpack_op_costs, false},
    {"ptx_opcode_latency_dp", unpack_op_costs, false},
    {"ptx_opcode_initiation_int", unpack_op_costs, false},
    {"ptx_opcode_initiation_fp", unpack_op_costs, false},
    {"ptx_opcode_initiation_dp", unpack_op_costs, false},
    {"gpgpu_cache:il1", set_instruction_cache, false},
    {"gpgpu_const_cache:l1", set_constant_cache, false},
    {"gpgpu_cache:dl1", set_l1, false},
    {"l1_size", set_l1_size, false},
    {"l1_ways", set_l1_ways, false},
    {"gpgpu_adaptive_cache_config", set_adaptive_l1, true},
    {"gpgpu_unified_l1d_size", set_unified_size, false},
    {"gpgpu_cache:dl2", set_l2_slice, false},
    {"l2_slice_size", set_l2_slice, false},
    {"l2_size", set_l2_total, false},
    {"gpgpu_cache:dl2_texture_only", set_l2_texture_only, true},
    {"gpgpu_memory_partition_indexing", set_slice_hash, false},
    {"gpgpu_flush_cache", set_both_flushes, true},
    {"network_mode", set_network_mode, false},
    {"inter_config_file", set_network_file, false},
    {"policy", set_policy, false},
    {"icnt_flit_size", set_flit_size, false},
    {"icnt_in_buffer_limit", set_network_buffer, false},
    {"gpgpu_dram_timing_opt", unpack_dram_timing, false},
    {"gpgpu_mem_addr_mapping", unpack_address_map, false},
    {"dram_seperate_write_queue_enable", set_write_queue_enabled, true},
    {"dram_write_queue_size", set_write_queue_sizes, false},
    {"ignored_option", add_ignored, false},
};

const char *spelling_current_name(const char *name) {
    for (size_t i = 0; i < COUNT_OF(renamed); i++)
        if (strcmp(renamed[i][0], name) == 0) return renamed[i][1];
    return name;
}

const struct spelling *spelling_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(spellings); i++)
        if (strcmp(spellings[i].name, name) == 0) return &spellings[i];
    return NULL;
}

const char *spelling_name(size_t index) {
    if (index < COUNT_OF(spellings)) return spellings[index].name;
    index -= COUNT_OF(spellings);
    return index < COUNT_OF(renamed) ? renamed[index][0] : NULL;
}
