#include "trace/instruction.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "base/trace_options.h"
#include "trace/fields.h"
#include "trace/opcodes.h"

// A line names only the first register of an operand.
struct widths {
    unsigned result, sources[MOST_LINE_REGISTERS];
};

struct register_file register_file_of(const struct trace_header *header) {
    enum { SPARE_REGISTERS = 8 }; // wide operands may be guessed too wide
    uint32_t words = header->recording_version
                         ? header->word_registers
                         : round_up(min_u64(header->registers, ZERO_REGISTER), 8) + SPARE_REGISTERS;
    return (struct register_file){
        1 + words,
        1 + words + (header->recording_version ? header->other_registers : GUESSED_PREDICATES)};
}

// Gives the modifier's place, or NULL.
static const char *find(const char *opcode, const char *modifier) {
    size_t bytes = strlen(modifier);
    for (const char *at = opcode; (at = strchr(at, '.')); at++)
        if (strncmp(at + 1, modifier, bytes) == 0 && (!at[1 + bytes] || at[1 + bytes] == '.'))
            return at;
    return NULL;
}

static unsigned access_bytes_of(const char *opcode) {
    static const struct {
        const char *modifier;
        unsigned bytes;
    } SIZES[] = {{"U8", 1},   {"S8", 1},     {"U16", 2},    {"S16", 2},   {"64", 8},
                 {"U64", 8},  {"S64", 8},    {"F64", 8},    {"F32x2", 8}, {"F16x4", 8},
                 {"128", 16}, {"F32x4", 16}, {"F16x8", 16}, {"256", 16}};
    for (size_t i = 0; i < COUNT_OF(SIZES); i++)
        if (find(opcode, SIZES[i].modifier)) return SIZES[i].bytes;
    return 4;
}

static void describe_access(struct instruction *instruction, const struct line_fixed *fixed,
                            unsigned traits, struct widths *widths) {
    static const struct {
        uint8_t space, kind;
    } FORMS[SASS_COUNT] = {
        [SASS_LD] = {TRACED_GENERIC, ACCESS_LOAD},
        [SASS_LDG] = {TRACED_GLOBAL, ACCESS_LOAD},
        [SASS_LDGSTS] = {TRACED_GLOBAL, ACCESS_LOAD},
        [SASS_CCTL] = {TRACED_GLOBAL, ACCESS_LOAD},
        [SASS_LDL] = {TRACED_LOCAL, ACCESS_LOAD},
        [SASS_LDS] = {TRACED_SHARED, ACCESS_LOAD},
        [SASS_LDC_INDEXED] = {TRACED_CONSTANT, ACCESS_LOAD},
        [SASS_ST] = {TRACED_GENERIC, ACCESS_STORE},
        [SASS_STG] = {TRACED_GLOBAL, ACCESS_STORE},
        [SASS_STL] = {TRACED_LOCAL, ACCESS_STORE},
        [SASS_STS] = {TRACED_SHARED, ACCESS_STORE},
        [SASS_ATOM] = {TRACED_GENERIC, ACCESS_ATOMIC},
        [SASS_ATOMG] = {TRACED_GLOBAL, ACCESS_ATOMIC},
        [SASS_RED] = {TRACED_GENERIC, ACCESS_ATOMIC},
        [SASS_ATOMS] = {TRACED_SHARED, ACCESS_ATOMIC},
    };
    const char *opcode = fixed->opcode;
    unsigned runs_as = instruction->op.opcode, matrices = find(opcode, "4")   ? 4
                                                          : find(opcode, "2") ? 2
                                                                              : 1;
    bool has_rows = traits & TRAIT_ROWS;
    instruction->space = fixed->width_bytes ? FORMS[runs_as].space : TRACED_NONE;
    instruction->kind = FORMS[runs_as].kind;
    instruction->bytes = has_rows ? 16 : access_bytes_of(opcode);
    instruction->most_lanes = has_rows ? low_bits(8 * matrices) : UINT32_MAX;
    instruction->bypasses_l1 =
        instruction->kind == ACCESS_ATOMIC || find(opcode, "BYPASS") || find(opcode, "CG") ||
        find(opcode, "CV") ||
        (find(opcode, "STRONG") && (find(opcode, "GPU") || find(opcode, "SYS")));
    widths->result = has_rows ? matrices : divide_up(instruction->bytes, 4);
    for (unsigned i = 0; i < MOST_LINE_REGISTERS; i++)
        widths->sources[i] = instruction->kind == ACCESS_LOAD ? 1 : widths->result;
    widths->sources[0] = 1;
    widths->sources[runs_as == SASS_LDGSTS] = find(opcode, "E") ? 2 : 1;
}

// F2F names the type of its result and then that of its source. The others have one of each kind.
static void describe_conversion(struct instruction *instruction, const char *opcode,
                                struct widths *widths) {
    enum sass_opcode runs_as = instruction->op.opcode;
    const char *wide_float = find(opcode, "F64"), *single = find(opcode, "F32"),
               *half = find(opcode, "F16");
    bool has_wide_integer = find(opcode, "S64") || find(opcode, "U64");
    bool float_is_first = (!single || wide_float < single) && (!half || wide_float < half);
    bool has_other_float = single || half;
    widths->result += runs_as == SASS_F2I ? has_wide_integer : wide_float && float_is_first;
    widths->sources[0] += runs_as == SASS_I2F ? has_wide_integer
                                              : wide_float && (runs_as == SASS_F2I ||
                                                               !has_other_float || !float_is_first);
    if (wide_float || has_wide_integer || find(opcode, "64"))
        instruction->op.opcode = runs_as == SASS_F2F   ? SASS_F2F_64
                                 : runs_as == SASS_F2I ? SASS_F2I_64
                                 : runs_as == SASS_I2F ? SASS_I2F_64
                                                       : SASS_FRND_64;
}

struct shape {
    uint64_t m, n, k;
};

// Such as .16816, .884 or .16x8x4, or for a group of four warps .64x128x16. Gives one warp's part.
static struct shape shape_of(const char *opcode) {
    const char *at = strchr(opcode, '.');
    struct shape shape = {16, 8, 16};
    while (at && !isdigit((unsigned char)at[1])) at = strchr(at + 1, '.');
    if (!at) return shape;
    uint64_t rows;
    const char *after_rows = scan_decimal(++at, &rows);
    shape.m = *at == '8' ? 8 : 16;
    const char *before_depth = *after_rows == 'x' ? scan_decimal(after_rows + 1, &shape.n)
                                                  : at + strnlen(at, shape.m == 8 ? 1 : 2);
    if (*before_depth) scan_decimal(before_depth + 1, &shape.k);
    return (struct shape){shape.m, min_u64(shape.n, 256), min_u64(shape.k, 512)};
}

static unsigned words_of(uint64_t elements, unsigned bits) {
    return max_u64(elements * bits / (32 * WARP_LANES), 1);
}

static void describe_product(struct instruction *instruction, const char *opcode,
                             const struct gpu_config *gpu, struct widths *widths) {
    enum { TILE_BITS = 8 * 8 * 8 * 16, F64_SLOWNESS = 4, QUAD_PAIRS = 4 };
    struct shape shape = shape_of(opcode);
    bool is_4_bits = find(opcode, "S4") || find(opcode, "U4"), is_f64 = *opcode == 'D';
    unsigned bits = is_f64                 ? 64
                    : *opcode == 'B'       ? 1
                    : is_4_bits            ? 4
                    : *opcode != 'H'       ? 8
                    : find(opcode, "TF32") ? 32
                                           : 16;
    unsigned sum_bits = is_f64 ? 64 : find(opcode, "F16") && !find(opcode, "F32") ? 16 : 32;
    unsigned sparsity = find(opcode, "SP") ? 2 : 1;
    uint64_t products = shape.m * shape.n * shape.k;
    widths->sources[0] = words_of(shape.m * shape.k / sparsity, bits);
    widths->sources[1] = words_of(shape.k * shape.n, bits);
    widths->sources[2] = widths->result = words_of(shape.m * shape.n, sum_bits);
    // Volta's four products of 8x8x4 go in four steps for sums of f32, or in two.
    if (strstr(opcode, ".STEP")) {
        products = products * QUAD_PAIRS / (sum_bits == 32 ? 4 : 2);
        widths->sources[0] = widths->sources[1] = widths->sources[2] = widths->result = 2;
    }
    if (gpu->tensor_half_rate_f32 && *opcode == 'H' && sum_bits == 32) bits *= 2;
    instruction->tile_products =
        divide_up(products / sparsity * bits * (is_f64 ? F64_SLOWNESS : 1), TILE_BITS);
    instruction->flop_kind = FLOPS_tensor;
    instruction->lane_flops = 2 * products / WARP_LANES;
}

static void describe_modifiers(struct instruction *instruction, const struct line_fixed *fixed,
                               const struct gpu_config *gpu, struct widths *widths) {
    const char *opcode = fixed->opcode;
    uint8_t *runs_as = &instruction->op.opcode;
    switch (*runs_as) {
    case SASS_IMAD:
        // The addend is a pair. It is the second register only where the multiplier is an
        // immediate.
        if (find(opcode, "WIDE"))
            widths->result = widths->sources[fixed->has_immediate ? 1 : 2] = 2;
        *runs_as = find(opcode, "WIDE") ? SASS_IMAD_WIDE
                   : find(opcode, "HI") ? SASS_IMAD_HI
                                        : SASS_IMAD;
        break;
    case SASS_F2F:
    case SASS_F2I:
    case SASS_I2F:
    case SASS_FRND: describe_conversion(instruction, opcode, widths); break;
    case SASS_MUFU:
        *runs_as = find(opcode, "IDIV")   ? SASS_IDIV
                   : find(opcode, "FDIV") ? SASS_FDIV
                   : find(opcode, "DDIV") ? SASS_DDIV
                                          : SASS_MUFU;
        break;
    case SASS_HMMA: describe_product(instruction, opcode, gpu, widths); break;
    case SASS_CS2R: widths->result = find(opcode, "32") ? 1 : 2; break;
    case SASS_LDC: *runs_as = fixed->width_bytes ? SASS_LDC_INDEXED : SASS_LDC; break;
    case SASS_MEMBAR: *runs_as = find(opcode, "CTA") ? SASS_MEMBAR_CTA : SASS_MEMBAR; break;
    case SASS_BAR: instruction->waits = !find(opcode, "ARV"); break;
    default: break;
    }
}

static void count_flops(struct instruction *instruction, const struct line_fixed *fixed,
                        unsigned traits) {
    enum op_class op_class = sass_class(instruction->op.opcode);
    bool is_constant = fixed->source_count; // ptxas loads constants with HFMA2
    for (unsigned i = 0; i < fixed->source_count; i++)
        is_constant &= fixed->sources[i] == ZERO_REGISTER;
    if (!(traits & (TRAIT_FLOP | TRAIT_FMA)) || is_constant) return;
    instruction->flop_kind = op_class == OP_FP16    ? FLOPS_fp16
                             : traits & TRAIT_PAIRS ? FLOPS_fp64
                                                    : FLOPS_fp32;
    instruction->lane_flops = (traits & TRAIT_FMA ? 2 : 1) * (op_class == OP_FP16 ? 2 : 1);
}

static void add_operand(uint16_t *list, uint8_t *count, unsigned most, unsigned first,
                        unsigned words, struct register_file registers) {
    for (unsigned i = 0;
         i < words && first + i < ZERO_REGISTER && *count < most && registers.first_other > 1; i++)
        list[(*count)++] = 1 + (first + i) % (registers.first_other - 1);
}

static void list_registers(struct machine_op *op, const struct line_fixed *fixed, unsigned traits,
                           const struct widths *widths, struct register_file registers) {
    unsigned skipped =
        traits & TRAIT_PREDICATE_FIRST && !fixed->destination_count && fixed->source_count;
    for (unsigned i = 0; i < fixed->destination_count + skipped; i++)
        add_operand(op->writes, &op->write_count, MACHINE_OP_WRITES,
                    (skipped ? fixed->sources : fixed->destinations)[i], widths->result, registers);
    for (unsigned i = skipped; i < fixed->source_count; i++)
        add_operand(op->reads, &op->read_count, MACHINE_OP_READS, fixed->sources[i],
                    widths->sources[i - skipped], registers);
}

struct instruction instruction_of(const struct line_fixed *fixed, struct register_file registers,
                                  const struct gpu_config *gpu) {
    const struct opcode_row *row = opcode_find(fixed->opcode);
    enum sass_opcode assigned = trace_unit_of(gpu->trace_units, fixed->opcode);
    unsigned traits = assigned ? (sass_class(assigned) == OP_MEMORY_ACCESS) * TRAIT_ACCESS
                      : row    ? row->traits
                               : 0;
    struct instruction instruction = {.op.opcode = assigned ? assigned
                                                   : row    ? row->runs_as
                                                            : SASS_IADD3,
                                      .is_unknown = !row && !assigned,
                                      .compares = traits & TRAIT_COMPARES};
    struct widths widths = {.result = traits & TRAIT_PAIRS ? 2 : 1};
    for (unsigned i = 0; i < MOST_LINE_REGISTERS; i++) widths.sources[i] = widths.result;
    describe_modifiers(&instruction, fixed, gpu, &widths);
    if (traits & TRAIT_ACCESS) describe_access(&instruction, fixed, traits, &widths);
    count_flops(&instruction, fixed, traits);
    list_registers(&instruction.op, fixed, traits, &widths, registers);
    instruction.op.op_class = sass_class(instruction.op.opcode);
    return instruction;
}

// Such as R4,R5,P0, or - for none.
static bool take_list(const char *at, uint16_t *list, uint8_t *count, unsigned most,
                      struct register_file registers) {
    memset(list, 0, most * sizeof *list);
    *count = 0;
    if (*at == '-') return true;
    do {
        uint64_t number;
        bool is_word = *at == 'R';
        uint32_t first = is_word ? 1 : registers.first_other,
                 end = is_word ? registers.first_other : registers.count;
        if (*count == most || (!is_word && *at != 'P')) return false;
        at = scan_decimal(at + 1, &number);
        if (number >= end - first) return false;
        list[(*count)++] = first + number;
    } while (*at++ == ',');
    return true;
}

bool instruction_take_extras(struct instruction *instruction, const char *rest,
                             struct register_file registers) {
    struct machine_op *op = &instruction->op;
    const char *writes = strstr(rest, "w="), *reads = strstr(rest, "r="),
               *tiles = strstr(rest, "tiles=");
    if (strstr(rest, "guard") && op->op_class == OP_LOGIC) op->op_class = OP_GUARD;
    instruction->always_jumps = strstr(rest, "jumps");
    if (tiles) {
        instruction->tile_products =
            min_u64(strtoul(tiles + strlen("tiles="), NULL, 10), UINT16_MAX);
        instruction->lane_flops = instruction->tile_products * (2 * 8 * 8 * 8 / WARP_LANES);
    }
    return (!writes ||
            take_list(writes + 2, op->writes, &op->write_count, MACHINE_OP_WRITES, registers)) &&
           (!reads ||
            take_list(reads + 2, op->reads, &op->read_count, MACHINE_OP_READS, registers));
}

void instruction_price(struct instruction *instruction, struct register_file registers,
                       const struct gpu_config *gpu) {
    struct machine_op *op = &instruction->op;
    bool has_one_price = trace_cost_of(gpu->trace_costs[FAMILY_TENSOR]).latency_cycles;
    if (op->opcode == SASS_TEX) op->op_class = OP_SPECIAL;
    machine_op_price(op, gpu, registers.first_other,
                     has_one_price ? TILE_PRODUCTS_PRICED : instruction->tile_products);
    if (instruction->always_jumps) op->latency_cycles += gpu->taken_branch_cycles;
    if (op->opcode != SASS_TEX) return;
    op->latency_cycles =
        min_u64(max_u64(gpu->texture_latency_cycles, gpu->l1_latency_cycles), UINT16_MAX);
    op->kind = KIND_OF_OP_memory;
}
