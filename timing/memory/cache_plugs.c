#include "timing/memory/cache_plugs.h"

#include "timing/memory/cache_access.h"

#define ADDRESS_LIMIT (UINT64_C(1) << 47)

void cache_plug_in(struct cache *cache, struct plugs *plugs, enum warpsim_level level) {
    if (!plugs || !plugs->watches_caches || !cache_is_on(cache)) return;
    size_t lines = (size_t)cache->set_count * cache->most_ways;
    struct cache_plugs *own = STORE_NEW(cache->store, struct cache_plugs, 1);
    if (!own) return;
    own->plugs = plugs;
    own->access = (struct warpsim_access){.level = level, .line_bytes = cache->config.line_bytes};
    own->inserters = STORE_NEW(cache->store, struct warpsim_access, lines);
    for (uint32_t i = 0; i < plugs->count; i++)
        own->marks[i] = STORE_NEW(cache->store, uint32_t, lines);
    if (!cache->store->exhausted) cache->plugs = own;
}

uint32_t cache_plugs_set(const struct cache *cache, uint64_t number, uint32_t usual_set) {
    struct plugs *plugs = cache->plugs->plugs;
    EACH_PLUG (plug, plugs, choose_set) {
        int set = plug->policy->choose_set(&plug->context, cache->plugs->access.level, number,
                                           cache->set_count);
        if ((unsigned)set < cache->set_count) return set;
        if (set != WARPSIM_DEFAULT)
            plugs_refuse(plugs, plug, "choose_set gave %d, of %u sets", set, cache->set_count);
    }
    return usual_set;
}

uint32_t cache_plugs_victim(struct cache *cache, uint32_t set_number, uint32_t usual_way) {
    struct cache_plugs *own = cache->plugs;
    size_t first = (size_t)set_number * cache->most_ways;
    EACH_PLUG (plug, own->plugs, choose_victim) {
        struct warpsim_set set = {set_number, cache->ways, &cache->stamps[first],
                                  &own->marks[plug - own->plugs->each][first]};
        int way = plug->policy->choose_victim(&plug->context, &own->access, &set);
        if ((unsigned)way < set.ways && warpsim_can_evict(&set, way)) return way;
        if (way != WARPSIM_DEFAULT)
            plugs_refuse(own->plugs, plug, "choose_victim gave way %d of %u%s", way, set.ways,
                         (unsigned)way < set.ways ? ", which awaits a fill" : "");
    }
    return usual_way;
}

static struct cache_spot find(const struct cache *cache, uint64_t own_address) {
    return cache->is_empty ? (struct cache_spot){0} : cache_find(cache, own_address);
}

void cache_plugs_evict(struct cache *cache, uint32_t line) {
    struct cache_plugs *own = cache->plugs;
    own->inserters[line].origin.kernel = "";
    EACH_PLUG (plug, own->plugs, line_evicted)
        plug->policy->line_evicted(&plug->context, &own->inserters[line]);
}

static void turn_to(struct cache *cache, uint64_t address, uint64_t own_address, uint8_t sectors) {
    struct cache_plugs *own = cache->plugs;
    own->access.address = address & -(uint64_t)cache->config.line_bytes;
    own->access.sectors = sectors;
    own->own_address = own_address;
    own->was_present = find(cache, own_address).is_present;
}

void cache_plugs_begin(struct cache *cache, const struct packet *packet, uint64_t address,
                       uint64_t own_address, uint8_t sectors) {
    struct cache_plugs *own = cache->plugs;
    own->access.origin = packet ? origin_of_packet(own->plugs->board, packet)
                                : (struct warpsim_origin){"", .action = WARPSIM_STORE};
    own->access.is_prefetch = false;
    turn_to(cache, address, own_address, sectors);
}

bool cache_plugs_bypass(struct cache *cache) {
    struct cache_plugs *own = cache->plugs;
    bool bypasses = false;
    if (own->was_present) return false;
    EACH_PLUG (plug, own->plugs, bypasses)
        bypasses |= plug->policy->bypasses(&plug->context, &own->access);
    return bypasses;
}

enum warpsim_outcome cache_plugs_end(struct cache *cache) {
    struct cache_plugs *own = cache->plugs;
    struct cache_spot spot = find(cache, own->own_address);
    enum warpsim_outcome outcome = !spot.is_present   ? WARPSIM_PASSED
                                   : own->was_present ? WARPSIM_HIT
                                                      : WARPSIM_INSERTED;
    if (outcome == WARPSIM_INSERTED) own->inserters[spot.line] = own->access;
    for (uint32_t i = 0; outcome == WARPSIM_INSERTED && i < own->plugs->count; i++)
        own->marks[i][spot.line] = 0;
    EACH_PLUG (plug, own->plugs, cache_accessed)
        plug->policy->cache_accessed(
            &plug->context, &own->access, outcome,
            spot.is_present ? &own->marks[plug - own->plugs->each][spot.line] : NULL);
    return outcome;
}

unsigned cache_plugs_prefetches(struct cache *cache, enum warpsim_outcome outcome,
                                uint64_t addresses[MAX_POLICIES * WARPSIM_MOST_PREFETCHES]) {
    struct cache_plugs *own = cache->plugs;
    unsigned count = 0;
    EACH_PLUG (plug, own->plugs, prefetch) {
        uint64_t wanted[WARPSIM_MOST_PREFETCHES];
        unsigned wanted_count =
            plug->policy->prefetch(&plug->context, &own->access, outcome, wanted);
        if (wanted_count > WARPSIM_MOST_PREFETCHES) {
            plugs_refuse(own->plugs, plug, "prefetch gave %u addresses, of at most %d",
                         wanted_count, WARPSIM_MOST_PREFETCHES);
            continue;
        }
        // A stride may well run off either end of memory.
        for (unsigned i = 0; i < wanted_count; i++)
            if (wanted[i] < ADDRESS_LIMIT)
                addresses[count++] = wanted[i] & -(uint64_t)cache->config.line_bytes;
    }
    return count;
}

struct cache_result cache_plugs_prefetch(struct cache *cache, uint64_t address,
                                         uint64_t own_address, bool can_send) {
    uint64_t uncounted[OUTCOME_COUNT] = {0};
    cache->plugs->access.is_prefetch = true;
    turn_to(cache, address, own_address, cache->all_sectors);
    if (cache->plugs->was_present) return (struct cache_result){0};
    struct cache_result result = cache_read(
        cache, (struct cache_access){own_address, cache->all_sectors, can_send, uncounted},
        CACHE_NO_WAITER, false);
    if (!result.refused) cache_plugs_end(cache);
    return result;
}
