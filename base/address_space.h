// What kernels may touch: one reserved range of the process, mapped in large pages as on a GPU.
#pragma once
#include <stdbool.h>
#include <stdint.h>

enum { DEVICE_PAGE_SHIFT = 21, DEVICE_PAGE_BYTES = 1 << DEVICE_PAGE_SHIFT };

// A device address is a real one. The timing model sees only its offset from `base`, which is the
// same in every run.
struct address_space {
    char *base;            // aligned to 4 GiB
    uint64_t size_bytes;   // a multiple of 4 GiB, at most 1 TiB
    const uint8_t *mapped; // for each page, whether it can be read and written
};

// Whether [address, address + bytes) is mapped. `bytes` is at least 1.
static inline bool address_space_holds(const struct address_space *space, uint64_t address,
                                       uint64_t bytes) {
    uint64_t offset = address - (uintptr_t)space->base;
    if (offset >= space->size_bytes || bytes > space->size_bytes - offset) return false;
    uint64_t last_page = (offset + bytes - 1) >> DEVICE_PAGE_SHIFT;
    for (uint64_t page = offset >> DEVICE_PAGE_SHIFT; page <= last_page; page++)
        if (!space->mapped[page]) return false;
    return true;
}
