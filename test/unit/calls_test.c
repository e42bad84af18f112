// Calls, the stack and printf.
#include <stdio.h>
#include <stdlib.h>

#include "test/unit/kernel_runner.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define TWO_FUNCTIONS                                                      \
    ".func (.reg .b32 r) twice(.reg .b32 a) { add.u32 r, a, a; ret; }"     \
    ".func (.reg .b32 r) square(.reg .b32 a) { mul.lo.u32 r, a, a; ret; }" \
    ".global .u64 table[2] = {twice, square};"
#define CHOOSE "and.b32 %r1, %r0, 1; ld.global.u64 %rd1, table[%r1];"
// The sum of `count` words.
#define VARIADIC                                                                            \
    ".func (.reg .b32 sum) total(.reg .b32 count, .param .align 4 .b8 words[]) {"           \
    ".reg .b32 word; .reg .b64 at; .reg .pred done; mov.u32 sum, 0; mov.u64 at, words;"     \
    "L: setp.eq.u32 done, count, 0; @done ret; ld.local.u32 word, [at]; add.u64 at, at, 4;" \
    "add.u32 sum, sum, word; sub.u32 count, count, 1; bra L; }"
// The sum from 1 to n, by recursion.
#define TRIANGLE(frame)                                                                          \
    ".func (.reg .b32 r) triangle(.reg .b32 n) {" frame ".reg .pred done; .reg .b32 m;"          \
    "mov.u32 r, 0; setp.eq.u32 done, n, 0; @done ret; sub.u32 m, n, 1; call (r), triangle, (m);" \
    "add.u32 r, r, n; ret; }"

static const struct kernel_case RESULTS[] = {
    {"a prototype gives a number its type",
     CHOOSE "P: .callprototype (.reg .b32 _) _ (.reg .b32 _); call (%r0), %rd1, (5), P;", 10, 25, 0,
     TWO_FUNCTIONS},
    {"so does a list of targets", CHOOSE "T: .calltargets twice, square; call (%r0), %rd1, (5), T;",
     10, 25, 0, TWO_FUNCTIONS},
    {"and a table", CHOOSE "call (%r0), %rd1, (5), table;", 10, 25, 0, TWO_FUNCTIONS},
    {"an alias", "call (%r0), other, (%r0);", 0, 62, 0,
     TWO_FUNCTIONS ".func (.reg .b32 r) other(.reg .b32 a); .alias other, twice;"},
    {"a function that never returns",
     "setp.eq.u32 %p0, %r0, 31; @%p0 call leave; add.u32 %r0, %r0, 1;", 1, 0, 0,
     ".func leave() .noreturn { exit; }"},
    {"an unsized parameter takes any number of words, or none",
     ".param .align 4 .b8 three[12]; st.param.b32 [three], 100; st.param.b32 [three+4], 10;"
     "st.param.b32 [three+8], %r0; call (%r1), total, (3, three); call (%r2), total, (0);"
     "add.u32 %r0, %r1, %r2;",
     110, 141, 0, VARIADIC},
    {"vectors are passed whole",
     ".reg .v2 .b32 V; mov.v2.b32 V, {%r0, 7}; call (V), swap, (V); sub.u32 %r0, V.y, V.x;", -7, 24,
     0, ".func (.reg .v2 .b32 r) swap(.reg .v2 .b32 a) { mov.v2.b32 r, {a.y, a.x}; ret; }"},
    {"a parameter and a result, through their addresses",
     ".param .b32 in, back; st.param.b32 [in], %r0; call (back), next, (in); ld.param.b32 %r0, "
     "[back];",
     1, 32, 0,
     ".func (.param .b32 r) next(.param .b32 a) { .reg .b64 at; .reg .b32 v; mov.u64 at, a;"
     "ld.local.b32 v, [at]; add.u32 v, v, 1; mov.u64 at, r; st.local.b32 [at], v; ret; }"},
    {"a function reads its kernel's parameter",
     "mov.u64 %rd1, out; call (%rd2), peek, (%rd1); ld.param.u64 %rd0, [out];"
     "setp.eq.u64 %p0, %rd0, %rd2; selp.u32 %r0, 1, 0, %p0;",
     1, 1, 0, ".func (.reg .b64 r) peek(.reg .b64 at) { ld.param::entry.u64 r, [at]; ret; }"},
    {"a callee's frame has its alignment",
     ".local .b32 own; call (%r0), aligned; and.b32 %r0, %r0, 63;", 0, 0, 0,
     ".func (.reg .b32 at) aligned() { .local .align 64 .b8 v[4]; mov.u32 at, v; ret; }"},
    {"each alloca is aligned and apart, whatever each lane asks",
     ".local .b32 own; st.local.u32 [own], 1000; mad.lo.u32 %r1, %r0, 4, 4; alloca.u32 %r2, %r1, "
     "64;"
     "alloca.u32 %r3, %r1; add.u32 %r3, %r3, %r1; st.local.u32 [%r2], %r0; st.local.u32 [%r3+-4], "
     "9;"
     "ld.local.u32 %r4, [%r2]; ld.local.u32 %r5, [own]; and.b32 %r2, %r2, 63; add.u32 %r0, %r4, "
     "%r5;"
     "add.u32 %r0, %r0, %r2;",
     1000, 1031},
    {"stackrestore and ret give the room back",
     "mov.u32 %r1, 0; L: stacksave.u64 %rd1; alloca.u64 %rd2, 400; stackrestore.u64 %rd1; call "
     "greedy;"
     "add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 20; @%p0 bra L;",
     0, 31, 0, ".func greedy() { .reg .b64 at; alloca.u64 at, 900; st.local.u32 [at], 1; ret; }"},
};

START_TEST(kernels_compute_what_the_manual_says) { assert_results(&RESULTS[_i]); }
END_TEST

static const struct kernel_case OVERFLOWS[] = {
    {.body = "call (%r0), triangle, (-1);", .declarations = TRIANGLE("")},
    {.body = "call (%r0), triangle, (100);", .declarations = TRIANGLE(".local .b8 frame[64];")},
    {.body = "alloca.u32 %r0, 2000;"},
    {.body = "alloca.u64 %rd0, -16;"},
};

START_TEST(a_stack_that_overflows_is_a_fault) {
    assert_stops(&OVERFLOWS[_i], ERROR_STACK_OVERFLOW, "cudaLimitStackSize");
}
END_TEST

START_TEST(a_larger_stack_allows_deeper_calls) {
    struct kernel_case deep = {.body = "call (%r0), triangle, (10000);",
                               .declarations =
                                   _i ? TRIANGLE(".local .b8 frame[16];") : TRIANGLE("")};
    struct kernel_outcome outcome = {0};
    ck_assert(kernel_run("GTX480", "-gpgpu_stack_size_limit 256KB", &deep, &outcome));
    ck_assert_uint_eq(outcome.results[31], 10000 * 10001 / 2);
}
END_TEST

#define ARGUMENT(type, offset, value) "st.local." #type " [list+" #offset "], " #value ";"
#define TEXT_ARGUMENT "cvta.global.u64 %rd2, text; st.local.u64 [list], %rd2;"
#define TIMES_8(text) text text text text text text text text

static const struct {
    const char *format, *arguments, *printed;
    int result;
    size_t printed_bytes; // if it holds a NUL
} PRINTS[] = {
    {"100%%", "", "100%", 0},
    {"%hd|%+08.2f|%#llx", ARGUMENT(u32, 0, 0x1ffff) ARGUMENT(f64, 8, 1.5) ARGUMENT(u64, 16, -1),
     "-1|+0001.50|0xffffffffffffffff", 3},
    {"%*d|", ARGUMENT(u32, 0, -4) ARGUMENT(u32, 4, 7), "7   |", 2},
    {"%5.2s", TEXT_ARGUMENT, "   ab", 1},
    {"%s", ARGUMENT(u64, 0, 0), "(null)", 1},
    {"a%cb", ARGUMENT(u32, 0, 0), "a\0b", 1, 3},
    {"%n%1$d%m%Lf%", TEXT_ARGUMENT, "%n%1$d%m%Lf%", 0},
    {"%99999999999999999999d", ARGUMENT(u32, 0, 7), "7", 1},
    {"%d", "mov.u64 %rd1, 0;", "%d", 0},
    {TIMES_8("%.0s%.0s%.0s%.0s") "%d", "", "%d", 32},
    {"%s", ARGUMENT(u64, 0, 64), NULL},
};

START_TEST(printf_follows_the_guide_and_survives_any_format) {
    char *declarations, *body, *printed;
    size_t bytes;
    FILE *text = open_memstream(&declarations, &bytes);
    fputs(".extern .func (.param .b32 r) vprintf(.param .b64 format, .param .b64 list);"
          ".global .b8 text[4] = {97, 98, 99}; .global .b8 format[] = {",
          text);
    for (const char *at = PRINTS[_i].format; *at; at++) fprintf(text, "%d, ", *at);
    fputs("0};", text);
    fclose(text);
    ck_assert(asprintf(&body,
                       ".local .align 8 .b8 list[256]; cvta.local.u64 %%rd1, list; %s"
                       "cvta.global.u64 %%rd0, format; call (%%r0), vprintf, (%%rd0, %%rd1);",
                       PRINTS[_i].arguments) > 0);
    struct kernel_outcome outcome = {0};
    FILE *output = open_memstream(&printed, &bytes);
    struct system *system = test_system(load_gpu("GTX480", ""), &outcome.counters);
    kernel_run_in(system, &(struct kernel_case){.body = body, .threads = 1, declarations}, NULL,
                  &outcome);
    system_flush_output(system, output);
    system_free(system);
    fclose(output);
    const char *wanted = PRINTS[_i].printed;
    ck_assert_int_eq(outcome.error.kind, wanted ? ERROR_NONE : ERROR_ILLEGAL_ADDRESS);
    if (wanted) {
        ck_assert_str_eq(printed, wanted);
        ck_assert_uint_eq(bytes, max_u64(PRINTS[_i].printed_bytes, strlen(wanted)));
        ck_assert_int_eq(outcome.results[0], PRINTS[_i].result);
    }
    error_clear(&outcome.error);
    free(declarations), free(body), free(printed);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_compute_what_the_manual_says, 0, COUNT_OF(RESULTS));
    tcase_add_loop_test(tests, a_stack_that_overflows_is_a_fault, 0, COUNT_OF(OVERFLOWS));
    tcase_add_loop_test(tests, a_larger_stack_allows_deeper_calls, 0, 2);
    tcase_add_loop_test(tests, printf_follows_the_guide_and_survives_any_format, 0,
                        COUNT_OF(PRINTS));
}
