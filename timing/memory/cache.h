// The tags and MSHRs of a sectored, set-associative cache. It keeps no time: its owner does.
// cache_access.h has what happens for each request.
#pragma once
#include "timing/memory/address_map.h"
#include "timing/memory/packet.h"

// Ways are taken in order, so zeroed memory is an empty cache.
struct cache_set {
    uint16_t used_ways, dirty_lines;
    uint32_t clock;
};

// A line with a sector pending is also its own MSHR.
struct cache_line {
    uint32_t upper_number; // the bits that its print lacks
    uint32_t written_words;
    uint32_t newest_waiter;
    uint16_t waiter_count;
    uint8_t valid, pending : 4, dirty : 4; // sectors
};

// A read that awaits a fill. Number 0 is none.
struct cache_waiter {
    uint32_t next;
    uint16_t tag;    // the owner's
    uint8_t sectors; // that it still needs
};

// A print is the low bits of a line's number, and is 0 in an unused way.
enum { PRINT_BITS = 15, PRINT_IN_USE = INT16_MIN };

// The victim is the first way with the least stamp, if that is negative. A stamp is the set's clock
// at the line's last use, between two flags. With the lower, a clean victim need not be read.
enum {
    STAMP_DIRTY = 1,
    STAMP_CLOCK_SHIFT = 1,
    STAMP_CLOCK_BITS = INT16_MAX - STAMP_DIRTY,
    STAMP_EVICTABLE = INT16_MIN, // it awaits no fill
    STAMP_CLOCK_LIMIT = INT16_MAX / 2 - 1,
};

struct cache {
    // The last three are by set and then way. All are made at the first access.
    struct cache_set *sets;
    int16_t *prints, *stamps;
    struct cache_line *lines;
    struct divisor set_divisor;
    uint32_t set_count, ways, most_ways, line_shift;
    uint8_t all_sectors;
    bool is_empty, holds_packets;
    struct cache_plugs *plugs; // usually NULL
    struct cache_config config;

    uint32_t pending_lines;
    uint32_t waiter_capacity, free_waiter;
    struct cache_waiter *waiters;
    struct packet *held_packets; // one for each waiter, if the owner has set `holds_packets`
    struct store *store;
};

struct cache_result {
    bool refused;            // nothing changed: try again after a fill, or when there is room
    bool lacks_room;         // it was refused, and will be until it can send
    bool waits;              // cache_fill will hand `waiter` back
    uint8_t fetch;           // sectors to ask the next level for
    uint8_t evicted_sectors; // dirty ones, to write back
    uint32_t set, line;      // the second is to give cache_fill with the fetched sectors
    uint32_t waiter;
    uint64_t evicted_address;
};

// `most_bytes` is the largest size that cache_resize will be given. A cache with a size of 0 is
// off, and takes no accesses. One that later finds no memory refuses them, and the store says so.
void cache_init(struct cache *cache, const struct cache_config *config, uint32_t most_bytes,
                struct store *store);
static inline bool cache_is_on(const struct cache *cache) { return cache->set_count; }
static inline bool cache_is_filling(const struct cache *cache) { return cache->pending_lines; }

// These two need that no fill is on its way. A change of size, in ways, empties the cache.
void cache_resize(struct cache *cache, uint32_t size_bytes);
void cache_flush(struct cache *cache);

// Forgets all clean data, or one line's.
void cache_invalidate_all(struct cache *cache);
void cache_invalidate(struct cache *cache, uint64_t address);

// If the set has over `dirty_ways` dirty lines that await no fill, gives the oldest to be written
// back. The line stays, clean.
struct cache_result cache_clean_excess(struct cache *cache, uint32_t set, uint32_t dirty_ways);

// These change nothing. They start the host fetching what accesses or a fill will soon need.
// The first is false where that is too much for so few. Then each access may take the next two
// steps, with those of all the others in between.
bool cache_preload_accesses(const struct cache *cache, size_t count);
void cache_preload_set(const struct cache *cache, uint64_t address);
void cache_preload_line(const struct cache *cache, uint64_t address);
static inline void cache_preload_fill(const struct cache *cache, uint32_t line) {
    preload_line(&cache->lines[line]);
    preload_line(&cache->stamps[line]);
}

// The rare parts of an access. The first two are false when out of memory.
bool cache_open(struct cache *cache);
bool cache_add_waiters(struct cache *cache);
void cache_restart_clock(struct cache *cache, uint32_t set);

// cache_plugs.c, for a cache that has them.
uint32_t cache_plugs_set(const struct cache *cache, uint64_t number, uint32_t usual_set);
uint32_t cache_plugs_victim(struct cache *cache, uint32_t set, uint32_t usual_way);
void cache_plugs_evict(struct cache *cache, uint32_t line);
