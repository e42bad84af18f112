// Moves. Most become copies of words, which fold.c then removes.
#include "ptx/lower/lower.h"

void add_extract(struct lowering *l, enum type type, value_id result, value_id word,
                 unsigned first_bit) {
    add_word_op(l, HANDLER(l, extend), CODE_PRMT, type, result, (value_id[4]){word})->op.immediate =
        first_bit;
}

void add_insert(struct lowering *l, unsigned bits, value_id result, value_id word, value_id field,
                unsigned first_bit) {
    value_id position = number_value(l, first_bit), length = number_value(l, bits);
    add_word_op(l, HANDLER(l, bfi), CODE_PRMT, TYPE_b32, result,
                (value_id[4]){field, word, position, length});
}

void add_upper_word(struct lowering *l, enum type type, struct wide result) {
    if (!result.high) return;
    if (type_is_signed(type))
        add_word_op(l, HANDLER(l, shr_s32), CODE_SHF_R_HI, TYPE_s32, result.high,
                    (value_id[4]){result.low, number_value(l, 31)});
    else
        add_copy(l, result.high, 0);
}

void pack_items(struct lowering *l, const struct ptx_operand *item, unsigned count, enum type type,
                value_id *words) {
    unsigned bits = type_bits(type);
    if (bits == 128) {
        value_id first = register_words(l, item, bits, NULL);
        for (unsigned i = 0; i < 4; i++) words[i] = first + i;
        return;
    }
    for (unsigned at = 0; at < bits * count; at += bits, item = item->next) {
        struct wide value = read_operand(l, item, type);
        value_id *word = &words[at / 32], so_far = *word;
        *word = at % 32 ? new_temporary(l) : value.low;
        if (at % 32) add_insert(l, bits, *word, so_far, value.low, at % 32);
        if (bits == 64) word[1] = value.high;
    }
}

static enum type bits_type(unsigned bits) {
    return bits == 8 ? TYPE_b8 : bits == 16 ? TYPE_b16 : bits == 32 ? TYPE_b32 : TYPE_b64;
}

static unsigned item_bits(struct lowering *l, const struct ptx_operand *vector) {
    unsigned count = count_items(vector), bits = type_bits(l->mode.type);
    if ((count != 1 && count != 2 && count != 4) || bits / count < 8 || bits / count > 64)
        lower_fail(l, vector->location, ERROR_BAD_PTX, "%u elements cannot make %u bits", count,
                   bits);
    return bits / count;
}

void unpack_items(struct lowering *l, const struct ptx_operand *item, unsigned bits,
                  const value_id *words) {
    for (unsigned at = 0; item; item = item->next, at += bits) {
        struct wide result = result_operand(l, item, bits);
        if (at % 32)
            add_extract(l, bits_type(bits), result.low, words[at / 32], at % 32);
        else
            add_copy(l, result.low, words[at / 32]);
        if (bits == 64) add_copy(l, result.high, words[at / 32 + 1]);
    }
}

// A result may be the source of a later element.
void build_vector_mov(struct lowering *l, const struct ptx_operand *operands) {
    unsigned count = l->mode.vector;
    const struct ptx_operand *to = take_items(l, &operands, count);
    const struct ptx_operand *from = take_items(l, &operands, count);
    expect_no_more(l, operands);
    struct wide values[4];
    for (unsigned i = 0; i < count; i++, from = from->next)
        values[i] = keep_value(l, read_operand(l, from, l->mode.type));
    for (unsigned i = 0; i < count; i++, to = to->next)
        add_wide_copy(l, result_operand(l, to, type_bits(l->mode.type)), values[i]);
}

void build_mov(struct lowering *l, const struct ptx_operand *operands) {
    const struct ptx_operand *to = spell_out_vector(l, take_operand(l, &operands));
    const struct ptx_operand *from = spell_out_vector(l, take_operand(l, &operands));
    expect_no_more(l, operands);
    unsigned bits = type_bits(l->mode.type);
    value_id words[4] = {0};
    if (from->kind == PTX_VECTOR) {
        unsigned part_bits = item_bits(l, from);
        pack_items(l, from->items, bits / part_bits, bits_type(part_bits), words);
    } else {
        pack_items(l, from, 1, l->mode.type, words);
    }
    if (to->kind == PTX_VECTOR) {
        unpack_items(l, to->items, item_bits(l, to), words);
    } else if (bits == 128) {
        value_id first = register_words(l, to, bits, NULL);
        for (unsigned i = 0; i < 4; i++) add_copy(l, first + i, words[i]);
    } else {
        add_wide_copy(l, result_operand(l, to, bits), (struct wide){words[0], words[1]});
    }
}

// Global and constant addresses are generic already. The others differ in their upper word.
void build_cvta(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, 64);
    const struct ptx_operand *from = take_operand(l, &operands);
    struct wide address = read_operand(l, from, TYPE_u64);
    expect_no_more(l, operands);
    // A function's own parameter is in its frame.
    const struct binding *named = from->kind == PTX_NAME ? find_binding(l, from->name, NULL) : NULL;
    uint32_t window =
        window_of(named && named->space == PTX_SPACE_LOCAL ? PTX_SPACE_LOCAL : l->mode.space);
    if (window) address.high = number_value(l, modified_by(l, "to") ? 0 : window);
    add_wide_copy(l, result, address);
}

// A cluster is one block, of rank 0.
void build_cluster_address(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, type_bits(l->mode.type));
    struct wide address = take_value(l, &operands, l->mode.type);
    take_value(l, &operands, TYPE_u32);
    expect_no_more(l, operands);
    add_wide_copy(l, result, address);
}

void build_cluster_rank(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, 32);
    take_value(l, &operands, l->mode.type);
    expect_no_more(l, operands);
    add_wide_copy(l, result, (struct wide){0});
}

void build_isspacep(struct lowering *l, const struct ptx_operand *operands) {
    struct wide result = take_result(l, &operands, 1);
    struct wide address = read_address_register(l, take_operand(l, &operands));
    expect_no_more(l, operands);
    struct node *node = add_node(l, HANDLER(l, isspacep), CODE_ISETP);
    node->outs[0] = result.low;
    node_set_in(node, 0, address);
    node_set_in(node, 1, wide_number(l, (uintptr_t)l->program->memory));
    node_set_in(node, 2, wide_number(l, l->program->constant_bytes));
}
