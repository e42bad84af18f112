// Where a machine op runs on a given GPU, and what it costs there.
#include "base/machine_op.h"

#include "base/counters.h"
#include "base/util.h"

// A 16x16x16 product, in warp-wide FMAs.
enum { FMAS_PER_MATRIX_PRODUCT = 16 * 16 * 16 / WARP_LANES };

static enum unit usual_unit(const struct gpu_config *gpu, enum op_class op_class) {
    static const enum unit MULTIPLIERS[] = {[MULTIPLY_ON_INT] = UNIT_INT,
                                            [MULTIPLY_ON_FP32] = UNIT_FP32,
                                            [MULTIPLY_ON_OWN] = UNIT_MULTIPLY};
    switch (op_class) {
    case OP_INT_MUL:
    case OP_INT_MAD:
    case OP_INT_MAD_WIDE: return MULTIPLIERS[gpu->multiply_pipe];
    case OP_UNIFORM: return UNIT_UNIFORM;
    case OP_FP32_ADD:
    case OP_FP32_MUL:
    case OP_FP32_FMA:
    case OP_FP16: return UNIT_FP32;
    case OP_FP64_ADD:
    case OP_FP64_MINMAX:
    case OP_FP64_MUL:
    case OP_FP64_FMA: return UNIT_FP64;
    case OP_INT_DIV:
    case OP_FP32_DIV:
    case OP_FP64_DIV:
    case OP_SFU:
    case OP_CONVERT:
    case OP_CONVERT_64: return UNIT_SFU;
    case OP_TENSOR: return UNIT_TENSOR;
    case OP_CONVERGE:
    case OP_BRANCH:
    case OP_BARRIER:
    case OP_FENCE: return UNIT_BRANCH;
    case OP_SHUFFLE:
    case OP_SHARED_ACCESS: return UNIT_SHARED;
    case OP_MEMORY_ACCESS: return UNIT_MEMORY;
    default: return UNIT_INT;
    }
}

static enum op_kind kind_of(const struct machine_op *op) {
    switch (op->op_class) {
    case OP_FP16: return KIND_OF_OP_fp16;
    case OP_FP32_ADD:
    case OP_FP32_MINMAX:
    case OP_FP32_MUL:
    case OP_FP32_FMA: return KIND_OF_OP_fp32;
    case OP_FP64_ADD:
    case OP_FP64_MINMAX:
    case OP_FP64_MUL:
    case OP_FP64_FMA: return KIND_OF_OP_fp64;
    case OP_INT_DIV:
    case OP_FP32_DIV:
    case OP_FP64_DIV:
    case OP_SFU: return KIND_OF_OP_special_function;
    case OP_CONVERT:
    case OP_CONVERT_64: return KIND_OF_OP_conversion;
    case OP_TENSOR: return KIND_OF_OP_tensor;
    case OP_UNIFORM: return KIND_OF_OP_uniform;
    case OP_SPECIAL:
    case OP_CLOCK:
    case OP_PARAMETER: return KIND_OF_OP_special_register;
    case OP_SHUFFLE: return KIND_OF_OP_shuffle;
    case OP_SHARED_ACCESS: return KIND_OF_OP_shared;
    case OP_MEMORY_ACCESS: return KIND_OF_OP_memory;
    case OP_BARRIER: return KIND_OF_OP_barrier;
    case OP_BRANCH:
        return sass_transfers_control(op->opcode) ? KIND_OF_OP_branch : KIND_OF_OP_control;
    case OP_CONVERGE:
    case OP_FENCE: return KIND_OF_OP_control;
    default: return KIND_OF_OP_integer;
    }
}

static bool read_earlier(const struct machine_op *op, unsigned position) {
    for (unsigned i = 0; i < position; i++)
        if (op->reads[i] == op->reads[position]) return true;
    return false;
}

unsigned register_banks_of(const struct gpu_config *gpu) {
    return max_u64(gpu->register_banks / (gpu->sub_cores ? gpu->schedulers_per_sm : 1), 1);
}

unsigned own_pipes_of(const struct gpu_config *gpu, enum unit unit) {
    if (unit >= UNIT_BRANCH) return unit < UNIT_SHARED;
    bool splits = gpu->sub_cores && gpu->pipes[unit] % gpu->schedulers_per_sm == 0;
    return splits ? gpu->pipes[unit] / gpu->schedulers_per_sm : 0;
}

static unsigned words_read(const struct machine_op *op, unsigned first_predicate) {
    unsigned words = 0;
    for (unsigned i = 0; i < op->read_count; i++)
        words += op->reads[i] < first_predicate && !read_earlier(op, i);
    return words;
}

static unsigned bank_cycles(const struct machine_op *op, const struct gpu_config *gpu,
                            unsigned first_predicate) {
    unsigned banks = register_banks_of(gpu);
    uint8_t reads_of_bank[256] = {0};
    unsigned most = 1;
    for (unsigned i = 0; i < op->read_count; i++)
        if (op->reads[i] < first_predicate && !read_earlier(op, i))
            most = max_u64(most, ++reads_of_bank[op->reads[i] % banks]);
    return divide_up(most, gpu->register_bank_ports) - 1;
}

// The parts of a product follow each other, and the last ends when the whole would.
static struct op_cost share_of_product(struct op_cost whole, unsigned tile_products) {
    struct op_cost share = whole;
    share.interval_cycles =
        divide_up((uint64_t)whole.interval_cycles * tile_products, TILE_PRODUCTS_PRICED);
    if (whole.latency_cycles + share.interval_cycles > whole.interval_cycles)
        share.latency_cycles += share.interval_cycles - whole.interval_cycles;
    return share;
}

void machine_op_price(struct machine_op *op, const struct gpu_config *gpu, unsigned first_predicate,
                      unsigned tile_products) {
    enum unit unit = usual_unit(gpu, op->op_class);
    struct op_cost cost = {1, 1};
    if (op->op_class < OP_PRICED_COUNT) cost = gpu->op_costs[op->op_class];
    if (unit < UNIT_BRANCH && gpu->pipes[unit] == 0) {
        if (unit == UNIT_TENSOR) {
            cost = gpu->op_costs[OP_FP32_FMA];
            cost.interval_cycles *= FMAS_PER_MATRIX_PRODUCT;
            cost.latency_cycles += cost.interval_cycles;
        }
        unit = unit == UNIT_FP64 ? UNIT_SFU : UNIT_FP32;
    }
    if (op->op_class == OP_TENSOR) cost = share_of_product(cost, tile_products);
    // Operands are read while the pipe takes the op in, so only a longer read shows.
    unsigned read_cycles = unit <= UNIT_SFU ? bank_cycles(op, gpu, first_predicate) + 1 : 1;
    op->bank_cycles = read_cycles > cost.interval_cycles ? read_cycles - cost.interval_cycles : 0;
    op->takes_two_slots = gpu->two_slot_read_words && (unit <= UNIT_SFU || unit == UNIT_MULTIPLY) &&
                          words_read(op, first_predicate) >= gpu->two_slot_read_words;
    op->unit = unit;
    op->kind = kind_of(op);
    op->wide = op->write_count > 1 || op->read_count > 3;
    op->latency_cycles = min_u64(max_u64(cost.latency_cycles, 1) + op->bank_cycles, UINT16_MAX);
    op->interval_cycles = max_u64(cost.interval_cycles, 1) + op->bank_cycles;
    op->is_plain = unit != UNIT_BRANCH && own_pipes_of(gpu, unit) == 1 && op->write_count <= 1 &&
                   !op->bank_cycles && !op->takes_two_slots && gpu->issue_width == 1 &&
                   op->interval_cycles <= PLAIN_INTERVAL_CYCLES;
}
