// Loads that spoil registers with unwritten bytes, and stores that pass those on or report them.
#include "check/findings.h"
#include "check/spoilage.h"

void unwritten_report(struct checked_warp *warp, unsigned lane, struct site *site,
                      struct origin origin, const char *use) {
    const struct checked_launch *launch = warp->block->launch;
    bool is_shuffle = origin.site->role == ROLE_EXCHANGE;
    if (!finding_is_new(launch->checker, is_shuffle ? FINDING_MASK : FINDING_UNINITIALIZED,
                        origin.site, NULL, 0))
        return;
    struct party reader = party_in(warp->block, origin.thread, origin.site, "read"),
                 user = party_of(warp, lane, site, "use");
    finding_send(launch->checker, is_shuffle ? NULL : place_of_address(launch, origin.address),
                 &reader, &user, "%s, and the value %s",
                 is_shuffle ? "a shuffle reads a lane that takes no part in it"
                            : "bytes that were never written are read",
                 use);
}

// A copy in shared or local memory keeps its origin: that of the first from the same op.
static uint8_t mark_for(struct checked_block *block, struct origin origin) {
    uint32_t i = 0;
    while (i < block->origin_count && (block->origins[i].site != origin.site ||
                                       block->origins[i].may_be_padding != origin.may_be_padding))
        i++;
    if (i + 1 == MARK_WRITTEN) return MARK_UNWRITTEN;
    if (i == block->origin_count)
        *CHECK_APPEND(block->origins, block->origin_count, block->origin_capacity) = origin;
    return i + 1;
}

// A struct may be copied in pieces, of which one is all padding. That one is at an offset from the
// struct's address, and follows a member closely.
static bool may_be_padding(const struct access *access, uint64_t offset) {
    uint64_t start = offset & -(uint64_t)WIDEST_ACCESS_BYTES;
    unsigned bytes = offset - start;
    return (access->site->op->immediate || access->bytes == 1) &&
           shadow_unwritten(access->shadow, start, bytes) != low_bits(bytes);
}

static struct origin origin_at(const struct access *access, unsigned lane, unsigned byte) {
    const struct checked_warp *warp = access->warp;
    uint64_t offset = access->offsets[lane] + byte;
    uint8_t mark = page_mark(shadow_page(access->shadow, offset), offset);
    if (mark != MARK_UNWRITTEN) return warp->block->origins[mark - 1];
    bool is_padding = may_be_padding(access, offset);
    if (access->origin >> 32 == WINDOW_LOCAL) offset -= lane * warp->warp->sm->grid->local_bytes;
    return (struct origin){access->origin + offset, access->site, warp->first_thread + lane,
                           is_padding};
}

// cp.async has already marked its target as written.
static void copy_unwritten(const struct access *source, unsigned lane, uint32_t unwritten) {
    struct checked_block *block = source->warp->block;
    const struct op *op = source->site->op;
    uint32_t target = word_at(source->warp->warp, op->in[COPY_TARGET])[lane] +
                      *word_at(source->warp->warp, op->in[COPY_TARGET_OFFSET]);
    uint8_t mark = mark_for(block, origin_at(source, lane, lowest_bit(unwritten)));
    EACH_BIT (byte, unwritten)
        if (target + byte < block->launch->shared_bytes)
            shadow_mark(&block->shared, target + byte, 1, mark);
}

static void load(const struct access *access, unsigned lane, uint32_t unwritten) {
    const struct op *op = access->site->op;
    if (access->bytes < 4 && unwritten == low_bits(access->bytes)) unwritten = ALL_BYTES;
    for (unsigned word = 0; word < OP_OUTS; word++) {
        uint8_t bytes = unwritten >> 4 * word & ALL_BYTES;
        if (bytes)
            spoilt_add(
                access->warp, op->out[word], lane,
                (struct spoilage){bytes, origin_at(access, lane, 4 * word + lowest_bit(bytes))});
    }
}

// Global memory is where results go. What may be only padding is passed on with the store.
static void store(const struct access *access, unsigned lane,
                  const struct spoilt_word *const *words) {
    uint32_t unwritten = 0;
    struct spoilage first = SOUND;
    for (unsigned word = 0; word < divide_up(access->bytes, 4); word++) {
        struct spoilage own = spoilage_in(words[word], lane);
        uint32_t bytes = own.bytes & ALL_BYTES & low_bits(access->bytes);
        if (bytes && (!unwritten || own.bytes & COMPUTED)) first = own;
        unwritten |= bytes << 4 * word;
    }
    if (!unwritten) return;
    if (first.bytes & COMPUTED) first.origin.may_be_padding = false;
    if (access->buffer && access->buffer->kind != BUFFER_RUNTIME &&
        (first.bytes & COMPUTED ||
         (unwritten == low_bits(access->bytes) && !first.origin.may_be_padding))) {
        unwritten_report(access->warp, lane, access->site, first.origin,
                         "is stored to global memory");
        return;
    }
    uint8_t mark = access->buffer ? MARK_UNWRITTEN : mark_for(access->warp->block, first.origin);
    EACH_BIT (byte, unwritten) shadow_mark(access->shadow, access->offsets[lane] + byte, 1, mark);
}

// Neighbouring lanes are marked together.
static void mark_written(const struct access *access) {
    uint64_t start = 0, end = 0;
    EACH_BIT (lane, access->lanes) {
        if (access->offsets[lane] != end) {
            if (end) shadow_mark(access->shadow, start, end - start, MARK_WRITTEN);
            start = access->offsets[lane];
        }
        end = access->offsets[lane] + access->bytes;
    }
    shadow_mark(access->shadow, start, end - start, MARK_WRITTEN);
}

void unwritten_access(const struct access *access) {
    struct checked_warp *warp = access->warp;
    const struct op *op = access->site->op;
    bool is_written = shadow_is_written(access->shadow);
    bool reads = access->role == ROLE_READ || access->role == ROLE_UPDATE;
    EACH_BIT (lane, reads && !is_written ? access->lanes : 0) {
        uint32_t unwritten = shadow_unwritten(access->shadow, access->offsets[lane], access->bytes);
        if (LIKELY(!unwritten)) continue;
        if (access->site->role == ROLE_COPY)
            copy_unwritten(access, lane, unwritten);
        else if (access->role == ROLE_READ || op->mode.variant == VARIANT_exch)
            load(access, lane, unwritten);
        else
            unwritten_report(warp, lane, access->site,
                             origin_at(access, lane, lowest_bit(unwritten)),
                             "is updated by an atomic");
    }
    if (access->role == ROLE_READ) return;
    if (!is_written) mark_written(access);
    if (access->site->role != ROLE_WRITE || !warp->spoilt.count) return;
    const struct spoilt_word *words[OP_OUTS];
    for (unsigned word = 0; word < OP_OUTS; word++)
        words[word] = spoilt_find(warp, op->in[2 + word]);
    EACH_BIT (lane, access->lanes) store(access, lane, words);
}
