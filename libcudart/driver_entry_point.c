// A program may ask the runtime for the driver's functions. There is no driver, so none is found.
#include "libcudart/api.h"

enum { LAST_STREAM_FLAG = 2, ENTRY_POINT_NOT_FOUND = 1 };

enum cuda_status api_driver_entry_point(struct runtime *runtime, const char *name, void **function,
                                        unsigned long long flags, int *result) {
    if (!name || !function || flags > LAST_STREAM_FLAG) return cudaErrorInvalidValue;
    runtime_warnf(runtime,
                  "cudaGetDriverEntryPoint gives NULL for %.100s, since the driver API is not "
                  "simulated; use the runtime API instead",
                  name);
    *function = NULL;
    if (result) *result = ENTRY_POINT_NOT_FOUND;
    return cudaSuccess;
}

enum cuda_status api_driver_entry_point_by_version(struct runtime *runtime, const char *name,
                                                   void **function, unsigned version,
                                                   unsigned long long flags, int *result) {
    if (version > (unsigned)runtime_version) return cudaErrorInvalidValue;
    return api_driver_entry_point(runtime, name, function, flags, result);
}
