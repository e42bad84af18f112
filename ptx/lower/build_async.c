// Asynchronous copies, and the barriers in shared memory that can track them.
#include "ptx/lower/lower.h"

static struct node *add_effect(struct lowering *l, handler_function *handler, enum code code,
                               struct address address) {
    struct node *node = add_node(l, handler, code);
    node->effect = EFFECT_WORLD;
    node->op.immediate = address.offset;
    node_set_in(node, 0, address.base);
    return node;
}

static unsigned take_copy_bytes(struct lowering *l, const struct ptx_operand **operands) {
    const struct ptx_operand *size = take_operand(l, operands);
    bool may_be_small = modified_by(l, "ca");
    if (size->kind != PTX_INTEGER ||
        !(size->value == 16 || (may_be_small && (size->value == 4 || size->value == 8))))
        lower_fail(l, size->location, ERROR_BAD_PTX, "the size of this copy must be %s16",
                   may_be_small ? "4, 8 or " : "");
    return size->value;
}

static bool is_predicate(struct lowering *l, const struct ptx_operand *operand) {
    const struct binding *binding = find_register(l, operand, NULL);
    return binding && variable_type(binding->variable) == TYPE_pred;
}

void build_async_copy(struct lowering *l, const struct ptx_operand *operands) {
    struct address target = take_address(l, &operands);
    struct address source = take_address(l, &operands);
    unsigned bytes = take_copy_bytes(l, &operands);
    const struct ptx_operand *limit = NULL;
    if (operands && (operands->next || !modified_by(l, "L2::cache_hint")))
        limit = take_operand(l, &operands);
    expect_only_hint(l, operands);
    bool may_ignore = limit && is_predicate(l, limit);
    value_id source_bytes =
        limit && !may_ignore ? read_operand(l, limit, TYPE_u32).low : number_value(l, bytes);
    struct node *node = add_effect(l, HANDLER(l, async_copy), CODE_LDGSTS, source);
    node->op.bytes = bytes;
    node->ins[COPY_TARGET] = target.base.low;
    node->ins[COPY_TARGET_OFFSET] = number_value(l, target.offset);
    node->ins[COPY_SOURCE_BYTES] = source_bytes;
    if (may_ignore) read_predicate(l, node, COPY_IGNORES_SOURCE / 2, limit);
}

void build_copy_group(struct lowering *l, const struct ptx_operand *operands) {
    struct address groups = {0};
    if (modified_by(l, "wait_group")) {
        const struct ptx_operand *count = take_operand(l, &operands);
        if (count->kind != PTX_INTEGER)
            lower_fail(l, count->location, ERROR_BAD_PTX, "expected a number of groups");
        groups.offset = min_u64(count->value, UINT32_MAX);
    } else {
        add_effect(l, HANDLER(l, close_copy_group), CODE_LDGDEPBAR, groups);
    }
    expect_no_more(l, operands);
    if (!modified_by(l, "commit_group"))
        add_effect(l, HANDLER(l, await_copy_groups), CODE_DEPBAR, groups);
}

static struct node *add_mbarrier(struct lowering *l, handler_function *handler,
                                 struct address address, struct wide count) {
    struct node *node = add_effect(l, handler, CODE_SYNCS, address);
    node->op.bytes = sizeof(uint64_t);
    if (!l->mode.space) node->op.mode.space = address.space;
    node_set_in(node, 1, count);
    return node;
}

// An invalid barrier awaits nobody, so an arrival at it faults.
void build_mbarrier_init(struct lowering *l, const struct ptx_operand *operands) {
    struct address address = take_address(l, &operands);
    struct wide count = {0};
    if (modified_by(l, "init")) count = take_value(l, &operands, TYPE_u32);
    expect_no_more(l, operands);
    add_mbarrier(l, HANDLER(l, mbarrier_init), address, count);
}

void build_mbarrier_arrive(struct lowering *l, const struct ptx_operand *operands) {
    struct wide state = take_result(l, &operands, 64);
    struct address address = take_address(l, &operands);
    struct wide count = wide_number(l, 1), transactions = {0};
    if (modified_by(l, "expect_tx"))
        transactions = take_value(l, &operands, TYPE_u32);
    else if (operands)
        count = take_value(l, &operands, TYPE_u32);
    expect_no_more(l, operands);
    struct node *node = add_mbarrier(
        l, modified_by(l, "arrive") ? HANDLER(l, mbarrier_update) : HANDLER(l, mbarrier_drop),
        address, count);
    node_set_in(node, 2, transactions);
    node_set_out(node, 0, state);
}

void build_mbarrier_transactions(struct lowering *l, const struct ptx_operand *operands) {
    struct address address = take_address(l, &operands);
    value_id change = take_value(l, &operands, TYPE_u32).low;
    expect_no_more(l, operands);
    if (modified_by(l, "complete_tx")) {
        value_id factors[4] = {change, number_value(l, UINT32_MAX)};
        change = new_temporary(l);
        add_word_op(l, HANDLER(l, mad32), CODE_IMAD, TYPE_s32, change, factors);
    }
    node_set_in(add_mbarrier(l, HANDLER(l, mbarrier_update), address, (struct wide){0}), 2,
                (struct wide){.low = change});
}

// try_wait may give up after any time, and here it does so at once.
void build_mbarrier_test(struct lowering *l, const struct ptx_operand *operands) {
    bool by_parity = modified_by(l, "parity");
    struct wide complete = take_result(l, &operands, 1);
    struct address address = take_address(l, &operands);
    struct wide phase = take_value(l, &operands, by_parity ? TYPE_u32 : TYPE_b64);
    if (operands && modified_by(l, "try_wait")) take_value(l, &operands, TYPE_u32);
    expect_no_more(l, operands);
    add_mbarrier(l, by_parity ? HANDLER(l, mbarrier_test_parity) : HANDLER(l, mbarrier_test),
                 address, phase)
        ->outs[0] = complete.low;
}

void build_mbarrier_pending_count(struct lowering *l, const struct ptx_operand *operands) {
    struct wide count = take_result(l, &operands, 32);
    struct wide state = take_value(l, &operands, TYPE_b64);
    expect_no_more(l, operands);
    struct node *node = add_node(l, HANDLER(l, mbarrier_pending_count), CODE_LOP3);
    node_set_in(node, 0, state);
    node->outs[0] = count.low;
}

void build_copy_arrival(struct lowering *l, const struct ptx_operand *operands) {
    struct address address = take_address(l, &operands);
    expect_no_more(l, operands);
    add_mbarrier(l, HANDLER(l, mbarrier_track_copies), address,
                 wide_number(l, !modified_by(l, "noinc")));
}
