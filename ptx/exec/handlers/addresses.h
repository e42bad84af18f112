// Works out a warp's addresses, and their shape, in vector code.
#pragma once
#include "ptx/exec/handlers/lanes.h"

// Addresses this close are checked as one range.
enum { NEAR_BYTES = 8 * DEVICE_PAGE_BYTES };

// Gives the lanes that take no part the value of one that does.
ALWAYS_INLINE void fill_idle_lanes(uints values[WORD_VECTORS], uint32_t lanes, uint32_t first) {
    if (LIKELY(lanes == ALL_LANES)) return;
    EACH_VECTOR(v) values[v] = uints_select(lanes >> v * VECTOR_LANES, values[v], uints_all(first));
}

// Describes addresses that share their upper word with `first`, which is that of the first lane to
// take part. Returns whether any is misaligned.
ALWAYS_INLINE bool describe(struct memory_access *access, const struct op *op, uint32_t lanes,
                            enum access_kind kind, uints low[WORD_VECTORS], uint64_t first) {
    uint32_t bytes = op->bytes, least = first, most = least + (WARP_LANES - 1) * bytes;
    bool is_misaligned = least & (bytes - 1);
    fill_idle_lanes(low, lanes, least);
    EACH_VECTOR(v)((uints *)access->low)[v] = low[v];
    // The two regular shapes need no search for the bounds.
    if (LANES_OF_VECTORS(where_equal(low[v], least + (lane_numbers(v) << lowest_bit(bytes)))) ==
            ALL_LANES &&
        least < most) {
        access->shape = SHAPE_CONSECUTIVE;
    } else if (LANES_OF_VECTORS(where_equal(low[v], uints_all(least))) == ALL_LANES) {
        access->shape = SHAPE_UNIFORM;
        most = least;
    } else {
        access->shape = SHAPE_SCATTERED;
        least = uints_reduce(low, uints_min);
        most = uints_reduce(low, uints_max);
        is_misaligned = LANES_OF_VECTORS(where_disjoint(low[v], uints_all(bytes - 1))) != ALL_LANES;
    }
    access->lowest = first >> 32 << 32 | least;
    access->highest = first >> 32 << 32 | most;
    access->lanes = lanes;
    access->bytes = bytes;
    access->local_words = 1;
    access->kind = kind;
    return is_misaligned;
}

// For the spaces with 32-bit addresses. Returns whether any is misaligned.
ALWAYS_INLINE bool find_offsets(struct memory_access *access, const struct op *op, uint32_t lanes,
                                enum access_kind kind, const uint32_t *base, uint32_t offset) {
    uints low[WORD_VECTORS];
    EACH_VECTOR(v) low[v] = ((const uints *)base)[v] + offset;
    EACH_VECTOR(v)((uints *)access->high)[v] = uints_all(0);
    return describe(access, op, lanes, kind, low, base[lowest_bit(lanes)] + offset);
}

ALWAYS_INLINE void find_addresses(uints *low, uints *high, const struct warp *warp,
                                  const struct op *op, uint64_t offset) {
    uint32_t offset_low = offset, offset_high = offset >> 32;
    const uints *base_low = in_vectors(warp, op, 0), *base_high = in_vectors(warp, op, 1);
    EACH_VECTOR(v) {
        low[v] = base_low[v] + offset_low;
        high[v] = base_high[v] + offset_high - (uints)(low[v] < offset_low);
    }
}

// The lanes whose address, taken as a generic one, is in the window.
static inline uint32_t lanes_in_window(const struct warp *warp, const struct op *op,
                                       enum window window) {
    return LANES_WHERE((in_wide(warp, op, 0, lane) + op->immediate) >> 32 == window);
}

// Gives offsets from the start of device memory. False if they need access_check_global.
ALWAYS_INLINE bool find_global(struct memory_access *access, const struct warp *warp,
                               const struct op *op, uint32_t lanes, enum access_kind kind) {
    const struct address_space *memory = &warp->sm->grid->memory;
    uintptr_t base = (uintptr_t)memory->base;
    uint64_t offset = op->immediate - base,
             first = in_wide(warp, op, 0, lowest_bit(lanes)) + offset;
    uints low[WORD_VECTORS], high[WORD_VECTORS];
    find_addresses(low, high, warp, op, offset);
    fill_idle_lanes(high, lanes, first >> 32);
    EACH_VECTOR(v)((uints *)access->high)[v] = high[v];
    bool is_misaligned = describe(access, op, lanes, kind, low, first);
    if (UNLIKELY(LANES_OF_VECTORS(where_equal(high[v], uints_all(first >> 32))) != ALL_LANES))
        access_describe_scattered(access);
    uint64_t span_bytes = access->highest - access->lowest;
    return !is_misaligned && span_bytes <= NEAR_BYTES &&
           address_space_holds(memory, base + access->lowest, span_bytes + op->bytes);
}
