// jansson makes each value; this file only strings them together, a launch to a line. The text
// that closes the document is written after each launch and overwritten by the next.
#include "report/stats.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/util.h"
#include "report/json_figures.h"
#include "report/output.h"
#include "report/rates.h"
#include "report/stall_tree.h"
#include "report/version.h"

#define CLOSING_TEXT "\n]}\n"

enum { SIGNIFICANT_DIGITS = 13 }; // a ps in 10 s

struct stats {
    const struct run_info *run;
    int descriptor;
    bool seekable;
    off_t body_bytes; // before CLOSING_TEXT
    uint64_t launch_count, span_count;
    struct counters timed_total, untimed_total;
    // These wait for the end. The spans are kept as text, which takes less room.
    json_t *ranks, *series;
    FILE *spans;
    char *spans_text;
    size_t spans_bytes;
};

static json_t *option_value(const struct config_entry *entry) {
    switch (entry->kind) {
    case CONFIG_INTEGER: return json_integer((json_int_t)entry->number);
    case CONFIG_REAL: return json_real(entry->number);
    case CONFIG_FLAG: return json_boolean(entry->number != 0);
    default: return json_text(entry->text);
    }
}

static json_t *peaks_value(const struct gpu_config *gpu) {
    struct gpu_totals totals = gpu_totals(gpu);
    double sm_hertz = gpu->sm_count * gpu->core_mhz * 1e6;
    return json_pack("{sisfsfsfsfsfsfsfsf}", "sms", gpu->sm_count, "ipc",
                     (double)gpu->schedulers_per_sm * gpu->issue_width, "fp32_flops_per_second",
                     totals.fp32_flops, "fp64_flops_per_second", totals.fp64_flops,
                     "tensor_flops_per_second", totals.tensor_flops, "shared_bytes_per_second",
                     sm_hertz * 4 * gpu->shared_banks, "l1_bytes_per_second",
                     sm_hertz * gpu->l1_sectors_per_cycle * SECTOR_BYTES, "l2_bytes_per_second",
                     totals.l2_bytes_per_second, "dram_bytes_per_second",
                     totals.dram_bytes_per_second);
}

static json_t *slot_tree_value(void) {
    json_t *nodes = json_array();
    for (const struct slot_node_info *node = SLOT_NODES; node < SLOT_NODES + SLOT_NODE_COUNT;
         node++)
        json_push(
            &nodes,
            json_pack("{sssssiss*}", "name", node->name, "label", node->label, "depth", node->depth,
                      "counter",
                      node->counter == NO_COUNTER ? NULL : counter_info(node->counter)->name));
    return nodes;
}

// A launcher that uses PMIx, as Open MPI's does, gives each job a name of its own.
static json_t *rank_value(struct rank rank) {
    json_t *value = json_pack("{sisi}", "number", rank.number, "count", rank.count);
    const char *job = getenv("PMIX_NAMESPACE");
    if (job) json_put(&value, "job", json_text(job));
    return value;
}

static json_t *header_value(const struct stats *stats, char *const *command) {
    const struct run_info *run = stats->run;
    json_t *words = json_array(), *options = json_object(), *ignored = json_array();
    for (; *command; command++) json_push(&words, json_text(*command));
    for (size_t i = 0; i < config_entry_count(run->config); i++) {
        struct config_entry entry = config_entry(run->config, i);
        json_put(&options, entry.name, option_value(&entry));
    }
    for (size_t i = 0; i < config_ignored_count(run->config); i++)
        json_push(&ignored, json_text(config_ignored_name(run->config, i)));

    json_t *header = json_pack("{sssiss}", "format", "warpsim-stats", "version", STATS_VERSION,
                               "warpsim_version", WARPSIM_VERSION);
    json_put(&header, "command", words);
    json_put(&header, "gpu", json_text(run->gpu->name));
    json_put(&header, "gpu_origin", json_text(run->origin));
    if (run->rank.count) json_put(&header, "rank", rank_value(run->rank));
    json_put(&header, "peaks", peaks_value(run->gpu));
    json_put(&header, "slot_tree", slot_tree_value());
    json_put(&header, "config", options);
    json_put(&header, "ignored_options", ignored);
    json_put(&header, "definitions", json_definitions());
    return header;
}

static json_t *ns_value(uint64_t ps) { return json_real((double)ps / PS_PER_NS); }

static json_t *dim3_value(struct dim3 size) {
    return json_pack("[III]", (json_int_t)size.x, (json_int_t)size.y, (json_int_t)size.z);
}

static json_t *launch_value(const struct stats *stats, const struct launch_record *record,
                            unsigned process) {
    static const char *const ends[] = {[LAUNCH_COMPLETED] = "completed",
                                       [LAUNCH_HIT_LIMIT] = "limit",
                                       [LAUNCH_FAULTED] = "fault",
                                       [LAUNCH_STOPPED] = "stopped",
                                       [LAUNCH_SKIPPED] = "skipped"};
    json_t *launch = json_object();
    json_put(&launch, "number", json_count(record->number));
    json_put(&launch, "process", json_integer(process));
    json_put(&launch, "call_number", json_count(record->call_number));
    json_put(&launch, "kernel", json_text(record->kernel_name));
    json_put(&launch, "device", json_integer(record->device));
    json_put(&launch, "stream", json_count(record->stream));
    json_put(&launch, "grid", dim3_value(record->grid));
    json_put(&launch, "block", dim3_value(record->block));
    json_put(&launch, "registers_per_thread", json_integer(record->registers_per_thread));
    json_put(&launch, "shared_bytes", json_integer(record->shared_bytes));
    json_put(&launch, "local_bytes", json_integer(record->local_bytes));
    json_put(&launch, "l1_bytes", json_integer(record->l1_bytes));
    json_put(&launch, "blocks_per_sm", json_integer(record->occupancy.blocks_per_sm));
    json_put(&launch, "occupancy_limits", json_occupancy_limits(record->occupancy.limits));
    json_put(&launch, "mode", json_string(mode_name(record->timed)));
    json_put(&launch, "start_ns", ns_value(record->start_ps));
    json_put(&launch, "end_ns", ns_value(record->end_ps));
    if (record->timed) {
        json_put(&launch, "start_cycle", json_count(record->start_cycle));
        json_put(&launch, "overlap_cycles", json_integer(record->overlap_cycles));
        json_put(&launch, "repeatable", json_boolean(record->repeatable));
    }
    json_put(&launch, "end",
             json_string(record->end < COUNT_OF(ends) ? ends[record->end] : "fault"));
    json_put_measurements(&launch, stats->run->gpu, &record->counters, record->timed);
    return launch;
}

// After a write that failed part of the way. The closing text had room before, so it has now.
static void restore_last_document(const struct stats *stats) {
    int cause = errno;
    off_t bytes = stats->body_bytes ? stats->body_bytes + (off_t)strlen(CLOSING_TEXT) : 0;
    if (ftruncate(stats->descriptor, bytes) == 0 && bytes &&
        lseek(stats->descriptor, stats->body_bytes, SEEK_SET) >= 0)
        write_all(stats->descriptor, CLOSING_TEXT, strlen(CLOSING_TEXT));
    errno = cause;
}

// Writes `before`, `value` (which it takes over) and `after`, and then `closing`, all at once.
static bool append(struct stats *stats, const char *before, json_t *value, size_t layout,
                   const char *after, const char *closing) {
    char *middle = json_dumps(value, layout | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)), *text;
    json_decref(value);
    int bytes = middle ? asprintf(&text, "%s%s%s%s", before, middle, after, closing) : -1;
    free(middle);
    if (bytes < 0) {
        errno = ENOMEM;
        return false;
    }
    bool written =
        (!stats->seekable || lseek(stats->descriptor, stats->body_bytes, SEEK_SET) >= 0) &&
        write_all(stats->descriptor, text, (size_t)bytes);
    if (written)
        stats->body_bytes += bytes - (off_t)strlen(closing);
    else if (stats->seekable)
        restore_last_document(stats);
    free(text);
    return written;
}

static const char *closing_text(const struct stats *stats) {
    return stats->seekable ? CLOSING_TEXT : "";
}

struct stats *stats_open(int descriptor, const struct run_info *run, char *const *command) {
    struct stat status;
    if (fstat(descriptor, &status) != 0) return NULL;
    struct stats *stats = calloc(1, sizeof *stats);
    if (!stats) return NULL;
    stats->run = run;
    stats->descriptor = descriptor;
    stats->seekable = S_ISREG(status.st_mode);
    stats->ranks = json_array();
    stats->series = json_array();
    stats->spans = open_memstream(&stats->spans_text, &stats->spans_bytes);
    if (stats->spans && fputs("\n],\n\"spans\": [", stats->spans) != EOF &&
        append(stats, "{", header_value(stats, command), JSON_EMBED, ",\n\"launches\": [",
               closing_text(stats)))
        return stats;
    stats_free(stats);
    return NULL;
}

bool stats_add_launch(struct stats *stats, const struct launch_record *record, unsigned process) {
    struct counters *total = record->timed ? &stats->timed_total : &stats->untimed_total;
    counters_add(total, &record->counters);
    counters_remove_overlap(total, stats->run->gpu, record->overlap_cycles);
    return append(stats, stats->launch_count++ ? ",\n" : "\n", launch_value(stats, record, process),
                  JSON_COMPACT, "", closing_text(stats));
}

static bool add_span(struct stats *stats, json_t *span, uint64_t start_ps, uint64_t end_ps,
                     unsigned process) {
    json_put(&span, "process", json_integer(process));
    json_put(&span, "start_ns", ns_value(start_ps));
    json_put(&span, "end_ns", ns_value(end_ps));
    fputs(stats->span_count++ ? ",\n" : "\n", stats->spans);
    bool added =
        json_dumpf(span, stats->spans, JSON_COMPACT | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS)) == 0;
    json_decref(span);
    if (!added) errno = ENOMEM;
    return added;
}

bool stats_add_transfer(struct stats *stats, const struct transfer_record *record,
                        unsigned process) {
    return add_span(stats,
                    json_pack("{sssisI}", "kind", transfer_kind_name(record->kind), "device",
                              record->device, "bytes", (json_int_t)record->bytes),
                    record->start_ps, record->end_ps, process);
}

bool stats_add_region(struct stats *stats, const struct region_record *record, unsigned process) {
    return add_span(stats,
                    json_pack("{sssosisi}", "kind", "region", "name",
                              json_text(record->path + record->name_offset), "depth", record->depth,
                              "thread", record->thread),
                    record->start_ps, record->end_ps, process);
}

void stats_add_rank(struct stats *stats, struct rank rank, unsigned process) {
    json_push(&stats->ranks, json_pack("{sisisi}", "process", process, "number", rank.number,
                                       "count", rank.count));
}

void stats_add_series(struct stats *stats, const struct series *series, unsigned process) {
    json_t *points = json_array();
    for (const struct series_point *point = series->points; point < series->points + series->count;
         point++)
        json_push(&points,
                  json_pack("[oooo]", ns_value(point->time_ps), json_count(point->machine_ops),
                            json_count(point->l2_sectors * SECTOR_BYTES),
                            json_count(point->dram_bursts * dram_burst_bytes(stats->run->gpu))));
    json_push(&stats->series, json_pack("{sisiso}", "process", process, "device", series->device,
                                        "points", points));
}

static json_t *total_value(const struct stats *stats, const struct coverage *coverage, bool timed) {
    const char *covers = json_total_covers(stats->run->gpu, timed);
    uint64_t count = timed ? coverage->timed_launches : coverage->untimed_launches;
    json_t *total = json_pack("{sssI}", "covers", covers, "launches", (json_int_t)count);
    json_put_measurements(&total, stats->run->gpu,
                          timed ? &stats->timed_total : &stats->untimed_total, timed);
    if (timed) json_put_slots(&total, &stats->timed_total);
    return total;
}

static json_t *missed_names_value(const struct coverage *coverage) {
    json_t *names = json_array();
    EACH_BIT (index, coverage_missed_names(coverage)) {
        struct kernel_name name = kernel_names_at(coverage->gpu->selection.kernels, index);
        char text[KERNEL_NAMES_BYTES];
        snprintf(text, sizeof text, "%.*s", (int)name.bytes, name.text);
        json_push(&names, json_text(text));
    }
    return names;
}

static json_t *unknown_opcodes_value(const struct unknown_opcodes *unknown) {
    json_t *value = json_object();
    for (uint32_t i = 0; i < unknown->count; i++)
        json_put(&value, unknown->items[i].name, json_count(unknown->items[i].warp_insts));
    return value;
}

bool stats_finish(struct stats *stats, const struct tally *tally, const struct coverage *coverage,
                  int wait_status) {
    json_t *ending = json_pack("{sososOsO}", "kernels", json_kernels(tally, true), "regions",
                               json_regions(tally), "ranks", stats->ranks, "series", stats->series);
    json_put(&ending, "total", total_value(stats, coverage, !stats->run->gpu->functional));
    if (times_a_selection(stats->run->gpu)) {
        json_put(&ending, "untimed_total", total_value(stats, coverage, false));
        json_put(&ending, "unmatched_kernels", missed_names_value(coverage));
    }
    if (coverage->unknown_opcodes.count)
        json_put(&ending, "unknown_opcodes", unknown_opcodes_value(&coverage->unknown_opcodes));
    json_t *exit = WIFSIGNALED(wait_status) ? json_pack("{si}", "signal", WTERMSIG(wait_status))
                                            : json_pack("{si}", "status", WEXITSTATUS(wait_status));
    if (coverage->stopped) json_put(&exit, "stopped", json_true());
    json_put(&ending, "exit", exit);
    if (fputs("\n],\n", stats->spans) == EOF || fflush(stats->spans) != 0) {
        json_decref(ending);
        return false;
    }
    return append(stats, stats->spans_text, ending, JSON_EMBED | JSON_COMPACT, "}\n", "");
}

void stats_free(struct stats *stats) {
    if (!stats) return;
    if (stats->spans) fclose(stats->spans);
    free(stats->spans_text);
    json_decref(stats->ranks);
    json_decref(stats->series);
    free(stats);
}
