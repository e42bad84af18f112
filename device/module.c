// Modules, their variables, and their kernels.
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "device/state.h"

static void *allocate_zeros(struct device *device, size_t bytes, enum memory_kind kind,
                            struct error *error) {
    struct memory *memory = device->system->memory;
    char *start = memory_allocate(memory, bytes, kind, device->number, error);
    if (start)
        memory_clear(memory, start, bytes);
    else
        error_set(error, error->kind, "no room for a module's variables: %s", error_message(error));
    return start;
}

static bool place(struct module *module, void **managed, struct error *error) {
    struct ptx_program *program = module->program;
    struct memory *memory = module->device->system->memory;
    module->memory =
        allocate_zeros(module->device, ptx_program_bytes(program), MEMORY_MODULE, error);
    if (!module->memory) return false;
    size_t managed_bytes = ptx_program_managed_bytes(program);
    void *shared = *managed;
    if (managed_bytes) {
        if (!shared) shared = allocate_zeros(module->device, managed_bytes, MEMORY_MANAGED, error);
        if (!shared) return false;
        ptx_program_share_managed(program, shared, shared != *managed);
    }
    if (!ptx_program_place(program, module->memory, error)) {
        if (shared != *managed) memory_release(memory, shared);
        return false;
    }
    *managed = shared;
    return true;
}

struct module *device_link_module(struct device *device, const struct ptx_text *objects,
                                  size_t count, void **managed, struct error *error) {
    struct module *module = calloc(1, sizeof *module);
    if (!module) {
        error_out_of_memory(error);
        return NULL;
    }
    *module = (struct module){.device = device, .next = device->modules};
    device->modules = module;
    module->program = ptx_program_link(objects, count, error);
    if (module->program && place(module, managed, error)) {
        struct inspection *inspection = device->system->inspection;
        if (inspection && inspection->module_placed) inspection->module_placed(inspection, module);
        return module;
    }
    device_unload_module(device, module);
    return NULL;
}

struct module *device_load_module(struct device *device, const char *ptx, size_t ptx_bytes,
                                  const char *origin, struct error *error) {
    return device_link_module(device, &(struct ptx_text){ptx, ptx_bytes, .origin = origin}, 1,
                              &(void *){NULL}, error);
}

static void free_kernel(void *kernel) {
    ptx_kernel_free(((struct kernel *)kernel)->code);
    free(((struct kernel *)kernel)->places);
    free(kernel);
}

void device_unload_module(struct device *device, struct module *module) {
    struct module **link = &device->modules;
    while (*link != module) link = &(*link)->next;
    *link = module->next;
    struct inspection *inspection = device->system->inspection;
    if (inspection && inspection->module_goes) inspection->module_goes(inspection, module);
    tdestroy(module->kernels, free_kernel);
    if (module->memory) memory_release(device->system->memory, module->memory);
    ptx_program_free(module->program);
    free(module);
}

bool module_variable(struct module *module, const char *name, struct allocation *variable,
                     struct error *error) {
    size_t bytes;
    char *start = ptx_program_variable(module->program, name, &bytes);
    if (!start)
        return error_set(error, ERROR_NOT_FOUND, "the PTX has no variable %s in device memory",
                         name);
    *variable = (struct allocation){.kind = MEMORY_MODULE, .device = module->device->number};
    memory_find(module->device->system->memory, start, variable); // it may be managed
    variable->start = start;
    variable->bytes = bytes;
    return true;
}

const char *module_next_kernel(const struct module *module, size_t *position) {
    return module->program ? ptx_program_next_kernel(module->program, position) : NULL;
}

const char *module_kernel_at(const struct module *module, uint64_t address) {
    return ptx_program_kernel_at(module->program, address);
}

static struct kernel_attributes attributes_of(struct module *module,
                                              const struct ptx_kernel_needs *needs) {
    const struct gpu_config *gpu = &module->device->gpu;
    uint32_t registers = needs->registers;
    uint32_t threads = min_u64(MAX_THREADS_PER_BLOCK, gpu->threads_per_sm);
    while (threads > WARP_LANES && !occupancy_of(gpu, threads, registers, 0).blocks_per_sm)
        threads -= WARP_LANES;
    if (needs->max_threads) threads = min_u64(threads, needs->max_threads);
    return (struct kernel_attributes){
        .module = module,
        .ptx_architecture = needs->target,
        .parameters = needs->parameters,
        .parameter_count = needs->parameter_count,
        .parameter_bytes = needs->parameter_bytes,
        .makes_system_calls = needs->makes_system_calls,
        .registers_per_thread = registers,
        .static_shared_bytes = needs->shared_bytes,
        .local_bytes = needs->local_bytes,
        .constant_bytes = ptx_program_constant_bytes(module->program),
        .max_threads_per_block = threads,
        .max_dynamic_shared_bytes =
            gpu->shared_bytes_per_block - min_u64(gpu->shared_bytes_per_block, needs->shared_bytes),
    };
}

static int compare_kernels(const void *a, const void *b) {
    return strcmp(((const struct kernel *)a)->name, ((const struct kernel *)b)->name);
}

struct kernel *module_kernel(struct module *module, const char *name,
                             struct compiled_usage compiled, struct error *error) {
    struct kernel **known =
        tfind(&(struct kernel){.name = name}, &module->kernels, compare_kernels);
    if (known) return *known;
    const struct system *system = module->device->system;
    struct lowering_options options = {
        system->system_calls, compiled,
        .keeps_accesses_apart = system->inspection && system->inspection->keeps_accesses_apart};
    struct ptx_kernel *code =
        ptx_lower(module->program, name, &module->device->gpu, system->simd, options, error);
    if (!code) return NULL;
    const struct ptx_kernel_needs *needs = ptx_kernel_needs(code);
    struct kernel *kernel = malloc(sizeof *kernel);
    if (kernel)
        *kernel = (struct kernel){needs->name, code, .attributes = attributes_of(module, needs)};
    known = kernel ? tsearch(kernel, &module->kernels, compare_kernels) : NULL;
    if (known && *known == kernel) return kernel;
    ptx_kernel_free(code);
    free(kernel);
    if (!known) error_out_of_memory(error);
    return known ? *known : NULL; // `name` is an alias of one that was there
}

struct kernel_attributes *kernel_attributes(struct kernel *kernel) {
    return &kernel->attributes;
}
