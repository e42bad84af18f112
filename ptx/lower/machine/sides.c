// Makes and reads the machine sides of nodes.
#include "ptx/lower/machine/machine.h"

// Room for an ordinary op's, with what fusion and guards add.
enum { USUAL_OPERANDS = 8 };

void machine_start(struct lowering *l, struct node *node, enum sass_opcode opcode) {
    size_t room = 2 * (size_t)USUAL_OPERANDS + (node->in_count > OP_INS ? node->in_count : 0);
    node->machine = (struct machine_side){
        .opcode = opcode,
        .ins = ARENA_NEW(&l->scratch, value_id, room),
        .outs = ARENA_NEW(&l->scratch, value_id, max_u64(node->out_count, MACHINE_OP_WRITES))};
}

void machine_read(struct node *node, struct wide operand) {
    if (!operand.low && !operand.high) return;
    put_operand(node->machine.ins, operand_count(node), operand);
    node->machine.in_count += 2;
}

void machine_write(struct node *node, value_id result) {
    if (result) node->machine.outs[node->machine.out_count++] = result;
}

struct node *new_machine_node(struct lowering *l, enum sass_opcode opcode,
                              const struct node *cause) {
    struct node *node = ARENA_NEW(&l->scratch, struct node, 1);
    node->op.statement = cause->op.statement;
    node->block = cause->block;
    node->repeats = 1;
    machine_start(l, node, opcode);
    return node;
}

struct node **insert_node(struct node **link, struct node *node) {
    node->next = *link;
    *link = node;
    return &node->next;
}

static enum home home_of_word(const struct lowering *l, value_id id) {
    uint32_t number;
    if (is_register(id)) return l->function->values[id].home;
    return !is_number(l, id, &number) ? HOME_BANK : number ? HOME_NUMBER : HOME_ZERO;
}

enum home home_of(const struct lowering *l, struct wide operand) {
    return min_u64(home_of_word(l, operand.low), home_of_word(l, operand.high));
}

bool takes_register(const struct function *function, value_id id) {
    return is_register(id) && !function->values[id].is_predicate &&
           function->values[id].home == HOME_REGISTER;
}

void machine_price(const struct lowering *l, const struct node *node, unsigned first_predicate,
                   struct machine_op *op) {
    op->opcode = node->machine.opcode;
    op->op_class = sass_class(op->opcode);
    for (uint32_t i = 0; i < node->machine.out_count; i++)
        if (op->op_class == OP_LOGIC && l->function->values[node->machine.outs[i]].guards)
            op->op_class = OP_GUARD;
    machine_op_price(op, l->gpu, first_predicate, node->tile_products);
    // Within a sequence the usual way is the one that jumps, though its ops lie in a row here.
    if (node->machine.step && op->op_class == OP_BRANCH)
        op->latency_cycles += l->gpu->taken_branch_cycles;
}

uint32_t *find_pressure(struct lowering *l) {
    const struct function *function = l->function;
    find_lifetimes(l, SIDE_MACHINE);
    uint32_t positions = last_position_of(function) + 2;
    uint32_t *live = PASS_NEW(l, uint32_t, positions);
    for (value_id id = 1; id < function->value_count; id++) {
        const struct value *value = &function->values[id];
        if (!takes_register(function, id) || !has_life(value)) continue;
        live[value->first_position]++;
        live[value->last_position + 1]--;
    }
    for (uint32_t i = 1; i < positions; i++) live[i] += live[i - 1];
    return live;
}
