// The names that are accepted although they mean nothing here, and the list of those that were
// read.
#include <string.h>

#include "base/config/state.h"
#include "base/util.h"

// clang-format off
static const char *const ignorable[] = {
    // Power models.
    "accelwattch_hybrid_perfsim_CC_ACC", "accelwattch_hybrid_perfsim_CYCLES",
    "accelwattch_hybrid_perfsim_DRAM_RD", "accelwattch_hybrid_perfsim_DRAM_WR",
    "accelwattch_hybrid_perfsim_L1_RH", "accelwattch_hybrid_perfsim_L1_RM",
    "accelwattch_hybrid_perfsim_L1_WH", "accelwattch_hybrid_perfsim_L1_WM",
    "accelwattch_hybrid_perfsim_L2_RH", "accelwattch_hybrid_perfsim_L2_RM",
    "accelwattch_hybrid_perfsim_L2_WH", "accelwattch_hybrid_perfsim_L2_WM",
    "accelwattch_hybrid_perfsim_NOC", "accelwattch_hybrid_perfsim_NUM_SM_IDLE",
    "accelwattch_hybrid_perfsim_PIPE_DUTY", "accelwattch_hybrid_perfsim_SHARED_ACC",
    "accelwattch_hybrid_perfsim_VOLTAGE", "accelwattch_xml_file", "aggregate_power_stats",
    "dvfs_enabled", "gpgpu_clock_gated_lanes", "gpgpu_clock_gated_reg_file", "gpuwattch_xml_file",
    "hw_perf_bench_name", "hw_perf_file_name", "n_regfile_gating_group", "power_per_cycle_dump",
    "power_simulation_enabled", "power_simulation_mode", "power_trace_enabled",
    "power_trace_zlevel", "steady_power_levels_enabled", "steady_state_definition",
    // Trace replay.
    "specialized_unit_1", "specialized_unit_2", "specialized_unit_3", "specialized_unit_4",
    "specialized_unit_5", "specialized_unit_6", "specialized_unit_7", "specialized_unit_8", "trace",
    "trace_opcode_latency_initiation_spec_op_5", "trace_opcode_latency_initiation_spec_op_6",
    "trace_opcode_latency_initiation_spec_op_7", "trace_opcode_latency_initiation_spec_op_8",
    "trace_opcode_latency_initiation_tensor",
    // Checkpoints.
    "checkpoint_CTA", "checkpoint_CTA_t", "checkpoint_insn_Y", "checkpoint_kernel",
    "checkpoint_option", "resume_CTA", "resume_kernel", "resume_option",
    // GPGPU-Sim's own output and debugging.
    "enable_ptx_file_line_stats", "gpgpu_cflog_interval", "gpgpu_deadlock_detect",
    "gpgpu_mem_addr_test", "gpgpu_memlatency_stat",
    "gpgpu_ptx_inst_debug_file", "gpgpu_ptx_inst_debug_thread_uid", "gpgpu_ptx_inst_debug_to_file",
    "gpgpu_ptx_instruction_classification", "gpgpu_runtime_stat",
    "gpgpu_warp_issue_shader", "gpgpu_warpdistro_shader", "icnt_verbose",
    "liveness_message_freq", "ptx_line_stats_filename", "trace_components", "trace_enabled",
    "trace_sampling_core", "trace_sampling_memory_partition", "visualizer_enabled",
    "visualizer_outputfile", "visualizer_zlevel",
    // How GPGPU-Sim extracts and translates code.
    "gpgpu_experimental_lib_support", "gpgpu_occupancy_sm_number", "gpgpu_ptx_convert_to_ptxplus",
    "gpgpu_ptx_force_max_capability", "gpgpu_ptx_save_converted_ptxplus", "gpgpu_ptx_use_cuobjdump",
    "keep", "save_embedded_ptx",
    // Launch limits and device-side launches.
    "cdp_latency", "gpgpu_cdp_enabled", "gpgpu_max_completed_cta",
    "gpgpu_num_cta_barriers",
    "gpgpu_runtime_pending_launch_count_limit", "gpgpu_runtime_sync_depth_limit",
    // Parts of the SM that are modelled in another way, or not at all.
    "gpgpu_cache:dl1PrefL1", "gpgpu_cache:dl1PrefShared", "gpgpu_coalesce_arch",
    "gpgpu_enable_specialized_operand_collector", "gpgpu_inst_fetch_throughput",
    "gpgpu_l1_banks_byte_interleaving", "gpgpu_l1_banks_hashing_function",
    "gpgpu_l1_cache_write_ratio", "gpgpu_local_mem_map", "gpgpu_mem_unit_ports",
    "gpgpu_n_ldst_response_buffer_size", "gpgpu_num_mem_units",
    "gpgpu_operand_collector_num_in_ports_dp", "gpgpu_operand_collector_num_in_ports_gen",
    "gpgpu_operand_collector_num_in_ports_int", "gpgpu_operand_collector_num_in_ports_mem",
    "gpgpu_operand_collector_num_in_ports_sfu", "gpgpu_operand_collector_num_in_ports_sp",
    "gpgpu_operand_collector_num_in_ports_tensor_core", "gpgpu_operand_collector_num_out_ports_dp",
    "gpgpu_operand_collector_num_out_ports_gen", "gpgpu_operand_collector_num_out_ports_int",
    "gpgpu_operand_collector_num_out_ports_mem", "gpgpu_operand_collector_num_out_ports_sfu",
    "gpgpu_operand_collector_num_out_ports_sp", "gpgpu_operand_collector_num_out_ports_tensor_core",
    "gpgpu_operand_collector_num_units_dp", "gpgpu_operand_collector_num_units_gen",
    "gpgpu_operand_collector_num_units_int", "gpgpu_operand_collector_num_units_mem",
    "gpgpu_operand_collector_num_units_sfu", "gpgpu_operand_collector_num_units_sp",
    "gpgpu_operand_collector_num_units_tensor_core", "gpgpu_opndcoll_model",
    "gpgpu_pipeline_widths", "gpgpu_reg_bank_use_warp_id", "gpgpu_shmem_limited_broadcast",
    "gpgpu_shmem_size_PrefL1", "gpgpu_shmem_size_PrefShared", "gpgpu_shmem_warp_parts",
    "gpgpu_simd_model", "gpgpu_simt_core_sim_order", "gpgpu_tex_cache:l1",
    // Likewise for the crossbar, L2 and DRAM.
    "dram_dual_bus_interface", "dram_elimnate_rw_turnaround", "gpgpu_chiplet_interleave",
    "gpgpu_dram_partition_queues", "gpgpu_dram_return_queue_size", "gpgpu_lrc_enabled",
    "gpgpu_lrc_max_entries", "gpgpu_lrc_max_merged", "gpgpu_mem_address_mask",
    "gpgpu_n_chiplet_partition", "gpgpu_n_cluster_ejection_buffer_size",
    "gpgpu_simple_dram_clock_multiplier", "icnt_arbiter_algo", "icnt_grant_cycles",
    "icnt_out_buffer_limit", "icnt_subnets", "inter_chiplet_queue_size", "l2_ideal",
};

// Parts of packed values, and options that another line can leave with no effect.
static const char *const sometimes_ignored[] = {
    "gpgpu_cache:dl1.miss_queue", "gpgpu_cache:dl1.allocation", "gpgpu_cache:dl1.data_port",
    "gpgpu_cache:dl1.write_policy", "gpgpu_cache:dl1.fetch_on_write",
    "gpgpu_cache:dl2.miss_queue", "gpgpu_cache:dl2.allocation", "gpgpu_cache:dl2.write_policy",
    "gpgpu_cache:dl2.write_allocation",
    "gpgpu_cache:il1.miss_queue", "gpgpu_cache:il1.allocation", "gpgpu_cache:il1.data_port",
    "gpgpu_const_cache:l1.miss_queue", "gpgpu_const_cache:l1.allocation",
    "gpgpu_const_cache:l1.data_port",
    "gpgpu_scheduler.policies", "inter_config_file", "inter_config_file.topology_and_routers",
    "gpgpu_num_tensor_core_units", "gpgpu_unified_l1d_size", "dram_write_queue_size",
    "gpgpu_max_cycle",
};
// clang-format on

_Static_assert(COUNT_OF(ignorable) + COUNT_OF(sometimes_ignored) <= MAX_IGNORED_NAMES,
               "struct ignored must hold every name at once");

static const char *find(const char *const *names, size_t count, const char *name) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i], name) == 0) return names[i];
    return NULL;
}

const char *ignorable_find(const char *name) { return find(ignorable, COUNT_OF(ignorable), name); }

const char *ignorable_name(size_t index) {
    return index < COUNT_OF(ignorable) ? ignorable[index] : NULL;
}

bool ignored_add(struct ignored *ignored, const char *name) {
    const char *lasting = find(sometimes_ignored, COUNT_OF(sometimes_ignored), name);
    if (!lasting) lasting = ignorable_find(name);
    if (lasting && !find(ignored->names, ignored->count, name))
        ignored->names[ignored->count++] = lasting;
    return lasting;
}
