// wmma (PTX ISA 9.7.14.4), on fragments laid out as struct matrix_shape describes.
#include "ptx/exec/handlers/lanes.h"

enum { DEPTH = 16, TILE = 8, MAX_SIDE = 32, ACCUMULATOR_TILES = 4 };

// The operands are the matrix's address, its stride, and the row and column of the tile.
// `immediate` says that memory holds the fragment's columns as its rows.
HANDLER(matrix_address) {
    uint32_t bytes = op->bytes, transposed = -(uint32_t)op->immediate;
    LANES(low);
    LANES(high);
    EACH_LANE (lane) {
        uint32_t row = in_word(warp, op, 4)[lane] + lane / 4,
                 column = in_word(warp, op, 6)[lane] + lane % 4 * 2;
        uint32_t swap = (row ^ column) & transposed;
        uint64_t address = in_wide(warp, op, 0, lane) +
                           (uint64_t)((row ^ swap) * bytes) * in_word(warp, op, 2)[lane] +
                           (uint32_t)((column ^ swap) * bytes);
        low[lane] = address;
        high[lane] = address >> 32;
    }
    out_word(warp, op, 0, low, lanes);
    out_word(warp, op, 1, high, lanes);
    return true;
}

INLINE float f32_from_f16(uint32_t bits) {
    uint32_t moved = (bits & 0x8000) << 16 | (bits & 0x7fff) << 13;
    float finite = f32_from_bits(moved) * 0x1p112F; // the difference in bias
    return (bits & 0x7c00) == 0x7c00 ? f32_from_bits(moved | 0x7f800000) : finite;
}

typedef float matrix[MAX_SIDE][MAX_SIDE];

// Reads a fragment of `rows` by `columns` into a matrix, or into its transpose.
static void read_fragment(matrix to, const struct warp *warp, const uint32_t *places,
                          enum type type, unsigned rows, unsigned columns, bool transposes) {
    for (size_t tile = 0; tile < rows * columns / (TILE * TILE); tile++) {
        float values[2 * WARP_LANES];
        if (type == TYPE_f32) {
            const uint32_t *first = word_at(warp, places[2 * tile]),
                           *second = word_at(warp, places[2 * tile + 1]);
            EACH_LANE (lane) {
                values[2 * (size_t)lane] = f32_from_bits(first[lane]);
                values[2 * (size_t)lane + 1] = f32_from_bits(second[lane]);
            }
        } else {
            uint16_t halves[2 * WARP_LANES];
            memcpy(halves, word_at(warp, places[tile]), WORD_BYTES);
            for (unsigned i = 0; i < COUNT_OF(halves); i++) values[i] = f32_from_f16(halves[i]);
        }
        size_t top = tile % (rows / TILE) * TILE, left = tile / (rows / TILE) * TILE;
        for (size_t row = 0; row < TILE; row++) {
            if (!transposes)
                memcpy(&to[top + row][left], &values[row * TILE], TILE * sizeof(float));
            for (size_t column = 0; column < TILE && transposes; column++)
                to[left + column][top + row] = values[row * TILE + column];
        }
    }
}

static void write_fragment(struct warp *warp, const struct op *op, matrix from, unsigned rows) {
    for (size_t tile = 0; tile < ACCUMULATOR_TILES; tile++) {
        size_t top = tile % (rows / TILE) * TILE, left = tile / (rows / TILE) * TILE;
        EACH_LANE (lane) {
            const float *pair = &from[top + lane / 4][left + (size_t)lane % 4 * 2];
            if (op->mode.type == TYPE_f32) {
                word_at(warp, op->lists->outs[2 * tile])[lane] = bits_from_f32(pair[0]);
                word_at(warp, op->lists->outs[2 * tile + 1])[lane] = bits_from_f32(pair[1]);
            } else {
                word_at(warp, op->lists->outs[tile])[lane] =
                    float_encode(TYPE_f16, pair[1], ROUND_NEAREST) << 16 |
                    float_encode(TYPE_f16, pair[0], ROUND_NEAREST);
            }
        }
    }
}

// Products are exact in single precision. The manual leaves the order and rounding of the sum open.
HANDLER(matrix_product) {
    if (lanes != ALL_LANES)
        return warp_fault(warp, op, lowest_bit(lanes), ERROR_ILLEGAL_INSTRUCTION,
                          "wmma needs the whole warp, but only lanes 0x%08x reached it", lanes);
    struct matrix_shape shape;
    memcpy(&shape, &op->immediate, sizeof shape);
    unsigned m = shape.m, n = shape.n;
    const uint32_t *a_places = op->lists->ins, *b_places = a_places + m * DEPTH / (TILE * TILE);
    _Alignas(64) matrix a, b, sum;
    read_fragment(a, warp, a_places, TYPE_f16, shape.a_by_columns ? DEPTH : m,
                  shape.a_by_columns ? m : DEPTH, shape.a_by_columns);
    read_fragment(b, warp, b_places, TYPE_f16, shape.b_by_columns ? n : DEPTH,
                  shape.b_by_columns ? DEPTH : n, shape.b_by_columns);
    read_fragment(sum, warp, b_places + n * DEPTH / (TILE * TILE), op->mode.source_type, m, n,
                  false);
    for (unsigned row = 0; row < m; row++)
        for (unsigned left = 0; left < n; left += TILE)
            for (unsigned k = 0; k < DEPTH; k++)
                for (size_t column = 0; column < TILE; column++)
                    sum[row][left + column] += a[row][k] * b[k][left + column];
    write_fragment(warp, op, sum, m);
    return true;
}
