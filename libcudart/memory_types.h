// The runtime API's types for pools, pinned and managed memory, and sharing between processes.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef uintptr_t cuda_pool;

enum { LOCATION_NONE, LOCATION_DEVICE, LOCATION_HOST, LOCATION_NUMA_NODE, LOCATION_NEAREST_NODE };
enum { CPU_DEVICE_ID = -1, INVALID_DEVICE_ID = -2 };
enum { ALLOCATION_TYPE_PINNED = 1, ALLOCATION_TYPE_MANAGED = 2 };
enum { PROTECTION_NONE = 0, PROTECTION_READ_WRITE = 3 };
enum { HOST_PORTABLE = 1, HOST_MAPPED = 2, HOST_WRITE_COMBINED = 4 };
enum { ATTACH_GLOBAL = 1, ATTACH_HOST = 2, ATTACH_SINGLE = 4 };

struct cuda_memory_location {
    int type, id;
};

struct cuda_memory_access {
    struct cuda_memory_location location;
    int flags;
};

struct cuda_pool_properties {
    int allocType, handleTypes;
    struct cuda_memory_location location;
    void *win32SecurityAttributes;
    size_t maxSize;
    unsigned short usage;
    unsigned char reserved[54];
};

// Of memory or of an event.
struct cuda_ipc_handle {
    char reserved[64];
};
