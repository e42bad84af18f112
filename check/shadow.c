#include "check/shadow.h"

#include <string.h>

#include "check/memory.h"

static uint64_t page_count(const struct shadow *shadow) {
    return divide_up(shadow->bytes, SHADOW_PAGE_BYTES);
}

static size_t word_count(const struct page *page) { return divide_up(page->bytes, 4); }

void shadow_init(struct shadow *shadow, uint64_t bytes, bool stays_written) {
    *shadow = (struct shadow){bytes, .stays_written = stays_written};
    if (bytes) shadow->pages = CHECK_NEW(struct page, page_count(shadow));
}

void signal_clear(struct signal *signal) {
    for (unsigned scope = 0; scope < SCOPE_COUNT; scope++)
        knowledge_clear(&signal->released[scope]);
    knowledge_clear(&signal->tasks);
}

void shadow_free(struct shadow *shadow) {
    for (uint64_t i = 0; i < page_count(shadow); i++) {
        struct page *page = &shadow->pages[i];
        if (!page->bytes) continue;
        page_drop_planes(page);
        free(page->marks);
        for (size_t word = 0; page->signals && word < word_count(page); word++) {
            if (page->signals[word]) signal_clear(page->signals[word]);
            free(page->signals[word]);
        }
        free(page->signals);
    }
    free(shadow->pages);
    *shadow = (struct shadow){0};
}

static void mark_in_page(struct page *page, unsigned at, unsigned bytes, uint8_t mark) {
    if (!page->marks && page_mark(page, at) == mark) return;
    if (bytes == page->bytes && (mark == MARK_WRITTEN || mark == MARK_UNWRITTEN)) {
        page->written_bytes = mark == MARK_WRITTEN ? bytes : 0;
    } else {
        if (!page->marks)
            page->marks = memset(check_need(malloc(max_u64(page->bytes, 1))), page_mark(page, 0),
                                 page->bytes);
        unsigned before = 0;
        for (unsigned i = 0; i < bytes; i++) before += page->marks[at + i] == MARK_WRITTEN;
        memset(page->marks + at, mark, bytes);
        page->written_bytes += (mark == MARK_WRITTEN ? bytes : 0) - before;
        if (page->written_bytes < page->bytes) return;
    }
    free(page->marks);
    page->marks = NULL;
}

void shadow_mark(struct shadow *shadow, uint64_t offset, uint64_t bytes, uint8_t mark) {
    for (uint64_t part; bytes && !shadow->stays_written; offset += part, bytes -= part) {
        struct page *page = shadow_page(shadow, offset);
        unsigned at = offset % SHADOW_PAGE_BYTES;
        part = min_u64(bytes, SHADOW_PAGE_BYTES - at);
        shadow->written_bytes -= page->written_bytes;
        mark_in_page(page, at, part, mark);
        shadow->written_bytes += page->written_bytes;
    }
}

uint64_t shadow_run(const struct shadow *shadow, uint64_t offset, uint64_t most, uint8_t *mark) {
    *mark = MARK_WRITTEN;
    if (shadow_is_written(shadow)) return most;
    *mark = page_mark(&shadow->pages[offset / SHADOW_PAGE_BYTES], offset);
    uint64_t at = offset;
    while (at < offset + most) {
        const struct page *page = &shadow->pages[at / SHADOW_PAGE_BYTES];
        if (page_mark(page, at) != *mark) break;
        at = page->marks ? at + 1 : round_up(at + 1, SHADOW_PAGE_BYTES);
    }
    return min_u64(at - offset, most);
}

uint64_t *page_add_plane(struct page *page, enum plane plane) {
    return page->planes[plane] = CHECK_NEW(uint64_t, word_count(page) << page->finer);
}

void page_drop_planes(struct page *page) {
    for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
        free(page->planes[plane]);
        page->planes[plane] = NULL;
    }
}

void page_refine(struct page *page, unsigned bytes) {
    unsigned finer = lowest_bit(4 / bytes), steps = finer - page->finer;
    page->finer = finer;
    for (unsigned plane = 0; plane < PLANE_COUNT; plane++) {
        uint64_t *coarse = page->planes[plane];
        if (!coarse) continue;
        uint64_t *fine = page_add_plane(page, plane);
        for (size_t cell = 0; cell < word_count(page) << finer; cell++)
            fine[cell] = coarse[cell >> steps];
        free(coarse);
    }
}

struct signal *page_need_signal(struct page *page, uint64_t offset) {
    if (!page->signals) page->signals = CHECK_NEW(struct signal *, word_count(page));
    struct signal **signal = &page->signals[offset % SHADOW_PAGE_BYTES / 4];
    if (!*signal) *signal = CHECK_NEW(struct signal, 1);
    return *signal;
}
