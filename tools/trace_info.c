// `warpsim trace info`: reads traces to their end, and says what they hold.
#include <getopt.h>
#include <inttypes.h>
#include <string.h>

#include "base/config/config.h"
#include "base/plain_text.h"
#include "report/labels.h"
#include "tools/commands.h"
#include "tools/trace_gpu.h"
#include "trace/list.h"
#include "trace/packer.h"

static const char help[] = "usage: warpsim trace info TRACES\n\n"
                           "Lists the kernels of a folder, a list or one file, with their shapes "
                           "and their instructions. It reads\n"
                           "all that a replay would, so it finds the same faults.\n";

struct totals {
    uint64_t warp_insts, thread_insts, copies, copied_bytes;
    struct unknown_opcodes unknown;
};

static void print_origin(const struct trace_file *file) {
    const struct trace_header *header = &file->header;
    printf("sm_%" PRIu64 ", tracer version %" PRIu64 ", %s, %s%s", header->architecture,
           header->version, file->is_raw ? "raw" : "grouped",
           text_is_compressed(file->text) ? "xz" : "plain",
           header->has_source_lines ? ", with line numbers" : "");
    if (header->recording_version) fputs(", simulated by warpsim on the ", stdout);
    if (header->recording_version) print_plainly(stdout, header->gpu, SIZE_MAX);
    printf("\n\n%6s  %-18s %-14s %5s %7s %7s %15s %17s  %s\n", "id", "grid", "block", "regs",
           "shared", "stream", "warp insts", "thread insts", "kernel");
}

static struct label size_text(struct dim3 size) {
    struct label label;
    snprintf(label.text, sizeof label.text, "(%u,%u,%u)", size.x, size.y, size.z);
    return label;
}

static void add_kernel(struct totals *totals, const char *path, bool is_first,
                       const struct gpu_config *gpu, struct error *error) {
    struct trace_file file = {0};
    const struct trace_header *header = &file.header;
    struct block_budget budget = {0};
    struct trace_code code = {.header = header, .gpu = gpu};
    struct packer packer = {.file = &file, .code = &code, .budget = &budget, .only_counts = true};
    uint64_t warp_insts = 0, thread_insts = 0;
    if (trace_file_open(&file, path, error) &&
        (trace_code_init(&code) || error_out_of_memory(error))) {
        if (is_first) print_origin(&file);
        for (struct trace_block *block; (block = packer_next_block(&packer));
             packer_free_block(&packer, block)) {
            warp_insts += block->counts[COUNTER_INDEX(ptx_warp_insts)];
            thread_insts += block->counts[COUNTER_INDEX(ptx_thread_insts)];
            if (block->unknown) unknown_opcodes_merge(&totals->unknown, block->unknown);
        }
    }
    if (!error->kind)
        printf("%6" PRIu64 "  %-18s %-14s %5" PRIu64 " %7" PRIu64 " %7" PRIu64 " %15" PRIu64
               " %17" PRIu64 "  %s\n",
               header->id, size_text(header->grid).text, size_text(header->block).text,
               header->registers, header->shared_bytes, header->stream, warp_insts, thread_insts,
               kernel_label(header->name).text);
    totals->warp_insts += warp_insts;
    totals->thread_insts += thread_insts;
    packer_clear(&packer);
    trace_code_clear(&code);
    trace_file_close(&file);
}

static void describe(const char *traces, const struct trace_gpu *choice,
                     const struct gpu_config *gpu, struct error *error) {
    struct trace_list list = {0};
    struct totals totals = {0};
    if (trace_list_open(&list, traces, false, error)) {
        print_plainly(stdout, list.path, SIZE_MAX);
        fputs(": ", stdout);
    }
    for (struct list_entry entry; !error->kind && trace_list_next(&list, &entry);) {
        if (entry.kernel) add_kernel(&totals, entry.kernel, list.kernel_count == 1, gpu, error);
        totals.copies += !entry.kernel;
        totals.copied_bytes += entry.bytes;
    }
    if (!error->kind) {
        printf("\nKernels: %" PRIu64 "\nCopies: %" PRIu64 ", of %" PRIu64
               " bytes\nWarp instructions: %" PRIu64 "\nThread instructions: %" PRIu64
               "\nA replay's GPU: %s (%s)\n",
               list.kernel_count, totals.copies, totals.copied_bytes, totals.warp_insts,
               totals.thread_insts, choice->name, choice->reason);
        unknown_opcodes_print(&totals.unknown, "", stdout);
    }
    trace_list_close(&list);
}

int trace_info_command(int argc, char **argv) {
    static const struct option options[] = {{"help", no_argument, NULL, 'h'}, {0}};
    struct error error = {0};
    struct trace_gpu choice;
    int code = getopt_long(argc, argv, ":h", options, NULL);
    if (code == 'h') return fputs(help, stdout) == EOF;
    if (code != -1) command_bad_flag(code, argv, &error);
    const char *traces = error.kind ? NULL : command_traces(argc, argv, &error);
    struct config *config = config_new();
    const struct gpu_config *gpu;
    if (!config)
        error_out_of_memory(&error);
    else if (traces && trace_gpu_of(traces, &choice, &error) &&
             config_read_builtin(config, choice.name, &error) &&
             (gpu = config_resolve(config, &error)))
        describe(traces, &choice, gpu, &error);
    config_free(config);
    fflush(stdout);
    return error.kind ? command_fail(&error) : 0;
}
