// A pool has chunks of addresses, whose pages are backed from their first use until a trim. Only
// the holes in a chunk are listed.
#include "device/pool.h"

#include <stdlib.h>

#include "base/util.h"

enum { LEAST_CHUNK_BYTES = 256 << 20 };

struct hole {
    char *start;
    size_t bytes;
    uint64_t stream;    // that freed it
    struct work *freed; // NULL with NO_STREAM
    struct hole *next;  // by address
};

struct chunk {
    char *start;
    size_t bytes;
    struct hole *holes;
    struct chunk *next; // by age
};

static bool touches_next(const struct hole *hole) {
    return hole->next && hole->start + hole->bytes == hole->next->start;
}

static void remove_hole(struct hole **link) {
    struct hole *hole = *link;
    *link = hole->next;
    work_release(hole->freed);
    free(hole);
}

static bool absorb_next(struct hole *hole) {
    if (!touches_next(hole) || hole->stream != hole->next->stream) return false;
    hole->bytes += hole->next->bytes;
    remove_hole(&hole->next);
    return true;
}

static struct chunk *add_chunk(struct pool *pool, size_t least_bytes) {
    size_t bytes = round_up(max_u64(least_bytes, LEAST_CHUNK_BYTES), DEVICE_PAGE_BYTES);
    struct chunk *chunk = malloc(sizeof *chunk);
    struct hole *hole = malloc(sizeof *hole);
    char *start = chunk && hole ? memory_reserve(pool->memory, bytes, pool->kind, pool->device,
                                                 pool->audience)
                                : NULL;
    if (!start) {
        free(chunk);
        free(hole);
        return NULL;
    }
    *hole = (struct hole){.start = start, .bytes = bytes};
    *chunk = (struct chunk){start, bytes, hole, NULL};
    struct chunk **link = &pool->chunks;
    while (*link) link = &(*link)->next;
    return *link = chunk;
}

static void remove_chunk(struct pool *pool, struct chunk **link) {
    struct chunk *chunk = *link;
    *link = chunk->next;
    while (chunk->holes) remove_hole(&chunk->holes);
    memory_unreserve(pool->memory, chunk->start);
    free(chunk);
}

// Whether the request may have `bytes` from the start of this hole on.
static bool fits(const struct hole *hole, size_t bytes, const struct pool_request *request) {
    for (; request->may_wait || hole->stream == NO_STREAM || hole->stream == request->stream;
         hole = hole->next) {
        if (hole->bytes >= bytes) return true;
        if (!touches_next(hole)) break;
        bytes -= hole->bytes;
    }
    return false;
}

// A watcher gets a gap after each block, unless that could bring the pool to its limit. Where it
// would begin a page it is the whole page, which stays unbacked and so changes no figure.
static size_t taken_bytes_of(const struct pool *pool, const char *start, size_t bytes) {
    bytes = round_up(bytes, ALLOCATION_ALIGNMENT_BYTES);
    if (!memory_watcher(pool->memory) || pool->max_bytes != UINT64_MAX) return bytes;
    bool ends_page = ((uintptr_t)start + bytes) % DEVICE_PAGE_BYTES == 0;
    return bytes + (ends_page ? DEVICE_PAGE_BYTES : ALLOCATION_ALIGNMENT_BYTES);
}

// The first of the places that need fewest new pages, or NULL.
static struct hole **best_fit(struct pool *pool, const struct pool_request *request) {
    struct hole **best = NULL;
    uint64_t least_bytes = UINT64_MAX;
    for (struct chunk *chunk = pool->chunks; chunk; chunk = chunk->next)
        for (struct hole **link = &chunk->holes; *link && least_bytes; link = &(*link)->next) {
            const char *start = (*link)->start;
            if (!fits(*link, taken_bytes_of(pool, start, request->bytes), request)) continue;
            uint64_t new_bytes = memory_unbacked_bytes(pool->memory, start, request->bytes);
            if (new_bytes >= least_bytes) continue;
            least_bytes = new_bytes;
            best = link;
        }
    return best;
}

static bool back(struct pool *pool, char *start, size_t bytes) {
    uint64_t new_bytes = memory_unbacked_bytes(pool->memory, start, bytes);
    if (new_bytes > pool->max_bytes - pool->reserved.bytes ||
        !memory_back(pool->memory, start, bytes))
        return false;
    gauge_add(&pool->reserved, new_bytes);
    return true;
}

static void fill_holes(struct hole **link, size_t bytes, struct work *work) {
    while (bytes && *link) {
        struct hole *hole = *link;
        size_t taken_bytes = min_u64(bytes, hole->bytes);
        work_follow(work, hole->freed);
        bytes -= taken_bytes;
        hole->start += taken_bytes;
        hole->bytes -= taken_bytes;
        if (!hole->bytes) remove_hole(link);
    }
}

void *pool_allocate(struct pool *pool, const struct pool_request *request) {
    if (request->bytes > min_u64(pool->max_bytes, PTRDIFF_MAX)) return NULL;
    struct hole **link = best_fit(pool, request);
    if (!link) {
        struct chunk *chunk = add_chunk(pool, taken_bytes_of(pool, NULL, request->bytes));
        if (!chunk) return NULL;
        link = &chunk->holes;
    }
    struct allocation block = {(*link)->start, request->bytes, pool->kind,
                               pool->device,   ORIGIN_POOL,    .keeper = pool};
    if (!back(pool, block.start, block.bytes) || !memory_declare(pool->memory, &block)) return NULL;
    fill_holes(link, taken_bytes_of(pool, block.start, block.bytes), request->work);
    gauge_add(&pool->used, block.bytes);
    struct memory_watcher *watcher = memory_watcher(pool->memory);
    if (watcher) watcher->allocated(watcher, &block, request->work);
    return block.start;
}

bool pool_release(struct pool *pool, const struct allocation *block, uint64_t stream,
                  struct work *work) {
    struct hole *hole = malloc(sizeof *hole), *before = NULL;
    if (!hole) return false;
    struct chunk *chunk = pool->chunks;
    while ((size_t)(block->start - chunk->start) >= chunk->bytes) chunk = chunk->next;
    struct hole **link = &chunk->holes;
    for (; *link && (*link)->start < block->start; link = &(*link)->next) before = *link;
    *hole = (struct hole){block->start, taken_bytes_of(pool, block->start, block->bytes), stream,
                          work_retain(work), *link};
    *link = hole;
    absorb_next(hole);
    // This free is the stream's latest, so it stands for those of its neighbours.
    if (before && absorb_next(before)) work_keep(&before->freed, work);
    pool->used.bytes -= block->bytes;
    struct memory_watcher *watcher = memory_watcher(pool->memory);
    if (watcher) watcher->freed(watcher, block, work, false);
    memory_forget(pool->memory, block->start);
    return true;
}

void pool_settle(struct pool *pool, uint64_t time_ps) {
    for (const struct chunk *chunk = pool->chunks; chunk; chunk = chunk->next) {
        for (struct hole *hole = chunk->holes; hole; hole = hole->next) {
            if (!hole->freed || !work_is_done_by(hole->freed, time_ps)) continue;
            work_keep(&hole->freed, NULL);
            hole->stream = NO_STREAM;
        }
        for (struct hole *hole = chunk->holes; hole; hole = hole->next)
            while (hole->stream == NO_STREAM && absorb_next(hole)) continue;
    }
}

struct work *pool_unsettled(const struct pool *pool) {
    for (const struct chunk *chunk = pool->chunks; chunk; chunk = chunk->next)
        for (const struct hole *hole = chunk->holes; hole; hole = hole->next)
            if (hole->freed) return hole->freed;
    return NULL;
}

static uint64_t excess_bytes(const struct pool *pool, uint64_t kept_bytes) {
    uint64_t bytes = pool->reserved.bytes - min_u64(pool->reserved.bytes, kept_bytes);
    return bytes - bytes % DEVICE_PAGE_BYTES;
}

// From the end, since allocations are made from the start.
static void trim_hole(struct pool *pool, const struct hole *hole, uint64_t kept_bytes) {
    char *end = hole->start + hole->bytes;
    end -= (uintptr_t)end % DEVICE_PAGE_BYTES;
    while (end > hole->start && excess_bytes(pool, kept_bytes)) {
        size_t bytes = min_u64(excess_bytes(pool, kept_bytes), end - hole->start);
        end -= bytes;
        pool->reserved.bytes -= memory_unback(pool->memory, end, bytes);
    }
}

static bool is_idle(const struct pool *pool, const struct chunk *chunk) {
    return chunk->holes && chunk->holes->bytes == chunk->bytes &&
           memory_unbacked_bytes(pool->memory, chunk->start, chunk->bytes) == chunk->bytes;
}

void pool_trim(struct pool *pool, uint64_t kept_bytes) {
    for (struct chunk **link = &pool->chunks; *link;) {
        for (const struct hole *hole = (*link)->holes; hole; hole = hole->next)
            if (hole->stream == NO_STREAM) trim_hole(pool, hole, kept_bytes);
        if (is_idle(pool, *link))
            remove_chunk(pool, link);
        else
            link = &(*link)->next;
    }
}

void pool_set_audience(struct pool *pool, device_set audience) {
    pool->audience = audience;
    for (const struct chunk *chunk = pool->chunks; chunk; chunk = chunk->next)
        memory_set_audience(pool->memory, chunk->start, audience);
}

void pool_clear(struct pool *pool) {
    while (pool->chunks) remove_chunk(pool, &pool->chunks);
    pool->reserved.bytes = pool->used.bytes = 0;
}
