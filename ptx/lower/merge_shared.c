// Merges a thread's neighbouring accesses to shared memory into one of 8 or 16 bytes, as ptxas does
// where it can prove the alignment.
#include <string.h>

#include "ptx/lower/passes.h"

enum { WIDEST_BITS = 4, MAX_PASSES = 16, REACH_NODES = 256 };

// The lowest `count` bits of a word are those of `bits`.
struct low_bits {
    uint8_t count, bits;
    bool is_set;
};

struct merger {
    struct lowering *l;
    struct usage usage;
    struct low_bits *known;
};

static struct low_bits low_bits_of(uint32_t bits, unsigned count) {
    count = min_u64(count, WIDEST_BITS);
    return (struct low_bits){count, bits & low_bits(count), true};
}

static struct low_bits known_of(const struct merger *m, value_id id) {
    if (is_register(id)) return m->known[id];
    struct constant constant = constant_of(m->l, id);
    bool is_known = constant.kind == CONSTANT_NUMBER || constant.kind == CONSTANT_DYNAMIC_SHARED;
    return low_bits_of(constant.number, is_known ? WIDEST_BITS : 0);
}

static unsigned zeros_of(struct low_bits known) {
    return lowest_bit(known.bits | 1U << known.count);
}

static struct low_bits sum_of(struct low_bits a, struct low_bits b) {
    return low_bits_of(a.bits + b.bits, min_u64(a.count, b.count));
}

static struct low_bits product_of(struct low_bits a, struct low_bits b) {
    return low_bits_of(a.bits * b.bits, min_u64(a.count + zeros_of(b), b.count + zeros_of(a)));
}

// Of the node's first result.
static struct low_bits result_of(const struct merger *m, const struct node *node) {
    const struct lowering *l = m->l;
    handler_function *handler = node->op.handler;
    if (!is_pure(node)) return low_bits_of(0, 0);
    struct low_bits a = known_of(m, node->ins[0]), b = known_of(m, node->ins[2]);
    uint32_t shift;
    if (node->is_copy) return low_bits_of(a.bits, a.count);
    if (handler == HANDLER(l, add32) || handler == HANDLER(l, add64)) return sum_of(a, b);
    if (handler == HANDLER(l, sub32)) return sum_of(a, low_bits_of(-b.bits, b.count));
    if (handler == HANDLER(l, mad32) || handler == HANDLER(l, mad64) ||
        handler == HANDLER(l, mad_wide_s32) || handler == HANDLER(l, mad_wide_u32))
        return sum_of(product_of(a, b), known_of(m, node->ins[4]));
    if (handler == HANDLER(l, shl32) && is_number(l, node->ins[2], &shift) && shift < 32)
        return product_of(a, low_bits_of(1U << shift, WIDEST_BITS));
    unsigned both = min_u64(a.count, b.count);
    if (handler == HANDLER(l, and32))
        return low_bits_of(a.bits & b.bits, max_u64(both, max_u64(zeros_of(a), zeros_of(b))));
    if (handler == HANDLER(l, or32)) return low_bits_of(a.bits | b.bits, both);
    return low_bits_of(a.bits ^ b.bits, handler == HANDLER(l, xor32) ? both : 0);
}

// Keeps what all of a value's writes agree on. False if that changed nothing.
static bool learn(struct low_bits *known, struct low_bits write) {
    if (known->is_set)
        write = low_bits_of(write.bits, lowest_bit((known->bits ^ write.bits) |
                                                   1U << min_u64(known->count, write.count)));
    bool changes = !known->is_set || write.count != known->count;
    *known = write;
    return changes;
}

// False if loops kept it from settling.
static bool find_low_bits(struct merger *m) {
    const struct function *function = m->l->function;
    for (value_id id = 1; id < function->value_count; id++)
        m->known[id].is_set = function->values[id].live_on_entry;
    for (uint32_t i = 0; i < function->parameter_words; i++)
        m->known[function->parameters[i]].is_set = true;
    for (unsigned pass = 0; pass < MAX_PASSES; pass++) {
        bool changed = false;
        EACH_BLOCK (block, function)
            EACH_NODE (node, block)
                for (uint32_t i = 0; i < node->out_count; i++)
                    if (node->outs[i])
                        changed |= learn(&m->known[node->outs[i]],
                                         i ? low_bits_of(0, 0) : result_of(m, node));
        if (!changed) return true;
    }
    return false;
}

static bool can_merge(const struct merger *m, const struct node *node) {
    if ((node->code != CODE_LDS && node->code != CODE_STS) || !node->op.handler || node->guard ||
        node->op.bytes < 4 || role_of(m->l, node) == ROLE_FENCE)
        return false;
    // Steady words may be loaded sooner, or stored later, with no other write in the way.
    for (unsigned i = 0; i < OP_OUTS; i++)
        if (!is_steady(&m->usage, node->outs[i]) || !is_steady(&m->usage, node->ins[2 + i]))
            return false;
    return true;
}

// Whether the parts of `whole`, which is one access, could not be brought together past the node.
static bool stands_between(const struct merger *m, const struct node *whole,
                           const struct node *node) {
    enum access_role role = role_of(m->l, node);
    if (role == ROLE_NONE || (role == ROLE_LOAD && whole->code == CODE_LDS)) return false;
    return (role != ROLE_LOAD && role != ROLE_STORE) ||
           may_overlap(whole, node, node->ins[0] == whole->ins[0]);
}

// Finds the accesses from `first` on that fill `whole`, by the word at which each starts.
static bool find_parts(const struct merger *m, const struct node *whole, struct node *first,
                       struct node *parts[OP_OUTS]) {
    uint64_t missing = low_bits(whole->op.bytes / 4);
    struct node *node = first;
    for (unsigned n = 0; node && missing && n < REACH_NODES; n++, node = node->next) {
        uint32_t at = node->op.immediate - whole->op.immediate;
        uint64_t words = at < whole->op.bytes ? low_bits(node->op.bytes / 4) << at / 4 : 0;
        if (node->code == whole->code && node->ins[0] == whole->ins[0] && words &&
            !(words & ~missing) && can_merge(m, node) && at % node->op.bytes == 0) {
            parts[at / 4] = node;
            missing &= ~words;
        } else if (node == first || stands_between(m, whole, node)) {
            break;
        }
        if (node_writes(node, whole->ins[0])) break;
    }
    return !missing;
}

// A load takes the place of its first part, and a store that of its last.
static void join_parts(const struct node *whole, struct node *const parts[OP_OUTS]) {
    bool loads = whole->code == CODE_LDS;
    value_id words[OP_OUTS] = {0};
    struct node *keeper = parts[0];
    unsigned others = 0;
    for (unsigned i = 0; i < OP_OUTS; i++) {
        if (!parts[i]) continue;
        memcpy(words + i, loads ? parts[i]->outs : parts[i]->ins + 2, parts[i]->op.bytes);
        if (loads == (parts[i]->position < keeper->position)) keeper = parts[i];
        others += parts[i]->op.merged_accesses + (i != 0);
    }
    for (unsigned i = 0; i < OP_OUTS; i++)
        if (parts[i] && parts[i] != keeper) drop_emulated_side(parts[i]);
    memcpy(loads ? keeper->outs : keeper->ins + 2, words, sizeof words);
    keeper->op.immediate = whole->op.immediate;
    keeper->op.bytes = whole->op.bytes;
    keeper->op.mode.type = TYPE_b32;
    keeper->op.merged_accesses = others;
}

static void merge_from(const struct merger *m, struct node *first) {
    struct low_bits base = known_of(m, first->ins[0]);
    for (unsigned bytes = 1U << base.count; bytes > first->op.bytes; bytes /= 2) {
        struct node whole = *first, *parts[OP_OUTS] = {0};
        whole.op.immediate -= (base.bits + first->op.immediate) % bytes;
        whole.op.bytes = bytes;
        if (find_parts(m, &whole, first, parts)) {
            join_parts(&whole, parts);
            return;
        }
    }
}

// Where a linker places the variables, ptxas knows no more of their alignment than nvcc did.
void merge_shared_accesses(struct lowering *l) {
    if (l->program->is_relocatable) return;
    struct merger m = {l, usage_count(l, SIDE_EMULATED),
                       PASS_NEW(l, struct low_bits, l->function->value_count)};
    if (find_low_bits(&m))
        EACH_BLOCK (block, l->function)
            EACH_NODE (node, block)
                if (can_merge(&m, node)) merge_from(&m, node);
    sweep_nodes(l);
    end_pass(l);
}
