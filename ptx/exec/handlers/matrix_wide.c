// Matrix products that a float cannot hold: those of f64, and those of single bits.
#include "ptx/exec/handlers/formats.h"
#include "ptx/exec/handlers/matrix_vectors.h"

// These products have one column of tiles.
enum { MAX_ROW_TILES = 2, F64_WORDS = 2 };

ALWAYS_INLINE void join_f64(double *to, const void *low_words, const void *high_words) {
    const uint32_t *low = low_words, *high = high_words;
    EACH_LANE (lane) to[lane] = f64_from_bits((uint64_t)high[lane] << 32 | low[lane]);
}

ALWAYS_INLINE void split_f64(uint32_t *low, uint32_t *high, const double *from) {
    EACH_LANE (lane) low[lane] = bits_from_f64(from[lane]);
    EACH_LANE (lane) high[lane] = bits_from_f64(from[lane]) >> 32;
}

// Gives each lane element `k` of its row of a tile of A.
ALWAYS_INLINE void spread_row(double *to, const struct warp *warp, const uint32_t *tile, int k) {
    ints halves[F64_WORDS][WORD_VECTORS];
    for (unsigned word = 0; word < F64_WORDS; word++)
        for (unsigned v = 0; v < WORD_VECTORS; v++)
            halves[word][v] = ints_spread((ints)vectors_at(warp, tile[word])[v], k);
    join_f64(to, halves[0], halves[1]);
}

// Gives each lane element `k` of one of its two columns of a tile of B.
ALWAYS_INLINE void spread_column(double *to, const struct warp *warp, const uint32_t *tile,
                                 int column, int k) {
    ints halves[F64_WORDS][WORD_VECTORS];
    for (unsigned word = 0; word < F64_WORDS; word++)
        for (unsigned v = 0; v < WORD_VECTORS; v++)
            halves[word][v] =
                ints_pick((const ints *)vectors_at(warp, tile[word]), column * QUAD_LANES + k);
    join_f64(to, halves[0], halves[1]);
}

NEVER_INLINE void add_directed(double *sums, const double *a, const double *b,
                               enum rounding rounding) {
    set_rounding(rounding);
    EACH_LANE (lane) sums[lane] = fma(a[lane], b[lane], sums[lane]);
    set_rounding(ROUND_NEAREST);
}

// Products are added in order, each by a fused multiply-add.
ALWAYS_INLINE void add_f64_tiles(double sums[ACCUMULATOR_LANE_ELEMENTS][WARP_LANES],
                                 const struct warp *warp, const uint32_t *a, const uint32_t *b,
                                 enum rounding rounding) {
    for (int k = 0; k < QUAD_LANES; k++) {
        double row[WARP_LANES], column[WARP_LANES];
        spread_row(row, warp, a, k);
        for (int i = 0; i < ACCUMULATOR_LANE_ELEMENTS; i++) {
            spread_column(column, warp, b, i, k);
            if (LIKELY(rounding == ROUND_NEAREST))
                EACH_LANE (lane) sums[i][lane] = fma(row[lane], column[lane], sums[i][lane]);
            else
                add_directed(sums[i], row, column, rounding);
        }
    }
}

WARP_HANDLER(matrix_f64_product) {
    const struct matrix_product *product = matrix_product_of(op);
    size_t line_words = (size_t)product->depth_tiles * F64_WORDS;
    const uint32_t *a = op->lists->ins, *b = a + product->row_tiles * line_words,
                   *c = b + line_words, *d = op->lists->outs;
    double sums[MAX_ROW_TILES][ACCUMULATOR_LANE_ELEMENTS][WARP_LANES];
    for (unsigned tile = 0; tile < product->row_tiles; tile++, a += line_words) {
        for (unsigned i = 0; i < ACCUMULATOR_LANE_ELEMENTS; i++, c += F64_WORDS)
            join_f64(sums[tile][i], word_at(warp, c[0]), word_at(warp, c[1]));
        for (size_t word = 0; word < line_words; word += F64_WORDS)
            add_f64_tiles(sums[tile], warp, a + word, b + word, op->mode.rounding);
    }
    for (unsigned tile = 0; tile < product->row_tiles; tile++)
        for (unsigned i = 0; i < ACCUMULATOR_LANE_ELEMENTS; i++, d += F64_WORDS)
            split_f64(word_at(warp, d[0]), word_at(warp, d[1]), sums[tile][i]);
}

static uint32_t count_line(const uint32_t *row, const uint32_t *column, enum variant logic) {
    uint32_t count = 0;
    for (unsigned i = 0; i < QUAD_LANES; i++)
        count += count_bits(logic == VARIANT_xor ? row[i] ^ column[i] : row[i] & column[i]);
    return count;
}

WARP_HANDLER(matrix_bit_product) {
    const struct matrix_product *product = matrix_product_of(op);
    size_t depth_tiles = product->depth_tiles, count = op->lists->out_count;
    const uint32_t *a = op->lists->ins, *b = a + product->row_tiles * depth_tiles,
                   *c = b + depth_tiles;
    uint32_t sums[MAX_ROW_TILES * ACCUMULATOR_LANE_ELEMENTS][WARP_LANES];
    for (size_t i = 0; i < count; i++) {
        memcpy(sums[i], word_at(warp, c[i]), WORD_BYTES);
        for (size_t tile = 0; tile < depth_tiles; tile++) {
            const uint32_t *rows = word_at(warp, a[i / 2 * depth_tiles + tile]),
                           *columns = word_at(warp, b[tile]);
            EACH_LANE (lane) {
                size_t place = lane % QUAD_LANES, column = 2 * place + i % 2;
                sums[i][lane] +=
                    count_line(&rows[lane - place], &columns[column * QUAD_LANES], op->mode.logic);
            }
        }
    }
    for (size_t i = 0; i < count; i++)
        memcpy(word_at(warp, op->lists->outs[i]), sums[i], WORD_BYTES);
}
