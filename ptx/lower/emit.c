// Turns nodes into the ops that the emulator runs and the machine ops that the timing model sees.
#include <stdlib.h>

#include "ptx/lower/machine/machine.h"

static uint32_t machine_register(struct lowering *l, value_id id) {
    const struct value *value = &l->function->values[id];
    return value->machine_register +
           (takes_register(l->function, id) ? FIRST_WORD : l->kernel->first_other_register);
}

// Reads go to the first machine ops that have room, and writes to the last, so that the parts of
// one op never wait for each other. A call may have more than fit; it waits for all in any case.
static void emit_machine_ops(struct lowering *l, const struct node *node) {
    struct ptx_kernel *kernel = l->kernel;
    const struct machine_side *machine = &node->machine;
    struct machine_op *first = kernel->machine_ops + kernel->needs.machine_ops;
    unsigned count = node->repeats, reads = 0, writes = 0, write_total = 0;
    for (uint32_t i = 0; i < machine->in_count && reads < count * MACHINE_OP_READS; i++) {
        value_id id = machine->ins[i];
        if (!is_register(id) || l->function->values[id].home == HOME_BANK) continue;
        struct machine_op *part = &first[reads++ / MACHINE_OP_READS];
        part->reads[part->read_count++] = machine_register(l, id);
    }
    for (uint32_t i = 0; i < machine->out_count; i++) write_total += machine->outs[i] != 0;
    for (uint32_t i = machine->out_count; i--;) {
        if (!machine->outs[i]) continue;
        struct machine_op *part = &first[count - 1 - writes++ * count / write_total];
        if (part->write_count < MACHINE_OP_WRITES)
            part->writes[part->write_count++] = machine_register(l, machine->outs[i]);
    }
    for (unsigned i = 0; i < count; i++) {
        kernel->sources[kernel->needs.machine_ops] =
            (struct machine_op_source){node->op.statement, node->tile_products, machine->step};
        first[i].index = kernel->needs.machine_ops++;
        machine_price(l, node, kernel->first_other_register, &first[i]);
    }
}

static uint64_t touches(struct lowering *l, const struct node *node) {
    if (node->effect == EFFECT_FRAME) return TOUCHES_WORLD | TOUCHES_WORDS;
    uint64_t filter = node->starts_step ? TOUCHES_WORLD : 0;
    for (uint32_t i = 0; i < node->in_count + node->out_count; i++) {
        value_id id = i < node->in_count ? node->ins[i] : node->outs[i - node->in_count];
        if (is_register(id) && !l->function->values[id].is_predicate)
            filter |= touches_of(place_of(l, id, 0));
    }
    return filter;
}

static const struct edge *edges_of(struct lowering *l, const struct basic_block *block) {
    struct edge *edges = ARENA_NEW(&l->kernel->arena, struct edge, block->successor_count);
    for (uint32_t i = 0; i < block->successor_count; i++) {
        const struct basic_block *next = block->successors[i];
        // Lanes that go round a loop wait at its end for those still in its body.
        bool loops = next->rank <= block->rank;
        edges[i] = (struct edge){next->first_op, loops ? next->loop_end_rank : next->rank, loops};
    }
    return edges;
}

static uint64_t own_words_of(const struct op *op) {
    uint64_t words = 0;
    for (unsigned i = 0; i < OP_INS + OP_OUTS; i++) {
        uint32_t place = i < OP_INS ? op->in[i] : op->out[i - OP_INS];
        if (place && (place & PLACE_KIND_BITS) == PLACE_OWN) words |= touches_of(place);
    }
    return words;
}

static void find_words_ahead(struct op *first, struct op *end) {
    enum { MOST_WORDS_AHEAD = 16 };
    uint64_t later = 0;
    for (struct op *op = end; op-- > first;) {
        later = op->step_touches = own_words_of(op) | later;
        if (op->touches & TOUCHES_WORLD && count_bits(later) > MOST_WORDS_AHEAD) later = 0;
    }
}

static bool do_nothing(struct warp *warp, const struct op *op, uint32_t lanes) {
    (void)warp, (void)op, (void)lanes;
    return true;
}

// Machine ops that are not emulated follow those of the op before, if the warp always goes on from
// that. Otherwise they get an op of their own.
static uint32_t give_machine_ops_a_carrier(struct lowering *l, const struct basic_block *block) {
    uint32_t ops = 0, room = 0;
    EACH_NODE (node, block) {
        uint32_t count = machine_op_count(node);
        enum access_role role = role_of(l, node);
        if (!node->op.handler && count > room) {
            node->op.handler = do_nothing;
            node->guard = 0;
            role = ROLE_NONE;
        }
        ops += node->op.handler != NULL;
        if (node->op.handler) room = role <= ROLE_STORE ? UINT8_MAX : count;
        room -= count;
    }
    return ops;
}

static void emit_op(struct lowering *l, const struct node *node, struct op *op) {
    *op = node->op;
    for (unsigned i = 0; i < OP_INS; i++)
        op->in[i] = place_of(l, i < node->in_count ? node->ins[i] : 0, ABSENT_PLACE);
    for (unsigned i = 0; i < OP_OUTS; i++)
        op->out[i] = place_of(l, i < node->out_count ? node->outs[i] : 0, SINK_PLACE);
    op->guarded = node->guard != 0;
    op->guard = place_of(l, node->guard, ABSENT_PLACE);
    op->touches = touches(l, node);
    op->loads_globally =
        op->handler == HANDLER(l, load) && (!op->mode.space || op->mode.space == PTX_SPACE_GLOBAL);
    op->rank = node->block->rank;
    op->number = op - l->kernel->ops;
    op->position = node->position;
    op->machine_ops = l->kernel->machine_ops + l->kernel->needs.machine_ops;
    if (node == node->block->last) op->edges = edges_of(l, node->block);
}

static void emit_block(struct lowering *l, const struct basic_block *block) {
    struct op *end = block->first_op;
    uint32_t folded = 0;
    EACH_NODE (node, block) {
        folded += node->op.ptx_count;
        if (node->op.handler) {
            emit_op(l, node, end);
            end++->ptx_count = folded;
            folded = 0;
        }
        if (!node->machine.opcode) continue;
        emit_machine_ops(l, node);
        end[-1].machine_op_count += node->repeats;
        end[-1].touches |= TOUCHES_MACHINE;
    }
    find_words_ahead(block->first_op, end);
    total_counts(l, block->first_op, end);
}

// Code keeps the order of the text, which is what the instruction cache sees. The ops at the end
// of it may have no machine op, and point to one more.
static void allocate_code(struct lowering *l) {
    uint32_t machine_ops = 1, op_count = 0;
    for (const struct function *function = l->functions; function; function = function->next)
        for (struct basic_block *block = function->entry; block; block = block->next) {
            if (!block->rank) continue;
            EACH_NODE (node, block) machine_ops += machine_op_count(node);
            block->visit = op_count;
            op_count += give_machine_ops_a_carrier(l, block);
        }
    struct op *ops = ARENA_NEW(&l->kernel->arena, struct op, op_count);
    for (const struct function *function = l->functions; function; function = function->next)
        EACH_BLOCK (block, function) block->first_op = ops + block->visit;
    l->kernel->ops = ops;
    l->kernel->op_count = op_count;
    l->kernel->machine_ops = ARENA_NEW(&l->kernel->arena, struct machine_op, machine_ops);
    l->kernel->sources = ARENA_NEW(&l->kernel->arena, struct machine_op_source, machine_ops);
}

static void measure_kernel(struct lowering *l) {
    struct ptx_kernel *kernel = l->kernel;
    uint32_t words = 0, predicates = 0, machine_words = 0, machine_others = 0, live = 0;
    uint64_t local_bytes = 0;
    for (struct function *function = l->functions; function; function = function->next) {
        function->local_bytes =
            min_u64(round_up(function->local_bytes, l->frame_alignment), MAX_LOCAL_BYTES);
        kernel->callees_have_frames |= function != l->functions && function->local_bytes;
        words = max_u64(words, function->word_slots);
        kernel->scratch_bytes =
            max_u64(kernel->scratch_bytes, (uint64_t)function->scratch_slots * WORD_BYTES);
        predicates = max_u64(predicates, function->predicate_slots);
        machine_words = max_u64(machine_words, function->machine_words);
        machine_others = max_u64(machine_others, function->machine_others);
        live = max_u64(live, function->most_live_registers);
        local_bytes += function->local_bytes;
    }
    kernel->first_predicate_word = FIRST_WORD + words;
    kernel->first_other_register = FIRST_WORD + machine_words;
    kernel->machine_registers = kernel->first_other_register + machine_others;
    kernel->register_bytes =
        kernel->first_predicate_word * WORD_BYTES + round_up(4 * (uint64_t)predicates, 64);
    kernel->needs.registers = l->options.compiled.registers
                                  ? l->most_registers
                                  : min_u64(live + ABI_REGISTERS, l->most_registers);
    kernel->needs.local_bytes = min_u64(local_bytes, MAX_LOCAL_BYTES);
    kernel->dynamic_shared_offset_bytes =
        round_up(kernel->needs.shared_bytes, l->dynamic_shared_alignment);
    kernel->constants = l->constants;
}

static int compare_codes(const void *a, const void *b) {
    const struct function_code *left = a, *right = b;
    return COMPARE(left->address, right->address);
}

void emit_kernel(struct lowering *l) {
    struct ptx_kernel *kernel = l->kernel;
    measure_kernel(l);
    allocate_code(l);
    struct function_code *codes = NULL;
    for (l->function = l->functions; l->function; l->function = l->function->next) {
        const struct function *function = l->function;
        const struct op *entry = function->entry->first_op;
        make_op_lists(l);
        for (const struct basic_block *block = function->entry; block; block = block->next)
            if (block->rank) emit_block(l, block);
        if (lower_module(l)->debug) map_function(l);
        if (in_kernel(l))
            kernel->entry = entry;
        else
            *ARENA_APPEND(&kernel->arena, codes, kernel->function_count) = (struct function_code){
                symbol_address(l->program, function->symbol),
                entry,
                places_of(l, function->parameters, function->parameter_words, SINK_PLACE),
                function->parameter_words,
                function->result_words,
                function->local_bytes};
    }
    if (codes) qsort(codes, kernel->function_count, sizeof *codes, compare_codes);
    kernel->functions = codes;
}
