// Reads, writes and fills of a cache. They are inline, so that each owner gets code for its own
// case and the results stay in registers.
#pragma once
#include "timing/memory/cache.h"
#include "timing/memory/ways.h"

enum { CACHE_NO_WAITER = UINT16_MAX };

// One access. `counts` is indexed by enum cache_outcome, and is left alone by a refusal.
struct cache_access {
    uint64_t address; // of the line
    uint8_t sectors;
    bool can_send; // the next level has room for a fetch and a write-back
    uint64_t *counts;
};

// Where a line is, or would be.
struct cache_spot {
    uint64_t number;
    uint32_t set, line;
    bool is_present;
};

static inline int16_t cache_print_of(uint64_t number) { return (int16_t)(number | PRINT_IN_USE); }

static inline uint64_t cache_address_of(const struct cache *cache, uint32_t line) {
    uint64_t number = (uint64_t)cache->lines[line].upper_number << PRINT_BITS |
                      (cache->prints[line] & low_bits(PRINT_BITS));
    return number << cache->line_shift;
}

// The search may run on into the next set, where this line cannot be.
ALWAYS_INLINE struct cache_spot cache_find(const struct cache *cache, uint64_t address) {
    uint64_t number = address >> cache->line_shift;
    uint32_t set = deal(number, cache->set_divisor, cache->config.hashed_index);
    if (UNLIKELY(cache->plugs)) set = cache_plugs_set(cache, number, set);
    uint32_t first = set * cache->most_ways;
    for (uint32_t left = cache->ways;; left -= WAYS_AT_ONCE, first += WAYS_AT_ONCE) {
        EACH_BIT (way, ways_matching(&cache->prints[first], left, (int)number | PRINT_IN_USE))
            if (LIKELY(cache->lines[first + way].upper_number == (uint32_t)(number >> PRINT_BITS)))
                return (struct cache_spot){number, set, first + way, true};
        if (LIKELY(left <= WAYS_AT_ONCE)) return (struct cache_spot){number, set, 0, false};
    }
}

// `spot` is as the access found it, and `pending` and `dirty` as it leaves the line.
ALWAYS_INLINE void cache_touch(struct cache *cache, struct cache_spot spot, bool pending,
                               bool dirty) {
    int stamp = (pending ? 0 : STAMP_EVICTABLE) | (dirty ? STAMP_DIRTY : 0);
    if (LIKELY(cache->config.replacement == REPLACE_LRU) || !spot.is_present) {
        struct cache_set *set = &cache->sets[spot.set];
        if (UNLIKELY(set->clock == STAMP_CLOCK_LIMIT)) cache_restart_clock(cache, spot.set);
        stamp |= (int)++set->clock << STAMP_CLOCK_SHIFT;
    } else {
        stamp |= cache->stamps[spot.line] & STAMP_CLOCK_BITS;
    }
    cache->stamps[spot.line] = (int16_t)stamp;
}

// Finds a way for a line that is absent, and leaves the caller to set the line.
ALWAYS_INLINE bool cache_allocate(struct cache *cache, struct cache_spot *spot, bool can_send,
                                  struct cache_result *result) {
    struct cache_set *set = &cache->sets[spot->set];
    uint32_t line = spot->set * cache->most_ways;
    if (set->used_ways < cache->ways) {
        line += set->used_ways++;
    } else {
        int16_t least = ways_least(&cache->stamps[line], cache->ways);
        if (least >= 0) return false;
        uint32_t way = ways_first_with(&cache->stamps[line], cache->ways, least);
        if (UNLIKELY(cache->plugs))
            least = cache->stamps[line + (way = cache_plugs_victim(cache, spot->set, way))];
        line += way;
        if (least & STAMP_DIRTY) {
            if (!can_send) return false;
            result->evicted_sectors = cache->lines[line].dirty;
            result->evicted_address = cache_address_of(cache, line);
            set->dirty_lines--;
        }
        if (UNLIKELY(cache->plugs)) cache_plugs_evict(cache, line);
    }
    cache->prints[line] = cache_print_of(spot->number);
    cache->stamps[line] = 0;
    spot->line = line;
    return true;
}

ALWAYS_INLINE void cache_count(const struct cache *cache, struct cache_access access,
                               unsigned valid, unsigned pending, bool was_present) {
    unsigned hits = access.sectors & valid, on_the_way = access.sectors & ~valid & pending;
    unsigned misses = access.sectors & ~valid & ~pending;
    if (!cache->config.sectored) {
        access.counts[misses ? OUTCOME_miss : on_the_way ? OUTCOME_pending_hit : OUTCOME_hit]++;
        return;
    }
    access.counts[OUTCOME_hit] += count_bits(hits);
    access.counts[OUTCOME_pending_hit] += count_bits(on_the_way);
    access.counts[was_present ? OUTCOME_sector_miss : OUTCOME_miss] += count_bits(misses);
}

ALWAYS_INLINE void cache_make_dirty(struct cache *cache, uint32_t set, struct cache_line *line,
                                    uint8_t sectors) {
    cache->sets[set].dirty_lines += !line->dirty;
    line->dirty |= sectors;
}

// `spot` is as the read found it, and so are `valid` and `pending`.
ALWAYS_INLINE struct cache_result cache_miss(struct cache *cache, struct cache_access access,
                                             struct cache_spot spot, unsigned valid,
                                             unsigned pending, uint16_t tag, bool dirties) {
    unsigned wanted = cache->config.sectored ? access.sectors : cache->all_sectors;
    struct cache_result result = {.waits = true, .fetch = wanted & ~valid & ~pending};
    if (UNLIKELY(!access.can_send) && result.fetch)
        return (struct cache_result){.refused = true, .lacks_room = true};
    bool has_mshr = pending ? cache->lines[spot.line].waiter_count < cache->config.mshr_merges
                            : cache->pending_lines < cache->config.mshr_entries;
    if (UNLIKELY(!has_mshr || (!cache->free_waiter && !cache_add_waiters(cache)) ||
                 (!spot.is_present && !cache_allocate(cache, &spot, true, &result))))
        return (struct cache_result){.refused = true};
    struct cache_line *line = &cache->lines[spot.line];
    if (!spot.is_present) *line = (struct cache_line){.upper_number = spot.number >> PRINT_BITS};
    line->pending |= result.fetch;
    if (dirties) cache_make_dirty(cache, spot.set, line, access.sectors);
    bool is_dirty = line->dirty;
    if (tag != CACHE_NO_WAITER) {
        struct cache_waiter *waiter = &cache->waiters[result.waiter = cache->free_waiter];
        cache->free_waiter = waiter->next;
        *waiter = (struct cache_waiter){line->newest_waiter, tag, access.sectors & ~valid};
        line->newest_waiter = result.waiter;
        line->waiter_count++;
    }
    cache->pending_lines += !pending;
    cache_touch(cache, spot, true, is_dirty);
    cache_count(cache, access, valid, pending, spot.is_present);
    result.set = spot.set;
    result.line = spot.line;
    return result;
}

// With CACHE_NO_WAITER for a tag it is a prefetch. `dirties` marks the sectors as written, for an
// atomic.
ALWAYS_INLINE struct cache_result cache_read(struct cache *cache, struct cache_access access,
                                             uint16_t tag, bool dirties) {
    if (UNLIKELY(cache->is_empty) && !cache_open(cache))
        return (struct cache_result){.refused = true};
    struct cache_spot spot = cache_find(cache, access.address);
    if (!spot.is_present) return cache_miss(cache, access, spot, 0, 0, tag, dirties);
    struct cache_line *line = &cache->lines[spot.line];
    if (access.sectors & ~line->valid)
        return cache_miss(cache, access, spot, line->valid, line->pending, tag, dirties);
    if (dirties) cache_make_dirty(cache, spot.set, line, access.sectors);
    cache_touch(cache, spot, line->pending, line->dirty);
    access.counts[OUTCOME_hit] += cache->config.sectored ? count_bits(access.sectors) : 1;
    return (struct cache_result){.set = spot.set, .line = spot.line};
}

// A read of a cache that is not empty. It counts nothing, and does nothing unless it hits.
ALWAYS_INLINE bool cache_hits(struct cache *cache, uint64_t address, uint8_t sectors) {
    struct cache_spot spot = cache_find(cache, address);
    const struct cache_line *line = &cache->lines[spot.line];
    if (!spot.is_present || sectors & ~line->valid) return false;
    cache_touch(cache, spot, line->pending, line->dirty);
    return true;
}

ALWAYS_INLINE void cache_write_line(struct cache *cache, struct cache_spot spot, uint8_t sectors,
                                    uint32_t words, bool dirties) {
    struct cache_line *line = &cache->lines[spot.line];
    line->valid |= whole_sectors_of(line->written_words |= words);
    if (dirties) cache_make_dirty(cache, spot.set, line, sectors);
    cache_touch(cache, spot, line->pending, line->dirty);
}

// Like cache_hits, for a write that dirties. It must also leave at most `dirty_ways` in the set.
ALWAYS_INLINE bool cache_write_hits(struct cache *cache, uint64_t address, uint8_t sectors,
                                    uint32_t words, uint32_t dirty_ways) {
    struct cache_spot spot = cache_find(cache, address);
    const struct cache_line *line = &cache->lines[spot.line];
    if (!spot.is_present || sectors & ~(line->valid | line->dirty) ||
        (uint32_t)cache->sets[spot.set].dirty_lines + !line->dirty > dirty_ways)
        return false;
    cache_write_line(cache, spot, sectors, words, true);
    return true;
}

// Never fetches: a sector becomes valid once all its `words` have been written.
ALWAYS_INLINE struct cache_result cache_write(struct cache *cache, struct cache_access access,
                                              uint32_t words, bool allocates, bool dirties) {
    if (UNLIKELY(cache->is_empty) && !cache_open(cache))
        return (struct cache_result){.refused = true};
    struct cache_spot spot = cache_find(cache, access.address);
    struct cache_result result = {.set = spot.set};
    struct cache_line *line = &cache->lines[spot.line];
    if (spot.is_present) {
        // A write needs none of the old data, so a sector that is partly written takes it as a hit.
        cache_count(cache, access, line->valid | line->dirty, line->pending, true);
    } else {
        bool has_way = allocates && cache_allocate(cache, &spot, access.can_send, &result);
        if (allocates && dirties && !has_way) return (struct cache_result){.refused = true};
        cache_count(cache, access, 0, 0, false);
        if (!has_way) return result;
        line = &cache->lines[spot.line];
        *line = (struct cache_line){.upper_number = spot.number >> PRINT_BITS};
    }
    cache_write_line(cache, spot, access.sectors, words, dirties);
    return result;
}

// Gives a list, oldest first, of the waiters that now have all their data.
ALWAYS_INLINE uint32_t cache_fill(struct cache *cache, uint32_t line_index, uint8_t sectors) {
    struct cache_line *line = &cache->lines[line_index];
    struct cache_waiter *waiters = cache->waiters;
    uint32_t satisfied = 0, still_waiting = 0, *link = &line->newest_waiter;
    for (uint32_t number = *link, next; number; number = next) {
        struct cache_waiter *waiter = &waiters[number];
        bool stays = waiter->sectors &= ~sectors;
        // It joins one list or the other, with no branch for the host to mispredict.
        next = waiter->next;
        *link = number;
        waiter->next = satisfied;
        link = stays ? &waiter->next : link;
        satisfied = stays ? satisfied : number;
        still_waiting += stays;
    }
    *link = 0;
    unsigned pending = line->pending & ~sectors;
    line->waiter_count = still_waiting;
    line->valid |= sectors;
    line->pending = pending;
    cache->pending_lines -= !pending;
    cache->stamps[line_index] =
        (int16_t)(cache->stamps[line_index] | (pending ? 0 : STAMP_EVICTABLE));
    return satisfied;
}

// Takes the first waiter off such a list, and gives its tag. The cache may be used between calls.
ALWAYS_INLINE uint16_t cache_release_waiter(struct cache *cache, uint32_t *list) {
    uint32_t number = *list;
    struct cache_waiter *waiter = &cache->waiters[number];
    *list = waiter->next;
    waiter->next = cache->free_waiter;
    cache->free_waiter = number;
    return waiter->tag;
}
