// Blocks on an SM, by the limits that NVIDIA publishes for compute capabilities 7.0 and 8.0.
#include "base/launch.h"
#include "test/unit/config_support.h"

static const struct {
    const char *gpu;
    uint32_t threads, registers, shared_bytes, blocks;
    unsigned limits;
    uint32_t l1_kb;
} CASES[] = {
    {"V100", 256, 16, 0, 8, LIMIT_THREADS, 128},
    {"V100", 225, 32, 0, 8, LIMIT_THREADS | LIMIT_REGISTERS, 128},
    {"V100", 256, 33, 0, 6, LIMIT_REGISTERS, 128},
    {"V100", 32, 16, 256, 32, LIMIT_BLOCKS, 120},
    {"V100", 128, 16, 20 * KB, 4, LIMIT_SHARED, 32},
    {"V100", 1024, 65, 0, 0, LIMIT_REGISTERS, 128},
    {"A100", 128, 16, 41 * KB, 3, LIMIT_SHARED, 60}, // the system keeps 1 KB for each block
};

START_TEST(the_tightest_limit_decides_and_l1_gets_the_rest) {
    const struct gpu_config *gpu = load_gpu(CASES[_i].gpu, "");
    struct occupancy occupancy =
        occupancy_of(gpu, CASES[_i].threads, CASES[_i].registers, CASES[_i].shared_bytes);
    ck_assert_uint_eq(occupancy.blocks_per_sm, CASES[_i].blocks);
    ck_assert_uint_eq(occupancy.limits, CASES[_i].limits);
    ck_assert_uint_eq(occupancy_l1_bytes(gpu, occupancy.blocks_per_sm, CASES[_i].shared_bytes),
                      (size_t)CASES[_i].l1_kb * KB);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_tightest_limit_decides_and_l1_gets_the_rest, 0, COUNT_OF(CASES));
}
