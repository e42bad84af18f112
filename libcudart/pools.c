// Memory pools: making and choosing them, and their attributes. They outlast a reset.
#include "libcudart/allocation.h"
#include "libcudart/api.h"

enum pool_attribute {
    POOL_FOLLOWS_EVENTS = 1,
    POOL_IS_OPPORTUNISTIC,
    POOL_ADDS_DEPENDENCIES,
    POOL_RELEASE_THRESHOLD,
    POOL_RESERVED,
    POOL_RESERVED_HIGH,
    POOL_USED,
    POOL_USED_HIGH,
};

static void destroy_pool(struct runtime *runtime, void *object) {
    struct memory_pool *pool = object, **link = &runtime->pools;
    while (*link != pool) link = &(*link)->next;
    *link = pool->next;
    pool_clear(&pool->pool);
}

static const struct handle_type POOL = {destroy_pool};

struct memory_pool *pools_find(struct runtime *runtime, cuda_pool handle) {
    struct memory_pool *pool = handle_find(runtime, &POOL, handle);
    return pool && !pool->is_destroyed ? pool : NULL;
}

void pools_trim(struct runtime *runtime, bool to_threshold) {
    for (struct memory_pool *pool = runtime->pools, *next; pool; pool = next) {
        next = pool->next;
        pool_settle(&pool->pool, runtime->timeline->host_ps);
        pool_trim(&pool->pool, to_threshold ? pool->release_threshold_bytes : 0);
        if (pool->is_destroyed && !pool->pool.chunks) handle_delete(runtime, pool);
    }
}

// What tells one default pool from another.
struct place {
    int type;
    struct cuda_memory_location location;
};

static enum cuda_status resolve_place(struct runtime *runtime, struct place *place) {
    bool is_managed = place->type == ALLOCATION_TYPE_MANAGED;
    if (is_managed && place->location.type == LOCATION_NONE) {
        place->location.id = INVALID_DEVICE_ID;
        return cudaSuccess;
    }
    if ((!is_managed && place->type != ALLOCATION_TYPE_PINNED) ||
        place->location.type == LOCATION_NEAREST_NODE ||
        location_resolve(runtime, &place->location))
        return cudaErrorInvalidValue;
    return cudaSuccess;
}

static struct place place_of_device(int ordinal) {
    return (struct place){ALLOCATION_TYPE_PINNED, {LOCATION_DEVICE, ordinal}};
}

static bool is_at(const struct memory_pool *pool, struct place place) {
    return pool->type == place.type && pool->location.type == place.location.type &&
           pool->location.id == place.location.id;
}

static struct memory_pool *new_pool(struct runtime *runtime, struct place place) {
    struct memory_pool *pool = handle_new(runtime, &POOL, sizeof *pool, NULL);
    if (!pool) return NULL;
    bool on_device = place.location.type == LOCATION_DEVICE;
    const struct context *context =
        on_device ? runtime_context_at(runtime, place.location.id) : runtime_context(runtime);
    enum memory_kind kind = place.type == ALLOCATION_TYPE_MANAGED ? MEMORY_MANAGED
                            : on_device                           ? MEMORY_DEVICE
                                                                  : MEMORY_PINNED;
    device_set audience = kind == MEMORY_MANAGED ? ALL_DEVICES
                          : on_device            ? context_bit(context)
                                                 : 0;
    *pool = (struct memory_pool){
        .pool = {runtime->memory, kind, context->number, audience, .max_bytes = UINT64_MAX},
        .type = place.type,
        .location = place.location,
        .follows_events = true,
        .is_opportunistic = true,
        .adds_dependencies = true,
        .next = runtime->pools,
    };
    runtime->host_can_watch |= kind != MEMORY_DEVICE;
    return runtime->pools = pool;
}

static struct memory_pool *default_pool(struct runtime *runtime, struct place place) {
    for (struct memory_pool *pool = runtime->pools; pool; pool = pool->next)
        if (pool->is_default && is_at(pool, place)) return pool;
    struct memory_pool *pool = new_pool(runtime, place);
    if (pool) pool->is_default = true;
    return pool;
}

static struct memory_pool *current_pool(struct runtime *runtime, struct place place) {
    for (struct memory_pool *pool = runtime->pools; pool; pool = pool->next)
        if (pool->is_current && is_at(pool, place)) return pool;
    return default_pool(runtime, place);
}

struct memory_pool *pools_current(struct runtime *runtime, const struct context *context) {
    return current_pool(runtime, place_of_device(context->ordinal));
}

static enum cuda_status give_pool(struct runtime *runtime, cuda_pool *handle, struct place place,
                                  struct memory_pool *(*choose)(struct runtime *, struct place)) {
    if (!handle || resolve_place(runtime, &place)) return cudaErrorInvalidValue;
    const struct memory_pool *pool = choose(runtime, place);
    return pool ? ANSWER(handle, handle_of(pool)) : cudaErrorMemoryAllocation;
}

enum cuda_status api_default_pool_at(struct runtime *runtime, cuda_pool *handle,
                                     const struct cuda_memory_location *location, int type) {
    return location ? give_pool(runtime, handle, (struct place){type, *location}, default_pool)
                    : cudaErrorInvalidValue;
}

enum cuda_status api_current_pool_at(struct runtime *runtime, cuda_pool *handle,
                                     const struct cuda_memory_location *location, int type) {
    return location ? give_pool(runtime, handle, (struct place){type, *location}, current_pool)
                    : cudaErrorInvalidValue;
}

enum cuda_status api_default_pool(struct runtime *runtime, cuda_pool *handle, int device) {
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    return give_pool(runtime, handle, place_of_device(device), default_pool);
}

enum cuda_status api_current_pool(struct runtime *runtime, cuda_pool *handle, int device) {
    return give_pool(runtime, handle, place_of_device(device), current_pool);
}

static enum cuda_status make_current(struct runtime *runtime, struct place place,
                                     cuda_pool handle) {
    const struct memory_pool *chosen = pools_find(runtime, handle);
    if (!chosen || resolve_place(runtime, &place) || !is_at(chosen, place))
        return cudaErrorInvalidValue;
    for (struct memory_pool *pool = runtime->pools; pool; pool = pool->next)
        if (is_at(pool, place)) pool->is_current = pool == chosen;
    return cudaSuccess;
}

enum cuda_status api_set_pool_at(struct runtime *runtime,
                                 const struct cuda_memory_location *location, int type,
                                 cuda_pool handle) {
    return location ? make_current(runtime, (struct place){type, *location}, handle)
                    : cudaErrorInvalidValue;
}

enum cuda_status api_set_pool(struct runtime *runtime, int device, cuda_pool handle) {
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    return make_current(runtime, place_of_device(device), handle);
}

enum cuda_status api_pool_create(struct runtime *runtime, cuda_pool *handle,
                                 const struct cuda_pool_properties *properties) {
    if (!handle || !properties) return cudaErrorInvalidValue;
    struct place place = {properties->allocType, properties->location};
    bool is_managed = place.type == ALLOCATION_TYPE_MANAGED;
    if (resolve_place(runtime, &place) || (is_managed && properties->maxSize) ||
        (properties->handleTypes && (is_managed || place.location.type == LOCATION_HOST)))
        return cudaErrorInvalidValue;
    if (properties->handleTypes || properties->usage)
        return runtime_tellf(
            runtime, ERROR_UNSUPPORTED,
            "cudaMemPoolCreate supports neither handleTypes nor usage; leave them 0");
    struct memory_pool *pool = new_pool(runtime, place);
    if (!pool) return cudaErrorMemoryAllocation;
    if (properties->maxSize)
        pool->pool.max_bytes = round_up(min_u64(properties->maxSize, INT64_MAX), DEVICE_PAGE_BYTES);
    return ANSWER(handle, handle_of(pool));
}

enum cuda_status api_pool_destroy(struct runtime *runtime, cuda_pool handle) {
    struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool || pool->is_default) return cudaErrorInvalidValue;
    pool->is_destroyed = true;
    pool->is_current = false;
    pool->release_threshold_bytes = 0;
    pool_settle(&pool->pool, runtime->timeline->host_ps);
    pool_trim(&pool->pool, 0);
    return cudaSuccess;
}

enum cuda_status api_pool_trim(struct runtime *runtime, cuda_pool handle, size_t kept_bytes) {
    struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool) return cudaErrorInvalidValue;
    pool_trim(&pool->pool, kept_bytes);
    return cudaSuccess;
}

// These give NULL for an attribute of the other type, or none.
static int *policy_of(struct memory_pool *pool, int attribute) {
    switch (attribute) {
    case POOL_FOLLOWS_EVENTS: return &pool->follows_events;
    case POOL_IS_OPPORTUNISTIC: return &pool->is_opportunistic;
    case POOL_ADDS_DEPENDENCIES: return &pool->adds_dependencies;
    default: return NULL;
    }
}

static uint64_t *figure_of(struct memory_pool *pool, int attribute) {
    switch (attribute) {
    case POOL_RELEASE_THRESHOLD: return &pool->release_threshold_bytes;
    case POOL_RESERVED: return &pool->pool.reserved.bytes;
    case POOL_RESERVED_HIGH: return &pool->pool.reserved.high_bytes;
    case POOL_USED: return &pool->pool.used.bytes;
    case POOL_USED_HIGH: return &pool->pool.used.high_bytes;
    default: return NULL;
    }
}

enum cuda_status api_pool_attribute(struct runtime *runtime, cuda_pool handle, int attribute,
                                    void *value) {
    struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool) return cudaErrorInvalidValue;
    const int *policy = policy_of(pool, attribute);
    const uint64_t *figure = figure_of(pool, attribute);
    if (policy) return ANSWER((int *)value, *policy);
    return figure ? ANSWER((uint64_t *)value, *figure) : cudaErrorInvalidValue;
}

static enum cuda_status reset_high_mark(struct gauge *gauge, const uint64_t *value) {
    if (*value) return cudaErrorInvalidValue;
    gauge->high_bytes = gauge->bytes;
    return cudaSuccess;
}

enum cuda_status api_pool_set_attribute(struct runtime *runtime, cuda_pool handle, int attribute,
                                        const void *value) {
    struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool || !value) return cudaErrorInvalidValue;
    int *policy = policy_of(pool, attribute);
    switch (attribute) {
    case POOL_RESERVED_HIGH: return reset_high_mark(&pool->pool.reserved, value);
    case POOL_USED_HIGH: return reset_high_mark(&pool->pool.used, value);
    case POOL_RELEASE_THRESHOLD:
        pool->release_threshold_bytes = *(const uint64_t *)value;
        return cudaSuccess;
    default: return ANSWER(policy, *(const int *)value != 0);
    }
}

enum cuda_status api_pool_access(struct runtime *runtime, int *flags, cuda_pool handle,
                                 const struct cuda_memory_location *location) {
    const struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool || !location) return cudaErrorInvalidValue;
    struct cuda_memory_location from = *location;
    if (location_resolve(runtime, &from)) return cudaErrorInvalidValue;
    bool reaches = from.type == LOCATION_DEVICE
                       ? pool->pool.audience & context_bit(runtime_context_at(runtime, from.id))
                       : pool->pool.kind != MEMORY_DEVICE;
    return ANSWER(flags, reaches ? PROTECTION_READ_WRITE : PROTECTION_NONE);
}

static enum cuda_status apply_access(struct runtime *runtime, const struct pool *pool,
                                     struct cuda_memory_access access, device_set *audience) {
    if (access.location.type != LOCATION_DEVICE) return cudaErrorInvalidValue;
    const struct context *context = runtime_context_at(runtime, access.location.id);
    if (!context) return cudaErrorInvalidDevice;
    if (access.flags == PROTECTION_READ_WRITE) {
        *audience |= context_bit(context);
        return cudaSuccess;
    }
    if (access.flags != PROTECTION_NONE || pool->kind == MEMORY_MANAGED)
        return cudaErrorInvalidValue;
    if (pool->kind == MEMORY_DEVICE && pool->device == context->number)
        return cudaErrorInvalidDevice;
    *audience &= ~context_bit(context);
    return cudaSuccess;
}

enum cuda_status api_pool_set_access(struct runtime *runtime, cuda_pool handle,
                                     const struct cuda_memory_access *list, size_t count) {
    struct memory_pool *pool = pools_find(runtime, handle);
    if (!pool || (count && !list)) return cudaErrorInvalidValue;
    device_set audience = pool->pool.audience;
    for (size_t i = 0; i < count; i++) {
        enum cuda_status status = apply_access(runtime, &pool->pool, list[i], &audience);
        if (status) return status;
    }
    pool_set_audience(&pool->pool, audience);
    return cudaSuccess;
}
