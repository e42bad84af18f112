// The file's config is made into a GPU again, so that rates come from the code that a run uses.
#include "view/stats_part.h"

#include <stdlib.h>
#include <string.h>

#include "base/config/config.h"
#include "report/coverage.h"
#include "report/json_figures.h"

static bool set_option(struct config *config, const char *name, const json_t *value,
                       struct error *error) {
    json_t *setting = json_is_string(value) ? json_sprintf("%s=%s", name, json_string_value(value))
                      : json_is_boolean(value)
                          ? json_sprintf("%s=%d", name, json_is_true(value))
                          : json_sprintf("%s=%.17g", name, json_number_value(value));
    bool is_set = setting ? config_set(config, json_string_value(setting), error)
                          : error_out_of_memory(error);
    json_decref(setting);
    return is_set;
}

static void note_policies(const struct stats_file *file, struct gpu_config *gpu) {
    const char *name, *paths = text_at(json_object_get(file->root, "config"), "policy");
    const json_t *definition;
    size_t index;
    if (paths) snprintf(gpu->policy_paths, sizeof gpu->policy_paths, "%s", paths);
    json_object_foreach(json_object_get(file->root, "definitions"), name, definition) {
        if (is_name_of_plugin_item(name) &&
            counter_adopt(&(struct warpsim_counter){.name = name}, &index))
            gpu->policy_counters |= 1U << (index - COUNTER_INDEX(of_policies));
    }
}

// Plug-ins are not loaded: results must open without them, and must never run code.
static bool read_gpu(const struct stats_file *file, struct config *config, struct gpu_config *gpu,
                     struct error *error) {
    struct error cause = {0};
    const char *name;
    json_t *value;
    json_object_foreach(json_object_get(file->root, "config"), name, value) {
        bool is_of_plugin = strcmp(name, "policy") == 0 || is_name_of_plugin_item(name);
        if (!is_of_plugin && !set_option(config, name, value, &cause)) break;
    }
    if (!cause.kind) config_set(config, "policy=" NO_POLICY, &cause);
    const struct gpu_config *resolved = cause.kind ? NULL : config_resolve(config, &cause);
    if (resolved) {
        *gpu = *resolved;
        note_policies(file, gpu);
    } else {
        error_set(error, ERROR_IO, "%s has a config that this warpsim cannot use: %s", file->path,
                  error_message(&cause));
    }
    error_clear(&cause);
    return resolved;
}

static bool includes(const json_t *processes, json_int_t process) {
    size_t index;
    const json_t *number;
    json_array_foreach(processes, index, number) {
        if (json_integer_value(number) == process) return true;
    }
    return !processes;
}

static void add_sum(struct stats_sum *total, const struct stats_sum *more) {
    total->launch_count += more->launch_count;
    total->overlap_cycles = (int64_t)((uint64_t)total->overlap_cycles + more->overlap_cycles);
    counters_add(&total->counters, &more->counters);
}

static int by_kernel(const void *left, const void *right) {
    const struct stats_sum *a = left, *b = right;
    return a->timed != b->timed ? b->timed - a->timed : strcmp(a->symbol, b->symbol);
}

static int by_importance(const void *left, const void *right) {
    const struct stats_sum *a = left, *b = right;
    size_t weight = a->timed ? COUNTER_INDEX(cycles) : COUNTER_INDEX(ptx_warp_insts);
    uint64_t of_a = counter_value(&a->counters, weight), of_b = counter_value(&b->counters, weight);
    return a->timed != b->timed || of_a == of_b ? by_kernel(a, b) : of_a < of_b ? 1 : -1;
}

// `kernels` has room for all the file's sums. Gives how many it then holds.
static size_t sum_kernels(const struct stats_file *file, const json_t *processes,
                          struct stats_sum *kernels) {
    size_t chosen = 0, count = 0;
    for (size_t i = 0; i < file->sum_count; i++)
        if (includes(processes, file->sums[i]->process)) kernels[chosen++] = *file->sums[i];
    qsort(kernels, chosen, sizeof *kernels, by_kernel);
    for (size_t i = 0; i < chosen; i++)
        if (count && by_kernel(&kernels[count - 1], &kernels[i]) == 0)
            add_sum(&kernels[count - 1], &kernels[i]);
        else
            kernels[count++] = kernels[i];
    qsort(kernels, count, sizeof *kernels, by_importance);
    return count;
}

static json_t *with_figures(json_t *owner, const struct gpu_config *gpu,
                            const struct stats_sum *sum) {
    json_put(&owner, "launches", json_count(sum->launch_count));
    json_put_measurements(&owner, gpu, &sum->counters, sum->timed);
    if (sum->timed) json_put_slots(&owner, &sum->counters);
    return owner;
}

static json_t *total_value(const struct gpu_config *gpu, const struct stats_sum *kernels,
                           size_t count, bool timed) {
    struct stats_sum total = {.timed = timed};
    for (size_t i = 0; i < count; i++)
        if (kernels[i].timed == timed) add_sum(&total, &kernels[i]);
    counters_remove_overlap(&total.counters, gpu, total.overlap_cycles);
    return with_figures(json_pack("{ss}", "covers", json_total_covers(gpu, timed)), gpu, &total);
}

static json_t *sum_of_regions(const struct gpu_config *gpu, const json_t *regions) {
    const json_t *region = json_array_get(regions, 0);
    struct region_tally sum = {
        integer_at(region, "process"),
        {.path = text_at(region, "path"), .depth = integer_at(region, "depth")}};
    json_t *name = json_incref(json_object_get(region, "name"));
    size_t index;
    json_array_foreach(regions, index, region) {
        const json_t *host = json_object_get(region, "host");
        sum.record.passes += integer_at(region, "passes");
        sum.record.unmeasured.files |= !json_object_get(host, "host_file_read_bytes");
        sum.record.unmeasured.mpi |= !json_object_get(host, "host_mpi_sent_bytes");
        for (size_t i = 0; i < READING_COUNT; i++)
            ((uint64_t *)&sum.record.reading)[i] +=
                integer_at(counter_is_of_host(i) ? host : json_object_get(region, "counters"),
                           counter_info(i)->name);
    }
    json_t *value = json_region(gpu, &sum);
    json_put(&value, "name", name);
    return value;
}

static json_t *regions_value(const struct stats_file *file, const json_t *processes,
                             const struct gpu_config *gpu) {
    json_t *by_path = json_object(), *sums = json_array(), *item;
    size_t index;
    const char *path;
    json_array_foreach(json_object_get(file->root, "regions"), index, item) {
        if (includes(processes, integer_at(item, "process")))
            json_push_under(&by_path, text_at(item, "path"), json_incref(item));
    }
    json_object_foreach(by_path, path, item) json_push(&sums, sum_of_regions(gpu, item));
    if (!by_path) json_push(&sums, NULL);
    json_decref(by_path);
    return sums;
}

static json_t *part_value(const struct stats_file *file, const json_t *processes,
                          const struct gpu_config *gpu) {
    struct stats_sum *kernels = calloc(file->sum_count + 1, sizeof *kernels);
    if (!kernels) return NULL;
    size_t count = sum_kernels(file, processes, kernels);
    json_t *list = json_array();
    for (const struct stats_sum *kernel = kernels; kernel < kernels + count; kernel++) {
        json_t *names = json_pack("{sssoss}", "kernel", kernel->symbol, "name",
                                  json_text(kernel->name), "mode", mode_name(kernel->timed));
        json_push(&list, with_figures(names, gpu, kernel));
    }
    json_t *part =
        json_pack("{sososo}", "kernels", list, "regions", regions_value(file, processes, gpu),
                  "total", total_value(gpu, kernels, count, !gpu->functional));
    if (times_a_selection(gpu))
        json_put(&part, "untimed_total", total_value(gpu, kernels, count, false));
    free(kernels);
    return part;
}

json_t *stats_part(const struct stats_file *file, const json_t *processes, struct error *error) {
    struct config *config = config_new();
    struct gpu_config gpu;
    bool has_gpu = config && read_gpu(file, config, &gpu, error);
    json_t *part = has_gpu ? part_value(file, processes, &gpu) : NULL;
    if (!part && (has_gpu || !config)) error_out_of_memory(error);
    config_free(config);
    return part;
}
