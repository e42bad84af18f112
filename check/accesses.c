// Finds what memory each lane of an access touches, and checks its bounds and its alignment. The
// lanes that pass go on to the other checks.
#include <inttypes.h>
#include <string.h>

#include "base/vectors.h"
#include "check/ordering.h"
#include "check/spoilage.h"

// An access before its memory is known.
struct request {
    struct checked_warp *warp;
    struct site *site;
    enum role role;
    uint32_t bytes, alignment_bytes;
    const struct bounds *bounds;
    uint64_t addresses[WARP_LANES];
};

static const struct bounds NO_BOUNDS;

struct shadow *local_shadow(struct checked_warp *warp) {
    if (!warp->local.bytes)
        shadow_init(&warp->local, (uint64_t)warp->warp->sm->grid->local_bytes * WARP_LANES, false);
    return &warp->local;
}

// The variable's bounds for this warp, if it is in the space of `address`; otherwise none.
static struct bounds bounds_for(const struct checked_warp *warp, const struct bounds *known,
                                uint64_t address) {
    struct bounds bounds = *known;
    uint32_t window = address >> 32;
    if (bounds.space == PTX_SPACE_SHARED && window == WINDOW_SHARED) {
        if (bounds.is_dynamic) bounds.bytes = warp->warp->sm->grid->launch.dynamic_shared_bytes;
    } else if (bounds.space == PTX_SPACE_LOCAL && window == WINDOW_LOCAL) {
        bounds.start += warp->warp->frame->local_base_bytes;
    } else {
        bool is_global = bounds.space == PTX_SPACE_GLOBAL || bounds.space == PTX_SPACE_CONST;
        return is_global && !is_in_window(address) ? bounds : NO_BOUNDS;
    }
    bounds.start = window_address(window, bounds.start);
    return bounds;
}

static void report(const struct request *request, unsigned lane, enum finding_kind kind,
                   const struct bounds *bounds) {
    struct checked_launch *launch = request->warp->block->launch;
    uint64_t address = request->addresses[lane], offset = address - bounds->start;
    if (!launch->is_chosen) return;
    launch->reported_op = request->site->op;
    if (!finding_is_new(launch->checker, kind, request->site, NULL, 0)) return;
    if (is_in_window(address)) offset = (int32_t)offset;
    json_t *memory =
        bounds->space ? place_in_bounds(bounds, offset) : place_of_address(launch, address);
    struct party party = party_of(request->warp, lane, request->site, action_of(request->role));
    if (kind == FINDING_OUT_OF_BOUNDS && !memory)
        finding_send(launch->checker, NULL, &party, NULL,
                     "a %u-byte %s at 0x%" PRIx64 ", which is near no allocation", request->bytes,
                     party.action, address);
    else
        finding_send(launch->checker, memory, &party, NULL, "a %u-byte %s %s", request->bytes,
                     party.action,
                     kind == FINDING_MISALIGNED ? "at an address that is no multiple of its size"
                     : kind == FINDING_USE_AFTER_FREE ? "of memory that has been freed"
                                                      : "outside the memory that it may use");
}

static struct buffer *buffer_for(struct checker *checker, struct site *site, uint64_t address) {
    if (!site->buffer || site->buffer_generation != checker->buffer_generation ||
        !buffer_holds(site->buffer, address, 1)) {
        site->buffer = buffer_at(checker, address, 1);
        site->buffer_generation = checker->buffer_generation;
    }
    return site->buffer;
}

// The addresses that share a shadow with some lane's.
struct range {
    uint64_t start, bytes;
};

// Fills in the access's memory. The range is empty if there is none.
static struct range find_memory(const struct request *request, uint64_t address,
                                struct access *access) {
    struct checked_warp *warp = request->warp;
    struct checked_launch *launch = warp->block->launch;
    const struct sm_state *sm = warp->warp->sm;
    access->buffer = NULL;
    access->origin = address >> 32 << 32;
    if (address >> 32 == WINDOW_LOCAL) {
        access->shadow = local_shadow(warp);
        return (struct range){access->origin, sm->grid->local_bytes};
    }
    if (address >> 32 == WINDOW_SHARED) {
        uint32_t reserved_start = sm->shared_bytes - RESERVED_SHARED_BYTES;
        access->shadow = &warp->block->shared;
        return sm->grid->launch.kernel->uses_reserved_shared && (uint32_t)address >= reserved_start
                   ? (struct range){access->origin + reserved_start, RESERVED_SHARED_BYTES}
                   : (struct range){access->origin, launch->shared_bytes};
    }
    struct buffer *buffer = access->buffer = buffer_for(launch->checker, request->site, address);
    if (!buffer || buffer->is_freed) return (struct range){0};
    access->shadow = &buffer->shadow;
    access->origin = buffer->origin;
    return (struct range){buffer->start, buffer->bytes};
}

static void check_order(const struct access *access) {
    const struct site *site = access->site;
    struct buffer *buffer = access->buffer;
    if (site->scope) signals_observe(access);
    if (!buffer || buffer->kind != BUFFER_RUNTIME) races_access(access);
    if (buffer && buffer->copy_count &&
        buffer->settled_task != access->warp->block->launch->task.number)
        transfers_check_access(access);
    if (site->scope) signals_publish(access);
    if (access->role == ROLE_COPY) flights_add(access);
}

static void pass_on(struct access *access) {
    const struct site *site = access->site;
    bool is_local = access->origin >> 32 == WINDOW_LOCAL;
    if (!access->warp->block->launch->is_chosen) {
        EACH_BIT (lane, access->buffer ? access->lanes : 0)
            shadow_mark(access->shadow, access->offsets[lane], access->bytes, MARK_WRITTEN);
        return;
    }
    if (site->role >= ROLE_MBARRIER_ARRIVE) {
        if (is_shared(access)) signals_mbarrier(access);
        return;
    }
    EACH_BIT (lane, is_local ? access->lanes : 0)
        access->offsets[lane] += lane * access->warp->warp->sm->grid->local_bytes;
    unwritten_access(access);
    if (!is_local && site->role != ROLE_MBARRIER_INIT) check_order(access);
}

// Takes the first of the lanes, and all that are in the same memory. Gives those that it took.
static uint32_t check_some(const struct request *request, uint32_t lanes) {
    unsigned first = lowest_bit(lanes);
    uint64_t address = request->addresses[first];
    if (address >> 32 == WINDOW_PARAM) return 1U << first; // the emulator's bounds are exact
    struct access access;
    struct range range = find_memory(request, address, &access);
    struct bounds bounds = bounds_for(request->warp, request->bounds, address);
    uint64_t odd_bits = request->alignment_bytes - 1;
    uint32_t bytes = address & odd_bits ? 1 : request->bytes; // a GPU would call that misaligned
    if (bounds.space && !range_holds(bounds.start, bounds.bytes, address, bytes)) {
        report(request, first, FINDING_OUT_OF_BOUNDS, &bounds);
        return 1U << first;
    }
    bool is_inside = range_holds(range.start, range.bytes, address, bytes);
    if (!is_inside || address & odd_bits) {
        report(request, first,
               is_inside                                  ? FINDING_MISALIGNED
               : access.buffer && access.buffer->is_freed ? FINDING_USE_AFTER_FREE
                                                          : FINDING_OUT_OF_BOUNDS,
               &NO_BOUNDS);
        return 1U << first;
    }
    if (bounds.space && range_holds(range.start, range.bytes, bounds.start, bounds.bytes))
        range = (struct range){bounds.start, bounds.bytes};
    uint64_t last = range.bytes - request->bytes;
    uint64_t origin = access.origin, all_bits = 0, all_margins = 0;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        uint64_t own = request->addresses[lane];
        access.offsets[lane] = own - origin;
        all_bits |= own;
        all_margins |= (own - range.start) | (range.start + last - own); // negative outside
    }
    EACH_BIT (lane, all_margins >> 63 || all_bits & odd_bits ? lanes : 0)
        if (request->addresses[lane] - range.start > last || request->addresses[lane] & odd_bits)
            lanes &= ~(1U << lane);
    access.warp = request->warp;
    access.site = request->site;
    access.role = request->role;
    access.lanes = lanes;
    access.bytes = request->bytes;
    pass_on(&access);
    return lanes;
}

static void check_all(const struct request *request, uint32_t lanes) {
    while (lanes) lanes &= ~check_some(request, lanes);
}

static void find_addresses(struct request *request, const uint32_t places[2], uint64_t offset,
                           enum ptx_space space) {
    const struct warp *warp = request->warp->warp;
    const uint32_t *low = word_at(warp, places[0]), *high = word_at(warp, places[1]);
    uint64_t window = space == PTX_SPACE_SHARED  ? WINDOW_SHARED
                      : space == PTX_SPACE_LOCAL ? WINDOW_LOCAL
                                                 : 0;
    if (window)
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            request->addresses[lane] = window_address(window, low[lane] + offset);
    else
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            request->addresses[lane] = ((uint64_t)high[lane] << 32 | low[lane]) + offset;
}

// A lane may read less of its source than it writes, or none. The target takes over its marks.
static void check_copy(struct request *request, uint32_t lanes) {
    struct checked_warp *warp = request->warp;
    const struct op *op = request->site->op;
    struct request source = *request;
    source.role = ROLE_READ;
    source.bounds = &NO_BOUNDS;
    find_addresses(&source, op->in, op->immediate, PTX_SPACE_GLOBAL);
    find_addresses(request, op->in + COPY_TARGET, *word_at(warp->warp, op->in[COPY_TARGET_OFFSET]),
                   PTX_SPACE_SHARED);
    check_all(request, lanes);
    const uint32_t *sizes = word_at(warp->warp, op->in[COPY_SOURCE_BYTES]);
    lanes &= ~read_predicate_operand(warp->warp, op, COPY_IGNORES_SOURCE / 2);
    for (uint32_t alike; lanes; lanes &= ~alike) {
        uint32_t size = sizes[lowest_bit(lanes)];
        alike = 0;
        EACH_BIT (lane, lanes) alike |= (uint32_t)(sizes[lane] == size) << lane;
        source.bytes = min_u64(size, op->bytes);
        if (size) check_all(&source, alike);
    }
}

// The usual read of shared memory is in bounds, of written bytes, and after a barrier.
static bool put_off_shared_read(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    struct checked_block *block = warp->block;
    const struct op *op = site->op;
    if (site->scope || !races_may_put_off(block)) return false;
    bool is_bounded = site->bounds.space == PTX_SPACE_SHARED;
    uint32_t start = is_bounded ? site->bounds.start : 0,
             room_bytes =
                 is_bounded && !site->bounds.is_dynamic
                     ? site->bounds.bytes
                     : block->launch->shared_bytes - min_u64(start, block->launch->shared_bytes);
    if (room_bytes < op->bytes) return false;
    const uint32_t *bases = word_at(warp->warp, op->in[0]);
    uint32_t first = op->immediate - start, last = room_bytes - op->bytes;
    uints all_bits = {0}, all_margins = {0};
    if (lanes == ALL_LANES) {
        EACH_VECTOR(v) {
            uints within = ((const uints *)bases)[v] + first;
            all_bits |= within + start;
            all_margins |= within | (last - within); // negative outside
        }
    } else {
        EACH_BIT (lane, lanes) {
            uint32_t within = bases[lane] + first;
            all_bits[0] |= within + start;
            all_margins[0] |= within | (last - within);
        }
    }
    uints wrong = all_margins >> 31 | (all_bits & (op->bytes - 1U));
    if (where_equal(wrong, uints_all(0)) != low_bits(VECTOR_LANES)) return false;
    EACH_BIT (lane, shadow_is_written(&block->shared) ? 0 : lanes)
        if (shadow_unwritten(&block->shared, bases[lane] + first + start, op->bytes)) return false;
    races_put_off(warp, site, lanes, bases);
    return true;
}

void access_check(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    enum ptx_space space = op->mode.space;
    bool is_chosen = warp->block->launch->is_chosen;
    if (space == PTX_SPACE_PARAM) return;
    if (is_chosen && space != PTX_SPACE_LOCAL) barriers_note_access(warp, site, lanes);
    if (is_chosen && site->is_collective) order_meet(warp, lanes);
    if (space != PTX_SPACE_SHARED || site->role != ROLE_READ ||
        !put_off_shared_read(warp, site, lanes)) {
        struct request request;
        request.warp = warp;
        request.site = site;
        request.role = role_touches_data(site->role) ? site->role : ROLE_WRITE;
        request.bytes = request.alignment_bytes = op->bytes;
        request.bounds = &site->bounds;
        if (site->role == ROLE_COPY) {
            check_copy(&request, lanes);
        } else {
            find_addresses(&request, op->in, op->immediate, space);
            check_all(&request, lanes);
        }
    }
    if (is_chosen && site->is_collective) order_meet(warp, lanes);
}

void access_note_call_write(struct checked_warp *warp, unsigned lane, uint64_t address,
                            uint64_t bytes) {
    struct checked_launch *launch = warp->block->launch;
    struct buffer *buffer = buffer_at(launch->checker, address, 1);
    if (address >> 32 == WINDOW_LOCAL)
        shadow_mark(local_shadow(warp),
                    (uint64_t)lane * warp->warp->sm->grid->local_bytes + (uint32_t)address, bytes,
                    MARK_WRITTEN);
    else if (address >> 32 == WINDOW_SHARED && launch->is_chosen)
        shadow_mark(&warp->block->shared, (uint32_t)address, bytes, MARK_WRITTEN);
    else if (buffer && !buffer->is_freed && buffer_holds(buffer, address, bytes))
        shadow_mark(&buffer->shadow, address - buffer->origin, bytes, MARK_WRITTEN);
}
