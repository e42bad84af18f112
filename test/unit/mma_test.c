// mma and mma.sp in every shape and type, against the layouts in PTX ISA 9.7.14.5 and 9.7.14.6.
#include <math.h>
#include <stdio.h>

#include "test/unit/matrix_support.h"

struct place {
    unsigned row, column;
};

// Where element `i` of a lane lies. `g` is the manual's groupID, and `t` its threadID_in_group.
typedef struct place figure(unsigned g, unsigned t, unsigned i);

#define FIGURE(name, row, column)                                  \
    static struct place name(unsigned g, unsigned t, unsigned i) { \
        return (struct place){row, column};                        \
    }

// Each is that of the largest shape for elements of its size. Smaller shapes have its first
// elements.
FIGURE(a_1, g + (i % 64 < 32 ? 0 : 8), t * 32 + (i & 31) + (i < 64 ? 0 : 128))
FIGURE(a_4, g + (i % 16 < 8 ? 0 : 8), t * 8 + (i & 7) + (i < 16 ? 0 : 32))
FIGURE(a_8, g + (i % 8 < 4 ? 0 : 8), t * 4 + (i & 3) + (i < 8 ? 0 : 16))
FIGURE(a_16, g + (i % 4 < 2 ? 0 : 8), t * 2 + (i & 1) + (i < 4 ? 0 : 8))
FIGURE(a_wide, g + (i % 2 ? 8 : 0), (i % 2 ? i * 2 - 2 : i * 2) + t)
FIGURE(b_1, t * 32 + (i & 31) + (i < 32 ? 0 : 128), g)
FIGURE(b_4, t * 8 + (i & 7) + i / 8 * 32, g)
FIGURE(b_8, t * 4 + (i & 3) + i / 4 * 16, g)
FIGURE(b_16, t * 2 + (i & 1) + i / 2 * 8, g)
FIGURE(b_wide, t + i * 4, g)
FIGURE(accumulator, g + (i < 2 ? 0 : 8), t * 2 + (i & 1))

// For m8n8k4 on f16, where lanes from 16 on have a `g` of 4 or more.
FIGURE(quad_by_rows, t + (g < 4 ? 0 : 4), i)
FIGURE(quad_a_by_columns, i + (g < 4 ? 0 : 4), t)
FIGURE(quad_b_by_rows, t, i + (g < 4 ? 0 : 4))
FIGURE(quad_b_by_columns, i, t + (g < 4 ? 0 : 4))
FIGURE(quad_f32, (t & 1) + (i & 2) + (g < 4 ? 0 : 4), (i & 4) + (t & 2) + (i & 1))

static const struct form {
    const char *shapes, *d, *a, *b, *more;
} DENSE[] =
    {
        {"m16n8k8 m16n8k16", "f16", "f16", "f16", ""},
        {"m16n8k8 m16n8k16", "f32", "f16", "f16", ""},
        {"m16n8k8 m16n8k16", "f32", "bf16", "bf16", ""},
        {"m16n8k4 m16n8k8", "f32", "tf32", "tf32", ""},
        {"m16n8k16 m16n8k32", "f32", "e4m3", "e5m2", ""},
        {"m16n8k16 m16n8k32", "f16", "e5m2", "e4m3", ""},
        {"m8n8k4 m16n8k4 m16n8k8 m16n8k16", "f64", "f64", "f64", ""},
        {"m8n8k4", "f64", "f64", "f64", ".rz"},
        {"m8n8k16 m16n8k16 m16n8k32", "s32", "s8", "u8", ""},
        {"m8n8k16 m16n8k16 m16n8k32", "s32", "u8", "s8", ".satfinite"},
        {"m8n8k32 m16n8k32 m16n8k64", "s32", "s4", "u4", ""},
        {"m8n8k32 m16n8k32 m16n8k64", "s32", "u4", "s4", ".satfinite"},
        {"m8n8k128 m16n8k128 m16n8k256", "s32", "b1", "b1", ".and.popc"},
        {"m8n8k128 m16n8k128 m16n8k256", "s32", "b1", "b1", ".xor.popc"},
},
  SPARSE[] = {
      {"m16n8k16 m16n8k32", "f16", "f16", "f16", ""},
      {"m16n8k16 m16n8k32", "f32", "bf16", "bf16", ""},
      {"m16n8k8 m16n8k16", "f32", "tf32", "tf32", ""},
      {"m16n8k64", "f32", "e4m3", "e5m2", ""},
      {"m16n8k32 m16n8k64", "s32", "s8", "u8", ".satfinite"},
      {"m16n8k64 m16n8k128", "s32", "u4", "s4", ""},
};

typedef double matrix[256][256];

static struct warp_data warp;
static matrix a, b, c;
static unsigned m, n, k;

// Moves on to the next of a list of shapes.
static bool next_shape(const char **shapes) {
    int length;
    if (sscanf(*shapes, " m%un%uk%u%n", &m, &n, &k, &length) != 3)
        return false; // NOLINT(cert-err34-c)
    *shapes += length;
    return true;
}

static figure *a_figure(unsigned bits) {
    return bits == 1 ? a_1 : bits == 4 ? a_4 : bits == 8 ? a_8 : bits == 16 ? a_16 : a_wide;
}

static figure *b_figure(unsigned bits) {
    return bits == 1 ? b_1 : bits == 4 ? b_4 : bits == 8 ? b_8 : bits == 16 ? b_16 : b_wide;
}

// Gives `lanes` random fragments, and notes them in the matrix.
static const char *fill(matrix values, unsigned word, const char *type, unsigned count,
                        figure *layout, uint32_t lanes) {
    EACH_BIT (lane, lanes)
        for (unsigned i = 0; i < count; i++) {
            struct place at = layout(lane >> 2, lane % 4, i);
            double value = values[at.row][at.column] = random_element(type);
            put_element(&warp, word, lane, i, bits_of(type), encode_element(type, value));
        }
    return vector_of(word, count, bits_of(type));
}

static void check_result(const char *ptx, const char *type, unsigned count, figure *layout,
                         uint32_t lanes) {
    bool differs = strstr(ptx, ".xor");
    EACH_BIT (lane, lanes)
        for (unsigned i = 0; i < count; i++) {
            struct place at = layout(lane >> 2, lane % 4, i);
            double want = c[at.row][at.column];
            for (unsigned j = 0; j < k; j++)
                want += differs ? a[at.row][j] != b[j][at.column] : a[at.row][j] * b[j][at.column];
            double got = decode_element(type, get_element(&warp, WORD_D, lane, i, bits_of(type)));
            if (got != want)
                ck_abort_msg("%s: d[%u][%u] is %g, not %g", ptx, at.row, at.column, got, want);
        }
}

// A is in place.
static void check_product(const char *opcode, const struct form *form, const char *a_vector,
                          const char *last_operands) {
    unsigned sums = m * n / WARP_LANES;
    const char *b_vector =
        fill(b, WORD_B, form->b, k * n / WARP_LANES, b_figure(bits_of(form->b)), UINT32_MAX);
    const char *c_vector = fill(c, WORD_C, form->d, sums, accumulator, UINT32_MAX);
    const char *ptx = text_of("%s.sync.aligned.m%un%uk%u.row.col.%s.%s.%s.%s%s %s, %s, %s, %s%s;",
                              opcode, m, n, k, form->d, form->a, form->b, form->d, form->more,
                              vector_of(WORD_D, sums, bits_of(form->d)), a_vector, b_vector,
                              c_vector, last_operands);
    for (enum simd simd = 0; simd < SIMD_COUNT; simd++) {
        memset(warp.words[WORD_D], 0xff, sizeof *warp.words * (WORD_EXTRA - WORD_D));
        run_on_warps((struct warp_setting){.simd = simd, .timed = simd == SIMD_PLAIN}, ptx, &warp,
                     1);
        check_result(ptx, form->d, sums, accumulator, UINT32_MAX);
    }
}

START_TEST(dense_products_have_the_manuals_layouts) {
    const struct form *form = &DENSE[_i];
    for (const char *shapes = form->shapes; next_shape(&shapes);)
        check_product(
            "mma", form,
            fill(a, WORD_A, form->a, m * k / WARP_LANES, a_figure(bits_of(form->a)), UINT32_MAX),
            "");
}
END_TEST

// A row's chunks have four bits of metadata each. For elements of 16 bits or more, a lane has four
// chunks of a row and then those of the row 8 below. For others it has eight chunks of one row.
static void put_metadata(unsigned bits, unsigned first_lane, unsigned row, unsigned chunk,
                         unsigned indices) {
    unsigned lane = bits >= 16 ? chunk / 4 : chunk / 8 * 2 + row / 8;
    unsigned field = bits >= 16 ? chunk % 4 + row / 8 * 4 : chunk % 8;
    put_element(&warp, WORD_EXTRA, row % 8 * 4 + first_lane + lane, field, 4, indices);
}

// Moves the stored elements of A to random places in their chunks.
static void scatter_a(unsigned bits, unsigned first_lane, bool ordered) {
    unsigned chunk_size = bits == 32 ? 2 : bits == 4 ? 8 : 4, unit = bits == 4 ? 2 : 1;
    for (unsigned lane = 0; lane < WARP_LANES; lane++) warp.words[WORD_EXTRA][lane] = next_random();
    for (unsigned row = 0; row < m; row++) {
        double whole[128] = {0};
        for (unsigned chunk = 0; chunk < k / chunk_size; chunk++) {
            unsigned index[2];
            do {
                index[0] = next_random() % 4;
                index[1] = next_random() % 4;
            } while (bits == 32 ? index[0] % 2 || index[1] != index[0] + 1
                     : ordered  ? index[0] >= index[1]
                                : index[0] == index[1]);
            put_metadata(bits, first_lane, row, chunk, index[1] << 2 | index[0]);
            for (unsigned i = 0; i < chunk_size / 2; i++) {
                unsigned place = bits == 32 ? index[0] / 2 : index[i / unit] * unit + i % unit;
                whole[chunk * chunk_size + place] = a[row][chunk * chunk_size / 2 + i];
            }
        }
        memcpy(a[row], whole, sizeof whole);
    }
}

START_TEST(sparse_products_follow_their_metadata) {
    const struct form *form = &SPARSE[_i / 2];
    bool ordered = _i % 2;
    unsigned bits = bits_of(form->a);
    for (const char *shapes = form->shapes; next_shape(&shapes);) {
        unsigned metadata_lanes = k * bits / (bits >= 16 ? 256 : 128);
        for (unsigned selector = 0; selector < 4 / metadata_lanes; selector++) {
            const char *stored =
                fill(a, WORD_A, form->a, m * k / 2 / WARP_LANES, a_figure(bits), UINT32_MAX);
            scatter_a(bits, selector * metadata_lanes, ordered);
            check_product(ordered ? "mma.sp::ordered_metadata" : "mma.sp", form, stored,
                          text_of(", %%r%d, %u", WORD_EXTRA, selector));
        }
    }
}
END_TEST

START_TEST(a_sparse_product_ignores_what_it_does_not_select) {
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        warp.words[WORD_A][lane] = 0x3c003c00;
        warp.words[WORD_B][lane] = lane % 2 ? 0x7fff7c00 : 0x40004000;
        warp.words[WORD_EXTRA][lane] = 0x44444444;
    }
    run_on_warps((struct warp_setting){0},
                 "mma.sp.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%r32, %r33}, {%r0, %r0},"
                 "{%r16, %r16}, {0, 0}, %r40, 0;",
                 &warp, 1);
    ck_assert_uint_eq(warp.words[WORD_D][5], 0x4c004c00); // 8 * 1 * 2, twice
}
END_TEST

START_TEST(quad_pairs_make_four_products) {
    bool a_by_columns = _i & 1, b_by_columns = _i & 2;
    const char *d_type = _i / 4 ? "f32" : "f16", *c_type = _i / 4 == 2 ? "f32" : "f16";
    k = 4;
    for (unsigned pair = 0; pair < 4; pair++) {
        uint32_t lanes = 0x000f000fU << 4 * pair;
        const char *ptx = text_of(
            "mma.sync.aligned.m8n8k4.%s.%s.%s.f16.f16.%s %s, %s, %s, %s;",
            a_by_columns ? "col" : "row", b_by_columns ? "col" : "row", d_type, c_type,
            vector_of(WORD_D, 8, bits_of(d_type)),
            fill(a, WORD_A, "f16", 4, a_by_columns ? quad_a_by_columns : quad_by_rows, lanes),
            fill(b, WORD_B, "f16", 4, b_by_columns ? quad_b_by_columns : quad_b_by_rows, lanes),
            fill(c, WORD_C, c_type, 8, bits_of(c_type) == 32 ? quad_f32 : quad_by_rows, lanes));
        run_on_warps((struct warp_setting){"V100", .simd = pair, .timed = !pair}, ptx, &warp, 1);
        check_result(ptx, d_type, 8, bits_of(d_type) == 32 ? quad_f32 : quad_by_rows, lanes);
    }
}
END_TEST

// Every lane has the same operands, so every element of D is the same.
static const struct {
    const char *ptx;
    uint32_t low, high; // of %r32 and %r33
} CORNERS[] = {
#define INT8(more, b, c) \
    "mma.sync.aligned.m8n8k16.row.col" more ".s32.u8.s8.s32 {%r32, %r33}, {-1}, {" b "}, {" c "};"
    {INT8("", "0x01010101", "0x7fffffff, 5"), 0x7fffffffU + 16 * 255, 5 + 16 * 255},
    {INT8(".satfinite", "0x01010101", "0x7ffffff0, 5"), 0x7fffffff, 5 + 16 * 255},
    {INT8(".satfinite", "-1", "0x80000005, -5"), 0x80000000, -5 - 16 * 255},
// 1 or -1, and four times 2^-60.
#define F64(rounding, c)                                                         \
    "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64" rounding " {%d16, %d17}, " \
    "{0d3C30000000000000}, {1.0}, {" c ", 0.0};"
    {F64("", "1.0"), 0, 0x3ff00000},
    {F64(".rn", "-1.0"), 0, 0xbff00000},
    {F64(".rp", "1.0"), 4, 0x3ff00000},
    {F64(".rm", "1.0"), 0, 0x3ff00000},
    {F64(".rm", "-1.0"), 0, 0xbff00000},
    {F64(".rz", "-1.0"), 0xfffffffc, 0xbfefffff},
    // The low 13 bits of a tf32 do not count.
    {"mma.sync.aligned.m16n8k4.row.col.f32.tf32.tf32.f32 {%r32, %r33, %r34, %r35},"
     "{0x3f801fff, 0}, {0x3f801fff}, {0f00000000, 0f3F800000, 0f00000000, 0f00000000};",
     0x40800000, 0x40a00000},
    // D may be the registers of another operand.
    {"mov.b32 %r32, 0x3c003c00; mov.b32 %r33, 0x40004000;"
     "mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r33, %r32}, {%r32, %r33}, {%r32}, "
     "{%r32, %r33};",
     0x4c804c80, 0x48804880},
    // Lanes that took different ways meet again.
    {"mov.b32 %r0, 0x01010101; setp.lt.u32 %p, %lane, 7; @%p bra ON; add.u32 %r1, %r1, 1; ON:"
     "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r32, %r33}, {%r0}, {%r0}, {1, 2};",
     17, 18},
};

START_TEST(corners_are_as_the_manual_says) {
    run_on_warps((struct warp_setting){.simd = _i % SIMD_COUNT}, CORNERS[_i / SIMD_COUNT].ptx,
                 &warp, 1);
    for (unsigned lane = 0; lane < WARP_LANES; lane++) {
        ck_assert_uint_eq(warp.words[WORD_D][lane], CORNERS[_i / SIMD_COUNT].low);
        ck_assert_uint_eq(warp.words[WORD_D + 1][lane], CORNERS[_i / SIMD_COUNT].high);
    }
}
END_TEST

static const struct {
    const char *ptx, *message;
} REFUSALS[] = {
    {"mma.sync.aligned.m16n8k8.col.row.f16.f16.f16.f16 {%r0, %r1}, {0, 0}, {0}, {0, 0};",
     "do not go together"},
    {"mma.sync.aligned.m16n8k8.row.col.f16.f32.f16.f16 {%r0, %r1}, {0, 0}, {0}, {0, 0};",
     "do not go together"},
    {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f32 {%r0, %r1}, {0, 0}, {0}, {0, 0, 0, 0};",
     "do not go together"},
    {"mma.sync.aligned.m8n8k16.row.col.s8.s32.s32.s8 {%r0, %r1}, {0}, {0}, {0, 0};",
     "do not go together"},
    {"mma.sync.aligned.m8n8k4.row.col.f16.f16.f16.f32 {%r0, %r1}, {0}, {0}, {0, 0};",
     "do not go together"},
    {"wmma.load.a.sync.aligned.col.m8n8k32.s4 {%r0}, [%memory];", "do not go together"},
    {"mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r0, %r1}, {0}, {0}, {0, 0};",
     "expected a vector of 2"},
    {"mma.sp.sync.aligned.m16n8k32.row.col.f16.f16.f16.f16 {%r0, %r1}, {0, 0, 0, 0}, {0, 0, 0, 0},"
     "{0, 0}, %r2, 2;",
     "selector must be a number below 2"},
    {"mma.sync.aligned.m16n8k32.row.col.kind::f8f6f4.f16.e2m1.e2m1.f16 {%r0, %r1}, {0, 0, 0, 0},"
     "{0, 0}, {0, 0};",
     "is not supported"},
    {"setp.eq.u32 %p, %lane, 3; @%p exit;"
     "mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%r0, %r1}, {0}, {0}, {0, 0};",
     "mma needs the whole warp, but only lanes 0xfffffff7"},
};

START_TEST(wrong_forms_are_refused) {
    struct warp_result result;
    ck_assert(!try_on_warps((struct warp_setting){0}, REFUSALS[_i].ptx, &warp, 1, &result));
    assert_contains(error_message(&result.error), REFUSALS[_i].message);
    error_clear(&result.error);
}
END_TEST

// An A100's SM makes 1,024 multiply-adds of f16 a cycle, half as many of tf32, 2, 4 and 16 times as
// many of 8, 4 and 1 bits, twice as many when sparse, and 64 of f64. A warp has a quarter of that.
static const struct {
    const char *gpu, *instruction;
    unsigned sum_words, a_words, b_words, cycles;
} RATES[] = {
    {"A100", "m16n8k16.f32.f16.f16.f32", 4, 4, 2, 8},
    {"A100", "m16n8k8.f32.bf16.bf16.f32", 4, 2, 1, 4},
    {"A100", "m16n8k8.f32.tf32.tf32.f32", 4, 4, 2, 8},
    {"A100", "m16n8k32.s32.s8.s8.s32", 4, 4, 2, 8},
    {"A100", "m16n8k64.s32.s4.s4.s32", 4, 4, 2, 8},
    {"A100", "m16n8k256.s32.b1.b1.s32.and.popc", 4, 4, 2, 8},
    {"A100", "sp.m16n8k32.f32.f16.f16.f32", 4, 4, 4, 8},
    {"A100", "m8n8k4.f64.f64.f64.f64", 4, 2, 2, 16},
    {"V100", "m8n8k4.f32.f16.f16.f32", 8, 2, 2, 8},
};

static uint64_t cycles_of_products(int form, unsigned count) {
    const char *instruction = RATES[form].instruction, *ptx = "";
    unsigned bits = strstr(instruction, "f64") ? 64 : 32, words = bits / 32;
    for (unsigned i = 0; i < 8; i++)
        ptx = text_of(
            "%s mma.sync.aligned.row.col.%s %s, %s, %s, %s%s;", ptx, instruction,
            text_of("{%s}", &"_, _, _, _, _, _, _, _"[24 - 3 * RATES[form].sum_words / words]),
            vector_of(WORD_A, RATES[form].a_words / words, bits),
            vector_of(WORD_B, RATES[form].b_words / words, bits),
            vector_of(WORD_C, RATES[form].sum_words / words, bits),
            *instruction == 's' ? ", %r40, 0" : "");
    ptx = text_of("mov.u32 %%block, %u; AGAIN: sub.u32 %%block, %%block, 1;"
                  "setp.ne.u32 %%p, %%block, 0; %s @%%p bra AGAIN;",
                  count / 8, ptx);
    return run_on_warps((struct warp_setting){RATES[form].gpu, .timed = true}, ptx, &warp, 1)
        .counters.cycles;
}

START_TEST(products_run_at_the_published_rates) {
    double cycles = (double)(cycles_of_products(_i, 4400) - cycles_of_products(_i, 400)) / 4000;
    ck_assert_double_ge(cycles, RATES[_i].cycles - 0.1);
    ck_assert_double_le(cycles, RATES[_i].cycles + 2); // the loop takes a few of its own
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, dense_products_have_the_manuals_layouts, 0, COUNT_OF(DENSE));
    tcase_add_loop_test(tests, sparse_products_follow_their_metadata, 0, 2 * COUNT_OF(SPARSE));
    tcase_add_test(tests, a_sparse_product_ignores_what_it_does_not_select);
    tcase_add_loop_test(tests, quad_pairs_make_four_products, 0, 12);
    tcase_add_loop_test(tests, corners_are_as_the_manual_says, 0, SIMD_COUNT * COUNT_OF(CORNERS));
    tcase_add_loop_test(tests, wrong_forms_are_refused, 0, COUNT_OF(REFUSALS));
    tcase_add_loop_test(tests, products_run_at_the_published_rates, 0, COUNT_OF(RATES));
}
