// Values that come from memory that was never written.
//
// Loading one is no fault: structs have padding, and CUB loads whole tiles. So a load only spoils
// its registers, the spoilt bytes are followed from op to op, and the finding comes when they are
// used. Where an op's effect is not worth following exactly, its result counts as sound.
#include <string.h>

#include "check/state.h"
#include "ptx/exec/shuffle.h"

// A bit for each spoilt byte of a word. The last says that they were computed, and not just copied.
enum { ALL_BYTES = 0xf, COMPUTED = 0x10 };

struct spoilage {
    uint8_t bytes; // 0 if sound
    struct origin origin;
};

// A register's word, or a predicate.
struct spoilt_word {
    uint32_t place, lanes;
    uint32_t depth; // of the call that saved it
    struct spoilage of[WARP_LANES];
};

static const struct spoilage SOUND;

static struct spoilt_word *find_word(const struct checked_warp *warp, uint32_t place) {
    for (uint32_t i = 0; i < warp->spoilt.count; i++)
        if (warp->spoilt.items[i].place == place) return &warp->spoilt.items[i];
    return NULL;
}

static struct spoilage spoilage_in(const struct spoilt_word *word, unsigned lane) {
    return word && word->lanes >> lane & 1 ? word->of[lane] : SOUND;
}

static struct spoilt_word *append(struct spoilt_words *words) {
    return CHECK_APPEND(words->items, words->count, words->capacity);
}

// Place 0 takes the results that nobody wants.
static void spoil(struct checked_warp *warp, uint32_t place, unsigned lane,
                  struct spoilage spoilage) {
    if (!place || !(spoilage.bytes & ALL_BYTES)) return;
    struct spoilt_word *word = find_word(warp, place);
    if (!word) {
        warp->block->launch->spoilt_warps += !warp->spoilt.count;
        word = append(&warp->spoilt);
        word->place = place;
        word->lanes = 0;
    }
    word->lanes |= 1U << lane;
    word->of[lane] = spoilage;
}

static void clean_word(struct checked_warp *warp, struct spoilt_word *word, uint32_t lanes) {
    if (!word || (word->lanes &= ~lanes)) return;
    const struct spoilt_word *last = &warp->spoilt.items[--warp->spoilt.count];
    if (word != last) *word = *last;
    warp->block->launch->spoilt_warps -= !warp->spoilt.count;
}

static void clean_all(struct checked_warp *warp, uint32_t lanes) {
    for (uint32_t i = warp->spoilt.count; i--;) clean_word(warp, &warp->spoilt.items[i], lanes);
}

static void assign(struct checked_warp *warp, uint32_t place, const struct spoilt_word *value,
                   uint32_t lanes) {
    clean_word(warp, find_word(warp, place), lanes);
    EACH_BIT (lane, value->lanes & lanes) spoil(warp, place, lane, value->of[lane]);
}

void unwritten_free(struct checked_warp *warp) {
    clean_all(warp, ALL_LANES);
    free(warp->spoilt.items);
    free(warp->saved.items);
}

static void report(struct checked_warp *warp, unsigned lane, struct site *site,
                   struct origin origin, const char *use) {
    const struct checked_launch *launch = warp->block->launch;
    if (!finding_is_new(launch->checker, FINDING_UNINITIALIZED, origin.site, NULL, 0)) return;
    struct party reader = party_of(&warp->block->warps[origin.thread / WARP_LANES],
                                   origin.thread % WARP_LANES, origin.site, "read"),
                 user = party_of(warp, lane, site, "use");
    finding_send(launch->checker, place_of_address(launch, origin.address), &reader, &user,
                 "bytes that were never written are read, and the value %s", use);
}

// One finding is enough, so the word is sound afterwards.
static void use(struct checked_warp *warp, struct site *site, uint32_t place, uint32_t lanes,
                const char *how) {
    struct spoilt_word *word = find_word(warp, place);
    EACH_BIT (lane, word ? word->lanes & lanes : 0)
        report(warp, lane, site, word->of[lane].origin, how);
    clean_word(warp, word, lanes);
}

// CUB and Thrust compare what lies past the end of a tile, in shared or local memory, and then
// drop the outcome.
static void decide(struct checked_warp *warp, struct site *site, uint32_t place, uint32_t lanes) {
    struct spoilt_word *word = find_word(warp, place);
    uint32_t excused = 0;
    if (!word || !(word->lanes & lanes)) return;
    EACH_BIT (lane, site_is_toolkits(site) ? word->lanes & lanes : 0)
        excused |= (uint32_t)is_in_window(word->of[lane].origin.address) << lane;
    clean_word(warp, word, excused);
    use(warp, site, place, lanes, "decides a branch");
}

// An op's operands that hold anything spoilt.
struct inputs {
    const struct warp *warp;
    const struct op *op;
    uint32_t lanes;
    const struct spoilt_word *words[OP_INS];
};

static struct spoilage computed(struct spoilage from, uint8_t bytes) {
    return (struct spoilage){from.bytes ? bytes | COMPUTED : 0, from.origin};
}

// Only the lower half of a word holds a 16-bit operand.
static struct spoilage arithmetic(const struct inputs *in, unsigned lane, bool goes_upwards) {
    unsigned bits = type_bits(in->op->mode.source_type);
    unsigned used = bits == 8 || bits == 16 ? low_bits(bits / 8) : ALL_BYTES, bytes = 0;
    struct spoilage first = SOUND;
    for (unsigned i = 0; i < OP_INS; i++) {
        struct spoilage own = spoilage_in(in->words[i], lane);
        if (!bytes && own.bytes & used) first = own;
        bytes |= own.bytes & used;
    }
    return computed(first, goes_upwards ? (bytes | -bytes) & ALL_BYTES : ALL_BYTES);
}

// Such ops pack and unpack padding. The result is spoilt only if all that they read is.
static struct spoilage bitwise(const struct inputs *in, unsigned lane) {
    struct spoilage result = SOUND;
    unsigned needed = type_bits(in->op->mode.type) == 16 ? low_bits(2) : ALL_BYTES;
    for (unsigned i = 0; i < OP_INS; i++) {
        if ((in->op->in[i] & PLACE_KIND_BITS) == PLACE_CONSTANT) continue;
        result = spoilage_in(in->words[i], lane);
        if ((result.bytes & needed) != needed) return SOUND;
    }
    return result;
}

static struct spoilage extracted(const struct inputs *in, unsigned lane) {
    struct spoilage result = spoilage_in(in->words[0], lane);
    unsigned field = low_bits(divide_up(type_bits(in->op->mode.type), 8)) & ALL_BYTES;
    unsigned bytes = (result.bytes & ALL_BYTES) >> in->op->immediate / 8 & field;
    result.bytes = (result.bytes & COMPUTED) | (bytes == field ? ALL_BYTES : bytes);
    return result;
}

static bool predicate_in(const struct inputs *in, unsigned operand, unsigned lane) {
    return read_predicate_operand(in->warp, in->op, operand) >> lane & 1;
}

// A sound operand that settles the result makes the other's value moot.
static bool is_settled(const struct inputs *in, unsigned operand, unsigned lane) {
    return !spoilage_in(in->words[2 * operand], lane).bytes &&
           predicate_in(in, operand, lane) == (in->op->mode.logic == VARIANT_or);
}

static struct spoilage result_of(const struct inputs *in, enum flow flow, unsigned word,
                                 unsigned lane) {
    const struct op *op = in->op;
    uint32_t source;
    switch (flow) {
    case FLOW_UPWARDS: return arithmetic(in, lane, true);
    case FLOW_BITS: return bitwise(in, lane);
    case FLOW_SHIFT:
        return word_at(in->warp, op->in[2])[lane] % 8 ? arithmetic(in, lane, true)
                                                      : bitwise(in, lane);
    case FLOW_MOVE: return spoilage_in(in->words[word], lane);
    case FLOW_EXTRACT: return extracted(in, lane);
    case FLOW_SELECT:
        return spoilage_in(in->words[4], lane).bytes
                   ? computed(in->words[4]->of[lane], ALL_BYTES)
                   : spoilage_in(in->words[predicate_in(in, 2, lane) ? word : 2 + word], lane);
    case FLOW_LOGIC:
        return is_settled(in, 0, lane) || is_settled(in, 1, lane) ? SOUND
                                                                  : arithmetic(in, lane, false);
    case FLOW_SHUFFLE:
        shuffle_source(in->warp, op, op->mode.variant, lane, &source);
        return !word && in->lanes >> source & 1 ? spoilage_in(in->words[0], source) : SOUND;
    default:
        // A comparison may be joined with a predicate.
        return (op->mode.logic == VARIANT_and || op->mode.logic == VARIANT_or) &&
                       op->mode.variant != op->mode.logic && is_settled(in, 2, lane)
                   ? SOUND
                   : arithmetic(in, lane, false);
    }
}

static const uint32_t *results_of(const struct op *op, uint32_t *count) {
    *count = op->lists ? op->lists->out_count : OP_OUTS;
    return op->lists ? op->lists->outs : op->out;
}

// A tile's unused rows may hold anything, so only an operand that is spoilt in every lane counts.
static void follow_across_lanes(struct checked_warp *warp, const struct op *op, uint32_t lanes) {
    const uint32_t *ins = op->lists ? op->lists->ins : op->in;
    struct spoilt_word result;
    result.lanes = 0;
    uint32_t count = op->lists ? op->lists->in_count : OP_INS;
    for (uint32_t i = 0; i < count; i++) {
        const struct spoilt_word *word = find_word(warp, ins[i]);
        if (word && !(lanes & ~word->lanes)) result = *word;
    }
    const uint32_t *outs = results_of(op, &count);
    for (uint32_t i = 0; i < count; i++) assign(warp, outs[i], &result, lanes);
}

static void follow_lanes(struct checked_warp *warp, const struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    struct inputs in = {warp->warp, op, lanes, {0}};
    uint32_t touched = 0, count;
    for (unsigned i = 0; i < OP_INS && site->flow != FLOW_NONE && !op->lists; i++) {
        in.words[i] = op->in[i] == PLACE_CONSTANT ? NULL : find_word(warp, op->in[i]);
        if (in.words[i]) touched |= site->flow == FLOW_SHUFFLE ? lanes : in.words[i]->lanes & lanes;
    }
    const uint32_t *outs = results_of(op, &count);
    if (!touched) {
        for (uint32_t i = 0; i < count; i++)
            if (outs[i]) clean_word(warp, find_word(warp, outs[i]), lanes);
        return;
    }
    struct spoilt_word results[OP_OUTS];
    for (unsigned i = 0; i < OP_OUTS; i++) {
        results[i].lanes = op->out[i] ? touched : 0;
        EACH_BIT (lane, results[i].lanes) results[i].of[lane] = result_of(&in, site->flow, i, lane);
    }
    for (unsigned i = 0; i < OP_OUTS; i++) assign(warp, op->out[i], &results[i], lanes);
}

void unwritten_follow(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    bool has_address = site->role >= ROLE_READ && site->role <= ROLE_COPY;
    if (op->guarded) decide(warp, site, op->guard, warp->warp->active);
    if (site->flow == FLOW_DECIDES) {
        decide(warp, site, op->in[0], lanes);
        decide(warp, site, op->in[2], lanes);
    }
    for (unsigned i = 0; has_address && i < 2; i++)
        use(warp, site, op->in[i], lanes, "is used in an address");
    for (unsigned i = 2;
         site->role == ROLE_UPDATE && op->mode.variant != VARIANT_exch && i < OP_INS; i++)
        use(warp, site, op->in[i], lanes, "goes into an atomic");
    if (site->flow == FLOW_ACROSS_LANES)
        follow_across_lanes(warp, op, lanes);
    else if (site->role != ROLE_CALL && site->role != ROLE_RETURN)
        follow_lanes(warp, site, lanes);
}

// A copy in shared or local memory keeps its origin: that of the first from the same op.
static uint8_t mark_for(struct checked_block *block, struct origin origin) {
    uint32_t i = 0;
    while (i < block->origin_count && block->origins[i].site != origin.site) i++;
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
            spoil(access->warp, op->out[word], lane,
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
    if (access->buffer && access->buffer->kind != BUFFER_RUNTIME &&
        (first.bytes & COMPUTED ||
         (unwritten == low_bits(access->bytes) && !first.origin.may_be_padding))) {
        report(access->warp, lane, access->site, first.origin, "is stored to global memory");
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
            report(warp, lane, access->site, origin_at(access, lane, lowest_bit(unwritten)),
                   "is updated by an atomic");
    }
    if (access->role == ROLE_READ) return;
    if (!is_written) mark_written(access);
    if (access->site->role != ROLE_WRITE || !warp->spoilt.count) return;
    const struct spoilt_word *words[OP_OUTS];
    for (unsigned word = 0; word < OP_OUTS; word++) words[word] = find_word(warp, op->in[2 + word]);
    EACH_BIT (lane, access->lanes) store(access, lane, words);
}

static const struct function_code *callee_of(const struct warp *warp, const struct op *op,
                                             unsigned lane) {
    const struct ptx_kernel *kernel = warp->sm->grid->launch.kernel;
    uint64_t address = read_wide(warp, op->in, lane);
    for (uint32_t i = 0; i < kernel->function_count; i++)
        if (kernel->functions[i].address == address) return &kernel->functions[i];
    return NULL;
}

static void save(struct checked_warp *warp, uint32_t place, uint32_t lanes, uint32_t depth,
                 struct spoilt_words *to, uint32_t new_place) {
    const struct spoilt_word *word = find_word(warp, place);
    if (!word || !(word->lanes & lanes)) return;
    struct spoilt_word *copy = append(to);
    *copy = *word;
    copy->place = new_place;
    copy->lanes &= lanes;
    copy->depth = depth;
}

// All functions share the registers, so those that are not handed over are cleaned.
static void hand_over(struct checked_warp *warp, const uint32_t *from, const uint32_t *to,
                      uint32_t count, uint32_t lanes, uint32_t restored_depth) {
    struct spoilt_words passing = {0}, *saved = &warp->saved;
    for (uint32_t i = 0; i < count; i++) save(warp, from[i], lanes, 0, &passing, to[i]);
    clean_all(warp, lanes);
    for (uint32_t i = saved->count; i--;) {
        struct spoilt_word *word = &saved->items[i];
        if (word->depth != restored_depth) continue;
        assign(warp, word->place, word, lanes & word->lanes);
        if (!(word->lanes &= ~lanes)) *word = saved->items[--saved->count];
    }
    for (uint32_t i = 0; restored_depth && i < count; i++)
        clean_word(warp, find_word(warp, to[i]), lanes);
    for (uint32_t i = 0; i < passing.count; i++)
        assign(warp, passing.items[i].place, &passing.items[i], lanes);
    free(passing.items);
}

// The callee's frame holds nothing yet.
void unwritten_call(struct checked_warp *warp, const struct op *op, uint32_t lanes) {
    const struct op_lists *lists = op->lists;
    const struct call_frame *frame = warp->warp->frame;
    const struct ptx_grid *grid = warp->warp->sm->grid;
    for (uint32_t i = 0;
         warp->spoilt.count && i < lists->saved_word_count + lists->saved_predicate_count; i++) {
        uint32_t place = i < lists->saved_word_count
                             ? lists->saved_words[i]
                             : lists->saved_predicates[i - lists->saved_word_count];
        save(warp, place, lanes, frame->depth + 1, &warp->saved, place);
    }
    uint64_t base = frame->local_base_bytes + lists->caller_local_bytes;
    for (uint32_t same; lanes; lanes &= ~same) {
        uint64_t address = read_wide(warp->warp, op->in, lowest_bit(lanes));
        const struct function_code *callee = callee_of(warp->warp, op, lowest_bit(lanes));
        same = 0;
        EACH_BIT (lane, lanes)
            same |= (uint32_t)(read_wide(warp->warp, op->in, lane) == address) << lane;
        if (!callee || callee->parameter_words != lists->in_count - 2 ||
            base + callee->local_bytes > grid->local_bytes)
            return; // the call faults
        if (warp->spoilt.count)
            hand_over(warp, lists->ins + 2, callee->parameters, callee->parameter_words, same, 0);
        EACH_BIT (lane, callee->local_bytes ? same : 0)
            shadow_mark(local_shadow(warp), lane * grid->local_bytes + base, callee->local_bytes,
                        MARK_UNWRITTEN);
    }
}

void unwritten_return(struct checked_warp *warp, const struct op *op, uint32_t lanes) {
    const struct call_frame *frame = warp->warp->frame;
    const struct op_lists *call = frame->call->lists;
    if (warp->spoilt.count || warp->saved.count)
        hand_over(warp, op->lists->ins, call->outs, call->out_count, lanes, frame->depth);
}
