// The launch attributes of kernel nodes.
#include <string.h>

#include "libcudart/api.h"
#include "libcudart/graphs/graph.h"

static struct node *find_kernel_node(struct runtime *runtime, cuda_node handle) {
    struct node *node = node_find(runtime, handle);
    return node && node->operation->type == NODE_KERNEL ? node : NULL;
}

// NULL for an attribute that nodes do not have.
static void *attribute_of(struct node_attributes *attributes, enum cuda_launch_attribute_id id,
                          size_t *bytes) {
    switch (id) {
    case ATTRIBUTE_COOPERATIVE: return ATTRIBUTE_FIELD(attributes->cooperative, bytes);
    case ATTRIBUTE_CLUSTER_SIZE: return ATTRIBUTE_FIELD(attributes->cluster_size, bytes);
    case ATTRIBUTE_CLUSTER_SCHEDULING:
        return ATTRIBUTE_FIELD(attributes->cluster_scheduling, bytes);
    case ATTRIBUTE_PREFERRED_CARVEOUT: return ATTRIBUTE_FIELD(attributes->carveout, bytes);
    default: return common_attribute_of(&attributes->common, id, bytes);
    }
}

enum cuda_status api_node_attribute(struct runtime *runtime, cuda_node handle,
                                    enum cuda_launch_attribute_id id, void *value) {
    struct node *node = find_kernel_node(runtime, handle);
    if (!node || !value) return cudaErrorInvalidValue;
    if (id == ATTRIBUTE_UPDATABLE_NODE) {
        cuda_device_node device_node = node->attributes.device_node;
        *(struct cuda_updatable_value *)value =
            (struct cuda_updatable_value){device_node != 0, device_node};
        return cudaSuccess;
    }
    size_t bytes;
    const void *field = attribute_of(&node->attributes, id, &bytes);
    if (!field) return cudaErrorInvalidValue;
    memcpy(value, field, bytes);
    return cudaSuccess;
}

enum cuda_status api_node_set_attribute(struct runtime *runtime, cuda_node handle,
                                        enum cuda_launch_attribute_id id, void *value) {
    struct node *node = find_kernel_node(runtime, handle);
    if (!node || !value) return cudaErrorInvalidValue;
    if (id == ATTRIBUTE_UPDATABLE_NODE) return node_set_updatable(runtime, node, value);
    struct node_attributes changed = node->attributes;
    size_t bytes;
    void *field = attribute_of(&changed, id, &bytes);
    if (!field) return cudaErrorInvalidValue;
    memcpy(field, value, bytes);
    if ((changed.cluster_size[0] | changed.cluster_size[1] | changed.cluster_size[2]) > 1)
        return runtime_tellf(runtime, ERROR_UNSUPPORTED,
                             "a node with a cluster of blocks is not supported");
    node->attributes = changed;
    return cudaSuccess;
}

enum cuda_status api_node_copy_attributes(struct runtime *runtime, cuda_node to_handle,
                                          cuda_node from_handle) {
    struct node *to = find_kernel_node(runtime, to_handle),
                *from = find_kernel_node(runtime, from_handle);
    if (!to || !from || to->attributes.device_node || from->attributes.device_node)
        return cudaErrorInvalidValue;
    if (to->operation->context != from->operation->context) return cudaErrorDeviceUninitialized;
    to->attributes = from->attributes;
    return cudaSuccess;
}
