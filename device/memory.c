// Best-fit allocation in one reserved range. Spans, used or free, tile the range in a list, so
// that neighbours merge; one tree finds a used span by address and another a free one by size.
#include "device/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/util.h"

#define GIB (UINT64_C(1) << 30)
#define BASE_ALIGNMENT_BYTES (4 * GIB)
// Beyond the card's capacity, for pinned memory and for holes.
#define SPARE_BYTES (256 * GIB)
// Far from where Linux puts programs, heaps and libraries, so that pointers usually repeat.
#define BASE_HINT ((void *)0x200000000000)

enum { ALIGNMENT_BYTES = 512 };

struct span {
    uint64_t offset, bytes;
    uint64_t used_bytes; // as asked for; 0 in a free span
    enum memory_kind kind;
    struct span *before, *after;
};

struct memory {
    struct address_space space;
    char *reservation;
    uint8_t *mapped;
    uint64_t capacity_bytes, available_bytes;
    struct span *first;
    void *used_by_address, *free_by_size;
};

static int compare_addresses(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    return (a->offset >= b->offset + b->bytes) - (b->offset >= a->offset + a->bytes);
}

static int compare_sizes(const void *left, const void *right) {
    const struct span *a = left, *b = right;
    if (a->bytes != b->bytes) return a->bytes < b->bytes ? -1 : 1;
    return compare_addresses(a, b);
}

struct fit {
    uint64_t bytes;
    struct span **best;
};

// Never matches: it steers tfind down the tree, and the last span that was large enough is best.
static int approach_fit(const void *key, const void *item) {
    const struct fit *fit = key;
    struct span *span = (struct span *)item;
    if (span->bytes < fit->bytes) return 1;
    *fit->best = span;
    return -1;
}

static struct span *best_fit(const struct memory *memory, uint64_t bytes) {
    struct span *best = NULL;
    tfind(&(struct fit){bytes, &best}, &memory->free_by_size, approach_fit);
    return best;
}

static struct span *used_span_at(const struct memory *memory, const void *address) {
    struct span key = {.offset = (uintptr_t)address - (uintptr_t)memory->space.base, .bytes = 1};
    if (key.offset >= memory->space.size_bytes) return NULL;
    struct span **node = tfind(&key, &memory->used_by_address, compare_addresses);
    return node ? *node : NULL;
}

// If the host has no room for the tree's node, the span lies idle until a neighbour is released.
static void offer(struct memory *memory, struct span *span) {
    tsearch(span, &memory->free_by_size, compare_sizes);
}

static void withdraw(struct memory *memory, struct span *span) {
    tdelete(span, &memory->free_by_size, compare_sizes);
}

static void absorb_next(struct span *span) {
    struct span *next = span->after;
    span->bytes += next->bytes;
    span->after = next->after;
    if (span->after) span->after->before = span;
    free(next);
}

// Frees what lies past a span's first `bytes`.
static bool trim(struct memory *memory, struct span *span, uint64_t bytes) {
    if (span->bytes == bytes) return true;
    struct span *rest = malloc(sizeof *rest);
    if (!rest) return false;
    *rest = (struct span){.offset = span->offset + bytes,
                          .bytes = span->bytes - bytes,
                          .before = span,
                          .after = span->after};
    if (rest->after) rest->after->before = rest;
    span->after = rest;
    span->bytes = bytes;
    offer(memory, rest);
    return true;
}

static uint64_t page_of(uint64_t offset) { return offset >> DEVICE_PAGE_SHIFT; }
static uint64_t pages_up_to(uint64_t offset) { return divide_up(offset, DEVICE_PAGE_BYTES); }

static bool map_pages(struct memory *memory, const struct span *span) {
    uint64_t first = page_of(span->offset), end = pages_up_to(span->offset + span->bytes);
    if (!memchr(memory->mapped + first, 0, end - first)) return true;
    char *start = memory->space.base + (first << DEVICE_PAGE_SHIFT);
    if (mprotect(start, (end - first) << DEVICE_PAGE_SHIFT, PROT_READ | PROT_WRITE)) return false;
    memset(memory->mapped + first, 1, end - first);
    return true;
}

static void unmap_pages(struct memory *memory, uint64_t first, uint64_t end) {
    if (first >= end) return;
    char *start = memory->space.base + (first << DEVICE_PAGE_SHIFT);
    madvise(start, (end - first) << DEVICE_PAGE_SHIFT, MADV_DONTNEED);
    mprotect(start, (end - first) << DEVICE_PAGE_SHIFT, PROT_NONE);
    memset(memory->mapped + first, 0, end - first);
}

// Merges a span that is in neither tree with its free neighbours, and unmaps the pages it empties.
static void make_free(struct memory *memory, struct span *span) {
    uint64_t first = page_of(span->offset), end = pages_up_to(span->offset + span->bytes);
    span->used_bytes = 0;
    if (span->after && !span->after->used_bytes) {
        withdraw(memory, span->after);
        absorb_next(span);
    }
    if (span->before && !span->before->used_bytes) {
        span = span->before;
        withdraw(memory, span);
        absorb_next(span);
    }
    offer(memory, span);
    unmap_pages(memory, max_u64(first, pages_up_to(span->offset)),
                min_u64(end, page_of(span->offset + span->bytes)));
}

static bool reserve(struct memory *memory, struct error *error) {
    uint64_t bytes = memory->space.size_bytes + BASE_ALIGNMENT_BYTES;
    char *start =
        mmap(BASE_HINT, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED)
        return error_set(error, ERROR_OUT_OF_MEMORY,
                         "cannot reserve %" PRIu64 " GiB of addresses for the GPU: %s; they take "
                         "no memory, so lift any limit set with `ulimit -v`",
                         bytes / GIB, strerror(errno));
    // Faults on small pages would be a large share of a short run.
    madvise(start, bytes, MADV_HUGEPAGE);
    memory->reservation = start;
    memory->space.base = start + (-(uintptr_t)start & (BASE_ALIGNMENT_BYTES - 1));
    return true;
}

static bool start_empty(struct memory *memory, struct error *error) {
    memory->space.mapped = memory->mapped = calloc(page_of(memory->space.size_bytes), 1);
    memory->first = calloc(1, sizeof *memory->first);
    if (!memory->mapped || !memory->first) return error_out_of_memory(error);
    // The first page stays unmapped, so that no allocation has the offset 0.
    memory->first->offset = DEVICE_PAGE_BYTES;
    memory->first->bytes = memory->space.size_bytes - DEVICE_PAGE_BYTES;
    offer(memory, memory->first);
    return true;
}

struct memory *memory_new(uint64_t capacity_bytes, struct error *error) {
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory) {
        error_out_of_memory(error);
        return NULL;
    }
    memory->capacity_bytes = memory->available_bytes = capacity_bytes;
    memory->space.size_bytes = round_up(capacity_bytes + SPARE_BYTES, BASE_ALIGNMENT_BYTES);
    if (reserve(memory, error) && start_empty(memory, error)) return memory;
    memory_free(memory);
    return NULL;
}

void memory_free(struct memory *memory) {
    if (!memory) return;
    tdestroy(memory->used_by_address, keep_tree_item);
    tdestroy(memory->free_by_size, keep_tree_item);
    while (memory->first && memory->first->after) absorb_next(memory->first);
    free(memory->first);
    if (memory->reservation)
        munmap(memory->reservation, memory->space.size_bytes + BASE_ALIGNMENT_BYTES);
    free(memory->mapped);
    free(memory);
}

const struct address_space *memory_space(const struct memory *memory) { return &memory->space; }

uint64_t memory_available_bytes(const struct memory *memory) { return memory->available_bytes; }

static struct span *take(struct memory *memory, size_t bytes, struct error *error) {
    uint64_t rounded_bytes = round_up(min_u64(bytes, memory->space.size_bytes), ALIGNMENT_BYTES);
    struct span *span = best_fit(memory, rounded_bytes);
    if (!span) {
        error_set(error, ERROR_OUT_OF_MEMORY, "no free range of %zu bytes is left", bytes);
        return NULL;
    }
    withdraw(memory, span);
    if (trim(memory, span, rounded_bytes) && map_pages(memory, span) &&
        tsearch(span, &memory->used_by_address, compare_addresses))
        return span;
    make_free(memory, span);
    error_out_of_memory(error);
    return NULL;
}

void *memory_allocate(struct memory *memory, size_t bytes, enum memory_kind kind,
                      struct error *error) {
    bool on_card = kind != MEMORY_PINNED;
    if (on_card && bytes > memory->available_bytes / ALIGNMENT_BYTES * ALIGNMENT_BYTES) {
        error_set(error, ERROR_OUT_OF_MEMORY,
                  "cannot allocate %zu bytes: %" PRIu64 " of the GPU's %" PRIu64 " are free", bytes,
                  memory->available_bytes, memory->capacity_bytes);
        return NULL;
    }
    struct span *span = take(memory, bytes, error);
    if (!span) return NULL;
    span->used_bytes = bytes;
    span->kind = kind;
    if (on_card) memory->available_bytes -= span->bytes;
    return memory->space.base + span->offset;
}

bool memory_release(struct memory *memory, void *start) {
    struct span *span = used_span_at(memory, start);
    if (!span || memory->space.base + span->offset != start) return false;
    if (span->kind != MEMORY_PINNED) memory->available_bytes += span->bytes;
    tdelete(span, &memory->used_by_address, compare_addresses);
    make_free(memory, span);
    return true;
}

bool memory_find(const struct memory *memory, const void *address, struct allocation *found) {
    const struct span *span = used_span_at(memory, address);
    if (!span) return false;
    char *start = memory->space.base + span->offset;
    if ((uintptr_t)address - (uintptr_t)start >= span->used_bytes) return false;
    *found = (struct allocation){start, span->used_bytes, span->kind};
    return true;
}
