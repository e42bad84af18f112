// Gives machine ops their registers, by linear scan, and keeps an op's operands out of each other's
// banks as ptxas does. The numbers matter only to the scoreboard and the banks.
#include "ptx/lower/machine/machine.h"

// How many free registers, and how many of a value's readers, are looked at for its bank.
enum { CHOICES = 4, READERS = 4 };

struct allocator {
    struct lowering *l;
    const struct node *(*readers)[READERS]; // by value: those with operands enough for a conflict
    bool *is_assigned;
};

// The code is as if compiled for this GPU, where ptxas would spill to keep the kernel's bounds.
static uint32_t most_for_gpu(const struct gpu_config *gpu, const struct ptx_kernel_needs *needs) {
    uint32_t most = most_registers_per_thread(gpu);
    if (needs->max_registers) most = min_u64(most, needs->max_registers);
    uint64_t bound = needs->max_threads ? needs->max_threads : dim3_volume(needs->required_threads);
    if (!bound || bound > MAX_THREADS_PER_BLOCK) return most;
    uint32_t share =
        gpu->registers_per_sm / round_up(bound, (uint64_t)WARP_LANES * gpu->register_partitions);
    return min_u64(most, max_u64(share - share % gpu->register_granularity, ABI_REGISTERS));
}

// A cubin that fits the GPU shows how many registers ptxas took, and how much it spilled.
void limit_registers(struct lowering *l) {
    struct compiled_usage compiled = l->options.compiled;
    l->most_registers = most_for_gpu(l->gpu, &l->kernel->needs);
    l->most_local_bytes = MAX_LOCAL_BYTES;
    if (!compiled.registers || compiled.registers > l->most_registers) return;
    l->most_registers = compiled.registers;
    l->most_local_bytes = min_u64(compiled.frame_bytes, MAX_LOCAL_BYTES);
}

static void note_readers(const struct allocator *a, const struct node *node) {
    const struct function *function = a->l->function;
    unsigned words = 0;
    for (uint32_t i = 0; i < node->machine.in_count; i++)
        words += takes_register(function, node->machine.ins[i]);
    if (words <= a->l->gpu->register_bank_ports || sass_class(node->machine.opcode) >= OP_TENSOR)
        return;
    for (uint32_t i = 0; i < node->machine.in_count; i++) {
        if (!takes_register(function, node->machine.ins[i])) continue;
        const struct node **readers = a->readers[node->machine.ins[i]];
        unsigned at = 0;
        while (at + 1 < READERS && readers[at]) at++;
        readers[at] = node;
    }
}

static unsigned conflicts(const struct allocator *a, value_id id, uint32_t choice) {
    const struct function *function = a->l->function;
    unsigned banks = register_banks_of(a->l->gpu), count = 0;
    for (unsigned r = 0; r < READERS && a->readers[id][r]; r++) {
        const struct machine_side *reader = &a->readers[id][r]->machine;
        unsigned in_bank = 0;
        for (uint32_t i = 0; i < reader->in_count; i++) {
            value_id other = reader->ins[i];
            in_bank += takes_register(function, other) && a->is_assigned[other] &&
                       function->values[other].machine_register % banks == choice % banks;
        }
        count += in_bank * in_bank;
    }
    return count;
}

// The register freed last is the first choice, so a move whose source dies there is not needed.
static uint32_t take_register(const struct allocator *a, struct slot_pool *pool, value_id id) {
    if (!a->readers[id][0]) return slot_take(pool);
    uint32_t choices[CHOICES], best = 0;
    for (unsigned i = 0; i < CHOICES; i++) {
        choices[i] = slot_take(pool);
        if (conflicts(a, id, choices[i]) < conflicts(a, id, choices[best])) best = i;
    }
    for (unsigned i = CHOICES; i--;)
        if (i != best) slot_give_back(pool, choices[i]);
    return choices[best];
}

static void remove_idle_moves(const struct function *function) {
    EACH_BLOCK (block, function)
        EACH_NODE (node, block) {
            const struct machine_side *machine = &node->machine;
            if (!machine->is_modifier || node->code != CODE_COPY || node->guard ||
                !machine->out_count || !is_register(machine->ins[0]))
                continue;
            const struct value *from = &function->values[machine->ins[0]],
                               *to = &function->values[machine->outs[0]];
            if (from->home == to->home && from->machine_register == to->machine_register)
                drop_machine_side(node);
        }
}

void assign_registers(struct lowering *l) {
    struct function *function = l->function;
    struct allocator a = {l, arena_alloc(&l->pass, function->value_count, sizeof *a.readers),
                          PASS_NEW(l, bool, function->value_count)};
    EACH_BLOCK (block, function)
        EACH_NODE (node, block) note_readers(&a, node);
    size_t count;
    const struct life_event *events = list_life_events(l, &count);
    struct slot_pool pools[] = {slot_pool_new(l, count + CHOICES), slot_pool_new(l, count)};
    uint32_t live = 0;
    for (const struct life_event *event = events; event < events + count; event++) {
        struct value *value = &function->values[event->value];
        bool is_word = takes_register(function, event->value);
        if (event->ends)
            slot_give_back(&pools[!is_word], value->machine_register);
        else
            value->machine_register = take_register(&a, &pools[!is_word], event->value);
        a.is_assigned[event->value] = true;
        live += !is_word ? 0 : event->ends ? -1 : 1;
        function->most_live_registers = max_u64(function->most_live_registers, live);
    }
    function->machine_words = pools[0].slot_count;
    function->machine_others = pools[1].slot_count;
    check_slot_counts(l, function->machine_words, function->machine_others);
    if (!lower_module(l)->debug) remove_idle_moves(function);
    end_pass(l);
}
