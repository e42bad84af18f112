// The addresses are cut into regions of one size, since a page is seen whole or not at all: a heap
// for each device, one for what all reach, and one for reservations. A page of a heap is mapped
// while any allocation lies in it.
#include "device/memory.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "base/warp_source.h"
#include "device/spans.h"

#define GIB (UINT64_C(1) << 30)
#define REGION_ALIGNMENT_BYTES (4 * GIB)
// Beyond the card's capacity, for pinned memory and for holes.
#define SPARE_BYTES (256 * GIB)
// Whether ThreadSanitizer leaves a longer gap than this depends on where ASLR puts the program.
#ifdef __SANITIZE_THREAD__
#define ALL_REGIONS_BYTES (512 * GIB)
#else
#define ALL_REGIONS_BYTES HOST_RANGES_BASE
#endif

_Static_assert(HOST_RANGES_BASE + HOST_RANGES_BYTES <= LOCAL_MEMORY_BASE, "offsets must differ");

enum { WIDEST_ACCESS_BYTES = 16, HOST_PAGE_BYTES = 4096 };
// A shorter range is likely to be used, and writing it is quicker than faulting it in again.
enum { LEAST_HANDED_BACK_BYTES = 64 << 20 };
// Under a watcher, a gap follows each allocation, and a freed one rests before it is used again.
enum { LEAST_GAP_BYTES = ALLOCATION_ALIGNMENT_BYTES, MOST_GAP_BYTES = 64 << 10 };
enum {
    MOST_RESTING_SPANS = 4096,
    MOST_RESTING_BYTES = 64 << 20,
    KIND_RESTING = MEMORY_MANAGED + 1
};

struct memory {
    struct pages pages;
    uint64_t capacity_bytes, available_bytes[MAX_DEVICES];
    device_set peers[MAX_DEVICES];

    struct spans regions[MAX_DEVICES + 2]; // a reservation's flags are its audience
    unsigned region_count;                 // the last two are the common heap and the reservations
    uint64_t region_bytes;
    void *declared; // a tree of the allocations that are in no heap

    struct host_ranges registered;
    struct spans registered_offsets;

    struct memory_watcher *watcher; // usually NULL
    // Spans that have been freed and are not yet used again, oldest first, linked by their notes.
    struct span *first_resting, *last_resting;
    uint64_t resting_count, resting_bytes;
};

struct declared {
    struct allocation allocation;
    void *notes;
};

static void free_declared(void *declared) {
    free(((struct declared *)declared)->notes);
    free(declared);
}

static bool is_on_card(enum memory_kind kind) { return kind < MEMORY_PINNED; }

static uint64_t offset_of(const struct memory *memory, const void *address) {
    return (uintptr_t)address - (uintptr_t)memory->pages.host.base;
}

static struct spans *heap_for(struct memory *memory, enum memory_kind kind, unsigned device) {
    return &memory->regions[is_on_card(kind) ? device : memory->region_count - 2];
}

static struct spans *reservations(struct memory *memory) {
    return &memory->regions[memory->region_count - 1];
}

static struct span *heap_span_at(const struct memory *memory, const void *address) {
    uint64_t offset = offset_of(memory, address), region = offset / memory->region_bytes;
    struct span *span =
        region < memory->region_count - 1 ? spans_find(&memory->regions[region], offset) : NULL;
    return span && span->kind != KIND_RESTING ? span : NULL;
}

static struct span *reservation_at(struct memory *memory, const void *address) {
    return spans_find(reservations(memory), offset_of(memory, address));
}

// Unmaps the pages that it empties, and gives the free span that it has become part of.
static struct span *make_free(struct memory *memory, struct span *span) {
    struct page_run own = pages_around(span->offset, span->bytes);
    span = spans_give_back(&memory->regions[span->offset / memory->region_bytes], span);
    struct page_run empty = pages_within(span->offset, span->bytes);
    pages_unmap(&memory->pages,
                (struct page_run){max_u64(own.first, empty.first), min_u64(own.end, empty.end)});
    return span;
}

// At most: the pages that it shares with its neighbours stay.
static uint64_t mapped_bytes_of_resting(const struct span *span) {
    return min_u64(span->bytes, 2 * (uint64_t)DEVICE_PAGE_BYTES);
}

static void end_oldest_rest(struct memory *memory) {
    struct span *span = memory->first_resting;
    memory->first_resting = span->notes;
    memory->resting_count--;
    memory->resting_bytes -= mapped_bytes_of_resting(span);
    span->notes = NULL;
    make_free(memory, span);
}

static bool start_empty(struct memory *memory, struct error *error) {
    // A region's first page is never given out, so that no allocation has the offset 0.
    for (unsigned i = 0; i < memory->region_count; i++)
        if (!spans_init(&memory->regions[i], i * memory->region_bytes + DEVICE_PAGE_BYTES,
                        memory->region_bytes - DEVICE_PAGE_BYTES))
            return error_out_of_memory(error);
    return spans_init(&memory->registered_offsets, HOST_RANGES_BASE, HOST_RANGES_BYTES) ||
           error_out_of_memory(error);
}

struct memory *memory_new(uint64_t capacity_bytes, unsigned device_count, struct error *error) {
    struct memory *memory = calloc(1, sizeof *memory);
    if (!memory) {
        error_out_of_memory(error);
        return NULL;
    }
    memory->capacity_bytes = capacity_bytes;
    for (unsigned i = 0; i < device_count; i++) memory->available_bytes[i] = capacity_bytes;
    memory->region_count = device_count + 2;
    memory->region_bytes =
        min_u64(round_up(capacity_bytes + SPARE_BYTES, REGION_ALIGNMENT_BYTES),
                ALL_REGIONS_BYTES / memory->region_count & -REGION_ALIGNMENT_BYTES);
    if (pages_init(&memory->pages, memory->region_count * memory->region_bytes, device_count,
                   &memory->registered, error) &&
        start_empty(memory, error))
        return memory;
    memory_free(memory);
    return NULL;
}

void memory_free(struct memory *memory) {
    if (!memory) return;
    while (memory->first_resting) end_oldest_rest(memory);
    for (unsigned i = 0; i < memory->region_count; i++) spans_free(&memory->regions[i]);
    spans_free(&memory->registered_offsets);
    tdestroy(memory->declared, free_declared);
    free(memory->registered.ranges);
    pages_free(&memory->pages);
    free(memory);
}

const struct address_space *memory_space(const struct memory *memory, unsigned device) {
    return &memory->pages.devices[device];
}

uint64_t memory_available_bytes(const struct memory *memory, unsigned device) {
    return memory->available_bytes[device];
}

static struct allocation allocation_in(const struct memory *memory, const struct span *span) {
    return (struct allocation){memory->pages.host.base + span->offset, span->used_bytes, span->kind,
                               span->owner, .flags = span->flags};
}

// A gap does not count.
static uint64_t card_bytes_of(const struct span *span) {
    return is_on_card(span->kind) ? round_up(span->used_bytes, ALLOCATION_ALIGNMENT_BYTES) : 0;
}

static void rest(struct memory *memory, struct span *span) {
    span->kind = KIND_RESTING;
    pages_unmap(&memory->pages, pages_within(span->offset, span->bytes));
    if (memory->first_resting)
        memory->last_resting->notes = span;
    else
        memory->first_resting = span;
    memory->last_resting = span;
    memory->resting_count++;
    memory->resting_bytes += mapped_bytes_of_resting(span);
}

// Gives the span that it has become part of.
static struct span *give_back(struct memory *memory, struct span *span, bool is_abandoned) {
    memory->available_bytes[span->owner] += card_bytes_of(span);
    free(span->notes);
    span->notes = NULL;
    if (!memory->watcher) return make_free(memory, span);
    struct allocation allocation = allocation_in(memory, span);
    memory->watcher->freed(memory->watcher, &allocation, NULL, is_abandoned);
    rest(memory, span);
    return span;
}

static struct span *take_with_gap(struct memory *memory, struct spans *heap, size_t bytes) {
    uint64_t gap_bytes = min_u64(max_u64(bytes / 8, LEAST_GAP_BYTES), MOST_GAP_BYTES);
    while (memory->resting_count > MOST_RESTING_SPANS || memory->resting_bytes > MOST_RESTING_BYTES)
        end_oldest_rest(memory);
    struct span *span;
    while (!(span = spans_take(heap, min_u64(bytes, INT64_MAX) + gap_bytes,
                               ALLOCATION_ALIGNMENT_BYTES)) &&
           memory->first_resting)
        end_oldest_rest(memory);
    if (span) span->used_bytes = bytes;
    return span;
}

void memory_watch(struct memory *memory, struct memory_watcher *watcher) {
    memory->watcher = watcher;
}

struct memory_watcher *memory_watcher(const struct memory *memory) {
    return memory->watcher;
}

void *memory_allocate(struct memory *memory, size_t bytes, enum memory_kind kind, unsigned device,
                      struct error *error) {
    uint64_t *available_bytes = &memory->available_bytes[device];
    if (is_on_card(kind) && bytes > (*available_bytes & -(uint64_t)ALLOCATION_ALIGNMENT_BYTES)) {
        error_set(error, ERROR_OUT_OF_MEMORY,
                  "cannot allocate %zu bytes: %" PRIu64 " of the GPU's %" PRIu64 " are free", bytes,
                  *available_bytes, memory->capacity_bytes);
        return NULL;
    }
    struct spans *heap = heap_for(memory, kind, device);
    struct span *span = memory->watcher ? take_with_gap(memory, heap, bytes)
                                        : spans_take(heap, bytes, ALLOCATION_ALIGNMENT_BYTES);
    if (!span) {
        error_set(error, ERROR_OUT_OF_MEMORY, "no free range of %zu bytes is left", bytes);
        return NULL;
    }
    span->kind = kind;
    span->owner = device;
    span->flags = 0;
    *available_bytes -= card_bytes_of(span);
    struct allocation allocation = allocation_in(memory, span);
    if (memory->watcher) memory->watcher->allocated(memory->watcher, &allocation, NULL);
    device_set audience = is_on_card(kind) ? memory->peers[device] | 1U << device : ALL_DEVICES;
    struct page_run run = pages_around(span->offset, span->bytes);
    // On a GPU the driver's memory lies below the first allocation. Rodinia's srad_v2 reads it.
    run.first -= is_on_card(kind) && span->offset % memory->region_bytes == DEVICE_PAGE_BYTES;
    if (pages_map(&memory->pages, run, audience)) return allocation.start;
    give_back(memory, span, false);
    error_out_of_memory(error);
    return NULL;
}

void memory_set_flags(struct memory *memory, void *start, unsigned flags) {
    heap_span_at(memory, start)->flags = flags;
}

bool memory_release(struct memory *memory, void *start) {
    struct span *span = heap_span_at(memory, start);
    return span && span->offset == offset_of(memory, start) && give_back(memory, span, false);
}

void memory_release_all(struct memory *memory, unsigned device) {
    for (unsigned i = 0; i < memory->region_count - 1; i++)
        for (struct span *span = memory->regions[i].first; span; span = span->after)
            if (span->used_bytes && span->kind != KIND_RESTING && span->owner == device)
                span = give_back(memory, span, true);
    for (size_t i = memory->registered.count; i--;) {
        const struct host_range *range = &memory->registered.ranges[i];
        if (spans_find(&memory->registered_offsets, range->offset)->owner == device)
            memory_unregister(memory, range->start);
    }
}

// Ranges that overlap are equal.
static int compare_ranges(const void *left, const void *right) {
    const struct allocation *a = left, *b = right;
    uintptr_t a_start = (uintptr_t)a->start, b_start = (uintptr_t)b->start;
    return a_start > b_start ? a_start - b_start >= b->bytes : -(b_start - a_start >= a->bytes);
}

static struct allocation *declared_in(const struct memory *memory, const void *start,
                                      size_t bytes) {
    struct allocation **node = tfind(&(struct allocation){.start = (char *)start, .bytes = bytes},
                                     &memory->declared, compare_ranges);
    return node ? *node : NULL;
}

bool memory_declare(struct memory *memory, const struct allocation *allocation) {
    struct declared *copy = malloc(sizeof *copy);
    if (!copy) return false;
    *copy = (struct declared){*allocation, NULL};
    if (!tsearch(copy, &memory->declared, compare_ranges)) {
        free(copy);
        return false;
    }
    if (memory->watcher && allocation->origin != ORIGIN_POOL)
        memory->watcher->allocated(memory->watcher, allocation, NULL);
    return true;
}

void memory_forget(struct memory *memory, void *start) {
    struct allocation *declared = declared_in(memory, start, 1);
    if (memory->watcher && declared->origin != ORIGIN_POOL)
        memory->watcher->freed(memory->watcher, declared, NULL, false);
    tdelete(declared, &memory->declared, compare_ranges);
    free_declared(declared);
}

void **memory_notes(struct memory *memory, void *start) {
    struct span *span = heap_span_at(memory, start);
    return span ? &span->notes : &((struct declared *)declared_in(memory, start, 1))->notes;
}

bool memory_find(const struct memory *memory, const void *address, struct allocation *found) {
    const struct span *span = heap_span_at(memory, address);
    if (!span) {
        const struct allocation *declared = declared_in(memory, address, 1);
        if (declared) *found = *declared;
        return declared;
    }
    if (offset_of(memory, address) - span->offset >= span->used_bytes) return false;
    *found = allocation_in(memory, span);
    return true;
}

bool memory_is_unmapped(const struct memory *memory, const void *start, size_t bytes) {
    return offset_of(memory, start) < memory->pages.host.size_bytes &&
           !address_space_holds(&memory->pages.host, (uintptr_t)start, bytes);
}

void memory_clear(struct memory *memory, char *start, size_t bytes) {
    if (bytes < LEAST_HANDED_BACK_BYTES ||
        !address_space_holds(&memory->pages.host, (uintptr_t)start, bytes) ||
        !pages_clear(&memory->pages, pages_within(offset_of(memory, start), bytes))) {
        memset(start, 0, bytes);
        return;
    }
    size_t tail_bytes = ((uintptr_t)start + bytes) % DEVICE_PAGE_BYTES;
    memset(start, 0, -(uintptr_t)start % DEVICE_PAGE_BYTES);
    memset(start + bytes - tail_bytes, 0, tail_bytes);
}

device_set memory_peers(const struct memory *memory, unsigned device) {
    return memory->peers[device];
}

void memory_set_peers(struct memory *memory, unsigned device, device_set peers) {
    if (peers == memory->peers[device]) return;
    memory->peers[device] = peers;
    pages_show(&memory->pages, pages_around(device * memory->region_bytes, memory->region_bytes),
               peers | 1U << device);
}

bool memory_overlaps_registered(const struct memory *memory, const void *start, size_t bytes) {
    const struct allocation *declared = declared_in(memory, start, bytes);
    return declared && declared->origin == ORIGIN_REGISTERED;
}

// The offset keeps only as much of the address's alignment as ASLR never changes.
bool memory_register(struct memory *memory, const struct allocation *range, bool read_only) {
    struct host_ranges *list = &memory->registered;
    if (!GROW(&list->ranges, list->count)) return false;
    struct host_range *ranges = list->ranges;
    uint64_t skew_bytes = (uintptr_t)range->start % WIDEST_ACCESS_BYTES;
    struct span *span =
        spans_take(&memory->registered_offsets, skew_bytes + range->bytes, HOST_PAGE_BYTES);
    if (!span) return false;
    span->owner = range->device;
    if (!memory_declare(memory, range)) {
        spans_give_back(&memory->registered_offsets, span);
        return false;
    }
    size_t at = host_ranges_up_to(list, (uintptr_t)range->start);
    memmove(ranges + at + 1, ranges + at, (list->count++ - at) * sizeof *ranges);
    ranges[at] =
        (struct host_range){range->start, range->bytes, span->offset + skew_bytes, read_only};
    return true;
}

void memory_unregister(struct memory *memory, void *start) {
    struct host_ranges *list = &memory->registered;
    struct spans *offsets = &memory->registered_offsets;
    size_t at = host_ranges_up_to(list, (uintptr_t)start) - 1;
    spans_give_back(offsets, spans_find(offsets, list->ranges[at].offset));
    memmove(list->ranges + at, list->ranges + at + 1, (--list->count - at) * sizeof *list->ranges);
    memory_forget(memory, start);
}

char *memory_reserve(struct memory *memory, size_t bytes, enum memory_kind kind, unsigned device,
                     device_set audience) {
    struct span *span = spans_take(reservations(memory), bytes, DEVICE_PAGE_BYTES);
    if (!span) return NULL;
    span->kind = kind;
    span->owner = device;
    span->flags = audience;
    return memory->pages.host.base + span->offset;
}

void memory_unreserve(struct memory *memory, char *reservation) {
    struct span *span = reservation_at(memory, reservation);
    memory_unback(memory, reservation, span->bytes);
    spans_give_back(reservations(memory), span);
}

void memory_set_audience(struct memory *memory, char *reservation, device_set audience) {
    struct span *span = reservation_at(memory, reservation);
    span->flags = audience;
    pages_show(&memory->pages, pages_around(span->offset, span->bytes), audience);
}

uint64_t memory_unbacked_bytes(const struct memory *memory, const char *start, size_t bytes) {
    struct page_run run = pages_around(offset_of(memory, start), bytes);
    return (run.end - run.first - pages_count_mapped(&memory->pages, run)) * DEVICE_PAGE_BYTES;
}

bool memory_back(struct memory *memory, char *start, size_t bytes) {
    const struct span *span = reservation_at(memory, start);
    uint64_t counted_bytes =
        is_on_card(span->kind) ? memory_unbacked_bytes(memory, start, bytes) : 0;
    if (counted_bytes > memory->available_bytes[span->owner] ||
        !pages_map(&memory->pages, pages_around(offset_of(memory, start), bytes), span->flags))
        return false;
    memory->available_bytes[span->owner] -= counted_bytes;
    return true;
}

uint64_t memory_unback(struct memory *memory, char *start, size_t bytes) {
    const struct span *span = reservation_at(memory, start);
    struct page_run run = pages_within(offset_of(memory, start), bytes);
    uint64_t backed_bytes = pages_count_mapped(&memory->pages, run) * DEVICE_PAGE_BYTES;
    pages_unmap(&memory->pages, run);
    if (is_on_card(span->kind)) memory->available_bytes[span->owner] += backed_bytes;
    return backed_bytes;
}

int memory_export(struct memory *memory, const char *start, size_t bytes) {
    if (memory->watcher) memory->watcher->exported(memory->watcher, start);
    return pages_export(&memory->pages, pages_around(offset_of(memory, start), bytes));
}

bool memory_import(struct memory *memory, char *reservation, int file, uint64_t file_offset) {
    const struct span *span = reservation_at(memory, reservation);
    return pages_import(&memory->pages, pages_around(span->offset, span->bytes), span->flags, file,
                        file_offset);
}
