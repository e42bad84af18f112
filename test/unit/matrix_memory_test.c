// wmma from memory to memory, and ldmatrix, stmatrix and movmatrix.
#include "test/unit/matrix_support.h"

enum { MATRIX_BYTES = 2 * KB };

static struct warp_data warp;

// A matrix in the warp's memory.
struct stored {
    const char *name, *type;
    unsigned number, rows, columns;
    bool by_columns, padded;
};

static unsigned stride_of(const struct stored *matrix) {
    unsigned length = matrix->by_columns ? matrix->rows : matrix->columns;
    return length + (matrix->padded ? 128 / bits_of(matrix->type) : 0);
}

static size_t first_bit(const struct stored *matrix, unsigned row, unsigned column) {
    size_t index =
        matrix->by_columns ? column * stride_of(matrix) + row : row * stride_of(matrix) + column;
    return 8 * (size_t)matrix->number * MATRIX_BYTES + index * bits_of(matrix->type);
}

static double element_at(const struct stored *matrix, unsigned row, unsigned column) {
    size_t at = first_bit(matrix, row, column);
    uint64_t bits;
    memcpy(&bits, &warp.memory[at / 8], sizeof bits);
    return decode_element(matrix->type, bits >> at % 8 & low_bits(bits_of(matrix->type)));
}

static void randomise(const struct stored *matrix) {
    memset(&warp.memory[(size_t)matrix->number * MATRIX_BYTES], 0, MATRIX_BYTES);
    for (unsigned i = 0; i < matrix->rows * matrix->columns; i++) {
        size_t at = first_bit(matrix, i / matrix->columns, i % matrix->columns);
        uint64_t bits = encode_element(matrix->type, random_element(matrix->type)) << at % 8;
        for (at /= 8; bits; bits >>= 8) warp.memory[at++] |= (uint8_t)bits;
    }
}

static const char *fragment_text(const struct stored *matrix) {
    static const unsigned WORDS[] = {WORD_A, WORD_B, WORD_C, WORD_D};
    bool is_f16_input = matrix->number < 2 && strcmp(matrix->type, "f16") == 0;
    return vector_of(WORDS[matrix->number], is_f16_input ? 16 : matrix->rows * matrix->columns / 32,
                     bits_of(matrix->type));
}

// Loads A, B or C, or stores D.
static const char *access_text(const struct stored *matrix, const char *shape, const char *space) {
    const char *address = text_of("[%%%s+%u]", *space ? "memory" : "generic",
                                  matrix->number * MATRIX_BYTES),
               *fragment = fragment_text(matrix);
    bool stores = *matrix->name == 'd';
    return text_of("wmma.%s.%s.sync.aligned.%s.%s%s.%s %s, %s%s;\n", stores ? "store" : "load",
                   matrix->name, matrix->by_columns ? "col" : "row", shape, space, matrix->type,
                   stores ? address : fragment, stores ? fragment : address,
                   matrix->padded ? text_of(", %u", stride_of(matrix)) : "");
}

static const struct form {
    unsigned m, n, k;
    const char *input, *c, *d, *more;
} FORMS[] = {
#define EACH_SHAPE(...) \
    {16, 16, 16, __VA_ARGS__}, {32, 8, 16, __VA_ARGS__}, { 8, 32, 16, __VA_ARGS__ }
    EACH_SHAPE("f16", "f16", "f16", ""),          EACH_SHAPE("f16", "f32", "f32", ""),
    EACH_SHAPE("f16", "f16", "f32", ""),          EACH_SHAPE("f16", "f32", "f16", ""),
    EACH_SHAPE("bf16", "f32", "f32", ""),         EACH_SHAPE("s8", "s32", "s32", ""),
    EACH_SHAPE("u8", "s32", "s32", ".satfinite"), {16, 16, 8, "tf32", "f32", "f32", ""},
    {8, 8, 4, "f64", "f64", "f64", ".rp"},        {8, 8, 32, "s4", "s32", "s32", ".satfinite"},
    {8, 8, 32, "u4", "s32", "s32", ""},           {8, 8, 128, "b1", "s32", "s32", ".and.popc"},
};

static const char *product_text(const struct form *form, const struct stored matrices[4],
                                const char *space) {
    const char *shape = text_of("m%un%uk%u", form->m, form->n, form->k);
    const char *inputs =
        strcmp(form->input, "f16") == 0 ? "" : text_of(".%s.%s", form->input, form->input);
    return text_of("%s%s%swmma.mma.sync.aligned.%s.%s.%s.%s%s.%s%s %s, %s, %s, %s;\n%s",
                   access_text(&matrices[0], shape, space), access_text(&matrices[1], shape, space),
                   access_text(&matrices[2], shape, space), matrices[0].by_columns ? "col" : "row",
                   matrices[1].by_columns ? "col" : "row", shape, form->d, inputs, form->c,
                   form->more, fragment_text(&matrices[3]), fragment_text(&matrices[0]),
                   fragment_text(&matrices[1]), fragment_text(&matrices[2]),
                   access_text(&matrices[3], shape, space));
}

// Four variants cover each layout of each matrix, both kinds of stride and each state space.
START_TEST(wmma_multiplies_matrices_in_memory) {
    static const char *const SPACES[] = {".global", ".shared", "", ""};
    const struct form *form = &FORMS[_i];
    bool has_one_layout = bits_of(form->input) < 8;
    for (unsigned variant = 0; variant < 4; variant++) {
        bool odd = variant % 2, late = variant / 2;
        const struct stored matrices[] = {
            {"a", form->input, 0, form->m, form->k, odd && !has_one_layout, late},
            {"b", form->input, 1, form->k, form->n, late || has_one_layout, odd},
            {"c", form->c, 2, form->m, form->n, late, odd},
            {"d", form->d, 3, form->m, form->n, odd, !late},
        };
        for (size_t i = 0; i < COUNT_OF(matrices); i++) randomise(&matrices[i]);
        const char *ptx = product_text(form, matrices, SPACES[variant]);
        run_on_warps((struct warp_setting){.simd = (variant + _i) % SIMD_COUNT,
                                           .timed = (_i + late) % 2,
                                           .shared = odd},
                     ptx, &warp, 1);
        for (unsigned at = 0; at < form->m * form->n; at++) {
            unsigned row = at / form->n, column = at % form->n;
            double want = element_at(&matrices[2], row, column);
            for (unsigned k = 0; k < form->k; k++)
                want += element_at(&matrices[0], row, k) * element_at(&matrices[1], k, column);
            if (element_at(&matrices[3], row, column) != want)
                ck_abort_msg("%sd[%u][%u] is not %g", ptx, row, column, want);
        }
    }
}
END_TEST

// Where lane 0's registers come from in the code that ptxas makes for sm_80. Another lane's are
// lane / 4 rows and lane % 4 * 2 columns on, or with `swapped` as many columns and rows.
static const struct {
    const char *shape;
    struct stored matrix;
    bool swapped;
    uint8_t places[8][2];
} REAL_LAYOUTS[] = {
    // clang-format off
    {"m16n16k16", {"c", "f32", 2, 16, 16, false, true}, false, {{0, 0}, {0, 1}, {8, 0}, {8, 1}, {0, 8}, {0, 9}, {8, 8}, {8, 9}}},
    {"m16n16k16", {"c", "f16", 2, 16, 16, true, true}, false, {{0, 0}, {8, 0}, {0, 8}, {8, 8}}},
    {"m32n8k16", {"c", "s32", 2, 32, 8, false, true}, false, {{0, 0}, {0, 1}, {8, 0}, {8, 1}, {16, 0}, {16, 1}, {24, 0}, {24, 1}}},
    {"m8n32k16", {"c", "f32", 2, 8, 32, false, true}, true, {{0, 0}, {1, 0}, {0, 8}, {1, 8}, {0, 16}, {1, 16}, {0, 24}, {1, 24}}},
    {"m16n16k16", {"a", "f16", 0, 16, 16, true, true}, false, {{0, 0}, {8, 0}, {0, 8}, {8, 8}, {0, 0}, {8, 0}, {0, 8}, {8, 8}}},
    {"m16n16k16", {"b", "f16", 1, 16, 16, false, true}, true, {{0, 0}, {8, 0}, {0, 8}, {8, 8}, {0, 0}, {8, 0}, {0, 8}, {8, 8}}},
    {"m8n32k16", {"a", "f16", 0, 8, 16, false, true}, false, {{0, 0}, {0, 8}, {0, 0}, {0, 8}, {0, 0}, {0, 8}, {0, 0}, {0, 8}}},
    {"m32n8k16", {"a", "bf16", 0, 32, 16, false, true}, false, {{0, 0}, {8, 0}, {0, 8}, {8, 8}, {16, 0}, {24, 0}, {16, 8}, {24, 8}}},
    {"m8n32k16", {"b", "f16", 1, 16, 32, true, true}, true, {{0, 0}, {0, 8}, {8, 0}, {8, 8}, {0, 16}, {0, 24}, {8, 16}, {8, 24}}},
    // clang-format on
};

START_TEST(wmma_fragments_are_laid_out_as_on_a_gpu) {
    const struct stored *matrix = &REAL_LAYOUTS[_i].matrix;
    unsigned bits = bits_of(matrix->type),
             first = (unsigned[]){WORD_A, WORD_B, WORD_C}[matrix->number];
    bool swapped = REAL_LAYOUTS[_i].swapped;
    randomise(matrix);
    run_on_warps((struct warp_setting){0}, access_text(matrix, REAL_LAYOUTS[_i].shape, ""), &warp,
                 1);
    for (unsigned i = 0; i < (matrix->number == 2 && bits == 16 ? 4 : 8); i++)
        for (unsigned lane = 0; lane < WARP_LANES; lane++) {
            const uint8_t *place = REAL_LAYOUTS[_i].places[i];
            unsigned quad = lane / 4, pair = lane % 4 * 2;
            ck_assert_double_eq(
                decode_element(matrix->type, get_element(&warp, first + i, lane, 0, bits)),
                element_at(matrix, place[0] + (swapped ? pair : quad),
                           place[1] + (swapped ? quad : pair)));
        }
}
END_TEST

START_TEST(satfinite_limits_a_floating_point_result) {
    run_on_warps((struct warp_setting){0},
                 "mov.b32 %r0, 0; mov.b32 %r1, 0x7fff7c00; mov.b32 %r2, 0x3c00fc00;"
                 "wmma.mma.sync.row.row.m16n16k16.f16.f16.satfinite {%r32, %r33, %r34, %r35},"
                 "{0, 0, 0, 0, 0, 0, 0, 0}, {0, 0, 0, 0, 0, 0, 0, 0}, {%r1, %r2, %r0, %r0};",
                 &warp, 1);
    ck_assert_uint_eq(warp.words[WORD_D][9], 0x00007bff);
    ck_assert_uint_eq(warp.words[WORD_D + 1][9], 0x3c00fbff);
}
END_TEST

START_TEST(a_fragment_may_overwrite_its_stride) {
    struct stored matrix = {"c", "s32", 0, 8, 8, true, true};
    randomise(&matrix);
    run_on_warps(
        (struct warp_setting){0},
        "mov.u32 %r0, 12; wmma.load.c.sync.aligned.col.m8n8k32.s32 {%r0, %r1}, [%memory], %r0;",
        &warp, 1);
    ck_assert_double_eq((int32_t)warp.words[1][6], element_at(&matrix, 1, 5));
}
END_TEST

START_TEST(a_fragment_outside_shared_memory_faults) {
    static const char *const ACCESSES[][2] = {
        {"wmma.load.c.sync.aligned.row.m8n8k32.shared.s32 {%r0, %r1}, [%memory], 4096;", "illegal"},
        {"ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%memory+8192];", "illegal"},
        {"stmatrix.sync.aligned.m8n8.x1.trans.shared.b16 [%memory+2], {%r0};", "misaligned"},
    };
    struct warp_result result;
    ck_assert(!try_on_warps((struct warp_setting){.timed = true, .shared = true}, ACCESSES[_i][0],
                            &warp, 1, &result));
    assert_contains(error_message(&result.error), ACCESSES[_i][1]);
    error_clear(&result.error);
}
END_TEST

// Lane n names row n of the matrices, at 16 + %r40. Lanes that name none have a wild address.
START_TEST(ldmatrix_and_stmatrix_move_rows_that_lanes_name) {
    unsigned count = 1U << _i % 3;
    bool transposed = _i / 3 & 1, stores = _i / 6 & 1, generic = _i / 12;
    for (size_t i = 0; i < sizeof warp.memory; i++) warp.memory[i] = next_random();
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        warp.words[WORD_EXTRA][lane] = lane < 8 * count ? lane * 13 % 32 * 48 : 0x7654321;
        for (unsigned i = 0; i < count; i++) warp.words[i][lane] = next_random();
    }
    const char *vector = vector_of(0, count, 32);
    run_on_warps(
        (struct warp_setting){.simd = _i / 2 % SIMD_COUNT, .timed = _i % 2, .shared = true},
        text_of("mad.wide.u32 %%t0, %%r40, 1, %%%s; %smatrix.sync.aligned.m8n8.x%u%s%s.b16 %s, %s;",
                generic ? "generic" : "memory", stores ? "st" : "ld", count,
                transposed ? ".trans" : "", generic ? "" : ".shared::cta",
                stores ? "[%t0+16]" : vector, stores ? vector : "[%t0+16]"),
        &warp, 1);
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        for (unsigned i = 0; i < 2 * count; i++) {
            unsigned across = lane / 4, along = lane % 4 * 2 + i % 2;
            unsigned row = transposed ? along : across, column = transposed ? across : along;
            uint16_t want;
            memcpy(&want, &warp.memory[16 + warp.words[WORD_EXTRA][i / 2 * 8 + row] + 2 * column],
                   2);
            ck_assert_uint_eq(get_element(&warp, 0, lane, i, 16), want);
        }
}
END_TEST

START_TEST(movmatrix_transposes) {
    for (unsigned i = 0; i < 64; i++) put_element(&warp, 0, i / 2, i % 2, 16, i);
    run_on_warps((struct warp_setting){.simd = _i},
                 "movmatrix.sync.aligned.m8n8.trans.b16 %r0, %r0;", &warp, 1);
    for (unsigned i = 0; i < 64; i++)
        ck_assert_uint_eq(get_element(&warp, 0, i / 2, i % 2, 16), i % 8 * 8 + i / 8);
}
END_TEST

static struct warp_result time_tile_loads(unsigned stride_bytes, const char *ptx) {
    for (unsigned lane = 0; lane < WARP_LANES; lane++)
        warp.words[WORD_EXTRA][lane] = lane % 16 * stride_bytes + lane / 16 * 16;
    return run_on_warps((struct warp_setting){.timed = true, .shared = true}, ptx, &warp, 1);
}

// The 8 rows of each matrix are one access, so rows 32 bytes apart conflict though all 32 would
// not.
START_TEST(ldmatrix_has_bank_conflicts_within_each_matrix) {
    static const unsigned STRIDE_AND_CONFLICTS[][2] = {{48, 0}, {32, 1}, {64, 3}, {128, 7}};
    const unsigned *row = STRIDE_AND_CONFLICTS[_i];
    const char *load = "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r0, %r1, %r2, %r3}, [%r40];";
    struct counters with = time_tile_loads(row[0], load).counters,
                    without = time_tile_loads(row[0], "").counters;
    ck_assert_uint_eq(with.shared_conflict_cycles - without.shared_conflict_cycles,
                      4 * (uint64_t)row[1]);
}
END_TEST

START_TEST(ldmatrix_waits_for_its_address) {
    uint64_t cycles[2];
    memset(warp.memory, 0, sizeof warp.memory);
    for (unsigned i = 0; i < 2; i++)
        cycles[i] =
            time_tile_loads(
                0,
                text_of("mov.u32 %%block, %u; AGAIN:"
                        "ldmatrix.sync.aligned.m8n8.x1.trans.shared.b16 {%%r40}, [%%r40];"
                        "sub.u32 %%block, %%block, 1; setp.ne.u32 %%p, %%block, 0; @%%p bra AGAIN;",
                        100 * (i + 1)))
                .counters.cycles;
    ck_assert_uint_ge(cycles[1] - cycles[0],
                      100 * (uint64_t)load_gpu("A100", "")->shared_latency_cycles);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, wmma_multiplies_matrices_in_memory, 0, COUNT_OF(FORMS));
    tcase_add_loop_test(tests, wmma_fragments_are_laid_out_as_on_a_gpu, 0, COUNT_OF(REAL_LAYOUTS));
    tcase_add_test(tests, satfinite_limits_a_floating_point_result);
    tcase_add_test(tests, a_fragment_may_overwrite_its_stride);
    tcase_add_loop_test(tests, a_fragment_outside_shared_memory_faults, 0, 3);
    tcase_add_loop_test(tests, ldmatrix_and_stmatrix_move_rows_that_lanes_name, 0, 24);
    tcase_add_loop_test(tests, movmatrix_transposes, 0, SIMD_COUNT);
    tcase_add_loop_test(tests, ldmatrix_has_bank_conflicts_within_each_matrix, 0, 4);
    tcase_add_test(tests, ldmatrix_waits_for_its_address);
}
