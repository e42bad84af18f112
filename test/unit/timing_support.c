#include "test/unit/timing_support.h"

#include <stdio.h>

#include "timing/timing.h"

static const char SMALL_GPU[] =
    "-core_clock 1000 -icnt_clock 1000 -l2_clock 1000 -dram_clock 1000\n"
    "-gpgpu_kernel_launch_latency 0 -gpgpu_n_clusters 1 -gpgpu_num_sched_per_core 1\n"
    "-gpgpu_num_sp_units 1 -gpgpu_num_int_units 1 -gpgpu_num_dp_units 1 -gpgpu_num_sfu_units 1\n"
    "-gpgpu_num_tensor_core_units 1 -gpgpu_num_reg_banks 64 -gpgpu_scheduler gto\n"
    "-fp32_add_latency 4 -fp32_add_interval 2 -int_add_latency 4 -int_add_interval 1\n"
    "-branch_latency 8 -barrier_latency 20 -gpgpu_smem_latency 20 -gpgpu_l1_latency 30\n"
    "-gpgpu_perfect_inst_const_cache 1 -gpgpu_l2_rop_latency 100 -icnt_flit_size 72\n"
    "-icnt_sm_flit_size 0 -launch_gap 0 -graph_launch_latency 0 -barrier_interval 1\n"
    "-atomic_latency 0 -dram_tREFI 0 -dram_row_idle_time 0 -dram_write_when_idle 1\n"
    "-gpgpu_frfcfs_dram_sched_queue_size 64 -dram_write_drain_start 48 -dram_write_drain_stop 16\n"
    "-block_interval 0 -block_turnaround 0 -warp_interval 0 -store_drain_latency 0\n"
    "-shared_pass_interval 1 -two_slot_read_words 0 -launch_code_prefetch 0 "
    "-l1_write_merge_entries 0\n"
    "-address_interval 0 -taken_branch_latency 0 -l2_dirty_limit 100 -int_multiply_pipe int\n"
    "-gpgpu_n_mem 1 -gpgpu_n_sub_partition_per_mchannel 1 -l2_port_size 32\n"
    "-dram_latency 0 -dram_write_queue_entries 0 -dram_banks 8 -dram_bank_groups 2\n"
    "-dram_bank_bits 0x3800 -dram_column_bits 0x7ff -dram_bnk_indexing_policy 0\n"
    "-dram_tRCD 10 -dram_tCL 8 -dram_tRP 6 -dram_tRAS 20 -dram_tRC 30 -dram_tRRD 4\n"
    "-dram_tCCD 1 -dram_tCCDL 1 -dram_tWL 3 -dram_tCDLR 5 -dram_tWR 7 -dram_tRTPL 2\n";

const struct gpu_config *small_gpu(const char *appended) {
    char text[sizeof SMALL_GPU + 512];
    snprintf(text, sizeof text, "%s%s", SMALL_GPU, appended);
    return load_gpu("V100", text);
}

struct store *test_store(void) {
    static struct store store;
    if (!store.start) ck_assert(store_init(&store));
    return &store;
}

struct account test_account(void) {
    static struct ledger_entry entry;
    static const struct ledger ledger = {{&entry}};
    return (struct account){&ledger, 0};
}

struct counters *test_counters(void) {
    return account_counters(test_account(), 0);
}

uint32_t next_random(void) {
    static uint32_t state = 2463534242U;
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
}

struct memory_access strided_access(enum access_kind kind, uint32_t start, uint32_t stride_bytes,
                                    uint32_t bytes) {
    struct memory_access access = {
        .lowest = start,
        .highest = start + (WARP_LANES - 1) * stride_bytes,
        .lanes = UINT32_MAX,
        .bytes = bytes,
        .local_words = 1,
        .kind = kind,
        .shape = stride_bytes == 0       ? SHAPE_UNIFORM
                 : stride_bytes == bytes ? SHAPE_CONSECUTIVE
                                         : SHAPE_SCATTERED,
    };
    for (uint32_t lane = 0; lane < WARP_LANES; lane++)
        access.low[lane] = start + lane * stride_bytes;
    return access;
}

static void preload_nothing(void *warp) { (void)warp; }

static bool commit_nothing(struct warp_source *source, struct error *error) {
    (void)source, (void)error;
    return true;
}

struct counters time_source(const struct gpu_config *gpu, enum simd simd,
                            struct warp_source *source) {
    source->preload = preload_nothing;
    source->commit = commit_nothing;
    struct launch_record record = {
        .occupancy = occupancy_of(gpu, source->warps_per_block * WARP_LANES, 0, 0),
        .l1_bytes = gpu->l1.size_bytes};
    struct thread_pool *pool = thread_pool_new(1);
    struct timing *timing = timing_new(gpu, pool, simd);
    struct error error = {0};
    struct timing_launch launch = {source, &record, .block_count = source->block_count};
    ck_assert(timing_start(timing, &launch, 0));
    while (timing_next_cycle(timing) != UINT64_MAX)
        ck_assert(timing_run_window(timing, UINT64_MAX, &error));
    ck_assert(launch.ended);
    timing_free(timing);
    thread_pool_free(pool);
    return record.counters;
}
