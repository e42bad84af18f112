// The passes that make and shape the machine side of nodes, as ptxas would. docs/lowering.md says
// what each stands for.
#pragma once
#include <stdio.h>

#include "ptx/lower/passes.h"

// The stack pointer, and one that ptxas always leaves over.
enum { ABI_REGISTERS = 2 };

static inline bool is_volta(const struct lowering *l) {
    return l->capability >= VOLTA && l->capability < TURING;
}

// sides.c
// Gives the node a machine side with no operands, and room for a few.
void machine_start(struct lowering *l, struct node *node, enum sass_opcode opcode);
// These do nothing with an operand that is absent.
void machine_read(struct node *node, struct wide operand);
void machine_write(struct node *node, value_id result);
// A node with only a machine side, for the PTX instruction of `cause`. It is not in a block yet.
struct node *new_machine_node(struct lowering *l, enum sass_opcode opcode,
                              const struct node *cause);
// Puts the node where `link` points, and gives the link after it.
struct node **insert_node(struct node **link, struct node *node);
enum home home_of(const struct lowering *l, struct wide operand);
// Whether the value takes one of a thread's registers.
bool takes_register(const struct function *function, value_id id);
static inline uint32_t operand_count(const struct node *node) { return node->machine.in_count / 2; }
// The words that the machine side reads, and then those that it writes.
static inline uint32_t machine_value_count(const struct node *node) {
    return node->machine.in_count + node->machine.out_count;
}
static inline value_id machine_value(const struct node *node, uint32_t index) {
    const struct machine_side *machine = &node->machine;
    return index < machine->in_count ? machine->ins[index]
                                     : machine->outs[index - machine->in_count];
}
// Gives a machine op the opcode, class and price of the node's. It needs its registers first.
void machine_price(const struct lowering *l, const struct node *node, unsigned first_predicate,
                   struct machine_op *op);
// How many of a thread's registers are live at each position, by the machine side's lifetimes.
uint32_t *find_pressure(struct lowering *l);

// expand.c
void expand_codes(struct lowering *l);
// How many machine ops the node is before any fusion; UINT32_MAX if they include a branch.
uint32_t straight_length(const struct lowering *l, const struct node *node);

// share.c, fuse.c, aggregate.c, uniform.c and operands.c
void share_results(struct lowering *l);
void fuse_ops(struct lowering *l);
void aggregate_atomics(struct lowering *l);
void choose_uniform_ops(struct lowering *l);
void load_operands(struct lowering *l);
// control.c
void price_jumps(struct lowering *l);
void add_overheads(struct lowering *l);
// balance.c, spill.c and schedule.c
void balance_pipes(struct lowering *l);
void spill_registers(struct lowering *l);
void schedule_nodes(struct lowering *l);
// registers.c
void limit_registers(struct lowering *l);
void assign_registers(struct lowering *l);
// listing.c
void list_function(struct lowering *l, FILE *out);
