// cp.async (PTX ISA 9.7.9.25). The data moves at once, which no correct program can tell. The
// timing model is asked to make the waits take their time.
#include "ptx/exec/handlers/addresses.h"

// Gives the lanes that read any of their source.
ALWAYS_INLINE uint32_t find_sizes(uint32_t *sizes, const struct warp *warp, const struct op *op,
                                  uint32_t lanes) {
    const uint32_t *asked = in_word(warp, op, COPY_SOURCE_BYTES);
    uint32_t most = op->bytes;
    EACH_LANE (lane) sizes[lane] = asked[lane] < most ? asked[lane] : most;
    return lanes & LANES_WHERE(sizes[lane] != 0) &
           ~read_predicate_operand(warp, op, COPY_IGNORES_SOURCE / 2);
}

ALWAYS_INLINE uint32_t find_targets(struct memory_access *targets, const struct warp *warp,
                                    const struct op *op, uint32_t lanes) {
    return find_offsets(targets, op, lanes, ACCESS_STORE, in_word(warp, op, COPY_TARGET),
                        *in_word(warp, op, COPY_TARGET_OFFSET));
}

ALWAYS_INLINE void copy_whole(char *shared, const struct memory_access *targets, const char *memory,
                              const struct memory_access *sources, unsigned bytes) {
    EACH_BIT (lane, targets->lanes)
        memcpy(shared + targets->low[lane], memory + access_address(sources, lane), bytes);
}

// Copies any amounts, from memory as the SM sees it. False if an atomic has yet to decide a value.
static bool copy_slowly(struct warp *warp, const struct op *op, uint32_t lanes, bool committing) {
    const struct sm_state *sm = warp->sm;
    const char *memory = sm->grid->memory.base;
    struct memory_access targets;
    LANES(sizes);
    uint32_t readers = find_sizes(sizes, warp, op, lanes);
    find_targets(&targets, warp, op, lanes);
    EACH_BIT (lane, lanes) memset(warp->shared + targets.low[lane], 0, op->bytes);
    EACH_BIT (lane, readers) {
        char *to = warp->shared + targets.low[lane];
        uint64_t address = in_wide(warp, op, 0, lane) + op->immediate;
        uint64_t offset = address - (uintptr_t)memory;
        if (address >> 32 == WINDOW_PARAM)
            memcpy(to, sm->grid->parameters + (uint32_t)address, sizes[lane]);
        else if (committing)
            memcpy(to, memory + offset, sizes[lane]);
        else if (!pending_read(sm, offset, sizes[lane], to))
            return false;
    }
    return true;
}

static bool copy_at_commit(struct warp *warp, const struct op *op, uint32_t lanes,
                           MAYBE_UNUSED uint64_t cycle) {
    return copy_slowly(warp, op, lanes, true);
}

static bool copy(struct warp *warp, const struct op *op, const struct memory_access *targets,
                 const struct memory_access *sources, bool whole) {
    const char *memory = warp->sm->grid->memory.base;
    if (!whole || pending_overlaps(warp->sm, sources))
        return copy_slowly(warp, op, targets->lanes, false) ||
               pending_add_turn(warp, op, targets->lanes, copy_at_commit);
    switch (op->bytes) {
    case 4: copy_whole(warp->shared, targets, memory, sources, 4); break;
    case 8: copy_whole(warp->shared, targets, memory, sources, 8); break;
    default: copy_whole(warp->shared, targets, memory, sources, 16); break;
    }
    return true;
}

// Lanes that read the kernel's parameters leave the access, and so take no time.
static bool check_sources(struct warp *warp, const struct op *op, struct memory_access *sources,
                          const uint32_t *sizes) {
    EACH_BIT (lane, sources->lanes & lanes_in_window(warp, op, WINDOW_PARAM)) {
        uint64_t address = in_wide(warp, op, 0, lane) + op->immediate;
        if (address % op->bytes || !warp_locate(warp, lane, address, sizes[lane], false)) continue;
        sources->lanes &= ~(1U << lane);
        if (sources->lanes) access_describe_scattered(sources);
    }
    return access_check_global(warp, op, sources, sizes);
}

HANDLER(async_copy) {
    struct sm_state *sm = warp->sm;
    struct memory_access targets, *sources = &sm->step->memory;
    if (find_targets(&targets, warp, op, lanes) || targets.highest + op->bytes > sm->shared_bytes)
        return access_check_window(warp, op, &targets, "shared", sm->shared_bytes);
    LANES(sizes);
    uint32_t readers = find_sizes(sizes, warp, op, lanes);
    if (readers && !find_global(sources, warp, op, readers, ACCESS_LOAD)) {
        if (!check_sources(warp, op, sources, sizes)) return false;
        readers = sources->lanes;
    }
    sources->space = SPACE_GLOBAL;
    sources->bypass_l1 = op->mode.flags & FLAG_uncached;
    sm->step->request = REQUEST_COPY;
    sm->counts.load_thread_insts += count_bits(readers);
    if (sm->step->note_shared) sm->step->note_shared(sm->step, op->machine_ops, &targets);
    bool goes_on = copy(warp, op, &targets, sources,
                        (readers & LANES_WHERE(sizes[lane] == op->bytes)) == lanes);
    access_hide_host_addresses(warp, sources);
    return goes_on;
}

HANDLER(close_copy_group) {
    warp->sm->step->request = REQUEST_CLOSE_GROUP;
    return true;
}

HANDLER(await_copy_groups) {
    warp->sm->step->request = REQUEST_AWAIT_GROUPS;
    warp->sm->step->amount = op->immediate;
    return true;
}
