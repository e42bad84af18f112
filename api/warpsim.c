// libwarpsim. It holds no simulator, so a program that links it runs anywhere.
#include <string.h>

#include "api/client.h"

EXPORTED const char *warpsim_status_text(warpsim_status status) {
    switch (status) {
    case WARPSIM_OK: return "ok";
    case WARPSIM_UNAVAILABLE: return "unavailable: the program is not running on warpsim";
    case WARPSIM_UNKNOWN_COUNTER: return "unknown counter: `warpsim counters` lists them";
    case WARPSIM_NOT_COUNTED: return "not counted in this mode, on this GPU, or for one SM";
    case WARPSIM_INVALID_VALUE: return "a null pointer, no such SM, or no region to end";
    case WARPSIM_BEYOND_LIMIT: return "a region's name is too long, or too many are open";
    case WARPSIM_CUDA_ERROR: return "cudaDeviceSynchronize would fail here";
    }
    return "not a status of warpsim's";
}

EXPORTED int warpsim_available(void) { return warpsim_find_service() != NULL; }

EXPORTED warpsim_status warpsim_read_many(const char *const *counters, size_t count, int sm,
                                          uint64_t *values) {
    const struct warpsim_service *service = warpsim_find_service();
    if (service) return service->read(counters, count, sm, values);
    if (values) memset(values, 0, count * sizeof *values);
    return WARPSIM_UNAVAILABLE;
}

EXPORTED warpsim_status warpsim_read_sm(const char *counter, int sm, uint64_t *value) {
    return warpsim_read_many(&counter, 1, sm, value);
}

EXPORTED warpsim_status warpsim_read(const char *counter, uint64_t *value) {
    return warpsim_read_sm(counter, WARPSIM_DEVICE, value);
}

EXPORTED const char *warpsim_counter_name(size_t index) {
    const struct warpsim_service *service = warpsim_find_service();
    const char *name, *unit, *meaning;
    return service && service->describe(index, &name, &unit, &meaning) ? name : NULL;
}

EXPORTED warpsim_status warpsim_region_begin(const char *name) {
    return warpsim_push_region(NULL, name, &(int){0});
}

EXPORTED warpsim_status warpsim_region_end(void) { return warpsim_pop_region(NULL, &(int){0}); }
