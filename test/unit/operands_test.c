// Forms of operands, accesses, atomics and special registers that compilers seldom emit.
#include "test/unit/kernel_runner.h"

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

// %rd1 is 32 bytes of the thread's own, and %rd0 is 32 bytes that all share.
#define MEMORY                                            \
    "ld.param.u64 %rd0, [out]; add.u64 %rd0, %rd0, 4096;" \
    "mad.wide.u32 %rd1, %r0, 32, %rd0; add.u64 %rd1, %rd1, 32;"
#define RESULT_BYTES(a, b) "mad.lo.u32 %r0, " a ", 256, " b ";"
#define TABLES ".global .u32 g[4] = {5, 6, 7, 8}; .const .u32 c[4] = {1, 2, 3, 4};"

static const struct kernel_case RESULTS[] = {
    {"a vector register, by both sets of selectors",
     MEMORY ".reg .v4 .b32 V, W; mov.v4.b32 V, {%r0, 1, 2, 3}; add.u32 V.y, V.r, V.a;"
            "st.global.v4.b32 [%rd1], V; ld.global.v4.b32 W, [%rd1];" RESULT_BYTES("W.g", "W.z"),
     0x302, 0x2202},
    {"a vector move may swap",
     "mov.u32 %r1, 9; mov.v2.u32 {%r0, %r1}, {%r1, %r0};" RESULT_BYTES("%r0", "%r1"), 0x900, 0x91f},
    {"numbered vectors of wide and narrow elements",
     ".reg .v2 .b64 D<2>; .reg .v4 .b8 B; .reg .v2 .b16 H; mov.v2.b64 D1, {1, 0x0102030405060708};"
     "mov.v2.b64 D0, D1; mov.b64 {%r1, _}, D0.y; mov.b32 B, %r1; mov.b32 %r1, B; mov.b32 H, %r1;"
     "mov.b32 %r0, {H.y, H.x};",
     0x07080506, 0x07080506},
    {"a special register as a vector",
     "mov.v4.u32 {%r1, %r2, %r3, %r4}, %ntid; mov.u16 %h0, %tid.r; cvt.u32.u16 %r0, %h0;"
     "add.u32 %r1, %r1, %r2; add.u32 %r1, %r1, %r4;" RESULT_BYTES("%r1", "%r0"),
     0x2100, 0x211f},
    {"a register as a subscript",
     ".shared .u32 s[33]; st.shared.u32 s[%r0+1], %r0; bar.sync 0; and.b32 %r1, %r0, 1;"
     "cvt.u64.u32 %rd1, %r1; ld.global.u32 %r2, g[%rd1+2]; ld.shared.u32 %r3, s[32];" RESULT_BYTES(
         "%r2", "%r3"),
     0x71f, 0x81f, 0, TABLES},
    {"narrow addresses of constants and shared memory",
     ".shared .u32 s[2]; mov.u32 %r1, c; ld.const.u32 %r2, [%r1+8]; st.shared.u32 [s+4], 9;"
     "mov.u32 %r3, s+0x10004; cvt.u16.u32 %h0, %r3; ld.shared.u32 %r3, [%h0];" RESULT_BYTES("%r2",
                                                                                            "%r3"),
     0x309, 0x309, 0, TABLES},
    {"a function's own constants and globals",
     "{ .const .u32 g[2] = {1, 2}; ld.const.u32 %r1, g[1]; } { .global .u32 g = 9; ld.u32 %r2, "
     "[g]; }"
     "ld.global.u32 %r3, [g]; add.u32 %r2, %r2, %r3;" RESULT_BYTES("%r1", "%r2"),
     0x20e, 0x20e, 0, TABLES},
    {"numbered variables are apart",
     ".local .u32 v<3>; st.local.u32 [v1], 1; st.local.u32 [v2], 2; st.local.u32 [v0], 3;"
     "ld.local.u32 %r1, [v1]; ld.local.u32 %r2, [v2];" RESULT_BYTES("%r1", "%r2"),
     0x102, 0x102},
    {"a kernel's parameter through a generic address",
     "cvta.param.u64 %rd1, out; ld.u64 %rd2, [%rd1]; ld.param.u64 %rd0, [out];"
     "isspacep.param %p0, %rd1; setp.eq.and.u64 %p0, %rd0, %rd2, %p0; selp.u32 %r0, 1, 0, %p0;",
     1, 1},
    {"which is a global one too",
     MEMORY "st.global.u32 [%rd1], 7; cvta.param.u64 %rd2, out; isspacep.global %p0, %rd2;"
            "@!%p0 trap; setp.eq.u32 %p1, %r0, 0; @%p1 cvta.to.global.u64 %rd1, %rd2;"
            "ld.global.nc.u32 %r0, [%rd1]; ld.param.u32 %r1, [out]; @%p1 sub.u32 %r0, %r0, %r1;",
     0, 7},
    {"256 bits, over their own address",
     MEMORY "st.global.L2::evict_last.v8.b32 [%rd1], {0, 1, 2, 3, 4, 5, %r0, 7};"
            "ld.global.v4.b64 {%rd1, _, %rd0, %rd2}, [%rd1];"
            "cvt.u32.u64 %r1, %rd0; cvt.u32.u64 %r2, %rd2;" RESULT_BYTES("%r1", "%r2"),
     0x400, 0x41f},
    {"a store may leave elements out",
     MEMORY "st.global.u32 [%rd1+4], 9; st.global.v8.b32 [%rd1], {1, _, 3, 4, 5, 6, 7, 8};"
            "ld.global.v8.b32 {_, %r1, _, _, _, _, _, %r2}, [%rd1];" RESULT_BYTES("%r1", "%r2"),
     0x908, 0x908},
    {"eight halves",
     MEMORY
     "st.global.v8.b16 [%rd1], {0, 1, 2, 3, 4, 5, 6, 7};"
     "ld.global.v8.u16 {%h0, %h1, %h2, %h3, %h4, %h5, %h6, %h7}, [%rd1]; mov.b32 %r0, {%h7, %h2};",
     0x20007, 0x20007},
    {"scopes, fences and hints change nothing",
     MEMORY "st.mmio.relaxed.sys.global.u32 [%rd1], %r0; fence.acq_rel.cluster; fence.proxy.async;"
            "membar.proxy.alias; fence.mbarrier_init.release.cluster; pmevent.mask 3;"
            "fence.proxy.async.shared::cta; fence.release.sync_restrict::shared::cta.cluster;"
            "createpolicy.range.L2::evict_last.L2::evict_first.b64 %rd2, [%rd1], 32, 64;"
            "applypriority.global.L2::evict_normal [%rd0], 128; discard.L2 [%rd0+2048], 128;"
            "prefetch.global.L2::evict_last [8]; prefetchu.L1 [%rd1]; prefetch.local.L1 [64];"
            "ld.acquire.cluster.global.L1::evict_last.L2::cache_hint.u32 %r0, [%rd1], %rd2;",
     0, 31},
    {"one lane wins a 128-bit compare-and-swap",
     MEMORY ".reg .b128 q<3>; mov.b128 q0, {0, 0}; add.u32 %r1, %r0, 1;"
            "mov.b128 q1, {%r1, 2, 3, %r1}; atom.global.cas.b128 q2, [%rd0], q0, q1;"
            "mov.b128 q1, q0; mov.b128 {%r1, %r2, %r3, %r4}, q2; setp.eq.u32 %p0, %r3, 0;"
            "vote.sync.ballot.b32 %r5, %p0, -1; popc.b32 %r5, %r5; ld.global.u32 %r2, "
            "[%rd0+8];" RESULT_BYTES("%r5", "%r2"),
     0x103, 0x103},
    {"a 128-bit compare looks at every word",
     MEMORY ".reg .b128 q<3>; mov.b128 q0, {0, 0, 0, 1}; mov.b128 q1, {7, 7, 7, 7};"
            "atom.cas.b128 _, [%rd1], q0, q1; ld.u32 %r0, [%rd1];",
     0, 0},
    {"a 128-bit exchange",
     ".shared .align 16 .b32 s[128]; .reg .b128 q<2>; mov.u32 %r1, s; mad.lo.u32 %r1, %r0, 16, %r1;"
     "st.shared.v4.u32 [%r1], {1, 2, 3, %r0}; mov.b128 q0, {5, 6, 7, 8};"
     "atom.shared::cluster.exch.b128 q1, [%r1], q0; mov.b128 {_, _, _, %r2}, q1;"
     "ld.shared.u32 %r3, [%r1+8];" RESULT_BYTES("%r3", "%r2"),
     0x700, 0x71f},
    {"a vector of singles is added",
     MEMORY "red.global.add.v4.f32 [%rd0], {1.0, 2.0, 3.0, 0.5};"
            "atom.global.add.v2.f32 {%r1, %r0}, [%rd0+8], {0.0, 0.0};",
     0x41800000, 0x41800000},
    {"the greater of each half, NaN aside",
     MEMORY "st.global.v4.b16 [%rd1], {0x3c00, 0x7fff, 0x4400, 0x8000}; mov.b16 %h0, 0x4000;"
            "atom.global.max.noftz.v4.f16 {%h1, %h2, %h3, %h4}, [%rd1], {%h0, %h0, %h0, %h0};"
            "ld.global.v4.b16 {%h4, %h5, %h6, %h7}, [%rd1]; xor.b16 %h6, %h6, %h1; mov.b32 %r0, "
            "{%h5, %h6};",
     0x78004000, 0x78004000},
    {"a cluster is one block",
     "mov.u32 %r1, %cluster_nctarank; mov.u32 %r2, %cluster_nctaid.z; add.u32 %r1, %r1, %r2;"
     "mov.u32 %r2, %nclusterid.x; add.u32 %r1, %r1, %r2; mov.u32 %r2, %cluster_ctarank;"
     "mov.pred %p0, %is_explicit_cluster; @%p0 trap; mov.u32 %r3, %clusterid.x;"
     "add.u32 %r2, %r2, %r3;" RESULT_BYTES("%r1", "%r2"),
     0x300, 0x300},
    {"whose barrier and shared memory are the block's",
     ".shared .u32 s[64]; st.shared.u32 s[%r0], %r0; barrier.cluster.arrive; barrier.cluster.wait;"
     "mapa.shared::cluster.u32 %r1, s, 0; getctarank.shared::cluster.u32 %r2, %r1;"
     "ld.shared::cluster.u32 %r3, [%r1+252];" RESULT_BYTES("%r2", "%r3"),
     63, 63, 64},
    {"reserved shared memory is apart from the kernel's",
     ".shared .u32 s[64]; st.shared.u32 s[%r0], 1; mov.u32 %r1, %reserved_smem_offset_1;"
     "mad.lo.u32 %r1, %r0, 4, %r1; st.shared.u32 [%r1+32], 2; bar.sync 0;"
     "ld.shared.u32 %r2, s[%r0]; ld.shared.u32 %r3, [%r1+32];" RESULT_BYTES("%r2", "%r3"),
     0x102, 0x102, 64},
    {"the total of shared memory is in whole units",
     ".shared .u32 s; mov.u32 %r0, %total_smem_size;", 128, 128},
    {"registers with no meaning can be read",
     "mov.b32 %r1, %envreg31; mov.u64 %rd1, %pm7_64; mov.u32 %r2, %pm0; mov.u64 %rd2, %gridid;"
     "mov.b64 {_, %r0}, %rd2;",
     0, 0},
    {"each set of members elects one",
     "setp.lt.u32 %p0, %r0, 8; selp.b32 %r1, 0xff, 0xffffff00, %p0; elect.sync %r2|%p1, %r1;"
     "setp.eq.u32 %p2, %r2, %r0; xor.pred %p2, %p2, %p1; @%p2 trap;"
     "vote.sync.ballot.b32 %r3, %p1, -1; and.b32 %r3, %r3, %r1; popc.b32 %r0, %r3;",
     1, 1},
    {"a shuffle from a lane that takes no part gives zero",
     "add.u32 %r0, %r0, 5; setp.gt.u32 %p0, %r0, 6; @%p0 bra E; shfl.sync.down.b32 %r1, %r0, 1, "
     "31, 3;"
     "shfl.sync.down.b32 %r2, %r0, 16, 31, 3; add.u32 %r0, %r1, %r2; E:",
     6, 36},
    {"a reduction of floats",
     "neg.s32 %r1, %r0; cvt.rn.f32.s32 %r1, %r1; setp.eq.u32 %p0, %r0, 31; @%p0 mov.b32 %r1, -1;"
     "redux.sync.max.abs.f32 %r0, %r1, -1; redux.sync.min.NaN.f32 %r2, %r1, -1; @%p0 mov.b32 %r0, "
     "%r2;",
     0x41f00000, 0x7fffffff},
};

START_TEST(kernels_compute_what_the_manual_says) { assert_results(&RESULTS[_i]); }
END_TEST

START_TEST(a_global_access_reaches_no_other_window_and_writes_no_parameter) {
    static const char *const BODIES[] = {
        "cvta.param.u64 %rd1, out; st.global.u32 [%rd1], 1;",
        "cvta.param.u64 %rd1, out; ld.global.u32 %r0, [%rd1+8];",
        ".shared .b32 s; cvta.shared.u64 %rd1, s; setp.eq.u32 %p0, %r0, 0;"
        "@%p0 cvta.param.u64 %rd1, out; ld.global.u32 %r0, [%rd1];",
    };
    assert_stops(&(struct kernel_case){.body = BODIES[_i]}, ERROR_ILLEGAL_ADDRESS, "illegal");
}
END_TEST

// The range is the first 33 words of `host`. Gives the cycles taken, or 0 after a fault.
static uint64_t run_on_host_memory(const char *mode, uint32_t *host, bool read_only,
                                   const char *body, const char *fault) {
    struct kernel_outcome outcome = {0};
    struct system *system = test_system(load_gpu("GTX480", mode), &outcome.counters);
    struct allocation range = {(char *)host, 33 * sizeof *host, .origin = ORIGIN_REGISTERED};
    ck_assert(memory_register(system_memory(system), &range, read_only));
    bool ran = kernel_run_in(system, &(struct kernel_case){.body = body}, host, &outcome);
    system_free(system);
    ck_assert_msg(ran == !fault, "%s", error_message(&outcome.error));
    if (fault) assert_contains(error_message(&outcome.error), fault);
    error_clear(&outcome.error);
    return outcome.counters.cycles;
}

#define HOST "ld.param.u64 %rd0, [out];"

START_TEST(kernels_reach_registered_memory_to_the_byte) {
    const char *mode = _i ? FUNCTIONAL : "";
    static _Alignas(4096) uint32_t hosts[2][4096];
    uint64_t cycles[2];
    for (int i = 0; i < 2; i++) {
        hosts[i][32] = 100;
        cycles[i] = run_on_host_memory(
            mode, hosts[i], false,
            HOST ".shared .align 16 .b32 s[4]; red.add.u32 [%rd0+128], 1; prefetch.L1 [%rd0];"
                 "cp.async.cg.shared.global [s], [%rd0+128], 16, 4; cp.async.wait_all;"
                 "ld.shared.u32 %r1, [s]; ld.global.u32 %r2, [%rd0+128]; add.u32 %r0, %r1, %r2;",
            NULL);
        ck_assert_uint_eq(hosts[i][31], 264);
    }
    ck_assert_uint_eq(cycles[0], cycles[1]);
    run_on_host_memory(mode, *hosts, false, HOST "ld.volatile.u8 %r0, [%rd0+132];",
                       "not in device");
    run_on_host_memory(mode, *hosts, false, HOST "ld.u64 %rd1, [%rd0+128];", "not in device");
    run_on_host_memory(mode, *hosts, false, HOST "ld.u32 %r0, [%rd0+2];", "misaligned");
    run_on_host_memory(mode, *hosts, true, HOST "ld.u32 %r0, [%rd0]; ret;", NULL);
    run_on_host_memory(mode, *hosts, true, "", "read-only");
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, kernels_compute_what_the_manual_says, 0, COUNT_OF(RESULTS));
    tcase_add_loop_test(tests, a_global_access_reaches_no_other_window_and_writes_no_parameter, 0,
                        3);
    tcase_add_loop_test(tests, kernels_reach_registered_memory_to_the_byte, 0, 2);
}
