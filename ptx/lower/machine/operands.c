// Adds the moves that operands need. An op takes one operand at most from anywhere but a thread's
// registers, and an access none. From Hopper on, a constant must first be loaded even for that one.
// ptxas prefers making such a move again in each block to keeping its result.
#include "ptx/lower/machine/machine.h"

enum { REMEMBERED_MOVES = 16 };

struct loader {
    struct lowering *l;
    struct node **link; // to the node in hand
    struct move {
        struct wide from, to;
        enum home home;
    } recent[REMEMBERED_MOVES];
    unsigned move_count;
};

// Parameters lie side by side, and one op loads an aligned pair.
static bool share_a_load(const struct lowering *l, struct wide a, struct wide b) {
    if (is_register(a.low) || is_register(b.low) || a.high || b.high) return false;
    struct constant first = constant_of(l, a.low), second = constant_of(l, b.low);
    return l->capability >= HOPPER && first.kind == CONSTANT_PARAMETER &&
           second.kind == CONSTANT_PARAMETER && first.number / 8 == second.number / 8;
}

static enum sass_opcode move_opcode(const struct lowering *l, enum home from, enum home to) {
    if (to == HOME_UNIFORM) return from == HOME_BANK ? SASS_ULDC : SASS_UMOV;
    return from == HOME_BANK && l->capability >= HOPPER ? SASS_LDC : SASS_MOV;
}

static struct wide add_moves(struct loader *loader, struct wide from, enum home to) {
    struct lowering *l = loader->l;
    enum sass_opcode opcode = move_opcode(l, home_of(l, from), to);
    value_id sources[2] = {from.low, from.high}, results[2] = {0};
    struct node *move = NULL;
    for (unsigned i = 0; i < 2 && sources[i]; i++) {
        if (!move || opcode == SASS_MOV || opcode == SASS_UMOV) {
            move = new_machine_node(l, opcode, *loader->link);
            machine_read(move, (struct wide){.low = sources[i]});
            loader->link = insert_node(loader->link, move);
        }
        results[i] = new_temporary(l);
        l->function->values[results[i]].home = to;
        machine_write(move, results[i]);
    }
    return (struct wide){results[0], results[1]};
}

static void move_operand(struct loader *loader, struct node *node, unsigned operand, enum home to) {
    struct wide from = operand_in(node->machine.ins, operand);
    struct move *move = loader->recent, *end = move + min_u64(loader->move_count, REMEMBERED_MOVES);
    for (; move < end; move++)
        if (move->home == to && ((move->from.low == from.low && move->from.high == from.high) ||
                                 share_a_load(loader->l, move->from, from)))
            break;
    if (move == end) {
        move = &loader->recent[loader->move_count++ % REMEMBERED_MOVES];
        *move = (struct move){from, add_moves(loader, from, to), to};
    }
    put_operand(node->machine.ins, operand, move->to);
}

// A move's result serves only until its source is written again.
static void forget_overwritten(struct loader *loader, const struct node *node) {
    for (uint32_t i = 0; i < node->machine.out_count; i++)
        for (struct move *move = loader->recent; move < loader->recent + REMEMBERED_MOVES; move++)
            if (move->from.low == node->machine.outs[i]) move->home = HOME_ZERO;
}

// Predicates, zero and the numbers that have fields of their own need no register.
static enum home operand_home(const struct lowering *l, const struct node *node, unsigned operand) {
    struct wide value = operand_in(node->machine.ins, operand);
    if (is_register(value.low) && l->function->values[value.low].is_predicate) return HOME_ZERO;
    enum home home = home_of(l, value);
    switch (node->machine.opcode) {
    case SASS_LEA:
    case SASS_LEA_HI:
    case SASS_LEA_HI_X:
    case SASS_PRMT:
    case SASS_PLOP3: return home == HOME_NUMBER ? HOME_ZERO : home;
    default: return home == HOME_NUMBER && node->machine.step && operand ? HOME_ZERO : home;
    }
}

// A number in an op has 32 bits, which are the upper ones of a double.
static bool is_long_number(const struct lowering *l, struct wide operand) {
    return home_of(l, (struct wide){.low = operand.low}) == HOME_NUMBER &&
           home_of(l, (struct wide){.low = operand.high}) == HOME_NUMBER;
}

static void load_for_arithmetic(struct loader *loader, struct node *node) {
    const struct lowering *l = loader->l;
    bool is_hopper = l->capability >= HOPPER;
    unsigned kept = 0;
    enum home kept_home = HOME_REGISTER;
    for (unsigned i = 0; i < operand_count(node); i++) {
        enum home home = operand_home(l, node, i);
        if (home == HOME_REGISTER || home == HOME_ZERO) continue;
        // What would cost most to move stays.
        bool stays = !kept_home || (is_hopper ? kept_home == HOME_BANK : home == HOME_BANK);
        if (kept_home) move_operand(loader, node, stays ? kept : i, HOME_REGISTER);
        if (stays) kept = i, kept_home = home;
    }
    if (is_hopper && kept_home &&
        (kept_home == HOME_BANK || is_long_number(l, operand_in(node->machine.ins, kept))))
        move_operand(loader, node, kept, HOME_UNIFORM);
}

static void load_for_uniform(struct loader *loader, struct node *node) {
    for (unsigned i = 0; i < operand_count(node); i++)
        if (operand_home(loader->l, node, i) == HOME_BANK)
            move_operand(loader, node, i, HOME_UNIFORM);
}

// Only a global or generic address has 64 bits; any other may be a number or uniform.
static void load_for_access(struct loader *loader, struct node *node) {
    bool has_short_address =
        node->ins[0] && node->op.mode.space && node->op.mode.space != PTX_SPACE_GLOBAL;
    for (unsigned i = has_short_address; i < operand_count(node); i++) {
        enum home home = operand_home(loader->l, node, i);
        if (home != HOME_REGISTER && home != HOME_ZERO)
            move_operand(loader, node, i, HOME_REGISTER);
    }
}

static void load_for(struct loader *loader, struct node *node) {
    const struct lowering *l = loader->l;
    enum sass_opcode opcode = node->machine.opcode;
    if (!operand_count(node) || node->repeats > 1) return;
    if (opcode == SASS_MOV || opcode == SASS_UMOV)
        node->machine.opcode = move_opcode(l, operand_home(l, node, 0),
                                           opcode == SASS_MOV ? HOME_REGISTER : HOME_UNIFORM);
    else if (sass_class(opcode) == OP_UNIFORM)
        load_for_uniform(loader, node);
    else if (sass_class(opcode) < OP_TENSOR)
        load_for_arithmetic(loader, node);
    else if (is_addressed_access(l, node))
        load_for_access(loader, node);
}

void load_operands(struct lowering *l) {
    EACH_BLOCK (block, l->function) {
        struct loader loader = {.l = l, .link = &block->first};
        for (struct node *node; (node = *loader.link); loader.link = &node->next) {
            load_for(&loader, node);
            forget_overwritten(&loader, node);
        }
    }
}
