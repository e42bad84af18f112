// cudaHostRegister: memory of the program's own, which kernels then reach at its host address.
#include <stdlib.h>

#include "libcudart/allocation.h"
#include "libcudart/api.h"

enum { REGISTER_IO_MEMORY = 4, REGISTER_READ_ONLY = 8 };

// A kernel would crash the process on anything else.
static bool process_may_use(struct host_meter *meter, uintptr_t first, uintptr_t end, bool writes) {
    struct host_sample before = host_meter_read(meter);
    FILE *maps = fopen("/proc/self/maps", "re");
    char *line = NULL, *rest;
    size_t capacity = 0;
    while (maps && first < end && getline(&line, &capacity, maps) > 0) {
        uintptr_t low = strtoul(line, &rest, 16), high = strtoul(rest + 1, &rest, 16);
        if (low <= first && first < high && rest[1] == 'r' && (rest[2] == 'w' || !writes))
            first = high;
    }
    free(line);
    if (maps) fclose(maps);
    host_meter_disown_files(meter, before);
    return first >= end;
}

// Whether the process has the range, and not as a part of the devices' addresses.
static bool is_programs_own(struct runtime *runtime, char *start, size_t bytes, bool writes) {
    const struct address_space *space = memory_space(runtime->memory, 0);
    uintptr_t first = (uintptr_t)start, base = (uintptr_t)space->base, end;
    return !__builtin_add_overflow(first, bytes, &end) &&
           (end <= base || first >= base + space->size_bytes) &&
           process_may_use(&runtime->meter, first, end, writes);
}

enum cuda_status api_register_host(struct runtime *runtime, void *start, size_t bytes,
                                   unsigned flags) {
    unsigned kept_flags = HOST_PORTABLE | HOST_MAPPED;
    if (!start || !bytes || flags & ~(kept_flags | REGISTER_IO_MEMORY | REGISTER_READ_ONLY) ||
        !is_programs_own(runtime, start, bytes, !(flags & REGISTER_READ_ONLY)))
        return cudaErrorInvalidValue;
    if (memory_overlaps_registered(runtime->memory, start, bytes))
        return cudaErrorHostMemoryAlreadyRegistered;
    struct allocation range = {start,
                               bytes,
                               MEMORY_PINNED,
                               runtime_context(runtime)->number,
                               ORIGIN_REGISTERED,
                               .flags = flags & kept_flags};
    runtime->host_can_watch = true;
    return memory_register(runtime->memory, &range, flags & REGISTER_READ_ONLY)
               ? cudaSuccess
               : cudaErrorMemoryAllocation;
}

static enum cuda_status check_registered(struct runtime *runtime, const void *start) {
    struct allocation found;
    if (!start) return cudaErrorInvalidValue;
    if (!memory_find(runtime->memory, start, &found)) return cudaErrorHostMemoryNotRegistered;
    return found.origin == ORIGIN_REGISTERED && found.start == start ? cudaSuccess
                                                                     : cudaErrorInvalidValue;
}

enum cuda_status api_unregister_host(struct runtime *runtime, void *start) {
    enum cuda_status status = check_registered(runtime, start);
    if (!status) status = allocation_wait_for(runtime, ALL_DEVICES);
    if (!status) status = check_registered(runtime, start);
    if (!status) memory_unregister(runtime->memory, start);
    return status;
}
