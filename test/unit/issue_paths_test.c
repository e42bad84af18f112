// An SM's short cuts change nothing. Warps run random code, in steps of several ops that end in
// jumps.
#include <string.h>

#include "test/unit/device_support.h"
#include "test/unit/timing_support.h"

enum { OPS = 640, REGISTERS = 12, MOST_WARPS = 24, STEPS = 300, LINE_OPS = 8 };

static struct machine_op ops[OPS];
static struct stretch { uint32_t first, count; } stretches[MOST_WARPS][STEPS + 1];
static struct walker {
    const struct stretch *next, *end;
    uint64_t cycles_hash;
} warps[MOST_WARPS];

static void start_block(struct warp_source *source, unsigned sm, unsigned slot, uint64_t block,
                        void **handles) {
    (void)sm, (void)slot;
    for (unsigned i = 0; i < source->warps_per_block; i++) {
        size_t number = block * source->warps_per_block + i;
        warps[number] = (struct walker){stretches[number], stretches[number] + STEPS, 0};
        handles[i] = &warps[number];
    }
}

static const struct machine_op *next_op(void *warp) {
    return &ops[((struct walker *)warp)->next->first];
}

static void step(void *handle, uint64_t cycle, struct warp_step *result) {
    struct walker *warp = handle;
    warp->cycles_hash = warp->cycles_hash * 31 + cycle;
    result->op_count = warp->next++->count;
    result->active_lanes = UINT32_MAX;
    result->end = warp->next == warp->end ? STEP_EXITS : STEP_CONTINUES;
    result->next = next_op(warp);
}

static void write_code(const struct gpu_config *gpu, uint32_t op_count) {
    static const enum op_class CLASSES[] = {OP_INT_ADD, OP_INT_MAD,  OP_FP32_FMA, OP_FP32_ADD,
                                            OP_SFU,     OP_FP64_ADD, OP_SHUFFLE,  OP_CONVERGE};
    for (uint32_t i = 0; i < op_count; i++) {
        struct machine_op *op = &ops[i];
        *op = (struct machine_op){.index = i,
                                  .write_count = (next_random() % 8 + 5) / 6,
                                  .read_count = next_random() % 5,
                                  .op_class = CLASSES[next_random() % COUNT_OF(CLASSES)]};
        for (unsigned n = 0; n < op->write_count; n++)
            op->writes[n] = 1 + next_random() % (REGISTERS - 1);
        for (unsigned n = 0; n < op->read_count; n++)
            op->reads[n] = 1 + next_random() % (REGISTERS - 1);
        machine_op_price(op, gpu, REGISTERS, 0);
    }
    for (unsigned warp = 0; warp < MOST_WARPS; warp++)
        for (uint32_t i = 0, at = 0; i < STEPS; at += stretches[warp][i++].count) {
            uint32_t count = 1 + next_random() % 12;
            if (at + count > op_count || next_random() % 2) at = next_random() % (op_count - count);
            stretches[warp][i] = (struct stretch){at, count};
        }
}

struct outcome {
    struct counters counters;
    uint64_t cycles_hashes[MOST_WARPS];
};

static struct outcome run(const struct gpu_config *gpu, enum simd simd, unsigned blocks,
                          unsigned warps_per_block) {
    struct warp_source source = {.block_count = blocks,
                                 .warps_per_block = warps_per_block,
                                 .register_count = REGISTERS,
                                 .code_ops = OPS,
                                 .start_block = start_block,
                                 .next_op = next_op,
                                 .step = step};
    struct outcome outcome = {.counters = time_source(gpu, simd, &source)};
    for (unsigned i = 0; i < MOST_WARPS; i++) outcome.cycles_hashes[i] = warps[i].cycles_hash;
    return outcome;
}

static const char *const SETTINGS[][2] = {
    {"V100", ""},
    {"H100", ""},
    {"RTX3070", "-gpgpu_scheduler lrr"},
    {"V100", "-gpgpu_scheduler two_level_active:2:0:1"},
    {"V100", "-icache_size 2KB -fp32_add_latency 100 -sfu_interval 32"},
    {"V100", "-gpgpu_num_reg_banks 4 -gpgpu_reg_file_port_throughput 1 -two_slot_read_words 3"},
};

START_TEST(plain_ops_issue_as_any_other_on_each_vector_path) {
    struct gpu_config gpu = *load_gpu(SETTINGS[_i][0], SETTINGS[_i][1]);
    gpu.sm_count = 1;
    write_code(&gpu, OPS);
    struct outcome quick[SIMD_COUNT];
    for (enum simd simd = 0; simd < SIMD_COUNT; simd++)
        quick[simd] = run(&gpu, choose_path(simd), 6, MOST_WARPS / 6);
    unsigned plain_count = 0;
    for (struct machine_op *op = ops; op < ops + OPS; op++) {
        plain_count += op->is_plain;
        op->is_plain = false;
    }
    ck_assert_uint_gt(plain_count, OPS / 8);
    struct outcome general = run(&gpu, SIMD_PLAIN, 6, MOST_WARPS / 6);
    for (enum simd simd = 0; simd < SIMD_COUNT; simd++)
        ck_assert_mem_eq(&quick[simd], &general, sizeof general);
}
END_TEST

// With one set, and with code a little or much larger than the cache.
START_TEST(the_instruction_cache_misses_where_a_list_in_order_of_use_does) {
    enum { WAYS = 16 };
    const struct gpu_config *gpu =
        small_gpu("-gpgpu_perfect_inst_const_cache 0 -icache_prefetch_lines 0 -icache_size 2KB "
                  "-icache_ways 16");
    write_code(gpu, _i ? OPS : (WAYS + 2) * LINE_OPS);
    uint32_t by_use[OPS] = {UINT32_MAX}, count = 0, hits = 0, misses = 0;
    for (const struct stretch *stretch = stretches[0]; stretch < stretches[0] + STEPS; stretch++)
        for (uint32_t op = stretch->first; op < stretch->first + stretch->count; op++) {
            uint32_t line = op / LINE_OPS, age = 0;
            if (line == by_use[0]) continue;
            while (age < count && by_use[age] != line) age++;
            *(age < min_u64(count, WAYS) ? &hits : &misses) += 1;
            count += age == count;
            memmove(by_use + 1, by_use, age * sizeof *by_use);
            by_use[0] = line;
        }
    struct counters counters = run(gpu, SIMD_PLAIN, 1, 1).counters;
    ck_assert_uint_eq(counters.l1[CLIENT_instruction_read][OUTCOME_hit], hits);
    ck_assert_uint_eq(counters.l1[CLIENT_instruction_read][OUTCOME_miss], misses);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, plain_ops_issue_as_any_other_on_each_vector_path, 0,
                        COUNT_OF(SETTINGS));
    tcase_add_loop_test(tests, the_instruction_cache_misses_where_a_list_in_order_of_use_does, 0,
                        2);
}
