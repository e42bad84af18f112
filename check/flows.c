// How spoilt bytes pass from an op's operands to its results, and the ops that use them.
#include "check/spoilage.h"
#include "ptx/exec/shuffle.h"

// One finding is enough, so the word is sound afterwards.
static void use(struct checked_warp *warp, struct site *site, uint32_t place, uint32_t lanes,
                const char *how) {
    struct spoilt_word *word = spoilt_find(warp, place);
    EACH_BIT (lane, word ? word->lanes & lanes : 0)
        unwritten_report(warp, lane, site, word->of[lane].origin, how);
    spoilt_clean(warp, word, lanes);
}

// CUB and Thrust compare what lies past the end of a tile, or of a partial warp, and then drop the
// outcome.
static void decide(struct checked_warp *warp, struct site *site, uint32_t place, uint32_t lanes) {
    struct spoilt_word *word = spoilt_find(warp, place);
    uint32_t excused = 0;
    if (!word || !(word->lanes & lanes)) return;
    EACH_BIT (lane, site_is_toolkits(site) ? word->lanes & lanes : 0)
        excused |= (uint32_t)(is_in_window(word->of[lane].origin.address) ||
                              word->of[lane].origin.site->role == ROLE_EXCHANGE)
                   << lane;
    spoilt_clean(warp, word, excused);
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
        const struct spoilt_word *word = spoilt_find(warp, ins[i]);
        if (word && !(lanes & ~word->lanes)) result = *word;
    }
    const uint32_t *outs = results_of(op, &count);
    for (uint32_t i = 0; i < count; i++) spoilt_assign(warp, outs[i], &result, lanes);
}

static void follow_lanes(struct checked_warp *warp, const struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    struct inputs in = {warp->warp, op, lanes, {0}};
    uint32_t touched = 0, count;
    for (unsigned i = 0; i < OP_INS && site->flow != FLOW_NONE && !op->lists; i++) {
        in.words[i] = op->in[i] == PLACE_CONSTANT ? NULL : spoilt_find(warp, op->in[i]);
        if (in.words[i]) touched |= site->flow == FLOW_SHUFFLE ? lanes : in.words[i]->lanes & lanes;
    }
    const uint32_t *outs = results_of(op, &count);
    if (!touched) {
        for (uint32_t i = 0; i < count; i++)
            if (outs[i]) spoilt_clean(warp, spoilt_find(warp, outs[i]), lanes);
        return;
    }
    struct spoilt_word results[OP_OUTS];
    for (unsigned i = 0; i < OP_OUTS; i++) {
        results[i].lanes = op->out[i] ? touched : 0;
        EACH_BIT (lane, results[i].lanes) results[i].of[lane] = result_of(&in, site->flow, i, lane);
    }
    for (unsigned i = 0; i < OP_OUTS; i++) spoilt_assign(warp, op->out[i], &results[i], lanes);
}

void flows_follow(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    if (op->guarded) decide(warp, site, op->guard, warp->warp->active);
    if (site->flow == FLOW_DECIDES) {
        decide(warp, site, op->in[0], lanes);
        decide(warp, site, op->in[2], lanes);
    }
    for (unsigned i = 0; role_touches_data(site->role) && i < 2; i++)
        use(warp, site, op->in[i], lanes, "is used in an address");
    for (unsigned i = 2;
         site->role == ROLE_UPDATE && op->mode.variant != VARIANT_exch && i < OP_INS; i++)
        use(warp, site, op->in[i], lanes, "goes into an atomic");
    if (site->flow == FLOW_ACROSS_LANES)
        follow_across_lanes(warp, op, lanes);
    else if (site->role != ROLE_CALL && site->role != ROLE_RETURN)
        follow_lanes(warp, site, lanes);
}

// What a shuffle reads from a lane outside its mask, or one that has exited, is undefined.
void flows_shuffle(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    const uint32_t *masks = word_at(warp->warp, op->in[site->mask_word]);
    if (lanes == ALL_LANES && masks[0] == ALL_LANES) return;
    EACH_BIT (lane, lanes) {
        uint32_t source;
        shuffle_source(warp->warp, op, op->mode.variant, lane, &source);
        if (((masks[lane] & warp->warp->live) | 1U << lane) >> source & 1) continue;
        struct origin origin = {.site = site, .thread = warp->first_thread + lane};
        spoilt_add(warp, op->out[0], lane, (struct spoilage){ALL_BYTES | COMPUTED, origin});
    }
}
