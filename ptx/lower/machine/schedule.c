// Orders the nodes of each block as a list scheduler does: whatever can issue soonest, and of those
// the one with the longest way still to go. That brings loads ahead of their uses. A node moves up
// only if the registers that ptxas took are enough for all the nodes that it passes.
#include "ptx/lower/machine/machine.h"

enum {
    REACH_NODES = 256,    // how far a load, or what leads to one, may move up
    FILLER_NODES = 24,    // and any other node
    SPARE_REGISTERS = 4,  // where we need more than ptxas did, it still had room for a few loads
    USUAL_REGISTERS = 32, // that ptxas takes freely, since they never limit occupancy
    ACCESS_INTERVAL_CYCLES = 2,
};

struct dependence {
    struct item *item;
    uint32_t cycles;
    struct dependence *next;
};

// A node in the stretch of a block that is being scheduled.
struct item {
    struct node *node;
    struct dependence *followers;     // by registers
    struct item *next, *next_ordered; // among those left, and among all that have a role
    uint32_t index, waits;
    uint32_t latency_cycles, interval_cycles, height_cycles, ready_cycle;
    int32_t births, deaths;             // of registers, if the rest runs in the order of the text
    const struct item *base_writers[2]; // of its address
    uint8_t unit, role;
    bool leads_to_load, is_placed;
};

// A value on one side, within the stretch.
struct mentions {
    const struct item *stretch;
    struct item *writer;
    struct dependence *readers; // since that
    struct dependence *users;   // that are left, the last first, if its life ends here
};

struct scheduler {
    struct lowering *l;
    const uint32_t *live_at;
    struct mentions *mentions[SIDE_COUNT];
    struct item *items, *head;
    uint32_t count, cycle, unit_free_cycles[UNIT_COUNT];
    int32_t live, budget;
};

static void prepend(struct scheduler *s, struct dependence **list, struct item *item,
                    uint32_t cycles) {
    struct dependence *added = PASS_NEW(s->l, struct dependence, 1);
    *added = (struct dependence){item, cycles, *list};
    *list = added;
}

static void must_follow(struct scheduler *s, struct item *first, struct item *second,
                        uint32_t cycles) {
    if (!first || first == second) return;
    prepend(s, &first->followers, second, cycles);
    second->waits++;
}

static struct mentions *mentions_of(const struct scheduler *s, enum side side, value_id id) {
    struct mentions *mentions = &s->mentions[side][id];
    if (mentions->stretch != s->items) *mentions = (struct mentions){.stretch = s->items};
    return mentions;
}

static void add_dependences(struct scheduler *s, struct item *item, enum side side) {
    struct operands operands = operands_of(item->node, side);
    for (uint32_t i = 0; i < operands.read_count; i++) {
        if (!is_register(*read_at(operands, i))) continue;
        struct mentions *mentions = mentions_of(s, side, *read_at(operands, i));
        must_follow(s, mentions->writer, item,
                    mentions->writer && side == SIDE_MACHINE ? mentions->writer->latency_cycles
                                                             : 0);
        prepend(s, &mentions->readers, item, 0);
        if (side == SIDE_EMULATED && i < 2) item->base_writers[i] = mentions->writer;
    }
    for (uint32_t i = 0; i < operands.out_count; i++) {
        if (!operands.outs[i]) continue;
        struct mentions *mentions = mentions_of(s, side, operands.outs[i]);
        must_follow(s, mentions->writer, item, 0);
        for (const struct dependence *reader = mentions->readers; reader; reader = reader->next)
            must_follow(s, reader->item, item, 0);
        mentions->readers = NULL;
        mentions->writer = item;
    }
}

static void note_lives(struct scheduler *s, struct item *item) {
    const struct function *function = s->l->function;
    uint32_t end_position = s->items[s->count - 1].node->position;
    for (uint32_t i = 0; i < machine_value_count(item->node); i++) {
        value_id id = machine_value(item->node, i);
        if (!takes_register(function, id)) continue;
        struct dependence **users = &mentions_of(s, SIDE_MACHINE, id)->users;
        if (*users && (*users)->item == item) continue;
        item->births += function->values[id].first_position == item->node->position + 1;
        if (function->values[id].last_position > end_position) continue;
        if (*users) (*users)->item->deaths--;
        prepend(s, users, item, 0);
        item->deaths++;
    }
}

static void price(const struct scheduler *s, struct item *item) {
    const struct gpu_config *gpu = s->l->gpu;
    const struct node *node = item->node;
    if (!node->machine.opcode) return;
    struct machine_op op = {0};
    machine_price(s->l, node, 0, &op);
    item->unit = op.unit;
    item->interval_cycles =
        op.unit >= UNIT_SHARED ? ACCESS_INTERVAL_CYCLES : op.interval_cycles * node->repeats;
    item->latency_cycles = op.op_class == OP_SHARED_ACCESS ? gpu->shared_latency_cycles
                           : op.opcode == SASS_LDC_INDEXED ? gpu->constant_latency_cycles
                           : op.op_class == OP_MEMORY_ACCESS
                               ? gpu->l1_latency_cycles + gpu->l2_round_trip_cycles
                               : op.latency_cycles;
    item->leads_to_load = op.unit >= UNIT_SHARED && node->machine.out_count;
}

static bool keeps_order(const struct item *a, const struct item *b) {
    enum access_role lesser = min_u64(a->role, b->role), greater = max_u64(a->role, b->role);
    switch (greater) {
    case ROLE_LOAD: return false;
    case ROLE_STORE:
        return may_overlap(a->node, b->node,
                           a->node->ins[0] == b->node->ins[0] &&
                               a->node->ins[1] == b->node->ins[1] &&
                               a->base_writers[0] == b->base_writers[0] &&
                               a->base_writers[1] == b->base_writers[1]);
    case ROLE_EXCHANGE:
        return lesser != ROLE_EXCHANGE && !a->node->is_read_only && !b->node->is_read_only;
    case ROLE_PRODUCT: return lesser == ROLE_EXCHANGE;
    default: return true;
    }
}

// No node passes one that is further back than its reach, so only those nearer are listed.
#define EACH_ORDERED_AFTER(later, item)                                      \
    for (struct item * (later) = (item)->role ? (item)->next_ordered : NULL; \
         (later) && (later)->index <= (item)->index + REACH_NODES;           \
         (later) = (later)->next_ordered)                                    \
        if (keeps_order(item, later))

static void find_heights(struct scheduler *s) {
    struct item *next_ordered = NULL;
    for (struct item *item = s->items + s->count; item-- > s->items;) {
        item->next_ordered = next_ordered;
        if (item->role) next_ordered = item;
        item->height_cycles = item->latency_cycles;
        for (const struct dependence *d = item->followers; d; d = d->next) {
            item->height_cycles = max_u64(item->height_cycles, d->cycles + d->item->height_cycles);
            item->leads_to_load |= d->item->leads_to_load;
        }
        EACH_ORDERED_AFTER (later, item) {
            later->waits++;
            item->height_cycles = max_u64(item->height_cycles, later->height_cycles);
        }
    }
}

// The registers that would be free if the item ran now.
static int32_t frees_now(const struct scheduler *s, const struct item *item) {
    int32_t count = 0;
    for (uint32_t i = 0; i < machine_value_count(item->node); i++) {
        value_id id = machine_value(item->node, i);
        if (!takes_register(s->l->function, id)) continue;
        const struct dependence *users = mentions_of(s, SIDE_MACHINE, id)->users;
        bool is_last = users && users->item == item;
        for (unsigned n = 0; is_last && (users = users->next); n++)
            is_last = users->item->is_placed && n < REACH_NODES;
        count += is_last;
    }
    return min_u64(count, item->deaths);
}

static uint32_t soonest_cycle(const struct scheduler *s, const struct item *item) {
    return max_u64(max_u64(s->cycle, item->ready_cycle), s->unit_free_cycles[item->unit]);
}

// Gives the link to the item that goes next.
static struct item **choose(struct scheduler *s) {
    struct item **best = &s->head;
    int32_t live = s->live, most_live = live;
    uint32_t passed = 0;
    for (struct item **link = &s->head, *item;
         (item = *link) && item->index <= s->head->index + REACH_NODES; link = &item->next) {
        if (item->role == ROLE_BOUNDARY) break;
        if (!item->waits && !item->node->machine.opcode) return link;
        if (!item->waits && (item->leads_to_load || passed < FILLER_NODES)) {
            uint32_t cycle = soonest_cycle(s, item), best_cycle = soonest_cycle(s, *best);
            if ((cycle < best_cycle ||
                 (cycle == best_cycle && item->height_cycles > (*best)->height_cycles)) &&
                item->births - frees_now(s, item) <=
                    (most_live < s->budget ? s->budget - most_live : 0))
                best = link;
        }
        live += item->births - item->deaths;
        most_live = live > most_live ? live : most_live;
        passed++;
    }
    return best;
}

// Where the item was a value's last user, the one before it now is.
static void pass_on_deaths(struct scheduler *s, struct item *item) {
    for (uint32_t i = 0; i < machine_value_count(item->node); i++) {
        value_id id = machine_value(item->node, i);
        if (!takes_register(s->l->function, id)) continue;
        struct dependence **users = &mentions_of(s, SIDE_MACHINE, id)->users;
        if (!*users || (*users)->item != item) continue;
        while (*users && (*users)->item->is_placed) *users = (*users)->next;
        if (*users)
            (*users)->item->deaths++;
        else
            s->live--;
    }
}

static void place(struct scheduler *s, struct item *item) {
    item->is_placed = true;
    s->live += item->births;
    pass_on_deaths(s, item);
    uint32_t cycle = item->ready_cycle;
    if (item->node->machine.opcode) {
        cycle = soonest_cycle(s, item);
        s->cycle = cycle + item->node->repeats;
        s->unit_free_cycles[item->unit] = cycle + item->interval_cycles;
    }
    for (const struct dependence *d = item->followers; d; d = d->next) {
        d->item->ready_cycle = max_u64(d->item->ready_cycle, d->cycles ? cycle + d->cycles : 0);
        d->item->waits--;
    }
    EACH_ORDERED_AFTER (later, item) later->waits--;
}

static void set_budget(struct scheduler *s) {
    const struct lowering *l = s->l;
    uint32_t needed = 0;
    for (uint32_t i = 0; i < s->count; i++)
        needed = max_u64(needed, s->live_at[s->items[i].node->position + 1]);
    uint32_t registers = l->most_registers;
    if (!l->options.compiled.registers)
        registers =
            min_u64(registers, max_u64(USUAL_REGISTERS, round_up(needed + ABI_REGISTERS, 8)));
    s->budget =
        (int32_t)max_u64(registers, needed + ABI_REGISTERS + SPARE_REGISTERS) - ABI_REGISTERS;
    s->live = (int32_t)s->live_at[s->items->node->position];
}

// Schedules the nodes from `link` to the next boundary, and gives the link after that.
static struct node **schedule_stretch(struct scheduler *s, struct node **link) {
    s->count = 1;
    for (const struct node *node = *link; role_of(s->l, node) != ROLE_BOUNDARY; node = node->next)
        s->count++;
    s->head = s->items = PASS_NEW(s->l, struct item, s->count);
    struct node *node = *link;
    for (uint32_t i = 0; i < s->count; i++, node = node->next)
        s->items[i] = (struct item){.node = node,
                                    .index = i,
                                    .role = role_of(s->l, node),
                                    .next = i + 1 < s->count ? &s->items[i + 1] : NULL};
    for (struct item *item = s->items; item; item = item->next) {
        price(s, item);
        add_dependences(s, item, SIDE_EMULATED);
        add_dependences(s, item, SIDE_MACHINE);
        note_lives(s, item);
    }
    find_heights(s);
    set_budget(s);
    while (s->head) {
        struct item **chosen = choose(s), *item = *chosen;
        *chosen = item->next;
        place(s, item);
        *link = item->node;
        link = &item->node->next;
    }
    *link = node;
    return link;
}

void schedule_nodes(struct lowering *l) {
    struct scheduler s = {.l = l, .live_at = find_pressure(l)};
    for (unsigned side = 0; side < SIDE_COUNT; side++)
        s.mentions[side] = PASS_NEW(l, struct mentions, l->function->value_count);
    EACH_BLOCK (block, l->function)
        for (struct node **link = &block->first; *link;) link = schedule_stretch(&s, link);
    end_pass(l);
}
