// Checks an access lane by lane, where one check for the warp has not settled it. Only this way
// reaches registered host memory, whose offsets from the start of device memory may wrap round.
#include <inttypes.h>

#include "ptx/exec/warp.h"

void access_describe_scattered(struct memory_access *access) {
    uint64_t first = access_address(access, lowest_bit(access->lanes));
    access->shape = SHAPE_SCATTERED;
    access->lowest = access->highest = first;
    EACH_BIT (lane, ~access->lanes) access_set_address(access, lane, first);
    EACH_BIT (lane, access->lanes) {
        access->lowest = min_u64(access->lowest, access_address(access, lane));
        access->highest = max_u64(access->highest, access_address(access, lane));
    }
}

static bool is_reachable(const struct address_space *memory, uint64_t address, size_t bytes,
                         bool writes) {
    if (address_space_holds(memory, address, bytes)) return true;
    const struct host_range *range = address_space_host_range(memory, address, bytes);
    return range && !(writes && range->read_only);
}

char *warp_locate(const struct warp *warp, unsigned lane, uint64_t address, size_t bytes,
                  bool writes) {
    const struct ptx_grid *grid = warp->sm->grid;
    uint32_t offset = address;
    uint64_t end = (uint64_t)offset + bytes;
    switch (address >> 32) {
    case WINDOW_SHARED: return end <= warp->sm->shared_bytes ? warp->shared + offset : NULL;
    case WINDOW_LOCAL:
        return end <= grid->local_bytes ? warp->local + (size_t)lane * grid->local_bytes + offset
                                        : NULL;
    case WINDOW_PARAM:
        return end <= grid->launch.kernel->needs.parameter_bytes && !writes
                   ? grid->parameters + offset
                   : NULL;
    default:
        return is_reachable(&grid->memory, address, bytes, writes)
                   ? grid->memory.base + (address - (uintptr_t)grid->memory.base)
                   : NULL;
    }
}

void access_hide_host_addresses(const struct warp *warp, struct memory_access *access) {
    const struct ptx_grid *grid = warp->sm->grid;
    if (!grid->is_timed || !access->lanes || access->highest < grid->memory.size_bytes) return;
    EACH_BIT (lane, access->lanes) {
        uint64_t address = access_address(access, lane) + (uintptr_t)grid->memory.base;
        const struct host_range *range = address_space_host_range(&grid->memory, address, 1);
        if (range) access_set_address(access, lane, host_range_offset(range, address));
    }
    access_describe_scattered(access);
}

static const char *verb(const struct memory_access *access) {
    return access->kind == ACCESS_LOAD ? "load" : access->kind == ACCESS_STORE ? "store" : "atomic";
}

static bool check_alignment(struct warp *warp, const struct op *op, struct memory_access *access,
                            unsigned lane, const char *space, uint64_t address) {
    if (address % op->bytes == 0) return true;
    access->lanes = 0;
    return warp_fault(warp, op, lane, ERROR_MISALIGNED_ADDRESS,
                      "misaligned address: a %u-byte %s at %s address 0x%" PRIx64
                      ", which is not a multiple of %u",
                      op->bytes, verb(access), space, address, op->bytes);
}

bool access_check_window(struct warp *warp, const struct op *op, struct memory_access *access,
                         const char *space, uint64_t limit_bytes) {
    EACH_BIT (lane, access->lanes) {
        uint64_t address = access_address(access, lane);
        if (address + op->bytes > limit_bytes) {
            access->lanes = 0;
            return warp_fault(warp, op, lane, ERROR_ILLEGAL_ADDRESS,
                              "illegal address: a %u-byte %s at %s address 0x%" PRIx64
                              ", beyond the %" PRIu64 " bytes that it may use",
                              op->bytes, verb(access), space, address, limit_bytes);
        }
        if (!check_alignment(warp, op, access, lane, space, address)) return false;
    }
    return true;
}

bool access_check_global(struct warp *warp, const struct op *op, struct memory_access *access,
                         const uint32_t *sizes) {
    const struct address_space *memory = &warp->sm->grid->memory;
    EACH_BIT (lane, access->lanes) {
        uint64_t address = access_address(access, lane) + (uintptr_t)memory->base;
        uint32_t bytes = sizes ? sizes[lane] : op->bytes;
        if (!is_reachable(memory, address, bytes, access->kind != ACCESS_LOAD)) {
            access->lanes = 0;
            return warp_fault(
                warp, op, lane, ERROR_ILLEGAL_ADDRESS,
                "illegal address: a %u-byte %s at 0x%" PRIx64 ", which is %s", op->bytes,
                verb(access), address,
                is_reachable(memory, address, bytes, false)
                    ? "registered as read-only"
                    : "not in device memory. Check the "
                      "index, and that the pointer came from cudaMalloc and was not freed");
        }
        if (!check_alignment(warp, op, access, lane, "global", address)) return false;
    }
    return true;
}
