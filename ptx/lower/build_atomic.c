// Atomics and fences.
#include "ptx/lower/lower.h"

enum { MAX_WORDS = 4 };

static void add_fence(struct lowering *l, bool in_block) {
    struct node *node = add_node(l, HANDLER(l, fence), in_block ? CODE_MEMBAR_CTA : CODE_MEMBAR);
    node->effect = EFFECT_WORLD;
    node->op.immediate = !in_block;
}

// Within a block, accesses are seen in the order that they were issued.
static bool stays_in_block(const struct lowering *l) {
    return modified_by(l, "cta") || modified_by(l, "cluster");
}

void build_fence(struct lowering *l, const struct ptx_operand *operands) {
    expect_no_more(l, operands);
    add_fence(l, stays_in_block(l));
}

// Every proxy sees the same memory. The operands, if any, say which part of it is meant.
void build_proxy_fence(struct lowering *l, const struct ptx_operand *operands) {
    (void)operands;
    add_fence(l, true);
}

void fence_if_release(struct lowering *l) {
    if (modified_by(l, "release") || modified_by(l, "acq_rel")) add_fence(l, stays_in_block(l));
}

struct atomic {
    const struct ptx_operand *results; // NULL for a reduction
    struct address address;
    value_id operand[MAX_WORDS], replacement[MAX_WORDS]; // the second is that of a cas
    unsigned bytes;
};

static void take_words(struct lowering *l, const struct ptx_operand **operands, value_id *words) {
    pack_items(l, take_items(l, operands, l->mode.vector), l->mode.vector, l->mode.type, words);
}

static struct atomic read_atomic(struct lowering *l, const struct ptx_operand *operands) {
    struct atomic atomic = {.bytes = type_bits(l->mode.type) / 8 * l->mode.vector};
    if (has_opcode(l, "atom")) {
        const struct ptx_operand *results = take_operand(l, &operands);
        if (results->kind != PTX_SINK) atomic.results = vector_items(l, results, l->mode.vector);
    }
    atomic.address = take_address(l, &operands);
    take_words(l, &operands, atomic.operand);
    if (l->mode.variant == VARIANT_cas) take_words(l, &operands, atomic.replacement);
    expect_only_hint(l, operands);
    return atomic;
}

static bool needs_swap_loop(struct mode mode) {
    return mode.variant != VARIANT_cas && mode.variant != VARIANT_exch &&
           (type_is_float(mode.type) || type_bits(mode.type) > 32);
}

// After the address come the operand and the replacement, each in at least two words.
void build_atomic(struct lowering *l, const struct ptx_operand *operands) {
    struct atomic atomic = read_atomic(l, operands);
    value_id result =
        atomic.results ? register_words(l, atomic.results, 8 * atomic.bytes, NULL) : 0;
    fence_if_release(l);
    struct node *node = add_access(l, HANDLER(l, atomic), atomic.address, atomic.bytes);
    if (node->code == CODE_ATOMG && !result) node->code = CODE_RED;
    if (node->code == CODE_ATOMS && needs_swap_loop(l->mode)) node->code = CODE_SWAP_LOOP;
    unsigned words = divide_up(atomic.bytes, 4), stride = max_u64(words, 2);
    if (words == MAX_WORDS) {
        struct wide base = operand_in(node->ins, 0);
        node_widen(l, node, 2 + 2 * MAX_WORDS, MAX_WORDS);
        node_set_in(node, 0, base);
        node->needs_lists = true;
    }
    for (unsigned i = 0; i < words; i++) {
        node->ins[2 + i] = atomic.operand[i];
        node->ins[2 + stride + i] = atomic.replacement[i];
        node->outs[i] = result ? result + i : 0;
    }
}

// Only each element is indivisible, so each word is an atomic of its own.
void build_vector_atomic(struct lowering *l, const struct ptx_operand *operands) {
    struct atomic atomic = read_atomic(l, operands);
    enum type type = l->mode.type;
    value_id old[MAX_WORDS] = {0};
    fence_if_release(l);
    for (unsigned i = 0; i < atomic.bytes / 4; i++, atomic.address.offset += 4) {
        struct node *node = add_access(l, HANDLER(l, atomic), atomic.address, 4);
        node->op.mode.type = type == TYPE_f16 ? TYPE_f16x2 : type == TYPE_bf16 ? TYPE_bf16x2 : type;
        node->ins[2] = atomic.operand[i];
        if (atomic.results) node->outs[0] = old[i] = new_temporary(l);
    }
    unpack_items(l, atomic.results, type_bits(type), old);
}
