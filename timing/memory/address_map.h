// Spreads addresses over L2 slices and DRAM channels, in any number.
#pragma once
#include "base/gpu_config.h"
#include "base/util.h"

// Divides by multiplying. It is exact while dividend times divisor is below 2^64, which holds for
// any address in units of a sector or more, and any count of sets or slices.
struct divisor {
    uint64_t value, reciprocal;
};

static inline struct divisor divisor_of(uint32_t value) {
    return (struct divisor){value, UINT64_MAX / value};
}

static inline uint64_t divide(uint64_t dividend, struct divisor by) {
    return (unsigned __int128)(dividend + 1) * by.reciprocal >> 64;
}

// Deals items out to `count` places, a round at a time. With `hashed` each round starts at another
// place, so that a stream stays balanced and a stride does not fall on one place.
static inline uint32_t deal(uint64_t item, struct divisor count, bool hashed) {
    uint64_t round = divide(item, count), place = item - round * count.value;
    if (!hashed) return place;
    uint64_t mixed = round * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    place += (mixed >> 32) * count.value >> 32;
    return min_u64(place, place - count.value);
}

// Slice n belongs to channel n % channels.
struct address_map {
    struct divisor slices, channels;
    uint32_t interleave_shift;
    bool hashed;
};

static inline struct address_map address_map_of(const struct gpu_config *gpu) {
    return (struct address_map){divisor_of(gpu->dram_channels * gpu->slices_per_channel),
                                divisor_of(gpu->dram_channels),
                                lowest_bit(gpu->dram_interleave_bytes), gpu->hashed_slices};
}

static inline uint32_t slice_of(const struct address_map *map, uint64_t address) {
    return deal(address >> map->interleave_shift, map->slices, map->hashed);
}

static inline uint32_t slice_in_channel(const struct address_map *map, uint32_t slice) {
    return divide(slice, map->channels);
}

// The address with the other slices' parts taken out.
static inline uint64_t address_in_slice(const struct address_map *map, uint64_t address) {
    return divide(address >> map->interleave_shift, map->slices) << map->interleave_shift |
           (address & low_bits(map->interleave_shift));
}
