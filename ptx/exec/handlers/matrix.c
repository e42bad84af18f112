// Matrix products (PTX ISA 9.7.14) whose elements fit a float. Each lane works out the elements of
// D that it holds, so C and D are never shuffled: the factors are brought to the lanes.
#include "ptx/exec/handlers/matrix_dot.h"

// The stored depth of A. That of B is twice as much if A is sparse.
enum { MAX_DEPTH = 64, MAX_B_FACTORS = ACCUMULATOR_LANE_ELEMENTS * 2 * MAX_DEPTH };

ALWAYS_INLINE struct factor factor_of(uints packed, enum element element, unsigned part,
                                      bool is_float) {
    return is_float ? float_factor(packed, element, part) : integer_factor(packed, element, part);
}

// Gives each lane the whole of its row of A, for the rows in one vector of the tiles.
ALWAYS_INLINE void spread_rows(struct factor *row, const struct warp *warp, const uint32_t *tiles,
                               const struct matrix_product *product, unsigned vector,
                               bool is_float) {
    size_t parts = input_lane_elements(product->a);
    for (unsigned tile = 0; tile < product->depth_tiles; tile++, row += QUAD_LANES * parts)
        for (size_t part = 0; part < parts; part++) {
            struct factor own =
                factor_of(vectors_at(warp, tiles[tile])[vector], product->a, part, is_float);
            for (int place = 0; place < QUAD_LANES; place++) {
                struct factor *to = &row[place * parts + part];
                to->value = (floats)ints_spread((ints)own.value, place);
                if (is_float) to->exponent = ints_spread(own.exponent, place);
            }
        }
}

// Gives each lane its two columns of one tile of B. The second is `depth` factors on.
ALWAYS_INLINE void spread_columns(struct factor *columns, size_t depth, const uints *tile,
                                  enum element element, bool is_float) {
    size_t parts = input_lane_elements(element);
    for (size_t part = 0; part < parts; part++) {
        ints values[WORD_VECTORS], exponents[WORD_VECTORS];
        for (unsigned v = 0; v < WORD_VECTORS; v++) {
            struct factor own = factor_of(tile[v], element, part, is_float);
            values[v] = (ints)own.value;
            exponents[v] = own.exponent;
        }
#pragma GCC unroll 8
        for (int first = 0; first < ACCUMULATOR_LANE_ELEMENTS * QUAD_LANES; first++) {
            struct factor *to =
                &columns[first / QUAD_LANES * depth + first % QUAD_LANES * parts + part];
            to->value = (floats)ints_pick(values, first);
            if (is_float) to->exponent = ints_pick(exponents, first);
        }
    }
}

// The two-bit indices for one row of one tile of a sparse A.
static uint32_t row_metadata(const struct matrix_product *product, const uint32_t *metadata,
                             unsigned row, unsigned depth_tile) {
    unsigned per_lane = metadata_lane_tiles(product->a);
    unsigned tile = (product->selector * product->depth_tiles + depth_tile) * product->row_tiles +
                    row / TILE_LINES;
    return metadata[row % TILE_LINES * QUAD_LANES + tile / per_lane] >> tile % per_lane * 16;
}

// Where the stored element `k` of a tile's row lies in the whole row. Two indices place two units
// among four; a unit is two 4-bit elements, half a tf32, or any other element.
static unsigned whole_place(enum element element, uint32_t indices, unsigned k) {
    if (element == ELEMENT_tf32) return 2 * k + (indices >> 4 * k & 3) / 2;
    if (element_bits(element) == 4) return k / 4 * 8 + 2 * (indices >> k / 2 * 2 & 3) + k % 2;
    return k / 2 * 4 + (indices >> 2 * k & 3);
}

static void copy_quad(void *to, const void *from, size_t quad) {
    size_t bytes = QUAD_LANES * sizeof(uint32_t);
    memcpy((char *)to + quad * bytes, (const char *)from + quad * bytes, bytes);
}

// Leaves each lane the elements of its two columns that its row of a sparse A has stored.
static void select_columns(struct factor *selected, const struct factor *columns,
                           const struct matrix_product *product, const uint32_t *metadata,
                           unsigned first_row) {
    size_t tile_depth = (size_t)QUAD_LANES * input_lane_elements(product->a),
           depth = product->depth_tiles * tile_depth;
    for (unsigned quad = 0; quad < VECTOR_QUADS; quad++)
        for (size_t tile = 0; tile < product->depth_tiles; tile++) {
            uint32_t indices = row_metadata(product, metadata, first_row + quad, tile);
            for (unsigned k = 0; k < tile_depth; k++)
                for (size_t column = 0; column < ACCUMULATOR_LANE_ELEMENTS; column++) {
                    size_t start = column * depth + tile * tile_depth;
                    const struct factor *from =
                        &columns[2 * start + whole_place(product->a, indices, k)];
                    copy_quad(&selected[start + k].value, &from->value, quad);
                    copy_quad(&selected[start + k].exponent, &from->exponent, quad);
                }
        }
}

// Different sums take turns, so that the host can overlap their steps.
ALWAYS_INLINE void add_groups(floats *sums, unsigned sum_count, const struct factor *row,
                              const struct factor *columns, size_t depth,
                              struct tensor_arithmetic arithmetic, unsigned group) {
    for (size_t k = 0; k < depth; k += group)
        for (size_t i = 0; i < sum_count; i++)
            sums[i] = add_group(&arithmetic, group, &row[k], &columns[i * depth + k], sums[i]);
}

// Adds to each sum the product of the row and a column.
static void add_float_products(floats *sums, unsigned sum_count, const struct factor *row,
                               const struct factor *columns, size_t depth,
                               const struct tensor_arithmetic *arithmetic) {
    switch (arithmetic->group_products) {
    case 4: add_groups(sums, sum_count, row, columns, depth, *arithmetic, 4); break;
    case 8: add_groups(sums, sum_count, row, columns, depth, *arithmetic, 8); break;
    default: add_groups(sums, sum_count, row, columns, depth, *arithmetic, MAX_GROUP_PRODUCTS);
    }
}

// The number, among a lane's elements of C, of the one in its column `column` of a row of tiles.
ALWAYS_INLINE unsigned sum_number(const struct matrix_product *product, unsigned row_tile,
                                  unsigned column) {
    return (column / 2 * product->row_tiles + row_tile) * 2 + column % 2;
}

ALWAYS_INLINE void multiply(struct warp *warp, const struct op *op, bool is_float) {
    const struct matrix_product product = *matrix_product_of(op);
    size_t tile_depth = (size_t)QUAD_LANES * input_lane_elements(product.a),
           depth = product.depth_tiles * tile_depth, b_depth = depth << product.sparse;
    unsigned column_count = ACCUMULATOR_LANE_ELEMENTS * product.column_tiles;
    const uint32_t *a = op->lists->ins, *next = a + (size_t)product.row_tiles * product.depth_tiles;
    struct factor row[MAX_DEPTH], columns[MAX_B_FACTORS], selected[MAX_B_FACTORS / 2];
    for (size_t column = 0; column < column_count; column += ACCUMULATOR_LANE_ELEMENTS)
        for (size_t k = 0; k < b_depth; k += tile_depth)
            spread_columns(&columns[column * b_depth + k], b_depth, vectors_at(warp, *next++),
                           product.b, is_float);
    floats sums[MAX_LANE_SUMS][WORD_VECTORS];
    read_accumulator(sums, product.row_tiles * column_count, warp, next, product.c);

    const struct factor *used = product.sparse ? selected : columns;
    for (unsigned tile = 0; tile < product.row_tiles; tile++, a += product.depth_tiles)
        for (unsigned v = 0; v < WORD_VECTORS; v++) {
            spread_rows(row, warp, a, &product, v, is_float);
            if (product.sparse)
                select_columns(selected, columns, &product,
                               word_at(warp, op->lists->ins[op->lists->in_count - 1]),
                               tile * TILE_LINES + v * VECTOR_QUADS);
            floats part[MAX_LANE_SUMS];
            for (unsigned i = 0; i < column_count; i++)
                part[i] = sums[sum_number(&product, tile, i)][v];
            if (is_float)
                add_float_products(part, column_count, row, used, depth, &product.arithmetic);
            for (unsigned i = 0; i < column_count; i++)
                sums[sum_number(&product, tile, i)][v] =
                    is_float
                        ? part[i]
                        : (floats)add_integer_products(depth, row, &used[i * depth], (ints)part[i],
                                                       op->mode.flags & FLAG_satfinite);
        }
    write_accumulator(warp, op, sums, product.d);
}

WARP_HANDLER(matrix_float_product) { multiply(warp, op, true); }
WARP_HANDLER(matrix_integer_product) { multiply(warp, op, false); }
