// Spreads addresses over L2 slices and DRAM channels, in any number.
#pragma once
#include "base/gpu_config.h"
#include "base/util.h"

// Deals items out to `count` places, a round at a time. With `hashed` each round starts at another
// place, so that a stream stays balanced and a stride does not fall on one place.
static inline uint32_t deal(uint64_t item, uint32_t count, bool hashed) {
    uint32_t place = item % count;
    if (!hashed) return place;
    uint64_t mixed = item / count * UINT64_C(0x9e3779b97f4a7c15);
    mixed = (mixed ^ mixed >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    place += (mixed >> 32) * count >> 32;
    return place < count ? place : place - count;
}

// Slice n belongs to channel n % channels.
struct address_map {
    uint32_t slices, channels, interleave_shift;
    bool hashed;
};

static inline struct address_map address_map_of(const struct gpu_config *gpu) {
    return (struct address_map){gpu->dram_channels * gpu->slices_per_channel, gpu->dram_channels,
                                lowest_bit(gpu->dram_interleave_bytes), gpu->hashed_slices};
}

static inline uint32_t slice_of(const struct address_map *map, uint64_t address) {
    return deal(address >> map->interleave_shift, map->slices, map->hashed);
}

// The address with the other slices' parts taken out.
static inline uint64_t address_in_slice(const struct address_map *map, uint64_t address) {
    return (address >> map->interleave_shift) / map->slices << map->interleave_shift |
           (address & low_bits(map->interleave_shift));
}
