// Small kernels in PTX, lowered and run on a device of their own.
#include <stdio.h>

#include "test/unit/kernel_runner.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

enum { FRAME_INSTS = 6 };

static struct kernel_outcome outcome;

static bool run_on(const char *gpu, const char *body) {
    return kernel_run(gpu, "", &(struct kernel_case){.body = body}, &outcome);
}

static bool run(const char *body) { return run_on("GTX480", body); }

static const struct kernel_case RESULTS[] = {
    {"a copy keeps the value from the lap before",
     "mov.u32 %r2, 0; L: add.u32 %r1, %r2, 100; setp.eq.u32 %p0, %r2, 3; @%p0 bra E;"
     "mov.u32 %r3, %r1; add.u32 %r2, %r2, 1; bra L; E: mov.u32 %r0, %r3;",
     102, 102},
    {"a guarded write keeps the other lanes' values",
     "mov.u32 %r1, 7; add.u32 %r2, %r0, 1; setp.eq.u32 %p0, %r0, 0; @%p0 mov.u32 %r1, %r2; mov.u32 "
     "%r0, %r1;",
     1, 7},
    {"an inner scope shadows a numbered register",
     "mov.u32 %r1, 5; { .reg .b32 %r1; mov.u32 %r1, 9; add.u32 %r0, %r0, %r1; } add.u32 %r0, %r0, "
     "%r1;",
     14, 45},
    {"a copy over another result of the same load",
     "ld.param.u64 %rd0, [out]; st.global.v4.u32 [%rd0+256], {10, 11, 12, 13};"
     "ld.global.v4.u32 {%r1, %r2, %r0, %r4}, [%rd0+256]; mov.u32 %r0, %r1;",
     10, 10},
    {"numbered parameters are apart",
     ".param .b32 x<2>; st.param.b32 [x0], 1; st.param.b32 [x1], 2; ld.param.b32 %r0, [x0];", 1, 1},
    {"hints change nothing",
     "ld.param.u64 %rd0, [out]; prefetch.global.L2 [%rd0]; griddepcontrol.wait;", 0, 31},
    {"changes that cancel in a sum are still progress",
     "mov.u32 %r1, 0; mov.u32 %r2, 0; mov.u32 %r3, 0; L: add.u32 %r1, %r1, 1; add.u32 %r2, %r2, "
     "-2; add.u32 %r3, %r3, 1;"
     "or.b32 %r4, %r2, %r3; setp.ne.u32 %p1, %r4, 0; setp.lt.and.u32 %p0, %r1, 20000, %p1; @%p0 "
     "bra L; mov.u32 %r0, %r3;",
     20000, 20000},
    {"lanes meet again after one has long read what others might write",
     "ld.param.u64 %rd0, [out]; mov.u32 %r1, 0; setp.ne.u32 %p0, %r0, 0; @%p0 bra E; L: "
     "ld.volatile.global.u32 %r2, [%rd0];"
     "add.u32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 300; @%p1 bra L; E: activemask.b32 %r0;",
     UINT32_MAX, UINT32_MAX},
    {"labels belong to their scope", "{ bra A; trap; A: } { bra A; trap; A: }", 0, 31},
    {"lanes meet again after a loop that they leave one by one",
     "mov.u32 %r1, 0; L: add.u32 %r1, %r1, 1; setp.le.u32 %p0, %r1, %r0; @%p0 bra L; "
     "activemask.b32 %r0;",
     UINT32_MAX, UINT32_MAX},
    {"and after a block that is laid out last",
     "setp.eq.u32 %p0, %r0, 0; @%p0 bra COLD; JOIN: activemask.b32 %r0; bra END; COLD: bra JOIN; "
     "END:",
     UINT32_MAX, UINT32_MAX},
    {"and at the top of a loop with two ways back",
     "mov.u32 %r1, 0; mov.u32 %r3, -1; L: activemask.b32 %r2; and.b32 %r3, %r3, %r2; add.u32 %r1, "
     "%r1, 1;"
     "setp.eq.u32 %p0, %r1, 4; @%p0 bra E; setp.lt.u32 %p1, %r0, 9; @%p1 bra L; bra L; E: mov.u32 "
     "%r0, %r3;",
     UINT32_MAX, UINT32_MAX},
    {"a loop with two ways in",
     "setp.eq.u32 %p0, %r0, 0; @%p0 bra B; A: add.u32 %r0, %r0, 10; B: add.u32 %r0, %r0, 1; "
     "setp.lt.u32 %p1, %r0, 50; @%p1 bra A;",
     56, 53},
    {"a load sees its own store before the commit",
     "ld.param.u64 %rd0, [out]; st.global.u32 [%rd0+256], 0x11223344; st.global.u8 [%rd0+257], "
     "0x55; ld.global.u32 %r0, [%rd0+256];",
     0x11225544, 0x11225544},
    {"and its own reduction",
     "ld.param.u64 %rd0, [out]; st.global.u32 [%rd0+256], 1; red.global.add.u32 [%rd0+256], 2; "
     "ld.global.u32 %r1, [%rd0+256]; add.u32 %r0, %r1, 1;",
     66, 66},
};

START_TEST(kernels_compute_what_the_manual_says) { assert_results(&RESULTS[_i]); }
END_TEST

START_TEST(folded_instructions_count_as_ptx_but_are_not_issued) {
    ck_assert(run(""));
    uint64_t frame_ops = outcome.counters.machine_ops;
    ck_assert(run("ld.param.u64 %rd0, [out]; cvta.to.global.u64 %rd1, %rd0; cvt.u32.u64 %r1, %rd1; "
                  "mov.u32 %r2, %ntid.x;"
                  "add.u32 %r3, %r1, %r2; setp.lt.u32 %p0, %r0, 4; @%p0 add.u32 %r0, %r3, 1;"));
    ck_assert_uint_eq(outcome.counters.ptx_warp_insts, FRAME_INSTS + 7);
    ck_assert_uint_eq(outcome.counters.ptx_thread_insts, (FRAME_INSTS + 6) * WARP_LANES + 4);
    ck_assert_uint_le(outcome.counters.machine_ops, frame_ops + 5); // with two moves for operands
}
END_TEST

START_TEST(shared_memory_costs_the_same_through_a_generic_address) {
    uint64_t cycles[2];
    for (int generic = 0; generic < 2; generic++) {
        char body[512];
        snprintf(body, sizeof body,
                 ".shared .b32 s[1024]; mov.u64 %%rd0, s; mad.wide.u32 %%rd1, %%r0, 128, %%rd0; "
                 "cvta.shared.u64 %%rd2, %%rd1;"
                 "mov.u32 %%r1, 0; L: %s, %%r1; add.u32 %%r1, %%r1, 1; setp.lt.u32 %%p0, %%r1, "
                 "1000; @%%p0 bra L; ret;",
                 generic ? "st.u32 [%rd2]" : "st.shared.u32 [%rd1]");
        ck_assert(run_on("V100", body));
        cycles[generic] = outcome.counters.cycles;
        ck_assert_uint_ge(outcome.counters.cycles, 32 * 1000UL);
    }
    ck_assert_uint_le(max_u64(cycles[0], cycles[1]) - min_u64(cycles[0], cycles[1]), 50);
}
END_TEST

// L2 takes one atomic on an address in a cycle, and ptxas makes a warp's into one.
START_TEST(a_warp_that_adds_to_one_address_makes_one_atomic) {
    uint64_t cycles[2];
    for (int is_known = 0; is_known < 2; is_known++) {
        char body[512];
        snprintf(
            body, sizeof body,
            "ld.param.u64 %%rd0, [out]; shr.u32 %%r2, %s, 9; mad.wide.u32 %%rd1, %%r2, 4, %%rd0;"
            "mov.u32 %%r1, 0; L: red.global.add.u32 [%%rd1+256], 1; add.u32 %%r1, %%r1, 1;"
            "setp.lt.u32 %%p0, %%r1, 1000; @%%p0 bra L; ld.volatile.global.u32 %%r0, [%%rd1+256];",
            is_known ? "%ctaid.x" : "%r0");
        ck_assert(kernel_run("V100", "-l2_atomic_interval 4", &(struct kernel_case){.body = body},
                             &outcome));
        ck_assert_uint_eq(outcome.results[0], 32 * 1000UL);
        cycles[is_known] = outcome.counters.cycles;
    }
    ck_assert_uint_ge(cycles[0], 1000UL * 32 * 4);
    ck_assert_uint_le(cycles[1], cycles[0] / 2);
}
END_TEST

START_TEST(stores_to_the_same_sectors_merge_while_they_wait) {
    const char *body =
        "ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r0, 16, %rd0; st.global.u32 [%rd1], 1;"
        "st.global.u32 [%rd1+4], 2; st.global.u32 [%rd1+8], 3; st.global.u32 [%rd1+12], 4; ret;";
    const char *options[] = {"-l1_write_merge_entries 0 -icnt_sm_flit_size 8",
                             "-l1_write_merge_entries 8 -icnt_sm_flit_size 8"};
    uint64_t sectors[2] = {0};
    for (int merges = 0; merges < 2; merges++) {
        ck_assert(
            kernel_run("V100", options[merges], &(struct kernel_case){.body = body}, &outcome));
        for (unsigned i = 0; i < OUTCOME_refusal; i++)
            sectors[merges] += outcome.counters.l2[CLIENT_global_write][i];
    }
    ck_assert_uint_eq(sectors[0], 4 * 16UL);
    ck_assert(sectors[1] >= 16 && sectors[1] <= 32); // the first line leaves at once
}
END_TEST

static const struct {
    const char *body;
    enum error_kind kind;
    const char *message;
} REFUSALS[] = {
    {"add.u32 %r0, %r0, %r9;", ERROR_BAD_PTX, "k.ptx:5:19: %r9 is not declared"},
    {"add.u32 %r0, %r0;", ERROR_BAD_PTX, "k.ptx:5:1: add needs more operands"},
    {"add.u32 %r0, %r0, 1, 2;", ERROR_BAD_PTX, "k.ptx:5:22: one operand too many"},
    {"add.u64 %rd0, %r0, 1;", ERROR_BAD_PTX, "%r0 is .b32, where 64 bits are needed"},
    {"@%r0 ret;", ERROR_BAD_PTX, "%r0 is .b32"},
    {"add.u32 %r0, %r0, 1.5;", ERROR_BAD_PTX, "does not suit"},
    {"bra NOWHERE;", ERROR_BAD_PTX, "k.ptx:5:5: this is not a label"},
    {"A: A:", ERROR_BAD_PTX, "A is declared twice"},
    {".extern .shared .b8 d[];", ERROR_BAD_PTX, "must be declared outside functions"},
    {"ld.param.u64 %rd0, [out+8];", ERROR_BAD_PTX, "outside out"},
    {"st.param.u64 [out], 0;", ERROR_BAD_PTX, "read-only"},
    {"ld.global.v2.u32 {%r0}, [%rd0];", ERROR_BAD_PTX, "expected a vector of 2"},
    {"add.rz.u32 %r0, %r0, 1;", ERROR_UNSUPPORTED,
     "k.ptx:5:1: the instruction add.rz.u32 is not supported"},
    {"cp.async.bulk.commit_group;", ERROR_UNSUPPORTED,
     "cp.async.bulk.commit_group is not supported: warpsim does not simulate bulk and tensor"},
    {"frob.u32 %r0;", ERROR_BAD_PTX, "has no instruction frob"},
    {"cp.async.cg.shared.global [%r0], [%rd0], 8;", ERROR_BAD_PTX, "must be 16"},
    {"mov.u32 %r0, %envreg32;", ERROR_BAD_PTX, "%envreg32 is not declared"},
    {".reg .v2 .b32 V; mov.u32 %r0, V.z;", ERROR_BAD_PTX, "V is a vector of 2"},
    {"alloca.u32 %r0, 8, 3;", ERROR_BAD_PTX, "a power of two"},
    {".reg .b32 many<2000000000>;", ERROR_UNSUPPORTED, "at most"},
    {".local .b8 large[600000];", ERROR_LAUNCH_RESOURCES, "large does not fit"},
};

START_TEST(what_cannot_be_lowered_is_named_and_pointed_at) {
    ck_assert(!run(REFUSALS[_i].body));
    ck_assert_int_eq(outcome.error.kind, REFUSALS[_i].kind);
    assert_contains(error_message(&outcome.error), REFUSALS[_i].message);
    assert_contains(error_message(&outcome.error), "^");
    error_clear(&outcome.error);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_compute_what_the_manual_says, 0, COUNT_OF(RESULTS));
    tcase_add_test(tests, folded_instructions_count_as_ptx_but_are_not_issued);
    tcase_add_test(tests, shared_memory_costs_the_same_through_a_generic_address);
    tcase_add_test(tests, a_warp_that_adds_to_one_address_makes_one_atomic);
    tcase_add_test(tests, stores_to_the_same_sectors_merge_while_they_wait);
    tcase_add_loop_test(tests, what_cannot_be_lowered_is_named_and_pointed_at, 0,
                        COUNT_OF(REFUSALS));
}
