// Removes what ptxas would not emit: copies, and work whose result nobody reads. That is how
// parameter loads become constant operands, and how cvta and most 64-bit conversions vanish.
#include "ptx/lower/lower.h"

struct usage {
    uint32_t writes, reads;
    value_id same_as;
};

static value_id *operand_at(struct node *node, uint32_t index) {
    return index < node->in_count ? &node->ins[index] : &node->guard;
}

// With one write that comes before every read, a value never changes between a copy and its uses.
static bool is_steady(const struct function *function, const struct usage *usage, value_id id) {
    return !is_register(id) || (usage[id].writes == 1 && !function->values[id].live_on_entry);
}

static void forward_copies(const struct function *function, struct usage *usage,
                           struct node **nodes, uint32_t count) {
    for (uint32_t n = 0; n < count; n++) {
        struct node *node = nodes[n];
        for (uint32_t i = 0; i <= node->in_count; i++) {
            value_id *id = operand_at(node, i);
            if (is_register(*id) && usage[*id].same_as) *id = usage[*id].same_as;
            if (is_register(*id)) usage[*id].reads++;
        }
        if (node->is_copy && !node->guard && node->outs[0] &&
            is_steady(function, usage, node->outs[0]) && is_steady(function, usage, node->ins[0]))
            usage[node->outs[0]].same_as = node->ins[0];
    }
}

// `t = f(); x = t`, where nothing else reads t, is `x = f()`.
static void merge_into_writer(struct usage *usage, struct node *writer, struct node *copy) {
    value_id from = copy->ins[0];
    if (!copy->is_copy || copy->removed || copy->guard || writer->guard || writer->removed ||
        !is_register(from) || !writer->out_count || writer->outs[0] != from ||
        usage[from].reads != 1 || writer->next != copy)
        return;
    for (uint32_t i = 1; i < writer->out_count; i++)
        if (writer->outs[i]) return;
    writer->outs[0] = copy->outs[0];
    copy->removed = true;
}

static void remove_unread(struct usage *usage, struct node **nodes, uint32_t count) {
    while (count--) {
        struct node *node = nodes[count];
        bool needed = node->effect != EFFECT_NONE || node->guard;
        for (uint32_t i = 0; i < node->out_count; i++) {
            if (node->outs[i] && !usage[node->outs[i]].reads) node->outs[i] = 0;
            needed |= node->outs[i] != 0;
        }
        if (needed) continue;
        node->removed = true;
        for (uint32_t i = 0; i < node->in_count; i++)
            if (is_register(node->ins[i])) usage[node->ins[i]].reads--;
    }
}

void fold_copies(struct lowering *l) {
    const struct function *function = l->function;
    struct usage *usage = ARENA_NEW(&l->scratch, struct usage, function->value_count);
    struct node **nodes =
        NULL; // in order of rank, so a steady value's write comes before its reads
    uint32_t count = 0;
    for (uint32_t i = 0; i < function->parameter_words; i++)
        usage[function->parameters[i]].writes++;
    for (uint32_t b = 0; b < function->ranked_count; b++)
        for (struct node *node = function->ranked[b]->first; node; node = node->next) {
            *ARENA_APPEND(&l->scratch, nodes, count) = node;
            for (uint32_t i = 0; i < node->out_count; i++) usage[node->outs[i]].writes++;
        }
    forward_copies(function, usage, nodes, count);
    remove_unread(usage, nodes, count);
    for (uint32_t n = 1; n < count; n++) merge_into_writer(usage, nodes[n - 1], nodes[n]);
}
