// `warpsim config`: lists the built-in GPUs, or prints a resolved config that is itself a valid
// file.
#include <stdlib.h>
#include <string.h>

#include "tools/commands.h"
#include "tools/gpu_flags.h"

enum { HELP_COLUMN = 42 };

static const char usage[] =
    "usage: warpsim config [--gpu NAME] [--config FILE]... [--set NAME=VALUE]...\n"
    "\n"
    "With no flags, lists the built-in GPUs. Otherwise prints every option with its value and\n"
    "help, and the totals that follow. That output is itself a valid config file.\n"
    "\n" GPU_FLAG_HELP;

static double kilobytes(uint64_t bytes) { return (double)bytes / 1024; }

static bool list_gpu(const char *name, struct error *error) {
    struct config *config = config_new();
    if (!config) return error_out_of_memory(error);
    const struct gpu_config *gpu =
        config_read_builtin(config, name, error) ? config_resolve(config, error) : NULL;
    if (gpu) {
        struct gpu_totals totals = gpu_totals(gpu);
        printf("%-8s %5u.%u %4u %6g %6g %6g %10.0f %13.1f%s\n", name, gpu->compute_major,
               gpu->compute_minor, gpu->sm_count, gpu->core_mhz, kilobytes(totals.l1_bytes),
               kilobytes(totals.l2_bytes) / 1024, totals.dram_bytes_per_second / 1e9,
               totals.fp32_flops / 1e12, strcmp(name, CONFIG_DEFAULT_GPU) ? "" : "  (default)");
    }
    config_free(config);
    return gpu;
}

static bool list_gpus(struct error *error) {
    printf("%-8s %7s %4s %6s %6s %6s %10s %13s\n", "GPU", "compute", "SMs", "MHz", "L1 KB", "L2 MB",
           "DRAM GB/s", "FP32 TFLOP/s");
    for (size_t i = 0; i < config_builtin_count(); i++)
        if (!list_gpu(config_builtin_name(i), error)) return false;
    puts("\n`warpsim config --gpu NAME` prints every option of one, and `warpsim config --config "
         "FILE` of a file.");
    return true;
}

static void print_shape(const struct cache_config *cache) {
    if (cache->size_bytes)
        printf("%u sets x %u ways x %u bytes", cache->size_bytes / cache->ways / cache->line_bytes,
               cache->ways, cache->line_bytes);
    else
        fputs("off", stdout);
}

static void print_totals(const struct gpu_config *gpu) {
    struct gpu_totals totals = gpu_totals(gpu);
    printf("# %s\n#\n# SMs     %u\n", gpu->name, gpu->sm_count);
    printf("# L1      %s%g KB in each SM (", gpu->unified_bytes ? "up to " : "",
           kilobytes(totals.l1_bytes));
    print_shape(&gpu->l1);
    printf("%s)\n# L2      %g KB (%u slices, each ", gpu->unified_bytes ? ", less a carve-out" : "",
           kilobytes(totals.l2_bytes), gpu->dram_channels * gpu->slices_per_channel);
    print_shape(&gpu->l2);
    printf("), peak %.0f GB/s\n", totals.l2_bytes_per_second / 1e9);
    printf("# DRAM    %u bits, peak %.0f GB/s\n", gpu->dram_channels * gpu->dram_bus_bytes * 8,
           totals.dram_bytes_per_second / 1e9);
    printf("# FP32    peak %.4g TFLOP/s\n", totals.fp32_flops / 1e12);
    printf("# FP64    peak %.4g TFLOP/s\n", totals.fp64_flops / 1e12);
    if (gpu->pipes[UNIT_TENSOR])
        printf("# Tensor  peak %.4g TFLOP/s\n", totals.tensor_flops / 1e12);
}

static void print_entry(const struct config_entry *entry) {
    if (entry->heading) printf("\n## %s\n", entry->heading);
    const char *quote = strchr(entry->text, ' ') ? "\"" : "";
    int width = printf("-%s %s%s%s", entry->name, quote, entry->text, quote);
    printf("%*s # ", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "");
    if (*entry->unit) printf("[%s] ", entry->unit);
    puts(entry->help);
}

static bool print_config(struct gpu_flags *flags, struct error *error) {
    struct config *config = gpu_flags_load(flags, error);
    const struct gpu_config *gpu = config ? config_resolve(config, error) : NULL;
    if (gpu) {
        print_totals(gpu);
        for (size_t i = 0; i < config_entry_count(config); i++) {
            struct config_entry entry = config_entry(config, i);
            print_entry(&entry);
        }
        if (config_ignored_count(config)) puts("\n## Accepted and ignored: these have no effect");
        for (size_t i = 0; i < config_ignored_count(config); i++)
            printf("# -%s\n", config_ignored_name(config, i));
    }
    config_free(config);
    return gpu;
}

static bool parse_flags(int argc, char **argv, struct gpu_flags *flags, bool *help,
                        struct error *error) {
    static const struct option options[] = {
        GPU_FLAG_OPTIONS, {"help", no_argument, NULL, 'h'}, {0}};
    for (int code; (code = getopt_long(argc, argv, ":h", options, NULL)) != -1;) {
        if (code == '?' || code == ':') return command_bad_flag(code, argv, error);
        if (code == 'h')
            *help = true;
        else if (!gpu_flags_add(flags, code, optarg, error))
            return false;
    }
    return optind == argc ||
           error_set(error, ERROR_INVALID_VALUE, "'%s' needs --gpu, --config or --set before it",
                     argv[optind]);
}

int config_command(int argc, char **argv) {
    struct error error = {0};
    struct gpu_flags flags = {0};
    bool help = false;
    bool ok = parse_flags(argc, argv, &flags, &help, &error);
    if (ok && help)
        fputs(usage, stdout);
    else if (ok)
        ok = flags.count ? print_config(&flags, &error) : list_gpus(&error);
    gpu_flags_free(&flags);
    return ok ? EXIT_SUCCESS : command_fail(&error);
}
