// Gives each node its machine side. A sequence becomes a node for each step, so that later passes
// can share, hoist and interleave them; the step that finishes the result is the one emulated.
#include "ptx/lower/machine/machine.h"

// clang-format off
enum step_operand { Z, K, A, AL, AH, B, BL, BH, C, E, D, DL, DH, D2, T0, T1, T2, T3, T4, T5, P0, P1, P2, OPERAND_COUNT };
// clang-format on

struct step {
    uint8_t opcode, guard;
    bool is_modifier;
    uint16_t results; // one in each byte
    uint8_t sources[5];
};

static const struct sequence {
    const struct step *steps; // until one has no opcode
    enum sass_opcode whole;   // of a division
} SEQUENCES[CODE_COUNT] = {
#define BOTH(first, second) ((first) | (second) << 8)
#define OP(opcode, results, ...)                          \
    {                                                     \
        SASS_##opcode, Z, false, results, { __VA_ARGS__ } \
    }
#define IF(guard, opcode, results, ...)                       \
    {                                                         \
        SASS_##opcode, guard, false, results, { __VA_ARGS__ } \
    }
#define MODIFIER(opcode, results, ...)                   \
    {                                                    \
        SASS_##opcode, Z, true, results, { __VA_ARGS__ } \
    }
#define DIVISION(name, whole, ...) \
    [CODE_##name] = {(const struct step[]){__VA_ARGS__, {0}}, SASS_##whole},
#define SEQUENCE(name, ...) DIVISION(name, NONE, __VA_ARGS__)
#include "ptx/lower/machine/sequences.def"
};

// NULL for a single op, and then `opcode` is set.
static const struct step *steps_of(const struct lowering *l, enum code code,
                                   enum sass_opcode *opcode) {
    if (code == CODE_IMNMX && is_volta(l)) code = CODE_MIN_MAX32;
    const struct sequence *sequence = &SEQUENCES[code];
    *opcode = code < CODE_PART ? (enum sass_opcode)code : sequence->whole;
    return sequence->whole && l->gpu->op_costs[sass_class(*opcode)].latency_cycles
               ? NULL
               : sequence->steps;
}

uint32_t straight_length(const struct lowering *l, const struct node *node) {
    enum sass_opcode opcode;
    const struct step *steps = steps_of(l, node->code, &opcode);
    if (!steps) return opcode ? node->repeats : 0;
    uint32_t length = 0;
    for (; steps[length].opcode; length++)
        if (sass_class(steps[length].opcode) == OP_BRANCH) return UINT32_MAX;
    return length;
}

static void read_guard(struct lowering *l, struct node *node, value_id guard) {
    if (!is_register(guard)) return;
    machine_read(node, (struct wide){.low = guard});
    l->function->values[guard].guards = true;
}

static void expand_single(struct lowering *l, struct node *node, enum sass_opcode opcode) {
    machine_start(l, node, opcode);
    bool branches = opcode == SASS_BRA;
    for (uint32_t i = 0; i < node->in_count && !branches; i += 2)
        machine_read(node,
                     (struct wide){node->ins[i], i + 1 < node->in_count ? node->ins[i + 1] : 0});
    for (uint32_t i = 0; i < node->out_count; i++) machine_write(node, node->outs[i]);
    read_guard(l, node, branches ? node->ins[0] : node->guard);
}

static void bind_operands(struct lowering *l, const struct node *node, struct wide *bound) {
    static const uint8_t INPUTS[] = {A, B, C, E};
    for (unsigned i = 0; i < COUNT_OF(INPUTS); i++) bound[INPUTS[i]] = operand_in(node->ins, i);
    bound[D] = operand_in(node->outs, 0);
    bound[D2] = operand_in(node->outs, 1);
    static const uint8_t SPLIT[] = {A, B, D};
    for (unsigned i = 0; i < COUNT_OF(SPLIT); i++) {
        bound[SPLIT[i] + 1].low = bound[SPLIT[i]].low;
        bound[SPLIT[i] + 2].low = bound[SPLIT[i]].high;
    }
    bound[K].low = number_value(l, 1);
}

static bool finishes_result(const struct step *step) {
    unsigned first = step->results & UINT8_MAX, second = step->results >> 8;
    return (first >= D && first <= D2) || (second >= D && second <= D2);
}

// Widening a word leaves products with zero, which ptxas sees.
static bool multiplies_by_zero(const struct lowering *l, const struct step *step,
                               const struct wide *bound) {
    return step->opcode == SASS_IMAD && step->results == T0 &&
           (home_of(l, bound[step->sources[0]]) == HOME_ZERO ||
            home_of(l, bound[step->sources[1]]) == HOME_ZERO);
}

// A mask of 64 bits often keeps or clears a whole word, which is then at most a move.
static bool masks_whole_word(const struct lowering *l, const struct node *node,
                             const struct step *step, const struct wide *bound) {
    uint32_t mask;
    return node->op.handler == HANDLER(l, and64) &&
           is_number(l, bound[step->sources[1]].low, &mask) && (!mask || mask == UINT32_MAX);
}

static void fill_step(struct lowering *l, struct node *node, const struct step *step,
                      struct wide *bound) {
    for (unsigned i = 0; i < COUNT_OF(step->sources); i++)
        machine_read(node, bound[step->sources[i]]);
    read_guard(l, node, bound[step->guard].low);
    for (unsigned results = step->results; results; results >>= 8) {
        enum step_operand result = results & UINT8_MAX;
        if (result >= T0) {
            bool is_double = step->opcode == SASS_DFMA || step->opcode == SASS_DMUL;
            bound[result] = new_wide_temporary(l, is_double);
            l->function->values[bound[result].low].is_predicate = result >= P0;
        }
        machine_write(node, bound[result].low);
        machine_write(node, bound[result].high);
    }
    node->machine.is_modifier = step->is_modifier;
}

// `link` leads to the node. Gives the link after its last step.
static struct node **expand_sequence(struct lowering *l, struct node **link,
                                     const struct step *steps) {
    struct node *node = *link;
    struct wide bound[OPERAND_COUNT] = {{0}};
    const struct step *emulated = steps;
    bind_operands(l, node, bound);
    for (const struct step *step = steps; step->opcode; step++)
        if (finishes_result(step)) emulated = step;
    *link = node->next;
    for (const struct step *step = steps; step->opcode; step++) {
        if (multiplies_by_zero(l, step, bound)) {
            bound[T0] = bound[step->sources[2]];
            continue;
        }
        struct node *made = step == emulated ? node : new_machine_node(l, step->opcode, node);
        if (step == emulated) machine_start(l, node, step->opcode);
        made->guard = node->guard;
        made->machine.step = step - steps + 1;
        fill_step(l, made, step, bound);
        if (masks_whole_word(l, node, step, bound)) {
            made->machine.opcode = SASS_MOV;
            made->machine.in_count = 2;
        }
        read_guard(l, made, node->guard);
        link = insert_node(link, made);
    }
    return link;
}

// The machine ops that use the results of a part wait for its operand instead.
static void read_through_parts(struct node *node, value_id *sources, uint32_t value_count) {
    for (uint32_t i = 0; i < node->machine.in_count; i++) {
        value_id *id = &node->machine.ins[i];
        if (is_register(*id) && *id < value_count && sources[*id]) *id = sources[*id];
    }
    for (uint32_t i = 0; i < node->out_count && node->code == CODE_PART; i++)
        sources[node->outs[i]] = node->ins[0];
}

// Where ptxas could tell every index, it kept the kernel's arrays in registers and left no frame.
static bool is_kept_in_register(const struct lowering *l, const struct node *node) {
    return (node->code == CODE_LDL || node->code == CODE_STL) && in_kernel(l) &&
           l->options.compiled.registers && !l->options.compiled.frame_bytes;
}

void expand_codes(struct lowering *l) {
    uint32_t value_count = l->function->value_count;
    value_id *sources = PASS_NEW(l, value_id, value_count);
    EACH_BLOCK (block, l->function) {
        for (struct node **link = &block->first, *node; (node = *link);) {
            enum sass_opcode opcode;
            const struct step *steps = steps_of(l, node->code, &opcode);
            l->statement = node->op.statement;
            if (is_kept_in_register(l, node)) opcode = SASS_MOV;
            if (!steps && opcode) expand_single(l, node, opcode);
            link = steps ? expand_sequence(l, link, steps) : &node->next;
        }
        EACH_NODE (node, block) read_through_parts(node, sources, value_count);
    }
    end_pass(l);
}
