// However lowering fuses, guards, unrolls and reorders a kernel, it computes and counts the same as
// when it is marked for debugging, where each instruction runs as written.
#include <stdlib.h>

#include "test/unit/kernel_runner.h"
#include "test/unit/random_kernel.h"

enum {
    BATCHES = 6,
    KERNELS_PER_BATCH = 50,
    BYTES = RANDOM_KERNEL_THREADS * RANDOM_KERNEL_THREAD_BYTES
};

static const struct setting {
    const char *gpu, *options;
    struct compiled_usage compiled;
} SETTINGS[BATCHES] = {
    {"GTX480", "", {0}},
    {"V100", "-gpgpu_n_clusters 1", {0}},
    {"H100", "-gpgpu_n_clusters 2", {0}},
    {"H100", "-gpgpu_n_clusters 2", {.registers = 12, .frame_bytes = 256}},
    {"A100", FUNCTIONAL, {.registers = 128}},
    {"H100", FUNCTIONAL, {.registers = 12, .frame_bytes = 256}},
};

struct run {
    struct counters counters;
    char memory[BYTES];
};

static void run(struct system *system, const struct setting *setting, uint32_t seed, bool debug,
                char *memory) {
    struct error error = {0};
    char *ptx = random_kernel(seed, debug);
    struct module *module =
        device_load_module(system_device(system, 0), ptx, strlen(ptx), "k.ptx", &error);
    free(ptx);
    void *out = memory_allocate(system_memory(system), BYTES, MEMORY_DEVICE, 0, &error);
    struct launch_request request = {module ? module_kernel(module, "k", setting->compiled, &error)
                                            : NULL,
                                     {1, 1, 1},
                                     {RANDOM_KERNEL_THREADS, 1, 1},
                                     .arguments = (void *[]){&out}};
    memset(out, 0, BYTES);
    ck_assert_msg(request.kernel && run_launch(system, &request, &error), "seed %u: %s", seed,
                  error_message(&error));
    memcpy(memory, out, BYTES);
}

START_TEST(optimised_kernels_compute_and_count_what_plain_ones_do) {
    static struct run plain, optimised;
    const struct setting *setting = &SETTINGS[_i % BATCHES];
    struct system *system =
        test_system(load_gpu(setting->gpu, setting->options), &optimised.counters);
    for (uint32_t seed = _i * KERNELS_PER_BATCH; seed < (_i + 1U) * KERNELS_PER_BATCH; seed++) {
        run(system, setting, seed, true, plain.memory);
        plain.counters = optimised.counters;
        run(system, setting, seed, false, optimised.memory);
        ck_assert_msg(!memcmp(plain.memory, optimised.memory, BYTES), "seed %u: results differ",
                      seed);
#define X(name, unit, meaning)                                                                 \
    ck_assert_msg(plain.counters.name == optimised.counters.name, "seed %u: " #name " differ", \
                  seed);
        PROGRAM_COUNTERS(X)
#undef X
    }
    system_free(system);
}
END_TEST

// The first shuffle's operand takes long, so the second could go ahead of it.
#define SQUARE "cvt.rn.f64.u32 %rd2, %r0; mul.f64 %rd2, %rd2, %rd2; cvt.rzi.u32.f64 %r1, %rd2;"
#define SHUFFLE(guard, to, from) guard " shfl.sync.bfly.b32 " to ", " from ", 16, 31, -1;"
#define SHUFFLES(guard) SHUFFLE(guard, "%r2", "%r1") SHUFFLE(guard, "%r3", "%r0")
#define SUM "mad.lo.u32 %r4, %r2, 100, %r3;"
#define HALVES \
    "ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r0, 4, %rd0; setp.lt.u32 %p0, %r0, 16;"
#define ARM(ending) SQUARE SHUFFLES("") SUM "st.global.u32 [%rd1], %r4;" ending

START_TEST(shuffles_that_lanes_reach_apart_pair_up_in_the_order_of_the_text) {
    static const char *const BODIES[] = {
        HALVES "@%p0 bra LOW;" ARM("ret;") "LOW:" ARM("ret;"),
        HALVES "@%p0 bra LOW;" ARM("bra END;") "LOW:" ARM("END: ret;"),
        HALVES SQUARE "mul.lo.u32 %r7, %r0, %r0;" SHUFFLES("@%p0") SHUFFLE("@!%p0", "%r5", "%r7")
            SHUFFLE("@!%p0", "%r6",
                    "%r0") "selp.u32 %r2, %r2, %r5, %p0; selp.u32 %r3, %r3, %r6, %p0;" SUM
                           "mov.u32 %r0, %r4;",
    };
    assert_results(&(struct kernel_case){"shuffles", BODIES[_i], 16 * 16 * 100 + 16,
                                         15 * 15 * 100 + 15, .threads = WARP_LANES});
}
END_TEST

// Each warp stops in mid-step for its atomic's result, with its own number in a scratch word.
START_TEST(a_warp_that_waits_for_an_atomic_keeps_its_temporaries) {
    assert_results(&(struct kernel_case){
        "atomic",
        "ld.param.u64 %rd0, [out]; mad.wide.u32 %rd1, %r0, 4, %rd0;"
        ".shared .u32 own[256]; mov.u32 %r3, own; mad.lo.u32 %r3, %r0, 4, %r3; st.shared.u32 "
        "[%r3], %r0;"
        "atom.global.add.u32 %r1, [%rd1+8192], 1; ld.shared.u32 %r2, [%r3]; add.u32 %r0, %r1, %r2;",
        0, 255, .threads = 256});
}
END_TEST

// For a longer search, set WARPSIM_TEST_BATCHES.
void add_tests(TCase *tests) {
    const char *batches = getenv("WARPSIM_TEST_BATCHES");
    tcase_add_loop_test(tests, optimised_kernels_compute_and_count_what_plain_ones_do, 0,
                        batches ? (int)strtol(batches, NULL, 10) : BATCHES);
    tcase_add_loop_test(tests, shuffles_that_lanes_reach_apart_pair_up_in_the_order_of_the_text, 0,
                        3);
    tcase_add_test(tests, a_warp_that_waits_for_an_atomic_keeps_its_temporaries);
}
