#include "timing/memory/cache.h"

#include <string.h>

#include "timing/memory/cache_access.h"

enum { FIRST_WAITERS = 32, PRELOAD_LINES_PER_ACCESS = 8 };

void cache_init(struct cache *cache, const struct cache_config *config, uint32_t most_bytes,
                struct store *store) {
    *cache = (struct cache){.is_empty = true, .config = *config, .store = store};
    if (!config->size_bytes) return;
    cache->set_count = config->size_bytes / config->line_bytes / config->ways;
    cache->set_divisor = divisor_of(cache->set_count);
    cache->ways = config->ways;
    cache->most_ways =
        max_u64(most_bytes, config->size_bytes) / config->line_bytes / cache->set_count;
    cache->line_shift = lowest_bit(config->line_bytes);
    cache->all_sectors = low_bits(config->line_bytes / SECTOR_BYTES);
}

static size_t line_count(const struct cache *cache) {
    return (size_t)cache->set_count * cache->most_ways;
}

bool cache_open(struct cache *cache) {
    if (!cache->lines) {
        cache->sets = STORE_NEW(cache->store, struct cache_set, cache->set_count);
        cache->prints = STORE_NEW(cache->store, int16_t, line_count(cache) + WAYS_AT_ONCE);
        cache->stamps = STORE_NEW(cache->store, int16_t, line_count(cache) + WAYS_AT_ONCE);
        if (!cache->sets || !cache->prints || !cache->stamps) return false;
        cache->lines = STORE_NEW(cache->store, struct cache_line, line_count(cache));
    }
    cache->is_empty = !cache->lines;
    return cache->lines;
}

bool cache_add_waiters(struct cache *cache) {
    uint32_t old_count = cache->waiter_capacity,
             count = max_u64(FIRST_WAITERS, 2 * (size_t)old_count);
    if (cache->holds_packets) {
        struct packet *packets = STORE_GROW(cache->store, cache->held_packets, old_count, count);
        if (!packets) return false;
        cache->held_packets = packets;
    }
    struct cache_waiter *waiters = STORE_GROW(cache->store, cache->waiters, old_count, count);
    if (!waiters) return false;
    for (uint32_t i = old_count; i < count; i++) waiters[i].next = i + 1 < count ? i + 1 : 0;
    cache->waiters = waiters;
    cache->waiter_capacity = count;
    cache->free_waiter = max_u64(old_count, 1);
    return true;
}

void cache_flush(struct cache *cache) {
    if (cache->is_empty) return;
    memset(cache->sets, 0, cache->set_count * sizeof *cache->sets);
    memset(cache->prints, 0, line_count(cache) * sizeof *cache->prints);
    cache->is_empty = true;
}

void cache_resize(struct cache *cache, uint32_t size_bytes) {
    if (!cache_is_on(cache)) return;
    uint32_t ways = (size_bytes >> cache->line_shift) / cache->set_count;
    if (ways != cache->ways) cache_flush(cache);
    cache->ways = ways;
}

// Replaces each stamp's clock by its rank.
void cache_restart_clock(struct cache *cache, uint32_t set) {
    int16_t *stamps = &cache->stamps[(size_t)set * cache->most_ways];
    uint32_t used = cache->sets[set].used_ways;
    uint16_t clocks[used];
    for (uint32_t way = 0; way < used; way++) clocks[way] = stamps[way] & STAMP_CLOCK_BITS;
    for (uint32_t way = 0; way < used; way++) {
        int rank = 0;
        for (uint32_t other = 0; other < used; other++) rank += clocks[other] < clocks[way];
        stamps[way] = (int16_t)((stamps[way] & ~STAMP_CLOCK_BITS) | rank << STAMP_CLOCK_SHIFT);
    }
    cache->sets[set].clock = used;
}

struct cache_result cache_clean_excess(struct cache *cache, uint32_t set, uint32_t dirty_ways) {
    enum { CAN_BE_CLEANED = STAMP_EVICTABLE | STAMP_DIRTY };
    uint32_t first = set * cache->most_ways;
    const int16_t *stamps = &cache->stamps[first];
    uint32_t count = 0, oldest = UINT32_MAX; // its stamp, then its way
    for (uint32_t way = 0; way < cache->sets[set].used_ways; way++) {
        bool counts = (stamps[way] & CAN_BE_CLEANED) == CAN_BE_CLEANED;
        count += counts;
        oldest = min_u64(oldest, ((uint32_t)stamps[way] << 16 | way) | ((uint32_t)counts - 1));
    }
    if (count <= dirty_ways) return (struct cache_result){0};
    uint32_t line = first + (uint16_t)oldest;
    struct cache_result result = {.evicted_sectors = cache->lines[line].dirty,
                                  .evicted_address = cache_address_of(cache, line)};
    cache->lines[line].dirty = 0;
    cache->stamps[line] &= ~STAMP_DIRTY;
    cache->sets[set].dirty_lines--;
    return result;
}

static bool preload_if_dense(const void *array, size_t bytes, size_t accesses) {
    bool is_dense = bytes <= accesses * PRELOAD_LINES_PER_ACCESS * HOST_LINE_BYTES;
    if (is_dense) preload_range(array, bytes);
    return is_dense;
}

bool cache_preload_accesses(const struct cache *cache, size_t count) {
    if (cache->is_empty || !count) return true;
    preload_if_dense(cache->sets, cache->set_count * sizeof *cache->sets, count);
    preload_if_dense(cache->prints, line_count(cache) * sizeof *cache->prints, count);
    preload_if_dense(cache->stamps, line_count(cache) * sizeof *cache->stamps, count);
    if (cache->pending_lines) {
        preload_if_dense(cache->waiters, cache->waiter_capacity * sizeof *cache->waiters, count);
        if (cache->holds_packets)
            preload_if_dense(cache->held_packets,
                             cache->waiter_capacity * sizeof *cache->held_packets, count);
    }
    return preload_if_dense(cache->lines, line_count(cache) * sizeof *cache->lines, count);
}

void cache_preload_set(const struct cache *cache, uint64_t address) {
    size_t set = deal(address >> cache->line_shift, cache->set_divisor, cache->config.hashed_index);
    preload_line(&cache->sets[set]);
    preload_few_lines(&cache->prints[set * cache->most_ways], cache->ways * sizeof *cache->prints);
    preload_few_lines(&cache->stamps[set * cache->most_ways], cache->ways * sizeof *cache->stamps);
}

void cache_preload_line(const struct cache *cache, uint64_t address) {
    uint64_t number = address >> cache->line_shift;
    size_t set = deal(number, cache->set_divisor, cache->config.hashed_index);
    size_t first = set * cache->most_ways, way = cache->sets[set].used_ways;
    const int16_t *stamps = &cache->stamps[first];
    uint32_t found = ways_matching(&cache->prints[first], cache->ways, cache_print_of(number));
    if (found)
        way = lowest_bit(found);
    else if (way == cache->ways)
        way = ways_first_with(stamps, cache->ways, ways_least(stamps, cache->ways));
    preload_line(&cache->lines[first + way]);
}

static void forget_clean_data(struct cache *cache, uint32_t line_index) {
    struct cache_line *line = &cache->lines[line_index];
    line->valid &= line->dirty;
    if (line->dirty) return;
    line->written_words = 0;
    cache->stamps[line_index] &= STAMP_EVICTABLE;
}

void cache_invalidate(struct cache *cache, uint64_t address) {
    if (cache->is_empty) return;
    struct cache_spot spot = cache_find(cache, address);
    if (spot.is_present) forget_clean_data(cache, spot.line);
}

void cache_invalidate_all(struct cache *cache) {
    for (uint32_t set = 0; !cache->is_empty && set < cache->set_count; set++)
        for (uint32_t way = 0; way < cache->sets[set].used_ways; way++)
            forget_clean_data(cache, set * cache->most_ways + way);
}
