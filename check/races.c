// Finds accesses that conflict and that nothing orders, whichever of them happened to run first.
//
// A cell keeps the stamps of its last plain write, its last strong one, and two reads: the oldest
// that no later read follows, and the newest. Dropping the others can hide a race, but never makes
// one up.
#include <string.h>

#include "check/ordering.h"
#include "check/streams.h"

// Most reads of shared memory have a barrier before the next write, and then need no stamp.
struct put_off_read {
    struct checked_warp *warp;
    struct site *site;
    uint64_t first_stamp; // as lane 0's would be
    uint32_t lanes, bases[WARP_LANES];
};

enum { MOST_PUT_OFF_READS = 2048 };

// What stays the same over an access's cells.
struct pass {
    const struct access *access;
    uint64_t first_stamp, floor_stamp; // all below the second come before
    bool has_raced;                    // in this lane
    uint32_t lanes;
    const struct warp_memo *memo; // may be NULL
};

bool races_party(const struct checker *checker, uint64_t stamp, enum plane plane,
                 struct party *party) {
    const struct chunk_owner *owner = owner_of(checker, stamp);
    const struct task *task = task_at(checker, owner->task);
    for (const struct checked_launch *launch = checker->running; launch && !task;
         launch = launch->next)
        if (launch->task.number == owner->task) task = &launch->task;
    if (!task) return false;
    struct site *site = task->kernel->numbered[(uint16_t)stamp - 1];
    *party = (struct party){action_of(plane >= PLANE_READ ? ROLE_READ : site->role), site,
                            task->launch_number, owner->block,
                            .thread = index_within(task->block_size, stamp_thread(stamp))};
    return true;
}

static bool is_swap(const struct site *site) { return site->op->mode.variant == VARIANT_cas; }

// Old reductions pass data among lanes through volatile shared memory, as if they ran in step. A
// flag differs: all the lanes that use it have one address.
static bool counts_on_lockstep(const struct access *access, uint64_t stamp,
                               const struct site *other) {
    if (access->buffer || !access->site->is_volatile || !other->is_volatile ||
        stamp_thread(stamp) - access->warp->first_thread >= WARP_LANES)
        return false;
    return lanes_at_first_offset(access, access->lanes) != access->lanes;
}

// Strong accesses in each other's scope do not race. Nor, here, does the plain read that gives a
// compare-and-swap loop its first guess.
static bool may_conflict(const struct access *access, uint64_t stamp, const struct site *other,
                         bool other_reads) {
    const struct checked_block *block = access->warp->block;
    const struct site *own = access->site;
    if (own->scope && other->scope)
        return owner_of(block->launch->checker, stamp)->block_key == block->key
                   ? counts_on_lockstep(access, stamp, other)
                   : own->scope == SCOPE_BLOCK || other->scope == SCOPE_BLOCK;
    return !(other_reads && is_swap(own)) && !(access->role == ROLE_READ && is_swap(other));
}

static const char *cause_of(const struct access *access, uint64_t stamp, const struct site *other) {
    const struct checked_warp *warp = access->warp;
    const struct chunk_owner *owner = owner_of(warp->block->launch->checker, stamp);
    if (stamp & STAMP_IN_FLIGHT) return "an asynchronous copy has not been waited for";
    if (owner->task != warp->block->launch->task.number)
        return "no stream, event or wait orders the two launches";
    bool are_strong = access->site->scope && other->scope;
    if (owner->block_key != warp->block->key)
        return are_strong ? "their scope does not reach the other block"
                          : "nothing orders the two blocks";
    if (are_strong) return "volatile does not order the two lanes as __syncwarp would";
    return stamp_thread(stamp) - warp->first_thread < WARP_LANES
               ? "no __syncwarp or barrier orders the two lanes"
               : "no barrier orders the two warps";
}

static void report(struct pass *pass, unsigned lane, uint64_t stamp, enum plane plane) {
    const struct access *access = pass->access;
    const struct checked_block *block = access->warp->block;
    struct checker *checker = block->launch->checker;
    struct party other;
    if (plane >= PLANE_READ && order_has_converged(access->warp, lane, stamp)) return;
    if (!races_party(checker, stamp, plane, &other) ||
        !may_conflict(access, stamp, other.site, plane >= PLANE_READ))
        return;
    pass->has_raced = true;
    if (!finding_is_new(checker, FINDING_RACE, other.site, access->site, 0)) return;
    struct party own = party_of(access->warp, lane, access->site, action_of(access->role));
    finding_send(checker, place_of_address(block->launch, access->origin + access->offsets[lane]),
                 &other, &own, "two accesses touch the same bytes, and %s",
                 cause_of(access, stamp, other.site));
}

ALWAYS_INLINE bool follows(const struct pass *pass, unsigned lane, uint64_t stamp) {
    uint64_t own = pass->first_stamp + ((uint64_t)lane << STAMP_THREAD);
    return LIKELY(stamp < pass->floor_stamp) || (stamp ^ own) >> STAMP_THREAD == 0 ||
           (pass->memo && memo_follows(pass->memo, stamp)) ||
           order_follows(pass->access->warp, lane, stamp);
}

ALWAYS_INLINE void check_plane(struct pass *pass, unsigned lane, const struct page *page,
                               size_t cell, enum plane plane) {
    const uint64_t *stamps = page->planes[plane];
    if (stamps && UNLIKELY(!follows(pass, lane, stamps[cell])) && !pass->has_raced)
        report(pass, lane, stamps[cell], plane);
}

ALWAYS_INLINE uint64_t *plane_of(struct page *page, enum plane plane) {
    return LIKELY(page->planes[plane]) ? page->planes[plane] : page_add_plane(page, plane);
}

// A strong read comes after the strong write that it sees, with no fence (observation order).
ALWAYS_INLINE void read_cell(struct pass *pass, unsigned lane, struct page *page, size_t cell,
                             uint64_t stamp) {
    check_plane(pass, lane, page, cell, PLANE_WRITE);
    if (UNLIKELY(page->planes[PLANE_STRONG_WRITE])) {
        check_plane(pass, lane, page, cell, PLANE_STRONG_WRITE);
        if (pass->access->site->scope) page->planes[PLANE_STRONG_WRITE][cell] = 0;
    }
    uint64_t *first = &plane_of(page, PLANE_READ)[cell];
    // Another thread's read in this very epoch is the usual one that is not followed.
    bool is_rival = (*first ^ stamp) >> STAMP_EPOCH == 0 && (*first ^ stamp) >> STAMP_THREAD;
    bool replaces = !is_rival && (pass->access->buffer
                                      ? follows(pass, lane, *first)
                                      : order_plainly_follows(pass->access->warp, lane, *first));
    *(replaces ? first : &plane_of(page, PLANE_OTHER_READ)[cell]) = stamp;
}

// The lane before this one that the same op had write to the same place, or WARP_LANES.
static unsigned companion_of(const struct pass *pass, unsigned lane, uint64_t stamp) {
    const struct access *access = pass->access;
    unsigned other = stamp_thread(stamp) - access->warp->first_thread;
    return other < lane && access->lanes >> other & 1 &&
                   (stamp & ~STAMP_TOGETHER) ==
                       pass->first_stamp + ((uint64_t)other << STAMP_THREAD) &&
                   access->offsets[other] == access->offsets[lane]
               ? other
               : WARP_LANES;
}

static bool store_same(const struct access *access, unsigned a, unsigned b) {
    for (unsigned word = 0; word < divide_up(access->bytes, 4); word++) {
        const uint32_t *values = word_at(access->warp->warp, access->site->op->in[2 + word]);
        if ((values[a] ^ values[b]) & low_bits(8 * access->bytes)) return false;
    }
    return access->role == ROLE_WRITE;
}

// Lanes that store one value with one op act as one thread.
ALWAYS_INLINE void write_cell(struct pass *pass, unsigned lane, struct page *page, size_t cell,
                              uint64_t stamp) {
    bool is_strong = pass->access->site->scope;
    uint64_t *own = &plane_of(page, is_strong ? PLANE_STRONG_WRITE : PLANE_WRITE)[cell];
    if (UNLIKELY(*own >= pass->first_stamp) && !is_strong) {
        unsigned companion = companion_of(pass, lane, *own);
        if (companion < WARP_LANES && store_same(pass->access, companion, lane))
            *own = stamp |= STAMP_TOGETHER;
        else if (companion < WARP_LANES)
            *own &= ~STAMP_TOGETHER;
    }
    check_plane(pass, lane, page, cell, PLANE_WRITE);
    // Strong writes to shared memory are all in each other's scope.
    if (!is_strong || pass->access->buffer) check_plane(pass, lane, page, cell, PLANE_STRONG_WRITE);
    check_plane(pass, lane, page, cell, PLANE_READ);
    check_plane(pass, lane, page, cell, PLANE_OTHER_READ);
    for (unsigned plane = PLANE_STRONG_WRITE; !is_strong && plane < PLANE_COUNT; plane++)
        if (page->planes[plane]) page->planes[plane][cell] = 0;
    *own = stamp;
}

// Stamps of tasks that are all forgotten only take room.
NEVER_INLINE void ready_page(const struct access *access, struct page *page) {
    const struct checked_launch *launch = access->warp->block->launch;
    if (page->last_task < min_u64(launch->checker->first_task, launch->floor_task)) {
        page_drop_planes(page);
        page->finer = 0;
    }
    page->last_task = max_u64(page->last_task, launch->task.number);
    if (access->bytes << page->finer < 4) page_refine(page, access->bytes);
}

ALWAYS_INLINE bool quickly_follows(uint64_t stamp, uint64_t earlier, uint64_t floor,
                                   const struct warp_memo *memo) {
    return earlier < floor || (earlier ^ stamp) >> STAMP_THREAD == 0 ||
           (memo && memo_follows(memo, earlier));
}

// Whether no lane of the warp races in reading the cell, and at most the first replaces its read.
static bool is_alike_for_lanes(const struct pass *pass, const struct page *page, size_t cell) {
    const struct warp_memo *memo = pass->memo;
    struct checked_warp *warp = pass->access->warp;
    uint64_t write = page->planes[PLANE_WRITE] ? page->planes[PLANE_WRITE][cell] : 0,
             first = page->planes[PLANE_READ] ? page->planes[PLANE_READ][cell] : 0;
    return (write < pass->floor_stamp || memo_follows(memo, write) ||
            order_warp_follows(warp, write)) &&
           (first < pass->floor_stamp || memo_follows(memo, first) ||
            stamp_thread(first) - warp->first_thread >= WARP_LANES);
}

// Of neighbouring lanes that read one address, the first and the last leave all the stamps that
// stay. Gives those between.
static uint32_t idle_readers(const struct pass *pass) {
    const struct access *access = pass->access;
    uint32_t repeats = 0;
    if (access->site->scope || access->bytes < 4 || access->lanes != ALL_LANES ||
        access->offsets[0] != access->offsets[2])
        return 0;
    for (unsigned lane = 1; lane < WARP_LANES; lane++)
        repeats |= (uint32_t)(access->offsets[lane] == access->offsets[lane - 1]) << lane;
    uint32_t idle = repeats & repeats >> 1;
    EACH_BIT (lane, idle & ~(idle << 1)) {
        uint64_t offset = access->offsets[lane];
        const struct page *page = shadow_page(access->shadow, offset);
        if (page->finer || page->planes[PLANE_STRONG_WRITE]) return 0;
        for (unsigned word = 0; word < access->bytes / 4; word++)
            if (!is_alike_for_lanes(pass, page, offset % SHADOW_PAGE_BYTES / 4 + word)) return 0;
    }
    return idle;
}

// Stamps the accesses to whole cells that plainly follow all before them, as most do. Gives
// the lanes that are left. A read in an earlier block is not followed, unless the block has
// acquired.
ALWAYS_INLINE uint32_t stamp_quickly(const struct pass *pass, bool reads,
                                     const struct warp_memo *memo) {
    const struct access *access = pass->access;
    const struct checked_block *block = access->warp->block;
    uint64_t floor = pass->floor_stamp, first_stamp = pass->first_stamp, page_number = 0;
    uint64_t rivals_start = block->launch->task.first_epoch << STAMP_EPOCH,
             rivals_end = block->known ? 0 : block->key * CHUNK_EPOCHS << STAMP_EPOCH;
    uint64_t *own = NULL, *writes = NULL, *firsts = NULL, *others = NULL;
    uint32_t left = 0;
    bool is_strong = access->site->scope;
    if (access->bytes != 4 || access->role == ROLE_COPY ||
        (is_strong && (reads || (access->buffer && block->launch->checker->has_block_scopes))))
        return pass->lanes;
    EACH_BIT (lane, pass->lanes) {
        uint64_t offset = access->offsets[lane], stamp = first_stamp + (lane << STAMP_THREAD);
        if (UNLIKELY(!own || offset / SHADOW_PAGE_BYTES != page_number)) {
            struct page *page = shadow_page(access->shadow, offset);
            if (page->last_task < block->launch->task.number) ready_page(access, page);
            if (page->finer || (!is_strong && page->planes[PLANE_STRONG_WRITE]))
                return left | (pass->lanes & -(1U << lane));
            own = plane_of(page, reads ? PLANE_READ : is_strong ? PLANE_STRONG_WRITE : PLANE_WRITE);
            page_number = offset / SHADOW_PAGE_BYTES;
            writes = page->planes[PLANE_WRITE];
            firsts = page->planes[PLANE_READ];
            others = page->planes[PLANE_OTHER_READ];
        }
        size_t cell = offset % SHADOW_PAGE_BYTES / 4;
        uint64_t write = writes ? writes[cell] : 0, first = firsts ? firsts[cell] : 0;
        bool follows_first = quickly_follows(stamp, first, floor, memo);
        bool is_rival = (first ^ stamp) >> STAMP_EPOCH == 0 ||
                        (memo ? stamp_thread(first ^ stamp) >= WARP_LANES
                              : first >= rivals_start && first < rivals_end);
        bool follows_write =
            quickly_follows(stamp, write, floor, memo) ||
            (memo && write & STAMP_IN_FLIGHT && order_follows(access->warp, lane, write));
        bool follows_other =
            reads || !others || others[cell] < floor || (memo && memo_follows(memo, others[cell]));
        if (follows_write && follows_first && follows_other)
            own[cell] = stamp;
        else if (reads && follows_write && is_rival && others)
            others[cell] = stamp;
        else
            left |= 1U << lane;
    }
    return left;
}

ALWAYS_INLINE void stamp_lanes(const struct access *access, uint64_t first_stamp, bool reads) {
    const struct checked_block *block = access->warp->block;
    uint64_t floor_epoch = access->buffer ? block->launch->floor_epoch : block->met_epoch;
    uint64_t task = block->launch->task.number,
             in_flight = access->role == ROLE_COPY ? STAMP_IN_FLIGHT : 0;
    uint32_t bytes = access->bytes;
    const struct warp_memo *memo = access->buffer ? NULL : order_memo(access->warp);
    struct pass pass = {access, first_stamp, floor_epoch << STAMP_EPOCH, .lanes = access->lanes,
                        .memo = memo};
    if (reads && memo) pass.lanes &= ~idle_readers(&pass);
    // The loop is built twice, so that kernels with only barriers pay nothing for the memo.
    EACH_BIT (lane, memo ? stamp_quickly(&pass, reads, memo) : stamp_quickly(&pass, reads, NULL)) {
        uint64_t offset = access->offsets[lane],
                 stamp = (first_stamp + (lane << STAMP_THREAD)) | in_flight;
        struct page *page = shadow_page(access->shadow, offset);
        if (UNLIKELY(page->last_task < task || bytes << page->finer < 4)) ready_page(access, page);
        size_t cell = (offset % SHADOW_PAGE_BYTES << page->finer) / 4;
        pass.has_raced = false;
        for (size_t end = cell + (bytes << page->finer) / 4; cell < end; cell++)
            if (reads)
                read_cell(&pass, lane, page, cell, stamp);
            else
                write_cell(&pass, lane, page, cell, stamp);
    }
}

static void stamp_reads(const struct access *access, uint64_t first_stamp) {
    stamp_lanes(access, first_stamp, true);
}

static bool is_followed(const struct checked_block *block, const struct site *site) {
    struct checker *checker = block->launch->checker;
    if (UNLIKELY(!site->number)) findings_note_gap(checker, GAP_SITES);
    return site->number && !(checker->told_gaps >> GAP_EPOCHS & 1);
}

static void stamp_put_off_reads(struct checked_block *block) {
    for (const struct put_off_read *read = block->put_off;
         read < block->put_off + block->put_off_count; read++) {
        struct access access = {read->warp,
                                read->site,
                                ROLE_READ,
                                read->lanes,
                                read->site->op->bytes,
                                &block->shared,
                                .origin = window_address(WINDOW_SHARED, 0)};
        for (unsigned lane = 0; lane < WARP_LANES; lane++)
            access.offsets[lane] = (uint32_t)(read->bases[lane] + read->site->op->immediate);
        if (is_followed(block, read->site)) stamp_reads(&access, read->first_stamp);
    }
    block->put_off_count = 0;
}

void races_put_off(struct checked_warp *warp, struct site *site, uint32_t lanes,
                   const uint32_t *bases) {
    struct checked_block *block = warp->block;
    if (block->put_off_count == MOST_PUT_OFF_READS) stamp_put_off_reads(block);
    struct put_off_read *read =
        CHECK_APPEND(block->put_off, block->put_off_count, block->put_off_capacity);
    read->warp = warp;
    read->site = site;
    read->first_stamp = stamp_now(warp, site, 0);
    read->lanes = lanes;
    memcpy(read->bases, bases, sizeof read->bases);
}

void races_access(const struct access *access) {
    struct checked_block *block = access->warp->block;
    if (!is_followed(block, access->site)) return;
    uint64_t first_stamp = stamp_now(access->warp, access->site, 0);
    block->launch->checker->has_block_scopes |=
        access->buffer && access->site->scope == SCOPE_BLOCK;
    if (access->role == ROLE_READ) {
        stamp_reads(access, first_stamp);
        return;
    }
    if (!access->buffer) {
        stamp_put_off_reads(block);
        block->shared_write_epoch = block->epoch;
    }
    stamp_lanes(access, first_stamp, false);
}

void races_land(struct checked_warp *warp, uint64_t stamp, uint32_t offset, unsigned bytes) {
    struct checked_block *block = warp->block;
    struct page *page = shadow_page(&block->shared, offset);
    uint64_t *writes = page->planes[PLANE_WRITE];
    size_t cell = (offset % SHADOW_PAGE_BYTES << page->finer) / 4;
    for (size_t end = cell + (bytes << page->finer) / 4; writes && cell < end; cell++)
        if (writes[cell] == stamp)
            writes[cell] = block->epoch << STAMP_EPOCH | (stamp & low_bits(STAMP_EPOCH));
    block->shared_write_epoch = block->epoch;
}
