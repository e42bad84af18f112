// Packed and old spellings, which line wins, and what an accepted config promises.
#include "base/launch.h"
#include "test/unit/config_support.h"

#define DL1(ways) " -gpgpu_cache:dl1 S:4:128:" #ways ",L:T:m:L:L,A:512:8,16:0,32 "
#define ADAPTIVE "-gpgpu_adaptive_cache_config 1 -gpgpu_unified_l1d_size 128" DL1(64)
#define ZEROS "00000000.00000000.00000000.00000000.00000000.00000000."

static const struct {
    const char *start, *lines;
    uint32_t kilobytes, unified_kilobytes, sets;
} l1_cases[] = {
    {"GTX480", "-gpgpu_cache:dl1 32KB", 32, 0, 64},
    {"GTX480", "-gpgpu_cache:dl1 32KB -l1_size 48KB -l1_ways 6", 48, 0, 64},
    {"GTX480", "-l1_size 48KB" DL1(16), 8, 0, 4},
    {"A100", "-l1_size 32KB", 32, 0, 32},
    {"V100", DL1(64), 32, 0, 4},
    {"V100", DL1(256), 128, 128, 4},
    {"V100", "-gpgpu_unified_l1d_size 256", 256, 256, 32},
    {"V100", "-l1_size 32KB -gpgpu_unified_l1d_size 256", 256, 256, 8},
    {"V100", "-l1_ways 8", 128, 128, 128},
    {"V100", "-gpgpu_adaptive_cache_config 0", 128, 0, 32},
    {"A100", ADAPTIVE "-gpgpu_shmem_option 0,96 -gpgpu_shmem_size 98304", 128, 128, 4},
    {NULL, ADAPTIVE, 128, 128, 4},
    {NULL, ADAPTIVE DL1(64), 128, 128, 4},
    {NULL, ADAPTIVE DL1(128), 64, 0, 4},
    {NULL, ADAPTIVE "-gpgpu_cache:dl1 32KB", 32, 0, 4},
    {NULL, ADAPTIVE "-l1_ways 16", 128, 128, 64},
    {NULL, ADAPTIVE "-gpgpu_adaptive_cache_config 0", 32, 0, 4},
    {NULL, ADAPTIVE "-gpgpu_unified_l1d_size 192" DL1(128), 192, 192, 4},
    {NULL, "-adaptive_volta_cache_config 1" DL1(64), 128, 128, 4},
    {NULL, DL1(64) "-adaptive_volta_cache_config 1", 128, 128, 4},
};

START_TEST(the_last_word_on_l1_wins) {
    struct config *config = load_config(l1_cases[_i].start, l1_cases[_i].lines);
    const struct gpu_config *gpu = resolved(config);
    ck_assert_uint_eq(gpu_totals(gpu).l1_bytes, l1_cases[_i].kilobytes * KB);
    ck_assert_uint_eq(gpu->unified_bytes, l1_cases[_i].unified_kilobytes * KB);
    ck_assert_uint_eq(gpu->l1.size_bytes / gpu->l1.ways / gpu->l1.line_bytes, l1_cases[_i].sets);
    assert_round_trip(config);
}

START_TEST(the_last_sm_count_wins) {
    ck_assert_uint_eq(load_gpu("GTX480", "-gpgpu_n_clusters 30")->sm_count, 30);
    ck_assert_uint_eq(load_gpu("A100", "-gpgpu_num_shaders 30")->sm_count, 30);
    ck_assert_uint_eq(load_gpu("V100", "-gpgpu_n_cores_per_cluster 2")->sm_count, 160);
    const struct gpu_config *gpu =
        load_gpu("V100", "-gpgpu_n_cores_per_cluster 2 -gpgpu_num_shaders 30");
    ck_assert(gpu->sm_count == 30 && gpu->sms_per_port == 2);
}

static uint64_t l2_bytes(const char *lines) { return gpu_totals(load_gpu("V100", lines)).l2_bytes; }

START_TEST(l2_follows_its_channels_unless_a_total_is_given) {
    ck_assert_uint_eq(l2_bytes("-gpgpu_n_mem 16"), 3 * MB);
    ck_assert_uint_eq(l2_bytes("-l2_size 4MB -gpgpu_n_mem 16"), 4 * MB);
    ck_assert_uint_eq(l2_bytes("-gpgpu_n_mem 16 -l2_size 4MB"), 4 * MB);
    ck_assert_uint_eq(l2_bytes("-l2_size 4MB -gpgpu_cache:dl2 32KB"), 2 * MB);
    ck_assert_uint_eq(l2_bytes("-l2_size 4MB -l2_size 0"), 0);
    ck_assert_uint_eq(l2_bytes("-gpgpu_cache:dl2 none"), 0);
    ck_assert_uint_eq(l2_bytes("-gpgpu_cache:dl2_texture_only 1"), 0);
}

START_TEST(shared_memory_always_has_a_carveout) {
    const struct gpu_config *gpu =
        load_gpu("V100", "-gpgpu_shmem_sizeDefault 16384 -gpgpu_shmem_size 112KB");
    ck_assert_uint_eq(gpu->shared_bytes_per_sm, 112 * KB);
    ck_assert_uint_eq(occupancy_l1_bytes(gpu, 1, 100 * KB), 16 * KB);
    gpu = load_gpu("V100", "-gpgpu_shmem_option 96,32,32");
    ck_assert(gpu->carveout_count == 2 && gpu->carveout_bytes[0] == 32 * KB);
}

static const char *const cache_generations[] = {
    "-gpgpu_cache:dl1 32:128:4:F:L:m,A:24:6,8",
    "-gpgpu_cache:dl1 32:128:4,F:L:m:N,A:24:6,8:0",
    "-gpgpu_cache:dl1 32:128:4,F:L:m:N:L,A:24:6,8:0,32",
    "-gpgpu_cache:dl1 N:32:128:4,F:L:m:N:L,S:24:6,8",
};

START_TEST(every_generation_of_cache_string_reads) {
    const struct gpu_config *gpu = load_gpu("V100", cache_generations[_i]);
    const struct cache_config *l1 = &gpu->l1;
    ck_assert(l1->size_bytes == 16 * KB && l1->ways == 4 && !l1->sectored && !l1->hashed_index);
    ck_assert(l1->replacement == REPLACE_FIFO && l1->mshr_entries == 24 && l1->mshr_merges == 6);
    ck_assert(gpu->l1_write_policy == WRITE_EVICT && gpu->l1_local_write_back);
    ck_assert(!gpu->l1_write_allocate);
}

START_TEST(packed_and_readable_spellings_override_each_other) {
    const struct gpu_config *gpu =
        load_gpu(NULL, "-core_clock 5 -gpgpu_clock_domains 1:2:3.25:4:9 -dram_clock 6 "
                       "-fp32_add_latency 9 -ptx_opcode_latency_fp 1,2,3,4,5 -fp32_mul_latency 7 "
                       "-gpgpu_dram_timing_opt 8:2:3:4:5:6:7:8:9:10:11 -dram_tRCD 20 "
                       "-gpgpu_l2_rop_latency 50 -rop_latency 60 -gpgpu_flush_cache 1 "
                       "-gpgpu_flush_l1_cache 0");
    ck_assert(gpu->core_mhz == 1 && gpu->icnt_mhz == 2 && gpu->l2_mhz == 3.25);
    ck_assert(gpu->dram_mhz == 6);
    ck_assert_uint_eq(gpu->op_costs[OP_FP32_ADD].latency_cycles, 1);
    ck_assert_uint_eq(gpu->op_costs[OP_FP32_MUL].latency_cycles, 7);
    ck_assert_uint_eq(gpu->op_costs[OP_FP32_DIV].latency_cycles, 5);
    struct dram_timing timing = {.ccd = 2,
                                 .rrd = 3,
                                 .rcd = 20,
                                 .ras = 5,
                                 .rp = 6,
                                 .rc = 7,
                                 .cl = 8,
                                 .wl = 9,
                                 .cdlr = 10,
                                 .wr = 11};
    ck_assert(memcmp(&gpu->dram_timing, &timing, sizeof timing) == 0);
    ck_assert(gpu->dram_banks == 8 && gpu->dram_bank_groups == 1);
    ck_assert(gpu->l2_round_trip_cycles == 60 && !gpu->flush_l1 && gpu->flush_l2);
}

START_TEST(schedulers_are_chosen_by_name) {
    const struct gpu_config *gpu = load_gpu(NULL, "-gpgpu_scheduler two_level_active:4:0:1");
    ck_assert(gpu->scheduler == SCHEDULER_TWO_LEVEL && gpu->active_warps == 4);
    ck_assert_int_eq(load_gpu(NULL, "-gpgpu_scheduler lrr")->scheduler, SCHEDULER_LRR);
    ck_assert_int_eq(load_gpu(NULL, "-gpgpu_scheduler gto")->scheduler, SCHEDULER_GTO);
    ck_assert_int_eq(load_gpu(NULL, "-gpgpu_scheduler old")->scheduler, SCHEDULER_OLDEST);
    ck_assert_int_eq(load_gpu(NULL, "-gpgpu_dram_scheduler 0")->dram_scheduler, DRAM_FIFO);
}

START_TEST(address_maps_become_masks) {
    const struct gpu_config *gpu =
        load_gpu(NULL, "-gpgpu_mem_addr_mapping " ZEROS "RBBBcDDC.BCCSSSSS");
    ck_assert_uint_eq(gpu->dram_interleave_bytes, 512);
    ck_assert(gpu->dram_bank_bits == 0x1c80 && gpu->dram_column_bits == 0x37f);
    ck_assert_uint_eq(load_gpu("V100", "-dram_banks 32")->dram_bank_bits, 0xe180);
}

START_TEST(the_write_queue_takes_its_two_options_in_either_order) {
    const struct gpu_config *gpu =
        load_gpu(NULL, "-dram_write_queue_size 20:10:5 -dram_seperate_write_queue_enable 1");
    ck_assert(gpu->dram_write_queue_entries == 20 && gpu->dram_write_drain_start == 10);
    gpu = load_gpu(NULL, "-Seperate_Write_Queue_Enable 1 -Write_Queue_Size 20:10:5");
    ck_assert(gpu->dram_write_queue_entries == 20 && gpu->dram_write_drain_stop == 5);
    gpu = load_gpu("V100", "-dram_seperate_write_queue_enable 0");
    ck_assert_uint_eq(gpu->dram_write_queue_entries, 0);
}

static const char *const ineffective[][2] = {
    {"-gpgpu_coalesce_arch 13", "gpgpu_coalesce_arch"},
    {"-dual_bus_interface 1 -dram_dual_bus_interface 0", "dram_dual_bus_interface"},
    {"-gpgpu_tensor_core_avail 0 -gpgpu_num_tensor_core_units 4", "gpgpu_num_tensor_core_units"},
    {"-gpgpu_unified_l1d_size 128", "gpgpu_unified_l1d_size"},
    {"-dram_write_queue_size 20:10:5", "dram_write_queue_size"},
    {"-gpgpu_ptx_sim_mode 1 -gpgpu_max_cycle 5", "gpgpu_max_cycle"},
    {"-gpgpu_scheduler two_level_active:4:0:1", "gpgpu_scheduler.policies"},
};

START_TEST(what_has_no_effect_is_listed_once) {
    struct config *config = load_config(NULL, ineffective[_i][0]);
    ck_assert_uint_eq(config_ignored_count(config), 1);
    ck_assert_str_eq(config_ignored_name(config, 0), ineffective[_i][1]);
    assert_round_trip(config);
}

START_TEST(unmodelled_cache_policies_are_listed) {
    struct config *config = load_config(NULL, "-gpgpu_cache:dl2 S:4:128:8,L:T:f:N:L,A:8:8,8");
    ck_assert(is_ignored(config, "gpgpu_cache:dl2.write_policy"));
    ck_assert(is_ignored(config, "gpgpu_cache:dl2.write_allocation"));
    ck_assert(is_ignored(config, "gpgpu_cache:dl2.allocation"));
    ck_assert(is_ignored(config, "gpgpu_cache:dl2.miss_queue"));
}

static bool within(uint64_t value, uint64_t least, uint64_t most) {
    return value >= least && value <= most;
}

static bool cache_is_sound(const struct cache_config *cache, uint32_t longest_line) {
    return is_power_of_two(cache->line_bytes) && within(cache->line_bytes, 32, longest_line) &&
           cache->ways && cache->size_bytes % (cache->ways * cache->line_bytes) == 0 &&
           cache->size_bytes / cache->line_bytes <= MAX_CACHE_LINES &&
           within(cache->mshr_entries, 1, MAX_QUEUE_ENTRIES) &&
           within(cache->mshr_merges, 1, MAX_QUEUE_ENTRIES);
}

// The promises of base/gpu_config.h.
static void assert_sound_sm(const struct gpu_config *gpu) {
    ck_assert(within(gpu->sm_count, 1, MAX_SMS) && gpu->sms_per_port && gpu->register_granularity);
    ck_assert(within(gpu->blocks_per_sm, 1, MAX_BLOCKS_PER_SM) && within(gpu->issue_width, 1, 2));
    ck_assert(within(gpu->schedulers_per_sm, 1, MAX_SCHEDULERS_PER_SM) && gpu->active_warps);
    ck_assert(gpu->threads_per_sm % 32 == 0 &&
              within(gpu->threads_per_sm / 32, 1, MAX_WARPS_PER_SM));
    for (int unit = 0; unit < UNIT_BRANCH; unit++)
        ck_assert(
            within(gpu->pipes[unit], unit == UNIT_FP32 || unit == UNIT_SFU, MAX_PIPES_PER_UNIT));
    bool priced = true;
    for (int op = 0; op < OP_PRICED_COUNT; op++)
        priced &= within(gpu->op_costs[op].latency_cycles, !is_division(op), MAX_LATENCY_CYCLES) &&
                  within(gpu->op_costs[op].interval_cycles, !is_division(op), MAX_LATENCY_CYCLES);
    ck_assert(priced && within(gpu->register_banks, 1, 256) && gpu->register_bank_ports);
    ck_assert(is_power_of_two(gpu->shared_banks) && gpu->shared_banks <= MAX_SHARED_BANKS);
    ck_assert(gpu->shared_latency_cycles && gpu->l1_latency_cycles && gpu->constant_latency_cycles);
    ck_assert(gpu->l1_sectors_per_cycle && gpu->memory_queue_entries);
    ck_assert(is_power_of_two(gpu->instruction_bytes) && within(gpu->instruction_bytes, 4, 16));
}

static void assert_sound_memory(const struct gpu_config *gpu) {
    ck_assert(cache_is_sound(&gpu->l1, 128) && cache_is_sound(&gpu->l2, 128));
    ck_assert(gpu->l1.line_bytes == gpu->l2.line_bytes &&
              cache_is_sound(&gpu->instruction_cache, gpu->l2.line_bytes) &&
              cache_is_sound(&gpu->constant_cache, gpu->l2.line_bytes));
    for (uint32_t i = 0; i < gpu->carveout_count; i++)
        ck_assert(gpu->carveout_bytes[i] < gpu->unified_bytes &&
                  (i == 0 || gpu->carveout_bytes[i - 1] < gpu->carveout_bytes[i]));
    ck_assert(gpu->flit_bytes >= 8 && gpu->icnt_buffer_packets && gpu->l2_round_trip_cycles >= 2);
    ck_assert(is_power_of_two(gpu->slices_per_channel) && gpu->l2_bytes_per_cycle &&
              gpu->l2_atomic_cycles && within(gpu->dram_channels, 1, MAX_DRAM_CHANNELS));
    ck_assert(is_power_of_two(gpu->dram_interleave_bytes) && gpu->dram_interleave_bytes >= 128);
    ck_assert(gpu->dram_bus_bytes && gpu->dram_burst_beats && gpu->dram_beats_per_cycle);
    ck_assert(is_power_of_two(gpu->dram_banks) && is_power_of_two(gpu->dram_bank_groups) &&
              within(gpu->dram_banks, gpu->dram_bank_groups, MAX_DRAM_BANKS));
    ck_assert(!(gpu->dram_bank_bits & gpu->dram_column_bits) && gpu->dram_queue_entries >= 2);
    ck_assert(!gpu->dram_write_queue_entries ||
              (gpu->dram_write_queue_entries >= 2 &&
               within(gpu->dram_write_drain_start, gpu->dram_write_drain_stop + 1,
                      gpu->dram_write_queue_entries)));
}

static const char *const probes[] = {"0", "1", "3", "64", "4096", "0xffffffff"};

START_TEST(any_value_is_refused_or_sound) {
    struct config *names = load_config(NULL, "");
    size_t accepted = 0;
    for (size_t i = 0; i < config_entry_count(names); i++) {
        char line[128];
        snprintf(line, sizeof line, "-%s %s", config_entry(names, i).name, probes[_i]);
        struct config *config = config_new();
        struct error error = {0};
        if (config_read_builtin(config, "V100", &error) &&
            config_read_text(config, line, "text", &error) && config_resolve(config, &error)) {
            assert_sound_sm(resolved(config));
            assert_sound_memory(resolved(config));
            assert_round_trip(config);
            accepted++;
        }
        error_clear(&error);
        config_free(config);
    }
    ck_assert_uint_gt(accepted, 0);
}

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_last_word_on_l1_wins, 0, COUNT_OF(l1_cases));
    tcase_add_test(tests, the_last_sm_count_wins);
    tcase_add_test(tests, l2_follows_its_channels_unless_a_total_is_given);
    tcase_add_test(tests, shared_memory_always_has_a_carveout);
    tcase_add_loop_test(tests, every_generation_of_cache_string_reads, 0,
                        COUNT_OF(cache_generations));
    tcase_add_test(tests, packed_and_readable_spellings_override_each_other);
    tcase_add_test(tests, schedulers_are_chosen_by_name);
    tcase_add_test(tests, address_maps_become_masks);
    tcase_add_test(tests, the_write_queue_takes_its_two_options_in_either_order);
    tcase_add_loop_test(tests, what_has_no_effect_is_listed_once, 0, COUNT_OF(ineffective));
    tcase_add_test(tests, unmodelled_cache_policies_are_listed);
    tcase_add_loop_test(tests, any_value_is_refused_or_sound, 0, COUNT_OF(probes));
}
