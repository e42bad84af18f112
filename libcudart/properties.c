// The device's properties and attributes, both read from properties.def.
#include <math.h>
#include <string.h>

#include "base/config/config.h"
#include "libcudart/api.h"
#include "libcudart/identity.h"

enum { NO_ATTRIBUTE = 0, LAST_ATTRIBUTE = 147 };
// Attributes that are no field of the properties.
enum { SYNC_DOMAIN_COUNT = 126, HAS_NUMA_POOLS = 142, HAS_HOST_POOLS = 144 };

uint32_t properties_opt_in_shared_bytes(const struct gpu_config *gpu) {
    uint32_t reserved_bytes =
        (uint32_t)min_u64(gpu->shared_reserved_bytes, gpu->shared_bytes_per_sm);
    return (uint32_t)max_u64(gpu->shared_bytes_per_block,
                             gpu->shared_bytes_per_sm - reserved_bytes);
}

// An A100 can set aside 30 of its 40 MB.
uint64_t properties_persisting_l2_bytes(const struct gpu_config *gpu) {
    return gpu->compute_major >= 8 ? min_u64(gpu_totals(gpu).l2_bytes, INT32_MAX) / 4 * 3 : 0;
}

static long fp32_to_fp64_ratio(const struct gpu_config *gpu) {
    struct gpu_totals totals = gpu_totals(gpu);
    return totals.fp64_flops > 0 ? lround(totals.fp32_flops / totals.fp64_flops) : 0;
}

#define ZERO(versions, type, field, count)

enum cuda_status api_device_attribute(struct runtime *runtime, int *out, int attribute,
                                      int device) {
    const struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    if (attribute <= NO_ATTRIBUTE || attribute > LAST_ATTRIBUTE) return cudaErrorInvalidValue;
    const struct gpu_config *gpu = context->gpu;
    const int values[LAST_ATTRIBUTE + 1] = {
        [SYNC_DOMAIN_COUNT] = gpu->compute_major >= 9 ? 4 : 1,
        [HAS_NUMA_POOLS] = true,
        [HAS_HOST_POOLS] = true,
#define PROPERTY(versions, type, field, attribute, value) [attribute] = (int)(value),
#define TRIPLE(field, attribute, x, y, z) [attribute] = (x), (y), (z),
#define PAIR(field, attribute, x, y) [attribute] = (x), (y),
#include "libcudart/properties.def"
#undef PROPERTY
#undef TRIPLE
#undef PAIR
    };
    return ANSWER(out, values[attribute]);
}

#define PROPERTY(versions, type, field, attribute, value) versions(.field = (type)(value), )
#define TRIPLE(field, attribute, x, y, z) .field = {x, y, z},
#define PAIR(field, attribute, x, y) .field = {x, y},

enum cuda_status api_properties_12(struct runtime *runtime, struct cuda_properties_12 *out,
                                   int device) {
    const struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    const struct gpu_config *gpu = context->gpu;
    struct cuda_properties_12 properties = {
#define IN_12 IN_BOTH
#include "libcudart/properties.def"
#undef IN_12
    };
    snprintf(properties.name, sizeof properties.name, "%s", gpu->name);
    identity_uuid(context->number, properties.uuid);
    return ANSWER(out, properties);
}

// CUDA 11's struct is the start of CUDA 12's.
enum cuda_status api_properties_11(struct runtime *runtime, void *out, int device) {
    if (!out) return cudaErrorInvalidValue;
    struct cuda_properties_12 properties;
    enum cuda_status status = api_properties_12(runtime, &properties, device);
    if (!status)
        memcpy(out, &properties, offsetof(struct cuda_properties_12, hostRegisterSupported));
    return status;
}

enum cuda_status api_properties_13(struct runtime *runtime, struct cuda_properties_13 *out,
                                   int device) {
    const struct context *context = runtime_context_at(runtime, device);
    if (!context) return cudaErrorInvalidDevice;
    const struct gpu_config *gpu = context->gpu;
    struct cuda_properties_13 properties = {
#define IN_12(...)
#include "libcudart/properties.def"
#undef IN_12
    };
    snprintf(properties.name, sizeof properties.name, "%s", gpu->name);
    identity_uuid(context->number, properties.uuid);
    return ANSWER(out, properties);
}
