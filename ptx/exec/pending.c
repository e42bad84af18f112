// Keeps global memory the same for every SM throughout a window. A load sees memory as of the
// window's start, overlaid by its own SM's stores. Stores and atomics are logged, and committed
// between windows in order of cycle, SM and issue, so host threads cannot change a result.
#include <stdlib.h>

#include "base/line_aligned.h"
#include "ptx/exec/warp.h"

enum { FIRST_CAPACITY = 16, COMMIT_BUCKETS = 512 };

static struct pending *append(struct warp *warp, const struct op *op) {
    struct sm_state *sm = warp->sm;
    if (sm->pending_count == sm->pending_capacity) {
        uint32_t capacity = max_u64(FIRST_CAPACITY, 2 * (uint64_t)sm->pending_capacity);
        struct pending *larger = line_aligned_alloc(capacity * sizeof *larger);
        if (!larger) {
            warp_fault(warp, op, 0, ERROR_OUT_OF_MEMORY, "the host is out of memory");
            return NULL;
        }
        if (sm->pending) memcpy(larger, sm->pending, sm->pending_count * sizeof *larger);
        line_aligned_free(sm->pending);
        sm->pending = larger;
        sm->pending_capacity = capacity;
    }
    struct pending *entry = &sm->pending[sm->pending_count++];
    entry->warp = warp;
    entry->op = op;
    entry->text = NULL;
    entry->turn = NULL;
    entry->cycle = sm->cycle;
    return entry;
}

bool pending_add(struct warp *warp, const struct op *op, const struct memory_access *access,
                 const uint32_t *const data[4]) {
    struct sm_state *sm = warp->sm;
    struct pending *entry = append(warp, op);
    if (!entry) return false;
    entry->access = *access;
    unsigned words = access->kind == ACCESS_ATOMIC ? 4 : divide_up(op->bytes, 4);
    for (unsigned i = 0; data && i < words; i++) memcpy(entry->data[i], data[i], WORD_BYTES);
    for (unsigned i = 0; i < OP_OUTS; i++)
        if (op->out[i]) warp->awaited |= touches_of(op->out[i]);
    // The operands that do not fit the entry stay in their registers.
    if (op->lists) warp->awaited |= op->touches & TOUCHES_WORDS;
    if (warp->awaited) grid_give_own_scratch(warp);
    sm->pending_lowest = min_u64(sm->pending_lowest, access->lowest);
    sm->pending_end = max_u64(sm->pending_end, access->highest + access->bytes);
    __builtin_prefetch(sm->grid->memory.base + access->lowest, 1);
    return true;
}

bool pending_add_text(struct warp *warp, const struct op *op, char *text, size_t bytes) {
    struct pending *entry = append(warp, op);
    if (!entry) {
        free(text);
        return false;
    }
    entry->text = text;
    entry->text_bytes = bytes;
    entry->access = (struct memory_access){.kind = ACCESS_LOAD};
    return true;
}

bool pending_add_turn(struct warp *warp, const struct op *op, uint32_t lanes, turn_function *turn) {
    struct pending *entry = append(warp, op);
    if (!entry) return false;
    entry->turn = turn;
    entry->turn_lanes = lanes;
    entry->access = (struct memory_access){.kind = ACCESS_LOAD};
    warp->op = op + 1;
    warp->state = STEP_AWAITS_COMMIT;
    return false;
}

static bool writes_near(const struct pending *entry, uint64_t start, uint64_t end) {
    const struct memory_access *access = &entry->access;
    return access->lowest < end && start < access->highest + access->bytes &&
           access->kind != ACCESS_LOAD;
}

// The lanes of an entry that touch [start, end).
static uint32_t lanes_within(const struct pending *entry, uint64_t start, uint64_t end) {
    uint32_t lanes = 0;
    if (!writes_near(entry, start, end)) return 0;
    EACH_BIT (lane, entry->access.lanes) {
        uint64_t address = access_address(&entry->access, lane);
        lanes |= (uint32_t)(address < end && start < address + entry->access.bytes) << lane;
    }
    return lanes;
}

static void overlay(const struct pending *entry, uint32_t lanes, uint64_t start, uint64_t end,
                    char *value) {
    EACH_BIT (lane, lanes) {
        uint64_t address = access_address(&entry->access, lane);
        for (uint64_t at = max_u64(start, address);
             at < min_u64(end, address + entry->access.bytes); at++)
            value[at - start] =
                (char)(entry->data[(at - address) / 4][lane] >> (at - address) % 4 * 8);
    }
}

// Returns false if an atomic has yet to decide the value.
static bool read_through(const struct pending *first, const struct pending *end, uint64_t offset,
                         size_t bytes, void *value) {
    bool known = true;
    for (const struct pending *entry = first; entry < end; entry++) {
        uint32_t lanes = lanes_within(entry, offset, offset + bytes);
        if (entry->access.kind == ACCESS_STORE)
            overlay(entry, lanes, offset, offset + bytes, value);
        else if (lanes)
            known = false;
    }
    return known;
}

bool pending_read(const struct sm_state *sm, uint64_t offset, size_t bytes, void *value) {
    memcpy(value, sm->grid->memory.base + offset, bytes);
    return !sm->pending_count ||
           read_through(sm->pending, sm->pending + sm->pending_count, offset, bytes, value);
}

bool pending_overlaps(const struct sm_state *sm, const struct memory_access *access) {
    for (uint32_t i = 0; i < sm->pending_count; i++)
        if (writes_near(&sm->pending[i], access->lowest, access->highest + access->bytes))
            return true;
    return false;
}

bool pending_load(struct warp *warp, const struct op *op, const struct memory_access *access) {
    const struct sm_state *sm = warp->sm;
    const char *memory = sm->grid->memory.base;
    const struct pending *first = sm->pending, *end = first + sm->pending_count;
    uint64_t access_end = access->highest + access->bytes;
    while (first < end && !writes_near(first, access->lowest, access_end)) first++;
    if (first == end) {
        access_load(warp, op, access, memory);
        return true;
    }
    while (!writes_near(end - 1, access->lowest, access_end)) end--;
    EACH_BIT (lane, access->lanes) {
        _Alignas(16) char value[16];
        uint64_t offset = access_address(access, lane);
        memcpy(value, memory + offset, access->bytes);
        // Behind an atomic, the load takes its own turn in the commit.
        if (!read_through(first, end, offset, access->bytes, value))
            return pending_add(warp, op, access, NULL);
        access_deliver(warp, op, lane, value);
    }
    return true;
}

static void apply(const struct ptx_grid *grid, struct pending *entry) {
    const uint32_t *const data[4] = {entry->data[0], entry->data[1], entry->data[2],
                                     entry->data[3]};
    const struct op *op = entry->op;
    char *memory = grid->memory.base;
    if (entry->text) {
        fwrite(entry->text, 1, entry->text_bytes, grid->launch.output);
        free(entry->text);
    } else if (entry->turn) {
        entry->turn(entry->warp, op, entry->turn_lanes, entry->cycle);
    } else if (entry->access.kind == ACCESS_STORE) {
        access_store(&entry->access, data, memory);
    } else {
        if (entry->access.kind == ACCESS_ATOMIC)
            access_atomic(entry->warp, op, &entry->access, data, memory);
        else if (op->out[0] | op->out[1] | op->out[2] | op->out[3])
            access_load(entry->warp, op, &entry->access, memory);
        entry->warp->awaited = 0;
    }
}

// Applies the entries of COMMIT_BUCKETS cycles from `first_cycle`, and returns the cycle of the
// first entry after those.
static uint64_t commit_from(const struct ptx_grid *grid, uint64_t first_cycle) {
    struct pending *buckets[COMMIT_BUCKETS];
    uint64_t used[COMMIT_BUCKETS / 64] = {0}, next_cycle = UINT64_MAX;
    for (unsigned sm = grid->launch.gpu->sm_count; sm--;)
        for (uint32_t i = grid->sms[sm].pending_count; i--;) {
            struct pending *entry = &grid->sms[sm].pending[i];
            if (entry->cycle < first_cycle) break;
            uint64_t bucket = entry->cycle - first_cycle;
            if (bucket >= COMMIT_BUCKETS) {
                next_cycle = min_u64(next_cycle, entry->cycle);
                continue;
            }
            entry->next = used[bucket / 64] >> bucket % 64 & 1 ? buckets[bucket] : NULL;
            buckets[bucket] = entry;
            used[bucket / 64] |= UINT64_C(1) << bucket % 64;
        }
    for (size_t word = 0; word < COUNT_OF(used); word++)
        EACH_BIT (bit, used[word])
            for (struct pending *entry = buckets[64 * word + bit]; entry; entry = entry->next)
                apply(grid, entry);
    return next_cycle;
}

bool pending_commit(struct warp_source *source, struct error *error) {
    struct ptx_grid *grid = (struct ptx_grid *)source;
    struct sm_state *end = grid->sms + grid->launch.gpu->sm_count;
    uint64_t cycle = UINT64_MAX;
    for (const struct sm_state *sm = grid->sms; sm < end; sm++)
        if (sm->pending_count) cycle = min_u64(cycle, sm->pending[0].cycle);
    while (cycle != UINT64_MAX) cycle = commit_from(grid, cycle);
    for (struct sm_state *sm = grid->sms; sm < end; sm++) {
        if (!sm->pending_count) continue;
        sm->pending_count = 0;
        sm->pending_lowest = UINT64_MAX;
        sm->pending_end = 0;
    }
    return grid_check_faults(grid, error) && stack_check_total(grid, error);
}
