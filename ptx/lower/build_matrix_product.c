// wmma.mma, mma and mma.sp. Each is one op, whose machine ops share its work on the tensor unit.
#include "ptx/lower/build_matrix.h"
#include "ptx/tensor_core.h"

// An 8x8x4 product of f64 takes tensor cores as long as 16x16x16 of f16. Those that lack f64 leave
// it to the FP64 pipes.
enum { F64_TILE_PRODUCTS = 8, F64_TILE_FMAS = TILE_LINES * TILE_LINES * QUAD_LANES / WARP_LANES };

enum { QUAD_PAIR_TILE_PRODUCTS = 2, QUAD_PAIRS = 4 };

struct product_operands {
    value_id ins[3 * MAX_FRAGMENT_WORDS + 1], outs[MAX_FRAGMENT_WORDS];
    unsigned in_count, out_count;
};

static bool accumulates(enum element sum, enum element input) {
    if (element_kind(input) != KIND_FLOAT) return sum == ELEMENT_s32 && input != ELEMENT_s32;
    if (input == ELEMENT_f64) return sum == ELEMENT_f64;
    return input != ELEMENT_f32 && (sum == ELEMENT_f16 || sum == ELEMENT_f32);
}

static struct matrix_product *new_product(struct lowering *l, const struct matrix_form *form) {
    struct matrix_product *product = ARENA_NEW(&l->kernel->arena, struct matrix_product, 1);
    bool names_inputs = form->element_count == 4;
    product->d = form->elements[0];
    product->a = names_inputs ? form->elements[1] : ELEMENT_f16;
    product->b = names_inputs ? form->elements[2] : ELEMENT_f16;
    product->c = form->elements[form->element_count - 1];
    if (element_bits(product->a) != element_bits(product->b) ||
        !accumulates(product->c, product->a) || !accumulates(product->d, product->b))
        matrix_refuse(l);
    return product;
}

static void choose_arithmetic(struct lowering *l, struct matrix_product *product, unsigned depth) {
    bool all_f16 = product->c == ELEMENT_f16 && product->d == ELEMENT_f16;
    product->arithmetic = tensor_arithmetic_of(l->capability, product->a, depth, all_f16);
}

static struct node *add_product(struct lowering *l, handler_function *handler,
                                const struct matrix_product *product,
                                const struct product_operands *operands, unsigned tile_products) {
    add_whole_warp_sync(l);
    struct node *node = add_node(l, handler, CODE_HMMA);
    node_widen(l, node, operands->in_count, operands->out_count);
    memcpy(node->ins, operands->ins, operands->in_count * sizeof(value_id));
    memcpy(node->outs, operands->outs, operands->out_count * sizeof(value_id));
    node->op.immediate = (uintptr_t)product;
    node->needs_lists = true;
    node->effect = EFFECT_WARP;
    node->repeats = max_u64(divide_up(operands->in_count + (l->guard != 0), MACHINE_OP_READS),
                            divide_up(operands->out_count, MACHINE_OP_WRITES));
    if (l->gpu->tensor_half_rate_f32 && product->d == ELEMENT_f32) tile_products *= 2;
    node->tile_products = divide_up(tile_products, node->repeats);
    return node;
}

static void count_products(struct node *node, const struct matrix_form *form, unsigned count) {
    node->op.flop_kind = FLOPS_tensor;
    node->op.flops = count * 2 * form->m * form->n * form->k / WARP_LANES;
}

static struct node *add_f64_product(struct lowering *l, const struct matrix_product *product,
                                    const struct product_operands *operands, unsigned tiles) {
    struct node *node = add_product(l, HANDLER(l, matrix_f64_product), product, operands,
                                    tiles * F64_TILE_PRODUCTS);
    bool is_for_data_centres =
        l->capability == AMPERE || l->capability == HOPPER || l->capability == BLACKWELL;
    if (is_for_data_centres) return node;
    node->code = CODE_DFMA;
    node->repeats = tiles * F64_TILE_FMAS;
    return node;
}

static void append_tiles(struct product_operands *operands, const struct fragment *fragment,
                         const value_id *words) {
    for (unsigned line = 0; line < fragment->line_tiles; line++)
        for (unsigned along = 0; along < fragment->along_tiles; along++)
            for (unsigned i = 0; i < fragment->tile_words; i++)
                operands->ins[operands->in_count++] =
                    words[fragment_tile_word(fragment, line, along) + i];
}

static unsigned take_selector(struct lowering *l, const struct ptx_operand **operands,
                              const struct matrix_product *product) {
    const struct ptx_operand *selector = take_operand(l, operands);
    unsigned lanes = product->row_tiles * product->depth_tiles / metadata_lane_tiles(product->a);
    unsigned choices = QUAD_LANES >> lowest_bit(lanes);
    if (selector->kind != PTX_INTEGER || selector->value >= choices)
        lower_fail(l, selector->location, ERROR_BAD_PTX,
                   "the sparsity selector must be a number below %u", choices);
    return selector->value;
}

// Fills in the product's size too.
static struct product_operands take_operands(struct lowering *l, const struct ptx_operand *list,
                                             const struct matrix_form *form,
                                             struct matrix_product *product) {
    struct matrix_form stored = *form;
    stored.k >>= product->sparse;
    struct fragment inputs[2] = {fragment_of(&stored, MATRIX_A, product->a),
                                 fragment_of(form, MATRIX_B, product->b)};
    struct fragment c = fragment_of(form, MATRIX_C, product->c);
    struct product_operands operands = {.out_count = fragment_of(form, MATRIX_C, product->d).words};
    take_result_fragment(l, &list, product->d, operands.out_count, operands.outs);
    value_id words[2][MAX_FRAGMENT_WORDS];
    for (unsigned i = 0; i < 2; i++)
        take_fragment(l, &list, inputs[i].element, inputs[i].words, words[i]);

    // The handlers take the lines of C for its rows.
    unsigned left = c.lines_are_columns, right = !left;
    product->a = inputs[left].element;
    product->b = inputs[right].element;
    product->row_tiles = c.line_tiles;
    product->column_tiles = c.along_tiles;
    product->depth_tiles = inputs[left].along_tiles;
    append_tiles(&operands, &inputs[left], words[left]);
    append_tiles(&operands, &inputs[right], words[right]);
    take_fragment(l, &list, product->c, c.words, &operands.ins[operands.in_count]);
    operands.in_count += c.words;
    if (product->sparse) {
        operands.ins[operands.in_count++] = take_value(l, &list, TYPE_b32).low;
        product->selector = take_selector(l, &list, product);
    }
    expect_no_more(l, list);
    return operands;
}

void build_matrix_product(struct lowering *l, const struct ptx_operand *operands) {
    struct matrix_form form = matrix_form_of(l);
    struct matrix_product *product = new_product(l, &form);
    bool takes_any_layout = form.is_wmma && element_bits(product->a) >= 8;
    if ((form.by_columns[0] && !takes_any_layout) || (product->c != product->d && !form.is_wmma))
        matrix_refuse(l);
    product->sparse = modified_by(l, "sp") || modified_by(l, "sp::ordered_metadata");
    struct product_operands taken = take_operands(l, operands, &form, product);
    unsigned tiles = product->row_tiles * product->column_tiles * product->depth_tiles;
    struct node *node;
    if (product->a == ELEMENT_f64) {
        node = add_f64_product(l, product, &taken, tiles);
    } else if (product->a == ELEMENT_b1) {
        node = add_product(l, HANDLER(l, matrix_bit_product), product, &taken, tiles);
    } else if (product->c == ELEMENT_s32) {
        node = add_product(l, HANDLER(l, matrix_integer_product), product, &taken, tiles);
    } else {
        // ptxas makes wmma on tf32 of two m16n8k4.
        bool is_halved = product->sparse || (form.is_wmma && product->a == ELEMENT_tf32);
        choose_arithmetic(l, product, form.k >> is_halved);
        node = add_product(l, HANDLER(l, matrix_float_product), product, &taken, tiles);
    }
    count_products(node, &form, 1);
}

void build_quad_pair_product(struct lowering *l, const struct ptx_operand *operands) {
    struct matrix_form form = matrix_form_of(l);
    struct matrix_product *product = new_product(l, &form);
    if (element_bits(product->c) > element_bits(product->d)) matrix_refuse(l);
    product->a_by_columns = form.by_columns[0];
    product->b_by_rows = !form.by_columns[1];
    choose_arithmetic(l, product, form.k);
    struct product_operands taken = {.out_count =
                                         QUAD_PAIR_LANE_SUMS * element_bits(product->d) / 32};
    take_result_fragment(l, &operands, product->d, taken.out_count, taken.outs);
    const unsigned counts[] = {QUAD_PAIR_INPUT_WORDS, QUAD_PAIR_INPUT_WORDS,
                               QUAD_PAIR_LANE_SUMS * element_bits(product->c) / 32};
    for (size_t i = 0; i < COUNT_OF(counts); taken.in_count += counts[i++])
        take_fragment(l, &operands, product->c, counts[i], &taken.ins[taken.in_count]);
    expect_no_more(l, operands);
    count_products(add_product(l, HANDLER(l, matrix_quad_pair_product), product, &taken,
                               QUAD_PAIR_TILE_PRODUCTS),
                   &form, QUAD_PAIRS);
}
