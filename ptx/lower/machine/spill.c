// Where a kernel needs more registers than it may have, the values that are used least for their
// length live in local memory. The accesses are only timed: the emulator keeps the values.
#include <stdlib.h>

#include "ptx/lower/machine/machine.h"

enum {
    LAPS_ASSUMED = 8,
    DEEPEST_LOOP = 6,
    REACH_NODES = 32, // a value that was loaded this lately is still there
    MAX_STEPS = 1 << 26,
};

struct candidate {
    value_id value;
    double uses_per_position;
};

struct spilled {
    uint32_t place; // from 1, in words
    value_id loaded;
    const struct node *loaded_for;
};

static int compare_candidates(const void *a, const void *b) {
    const struct candidate *left = a, *right = b;
    if (left->uses_per_position != right->uses_per_position)
        return left->uses_per_position < right->uses_per_position ? -1 : 1;
    return left->value < right->value ? -1 : 1;
}

static double runs_of(const struct basic_block *block) {
    double runs = 1;
    const struct basic_block *loop = block->loop;
    for (unsigned depth = 0; loop && depth < DEEPEST_LOOP; depth++, loop = loop->outer_loop)
        runs *= LAPS_ASSUMED;
    return runs;
}

// Cheapest first.
static struct candidate *rank_values(struct lowering *l) {
    const struct function *function = l->function;
    struct candidate *all = PASS_NEW(l, struct candidate, function->value_count);
    EACH_BLOCK (block, function)
        EACH_NODE (node, block)
            for (uint32_t i = 0; i < machine_value_count(node); i++)
                if (is_register(machine_value(node, i)))
                    all[machine_value(node, i)].uses_per_position += runs_of(block);
    for (value_id id = 0; id < function->value_count; id++) {
        const struct value *value = &function->values[id];
        all[id].value = id;
        all[id].uses_per_position /=
            2.0 + value->last_position - min_u64(value->first_position, value->last_position);
    }
    qsort(all, function->value_count, sizeof *all, compare_candidates);
    return all;
}

// Gives the number of words.
static uint32_t choose_values(struct lowering *l, uint32_t *live, struct spilled *spilled) {
    const struct function *function = l->function;
    const struct candidate *ranked = rank_values(l);
    uint32_t words = 0, most_words = (l->most_local_bytes - function->local_bytes) / 4;
    uint64_t steps = 0;
    for (uint32_t i = 0; i < function->value_count && words < most_words && steps < MAX_STEPS;
         i++) {
        const struct value *value = &function->values[ranked[i].value];
        uint32_t at = value->first_position;
        if (!takes_register(function, ranked[i].value) || !has_life(value) ||
            value->last_position - at < 2 * REACH_NODES)
            continue;
        steps += value->last_position - at;
        while (at <= value->last_position && live[at] + ABI_REGISTERS <= l->most_registers) at++;
        if (at > value->last_position) continue;
        for (at = value->first_position; at <= value->last_position; at++) live[at]--;
        spilled[ranked[i].value].place = ++words;
    }
    return words;
}

static struct node *new_access(struct lowering *l, const struct node *cause, enum code code,
                               const struct spilled *spilled) {
    struct node *node = new_machine_node(l, (enum sass_opcode)code, cause);
    node_widen(l, node, OP_INS, OP_OUTS);
    node->ins[0] = number_value(l, 0);
    node->code = code;
    node->effect = EFFECT_WORLD;
    node->op.handler = code == CODE_LDL ? HANDLER(l, unspill) : HANDLER(l, spill);
    node->op.mode.space = PTX_SPACE_LOCAL;
    node->op.bytes = 4;
    node->op.immediate = l->function->local_bytes + 4 * (uint64_t)(spilled->place - 1);
    return node;
}

// Takes the link to a node, and gives the one that leads to it afterwards.
static struct node **load_before(struct lowering *l, struct node **link, struct spilled *all) {
    struct node *node = *link;
    for (uint32_t i = 0; i < node->machine.in_count; i++) {
        struct spilled *spilled =
            &all[is_register(node->machine.ins[i]) ? node->machine.ins[i] : 0];
        if (!spilled->place) continue;
        const struct node *last = spilled->loaded_for;
        if (!last || last->block != node->block ||
            node->position - last->position > 2 * REACH_NODES) {
            struct node *load = new_access(l, node, CODE_LDL, spilled);
            machine_write(load, spilled->loaded = new_temporary(l));
            spilled->loaded_for = node;
            link = insert_node(link, load);
        }
        node->machine.ins[i] = spilled->loaded;
    }
    return link;
}

// Gives the link after the node and its stores.
static struct node **store_after(struct lowering *l, struct node **link, struct spilled *all) {
    struct node *node = *link;
    link = &node->next;
    for (uint32_t i = 0; i < node->machine.out_count; i++) {
        struct spilled *spilled = &all[node->machine.outs[i]];
        if (!spilled->place) continue;
        struct node *store = new_access(l, node, CODE_STL, spilled);
        node->machine.outs[i] = spilled->loaded = new_temporary(l);
        spilled->loaded_for = node;
        machine_read(store, (struct wide){.low = spilled->loaded});
        link = insert_node(link, store);
    }
    return link;
}

void spill_registers(struct lowering *l) {
    struct function *function = l->function;
    uint32_t frame_bytes = round_up(function->local_bytes, 4);
    if (!in_kernel(l) || frame_bytes >= l->most_local_bytes ||
        function->value_count < l->most_registers)
        return;
    function->local_bytes = frame_bytes;
    struct spilled *spilled = PASS_NEW(l, struct spilled, function->value_count);
    uint32_t words = choose_values(l, find_pressure(l), spilled);
    EACH_BLOCK (block, function)
        for (struct node **link = &block->first; words && *link;)
            link = store_after(l, load_before(l, link, spilled), spilled);
    function->local_bytes += 4 * words;
    end_pass(l);
}
