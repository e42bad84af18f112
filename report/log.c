// Scripts match these lines with regular expressions, so spelling, spaces and tabs all matter.
// They also judge a run by words such as "passed" and "failed", which a healthy log never holds.
#include "report/log.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/plain_text.h"
#include "base/util.h"
#include "report/rates.h"
#include "report/version.h"

// Accel-Sim's run_simulations.py finds these with `strings`. The NUL parts each from
// whatever the linker puts before it.
__attribute__((used)) static const char build_name[] =
    "\0gpgpu-sim_git-commit-warpsim-" WARPSIM_VERSION;

__attribute__((used)) static const char replay_build_name[] =
    "\0accelsim-commit-warpsim-" WARPSIM_VERSION;

void log_header(const struct log *log, FILE *out) {
    const struct run_info *run = log->run;
    if (run->replays) fprintf(out, "Accel-Sim [build %s]\n", &replay_build_name[1]);
    fprintf(out, "\n        *** GPGPU-Sim Simulator Version 4.2.0  [build %s] ***\n\n",
            &build_name[1]);
    fprintf(out, "warpsim " WARPSIM_VERSION ": the GPU is %s (%s)\n", run->gpu->name, run->origin);
    coverage_print_selection(run->gpu, LOG_PREFIX, out);
    fputs("GPGPU-Sim: Configuration options:\n\n", out);
    for (size_t i = 0; i < config_entry_count(run->config); i++) {
        struct config_entry entry = config_entry(run->config, i);
        fprintf(out, "-%-19s %20s # %s\n", entry.name, entry.text, entry.help);
    }
    if (config_ignored_count(run->config)) {
        fputs("\nwarpsim: options that mean nothing here and are ignored:", out);
        for (size_t i = 0; i < config_ignored_count(run->config); i++)
            fprintf(out, " -%s", config_ignored_name(run->config, i));
        fputc('\n', out);
    }
    fputc('\n', out);
}

void log_launch_started(const struct log *log, const struct launch_record *record, FILE *out) {
    static const char *const limits[] = {" threads", " shmem", " regs", " cta_limit"};
    if (!record->timed) return;
    if (record->trace_path) {
        fputs("Processing kernel ", out);
        print_plainly(out, record->trace_path, SIZE_MAX);
        fprintf(out, "\nlaunching kernel name: %s uid: %" PRIu64 "\n", record->kernel_name,
                record->number);
    }
    fprintf(out, "GPGPU-Sim uArch: CTA/core = %u, limited by:", record->occupancy.blocks_per_sm);
    for (size_t i = 0; i < COUNT_OF(limits); i++)
        if (record->occupancy.limits >> i & 1) fputs(limits[i], out);
    fputc('\n', out);
    if (log->run->gpu->unified_bytes && record->l1_bytes)
        fprintf(out, "GPGPU-Sim: Reconfigure L1 cache to %uKB\n", record->l1_bytes / 1024);
}

// printf would be a third of the cost of a small launch.
static void put_count(FILE *out, const char *before, uint64_t count) {
    char digits[sizeof "18446744073709551615"], *end = digits + sizeof digits, *first = end;
    do *--first = (char)('0' + count % 10);
    while (count /= 10);
    fputs_unlocked(before, out);
    while (first < end) putc_unlocked(*first++, out);
}

static void print_count(FILE *out, const char *name, uint64_t count) {
    fputs_unlocked(name, out);
    put_count(out, " = ", count);
    putc_unlocked('\n', out);
}

static void print_count_of(FILE *out, const char *owner, const char *name, uint64_t count) {
    fputs_unlocked(owner, out);
    print_count(out, name, count);
}

// A rate that has no value has no line.
static void print_rate(FILE *out, const char *name, int width, double rate, const char *unit) {
    if (!isnan(rate)) fprintf(out, "%s = %*.4f%s\n", name, width, rate, unit);
}

static void print_headline(const struct log *log, const struct launch_record *record,
                           const struct rates *overall, FILE *out) {
    struct rates rates = rates_of(&record->counters, log->run->gpu);
    fprintf(out, "kernel_name = %s \nkernel_launch_uid = %" PRIu64 " \n", record->kernel_name,
            record->number);
    print_count(out, "kernel_stream_id", record->stream);
    print_count(out, "gpu_sim_cycle", record->counters.cycles);
    print_count(out, "gpu_sim_insn", record->counters.ptx_thread_insts);
    print_rate(out, "gpu_ipc", 12, rates.ptx_thread_ipc, "");
    print_count(out, "gpu_tot_sim_cycle", log->total.cycles);
    print_count(out, "gpu_tot_sim_insn", log->total.ptx_thread_insts);
    print_rate(out, "gpu_tot_ipc", 12, overall->ptx_thread_ipc, "");
    print_count(out, "gpu_tot_issued_cta", log->total.blocks);
    print_rate(out, "gpu_occupancy", 0, rates.occupancy * 100, "% ");
    print_rate(out, "gpu_tot_occupancy", 0, overall->occupancy * 100, "% ");
    print_rate(out, "L2_BW ", 12, rates.l2_bytes_per_second / 1e9, " GB/Sec");
    print_rate(out, "L2_BW_total ", 12, overall->l2_bytes_per_second / 1e9, " GB/Sec");
}

static void print_cache_totals(FILE *out, const char *cache, struct cache_totals totals) {
    print_count_of(out, cache, "_total_cache_accesses", totals.accesses);
    print_count_of(out, cache, "_total_cache_misses", totals.misses);
    if (totals.accesses)
        fprintf(out, "%s_total_cache_miss_rate = %.4f\n", cache,
                ratio(totals.misses, totals.accesses));
    print_count_of(out, cache, "_total_cache_pending_hits", totals.pending_hits);
    print_count_of(out, cache, "_total_cache_reservation_fails", totals.refusals);
}

// Scripts expect the rows of global accesses. Other clients have rows once they have been active.
static void print_breakdown(FILE *out, const char *table,
                            const uint64_t cache[CLIENT_COUNT][OUTCOME_COUNT], unsigned clients) {
    static const char *const types[CLIENT_COUNT] = {
        [CLIENT_global_read] = "[GLOBAL_ACC_R]",    [CLIENT_local_read] = "[LOCAL_ACC_R]",
        [CLIENT_constant_read] = "[CONST_ACC_R]",   [CLIENT_global_write] = "[GLOBAL_ACC_W]",
        [CLIENT_local_write] = "[LOCAL_ACC_W]",     [CLIENT_write_back] = "[L1_WRBK_ACC]",
        [CLIENT_instruction_read] = "[INST_ACC_R]",
    };
    static const struct {
        const char *name;
        enum cache_outcome outcome;
    } statuses[] = {
        {"[HIT]", OUTCOME_hit},
        {"[HIT_RESERVED]", OUTCOME_pending_hit},
        {"[MISS]", OUTCOME_miss},
        {"[RESERVATION_FAIL]", OUTCOME_refusal},
        {"[SECTOR_MISS]", OUTCOME_sector_miss},
        {"[MSHR_HIT]", OUTCOME_pending_hit}, // every pending hit waits in an MSHR
    };
    EACH_BIT (client, clients) {
        uint64_t accesses = cache_totals_of(cache, 1U << client).accesses;
        if (!accesses && client != CLIENT_global_read && client != CLIENT_global_write) continue;
        char row[64];
        stpcpy(stpcpy(row, table), types[client]);
        for (size_t i = 0; i < COUNT_OF(statuses); i++)
            print_count_of(out, row, statuses[i].name, cache[client][statuses[i].outcome]);
        if (accesses) print_count_of(out, row, "[TOTAL_ACCESS]", accesses);
    }
}

static bool is_modelled(const struct log *log, size_t counter) {
    return counter_is_modelled(counter, log->run->gpu, true);
}

static void print_core_caches(const struct log *log, FILE *out) {
    static const struct {
        const char *name;
        unsigned clients;
    } caches[] = {
        {"\tL1I", 1 << CLIENT_instruction_read},
        {"\tL1D", DATA_CLIENTS},
        {"\tL1C", 1 << CLIENT_constant_read},
    };
    unsigned present = 0;
    for (size_t i = 0; i < COUNT_OF(caches); i++) {
        size_t client = lowest_bit(caches[i].clients);
        if (!is_modelled(log, COUNTER_INDEX(l1) + client * OUTCOME_COUNT)) continue;
        print_cache_totals(out, caches[i].name, cache_totals_of(log->total.l1, caches[i].clients));
        present |= caches[i].clients;
    }
    print_breakdown(out, "\tTotal_core_cache_stats_breakdown", log->total.l1, present);
}

static void print_instructions(const struct counters *total, FILE *out) {
    print_count(out, "gpgpu_n_tot_thrd_icount", total->ptx_warp_insts * WARP_LANES);
    print_count(out, "gpgpu_n_tot_w_icount", total->ptx_warp_insts);
    print_count(out, "gpgpu_n_load_insn ", total->load_thread_insts);
    print_count(out, "gpgpu_n_store_insn", total->store_thread_insts);
    print_count(out, "gpgpu_n_shmem_insn", total->shared_thread_insts);
    print_count(out, "gpgpu_n_const_mem_insn", total->constant_thread_insts);
    print_count(out, "gpgpu_n_shmem_bkconflict", total->shared_conflict_cycles);
}

static void print_issue_slots(const struct counters *total, FILE *out) {
    uint64_t pipeline = 0, idle = 0, scoreboard = 0;
    for (enum stall stall = 0; stall < STALL_COUNT; stall++) {
        switch (stall) {
        case STALL_register_bank:
        case STALL_unit_busy:
        case STALL_shared_queue:
        case STALL_memory_queue: pipeline += total->stall_slots[stall]; break;
        case STALL_dependency:
        case STALL_async_copy:
        case STALL_shared_data:
        case STALL_l1_data:
        case STALL_l2_data:
        case STALL_dram_data:
        case STALL_constant_data: scoreboard += total->stall_slots[stall]; break;
        default: idle += total->stall_slots[stall];
        }
    }
    put_count(out, "Warp Occupancy Distribution:\nStall:", pipeline);
    put_count(out, "\tW0_Idle:", idle);
    put_count(out, "\tW0_Scoreboard:", scoreboard);
    for (int i = 0; i < WARP_LANES; i++) {
        put_count(out, "\tW", i + 1);
        put_count(out, ":", total->ops_by_active_lanes[i + 1]);
    }
    fputc('\n', out);
}

static void print_memory(const struct log *log, const struct rates *overall, FILE *out) {
    const struct counters *total = &log->total;
    if (total->memory_requests)
        fprintf(out, "averagemflatency = %.0f \n", overall->memory_latency_cycles);
    if (is_modelled(log, COUNTER_INDEX(dram_read_bursts))) {
        print_count(out, "total dram reads", total->dram_read_bursts);
        print_count(out, "total dram writes", total->dram_write_bursts);
    }
    if (is_modelled(log, COUNTER_INDEX(l2))) {
        print_cache_totals(out, "L2", cache_totals_of(total->l2, ALL_CLIENTS));
        print_breakdown(out, "\tL2_cache_stats_breakdown", total->l2, ALL_CLIENTS);
    }
    fprintf(out, "icnt_total_pkts_mem_to_simt=%" PRIu64 "\n", total->reply_flits);
    fprintf(out, "icnt_total_pkts_simt_to_mem=%" PRIu64 "\n", total->request_flits);
}

static void print_times(const struct log *log, uint64_t seconds, FILE *out) {
    uint64_t cycle_rate = log->total.cycles / seconds;
    fprintf(out, "gpgpu_simulation_time = %u days, %u hrs, %u min, %u sec (%" PRIu64 " sec)\n",
            (unsigned)(seconds / 86400), (unsigned)(seconds / 3600 % 24),
            (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60), seconds);
    fprintf(out, "gpgpu_simulation_rate = %" PRIu64 " (inst/sec)\n",
            log->total.ptx_thread_insts / seconds);
    fprintf(out, "gpgpu_simulation_rate = %" PRIu64 " (cycle/sec)\n", cycle_rate);
    fprintf(out, "gpgpu_silicon_slowdown = %" PRIu64 "x\n",
            (uint64_t)(log->run->gpu->core_mhz * 1e6) / max_u64(cycle_rate, 1));
}

static void print_stat_block(const struct log *log, const struct launch_record *record, FILE *out) {
    struct rates overall = rates_of(&log->total, log->run->gpu);
    uint64_t seconds = max_u64((uint64_t)(wall_seconds() - log->run->start_seconds), 1);
    print_headline(log, record, &overall, out);
    fprintf(out, "gpu_total_sim_rate=%" PRIu64 "\n", log->total.ptx_thread_insts / seconds);
    print_rate(out, "l1_cache_hit_rate", 0, overall.l1_hit_rate, "");
    print_rate(out, "dram_utilization", 0, overall.dram_utilization, "");
    print_core_caches(log, out);
    print_instructions(&log->total, out);
    print_issue_slots(&log->total, out);
    print_memory(log, &overall, out);
    EACH_BIT (i, log->run->gpu->policy_counters)
        print_count(out, counter_info(COUNTER_INDEX(of_policies) + i)->name,
                    log->total.of_policies[i]);
    print_times(log, seconds, out);
}

void log_launch_ended(struct log *log, const struct launch_record *record, FILE *out) {
    if (record->timed) {
        counters_add(&log->total, &record->counters);
        counters_remove_overlap(&log->total, log->run->gpu, record->overlap_cycles);
        print_stat_block(log, record, out);
    } else if (record->end == LAUNCH_COMPLETED || record->end == LAUNCH_HIT_LIMIT) {
        fprintf(out,
                "GPGPU-Sim: Done functional simulation (%" PRIu64 " instructions simulated).\n",
                record->counters.ptx_thread_insts);
    }
    if (record->end == LAUNCH_FAULTED)
        fprintf(out, "warpsim: launch %" PRIu64 " failed before its end\n", record->number);
    if (record->end == LAUNCH_HIT_LIMIT)
        fputs("GPGPU-Sim: ** break due to reaching the maximum cycles (or instructions) **\n", out);
}

void log_region(const struct log *log, const struct region_record *record, FILE *out) {
    const struct reading *reading = &record->reading;
    if (!record->depth) return;
    fputs(LOG_PREFIX "region ", out);
    print_plainly(out, record->path, SIZE_MAX);
    fprintf(out, ": launches = %" PRIu64 ", instructions = %" PRIu64, reading->launches,
            reading->kernels.ptx_thread_insts);
    if (!log->run->gpu->functional) fprintf(out, ", cycles = %" PRIu64, reading->kernels.cycles);
    fputc('\n', out);
}

void log_exit(const struct log *log, FILE *out) {
    if (log->run->replays) fputs("GPGPU-Sim: *** simulation thread exiting ***\n", out);
    fputs("GPGPU-Sim: *** exit detected ***\n", out);
}
