// Lines gather in memory, chained by key. Whenever that is full they go to the spill as a *run*:
// each group's header and then its lines, in pages packed by LZ4. At the end the runs are merged.
#include "trace/sorter.h"

#include <lz4.h>
#include <stdlib.h>
#include <string.h>

#include "base/grow.h"
#include "trace/spill.h"

enum { PAGE_BYTES = 1 << 15, BYTES_PER_GROUP = 256 };

struct held_line {
    uint32_t next; // an offset in the memory, or 0
    uint16_t bytes;
    char text[];
};

struct held_group {
    struct line_group counts;
    uint32_t first, last;
};

// Nothing straddles two pages.
struct run {
    uint64_t offset, end; // of what is left in the spill
    struct line_group group;
    char *page;
    uint32_t at, page_bytes;
};

struct sorter {
    struct error *error;
    struct spill spill;
    char *memory;
    size_t memory_bytes, used_bytes;
    struct held_group *groups, *latest;
    uint32_t *table; // a group's number from 1, by the hash of its key
    uint32_t group_count, table_mask;

    struct run *runs;
    // A heap of the runs by their next key, and those that hold the current group, in order.
    uint32_t *heap, *current;
    uint32_t run_count, heap_count, current_count, current_at;
    uint32_t page_bytes;
    char page[PAGE_BYTES], packed[sizeof(uint32_t) + LZ4_COMPRESSBOUND(PAGE_BYTES)];
};

static void free_memory(struct sorter *sorter) {
    free(sorter->memory);
    free(sorter->groups);
    free(sorter->table);
    sorter->memory = NULL;
    sorter->groups = NULL;
    sorter->table = NULL;
}

void sorter_free(struct sorter *sorter) {
    if (!sorter) return;
    free_memory(sorter);
    for (uint32_t i = 0; i < sorter->run_count; i++) free(sorter->runs[i].page);
    free(sorter->runs);
    free(sorter->heap);
    free(sorter->current);
    spill_close(&sorter->spill);
    free(sorter);
}

struct sorter *sorter_new(size_t memory_bytes, const char *folder, struct error *error) {
    struct sorter *sorter = calloc(1, sizeof *sorter);
    size_t slots = UINT64_C(2) << highest_bit(memory_bytes / BYTES_PER_GROUP);
    if (sorter) {
        sorter->error = error;
        sorter->spill.folder = folder;
        sorter->memory_bytes = memory_bytes;
        sorter->used_bytes = sizeof(uint32_t);
        sorter->table_mask = slots - 1;
        sorter->memory = malloc(memory_bytes + sizeof(struct held_line) + MOST_SORTED_LINE_BYTES);
        sorter->groups = reallocarray(NULL, slots / 2, sizeof *sorter->groups);
        sorter->table = calloc(slots, sizeof *sorter->table);
    }
    if (sorter && sorter->memory && sorter->groups && sorter->table) return sorter;
    sorter_free(sorter);
    error_out_of_memory(error);
    return NULL;
}

static bool write_page(struct sorter *sorter) {
    uint32_t bytes = LZ4_compress_default(sorter->page, sorter->packed + sizeof bytes,
                                          (int)sorter->page_bytes, LZ4_COMPRESSBOUND(PAGE_BYTES));
    memcpy(sorter->packed, &bytes, sizeof bytes);
    sorter->page_bytes = 0;
    return spill_append(&sorter->spill, sorter->packed, sizeof bytes + bytes, sorter->error);
}

static bool write_item(struct sorter *sorter, const void *item, size_t bytes) {
    if (sorter->page_bytes + bytes > PAGE_BYTES && !write_page(sorter)) return false;
    memcpy(sorter->page + sorter->page_bytes, item, bytes);
    sorter->page_bytes += bytes;
    return true;
}

static struct held_line *line_at(const struct sorter *sorter, uint32_t offset) {
    return (struct held_line *)(sorter->memory + offset);
}

static int by_key(const void *left, const void *right) {
    const struct held_group *a = left, *b = right;
    return COMPARE(a->counts.key, b->counts.key);
}

static bool write_run(struct sorter *sorter) {
    if (!GROW(&sorter->runs, sorter->run_count)) return error_out_of_memory(sorter->error);
    uint64_t start = sorter->spill.bytes;
    qsort(sorter->groups, sorter->group_count, sizeof *sorter->groups, by_key);
    for (const struct held_group *group = sorter->groups;
         group < sorter->groups + sorter->group_count; group++) {
        if (!write_item(sorter, &group->counts, sizeof group->counts)) return false;
        for (uint32_t at = group->first; at; at = line_at(sorter, at)->next) {
            const struct held_line *line = line_at(sorter, at);
            if (!write_item(sorter, &line->bytes, sizeof line->bytes + line->bytes + 1))
                return false;
        }
    }
    if (!write_page(sorter)) return false;
    sorter->runs[sorter->run_count++] = (struct run){.offset = start, .end = sorter->spill.bytes};
    return true;
}

static struct held_group *group_of(struct sorter *sorter, uint64_t key) {
    if (sorter->latest && sorter->latest->counts.key == key) return sorter->latest;
    uint32_t slot = (key * UINT64_C(0x9e3779b97f4a7c15) >> 32) & sorter->table_mask;
    while (sorter->table[slot] && sorter->groups[sorter->table[slot] - 1].counts.key != key)
        slot = (slot + 1) & sorter->table_mask;
    if (!sorter->table[slot]) {
        sorter->groups[sorter->group_count] = (struct held_group){.counts.key = key};
        sorter->table[slot] = ++sorter->group_count;
    }
    return sorter->latest = &sorter->groups[sorter->table[slot] - 1];
}

bool sorter_add(struct sorter *sorter, uint64_t key, const char *line, size_t bytes,
                bool is_marked) {
    if (sorter->used_bytes >= sorter->memory_bytes ||
        sorter->group_count > sorter->table_mask / 2) {
        if (!write_run(sorter)) return false;
        memset(sorter->table, 0, (sorter->table_mask + (size_t)1) * sizeof *sorter->table);
        sorter->used_bytes = sizeof(uint32_t);
        sorter->group_count = 0;
        sorter->latest = NULL;
    }
    struct held_group *group = group_of(sorter, key);
    struct held_line *held = line_at(sorter, sorter->used_bytes);
    held->next = 0;
    held->bytes = bytes;
    *(char *)mempcpy(held->text, line, bytes) = '\0';
    *(group->first ? &line_at(sorter, group->last)->next : &group->first) = sorter->used_bytes;
    group->last = sorter->used_bytes;
    group->counts.line_count++;
    group->counts.marked_count += is_marked;
    sorter->used_bytes += round_up(offsetof(struct held_line, text) + bytes + 1, sizeof(uint32_t));
    return true;
}

// Of the run's next item.
static const char *next_item(struct sorter *sorter, struct run *run) {
    uint32_t bytes;
    if (run->at < run->page_bytes) return run->page + run->at;
    if (!spill_read(&sorter->spill, &bytes, sizeof bytes, run->offset, sorter->error) ||
        !spill_read(&sorter->spill, sorter->packed, bytes, run->offset + sizeof bytes,
                    sorter->error))
        return NULL;
    run->offset += sizeof bytes + bytes;
    run->page_bytes = LZ4_decompress_safe(sorter->packed, run->page, (int)bytes, PAGE_BYTES);
    run->at = 0;
    return run->page;
}

static bool comes_first(const struct sorter *sorter, uint32_t run, uint32_t other) {
    uint64_t key = sorter->runs[run].group.key, other_key = sorter->runs[other].group.key;
    return key != other_key ? key < other_key : run < other;
}

// Puts a run in the heap by its next group, if it has one.
static bool enlist(struct sorter *sorter, uint32_t number) {
    struct run *run = &sorter->runs[number];
    if (run->at == run->page_bytes && run->offset == run->end) return true;
    const char *item = next_item(sorter, run);
    if (!item) return false;
    memcpy(&run->group, item, sizeof run->group);
    run->at += sizeof run->group;
    uint32_t at = sorter->heap_count++;
    for (; at && comes_first(sorter, number, sorter->heap[(at - 1) / 2]); at = (at - 1) / 2)
        sorter->heap[at] = sorter->heap[(at - 1) / 2];
    sorter->heap[at] = number;
    return true;
}

static uint32_t take_first(struct sorter *sorter) {
    uint32_t *heap = sorter->heap, first = heap[0], moved = heap[--sorter->heap_count], at = 0;
    for (uint32_t child; (child = 2 * at + 1) < sorter->heap_count; at = child) {
        child +=
            child + 1 < sorter->heap_count && comes_first(sorter, heap[child + 1], heap[child]);
        if (comes_first(sorter, moved, heap[child])) break;
        heap[at] = heap[child];
    }
    heap[at] = moved;
    return first;
}

static bool start_merging(struct sorter *sorter) {
    if (sorter->group_count && !write_run(sorter)) return false;
    free_memory(sorter);
    sorter->heap = calloc(sorter->run_count + 1, sizeof *sorter->heap);
    sorter->current = calloc(sorter->run_count + 1, sizeof *sorter->current);
    if (!sorter->heap || !sorter->current) return error_out_of_memory(sorter->error);
    for (uint32_t i = 0; i < sorter->run_count; i++) {
        if (!(sorter->runs[i].page = malloc(PAGE_BYTES))) return error_out_of_memory(sorter->error);
        if (!enlist(sorter, i)) return false;
    }
    return true;
}

bool sorter_next_group(struct sorter *sorter, struct line_group *group) {
    if (sorter->error->kind || (sorter->memory && !start_merging(sorter))) return false;
    for (uint32_t i = 0; i < sorter->current_count; i++)
        if (!enlist(sorter, sorter->current[i])) return false;
    sorter->current_count = sorter->current_at = 0;
    if (!sorter->heap_count) return false;
    *group = (struct line_group){.key = sorter->runs[sorter->heap[0]].group.key};
    while (sorter->heap_count && sorter->runs[sorter->heap[0]].group.key == group->key) {
        uint32_t number = sorter->current[sorter->current_count++] = take_first(sorter);
        group->line_count += sorter->runs[number].group.line_count;
        group->marked_count += sorter->runs[number].group.marked_count;
    }
    return true;
}

const char *sorter_next_line(struct sorter *sorter, size_t *bytes) {
    struct run *run = &sorter->runs[sorter->current[sorter->current_at]];
    const char *item = next_item(sorter, run);
    uint16_t line_bytes;
    if (!item) return NULL;
    memcpy(&line_bytes, item, sizeof line_bytes);
    run->at += sizeof line_bytes + line_bytes + 1;
    sorter->current_at += --run->group.line_count == 0;
    *bytes = line_bytes;
    return item + sizeof line_bytes;
}
