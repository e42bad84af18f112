// Turns nodes into the ops that the emulator runs and the machine ops that the timing model sees.
// Every function's slots start at the same place: a call saves what its caller still needs.
#include <stdlib.h>

#include "ptx/lower/machine/machine.h"

enum { SINK_PLACE = 0, ABSENT_PLACE = PLACE_CONSTANT };

// Where its calls times its slots are more, a function saves them all, with one list for all calls.
enum { MOST_SAVES_TO_LIST = 1 << 20 };

// A call, and the places that its caller needs afterwards.
struct saves {
    uint32_t position;
    uint32_t *words, *predicates;
    uint32_t word_count, predicate_count;
};

struct emitter {
    struct lowering *l;
    struct arena *arena;
    struct function *function;
    uint32_t first_predicate_word, first_other_register;
    struct machine_op *machine_ops;
    struct saves *saves; // of the function's calls, by position
    uint32_t call_count;
};

static uint32_t machine_register(const struct emitter *e, value_id id) {
    const struct value *value = &e->function->values[id];
    return value->machine_register +
           (takes_register(e->function, id) ? FIRST_WORD : e->first_other_register);
}

static uint32_t slot_place(const struct emitter *e, const struct value *value) {
    if (value->is_scratch) return value->slot * WORD_BYTES | PLACE_SCRATCH;
    return value->is_predicate ? e->first_predicate_word * WORD_BYTES + 4 * value->slot
                               : (FIRST_WORD + value->slot) * WORD_BYTES;
}

static uint32_t place_of(const struct emitter *e, value_id id, uint32_t if_none) {
    if (!id) return if_none;
    if (!is_register(id)) return (id & ~VALUE_CONSTANT) * WORD_BYTES | PLACE_CONSTANT;
    return slot_place(e, &e->function->values[id]);
}

static const uint32_t *places_of(const struct emitter *e, const value_id *ids, uint32_t count,
                                 uint32_t if_none) {
    uint32_t *places = ARENA_NEW(e->arena, uint32_t, count);
    for (uint32_t i = 0; i < count; i++) places[i] = place_of(e, ids[i], if_none);
    return places;
}

// Those of the first call at or after `position`.
static struct saves *saves_from(const struct emitter *e, uint32_t position) {
    uint32_t low = 0, high = e->call_count;
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (e->saves[middle].position < position)
            low = middle + 1;
        else
            high = middle;
    }
    return &e->saves[low];
}

static void save(const struct emitter *e, struct saves *saves, const struct value *value) {
    if (value->is_predicate)
        *ARENA_APPEND(e->arena, saves->predicates, saves->predicate_count) = slot_place(e, value);
    else
        *ARENA_APPEND(e->arena, saves->words, saves->word_count) = slot_place(e, value);
}

static void save_every_slot(const struct emitter *e) {
    struct saves all = {0};
    for (uint32_t slot = 0; slot < e->function->word_slots; slot++)
        save(e, &all, &(struct value){.slot = slot});
    for (uint32_t slot = 0; slot < e->function->predicate_slots; slot++)
        save(e, &all, &(struct value){.is_predicate = true, .slot = slot});
    for (struct saves *saves = e->saves; saves < e->saves + e->call_count; saves++) {
        all.position = saves->position;
        *saves = all;
    }
}

static void find_saves(struct emitter *e) {
    const struct function *function = e->function;
    e->call_count = 0;
    for (uint32_t b = 0; b < function->ranked_count; b++)
        for (const struct node *node = function->ranked[b]->first; node; node = node->next)
            if (node->is_call)
                ARENA_APPEND(&e->l->scratch, e->saves, e->call_count)->position = node->position;
    if (!e->call_count) return;
    if ((uint64_t)e->call_count * (function->word_slots + function->predicate_slots) >
        MOST_SAVES_TO_LIST) {
        save_every_slot(e);
        return;
    }
    for (const struct value *value = function->values + 1;
         value < function->values + function->value_count; value++)
        for (struct saves *saves = saves_from(e, value->first_position);
             saves < e->saves + e->call_count && saves->position < value->last_position; saves++)
            save(e, saves, value);
}

static void list_saved(const struct emitter *e, const struct node *call, struct op_lists *lists) {
    const struct saves *saves = saves_from(e, call->position);
    lists->saved_words = saves->words;
    lists->saved_word_count = saves->word_count;
    lists->saved_predicates = saves->predicates;
    lists->saved_predicate_count = saves->predicate_count;
    lists->caller_local_bytes = e->function->local_bytes;
    // Arguments and results pass through the frame too, since they may swap places.
    uint32_t frame_words = lists->saved_word_count +
                           divide_up(lists->saved_predicate_count, WARP_LANES) +
                           max_u64(call->in_count, call->out_count);
    lists->frame_size_class = highest_bit(2 * (uint64_t)frame_words - 1);
}

static const struct op_lists *lists_of(const struct emitter *e, const struct node *node) {
    struct op_lists *lists = ARENA_NEW(e->arena, struct op_lists, 1);
    lists->ins = places_of(e, node->ins, node->in_count, ABSENT_PLACE);
    lists->outs = places_of(e, node->outs, node->out_count, SINK_PLACE);
    lists->in_count = node->in_count;
    lists->out_count = node->out_count;
    if (node->is_call) list_saved(e, node, lists);
    return lists;
}

// Reads go to the first machine ops that have room, and writes to the last, so that the parts of
// one op never wait for each other. A call may have more than fit; it waits for all in any case.
static void emit_machine_ops(struct emitter *e, const struct node *node) {
    struct ptx_kernel *kernel = e->l->kernel;
    const struct machine_side *machine = &node->machine;
    struct machine_op *first = e->machine_ops + kernel->needs.machine_ops;
    unsigned count = node->repeats, reads = 0, writes = 0, write_total = 0;
    for (uint32_t i = 0; i < machine->in_count && reads < count * MACHINE_OP_READS; i++) {
        value_id id = machine->ins[i];
        if (!is_register(id) || e->function->values[id].home == HOME_BANK) continue;
        struct machine_op *part = &first[reads++ / MACHINE_OP_READS];
        part->reads[part->read_count++] = machine_register(e, id);
    }
    for (uint32_t i = 0; i < machine->out_count; i++) write_total += machine->outs[i] != 0;
    for (uint32_t i = machine->out_count; i--;) {
        if (!machine->outs[i]) continue;
        struct machine_op *part = &first[count - 1 - writes++ * count / write_total];
        if (part->write_count < MACHINE_OP_WRITES)
            part->writes[part->write_count++] = machine_register(e, machine->outs[i]);
    }
    for (unsigned i = 0; i < count; i++) {
        kernel->sources[kernel->needs.machine_ops] =
            (struct machine_op_source){node->op.statement, node->tile_products, machine->step};
        first[i].index = kernel->needs.machine_ops++;
        machine_price(e->l, node, e->first_other_register, &first[i]);
    }
}

static uint64_t touches(const struct emitter *e, const struct node *node) {
    if (node->effect == EFFECT_FRAME) return TOUCHES_WORLD | TOUCHES_WORDS;
    uint64_t filter = node->starts_step ? TOUCHES_WORLD : 0;
    for (uint32_t i = 0; i < node->in_count + node->out_count; i++) {
        value_id id = i < node->in_count ? node->ins[i] : node->outs[i - node->in_count];
        if (is_register(id) && !e->function->values[id].is_predicate)
            filter |= touches_of(place_of(e, id, 0));
    }
    return filter;
}

static const struct edge *edges_of(const struct emitter *e, const struct basic_block *block) {
    struct edge *edges = ARENA_NEW(e->arena, struct edge, block->successor_count);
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
        uint32_t count = node->machine.opcode ? node->repeats : 0;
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

static void emit_op(struct emitter *e, const struct node *node, struct op *op) {
    *op = node->op;
    for (unsigned i = 0; i < OP_INS; i++)
        op->in[i] = place_of(e, i < node->in_count ? node->ins[i] : 0, ABSENT_PLACE);
    for (unsigned i = 0; i < OP_OUTS; i++)
        op->out[i] = place_of(e, i < node->out_count ? node->outs[i] : 0, SINK_PLACE);
    op->guarded = node->guard != 0;
    op->guard = place_of(e, node->guard, ABSENT_PLACE);
    op->touches = touches(e, node);
    op->loads_globally = op->handler == HANDLER(e->l, load) &&
                         (!op->mode.space || op->mode.space == PTX_SPACE_GLOBAL);
    op->rank = node->block->rank;
    op->number = op - e->l->kernel->ops;
    op->position = node->position;
    op->machine_ops = e->machine_ops + e->l->kernel->needs.machine_ops;
    if (node->needs_lists) op->lists = lists_of(e, node);
    if (node == node->block->last) op->edges = edges_of(e, node->block);
}

static void emit_block(struct emitter *e, const struct basic_block *block) {
    struct op *end = block->first_op;
    uint32_t folded = 0;
    EACH_NODE (node, block) {
        folded += node->op.ptx_count;
        if (node->op.handler) {
            emit_op(e, node, end);
            end++->ptx_count = folded;
            folded = 0;
        }
        if (!node->machine.opcode) continue;
        emit_machine_ops(e, node);
        end[-1].machine_op_count += node->repeats;
        end[-1].touches |= TOUCHES_MACHINE;
    }
    find_words_ahead(block->first_op, end);
    total_counts(e->l, block->first_op, end);
}

// Code keeps the order of the text, which is what the instruction cache sees. The ops at the end
// of it may have no machine op, and point to one more.
static void allocate_code(struct emitter *e) {
    uint32_t machine_ops = 1, op_count = 0;
    for (const struct function *function = e->l->functions; function; function = function->next)
        for (struct basic_block *block = function->entry; block; block = block->next) {
            if (!block->rank) continue;
            EACH_NODE (node, block) machine_ops += node->machine.opcode ? node->repeats : 0;
            block->visit = op_count;
            op_count += give_machine_ops_a_carrier(e->l, block);
        }
    struct op *ops = ARENA_NEW(e->arena, struct op, op_count);
    for (const struct function *function = e->l->functions; function; function = function->next)
        EACH_BLOCK (block, function) block->first_op = ops + block->visit;
    e->l->kernel->ops = ops;
    e->l->kernel->op_count = op_count;
    e->l->kernel->machine_ops = e->machine_ops =
        ARENA_NEW(e->arena, struct machine_op, machine_ops);
    e->l->kernel->sources = ARENA_NEW(e->arena, struct machine_op_source, machine_ops);
}

static void measure_kernel(struct emitter *e) {
    struct lowering *l = e->l;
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
    kernel->first_predicate_word = e->first_predicate_word = FIRST_WORD + words;
    kernel->first_other_register = e->first_other_register = FIRST_WORD + machine_words;
    kernel->machine_registers = e->first_other_register + machine_others;
    kernel->register_bytes =
        e->first_predicate_word * WORD_BYTES + round_up(4 * (uint64_t)predicates, 64);
    kernel->needs.registers = l->options.compiled.registers
                                  ? l->most_registers
                                  : min_u64(live + ABI_REGISTERS, l->most_registers);
    kernel->needs.local_bytes = min_u64(local_bytes, MAX_LOCAL_BYTES);
    kernel->dynamic_shared_offset_bytes =
        round_up(kernel->needs.shared_bytes, l->dynamic_shared_alignment);
    kernel->constants = l->constants;
}

static const uint32_t *places_of_all(const struct emitter *e) {
    uint32_t *places = ARENA_NEW(&e->l->scratch, uint32_t, e->function->value_count);
    for (value_id id = 1; id < e->function->value_count; id++) places[id] = place_of(e, id, 0);
    return places;
}

static int compare_codes(const void *a, const void *b) {
    const struct function_code *left = a, *right = b;
    return (left->address > right->address) - (left->address < right->address);
}

void emit_kernel(struct lowering *l) {
    struct ptx_kernel *kernel = l->kernel;
    struct emitter e = {.l = l, .arena = &kernel->arena};
    measure_kernel(&e);
    allocate_code(&e);
    struct function_code *codes = NULL;
    for (e.function = l->functions; e.function; e.function = e.function->next) {
        const struct function *function = l->function = e.function;
        const struct op *entry = function->entry->first_op;
        find_saves(&e);
        for (const struct basic_block *block = function->entry; block; block = block->next)
            if (block->rank) emit_block(&e, block);
        if (lower_module(l)->debug) map_function(l, places_of_all(&e));
        if (function == l->functions)
            kernel->entry = entry;
        else
            *ARENA_APPEND(e.arena, codes, kernel->function_count) = (struct function_code){
                symbol_address(l->program, function->symbol),
                entry,
                places_of(&e, function->parameters, function->parameter_words, SINK_PLACE),
                function->parameter_words,
                function->result_words,
                function->local_bytes};
    }
    if (codes) qsort(codes, kernel->function_count, sizeof *codes, compare_codes);
    kernel->functions = codes;
}
