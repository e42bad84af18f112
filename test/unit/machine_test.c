// The machine ops of small kernels. What each must have is what nvdisasm shows for the same PTX,
// compiled by ptxas 12.4 for sm_70 or 13.0 for sm_90.
#include <stdio.h>
#include <stdlib.h>

#include "ptx/ptx.h"
#include "test/unit/config_support.h"

static const char FRAME[] =
    ".version 8.4\n.target sm_70\n.address_size 64\n.const .f32 scale;\n"
    ".entry k(.param .u64 p, .param .u32 n) %s {\n"
    ".reg .b32 %%r<99>; .reg .b64 %%rd<9>; .reg .f32 %%f<99>; .reg .pred %%p<3>;\n"
    ".shared .align 4 .b8 s[4096];\n"
    "ld.param.u64 %%rd1, [p]; ld.param.u32 %%r1, [n]; mov.u32 %%r0, %%tid.x;\n"
    "mul.wide.u32 %%rd2, %%r0, 4; add.s64 %%rd0, %%rd1, %%rd2; ld.global.f32 %%f0, [%%rd0];\n"
    "%s\nst.global.f32 [%%rd0], %%f0; ret; }\n";

// The opcodes in order, each with a space before and after.
static char opcodes[1 << 16];

static struct ptx_kernel_needs lower(const char *gpu, const char *bounds, const char *body,
                                     struct compiled_usage compiled) {
    char *ptx, *listing;
    size_t bytes;
    struct error error = {0};
    ck_assert(asprintf(&ptx, FRAME, bounds, body) > 0);
    struct ptx_text object = {ptx, strlen(ptx), .origin = "k.ptx"};
    struct ptx_program *program = ptx_program_link(&object, 1, &error);
    static _Alignas(256) char memory[256];
    ck_assert_msg(program && ptx_program_place(program, memory, &error), "%s",
                  error_message(&error));
    struct lowering_options options = {.compiled = compiled,
                                       .listing = open_memstream(&listing, &bytes)};
    struct ptx_kernel *kernel =
        ptx_lower(program, "k", load_gpu(gpu, ""), SIMD_PLAIN, options, &error);
    ck_assert_msg(kernel != NULL, "%s", error_message(&error));
    fclose(options.listing);
    char *end = stpcpy(opcodes, " "), *rest = listing;
    for (const char *line; (line = strsep(&rest, "\n"));) {
        line += strspn(line, " @");
        int length = (int)strcspn(line, " ");
        if (length > 1 && line[length - 1] != ':') end += sprintf(end, "%.*s ", length, line);
    }
    struct ptx_kernel_needs needs = *ptx_kernel_needs(kernel);
    ptx_kernel_free(kernel);
    ptx_program_free(program);
    free(listing);
    free(ptx);
    return needs;
}

static unsigned count_of(const char *opcode) {
    char word[32];
    unsigned count = 0;
    snprintf(word, sizeof word, " %s ", opcode);
    for (const char *at = opcodes; (at = strstr(at, word)); at++) count++;
    return count;
}

#define SQUARE "fma.rn.f32 %f0, %f0, %f0, %f0;"
#define FOUR(text) text text text text
#define SKIP(word, text) "setp.lt.s32 %p0, " word ", 7; @%p0 bra E;" text "E:"
#define SUM(space, address) "ld." space ".f32 %f1, [" address "]; add.f32 %f0, %f0, %f1;"
#define ROW(bytes)                                                                      \
    "mov.u32 %r2, s; mad.lo.u32 %r3, %r0, " #bytes ", %r2;"                             \
    "ld.shared.f32 %f1, [%r3]; ld.shared.f32 %f2, [%r3+4]; ld.shared.f32 %f3, [%r3+8];" \
    "ld.shared.f32 %f4, [%r3+12]; fma.rn.f32 %f5, %f1, %f2, %f0; fma.rn.f32 %f0, %f3, %f4, %f5;"
#define LOOP(pragma, step)                                                          \
    "mov.u32 %r2, %r0; L:" pragma "mul.wide.s32 %rd3, %r2, 4;"                      \
    "add.s64 %rd4, %rd1, %rd3;" SUM("global", "%rd4") "add.s32 %r2, %r2, " step ";" \
                                                      "setp.lt.s32 %p0, %r2, %r1; @%p0 bra L;"

static const struct {
    const char *gpu, *body, *opcode;
    unsigned count;
} COUNTS[] = {
    {"V100", "", "IMAD.WIDE", 1},
    {"V100", "", "IADD3.X", 0},
    {"V100", "", "ULDC", 0},
    {"H100", "", "LDC", 2},
    {"V100", "ld.const.f32 %f1, [scale]; mul.f32 %f0, %f0, %f1;", "LDC.IL", 0},
    {"V100", "mul.f32 %f1, %f0, %f0; sub.f32 %f0, %f1, %f0;", "FFMA", 1},
    {"V100", "mul.rn.f32 %f1, %f0, %f0; sub.rn.f32 %f0, %f1, %f0;", "FFMA", 0},
    {"V100", "abs.f32 %f1, %f0; neg.f32 %f2, %f1; mul.f32 %f0, %f2, %f0;", "FADD", 0},
    {"V100", "xor.b32 %r2, %r0, %r1; and.b32 %r3, %r2, 12; mov.b32 %f0, %r3;", "LOP3", 1},
    {"V100", "div.rn.f32 %f0, 1.5, %f0;", "FFMA", 5},
    {"V100", "div.u32 %r2, %r0, %r1; div.u32 %r3, %r2, %r1; mov.b32 %f0, %r3;", "MUFU", 1},
    {"GTX480", "div.rn.f32 %f0, 1.5, %f0;", "FDIV", 1}, // as its config asks
    {"H100", "red.global.add.u32 [%rd1], %r0;", "REDUX", 1},
    {"H100", "red.global.add.u32 [%rd0], %r0;", "REDUX", 0},
    {"H100", "red.global.add.f32 [%rd1], %f0;", "VOTE", 0},
    {"V100", ROW(16), "LDS.128", 1},
    {"V100", ROW(8), "LDS.64", 2},
    {"V100", ROW(4), "LDS", 4},
    {"V100", SKIP("%r0", FOUR(SQUARE SQUARE)), "BRA", 0},
    {"V100", SKIP("%r0", FOUR(SQUARE SQUARE) SQUARE), "BRA", 1},
    {"V100", SKIP("%r0", FOUR(SQUARE SQUARE) SQUARE), "BSYNC", 1},
    {"V100", SKIP("%r1", FOUR(SQUARE SQUARE)), "BRA", 1},
    {"V100", SKIP("%r1", FOUR(SQUARE SQUARE)), "BSYNC", 0},
    {"V100", SKIP("%r0", SUM("global", "%rd0+64") FOUR(FOUR(SQUARE))), "BRA", 0},
    {"H100",
     "mul.lo.u32 %r2, %r1, %r1; add.u32 %r3, %r2, %r0; xor.b32 %r4, %r3, %r2; mov.b32 %f0, %r4;",
     "UIMAD", 1},
    {"V100", LOOP(".pragma \"nounroll\";", "32"), "LDG", 2},
    {"V100", LOOP("", "%r1"), "LDG", 2},
};

START_TEST(kernels_have_the_ops_that_ptxas_gives_them) {
    lower(COUNTS[_i].gpu, "", COUNTS[_i].body, (struct compiled_usage){0});
    ck_assert_msg(count_of(COUNTS[_i].opcode) == COUNTS[_i].count, "%s:%s", COUNTS[_i].opcode,
                  opcodes);
}
END_TEST

// The most loads that are issued with no sum among them.
static unsigned loads_in_flight(void) {
    unsigned most = 0, run = 0;
    for (const char *at = opcodes; at[1]; at = strchr(at + 1, ' ')) {
        run = strncmp(at, " FADD ", 6) == 0 ? 0 : run + (strncmp(at, " LDG ", 5) == 0);
        most = max_u64(most, run);
    }
    return most;
}

static const struct {
    const char *body;
    unsigned loads;
} FLIGHTS[] = {
    {"ld.global.f32 %f1, [%rd0+4]; add.f32 %f2, %f0, %f1; ld.global.f32 %f3, [%rd0+8]; add.f32 "
     "%f0, %f2, %f3;",
     3},
    {"add.f32 %f2, %f0, %f0; st.global.f32 [%rd0+4], %f2;" SUM("global", "%rd0+8"), 2},
    {"add.f32 %f2, %f0, %f0; st.global.f32 [%rd1], %f2;" SUM("global.nc", "%rd0+8"), 2},
    {"add.f32 %f2, %f0, %f0; st.global.f32 [%rd1], %f2;" SUM("global", "%rd0+8"), 1},
    {"add.f32 %f2, %f0, %f0; st.volatile.global.f32 [%rd0+4], %f2;" SUM("volatile.global",
                                                                        "%rd0+8"),
     1},
    {"add.f32 %f2, %f0, %f0; st.shared.f32 [s], %f2; bar.sync 0;" SUM("global", "%rd0+8"), 1},
    {"add.f32 %f0, %f0, %f0;" LOOP("", "32"), 4},
};

START_TEST(loads_move_up_past_all_that_cannot_change_them) {
    lower("V100", "", FLIGHTS[_i].body, (struct compiled_usage){0});
    ck_assert_msg(loads_in_flight() == FLIGHTS[_i].loads, "%s", opcodes);
}
END_TEST

static const char *many_loads(bool all_live) {
    static char body[16384];
    char *end = body;
    for (unsigned i = 1; i <= 64; i++) {
        end += sprintf(end, "ld.global.f32 %%f%u, [%%rd0+%u];\n", i, 4 * i);
        if (!all_live) end += sprintf(end, "add.f32 %%f0, %%f0, %%f%u;\n", i);
    }
    if (all_live) end = stpcpy(end, "st.global.f32 [%rd1], %f0; bar.sync 0;\n");
    for (unsigned i = 1; i <= 64 && all_live; i++)
        end += sprintf(end, "add.f32 %%f0, %%f0, %%f%u;\n", i);
    return body;
}

START_TEST(no_more_loads_are_in_flight_than_the_cubin_has_registers) {
    for (unsigned registers = 16; registers <= 64; registers *= 2) {
        lower("V100", "", many_loads(false), (struct compiled_usage){.registers = registers});
        ck_assert_uint_le(loads_in_flight(), registers - 4); // the address, and two for the ABI
        ck_assert_uint_ge(loads_in_flight(), registers - 8);
    }
}
END_TEST

// 67 words are live at the barrier, and 30 fit.
START_TEST(what_does_not_fit_the_registers_is_spilled) {
    struct ptx_kernel_needs needs =
        lower("V100", ".maxnreg 32", many_loads(true), (struct compiled_usage){0});
    ck_assert_uint_eq(needs.registers, 32);
    ck_assert(count_of("STL") >= 37 && count_of("STL") <= 44 && count_of("LDL") >= 37);
    ck_assert_uint_eq(needs.local_bytes, round_up(4 * (size_t)count_of("STL"), 16));
    lower("V100", "", many_loads(true),
          (struct compiled_usage){.registers = 32, .frame_bytes = 16});
    ck_assert_uint_eq(count_of("STL"), 4);
    lower("V100", "", many_loads(true), (struct compiled_usage){0});
    ck_assert_uint_eq(count_of("STL"), 0);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_have_the_ops_that_ptxas_gives_them, 0, COUNT_OF(COUNTS));
    tcase_add_loop_test(tests, loads_move_up_past_all_that_cannot_change_them, 0,
                        COUNT_OF(FLIGHTS));
    tcase_add_test(tests, no_more_loads_are_in_flight_than_the_cubin_has_registers);
    tcase_add_test(tests, what_does_not_fit_the_registers_is_spilled);
}
