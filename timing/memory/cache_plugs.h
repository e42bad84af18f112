// A cache's side of the plug-ins. Its owner brackets each access with cache_plugs_begin and
// cache_plugs_end, and the cache itself asks for sets and victims in between.
#pragma once
#include "timing/memory/cache.h"
#include "timing/plugs.h"

struct cache_plugs {
    struct plugs *plugs;
    struct warpsim_access access; // the one at hand
    uint64_t own_address;         // its line, as the cache numbers them
    bool was_present;
    // By line.
    struct warpsim_access *inserters;
    uint32_t *marks[MAX_POLICIES];
};

// Does nothing unless a plug-in has a hook for caches. `plugs` may be NULL.
void cache_plug_in(struct cache *cache, struct plugs *plugs, enum warpsim_level level);

// `packet` is NULL for a copy from the host. The two addresses are the SMs' and the cache's own.
void cache_plugs_begin(struct cache *cache, const struct packet *packet, uint64_t address,
                       uint64_t own_address, uint8_t sectors);
// Of a load.
bool cache_plugs_bypass(struct cache *cache);
// Once the access has been served.
enum warpsim_outcome cache_plugs_end(struct cache *cache);

// After a load has ended: gives the addresses of lines to prefetch.
unsigned cache_plugs_prefetches(struct cache *cache, enum warpsim_outcome outcome,
                                uint64_t addresses[MAX_POLICIES * WARPSIM_MOST_PREFETCHES]);
// Takes a way for one, unless it is there or would have to wait. The owner sends what the result
// says.
struct cache_result cache_plugs_prefetch(struct cache *cache, uint64_t address,
                                         uint64_t own_address, bool can_send);
