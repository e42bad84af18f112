// The links between devices, and to the host. Every pair can be peers, and all atomics work.
#include "libcudart/allocation.h"
#include "libcudart/api.h"

enum link_attribute {
    LINK_PERFORMANCE_RANK = 1,
    LINK_HAS_ACCESS,
    LINK_HAS_ATOMICS,
    LINK_HAS_ARRAYS,
    LINK_HAS_ONLY_SOME_ATOMICS,
};

enum { LAST_ATOMIC_OPERATION = 12 };
// Signed, unsigned, as a reduction, and on scalars of 32 and 64 bits.
enum { ATOMIC_CAPABILITIES = 0x1f };

static bool are_two_devices(struct runtime *runtime, int device, int peer) {
    return device != peer && runtime_context_at(runtime, device) &&
           runtime_context_at(runtime, peer);
}

enum cuda_status api_can_access_peer(struct runtime *runtime, int *can, int device, int peer) {
    if (!runtime_context_at(runtime, device) || !runtime_context_at(runtime, peer))
        return cudaErrorInvalidDevice;
    return ANSWER(can, device != peer);
}

static bool has_access(struct runtime *runtime, const struct context *context,
                       const struct context *owner) {
    return memory_peers(runtime->memory, owner->number) & context_bit(context);
}

static void set_access(struct runtime *runtime, const struct context *context,
                       const struct context *owner, bool is_enabled) {
    device_set others = memory_peers(runtime->memory, owner->number) & ~context_bit(context);
    memory_set_peers(runtime->memory, owner->number,
                     others | (is_enabled ? context_bit(context) : 0));
}

enum cuda_status api_enable_peer(struct runtime *runtime, int peer, unsigned flags) {
    const struct context *context = runtime_context(runtime);
    if (!are_two_devices(runtime, context->ordinal, peer)) return cudaErrorInvalidDevice;
    if (flags) return cudaErrorInvalidValue;
    const struct context *owner = runtime_context_at(runtime, peer);
    if (has_access(runtime, context, owner)) return cudaErrorPeerAccessAlreadyEnabled;
    set_access(runtime, context, owner, true);
    return cudaSuccess;
}

// Kernels that were launched with the access finish with it.
enum cuda_status api_disable_peer(struct runtime *runtime, int peer) {
    struct context *context = runtime_context(runtime);
    const struct context *owner = runtime_context_at(runtime, peer);
    if (!owner) return cudaErrorInvalidDevice;
    if (!has_access(runtime, context, owner)) return cudaErrorPeerAccessNotEnabled;
    enum cuda_status status = runtime_wait_for_device(runtime, context);
    set_access(runtime, context, owner, false);
    return status;
}

void peers_disconnect(struct runtime *runtime, const struct context *context) {
    memory_set_peers(runtime->memory, context->number, 0);
    for (int i = 0; i < runtime->context_count; i++)
        set_access(runtime, context, &runtime->contexts[i], false);
}

enum cuda_status api_link_attribute(struct runtime *runtime, int *value, int attribute, int from,
                                    int to) {
    if (!are_two_devices(runtime, from, to)) return cudaErrorInvalidDevice;
    switch (attribute) {
    case LINK_HAS_ACCESS:
    case LINK_HAS_ATOMICS:
    case LINK_HAS_ARRAYS: return ANSWER(value, true);
    case LINK_PERFORMANCE_RANK:
    case LINK_HAS_ONLY_SOME_ATOMICS: return ANSWER(value, 0);
    default: return cudaErrorInvalidValue;
    }
}

enum cuda_status api_host_atomics(struct runtime *runtime, unsigned *capabilities,
                                  const unsigned *operations, unsigned count, int device) {
    if (!runtime_context_at(runtime, device)) return cudaErrorInvalidDevice;
    if (!capabilities || !operations || !count) return cudaErrorInvalidValue;
    for (unsigned i = 0; i < count; i++) {
        if (operations[i] > LAST_ATOMIC_OPERATION) return cudaErrorInvalidValue;
        capabilities[i] = ATOMIC_CAPABILITIES;
    }
    return cudaSuccess;
}

enum cuda_status api_peer_atomics(struct runtime *runtime, unsigned *capabilities,
                                  const unsigned *operations, unsigned count, int from, int to) {
    if (!are_two_devices(runtime, from, to)) return cudaErrorInvalidDevice;
    return api_host_atomics(runtime, capabilities, operations, count, from);
}
