// Loads and stores. An access moves whole words, and other ops pack or unpack narrower elements, as
// on a GPU. Parameters at known offsets need no access at all.
#include <string.h>

#include "ptx/lower/lower.h"

// A vector of over PIECE_BYTES takes two ops.
enum { MAX_ACCESS_BYTES = 32, PIECE_BYTES = 16, MAX_ELEMENTS = 8 };

static enum code access_code(struct lowering *l, handler_function *handler, enum ptx_space space) {
    bool loads = handler == HANDLER(l, load), stores = handler == HANDLER(l, store);
    if (handler == prefetch_lines) return CODE_CCTL;
    switch (space) {
    case PTX_SPACE_SHARED: return loads ? CODE_LDS : stores ? CODE_STS : CODE_ATOMS;
    case PTX_SPACE_GLOBAL: return loads ? CODE_LDG : stores ? CODE_STG : CODE_ATOMG;
    case PTX_SPACE_LOCAL: return loads ? CODE_LDL : stores ? CODE_STL : CODE_ATOM;
    case PTX_SPACE_GENERIC: return loads ? CODE_LD : stores ? CODE_ST : CODE_ATOM;
    default: return loads ? CODE_LDC_INDEXED : stores ? CODE_ST : CODE_ATOM;
    }
}

struct node *add_access(struct lowering *l, handler_function *handler, struct address address,
                        unsigned bytes) {
    enum ptx_space space = l->mode.space ? l->mode.space : address.space;
    // Only a kernel has parameter memory; a function's addressed parameters are in its frame.
    if (space == PTX_SPACE_PARAM && !in_kernel(l) && !modified_by(l, "param::entry"))
        space = PTX_SPACE_LOCAL;
    // A 32-bit address of a constant is the lower word of its whole one.
    if (space == PTX_SPACE_CONST && address.base.low && !address.base.high)
        address.base.high = number_value(l, (uintptr_t)l->program->memory >> 32);
    enum code code = access_code(l, handler, space);
    if (space == PTX_SPACE_SHARED && handler == HANDLER(l, load)) handler = HANDLER(l, load_shared);
    if (space == PTX_SPACE_SHARED && handler == HANDLER(l, store))
        handler = HANDLER(l, store_shared);
    if (window_of(space)) address.base.high = 0;
    struct node *node = add_node(l, handler, code);
    // Without a barrier or a fence between them, only a race lets another warp see when a plain
    // shared access happens.
    bool is_plain = handler != HANDLER(l, atomic) && !(l->mode.flags & FLAG_coherent);
    node->effect = space == PTX_SPACE_SHARED && is_plain ? EFFECT_WARP : EFFECT_WORLD;
    node->is_read_only =
        handler == HANDLER(l, load) &&
        (modified_by(l, "nc") || space == PTX_SPACE_CONST || space == PTX_SPACE_PARAM);
    node->op.mode.space = space;
    node->op.immediate = address.offset;
    node->op.bytes = bytes;
    node_set_in(node, 0, address.base);
    return node;
}

struct node *add_load(struct lowering *l, struct address address, unsigned bytes,
                      const value_id *words) {
    struct node *node = add_access(l, HANDLER(l, load), address, bytes);
    memcpy(node->outs, words, divide_up(bytes, 4) * sizeof *words);
    return node;
}

struct node *add_store(struct lowering *l, struct address address, unsigned bytes,
                       const value_id *words) {
    struct node *node = add_access(l, HANDLER(l, store), address, bytes);
    memcpy(node->ins + 2, words, divide_up(bytes, 4) * sizeof *words);
    return node;
}

static unsigned access_bytes(struct lowering *l) {
    unsigned bytes = type_bits(l->mode.type) / 8 * l->mode.vector;
    if (bytes > (l->mode.type == TYPE_b128 ? PIECE_BYTES : MAX_ACCESS_BYTES))
        lower_fail(l, l->statement->location, ERROR_BAD_PTX, "this vector is too large");
    return bytes;
}

// A parameter that is read or written by name: the words that hold it, and its first bit in them.
struct named_parameter {
    value_id words[MAX_ACCESS_BYTES / 4];
    unsigned first_bit;
};

static bool find_parameter(struct lowering *l, const struct ptx_operand *address, unsigned bytes,
                           struct named_parameter *found) {
    const struct ptx_operand *name = address->kind == PTX_ADDRESS ? address->items : address;
    if (l->mode.space != PTX_SPACE_PARAM || name->kind != PTX_NAME || name->items ||
        (name == address && !name->indexed))
        return false;
    value_id first_word;
    const struct binding *binding = find_binding(l, name->name, &first_word);
    if (!binding || binding->space != PTX_SPACE_PARAM) return false;
    uint64_t size = round_up(variable_bytes(binding->variable), 4);
    uint64_t within = name_offset_bytes(name, binding->variable);
    uint64_t offset = binding->offset_bytes + within;
    if (within >= size || bytes > size - within || offset % min_u64(bytes, 4))
        lower_fail(l, name->location, ERROR_BAD_PTX, "this access is outside %s, or misaligned",
                   name->name);
    found->first_bit = offset % 4 * 8;
    for (unsigned i = 0; i < divide_up(bytes, 4); i++)
        found->words[i] = binding->kind == BOUND_REGISTER
                              ? first_word + offset / 4 + i
                              : constant_value(l, CONSTANT_PARAMETER, (offset / 4 + i) * 4);
    return true;
}

// The registers that a load writes, element by element.
struct load_results {
    value_id first[MAX_ELEMENTS];
    unsigned bits[MAX_ELEMENTS];
};

static struct load_results find_results(struct lowering *l, const struct ptx_operand *operand) {
    struct load_results results = {{0}, {0}};
    const struct ptx_operand *item = vector_items(l, operand, l->mode.vector);
    for (unsigned i = 0; i < l->mode.vector; i++, item = item->next)
        if (item->kind != PTX_SINK)
            results.first[i] = register_words(l, item, type_bits(l->mode.type), &results.bits[i]);
    return results;
}

static void unpack_results(struct lowering *l, const struct load_results *results,
                           const value_id *words, unsigned at) {
    unsigned bits = type_bits(l->mode.type);
    for (unsigned i = 0; i < l->mode.vector; i++, at += bits) {
        if (!results->first[i]) continue;
        if (bits < 32 && (at % 32 || results->bits[i] > bits))
            add_extract(l, l->mode.type, results->first[i], words[at / 32], at % 32);
        else
            for (unsigned word = 0; word < divide_up(bits, 32); word++)
                add_copy(l, results->first[i] + word, words[at / 32 + word]);
    }
}

static void load_from_memory(struct lowering *l, const struct load_results *results,
                             struct address address, unsigned bytes) {
    unsigned bits = type_bits(l->mode.type), element_words = divide_up(bits, 32);
    bool packed = bits < 32 && l->mode.vector > 1;
    value_id words[MAX_ACCESS_BYTES / 4] = {0};
    for (unsigned i = 0; i < divide_up(bytes, 4); i++) {
        value_id first = results->first[i / element_words];
        words[i] = packed ? new_temporary(l) : first ? first + i % element_words : 0;
    }
    if (bytes > PIECE_BYTES) {
        address.base = keep_value(l, address.base);
        add_load(l, address, PIECE_BYTES, words);
        address.offset += PIECE_BYTES;
        add_load(l, address, PIECE_BYTES, words + PIECE_BYTES / 4);
        return;
    }
    struct node *load = add_load(l, address, bytes, words);
    if (!packed) return;
    load->op.mode.type = TYPE_b32;
    unpack_results(l, results, words, 0);
}

void build_load(struct lowering *l, const struct ptx_operand *operands) {
    unsigned bytes = access_bytes(l);
    struct load_results results = find_results(l, take_operand(l, &operands));
    const struct ptx_operand *address = take_operand(l, &operands);
    expect_only_hint(l, operands);
    struct named_parameter parameter = {0};
    if (find_parameter(l, address, bytes, &parameter))
        unpack_results(l, &results, parameter.words, parameter.first_bit);
    else
        load_from_memory(l, &results, read_address(l, address), bytes);
    for (unsigned i = 0; i < l->mode.vector; i++)
        for (unsigned word = divide_up(type_bits(l->mode.type), 32); word < results.bits[i] / 32;
             word++)
            add_upper_word(l, l->mode.type,
                           (struct wide){results.first[i] + word - 1, results.first[i] + word});
}

// The widest vectors may leave elements out.
static void store_each_element(struct lowering *l, struct address address,
                               const struct ptx_operand *item) {
    unsigned bytes = type_bits(l->mode.type) / 8;
    for (; item; item = item->next, address.offset += bytes) {
        if (item->kind == PTX_SINK) continue;
        value_id words[2] = {0};
        pack_items(l, item, 1, l->mode.type, words);
        add_store(l, address, bytes, words);
    }
}

static void store_to_memory(struct lowering *l, struct address address,
                            const struct ptx_operand *items, unsigned bytes) {
    fence_if_release(l);
    for (const struct ptx_operand *item = items; item && bytes > PIECE_BYTES; item = item->next)
        if (item->kind == PTX_SINK) {
            store_each_element(l, address, items);
            return;
        }
    value_id words[MAX_ACCESS_BYTES / 4] = {0};
    pack_items(l, items, l->mode.vector, l->mode.type, words);
    for (unsigned at = 0; at < bytes; at += PIECE_BYTES, address.offset += PIECE_BYTES)
        add_store(l, address, min_u64(bytes, PIECE_BYTES), words + at / 4);
}

void build_store(struct lowering *l, const struct ptx_operand *operands) {
    unsigned bytes = access_bytes(l);
    const struct ptx_operand *address = take_operand(l, &operands);
    const struct ptx_operand *items = take_items(l, &operands, l->mode.vector);
    expect_only_hint(l, operands);
    struct named_parameter parameter = {0};
    bool named = find_parameter(l, address, bytes, &parameter);
    if (l->mode.space == PTX_SPACE_CONST || (named && !is_register(parameter.words[0])))
        lower_fail(l, address->location, ERROR_BAD_PTX, "this state space is read-only");
    if (!named) {
        store_to_memory(l, read_address(l, address), items, bytes);
        return;
    }
    value_id words[MAX_ACCESS_BYTES / 4] = {0};
    pack_items(l, items, l->mode.vector, l->mode.type, words);
    if (bytes < 4)
        add_insert(l, 8 * bytes, parameter.words[0], parameter.words[0], words[0],
                   parameter.first_bit);
    for (unsigned i = 0; i < bytes / 4; i++) add_copy(l, parameter.words[i], words[i]);
}

void build_prefetch(struct lowering *l, const struct ptx_operand *operands) {
    struct address address = take_address(l, &operands);
    expect_no_more(l, operands);
    if (!modified_by(l, "L1")) l->mode.flags |= FLAG_uncached;
    add_access(l, prefetch_lines, address, 1);
}

// The caches ignore policies, so all are the same.
void build_policy(struct lowering *l, const struct ptx_operand *operands) {
    add_wide_copy(l, take_result(l, &operands, 64), (struct wide){0});
}
