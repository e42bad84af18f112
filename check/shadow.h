// What the checker remembers of each byte of a stretch of memory. A page takes room only for what
// has happened in it.
#pragma once
#include <string.h>

#include "base/util.h"
#include "check/knowledge.h"

enum { SHADOW_PAGE_BYTES = 4096, WIDEST_ACCESS_BYTES = 16 };

// A byte's mark. Those between say which unwritten bytes it is a copy of: see unwritten.c.
enum { MARK_UNWRITTEN = 0, MARK_WRITTEN = UINT8_MAX };

// A cell has a stamp in each plane: see races.c.
enum plane { PLANE_WRITE, PLANE_STRONG_WRITE, PLANE_READ, PLANE_OTHER_READ, PLANE_COUNT };

enum scope { SCOPE_NONE, SCOPE_BLOCK, SCOPE_DEVICE, SCOPE_COUNT };

// What threads have released at an address: see signals.c.
struct signal {
    struct knowledge *released[SCOPE_COUNT];
    struct knowledge *tasks; // the launches that they were in, and what those came after
    uint64_t last_task;
};

struct page {
    uint64_t *planes[PLANE_COUNT];
    uint8_t *marks;          // NULL while all are written, or none
    struct signal **signals; // by word
    uint64_t last_task;      // the newest that has stamps here
    uint16_t bytes, written_bytes;
    uint8_t finer; // a cell is 4 >> finer bytes
};

struct shadow {
    uint64_t bytes, written_bytes;
    struct page *pages;
    bool stays_written; // someone may write to it unseen
    bool has_signals;
};

void shadow_init(struct shadow *shadow, uint64_t bytes, bool stays_written);
void shadow_free(struct shadow *shadow);

static inline struct page *shadow_page(const struct shadow *shadow, uint64_t offset) {
    struct page *page = &shadow->pages[offset / SHADOW_PAGE_BYTES];
    if (UNLIKELY(!page->bytes))
        page->bytes = min_u64(SHADOW_PAGE_BYTES, shadow->bytes - (offset & -SHADOW_PAGE_BYTES));
    return page;
}

static inline bool shadow_is_written(const struct shadow *shadow) {
    return shadow->stays_written || shadow->written_bytes == shadow->bytes;
}

static inline uint8_t page_mark(const struct page *page, uint64_t offset) {
    return page->marks           ? page->marks[offset % SHADOW_PAGE_BYTES]
           : page->written_bytes ? MARK_WRITTEN
                                 : MARK_UNWRITTEN;
}

// A bit for each unwritten byte of an aligned access.
static inline uint32_t shadow_unwritten(const struct shadow *shadow, uint64_t offset,
                                        unsigned bytes) {
    static const uint64_t WRITTEN[2] = {UINT64_MAX, UINT64_MAX};
    const struct page *page = &shadow->pages[offset / SHADOW_PAGE_BYTES];
    if (!page->marks) return page->written_bytes ? 0 : low_bits(bytes);
    const uint8_t *marks = page->marks + offset % SHADOW_PAGE_BYTES;
    if (bytes == 4 && memcmp(marks, WRITTEN, 4) == 0) return 0;
    if (bytes == 16 && memcmp(marks, WRITTEN, 16) == 0) return 0;
    uint32_t unwritten = 0;
    for (unsigned i = 0; i < bytes; i++) unwritten |= (uint32_t)(marks[i] != MARK_WRITTEN) << i;
    return unwritten;
}

void shadow_mark(struct shadow *shadow, uint64_t offset, uint64_t bytes, uint8_t mark);
// How many bytes from `offset` on, up to `most`, have the mark of the first.
uint64_t shadow_run(const struct shadow *shadow, uint64_t offset, uint64_t most, uint8_t *mark);

// Gives it one, of zeros.
uint64_t *page_add_plane(struct page *page, enum plane plane);
void page_drop_planes(struct page *page);
// Makes its cells as small as an access of 1 or 2 bytes.
void page_refine(struct page *page, unsigned bytes);

static inline struct signal *page_signal(const struct page *page, uint64_t offset) {
    return page->signals ? page->signals[offset % SHADOW_PAGE_BYTES / 4] : NULL;
}

struct signal *page_need_signal(struct page *page, uint64_t offset);
void signal_clear(struct signal *signal);
