// Loads, stores and atomics. Each works out its addresses, checks them once for the warp, leaves
// them in the step for the timing model, and moves the data by the quickest way their shape allows.
#include "ptx/exec/handlers/addresses.h"

ALWAYS_INLINE bool find_own_offsets(struct memory_access *access, const struct warp *warp,
                                    const struct op *op, uint32_t lanes, enum access_kind kind) {
    return find_offsets(access, op, lanes, kind, in_word(warp, op, 0), op->immediate);
}

// With fewer, a load goes lane by lane.
enum { LEAST_LANES_TO_GATHER = 8 };

ALWAYS_INLINE void load_uniform(struct warp *warp, const struct op *op, const char *from,
                                uint32_t lanes) {
    uint32_t values[4];
    uints result[WORD_VECTORS];
    read_whole(values, from, op->bytes);
    for (unsigned i = 0; i < op->bytes / 4U; i++) {
        EACH_VECTOR(v) result[v] = uints_all(values[i]);
        out_vectors(warp, op, i, result, lanes);
    }
}

// From the 32 words at `window`, at these offsets in bytes.
ALWAYS_INLINE void load_from_window(struct warp *warp, const struct op *op, const void *window,
                                    const uints offsets[WORD_VECTORS], uint32_t lanes) {
    uints result[WORD_VECTORS];
    for (unsigned i = 0, count = op->bytes / 4U; i < count; i++) {
        EACH_VECTOR(v) result[v] = uints_look_up(window, offsets[v] / 4 + i);
        out_vectors(warp, op, i, result, lanes);
    }
}

// Lanes that take no part have a sound address too, so all are read and none is tested.
NEVER_INLINE void gather(struct warp *warp, const struct op *op, const struct memory_access *access,
                         const char *memory) {
    const char *base = memory + (access->lowest >> 32 << 32);
    if (op->bytes == 4) {
        LANES(result);
        EACH_LANE (lane) result[lane] = *(const aliased_word *)(base + access->low[lane]);
        out_word(warp, op, 0, result, access->lanes);
    } else {
        WIDE_LANES(values);
        EACH_LANE (lane) values[lane] = *(const whole_8 *)(base + access->low[lane]);
        out_interleaved(warp, op, values, 2, access->lanes);
    }
}

NEVER_INLINE void load_consecutive(struct warp *warp, const struct op *op, const char *from) {
    if (op->bytes == 8)
        out_interleaved(warp, op, from, 2, ALL_LANES);
    else
        out_interleaved(warp, op, from, 4, ALL_LANES);
}

ALWAYS_INLINE void load(struct warp *warp, const struct op *op, const struct memory_access *access,
                        const char *memory, bool may_overread) {
    const char *first = memory + access->lowest;
    // Another thread may be writing a coherent load's words, which must then come together.
    bool by_words = op->bytes == 4 || (op->bytes > 4 && !(op->mode.flags & FLAG_coherent));
    uints values[WORD_VECTORS];
    if (op->bytes == 4 && access->shape == SHAPE_CONSECUTIVE) {
        EACH_VECTOR(v) values[v] = ((const unaligned_uints *)first)[v];
        out_vectors(warp, op, 0, values, ALL_LANES);
    } else if (op->bytes >= 4 && access->shape == SHAPE_UNIFORM) {
        load_uniform(warp, op, first, access->lanes);
    } else if (by_words && access->shape == SHAPE_CONSECUTIVE) {
        load_consecutive(warp, op, first);
    } else if (op->bytes >= 4 && may_overread &&
               access->highest - access->lowest + op->bytes <= WORD_BYTES) {
        EACH_VECTOR(v) values[v] = ((const uints *)access->low)[v] - (uint32_t)access->lowest;
        load_from_window(warp, op, first, values, access->lanes);
    } else if (by_words && op->bytes <= 8 && count_bits(access->lanes) >= LEAST_LANES_TO_GATHER &&
               access->lowest >> 32 == access->highest >> 32) {
        gather(warp, op, access, memory);
    } else {
        access_load(warp, op, access, memory);
    }
}

#define DATA_OF(warp, op)                                                                         \
    ((const uint32_t *const[4]){in_word(warp, op, 2), in_word(warp, op, 3), in_word(warp, op, 4), \
                                in_word(warp, op, 5)})

// A store of what is already there is no progress. The first store after a look for a deadlock
// nearly always settles it, so this costs nothing.
ALWAYS_INLINE void note_store(struct warp *warp, const struct op *op,
                              const struct memory_access *access, const char *memory) {
    if (UNLIKELY(!warp->sm->changed))
        warp->sm->changed = access_would_change(access, DATA_OF(warp, op), memory);
}

ALWAYS_INLINE void perform(struct warp *warp, const struct op *op,
                           const struct memory_access *access, enum access_kind kind, char *memory,
                           bool may_overread) {
    if (kind == ACCESS_LOAD) load(warp, op, access, memory, may_overread);
    if (kind == ACCESS_STORE) note_store(warp, op, access, memory);
    if (kind == ACCESS_STORE) access_store(access, DATA_OF(warp, op), memory);
    if (kind == ACCESS_ATOMIC) access_atomic(warp, op, access, DATA_OF(warp, op), memory);
}

ALWAYS_INLINE void note_polling(struct warp *warp, const struct op *op, enum access_kind kind) {
    if ((kind == ACCESS_LOAD && op->mode.flags & (FLAG_coherent | FLAG_uncached)) ||
        (kind == ACCESS_ATOMIC && op->out[0]))
        spin_note_poll(warp, in_word(warp, op, 0)[lowest_bit(warp->active)]);
    if (kind == ACCESS_ATOMIC &&
        (op->mode.variant == VARIANT_cas || op->mode.variant == VARIANT_exch))
        warp->tries_lock = true;
}

ALWAYS_INLINE void count_shared(struct sm_state *sm, const struct op *op, uint32_t lanes) {
    sm->counts.shared_thread_insts += (1 + (uint64_t)op->merged_accesses) * count_bits(lanes);
}

// Of an atomic that has been done.
ALWAYS_INLINE void keep_timed_lanes(const struct op *op, struct memory_access *access) {
    if (op->one_lane_timed) access->lanes &= -access->lanes;
}

ALWAYS_INLINE bool access_shared(struct warp *warp, const struct op *op, uint32_t lanes,
                                 enum access_kind kind) {
    struct sm_state *sm = warp->sm;
    struct memory_access shared, *access = &shared;
    if (UNLIKELY(find_own_offsets(access, warp, op, lanes, kind) ||
                 access->highest + op->bytes > sm->shared_bytes))
        return access_check_window(warp, op, access, "shared", sm->shared_bytes);
    count_shared(sm, op, lanes);
    perform(warp, op, access, kind, warp->shared, true);
    if (kind == ACCESS_ATOMIC) keep_timed_lanes(op, access);
    if (sm->step->note_shared) sm->step->note_shared(sm->step, op->machine_ops, access);
    return true;
}

static void count_access(struct sm_state *sm, const struct memory_access *access) {
    *(access->space == SPACE_CONSTANT ? &sm->counts.constant_thread_insts
      : access->kind == ACCESS_STORE  ? &sm->counts.store_thread_insts
                                      : &sm->counts.load_thread_insts) += count_bits(access->lanes);
}

// Turns offsets in a thread's local memory into the addresses that the timing model sees.
static void interleave_local(const struct warp *warp, const struct op *op,
                             struct memory_access *access) {
    EACH_BIT (lane, access->lanes)
        access_set_address(access, lane, local_timing_address(warp, lane, access->low[lane]));
    access->space = SPACE_LOCAL;
    access->bypass_l1 = false;
    access->local_words = divide_up(op->bytes, 4);
    access->bytes = min_u64(op->bytes, 4);
    access_describe_scattered(access);
}

static bool access_local(struct warp *warp, const struct op *op, uint32_t lanes,
                         enum access_kind kind) {
    struct memory_access *access = &warp->sm->step->memory, in_host;
    uint32_t local_bytes = warp->sm->grid->local_bytes;
    if (find_own_offsets(access, warp, op, lanes, kind) ||
        access->highest + op->bytes > local_bytes)
        return access_check_window(warp, op, access, "local", local_bytes);
    access->space = SPACE_LOCAL;
    count_access(warp->sm, access);
    in_host = *access;
    in_host.shape = SHAPE_SCATTERED;
    EACH_LANE (lane) in_host.low[lane] += lane * local_bytes;
    perform(warp, op, &in_host, kind, warp->local, false);
    interleave_local(warp, op, access);
    return true;
}

// The value stays in its word, so there is only an access to time.
static bool access_spill(struct warp *warp, const struct op *op, uint32_t lanes,
                         enum access_kind kind) {
    struct memory_access *access = &warp->sm->step->memory;
    if (!warp->sm->grid->is_timed) return true;
    find_own_offsets(access, warp, op, lanes, kind);
    interleave_local(warp, op, access);
    return true;
}

HANDLER(spill) { return access_spill(warp, op, lanes, ACCESS_STORE); }
HANDLER(unspill) { return access_spill(warp, op, lanes, ACCESS_LOAD); }

// `immediate` is the address, which lowering has checked.
HANDLER(load_constant) {
    warp->sm->counts.constant_thread_insts += count_bits(lanes);
    load_uniform(warp, op, (const char *)(uintptr_t)op->immediate, lanes);
    return true;
}

static bool access_parameters(struct warp *warp, const struct op *op, uint32_t lanes,
                              enum access_kind kind) {
    const struct ptx_grid *grid = warp->sm->grid;
    struct memory_access *access = &warp->sm->step->memory;
    uint32_t usable_bytes =
        kind == ACCESS_LOAD ? round_up(grid->launch.kernel->needs.parameter_bytes, 4) : 0;
    if (find_own_offsets(access, warp, op, lanes, kind) ||
        access->highest + op->bytes > usable_bytes)
        return access_check_window(warp, op, access, "parameter", usable_bytes);
    access->space = SPACE_CONSTANT;
    count_access(warp->sm, access);
    load(warp, op, access, grid->parameters, true);
    EACH_LANE (lane) access->high[lane] = PARAMETER_MEMORY_BASE >> 32;
    access->lowest += PARAMETER_MEMORY_BASE;
    access->highest += PARAMETER_MEMORY_BASE;
    return true;
}

ALWAYS_INLINE bool perform_global(struct warp *warp, const struct op *op,
                                  struct memory_access *access, enum access_kind kind) {
    struct sm_state *sm = warp->sm;
    const struct ptx_grid *grid = sm->grid;
    access->space = op->mode.space == PTX_SPACE_CONST ? SPACE_CONSTANT : SPACE_GLOBAL;
    access->bypass_l1 = kind == ACCESS_ATOMIC || op->mode.flags & (FLAG_coherent | FLAG_uncached);
    count_access(sm, access);
    if (kind == ACCESS_STORE && grid->is_timed) note_store(warp, op, access, grid->memory.base);
    if (kind != ACCESS_LOAD && grid->is_timed)
        return pending_add(warp, op, access, DATA_OF(warp, op));
    if (UNLIKELY(access->lowest < sm->pending_end &&
                 sm->pending_lowest < access->highest + op->bytes))
        return pending_load(warp, op, access);
    perform(warp, op, access, kind, grid->memory.base, false);
    return true;
}

static bool access_by_windows(struct warp *warp, const struct op *op, uint32_t lanes,
                              enum access_kind kind);

// The kernel's parameters are within global memory (PTX ISA, "Generic Addressing").
NEVER_INLINE bool access_global_slowly(struct warp *warp, const struct op *op,
                                       struct memory_access *access) {
    if (op->mode.space == PTX_SPACE_GLOBAL &&
        access->lanes & lanes_in_window(warp, op, WINDOW_PARAM))
        return access_by_windows(warp, op, access->lanes, access->kind);
    if (!access_check_global(warp, op, access, NULL)) return false;
    bool goes_on = perform_global(warp, op, access, access->kind);
    access_hide_host_addresses(warp, access);
    return goes_on;
}

ALWAYS_INLINE bool access_global(struct warp *warp, const struct op *op, uint32_t lanes,
                                 enum access_kind kind) {
    struct memory_access *access = &warp->sm->step->memory;
    if (UNLIKELY(!find_global(access, warp, op, lanes, kind)))
        return access_global_slowly(warp, op, access);
    return perform_global(warp, op, access, kind);
}

// Lanes of a generic access may be in different spaces. The timing model gets them as one access.
static void merge_access(struct memory_access *access, const struct memory_access *earlier) {
    EACH_BIT (lane, earlier->lanes)
        access_set_address(access, lane, access_address(earlier, lane) & -(uint64_t)access->bytes);
    access->lanes |= earlier->lanes;
    access_describe_scattered(access);
}

static bool access_space(struct warp *warp, const struct op *op, uint32_t lanes,
                         enum access_kind kind, enum ptx_space space) {
    switch (space) {
    case PTX_SPACE_SHARED: return access_shared(warp, op, lanes, kind);
    case PTX_SPACE_LOCAL: return access_local(warp, op, lanes, kind);
    case PTX_SPACE_PARAM: return access_parameters(warp, op, lanes, kind);
    default: return access_global(warp, op, lanes, kind);
    }
}

static bool access_by_windows(struct warp *warp, const struct op *op, uint32_t lanes,
                              enum access_kind kind) {
    LANES(low);
    LANES(high);
    find_addresses((uints *)low, (uints *)high, warp, op, op->immediate);
    uint32_t generic = op->mode.space ? 0 : lanes;
    uint32_t shared = generic & LANES_WHERE(high[lane] == WINDOW_SHARED);
    uint32_t local = generic & LANES_WHERE(high[lane] == WINDOW_LOCAL);
    uint32_t parameters = lanes & LANES_WHERE(high[lane] == WINDOW_PARAM);
    struct {
        enum ptx_space space;
        uint32_t lanes;
    } parts[] = {
        {PTX_SPACE_SHARED, shared},
        {PTX_SPACE_PARAM, parameters},
        {PTX_SPACE_LOCAL, local},
        {PTX_SPACE_GLOBAL, lanes & ~(shared | parameters | local)},
    };
    struct memory_access *access = &warp->sm->step->memory, earlier;
    access->lanes = 0;
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (!parts[i].lanes) continue;
        bool merges = access->lanes;
        if (merges) earlier = *access;
        if (!access_space(warp, op, parts[i].lanes, kind, parts[i].space)) return false;
        if (merges) merge_access(access, &earlier);
    }
    return true;
}

ALWAYS_INLINE bool access_any(struct warp *warp, const struct op *op, uint32_t lanes,
                              enum access_kind kind) {
    note_polling(warp, op, kind);
    if (op->mode.space == PTX_SPACE_GLOBAL) return access_global(warp, op, lanes, kind);
    return op->mode.space ? access_space(warp, op, lanes, kind, op->mode.space)
                          : access_by_windows(warp, op, lanes, kind);
}

HANDLER(load) { return access_any(warp, op, lanes, ACCESS_LOAD); }
HANDLER(store) { return access_any(warp, op, lanes, ACCESS_STORE); }

HANDLER(atomic) {
    bool goes_on = access_any(warp, op, lanes, ACCESS_ATOMIC);
    keep_timed_lanes(op, &warp->sm->step->memory); // a shared access has been reported already
    return goes_on;
}

NEVER_INLINE bool load_any_shared(struct warp *warp, const struct op *op, uint32_t lanes) {
    note_polling(warp, op, ACCESS_LOAD);
    return access_shared(warp, op, lanes, ACCESS_LOAD);
}

NEVER_INLINE bool store_any_shared(struct warp *warp, const struct op *op, uint32_t lanes) {
    return access_shared(warp, op, lanes, ACCESS_STORE);
}

// Most shared accesses lie within 32 words of their first lane's, which one test shows.
struct shared_window {
    uints offsets[WORD_VECTORS]; // in bytes
    uint32_t start;
};

ALWAYS_INLINE bool find_window(struct shared_window *window, const struct warp *warp,
                               const struct op *op, uint32_t lanes) {
    uint32_t first = in_word(warp, op, 0)[lowest_bit(lanes)], bytes = op->bytes;
    window->start = first + op->immediate;
    EACH_VECTOR(v) window->offsets[v] = in_vectors(warp, op, 0)[v] - first;
    uint32_t sound =
        LANES_OF_VECTORS(where_disjoint(window->offsets[v], uints_all(~(WORD_BYTES - bytes))));
    int64_t room_bytes = (int64_t)warp->sm->shared_bytes - window->start;
    if (UNLIKELY(room_bytes < WORD_BYTES))
        sound &= LANES_OF_VECTORS(
            where_less((ints)window->offsets[v], (ints)uints_all(room_bytes < 0 ? 0 : room_bytes)));
    return !((lanes & ~sound) | (window->start & (bytes - 1)));
}

ALWAYS_INLINE bool report_window(const struct shared_window *window, struct sm_state *sm,
                                 const struct op *op, uint32_t lanes, enum access_kind kind) {
    count_shared(sm, op, lanes);
    if (!sm->step->note_shared) return true;
    struct memory_access access;
    EACH_VECTOR(v)((uints *)access.low)[v] = window->offsets[v] + window->start;
    access.lowest = window->start;
    access.highest = window->start + WORD_BYTES - op->bytes;
    access.lanes = lanes;
    access.bytes = op->bytes;
    access.kind = kind;
    sm->step->note_shared(sm->step, op->machine_ops, &access);
    return true;
}

HANDLER(load_shared) {
    struct shared_window window;
    if (op->bytes < 4 || op->mode.flags & (FLAG_coherent | FLAG_uncached) ||
        !find_window(&window, warp, op, lanes))
        return load_any_shared(warp, op, lanes);
    load_from_window(warp, op, warp->shared + window.start, window.offsets, lanes);
    return report_window(&window, warp->sm, op, lanes, ACCESS_LOAD);
}

// The quick case is of words whose lanes each have their own place in the window, less one offset.
HANDLER(store_shared) {
    struct shared_window window;
    uint32_t skipped_bytes = 4 * lowest_bit(lanes);
    if (op->bytes != 4 || !warp->sm->changed || !find_window(&window, warp, op, lanes) ||
        window.start < skipped_bytes ||
        lanes &
            ~LANES_OF_VECTORS(where_equal(window.offsets[v] + skipped_bytes, 4 * lane_numbers(v))))
        return store_any_shared(warp, op, lanes);
    unaligned_uints *to = (unaligned_uints *)(warp->shared + window.start - skipped_bytes);
    EACH_VECTOR(v)
    to[v] = uints_select(lanes >> v * VECTOR_LANES, in_vectors(warp, op, 2)[v], to[v]);
    return report_window(&window, warp->sm, op, lanes, ACCESS_STORE);
}

// `immediate` says that the fence reaches beyond the block.
HANDLER(fence) {
    struct sm_state *sm = warp->sm;
    warp->polled = true;
    if (sm->grid->concurrent) __atomic_fetch_add(&sm->fences, 1, __ATOMIC_SEQ_CST);
    if (!op->immediate || !sm->pending_count) return true;
    warp->op = op + 1;
    warp->state = STEP_AWAITS_COMMIT;
    return false;
}

static enum ptx_space space_of(uint64_t address, uint64_t constant_start, uint64_t constant_bytes) {
    switch (address >> 32) {
    case WINDOW_SHARED: return PTX_SPACE_SHARED;
    case WINDOW_LOCAL: return PTX_SPACE_LOCAL;
    case WINDOW_PARAM: return PTX_SPACE_PARAM;
    default: return address - constant_start < constant_bytes ? PTX_SPACE_CONST : PTX_SPACE_GLOBAL;
    }
}

// The operands are the address, and the start and size of the module's constant memory.
HANDLER(isspacep) {
    uint32_t inside = LANES_WHERE(space_of(in_wide(warp, op, 0, lane), in_wide(warp, op, 1, lane),
                                           in_wide(warp, op, 2, lane)) == op->mode.space);
    if (op->mode.space == PTX_SPACE_GLOBAL) inside |= lanes_in_window(warp, op, WINDOW_PARAM);
    write_predicate(warp, op->out[0], inside, lanes);
    return true;
}

HANDLER_32(local_address, warp->frame->local_base_bytes + (uint32_t)op->immediate)
