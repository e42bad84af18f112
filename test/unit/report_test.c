// Counters, rates and the three reports, on records whose figures are worked out by hand.
#include <jansson.h>
#include <malloc.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "report/labels.h"
#include "report/log.h"
#include "report/rates.h"
#include "report/stats.h"
#include "report/summary.h"
#include "test/unit/unit.h"

static struct config *config;
static struct gpu_config gpu;
static struct run_info run;
static struct launch_record record;
static FILE *out;
static char *text;
static size_t text_bytes;

static void set_up(void) {
    struct error error = {0};
    config = config_new();
    ck_assert(config_read_builtin(config, "V100", &error));
    gpu = *config_resolve(config, &error);
    gpu.core_mhz = 1000;
    gpu.threads_per_sm = 2048;
    gpu.dram_bus_bytes = 16;
    gpu.dram_burst_beats = 2;
    run = (struct run_info){config, &gpu, "from a test", .start_seconds = wall_seconds()};
    record = (struct launch_record){
        .kernel_name = "_Z5scaleIfEvPT_PFviE", // void scale<float>(float*, void (*)(int))
        .number = 1,
        .grid = {4, 2, 1},
        .block = {64, 1, 1},
        .occupancy = {8, LIMIT_SHARED | LIMIT_REGISTERS},
        .timed = true,
        .counters =
            {
                .blocks = 8,
                .cycles = 2000,
                .ptx_warp_insts = 100,
                .ptx_thread_insts = 3000,
                .active_sm_cycles = 1000,
                .active_warp_cycles = 16000,
                .l2_sectors = 500,
                .dram_read_bursts = 30,
                .dram_write_bursts = 10,
                .dram_busy_cycles = 40,
                .dram_cycles = 400,
                .stall_slots = {[STALL_idle] = 1,
                                [STALL_barrier] = 2,
                                [STALL_dram_data] = 4,
                                [STALL_unit_busy] = 8},
                .l1[CLIENT_global_read] = {[OUTCOME_hit] = 5,
                                           [OUTCOME_pending_hit] = 1,
                                           [OUTCOME_miss] = 1,
                                           [OUTCOME_sector_miss] = 1,
                                           [OUTCOME_refusal] = 70},
                .l1[CLIENT_instruction_read] = {[OUTCOME_hit] = 900},
                .l2[CLIENT_global_write] = {[OUTCOME_hit] = 1, [OUTCOME_miss] = 4},
            },
    };
    out = open_memstream(&text, &text_bytes);
}

static void tear_down(void) {
    fclose(out);
    free(text);
    config_free(config);
}

static bool printed(const char *part) { return fflush(out) == 0 && strstr(text, part); }
#define assert_printed(part) ck_assert_msg(printed(part), "no '%s'", part)

START_TEST(counters_have_distinct_names_in_the_order_of_the_struct) {
    ck_assert_str_eq(counter_info(COUNTER_INDEX(dram_cycles))->name, "dram_cycles");
    ck_assert_str_eq(counter_info(COUNTER_INDEX(stall_slots[STALL_fence]))->name, "stall_fence");
    ck_assert_str_eq(counter_info(COUNTER_INDEX(ops_by_active_lanes[32]))->name,
                     "ops_with_32_lanes");
    ck_assert_str_eq(counter_info(COUNTER_INDEX(l1[CLIENT_local_read][OUTCOME_miss]))->name,
                     "l1_local_read_miss");
    ck_assert_str_eq(counter_info(COUNTER_COUNT - 1)->name, "l2_instruction_read_refusal");
    for (size_t i = 0; i < READING_COUNT; i++) {
        if (counter_is_of_policy(i)) continue;
        struct counter_info info = *counter_info(i);
        ck_assert(*info.unit && *info.meaning && strlen(info.meaning) < sizeof info.meaning - 1);
        for (size_t j = 0; j < i; j++) ck_assert(strcmp(info.name, counter_info(j)->name) != 0);
    }
}
END_TEST

START_TEST(rates_follow_their_definitions) {
    gpu.l2_mhz = gpu.icnt_mhz = 123; // bandwidth is bytes over simulated time, whatever these are
    struct rates rates = rates_of(&record.counters, &gpu);
    ck_assert_double_eq(rates.seconds, 2e-6);
    ck_assert_double_eq(rates.ptx_thread_ipc, 1.5);
    ck_assert_double_eq(rates.ptx_warp_ipc, 0.05);
    ck_assert_double_eq(rates.occupancy, 0.25);
    ck_assert_double_eq(rates.l1_hit_rate, 0.75);
    ck_assert_double_eq(rates.l2_hit_rate, 0.2);
    ck_assert_double_eq(rates.l2_bytes_per_second, 8e9);
    ck_assert_double_eq_tol(rates.dram_bytes_per_second, 6.4e8, 1);
    ck_assert_double_eq(rates.dram_utilization, 0.1);
    ck_assert(isnan(rates.memory_latency_cycles));
}
END_TEST

START_TEST(the_log_has_kernel_and_cumulative_lines) {
    struct log log = {.run = &run};
    log_launch_started(&log, &record, out);
    log_launch_ended(&log, &record, out);
    assert_printed("GPGPU-Sim uArch: CTA/core = 8, limited by: shmem regs\n");
    assert_printed("\nStall:8\tW0_Idle:3\tW0_Scoreboard:4\tW1:0\t");
    record.number = 2;
    record.counters.cycles = 1000;
    log_launch_ended(&log, &record, out);
    assert_printed("kernel_launch_uid = 2 \nkernel_stream_id = 0\n"
                   "gpu_sim_cycle = 1000\ngpu_sim_insn = 3000\ngpu_ipc =       3.0000\n"
                   "gpu_tot_sim_cycle = 3000\ngpu_tot_sim_insn = 6000\ngpu_tot_ipc =       2.0000\n"
                   "gpu_tot_issued_cta = 16\ngpu_occupancy = 25.0000% \n");
    assert_printed("\nL2_BW  =      16.0000 GB/Sec\nL2_BW_total  =      10.6667 GB/Sec\n");
    assert_printed("\nl1_cache_hit_rate = 0.7500\ndram_utilization = 0.1000\n");
    assert_printed("\tL1D_total_cache_accesses = 16\n\tL1D_total_cache_misses = 4\n"
                   "\tL1D_total_cache_miss_rate = 0.2500\n");
    assert_printed("\tTotal_core_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS] = 16\n");
    assert_printed("\tL2_cache_stats_breakdown[GLOBAL_ACC_R][HIT] = 0\n");
    ck_assert(!printed("L2_cache_stats_breakdown[GLOBAL_ACC_R][TOTAL_ACCESS]"));
    ck_assert(!printed("nan"));
}
END_TEST

START_TEST(the_log_leaves_out_what_is_not_modelled) {
    gpu.l1.size_bytes = gpu.l2.size_bytes = 0;
    gpu.perfect_instruction_and_constant_caches = gpu.perfect_memory = true;
    struct log log = {.run = &run};
    log_launch_ended(&log, &record, out);
    assert_printed("gpu_sim_cycle");
    static const char *const absent[] = {"L1", "l1_", "L2", "dram", "breakdown"};
    for (size_t i = 0; i < COUNT_OF(absent); i++)
        ck_assert_msg(!printed(absent[i]), "%s", absent[i]);
}
END_TEST

static json_t *load(int file) {
    lseek(file, 0, SEEK_SET);
    json_error_t error;
    json_t *document = json_loadfd(file, JSON_REJECT_DUPLICATES, &error);
    ck_assert_msg(document, "%s", error.text);
    return document;
}

static size_t count_launches(int file) {
    json_t *document = load(file);
    size_t count = json_array_size(json_object_get(document, "launches"));
    json_decref(document);
    return count;
}

START_TEST(the_json_is_valid_after_every_step) {
    int file = memfd_create("stats", 0);
    struct stats *stats = stats_open(file, &run, (char *[]){"\"quoted\"", "caf\xe9", NULL});
    for (size_t i = 0; i < 3; i++) {
        ck_assert_uint_eq(count_launches(file), i);
        ck_assert(stats_add_launch(stats, &record, 1));
    }
    ck_assert(stats_finish(stats, &(struct tally){.run = &run},
                           &(struct coverage){&gpu, .timed_launches = 3}, 0));
    stats_free(stats);

    json_t *document = load(file);
    const char *first, *second;
    int cycles;
    double ipc;
    ck_assert_int_eq(json_unpack(document, "{s[ss]s{s{si}s{sf}}}", "command", &first, &second,
                                 "total", "counters", "cycles", &cycles, "rates", "ptx_thread_ipc",
                                 &ipc),
                     0);
    ck_assert_str_eq(first, "\"quoted\"");
    ck_assert_str_eq(second, "caf?");
    ck_assert_int_eq(cycles, 6000);
    ck_assert_double_eq(ipc, 1.5);
    ck_assert_uint_eq(json_object_size(json_object_get(document, "config")),
                      config_entry_count(run.config));
    json_decref(document);
    close(file);
}
END_TEST

START_TEST(reports_keep_nothing_for_a_launch) {
    FILE *nowhere = fopen("/dev/null", "w");
    struct stats *stats = stats_open(fileno(nowhere), &run, (char *[]){NULL});
    struct tally tally = {.run = &run};
    size_t settled_bytes = 0;
    for (int i = 0; i < 2000; i++) {
        if (i == 100) settled_bytes = mallinfo2().uordblks;
        ck_assert(stats_add_launch(stats, &record, 1) && tally_add_launch(&tally, &record));
    }
    ck_assert_uint_le(mallinfo2().uordblks, settled_bytes + 16384);
    tally_clear(&tally);
    stats_free(stats);
    fclose(nowhere);
}
END_TEST

static void summarise(struct tally *tally) {
    tally_finish(tally);
    summary_print(tally, out);
}

START_TEST(the_summary_shows_regions_though_another_process_sent_none) {
    struct tally tally = {.run = &run};
    struct region_record whole = {.path = "main"},
                         inner = {.path = "main/inner", .name_offset = 5, .depth = 1};
    ck_assert(tally_add_region(&tally, &whole, 2) && tally_add_region(&tally, &inner, 2));
    summarise(&tally);
    assert_printed("inner");
    tally_clear(&tally);
}
END_TEST

START_TEST(the_summary_shows_a_kernel_by_its_source_name) {
    struct tally tally = {.run = &run};
    record.grid = (struct dim3){80, 8, 1};
    ck_assert(tally_add_launch(&tally, &record) && tally_add_launch(&tally, &record));
    summarise(&tally);
    record.kernel_name = "a_kernel_whose_name_is_far_too_long_for_the_table";
    ck_assert(tally_add_launch(&tally, &record));
    summarise(&tally);
    assert_printed("\n  a_kernel_whose_name_is_far_..._the_table ");
    record.kernel_name = "_ZN7library20of_a_certain_version6detail4sortINS_4lessEEEvv";
    record.grid = (struct dim3){1, 1, 1};
    ck_assert(tally_add_launch(&tally, &record));
    summarise(&tally);
    assert_printed("\n  sort<less> ");
    assert_printed("25.0%  grid size\n");
    char long_name[1200];
    snprintf(long_name, sizeof long_name, "_ZN7library4gemmI1100T%01099dEEvv", 0);
    record.kernel_name = long_name;
    ck_assert(tally_add_launch(&tally, &record));
    summarise(&tally);
    assert_printed("\n  library::gemm<...> ");
    tally_clear(&tally);
    assert_printed("warpsim: V100 (from a test), 80 SMs at 1000 MHz");
    assert_printed(
        "\n  scale<float>        2        4000   4.00 us      1.5   75.0%   20.0%    10.0%"
        "     25.0%  shared memory, registers\n");
}
END_TEST

START_TEST(a_label_closes_templates_as_the_source_does) {
    ck_assert_str_eq(kernel_label("_Z1fI1aI1bIiEEEvv").text, "f<a<b<int>>>");
}
END_TEST

START_TEST(a_rate_is_not_taken_for_a_misspelt_counter) {
    struct error error = {0};
    ck_assert(!counter_find("ipc", &(size_t){0}, &error));
    ck_assert(strstr(error_message(&error), "'ipc': that is a rate,"));
    error_clear(&error);
}
END_TEST

START_TEST(the_summary_stays_short_with_many_kernels) {
    struct tally tally = {.run = &run};
    char name[16];
    record.kernel_name = name;
    for (int i = 1; i <= 1000; i++) {
        snprintf(name, sizeof name, "k%d", i);
        record.counters.cycles = i;
        ck_assert(tally_add_launch(&tally, &record));
    }
    summarise(&tally);
    tally_clear(&tally);
    assert_printed("limited by\n  k1000 ");
    assert_printed("\n  991 other kernels      991      491536 ");
    assert_printed("\n  total                 1000      500500 ");
    ck_assert_uint_lt(text_bytes, 2000);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_checked_fixture(tests, set_up, tear_down);
    tcase_add_test(tests, counters_have_distinct_names_in_the_order_of_the_struct);
    tcase_add_test(tests, rates_follow_their_definitions);
    tcase_add_test(tests, the_log_has_kernel_and_cumulative_lines);
    tcase_add_test(tests, the_log_leaves_out_what_is_not_modelled);
    tcase_add_test(tests, the_json_is_valid_after_every_step);
    tcase_add_test(tests, reports_keep_nothing_for_a_launch);
    tcase_add_test(tests, the_summary_shows_regions_though_another_process_sent_none);
    tcase_add_test(tests, the_summary_shows_a_kernel_by_its_source_name);
    tcase_add_test(tests, a_label_closes_templates_as_the_source_does);
    tcase_add_test(tests, a_rate_is_not_taken_for_a_misspelt_counter);
    tcase_add_test(tests, the_summary_stays_short_with_many_kernels);
}
