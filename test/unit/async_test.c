// Asynchronous copies, mbarriers, prefetches and sleep: what they do, and how long it takes.
#include <stdio.h>

#include "test/unit/kernel_runner.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// Gives each thread 16 bytes of ones at %r1 in shared memory, and 16 bytes at %rd1 in global
// memory: its number, then the bytes 4 to 15. There is an mbarrier, `bar`, and %p0 is thread 0.
#define SET_UP                                                                              \
    ".shared .align 16 .b8 s[2048]; .shared .b64 bar; mov.u32 %r1, s;"                      \
    "mad.lo.u32 %r1, %r0, 16, %r1; st.shared.v4.u32 [%r1], {-1, -1, -1, -1};"               \
    "ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r0, 16, %rd0; add.u64 %rd1, %rd1, 4096;" \
    "st.global.v4.u32 [%rd1], {%r0, 0x07060504, 0x0b0a0908, 0x0f0e0d0c};"                   \
    "setp.eq.u32 %p0, %r0, 0;"
#define INIT(count) SET_UP "@%p0 mbarrier.init.shared.b64 [bar], " #count "; bar.sync 0;"
#define WORD(n) "cp.async.wait_all; ld.shared.u32 %r0, [%r1+4*" #n "];"
#define AWAIT(parity) \
    "{ W: mbarrier.test_wait.parity.shared.b64 %p1, [bar], " #parity "; @!%p1 bra W; }"
// Sleeps once it has waited a while.
#define BACK_OFF(more)                                                                             \
    "mov.u64 %rd0, %globaltimer; W: mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0; @%p1 ret;" \
    "mov.u64 %rd2, %globaltimer; sub.u64 %rd2, %rd2, %rd0;" more                                   \
    "setp.lt.u64 %p2, %rd2, 1000; @%p2 bra W; nanosleep.u32 5000; bra W;"
#define PHASE_0_ENDED "mbarrier.try_wait.parity.b64 %p1, [bar], 0, 50; selp.u32 %r0, 1, 0, %p1;"

static const struct kernel_case RESULTS[] = {
    {"16 bytes", SET_UP "membar.gl; cp.async.cg.shared.global [%r1], [%rd1], 16;" WORD(0), 0, 31},
    {"a copy sees stores that are not yet committed",
     SET_UP "cp.async.cg.shared::cta.global.L2::128B [%r1], [%rd1], 16;" WORD(3), 0x0f0e0d0c,
     0x0f0e0d0c},
    {"and atomics",
     SET_UP "red.global.add.u32 [%rd1], 100; cp.async.ca.shared.global [%r1], [%rd1], 4;" WORD(0),
     100, 131},
    {"8 bytes, with offsets",
     SET_UP "membar.gl; cp.async.ca.shared.global [%r1+8], [%rd1+0], 8;" WORD(3), 0x07060504,
     0x07060504},
    {"4 bytes leave the rest",
     SET_UP "membar.gl; cp.async.ca.shared.global [%r1], [%rd1+8], 4;" WORD(1), -1, -1},
    {"a short source is filled with zeros",
     SET_UP "selp.u32 %r2, 6, 3, %p0; cp.async.cg.shared.global [%r1], [%rd1], 16, %r2;" WORD(1),
     0x0504, 0},
    {"an empty source needs no address",
     SET_UP "cp.async.cg.shared.global [%r1], [3], 16, 0;" WORD(2), 0, 0},
    {"an ignored source, and a policy",
     SET_UP "createpolicy.fractional.L2::evict_last.b64 %rd2, 0.5;"
            "cp.async.ca.shared.global.L2::cache_hint [%r1], [%rd1], 8, !%p0, %rd2;" WORD(1),
     0x07060504, 0},
    {"a source among the kernel's parameters",
     SET_UP "@%p0 cvta.param.u64 %rd1, out; cp.async.ca.shared.global [%r1], [%rd1], 8;" WORD(
         0) "cvt.u32.u64 %r2, %rd0; @%p0 sub.u32 %r0, %r0, %r2;",
     0, 31},
    {"for every lane",
     SET_UP "cvta.param.u64 %rd1, out; cp.async.ca.shared.global [%r1], [%rd1], 8;" WORD(
         0) "cvt.u32.u64 %r2, %rd0; sub.u32 %r0, %r0, %r2;",
     0, 0},
    {"a policy alone is no size",
     SET_UP
     "mov.u64 %rd2, 0; cp.async.ca.shared.global.L2::cache_hint [%r1], [%rd1], 8, %rd2;" WORD(1),
     0x07060504, 0x07060504},
    {"more groups than the model tells apart",
     SET_UP "mov.u32 %r2, 0; L: cp.async.cg.shared.global [%r1], [%rd1], 16; cp.async.commit_group;"
            "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 100; @%p1 bra L; cp.async.wait_group 0;"
            "ld.shared.u32 %r0, [%r1];",
     0, 31},
    {"a phase ends with its last arrival",
     INIT(33) "mbarrier.arrive.shared.b64 %rd2, [bar]; mbarrier.test_wait.shared.b64 %p1, [bar], "
              "%rd2;"
              "bar.sync 0; @%p0 mbarrier.arrive.shared.b64 _, [bar]; bar.sync 0;"
              "mbarrier.test_wait.shared.b64 %p2, [bar], %rd2;"
              "selp.u32 %r0, 16, 0, %p1; @%p2 add.u32 %r0, %r0, 1;",
     1, 1},
    {"a state holds the count from before its arrival",
     INIT(100) "@%p0 mbarrier.arrive.shared.b64 _, [bar], 7; bar.sync 0;"
               "mbarrier.arrive.noComplete.shared.b64 %rd2, [bar], 2;"
               "mbarrier.pending_count.b64 %r0, %rd2; redux.sync.max.u32 %r0, %r0, -1;",
     93, 93},
    {"a drop lowers what later phases expect",
     INIT(32) "@%p0 mbarrier.arrive.shared.b64 _, [bar];"
              "@!%p0 mbarrier.arrive_drop.shared.b64 _, [bar];" AWAIT(
                  0) "bar.sync 0; @%p0 mbarrier.arrive.shared.b64 _, [bar];" AWAIT(1),
     0, 31},
    {"transactions hold a phase open",
     INIT(32) "mbarrier.arrive.expect_tx.release.cta.shared::cta.b64 _, [bar], 4;"
              "mbarrier.complete_tx.relaxed.cta.shared.b64 [bar], 3;" PHASE_0_ENDED,
     0, 0},
    {"until they are complete",
     INIT(32) "mbarrier.expect_tx.shared.b64 [bar], 4; cvta.shared.u64 %rd2, bar;"
              "mbarrier.arrive.b64 _, [%rd2]; mbarrier.complete_tx.b64 [%rd2], 4;" PHASE_0_ENDED,
     1, 1},
    {"lanes that wait let the rest of their warp arrive",
     INIT(64) "@%p0 bra LATE; mbarrier.arrive.shared.b64 _, [bar]; mov.u32 %r2, 1;"
              "W: mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0; @%p1 bra E; add.u32 %r2, "
              "%r2, 1;"
              "setp.lt.u32 %p2, %r2, 20; @%p2 bra W; trap;"
              "LATE: mbarrier.arrive.shared.b64 _, [bar]; E:",
     0, 63, 64},
    {"a wait that gives up in time is no deadlock",
     INIT(1) BACK_OFF("setp.gt.u64 %p2, %rd2, 20000000; @%p2 bra E;") "E:", 0, 31},
    {"copies arrive at a barrier, however many notices there are",
     INIT(1280) "mov.u32 %r2, 0; L: cp.async.cg.shared.global [%r1], [%rd1], 16;"
                "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];"
                "add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 20; @%p1 bra L;" AWAIT(
                    0) "ld.shared.u32 %r0, [s+16*63];",
     63, 63, 64},
    {"even after their warp has gone",
     INIT(32) "setp.lt.u32 %p1, %r0, 32; @%p1 bra C; cp.async.cg.shared.global [%r1], [%rd1], 16;"
              "cp.async.mbarrier.arrive.shared.b64 [bar]; mbarrier.arrive.shared.b64 _, [bar]; ret;"
              "C:" AWAIT(0) "ld.shared.u32 %r0, [s+16*63];",
     63, 0, 64},
};

START_TEST(kernels_compute_what_the_manual_says) { assert_results(&RESULTS[_i]); }
END_TEST

static const struct {
    const char *body;
    enum error_kind kind;
    const char *message;
} FAULTS[] = {
    {SET_UP "cp.async.cg.shared.global [%r1+4], [%rd1], 16;", ERROR_MISALIGNED_ADDRESS, "shared"},
    {SET_UP "cp.async.cg.shared.global [%r1], [%rd1+8], 16;", ERROR_MISALIGNED_ADDRESS, "global"},
    {SET_UP "cp.async.cg.shared.global [%r1+4096], [%rd1], 16;", ERROR_ILLEGAL_ADDRESS, "shared"},
    {SET_UP "cp.async.cg.shared.global [%r1], [16], 16, 1;", ERROR_ILLEGAL_ADDRESS, "at 0x10,"},
    {SET_UP "cvta.param.u64 %rd1, out; cp.async.ca.shared.global [%r1], [%rd1+8], 4;",
     ERROR_ILLEGAL_ADDRESS, "not in device"},
    {SET_UP "mbarrier.init.b64 [%rd1], 1;", ERROR_ILLEGAL_ADDRESS, "not in shared memory"},
    {SET_UP "mbarrier.init.shared.b64 [s+4], 1;", ERROR_MISALIGNED_ADDRESS, "multiple of 8"},
    {INIT(2) "mbarrier.arrive.shared.b64 _, [bar], 3;", ERROR_ILLEGAL_INSTRUCTION, "awaits 2"},
    {INIT(33) "mbarrier.arrive.shared.b64 _, [bar];" AWAIT(0), ERROR_DEADLOCK, "spins"},
    {INIT(33) "W: mbarrier.test_wait.parity.shared.b64 %p1, [bar], 0; nanosleep.u32 20; @!%p1 bra "
              "W;",
     ERROR_DEADLOCK, "spins"},
    {INIT(1) BACK_OFF(""), ERROR_DEADLOCK, "spins"},
};

START_TEST(misuse_stops_the_kernel) {
    assert_stops(&(struct kernel_case){.body = FAULTS[_i].body}, FAULTS[_i].kind,
                 FAULTS[_i].message);
}
END_TEST

static struct kernel_outcome outcome;

// The cycles that `timed` takes on an A100, after `before`. Nothing has read %rd1 or what follows.
static uint32_t cycles_of(const char *before, const char *timed) {
    char body[2048];
    snprintf(body, sizeof body,
             "%s add.u64 %%rd1, %%rd1, 4096; %s mov.u32 %%r6, %%clock; %s"
             "mov.u32 %%r7, %%clock; sub.u32 %%r0, %%r7, %%r6;",
             INIT(32), before, timed);
    bool ran = kernel_run("A100", "-gpgpu_perfect_inst_const_cache 1",
                          &(struct kernel_case){.body = body}, &outcome);
    ck_assert_msg(ran, "%s", error_message(&outcome.error));
    return outcome.results[0];
}

#define COPY "cp.async.cg.shared.global [%r1], [%rd1], 16; add.u64 %rd1, %rd1, 512;"
#define GROUP COPY "cp.async.commit_group;"
#define LOAD "ld.global.u32 %r2, [%rd1]; st.shared.u32 [%r1], %r2;"
#define SLEEP "nanosleep.u32 2000;"

START_TEST(only_the_wait_for_a_copy_takes_a_loads_time) {
    uint32_t load = cycles_of("", LOAD);
    ck_assert_uint_lt(cycles_of("", GROUP), load / 4);
    ck_assert_uint_lt(cycles_of("", COPY "cp.async.wait_group 0;"), load / 4); // it is in no group
    ck_assert_uint_lt(cycles_of(GROUP SLEEP, GROUP "cp.async.wait_group 1;"), load / 4);
    ck_assert_uint_gt(cycles_of("", GROUP GROUP "cp.async.wait_group 1;"), load * 3 / 4);
    ck_assert_uint_gt(
        cycles_of("", COPY "cp.async.mbarrier.arrive.noinc.shared.b64 [bar];" AWAIT(0)),
        load * 3 / 4);
    ck_assert_uint_gt(cycles_of("", COPY "cp.async.wait_all;"), load * 3 / 4);
    ck_assert_uint_gt(outcome.counters.stall_slots[STALL_async_copy], load / 2);
}
END_TEST

#define STAGES(wait)                \
    "mov.u32 %r2, 0; L:" GROUP wait \
    "nanosleep.u32 400; add.u32 %r2, %r2, 1; setp.lt.u32 %p1, %r2, 20; @%p1 bra L;"

START_TEST(double_buffering_hides_latency) {
    uint32_t single = cycles_of("", STAGES("cp.async.wait_group 0;"));
    ck_assert_uint_lt(cycles_of(GROUP, STAGES("cp.async.wait_group 1;")), single * 2 / 3);
}
END_TEST

START_TEST(only_a_ca_copy_stays_in_l1) {
    uint32_t from_l2 = cycles_of("cp.async.cg.shared.global [%r1], [%rd1], 16;" SLEEP, LOAD);
    ck_assert_uint_lt(cycles_of("cp.async.ca.shared.global [%r1], [%rd1], 16;" SLEEP, LOAD),
                      from_l2 / 2);
}
END_TEST

START_TEST(a_prefetch_warms_its_cache_and_holds_nothing_up) {
    uint32_t cold = cycles_of(SLEEP, LOAD);
    uint32_t in_l2 = cycles_of("prefetch.global.L2 [%rd1];" SLEEP, LOAD);
    ck_assert_uint_lt(in_l2, cold * 3 / 4);
    ck_assert_uint_lt(cycles_of("prefetch.L1 [%rd1];" SLEEP, LOAD), in_l2 / 2);
    ck_assert_uint_lt(cycles_of("", "prefetch.global.L1 [%rd1];"), cold / 4);
}
END_TEST

START_TEST(sleep_takes_its_time_up_to_a_millisecond) {
    double cycles_per_us = load_gpu("A100", "")->core_mhz;
    ck_assert_double_eq_tol(cycles_of("", SLEEP), 2 * cycles_per_us, 50);
    ck_assert_double_eq_tol(cycles_of("", "nanosleep.u32 -1;"), 1000 * cycles_per_us, 50);
    ck_assert_double_eq_tol(outcome.counters.stall_slots[STALL_sleep], 1000 * cycles_per_us, 50);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_compute_what_the_manual_says, 0, COUNT_OF(RESULTS));
    tcase_add_loop_test(tests, misuse_stops_the_kernel, 0, COUNT_OF(FAULTS));
    tcase_add_test(tests, only_the_wait_for_a_copy_takes_a_loads_time);
    tcase_add_test(tests, double_buffering_hides_latency);
    tcase_add_test(tests, only_a_ca_copy_stays_in_l1);
    tcase_add_test(tests, a_prefetch_warms_its_cache_and_holds_nothing_up);
    tcase_add_test(tests, sleep_takes_its_time_up_to_a_millisecond);
}
