#include "report/summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "report/coverage.h"
#include "report/labels.h"
#include "report/rates.h"
#include "report/region_table.h"

enum { MAX_ROWS = 10, MAX_REGION_ROWS = 20, LINE_COLUMNS = 100 };

static void print_percent(FILE *out, int width, double fraction) {
    if (isnan(fraction))
        fprintf(out, " %*s", width, "-");
    else
        fprintf(out, " %*.1f%%", width - 1, fraction * 100);
}

static void print_time(FILE *out, double seconds) {
    if (seconds < 1e-3)
        fprintf(out, " %6.2f us", seconds * 1e6);
    else if (seconds < 1)
        fprintf(out, " %6.2f ms", seconds * 1e3);
    else
        fprintf(out, " %6.2f s ", seconds);
}

static void print_heading(FILE *out, int name_columns, bool timed, bool replays) {
    fprintf(out, "  %-*s %8s", name_columns, "kernel", "launches");
    if (timed)
        fprintf(out, " %11s %9s %8s %7s %7s %8s %9s  %s\n", "cycles", "time", "IPC", "L1 hit",
                "L2 hit", "DRAM use", "occupancy", "limited by");
    else
        fprintf(out, " %11s %21s %21s\n", "blocks",
                replays ? "warp instructions" : "PTX warp instructions", "thread instructions");
}

static void print_row(FILE *out, const struct gpu_config *gpu, const char *label, int name_columns,
                      const struct kernel_tally *row) {
    const struct counters *counters = &row->counters;
    fprintf(out, "  %-*s %8" PRIu64, name_columns, label, row->launch_count);
    if (!row->timed) {
        fprintf(out, " %11" PRIu64 " %21" PRIu64 " %21" PRIu64 "\n", counters->blocks,
                counters->ptx_warp_insts, counters->ptx_thread_insts);
        return;
    }
    struct rates rates = rates_of(counters, gpu);
    fprintf(out, " %11" PRIu64, counters->cycles);
    print_time(out, rates.seconds);
    fprintf(out, " %8.1f", counters->cycles ? rates.ptx_thread_ipc : 0);
    print_percent(out, 7, rates.l1_hit_rate);
    print_percent(out, 7, rates.l2_hit_rate);
    print_percent(out, 8, rates.dram_utilization);
    print_percent(out, 9, rates.occupancy);
    struct label limits = limits_text(row->limits, row->had_small_grid);
    fprintf(out, "%s%s\n", *limits.text ? "  " : "", limits.text);
}

// The rows are of one mode, and there is at least one.
static void print_table(FILE *out, const struct tally *tally, struct kernel_tally *const *rows,
                        size_t count) {
    const struct gpu_config *gpu = tally->run->gpu;
    size_t shown = count > MAX_ROWS ? MAX_ROWS - 1 : count;
    struct label labels[MAX_ROWS], others = {""};
    if (shown < count)
        snprintf(others.text, sizeof others.text, "%zu other kernels", count - shown);
    size_t columns = max_u64(strlen("kernel"), strlen(others.text));
    for (size_t i = 0; i < shown; i++) {
        labels[i] = kernel_label(rows[i]->symbol);
        columns = max_u64(columns, strlen(labels[i].text));
    }
    if (times_a_selection(gpu)) fputs(rows[0]->timed ? "  Timed:\n" : "  Not timed:\n", out);
    print_heading(out, (int)columns, rows[0]->timed, tally->run->replays);
    for (size_t i = 0; i < shown; i++) print_row(out, gpu, labels[i].text, (int)columns, rows[i]);
    if (shown < count) {
        struct kernel_tally rest = tally_sum(rows + shown, count - shown);
        print_row(out, gpu, others.text, (int)columns, &rest);
    }
    struct kernel_tally total = tally_total(tally, rows, count);
    if (count > 1 || total.overlap_cycles) print_row(out, gpu, "total", (int)columns, &total);
    if (total.timed)
        fprintf(out,
                "  IPC counts %s thread instructions: %" PRIu64 " ran, in %" PRIu64
                " warp instructions.\n",
                tally->run->replays ? "SASS" : "PTX", total.counters.ptx_thread_insts,
                total.counters.ptx_warp_insts);
}

static void print_tables(const struct tally *tally, FILE *out) {
    size_t count = tally->kernel_count, timed = tally->timed_kernel_count;
    if (timed) print_table(out, tally, tally->kernels, timed);
    if (timed < count) print_table(out, tally, tally->kernels + timed, count - timed);
}

static void print_ignored(const struct config *config, FILE *out) {
    size_t count = config_ignored_count(config);
    if (!count) return;
    int column = fprintf(out, "  Ignored options, which mean nothing here:");
    for (size_t i = 0; i < count; i++) {
        const char *name = config_ignored_name(config, i);
        if (column + 2 + strlen(name) > LINE_COLUMNS) column = fprintf(out, "\n   ") - 1;
        column += fprintf(out, " -%s", name);
    }
    fputc('\n', out);
}

void summary_print_heading(const struct run_info *run, FILE *out) {
    fputs("warpsim: ", out);
    if (run->rank.count) fprintf(out, "rank %u of %u, ", run->rank.number, run->rank.count);
    fprintf(out, "%s (%s), ", run->gpu->name, run->origin);
    if (run->gpu->functional)
        fputs("functional mode", out);
    else
        fprintf(out, "%u SMs at %g MHz", run->gpu->sm_count, run->gpu->core_mhz);
    fprintf(out, "; took %.2f s\n", wall_seconds() - run->start_seconds);
    print_ignored(run->config, out);
}

void summary_print_troubles(const struct tally *tally, FILE *out) {
    if (!tally->kernel_count) fputs("  No launch finished.\n", out);
    if (tally->faulted_count)
        fprintf(out, "  Launches that an error cut short: %" PRIu64 ".\n", tally->faulted_count);
    if (tally->hit_limit)
        fputs(
            "  A limit (-gpgpu_max_cycle, -gpgpu_max_insn or -gpgpu_max_cta) cut the run short.\n",
            out);
}

static void print_policy_counters(const struct tally *tally, FILE *out) {
    if (!tally->timed_kernel_count || !tally->run->gpu->policy_counters) return;
    struct counters total = tally_total(tally, tally->kernels, tally->timed_kernel_count).counters;
    EACH_BIT (i, tally->run->gpu->policy_counters)
        fprintf(out, "  %s: %" PRIu64 "\n", counter_info(COUNTER_INDEX(of_policies) + i)->name,
                total.of_policies[i]);
}

static bool has_named_regions(const struct tally *tally) {
    for (uint32_t i = 0; i < tally->region_count; i++)
        if (tally->regions[i]->record.depth) return true;
    return false;
}

void summary_print(const struct tally *tally, FILE *out) {
    summary_print_heading(tally->run, out);
    print_tables(tally, out);
    print_policy_counters(tally, out);
    if (has_named_regions(tally)) region_table_print(tally, MAX_REGION_ROWS, out);
    summary_print_troubles(tally, out);
}
