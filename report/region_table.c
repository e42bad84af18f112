#include "report/region_table.h"

#include <inttypes.h>
#include <string.h>

#include "base/plain_text.h"
#include "report/labels.h"
#include "report/rates.h"
#include "report/utf8.h"

enum { MOST_INDENTS = 8 };

// Indented by its depth, and cut where a character ends.
static struct label label_of(const struct tally *tally, const struct region_tally *region) {
    struct label label = {""};
    FILE *out = fmemopen(label.text, sizeof label.text - 1, "w");
    if (!out) return label;
    const char *name = region->record.path + region->record.name_offset;
    int indent = 2 * (int)min_u64(region->record.depth, MOST_INDENTS);
    size_t bytes = utf8_fitting_bytes(name, MAX_LABEL_COLUMNS - indent);
    fprintf(out, "%*s", indent, "");
    print_plainly(out, name, bytes);
    if (name[bytes]) fputs("...", out);
    if (!region->record.depth && tally->process_count > 1)
        fprintf(out, " (process %u)", region->process);
    fclose(out);
    return label;
}

static int label_columns(const struct tally *tally, size_t rows) {
    size_t columns = strlen("region");
    for (size_t i = 0; i < rows; i++)
        columns = max_u64(columns, utf8_character_count(label_of(tally, tally->regions[i]).text));
    return (int)columns;
}

void region_table_print(const struct tally *tally, size_t most_rows, FILE *out) {
    const struct gpu_config *gpu = tally->run->gpu;
    size_t rows = min_u64(tally->region_count, most_rows);
    int columns = label_columns(tally, rows);
    fprintf(out, "  %-*s %8s %8s %10s", columns, "region", "passes", "launches", "elapsed");
    fputs(gpu->functional ? "  thread instructions\n"
                          : "      cycles  slots issued  memory stalls\n",
          out);
    for (size_t i = 0; i < rows; i++) {
        const struct region_record *record = &tally->regions[i]->record;
        const struct counters *counters = &record->reading.kernels;
        struct label label = label_of(tally, tally->regions[i]);
        fprintf(out, "  %s%*s %8" PRIu64 " %8" PRIu64 " %10s", label.text,
                columns - utf8_character_count(label.text), "", record->passes,
                record->reading.launches,
                scaled_text((double)record->reading.elapsed_ns / 1e9, "s").text);
        struct rates rates = rates_of(counters, gpu);
        if (gpu->functional)
            fprintf(out, " %20" PRIu64 "\n", counters->ptx_thread_insts);
        else if (counters->cycles)
            fprintf(out, " %11" PRIu64 " %12.1f%% %13.1f%%\n", counters->cycles,
                    100 * rates.issue_utilization, 100 * rates.memory_stall_ratio);
        else
            fprintf(out, " %11d %13s %14s\n", 0, "-", "-");
    }
    if (rows < tally->region_count)
        fprintf(out, "  %zu more regions are in the JSON.\n", tally->region_count - rows);
}

static void print_flow(FILE *out, const char *what, uint64_t bytes, uint64_t ns) {
    fprintf(out, "    %-22s %10s %11s\n", what, scaled_text((double)bytes, "B").text,
            scaled_text(ratio(bytes, ns) * 1e9, "B/s").text);
}

static void print_host_flows(FILE *out, const char *const names[3], uint64_t in, uint64_t other,
                             uint64_t ns) {
    const uint64_t bytes[] = {in, other, in + other};
    for (size_t i = 0; in + other && i < COUNT_OF(bytes); i++)
        print_flow(out, names[i], bytes[i], ns);
}

void region_traffic_print(const struct tally *tally, size_t most_rows, FILE *out) {
    static const char *const TRANSFERS[TRANSFER_KIND_COUNT] = {
        "copies in", "copies out", "copies within", "copies between GPUs", "fills"};
    static const char *const FILES[] = {"host: files read", "host: files written",
                                        "host: files, both"};
    static const char *const MPI[] = {"host: MPI sent", "host: MPI received", "host: MPI, both"};
    bool has_heading = false;
    for (size_t i = 0; i < min_u64(tally->region_count, most_rows); i++) {
        const struct region_tally *region = tally->regions[i];
        const struct reading *reading = &region->record.reading;
        if (!(sum_of_counts(reading->transfer_bytes, TRANSFER_KIND_COUNT) |
              reading->host_file_read_bytes | reading->host_file_written_bytes |
              reading->host_mpi_sent_bytes | reading->host_mpi_received_bytes))
            continue;
        if (!has_heading)
            fputs("\nTraffic. Rows marked host are measured on this machine, over its time outside "
                  "warpsim.\n",
                  out);
        has_heading = true;
        fputs("  ", out);
        print_plainly(out, region->record.path, SIZE_MAX);
        if (tally->process_count > 1) fprintf(out, " (process %u)", region->process);
        fputc('\n', out);
        for (unsigned kind = 0; kind < TRANSFER_KIND_COUNT; kind++)
            if (reading->transfer_bytes[kind])
                print_flow(out, TRANSFERS[kind], reading->transfer_bytes[kind],
                           reading->transfer_ns[kind]);
        print_host_flows(out, FILES, reading->host_file_read_bytes,
                         reading->host_file_written_bytes, reading->host_ns);
        print_host_flows(out, MPI, reading->host_mpi_sent_bytes, reading->host_mpi_received_bytes,
                         reading->host_ns);
    }
}
