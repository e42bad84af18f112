// The instruction cache. A warp looks in it each time that it moves to another line.
#include "timing/core/sm.h"

static uint64_t address_of(const struct sm *sm, const struct sm_warp *warp, uint32_t line) {
    return CODE_MEMORY_BASE + warp->source->code_offset +
           ((uint64_t)line << sm->instruction_cache.line_shift);
}

static void report_uses(struct sm *sm) {
    struct known_lines *known = &sm->known_lines;
    struct cache *cache = &sm->instruction_cache;
    const struct known_line *order[KNOWN_LINES];
    unsigned count = 0;
    EACH_BIT (i, known->used) {
        unsigned at = count++;
        for (; at && order[at - 1]->last_use > known->lines[i].last_use; at--)
            order[at] = order[at - 1];
        order[at] = &known->lines[i];
    }
    for (unsigned i = 0; i < count; i++)
        cache_hits(cache, order[i]->number << cache->line_shift, cache->all_sectors);
    known->used = 0;
}

static struct cache_result look_up(struct sm *sm, const struct sm_warp *warp, uint32_t line,
                                   bool is_prefetch, uint64_t cycle) {
    struct cache *cache = &sm->instruction_cache;
    uint64_t uncounted[OUTCOME_COUNT] = {0};
    struct packet packet = {.address = address_of(sm, warp, line),
                            .client = CLIENT_instruction_read};
    sm_mark_packet(sm, warp, warp->op, &packet);
    struct cache_access access = {packet.address, cache->all_sectors, true,
                                  is_prefetch ? uncounted
                                              : warp->entry->counters.l1[CLIENT_instruction_read]};
    struct cache_result result =
        cache_read(cache, access, is_prefetch ? CACHE_NO_WAITER : packet.warp, false);
    if (!result.fetch) return result;
    sm->known_lines.present = 0; // one may have been evicted
    sm_send_fetch(sm, &packet, &result, cycle);
    return result;
}

// Keeps a few lines ahead of a warp that is running through code for the first time.
static void prefetch(struct sm *sm, const struct sm_warp *warp, uint32_t line, uint64_t cycle) {
    uint32_t last =
        min_u64(line + sm->gpu->instruction_prefetch_lines, last_line_to_prefetch(sm, warp, line));
    while (sm->prefetch_line >= line && sm->prefetch_line < last &&
           !look_up(sm, warp, sm->prefetch_line + 1, true, cycle).refused)
        sm->prefetch_line++;
}

bool fetch_look_up(struct sm *sm, struct sm_warp *warp, uint32_t line, uint64_t cycle) {
    report_uses(sm);
    struct cache_result result = look_up(sm, warp, line, false, cycle);
    if (result.refused) {
        warp->entry->counters.l1[CLIENT_instruction_read][OUTCOME_refusal]++;
        sm->fetch_waiters |= warp->bit;
        return false;
    }
    warp->fetched_line = line;
    if (result.fetch) sm->prefetch_line = line;
    if (!result.waits) {
        uint64_t number = warp->first_line + line;
        sm->known_lines.lines[number % KNOWN_LINES].number = number;
        sm->known_lines.present |= UINT64_C(1) << number % KNOWN_LINES;
    }
    prefetch(sm, warp, line, cycle);
    return !result.waits;
}

void fetch_flush(struct sm *sm) {
    cache_flush(&sm->instruction_cache);
    sm->known_lines.present = sm->known_lines.used = 0;
}

static void resume(struct sm *sm, struct sm_warp *warp, uint64_t cycle) {
    issue_resume(sm, warp, max_u64(warp->not_before, deadline_of(cycle, STALL_fetch)), cycle);
}

void fetch_receive(struct sm *sm, const struct packet *reply, uint64_t cycle) {
    struct cache *cache = &sm->instruction_cache;
    for (uint32_t waiters = cache_fill(cache, reply->tag, reply->sectors); waiters;)
        resume(sm, &sm->warps[cache_release_waiter(cache, &waiters)], cycle);
    uint64_t refused = sm->fetch_waiters;
    sm->fetch_waiters = 0;
    EACH_BIT (number, refused) resume(sm, &sm->warps[number], cycle);
}
