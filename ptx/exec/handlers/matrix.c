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

// Tiles go down the rows first.
static void next_tile(size_t *top, size_t *left, unsigned rows) {
    *top += TILE;
    if (*top < rows) return;
    *top = 0;
    *left += TILE;
}

// The lanes' pairs of elements, in order, are the tile's rows.
static void read_tile(float values[TILE * TILE], const struct warp *warp, const uint32_t *places,
                      enum type type) {
    if (type == TYPE_f32) {
        const uint32_t *first = word_at(warp, places[0]), *second = word_at(warp, places[1]);
        EACH_LANE (lane) {
            values[2 * (size_t)lane] = f32_from_bits(first[lane]);
            values[2 * (size_t)lane + 1] = f32_from_bits(second[lane]);
        }
        return;
    }
    uint16_t halves[TILE * TILE];
    memcpy(halves, word_at(warp, places[0]), WORD_BYTES);
    for (unsigned i = 0; i < COUNT_OF(halves); i++) values[i] = f32_from_f16(halves[i]);
}

// Reads a fragment into a matrix of `rows` by `columns`. Gives the places that follow its own.
static const uint32_t *read_fragment(matrix to, const struct warp *warp, const uint32_t *places,
                                     enum type type, unsigned rows, unsigned columns,
                                     bool by_columns) {
    for (size_t top = 0, left = 0; left < (by_columns ? rows : columns);
         next_tile(&top, &left, by_columns ? columns : rows)) {
        float values[TILE * TILE];
        read_tile(values, warp, places, type);
        places += type_bits(type) / 16;
        for (size_t row = 0; row < TILE; row++) {
            if (!by_columns)
                memcpy(&to[top + row][left], &values[row * TILE], TILE * sizeof(float));
            for (size_t column = 0; column < TILE && by_columns; column++)
                to[left + column][top + row] = values[row * TILE + column];
        }
    }
    return places;
}

static void write_fragment(struct warp *warp, const struct op *op, matrix from, unsigned rows) {
    const uint32_t *places = op->lists->outs;
    for (size_t tile = 0, top = 0, left = 0; tile < ACCUMULATOR_TILES;
         tile++, next_tile(&top, &left, rows)) {
        float values[TILE * TILE];
        for (size_t row = 0; row < TILE; row++)
            memcpy(&values[row * TILE], &from[top + row][left], TILE * sizeof(float));
        if (op->mode.type == TYPE_f32) {
            uint32_t *first = word_at(warp, *places++), *second = word_at(warp, *places++);
            EACH_LANE (lane) {
                first[lane] = bits_from_f32(values[2 * (size_t)lane]);
                second[lane] = bits_from_f32(values[2 * (size_t)lane + 1]);
            }
            continue;
        }
        uint16_t halves[TILE * TILE];
        for (unsigned i = 0; i < COUNT_OF(halves); i++)
            halves[i] = float_encode(TYPE_f16, values[i], ROUND_NEAREST);
        memcpy(word_at(warp, *places++), halves, WORD_BYTES);
    }
}

// Products are exact in single precision. The manual leaves the order and rounding of the sum open.
HANDLER(matrix_product) {
    if (lanes != ALL_LANES)
        return warp_fault(warp, op, lowest_bit(lanes), ERROR_ILLEGAL_INSTRUCTION,
                          "wmma needs the whole warp, but only lanes 0x%08x reached it", lanes);
    struct matrix_shape shape;
    memcpy(&shape, &op->immediate, sizeof shape);
    _Alignas(64) matrix a, b, sum;
    const uint32_t *places = op->lists->ins;
    places = read_fragment(a, warp, places, TYPE_f16, shape.m, DEPTH, shape.a_by_columns);
    places = read_fragment(b, warp, places, TYPE_f16, DEPTH, shape.n, shape.b_by_columns);
    read_fragment(sum, warp, places, op->mode.source_type, shape.m, shape.n, false);
    for (size_t row = 0; row < shape.m; row++)
        for (size_t left = 0; left < shape.n; left += TILE) {
            float part[TILE];
            memcpy(part, &sum[row][left], sizeof part);
            for (size_t k = 0; k < DEPTH; k++)
                for (size_t column = 0; column < TILE; column++)
                    // NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): read above
                    part[column] += a[row][k] * b[k][left + column];
            memcpy(&sum[row][left], part, sizeof part);
        }
    write_fragment(warp, op, sum, shape.m);
    return true;
}
