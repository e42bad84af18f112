// mma.m8n8k4 on f16 (PTX ISA 9.7.14.5.1), which is four products. Each belongs to a pair of quads,
// 16 lanes apart, and its 8 lanes have a line each.
#include "ptx/exec/handlers/matrix_dot.h"

enum { DEPTH = 4, UPPER_QUAD = WARP_LANES / 2 };

// The lane that has line `line` of the product in which `lane` takes part.
ALWAYS_INLINE uint32_t lane_of_line(uint32_t lane, uint32_t line) {
    return (lane & (UPPER_QUAD - QUAD_LANES)) + line % QUAD_LANES + line / QUAD_LANES * UPPER_QUAD;
}

// Where a lane's element `i` of C or D lies.
ALWAYS_INLINE uint32_t row_of(uint32_t lane, uint32_t i, enum element element) {
    uint32_t in_quad = element == ELEMENT_f16 ? lane % QUAD_LANES : (lane & 1) + (i & 2);
    return lane / UPPER_QUAD * QUAD_LANES + in_quad;
}

ALWAYS_INLINE uint32_t column_of(uint32_t lane, uint32_t i, enum element element) {
    return element == ELEMENT_f16 ? i : (i & 5) + (lane & 2);
}

// Gives each lane its row of A or its column of B. `across` says that it holds the other.
static void read_lines(uint32_t lines[QUAD_PAIR_INPUT_WORDS][WARP_LANES], const struct warp *warp,
                       const uint32_t *places, bool across) {
    for (unsigned word = 0; word < QUAD_PAIR_INPUT_WORDS; word++) {
        if (!across) {
            memcpy(lines[word], word_at(warp, places[word]), WORD_BYTES);
            continue;
        }
        EACH_LANE (lane) {
            unsigned place = lane % QUAD_LANES, shift = place % 2 * 16;
            const uint32_t *pair = &word_at(warp, places[place / 2])[lane - place + 2 * word];
            lines[word][lane] = (pair[0] >> shift & 0xffff) | pair[1] >> shift << 16;
        }
    }
}

ALWAYS_INLINE void fetch_factors(struct factor factors[WORD_VECTORS][DEPTH],
                                 uint32_t lines[QUAD_PAIR_INPUT_WORDS][WARP_LANES],
                                 const uint32_t *from_lanes) {
    for (unsigned word = 0; word < QUAD_PAIR_INPUT_WORDS; word++) {
        LANES(packed);
        lanes_look_up(packed, lines[word], from_lanes);
        for (unsigned v = 0; v < WORD_VECTORS; v++)
            for (unsigned part = 0; part < 2; part++)
                factors[v][2 * word + part] = float_factor(((uints *)packed)[v], ELEMENT_f16, part);
    }
}

// An f16 C has another layout than an f32 D.
static void rearrange_for_f32(floats sums[QUAD_PAIR_LANE_SUMS][WORD_VECTORS]) {
    float by_rows[QUAD_PAIR_LANE_SUMS][WARP_LANES], moved[QUAD_PAIR_LANE_SUMS][WARP_LANES];
    memcpy(by_rows, sums, sizeof by_rows);
    for (unsigned i = 0; i < QUAD_PAIR_LANE_SUMS; i++)
        EACH_LANE (lane)
            moved[i][lane] = by_rows[column_of(lane, i, ELEMENT_f32)]
                                    [lane_of_line(lane, row_of(lane, i, ELEMENT_f32))];
    memcpy(sums, moved, sizeof moved);
}

WARP_HANDLER(matrix_quad_pair_product) {
    const struct matrix_product *product = matrix_product_of(op);
    const uint32_t *a = op->lists->ins, *b = a + QUAD_PAIR_INPUT_WORDS,
                   *c = b + QUAD_PAIR_INPUT_WORDS;
    uint32_t rows[QUAD_PAIR_INPUT_WORDS][WARP_LANES], columns[QUAD_PAIR_INPUT_WORDS][WARP_LANES];
    read_lines(rows, warp, a, product->a_by_columns);
    read_lines(columns, warp, b, product->b_by_rows);
    floats sums[QUAD_PAIR_LANE_SUMS][WORD_VECTORS];
    read_accumulator(sums, QUAD_PAIR_LANE_SUMS, warp, c, product->c);
    if (product->c != product->d) rearrange_for_f32(sums);
    for (unsigned i = 0; i < QUAD_PAIR_LANE_SUMS; i++) {
        LANES(row_lanes);
        LANES(column_lanes);
        EACH_LANE (lane) {
            row_lanes[lane] = lane_of_line(lane, row_of(lane, i, product->d));
            column_lanes[lane] = lane_of_line(lane, column_of(lane, i, product->d));
        }
        struct factor row[WORD_VECTORS][DEPTH], column[WORD_VECTORS][DEPTH];
        fetch_factors(row, rows, row_lanes);
        fetch_factors(column, columns, column_lanes);
        for (unsigned v = 0; v < WORD_VECTORS; v++)
            sums[i][v] = add_group(&product->arithmetic, DEPTH, row[v], column[v], sums[i][v]);
    }
    write_accumulator(warp, op, sums, product->d);
}
