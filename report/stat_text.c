// `warpsim stat` for people, in the manner of `perf stat`.
#include <math.h>
#include <stdlib.h>

#include "base/plain_text.h"
#include "report/labels.h"
#include "report/rates.h"
#include "report/region_table.h"
#include "report/stall_tree.h"
#include "report/stat_view.h"
#include "report/summary.h"
#include "report/verdict.h"

enum { MAX_REGION_ROWS = 100, VALUE_COLUMNS = 15, NAME_COLUMNS = 22 };

static __attribute__((format(printf, 4, 5))) void
print_figure(FILE *out, struct label value, const char *name, const char *format, ...) {
    fprintf(out, "%*s  %-*s", VALUE_COLUMNS, value.text, format ? NAME_COLUMNS : 0, name);
    va_list arguments;
    va_start(arguments, format);
    if (format) {
        fputs(" # ", out);
        vfprintf(out, format, arguments);
    }
    va_end(arguments);
    fputc('\n', out);
}

static struct label number_text(double value, int decimals, const char *ending) {
    struct label label = {"-"};
    if (!isnan(value)) snprintf(label.text, sizeof label.text, "%.*f%s", decimals, value, ending);
    return label;
}

static struct label percent_text(double fraction) { return number_text(100 * fraction, 1, "%"); }

// Shares of all slots would be next to nothing for a small grid.
static uint64_t busy_slots_of(const struct counters *counters) {
    return counters->issue_slots - counters->stall_slots[STALL_idle];
}

static void print_execution(FILE *out, const struct kernel_tally *kernel, const struct rates *rates,
                            const struct gpu_config *gpu) {
    const struct counters *counters = &kernel->counters;
    print_figure(out, scaled_text(rates->seconds, "s"), "time", NULL);
    print_figure(out, count_text(counters->cycles), "cycles", "%s of launch latency",
                 count_text(counters->launch_latency_cycles).text);
    print_figure(out, number_text(rates->ipc, 2, ""), "IPC",
                 "machine ops a cycle on each SM, of at most %u",
                 gpu->schedulers_per_sm * gpu->issue_width);
    print_figure(out, percent_text(rates->occupancy), "occupancy",
                 kernel->symbol ? "room for %s; limited by %s" : NULL,
                 percent_text((double)kernel->most_warps * WARP_LANES / gpu->threads_per_sm).text,
                 limits_text(kernel->limits, kernel->had_small_grid).text);
    print_figure(out, number_text(rates->active_lanes, 1, ""), "active lanes",
                 "%s divergent branches", count_text(counters->divergent_branches).text);
    struct gpu_totals peaks = gpu_totals(gpu);
    const struct {
        const char *name;
        double rate, peak;
    } flops[] = {{"FP16", rates->fp16_flops_per_second, 0},
                 {"FP32", rates->fp32_flops_per_second, peaks.fp32_flops},
                 {"FP64", rates->fp64_flops_per_second, peaks.fp64_flops},
                 {"tensor", rates->tensor_flops_per_second, peaks.tensor_flops}};
    for (size_t i = 0; i < COUNT_OF(flops); i++)
        if (flops[i].rate > 0)
            print_figure(out, scaled_text(flops[i].rate, "FLOP/s"), flops[i].name,
                         flops[i].peak ? "%s of the peak" : NULL,
                         percent_text(flops[i].rate / flops[i].peak).text);
}

// A rate alone says little, so each comes with the waiting that its misses lead to.
static void print_hit_rates(FILE *out, const struct counters *counters, const struct rates *rates) {
    const uint64_t *stalls = counters->stall_slots;
    const struct {
        const char *name;
        double rate;
        uint64_t waited_slots;
    } caches[] = {{"L1 hits", rates->l1_hit_rate, stalls[STALL_l2_data] + stalls[STALL_dram_data]},
                  {"L2 hits", rates->l2_hit_rate, stalls[STALL_dram_data]},
                  {"instruction hits", rates->instruction_hit_rate, stalls[STALL_fetch]}};
    for (size_t i = 0; i < COUNT_OF(caches); i++)
        if (!isnan(caches[i].rate))
            print_figure(out, percent_text(caches[i].rate), caches[i].name,
                         "waiting for the misses takes %s of the slots with a warp",
                         percent_text(ratio(caches[i].waited_slots, busy_slots_of(counters))).text);
    if (!isnan(rates->constant_hit_rate))
        print_figure(out, percent_text(rates->constant_hit_rate), "constant hits", NULL);
}

static void print_memory(FILE *out, const struct counters *counters, const struct rates *rates) {
    print_hit_rates(out, counters, rates);
    if (counters->global_sectors)
        print_figure(out, percent_text(rates->coalescing), "coalescing",
                     "%s sectors, where %s would do", count_text(counters->global_sectors).text,
                     count_text(counters->global_needed_sectors).text);
    if (counters->shared_passes)
        print_figure(out, percent_text(rates->bank_conflict_share), "bank conflicts",
                     "%s of %s passes", count_text(counters->shared_conflict_cycles).text,
                     count_text(counters->shared_passes).text);
    const struct {
        const char *name;
        double rate, utilization;
    } levels[] = {{"shared bandwidth", rates->shared_bytes_per_second, rates->shared_utilization},
                  {"L1 bandwidth", rates->l1_bytes_per_second, rates->l1_utilization},
                  {"L2 bandwidth", rates->l2_bytes_per_second, rates->l2_utilization},
                  {"DRAM bandwidth", rates->dram_bytes_per_second, rates->dram_utilization}};
    for (size_t i = !counters->shared_passes; i < COUNT_OF(levels); i++)
        if (!isnan(levels[i].rate))
            print_figure(out, scaled_text(levels[i].rate, "B/s"), levels[i].name,
                         "%s of the peak in use", percent_text(levels[i].utilization).text);
    print_figure(
        out, percent_text(rates->memory_stall_ratio), "memory stall time over execution time",
        "%s of the slots with a warp",
        percent_text(ratio(slot_tree_of(counters).of[SLOTS_memory], busy_slots_of(counters))).text);
}

static void print_slots(FILE *out, const struct counters *counters) {
    enum { TENTHS_OF_PERCENT = 1000 };
    struct slot_tree tree = slot_tree_rounded(counters, TENTHS_OF_PERCENT);
    struct slot_tree exact = slot_tree_of(counters);
    fprintf(out, "  Issue slots\n%*s  %*s\n", VALUE_COLUMNS, "of all", NAME_COLUMNS + 8,
            "of those with a warp");
    for (size_t node = 0; node < SLOT_NODE_COUNT; node++) {
        const struct slot_node_info *info = &SLOT_NODES[node];
        double busy_share = ratio(exact.of[node], busy_slots_of(counters));
        if (info->depth && !tree.of[node] && !(busy_share * TENTHS_OF_PERCENT >= 1)) continue;
        int indent = 2 * (int)info->depth;
        fprintf(out, "%*s  %*s%-*s%8s\n", VALUE_COLUMNS,
                percent_text((double)tree.of[node] / TENTHS_OF_PERCENT).text, indent, "",
                NAME_COLUMNS - indent, info->label,
                percent_text(node == SLOTS_idle ? NAN : busy_share).text);
    }
}

struct costly {
    struct code_place place;
    const struct op_charges *charges;
};

static uint64_t slots_of(const struct op_charges *charges) {
    return charges->ops + caused_slots_of(charges);
}

static int by_cost(const void *left, const void *right) {
    const struct costly *a = left, *b = right;
    uint64_t a_slots = slots_of(a->charges), b_slots = slots_of(b->charges);
    return a_slots != b_slots ? COMPARE(b_slots, a_slots) : COMPARE(a->charges, b->charges);
}

static void print_costly(FILE *out, struct costly *rows, size_t count, size_t shown,
                         uint64_t busy_slots) {
    struct source_reader reader = {0};
    qsort(rows, count, sizeof *rows, by_cost);
    fprintf(out, "  Costliest lines, in issue slots with a warp\n%*s %7s %7s\n", VALUE_COLUMNS,
            "issued", "caused", "waited");
    for (const struct costly *row = rows; row < rows + min_u64(count, shown); row++) {
        fprintf(
            out, "%*s %7s %7s  ", VALUE_COLUMNS,
            percent_text(ratio(row->charges->ops, busy_slots)).text,
            percent_text(ratio(caused_slots_of(row->charges), busy_slots)).text,
            percent_text(ratio(sum_of_counts(row->charges->waited_slots, STALL_COUNT), busy_slots))
                .text);
        print_place(out, &reader, &row->place);
        fputc('\n', out);
    }
    source_reader_clear(&reader);
}

// Of the source, or else of the PTX.
static void print_lines(FILE *out, const struct kernel_tally *kernel, unsigned shown) {
    size_t count;
    struct line_tally *lines = tally_lines(kernel, &count);
    if (!lines) count = kernel->instruction_count;
    struct costly *rows = count && shown ? calloc(count, sizeof *rows) : NULL;
    for (size_t i = 0; rows && i < count; i++)
        rows[i] =
            lines ? (struct costly){{"", lines[i].file, .line = lines[i].line}, &lines[i].charges}
                  : (struct costly){kernel->instructions[i]->place,
                                    &kernel->instructions[i]->charges};
    if (rows) print_costly(out, rows, count, shown, busy_slots_of(&kernel->counters));
    free(rows);
    free(lines);
}

// `values` begins with a struct counters.
static void print_chosen(FILE *out, const struct stat_options *options,
                         const struct gpu_config *gpu, const uint64_t *values, size_t count,
                         bool timed) {
    for (size_t i = 0; i < count; i++) {
        bool is_counted = counter_is_modelled(i, gpu, timed);
        if (!options->is_chosen[i] && !(is_counted && counter_is_of_policy(i))) continue;
        print_figure(out, is_counted ? count_text(values[i]) : (struct label){"<not counted>"},
                     counter_info(i)->name, "%s", counter_info(i)->unit);
    }
    struct rates rates = rates_of((const struct counters *)values, gpu);
    for (size_t i = 0; i < LAUNCH_RATE_COUNT; i++) {
        if (!options->is_rate_chosen[i]) continue;
        double rate = rate_value(&rates, i);
        struct label text = {"-"};
        if (timed && !isnan(rate)) snprintf(text.text, sizeof text.text, "%.6g", rate);
        print_figure(out, text, RATE_INFOS[i].name, "%s", RATE_INFOS[i].unit);
    }
}

static void print_untimed(FILE *out, const struct counters *counters) {
    static const size_t SHOWN[] = {COUNTER_INDEX(blocks), COUNTER_INDEX(ptx_warp_insts),
                                   COUNTER_INDEX(ptx_thread_insts)};
    for (size_t i = 0; i < COUNT_OF(SHOWN); i++)
        print_figure(out, count_text(counter_value(counters, SHOWN[i])),
                     counter_info(SHOWN[i])->name, NULL);
    for (unsigned kind = 0; kind < FLOP_KIND_COUNT; kind++)
        if (counters->flops[kind])
            print_figure(out, count_text(counters->flops[kind]),
                         counter_info(COUNTER_INDEX(flops) + kind)->name, NULL);
}

static void print_kernel(FILE *out, const struct kernel_tally *kernel,
                         const struct stat_options *options, const struct gpu_config *gpu) {
    const struct counters *counters = &kernel->counters;
    fprintf(out, "\n%s: %s launch%s%s\n",
            kernel->symbol ? kernel_label(kernel->symbol).text : "All kernels",
            count_text(kernel->launch_count).text, kernel->launch_count == 1 ? "" : "es",
            kernel->timed ? "" : ", not timed");
    struct rates rates = rates_of(counters, gpu);
    if (counters->cycles) {
        print_execution(out, kernel, &rates, gpu);
        print_memory(out, counters, &rates);
    } else {
        print_untimed(out, counters);
    }
    print_chosen(out, options, gpu, (const uint64_t *)counters, COUNTER_COUNT, kernel->timed);
    if (!counters->cycles) return;
    print_slots(out, counters);
    print_lines(out, kernel, options->line_count);
}

static void print_kernels(FILE *out, const struct tally *tally, struct kernel_tally *const *kernels,
                          size_t count, const struct stat_options *options) {
    for (size_t i = 0; i < count; i++) print_kernel(out, kernels[i], options, tally->run->gpu);
    if (!count) return;
    struct kernel_tally total = tally_total(tally, kernels, count);
    if (count > 1 || total.overlap_cycles) print_kernel(out, &total, options, tally->run->gpu);
}

static void print_chosen_of_regions(FILE *out, const struct tally *tally,
                                    const struct stat_options *options) {
    const struct gpu_config *gpu = tally->run->gpu;
    for (size_t i = 0; options->has_chosen && i < min_u64(tally->region_count, MAX_REGION_ROWS);
         i++) {
        const struct region_record *record = &tally->regions[i]->record;
        struct stat_options measured = *options;
        for (size_t index = 0; index < READING_COUNT; index++)
            measured.is_chosen[index] &= !counter_is_unmeasured(index, record->unmeasured);
        fputs("  ", out);
        print_plainly(out, record->path, SIZE_MAX);
        fputc('\n', out);
        print_chosen(out, &measured, gpu, (const uint64_t *)&record->reading, READING_COUNT,
                     !gpu->functional);
    }
}

void stat_print_text(const struct tally *tally, const struct stat_options *options, FILE *out) {
    size_t timed = tally->timed_kernel_count;
    summary_print_heading(tally->run, out);
    if (tally->kernel_count) {
        print_kernels(out, tally, tally->kernels, timed, options);
        print_kernels(out, tally, tally->kernels + timed, tally->kernel_count - timed, options);
    }
    if (tally->region_count) {
        fputs("\nRegions\n", out);
        region_table_print(tally, MAX_REGION_ROWS, out);
        print_chosen_of_regions(out, tally, options);
        region_traffic_print(tally, MAX_REGION_ROWS, out);
    }
    summary_print_troubles(tally, out);
}

void stat_print_verdict(const struct tally *tally, FILE *out) {
    if (!tally->timed_kernel_count || !tally->kernels[0]->counters.cycles) return;
    struct verdict verdict = verdict_of(tally->kernels[0], tally->run->gpu);
    fputs(tally->timed_kernel_count > 1 ? "\nThe slowest kernel: " : "\n", out);
    for (unsigned i = 0; i < verdict.line_count; i++) fprintf(out, "%s\n", verdict.lines[i]);
}
