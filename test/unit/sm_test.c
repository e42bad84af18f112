// An SM, fed by a script in place of the emulator. Every warp runs the same ops and then exits.
// Behind the SM, L2 always hits: a request takes 1 + 50 cycles, and a one-flit reply as long.
#include <stdio.h>
#include <string.h>

#include "test/unit/timing_support.h"

enum { MOST_OPS = 12, MOST_WARPS = 4, REGISTERS = 16 };

struct scripted_op {
    enum op_class op_class;
    uint16_t write, reads[3];
    // For an access. One that writes no register is a store.
    uint32_t address, stride_bytes;
    enum access_space space;
    bool bypass_l1;
};

#define FADD(...) \
    { OP_FP32_ADD, __VA_ARGS__ }
#define IADD(...) \
    { OP_INT_ADD, __VA_ARGS__ }
#define SHARED(...) \
    { OP_SHARED_ACCESS, __VA_ARGS__ }
#define MEMORY(...) \
    { OP_MEMORY_ACCESS, __VA_ARGS__ }
#define EXIT \
    { .op_class = OP_BRANCH }

#pragma GCC diagnostic ignored "-Wmissing-field-initializers"
static const struct test_case {
    const char *name, *config;
    unsigned warps, blocks;
    struct scripted_op ops[MOST_OPS];
    const char *issue_cycles; // of each warp's ops, with | between warps
    enum stall stall;
    unsigned stall_slots;
} CASES[] = {
    {"a dependent op waits for the latency",
     "",
     1,
     1,
     {FADD(1), FADD(2, {1}), FADD(3, {2}), EXIT},
     "0 4 8 9",
     STALL_dependency,
     6},
    {"so does one that writes the same register",
     "",
     1,
     1,
     {FADD(1), IADD(1), EXIT},
     "0 4 5",
     STALL_dependency,
     3},
    {"an independent op waits for the interval",
     "",
     1,
     1,
     {FADD(1), FADD(2), FADD(3), EXIT},
     "0 2 4 5",
     STALL_unit_busy,
     2},
    {"another unit need not wait",
     "",
     1,
     1,
     {FADD(1), IADD(2), FADD(3), EXIT},
     "0 1 2 3",
     STALL_unit_busy,
     0},
    {"nor a second pipe",
     "-gpgpu_num_sp_units 2",
     1,
     1,
     {FADD(1), FADD(2), FADD(3), EXIT},
     "0 1 2 3",
     STALL_unit_busy,
     0},
    {"with no integer unit, integers take the FP32 pipe",
     "-gpgpu_num_int_units 0",
     1,
     1,
     {FADD(1), IADD(2), EXIT},
     "0 2 3",
     STALL_unit_busy,
     1},
    {"a latency longer than the wheel",
     "-fp32_add_latency 500",
     1,
     1,
     {FADD(1), FADD(2, {1}), EXIT},
     "0 500 501",
     STALL_dependency,
     499},
    {"three operands in one bank take three cycles",
     "-gpgpu_num_reg_banks 2 -gpgpu_reg_file_port_throughput 1",
     1,
     1,
     {IADD(1, {2, 4, 6}), IADD(3, {2, 5}), IADD(7, {1}), EXIT},
     "0 3 6 7",
     STALL_register_bank,
     2},
    {"an op that reads many words keeps its scheduler from other warps",
     "-two_slot_read_words 3",
     2,
     1,
     {IADD(1, {2, 3, 4}), EXIT},
     "0 2|3 5",
     STALL_register_bank,
     2},
    {"dual issue",
     "-gpgpu_max_insn_issue_per_warp 2",
     1,
     1,
     {FADD(1), IADD(2), IADD(3), IADD(4), EXIT},
     "0 0 1 2 2",
     STALL_unit_busy,
     0},
    {"a branch holds its warp", "", 1, 1, {{OP_BRANCH}, IADD(1), EXIT}, "0 8 9", STALL_branch, 7},
    {"gto stays with a warp",
     "",
     2,
     1,
     {IADD(1), IADD(2), EXIT},
     "0 1 2|3 4 5",
     STALL_dependency,
     0},
    {"and then goes to the oldest",
     "",
     3,
     1,
     {IADD(1), IADD(2), IADD(3, {1}), EXIT},
     "0 1 4 5|2 3 6 7|8 9 12 13",
     STALL_dependency,
     2},
    {"oldest first goes back at once",
     "-gpgpu_scheduler old -int_add_latency 2",
     2,
     1,
     {IADD(1), IADD(2, {1}), IADD(3), EXIT},
     "0 2 3 4|1 5 6 7",
     STALL_dependency,
     0},
    {"lrr takes turns",
     "-gpgpu_scheduler lrr",
     2,
     1,
     {IADD(1), IADD(2), EXIT},
     "0 2 4|1 3 5",
     STALL_dependency,
     0},
    {"two-level takes turns within its active set",
     "-gpgpu_scheduler two_level_active:2:0:1",
     3,
     1,
     {IADD(1), IADD(2), EXIT},
     "0 2 4|1 3 5|6 7 8",
     STALL_dependency,
     0},
    {"schedulers issue side by side",
     "-gpgpu_num_sched_per_core 2 -gpgpu_num_sp_units 2",
     2,
     1,
     {FADD(1), FADD(2), EXIT},
     "0 2 3|0 2 3",
     STALL_unit_busy,
     2},
    {"and take turns at a unit that they share",
     "-gpgpu_num_sched_per_core 2",
     2,
     1,
     {FADD(1), FADD(2), EXIT},
     "0 4 5|2 6 7",
     STALL_unit_busy,
     8},
    {"a barrier counts from the last arrival",
     "",
     2,
     1,
     {FADD(1), {OP_BARRIER}, EXIT},
     "0 1 24|2 3 23",
     STALL_barrier,
     19},
    {"arrivals from all schedulers take turns at a barrier",
     "-gpgpu_num_sched_per_core 2 -barrier_interval 5",
     2,
     1,
     {FADD(1), {OP_BARRIER}, EXIT},
     "0 1 26|2 3 26",
     STALL_barrier,
     46},
    {"a block starts a window after its slot frees",
     "-gpgpu_shader_cta 1",
     1,
     2,
     {IADD(1), EXIT},
     "0 1|101 102",
     STALL_idle,
     99},
    {"the first block waits for the launch",
     "-gpgpu_kernel_launch_latency 70 -gpgpu_TB_launch_latency 5",
     1,
     2,
     {EXIT},
     "80|81",
     STALL_idle,
     80},
    {"or later, after a longer turnaround",
     "-gpgpu_shader_cta 1 -block_turnaround 150",
     1,
     2,
     {IADD(1), EXIT},
     "0 1|151 152",
     STALL_idle,
     149},
    {"and once its stores have drained",
     "-gpgpu_shader_cta 1 -store_drain_latency 40",
     1,
     2,
     {MEMORY(0), EXIT},
     "0 1|140 141",
     STALL_dependency,
     0},
    {"blocks go out an interval apart",
     "-block_interval 7",
     1,
     3,
     {EXIT},
     "0|7|14",
     STALL_idle,
     12},
    {"and so do warps", "-warp_interval 3", 3, 1, {EXIT}, "0|3|6", STALL_idle, 4},
    {"integer products may take the FP32 pipe",
     "-int_multiply_pipe fp32",
     1,
     1,
     {FADD(1), {OP_INT_MAD, 2}, EXIT},
     "0 2 3",
     STALL_unit_busy,
     1},
    {"or have their own",
     "-int_multiply_pipe own",
     1,
     1,
     {FADD(1), {OP_INT_MAD, 2}, IADD(3), EXIT},
     "0 1 2 3",
     STALL_unit_busy,
     0},
    {"accesses queue for their scheduler's address unit",
     "-address_interval 4",
     1,
     1,
     {SHARED(1, {0}, 0, 4), SHARED(2, {0}, 0, 4), SHARED(3, {0}, 0, 4), IADD(4, {3}), EXIT},
     "0 1 2 28 29",
     STALL_shared_data,
     25},
    {"and hold the data path for a least time",
     "-access_interval 2",
     1,
     1,
     {SHARED(1, {0}, 0, 4), SHARED(2, {0}, 0, 4), SHARED(3, {0}, 0, 4), IADD(4, {3}), EXIT},
     "0 1 2 24 25",
     STALL_shared_data,
     21},
    {"shared memory",
     "",
     1,
     1,
     {SHARED(1, {0}, 0, 4), IADD(2, {1}), EXIT},
     "0 20 21",
     STALL_shared_data,
     19},
    {"a 32-way conflict adds 31 passes",
     "",
     1,
     1,
     {SHARED(1, {0}, 0, 128), IADD(2, {1}), EXIT},
     "0 51 52",
     STALL_shared_data,
     50},
    {"or twice as long, for one scheduler",
     "-shared_pass_interval 2",
     1,
     1,
     {SHARED(1, {0}, 0, 128), IADD(2, {1}), EXIT},
     "0 82 83",
     STALL_shared_data,
     81},
    {"a conflict fills the pipeline",
     "-l1_queue_entries 4",
     1,
     1,
     {SHARED(1, {0}, 0, 128), SHARED(2, {0}, 0, 4), IADD(3, {2}), EXIT},
     "0 28 52 53",
     STALL_shared_queue,
     27},
    {"a miss adds the round trip to L1's latency",
     "",
     1,
     1,
     {MEMORY(1), MEMORY(2, {1}), IADD(3, {2}), EXIT},
     "0 132 162 163",
     STALL_l2_data,
     131},
    {"a second miss shares the first one's fill",
     "",
     1,
     1,
     {MEMORY(1), MEMORY(2), IADD(3, {2}), EXIT},
     "0 1 132 133",
     STALL_l2_data,
     130},
    {"a bypass never hits",
     "",
     1,
     1,
     {MEMORY(1), MEMORY(2, {1}, .bypass_l1 = true), IADD(3, {2}), EXIT},
     "0 132 264 265",
     STALL_l2_data,
     262},
    {"32 lines take 32 cycles, even as hits",
     "",
     1,
     1,
     {MEMORY(1, {0}, 0, 128), MEMORY(2, {1}, 0, 128), IADD(3, {2}), EXIT},
     "0 163 224 225",
     STALL_l1_data,
     60},
    {"but 8 cycles if their words are in different banks",
     "-l1_lines_per_cycle 4",
     1,
     1,
     {MEMORY(1, {0}, 0, 132), MEMORY(2, {1}, 0, 132), IADD(3, {2}), EXIT},
     "0 163 200 201",
     STALL_l1_data,
     36},
    {"with one MSHR, misses go one by one",
     "-l1_mshr_entries 1",
     1,
     1,
     {MEMORY(1), MEMORY(2, {0}, 128), IADD(3, {2}), EXIT},
     "0 1 234 235",
     STALL_l2_data,
     232},
    {"a full queue holds up the next access",
     "-l1_queue_entries 1",
     1,
     1,
     {MEMORY(1, {0}, 0, 128), MEMORY(2), EXIT},
     "0 32 33",
     STALL_memory_queue,
     31},
    {"a whole sector that was stored can hit",
     "",
     1,
     1,
     {MEMORY(0, {0}, 0, 4), MEMORY(1), IADD(2, {1}), EXIT},
     "0 1 31 32",
     STALL_l1_data,
     29},
    {"unless stores evict",
     "-l1_write_policy evict",
     1,
     1,
     {MEMORY(1), MEMORY(0, {1}), MEMORY(2), IADD(3, {2}), EXIT},
     "0 132 133 265 266",
     STALL_l2_data,
     262},
    {"a fence waits for the store's acknowledgement",
     "",
     1,
     1,
     {MEMORY(0), {OP_FENCE}, EXIT},
     "0 1 103",
     STALL_fence,
     101},
    {"local stores stay in L1",
     "",
     1,
     1,
     {MEMORY(0, .space = SPACE_LOCAL), {OP_FENCE}, EXIT},
     "0 1 2",
     STALL_fence,
     0},
    {"different constants are read one by one",
     "-const_cache_latency 10",
     1,
     1,
     {MEMORY(1, {0}, 0, 4, SPACE_CONSTANT), IADD(2, {1}), EXIT},
     "0 41 42",
     STALL_constant_data,
     40},
    {"a cold line of code is two flits from L2",
     "-gpgpu_perfect_inst_const_cache 0 -icache_prefetch_lines 0",
     1,
     1,
     {IADD(1), IADD(2), IADD(3), IADD(4), IADD(5), IADD(6), IADD(7), IADD(8), EXIT},
     "103 104 105 106 107 108 109 110 213",
     STALL_fetch,
     205},
    {"prefetching hides the second",
     "-gpgpu_perfect_inst_const_cache 0",
     1,
     1,
     {IADD(1), IADD(2), IADD(3), IADD(4), IADD(5), IADD(6), IADD(7), IADD(8), EXIT},
     "103 104 105 106 107 108 109 110 111",
     STALL_fetch,
     103},
};

static const struct test_case *script;
static struct machine_op machine_ops[MOST_OPS];
static unsigned op_count, arrived;

static struct scripted_warp {
    unsigned next;
    char issue_cycles[64];
} warps[MOST_WARPS];

static void start_block(struct warp_source *source, unsigned sm, unsigned slot, uint64_t block,
                        void **handles) {
    (void)sm, (void)slot;
    for (unsigned i = 0; i < source->warps_per_block; i++)
        handles[i] = &warps[block * source->warps_per_block + i];
}

static const struct machine_op *next_op(void *warp) {
    return &machine_ops[((struct scripted_warp *)warp)->next];
}

static void step(void *handle, uint64_t cycle, struct warp_step *result) {
    struct scripted_warp *warp = handle;
    const struct scripted_op *op = &script->ops[warp->next];
    char *end = strchr(warp->issue_cycles, 0);
    snprintf(end, warp->issue_cycles + sizeof warp->issue_cycles - end, "%s%lu",
             warp->next ? " " : "", cycle);
    result->memory =
        strided_access(op->write ? ACCESS_LOAD : ACCESS_STORE, op->address, op->stride_bytes, 4);
    result->memory.space = op->space;
    result->memory.bypass_l1 = op->bypass_l1;
    if (op->op_class == OP_SHARED_ACCESS)
        result->note_shared(result, next_op(warp), &result->memory);
    result->op_count = 1;
    result->active_lanes = UINT32_MAX;
    result->released_warps = 0;
    result->end = ++warp->next == op_count ? STEP_EXITS : STEP_CONTINUES;
    result->next = next_op(warp);
    if (op->op_class != OP_BARRIER) return;
    if (++arrived < script->warps)
        result->end = STEP_BLOCKS;
    else
        result->released_warps = low_bits(script->warps) & ~(1U << (warp - warps));
}

static void assemble(const struct gpu_config *gpu) {
    for (unsigned i = 0; i < MOST_OPS; i++) {
        const struct scripted_op *from = &script->ops[i];
        struct machine_op *op = &machine_ops[i];
        *op = (struct machine_op){.writes = {from->write},
                                  .index = i,
                                  .write_count = from->write != 0,
                                  .op_class = from->op_class};
        for (; op->read_count < 3 && from->reads[op->read_count]; op->read_count++)
            op->reads[op->read_count] = from->reads[op->read_count];
        machine_op_price(op, gpu, REGISTERS, 0);
        if (from->op_class == OP_BRANCH) op_count = i + 1;
    }
}

START_TEST(ops_issue_at_the_cycles_worked_out_on_paper) {
    script = &CASES[_i];
    char text[256];
    snprintf(text, sizeof text, "-gpgpu_perfect_mem 1 %s", script->config);
    const struct gpu_config *gpu = small_gpu(text);
    assemble(gpu);
    struct warp_source source = {.block_count = script->blocks,
                                 .warps_per_block = script->warps,
                                 .register_count = REGISTERS,
                                 .code_ops = op_count,
                                 .start_block = start_block,
                                 .next_op = next_op,
                                 .step = step};
    const struct counters totals = time_source(gpu, SIMD_PLAIN, &source), *counters = &totals;

    char *end = text;
    for (unsigned i = 0; i < script->warps * script->blocks; i++)
        end = stpcpy(stpcpy(end, i ? "|" : ""), warps[i].issue_cycles);
    ck_assert_msg(strcmp(text, script->issue_cycles) == 0, "%s: %s", script->name, text);
    ck_assert_msg(counters->stall_slots[script->stall] == script->stall_slots, "%s: %lu stalls",
                  script->name, counters->stall_slots[script->stall]);
    uint64_t slots = counters->issued_slots;
    for (unsigned stall = 0; stall < STALL_COUNT; stall++) slots += counters->stall_slots[stall];
    ck_assert_uint_eq(slots, counters->cycles * gpu->schedulers_per_sm);
    ck_assert_uint_eq(counters->machine_ops, (uint64_t)op_count * script->warps * script->blocks);
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, ops_issue_at_the_cycles_worked_out_on_paper, 0, COUNT_OF(CASES));
}
