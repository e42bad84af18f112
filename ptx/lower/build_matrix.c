// wmma. Fragments are loaded and stored by ordinary accesses, an 8x8 tile at a time, in the layout
// that struct matrix_shape describes.
#include <string.h>

#include "ptx/lower/lower.h"

enum { DEPTH = 16, TILE = 8, INPUT_FRAGMENT_WORDS = 8, ACCUMULATOR_TILES = 4 };

static struct matrix_shape shape_of(struct lowering *l) {
    uint8_t m = has_modifier(current_modifiers(l), "m8n32k16")   ? 8
                : has_modifier(current_modifiers(l), "m32n8k16") ? 32
                                                                 : 16;
    return (struct matrix_shape){.m = m, .n = 256 / m};
}

static void fragment_words(struct lowering *l, const struct ptx_operand *operand, unsigned count,
                           bool written, value_id *words) {
    const struct ptx_operand *item = vector_items(l, operand, count);
    for (unsigned i = 0; i < count; i++, item = item->next)
        words[i] = (written ? result_operand(l, item, 32) : read_operand(l, item, TYPE_b32)).low;
}

struct fragment_access {
    struct address address;
    value_id stride;
    unsigned rows, columns; // as the fragment counts them
    bool transposed;        // memory holds those columns as its rows
    unsigned element_bytes;
};

static struct fragment_access describe(struct lowering *l, const struct ptx_operand *address,
                                       const struct ptx_operand *stride) {
    struct matrix_shape shape = shape_of(l);
    bool is_a = has_modifier(current_modifiers(l), "a"),
         is_b = has_modifier(current_modifiers(l), "b");
    bool by_columns = has_modifier(current_modifiers(l), "col");
    unsigned rows = is_b ? DEPTH : shape.m, columns = is_a ? DEPTH : shape.n;
    bool swapped = by_columns && (is_a || is_b);
    if (stride) expect_no_more(l, stride->next);
    struct fragment_access access = {
        .address = read_address(l, address),
        .rows = swapped ? columns : rows,
        .columns = swapped ? rows : columns,
        .transposed = by_columns && !swapped,
        .element_bytes = type_bits(l->mode.type) / 8,
    };
    access.stride = stride ? read_operand(l, stride, TYPE_u32).low
                           : number_value(l, by_columns ? rows : columns);
    return access;
}

// Each lane's address for the first of its two elements of a tile, or for the second.
static struct address element_address(struct lowering *l, const struct fragment_access *access,
                                      unsigned tile, unsigned element) {
    unsigned tiles_down = access->rows / TILE;
    value_id row = number_value(l, tile % tiles_down * TILE);
    value_id column = number_value(l, tile / tiles_down * TILE + element);
    struct address address = access->address;
    address.base = (struct wide){.low = new_temporary(l)};
    address.base.high = new_temporary(l);
    struct node *node = add_node(l, HANDLER(l, matrix_address), OP_INT_MAD);
    node_set_in(node, 0, access->address.base);
    node->ins[2] = access->stride;
    node->ins[4] = row;
    node->ins[6] = column;
    node->op.bytes = access->element_bytes;
    node->op.immediate = access->transposed;
    node->outs[0] = address.base.low;
    node->outs[1] = address.base.high;
    return address;
}

static unsigned tile_count(const struct fragment_access *access) {
    return access->rows * access->columns / (TILE * TILE);
}

static unsigned fragment_length(struct lowering *l) {
    bool is_input =
        has_modifier(current_modifiers(l), "a") || has_modifier(current_modifiers(l), "b");
    return is_input || l->mode.type == TYPE_f32 ? INPUT_FRAGMENT_WORDS : ACCUMULATOR_TILES;
}

static void load_tile(struct lowering *l, const struct fragment_access *access,
                      const struct address addresses[2], value_id *words) {
    unsigned bytes = access->element_bytes;
    if (!access->transposed) {
        add_load(l, addresses[0], 2 * bytes, words);
        return;
    }
    value_id parts[2];
    for (unsigned i = 0; i < 2; i++) {
        parts[i] = bytes == 4 ? words[i] : new_temporary(l);
        add_load(l, addresses[i], bytes, &parts[i]);
    }
    if (bytes == 2) add_insert(l, 16, words[0], parts[0], parts[1], 16);
}

void build_matrix_load(struct lowering *l, const struct ptx_operand *operands) {
    value_id words[INPUT_FRAGMENT_WORDS];
    unsigned length = fragment_length(l);
    fragment_words(l, take_operand(l, &operands), length, true, words);
    const struct ptx_operand *address = take_operand(l, &operands);
    struct fragment_access access = describe(l, address, operands);
    unsigned tiles = tile_count(&access), tile_words = access.element_bytes / 2;
    // All addresses come first, since a result may overwrite the stride's register.
    struct address addresses[INPUT_FRAGMENT_WORDS][2];
    for (unsigned tile = 0; tile < tiles; tile++)
        for (unsigned element = 0; element <= access.transposed; element++)
            addresses[tile][element] = element_address(l, &access, tile, element);
    for (size_t tile = 0; tile < tiles; tile++)
        load_tile(l, &access, addresses[tile], &words[tile * tile_words]);
    // PTX gives A and B eight registers whatever their size; the rest repeat the first.
    for (unsigned i = tiles * tile_words; i < length; i++) add_copy(l, words[i], words[i % tiles]);
}

void build_matrix_store(struct lowering *l, const struct ptx_operand *operands) {
    value_id words[INPUT_FRAGMENT_WORDS];
    const struct ptx_operand *address = take_operand(l, &operands);
    fragment_words(l, take_operand(l, &operands), fragment_length(l), false, words);
    struct fragment_access access = describe(l, address, operands);
    unsigned bytes = access.element_bytes;
    for (size_t tile = 0; tile < ACCUMULATOR_TILES; tile++) {
        const value_id *pair = &words[tile * bytes / 2];
        add_store(l, element_address(l, &access, tile, 0), access.transposed ? bytes : 2 * bytes,
                  pair);
        if (!access.transposed) continue;
        value_id second = bytes == 4 ? pair[1] : new_temporary(l);
        if (bytes == 2) add_extract(l, TYPE_b16, second, pair[0], 16);
        add_store(l, element_address(l, &access, tile, 1), bytes, &second);
    }
}

static unsigned accumulator_words(enum type type) {
    return ACCUMULATOR_TILES * type_bits(type) / 16;
}

// The operands are the words of A and of B without their repeats, and then those of C.
void build_matrix_product(struct lowering *l, const struct ptx_operand *operands) {
    struct matrix_shape shape = shape_of(l);
    const char *row = strstr(current_modifiers(l), ".row"),
               *column = strstr(current_modifiers(l), ".col");
    shape.a_by_columns = column && (!row || column < row);
    shape.b_by_columns = column && (!row || column > row);
    unsigned a_words = shape.m * DEPTH / (TILE * TILE), b_words = shape.n * DEPTH / (TILE * TILE);
    unsigned c_words = accumulator_words(l->mode.source_type),
             d_words = accumulator_words(l->mode.type);
    value_id outs[INPUT_FRAGMENT_WORDS], ins[3 * INPUT_FRAGMENT_WORDS];
    fragment_words(l, take_operand(l, &operands), d_words, true, outs);
    fragment_words(l, take_operand(l, &operands), INPUT_FRAGMENT_WORDS, false, ins);
    fragment_words(l, take_operand(l, &operands), INPUT_FRAGMENT_WORDS, false, ins + a_words);
    fragment_words(l, take_operand(l, &operands), c_words, false, ins + a_words + b_words);
    expect_no_more(l, operands);

    // Lanes may have gone ahead of one that was spinning.
    add_word_op(l, HANDLER(l, warp_sync), TYPE_b32, 0, (value_id[4]){number_value(l, UINT32_MAX)})
        ->effect = EFFECT_WARP;
    struct node *node = add_node(l, HANDLER(l, matrix_product), OP_TENSOR);
    node_widen(l, node, a_words + b_words + c_words, d_words);
    memcpy(node->ins, ins, node->in_count * sizeof *ins);
    memcpy(node->outs, outs, d_words * sizeof *outs);
    memcpy(&node->op.immediate, &shape, sizeof shape);
    node->needs_lists = true;
    node->effect = EFFECT_WARP;
    node->op.machine_op_count = MACHINE_OPS_PER_MATRIX_PRODUCT;
}
