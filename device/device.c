#include <stdlib.h>

#include "base/util.h"
#include "device/state.h"

// Beyond this, the serial part of a window leaves little to gain.
enum { MOST_DEFAULT_THREADS = 8 };

static bool set_up(struct device *device, unsigned threads, struct error *error) {
    if (!simd_choose(getenv("WARPSIM_SIMD"), &device->simd, error)) return false;
    if (!threads) threads = min_u64(thread_pool_usable_cpus(), MOST_DEFAULT_THREADS);
    device->pool = thread_pool_new(min_u64(min_u64(threads, MAX_THREADS), device->gpu->sm_count));
    device->output = open_memstream(&device->output_text, &device->output_bytes);
    if (!device->pool || !device->output) return error_out_of_memory(error);
    device->memory = memory_new(device->gpu->memory_bytes, error);
    return device->memory;
}

struct device *device_new(const struct gpu_config *gpu, unsigned threads,
                          struct launch_listener listener, struct error *error) {
    struct device *device = calloc(1, sizeof *device);
    if (!device) {
        error_out_of_memory(error);
        return NULL;
    }
    *device = (struct device){.gpu = gpu, .listener = listener};
    if (set_up(device, threads, error)) return device;
    device_free(device);
    return NULL;
}

static void free_context(struct device *device) {
    while (device->modules) device_unload_module(device, device->modules);
    if (device->memory) memory_free(device->memory);
    timing_free(device->timing);
    ptx_workspace_free(&device->workspace);
    device->memory = NULL;
    device->timing = NULL;
}

void device_free(struct device *device) {
    if (!device) return;
    free_context(device);
    thread_pool_free(device->pool);
    if (device->output) fclose(device->output);
    free(device->output_text);
    free(device);
}

bool device_reset(struct device *device, struct error *error) {
    free_context(device);
    device->memory = memory_new(device->gpu->memory_bytes, error);
    return device->memory;
}

struct memory *device_memory(struct device *device) {
    return device->memory;
}

struct timing *device_timing(struct device *device) {
    if (!device->timing) device->timing = timing_new(device->gpu, device->pool, device->cycles);
    return device->timing;
}

void device_note_write(struct device *device, const void *start, size_t bytes) {
    if (!device->gpu->functional && bytes && device_timing(device))
        timing_note_write(device->timing, (const char *)start - memory_space(device->memory)->base,
                          bytes);
}

void device_flush_output(struct device *device, FILE *out) {
    fflush(device->output);
    if (!device->output_bytes) return;
    fwrite(device->output_text, 1, device->output_bytes, out);
    rewind(device->output);
}
