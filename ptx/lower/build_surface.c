// Surface loads, stores and reductions. One op turns coordinates into an address, and an ordinary
// access to global memory does the rest, so that it is checked, ordered and timed like any other.
#include <string.h>

#include "ptx/lower/build_texture.h"

enum { MAX_ELEMENT_BYTES = 16 };

// An instruction's place, and its own guard, which an access may narrow.
struct surface_place {
    value_id ins[OP_INS];
    struct surface_form form;
    value_id guard;
    bool guard_inverted;
};

static struct surface_place read_place(struct lowering *l, const struct ptx_operand *operand) {
    struct surface_place place = {.guard = l->guard, .guard_inverted = l->guard_inverted};
    place.form.bounds = modified_by(l, "zero")    ? BOUNDS_ZERO
                        : modified_by(l, "clamp") ? BOUNDS_CLAMP
                                                  : BOUNDS_TRAP;
    place.form.counts_samples = modified_by(l, "p");
    read_texture_place(l, operand, TYPE_s32, place.ins);
    return place;
}

static void set_guard(struct lowering *l, value_id guard, bool inverted) {
    l->guard = guard;
    l->guard_inverted = inverted;
}

// Leaves the guard at the lanes that make the access.
static struct address add_locate(struct lowering *l, const struct surface_place *place,
                                 unsigned bytes, enum surface_case surface_case) {
    bool narrows = place->form.bounds == BOUNDS_ZERO || surface_case != CASE_ANY;
    value_id accesses = narrows ? new_values(l, 1, true) : 0;
    if (narrows && place->guard) {
        set_guard(l, 0, false);
        add_known_predicate(l, accesses, false);
    }
    set_guard(l, place->guard, place->guard_inverted);
    struct node *node = add_node(l, surface_locate, CODE_IMAD);
    union texture_form packed = {0};
    packed.surface = place->form;
    packed.surface.surface_case = surface_case;
    node->op.immediate = packed.immediate;
    node->op.bytes = bytes;
    node->effect = EFFECT_WARP;
    memcpy(node->ins, place->ins, sizeof place->ins);
    for (unsigned i = 0; i < 2; i++) node->outs[i] = new_temporary(l);
    node->outs[2] = accesses;
    if (narrows) set_guard(l, accesses, false);
    return (struct address){{node->outs[0], node->outs[1]}, 0, PTX_SPACE_GLOBAL};
}

static unsigned raw_bytes(struct lowering *l) {
    unsigned bytes = type_bits(l->mode.type) / 8 * l->mode.vector;
    if (bytes > MAX_ELEMENT_BYTES)
        lower_fail(l, l->statement->location, ERROR_BAD_PTX,
                   "a surface access has at most %d bytes", MAX_ELEMENT_BYTES);
    return bytes;
}

static void unpack(struct lowering *l, const struct ptx_operand *item, const value_id *words) {
    unsigned bits = type_bits(l->mode.type);
    for (unsigned at = 0; at < bits * l->mode.vector; at += bits, item = item->next) {
        if (item->kind == PTX_SINK) continue;
        unsigned register_bits;
        value_id first = register_words(l, item, bits, &register_bits);
        if (bits < 32 && l->mode.vector > 1)
            add_extract(l, l->mode.type, first, words[at / 32], at % 32);
        else
            add_copy(l, first, words[at / 32]);
        if (register_bits > 32) add_copy(l, first + 1, bits > 32 ? words[at / 32 + 1] : 0);
    }
}

void build_suld(struct lowering *l, const struct ptx_operand *operands) {
    unsigned bytes = raw_bytes(l);
    const struct ptx_operand *results = take_items(l, &operands, l->mode.vector);
    struct surface_place place = read_place(l, take_operand(l, &operands));
    expect_no_more(l, operands);
    bool zeroes = place.form.bounds == BOUNDS_ZERO;
    value_id words[MAX_ELEMENT_BYTES / 4] = {0};
    set_guard(l, 0, false);
    for (unsigned i = 0; i < divide_up(bytes, 4); i++) {
        words[i] = zeroes ? new_values(l, 1, false) : new_temporary(l);
        if (zeroes) add_copy(l, words[i], 0);
    }
    struct node *load = add_load(l, add_locate(l, &place, bytes, CASE_ANY), bytes, words);
    load->op.mode.type = TYPE_b32;
    set_guard(l, place.guard, place.guard_inverted);
    unpack(l, results, words);
}

// Reads the operands of a store or a reduction.
static struct surface_place
read_place_and_data(struct lowering *l, const struct ptx_operand *operands, value_id *words) {
    struct surface_place place = read_place(l, take_operand(l, &operands));
    pack_items(l, take_items(l, &operands, l->mode.vector), l->mode.vector, l->mode.type, words);
    expect_no_more(l, operands);
    return place;
}

void build_sust(struct lowering *l, const struct ptx_operand *operands) {
    unsigned bytes = raw_bytes(l);
    value_id words[MAX_ELEMENT_BYTES / 4] = {0};
    struct surface_place place = read_place_and_data(l, operands, words);
    add_store(l, add_locate(l, &place, bytes, CASE_ANY), bytes, words);
}

void build_formatted_sust(struct lowering *l, const struct ptx_operand *operands) {
    value_id channels[TEXEL_CHANNELS] = {0};
    struct surface_place place = read_place_and_data(l, operands, channels);
    struct node *encode = add_node(l, surface_encode, CODE_F2F);
    encode->effect = EFFECT_WARP;
    memcpy(encode->ins, place.ins, IN_CHANNELS * sizeof *place.ins);
    memcpy(encode->ins + IN_CHANNELS, channels, sizeof channels);
    for (unsigned i = 0; i < TEXEL_CHANNELS; i++) encode->outs[i] = new_temporary(l);
    for (unsigned bytes = 1; bytes <= MAX_ELEMENT_BYTES; bytes *= 2)
        add_store(l, add_locate(l, &place, bytes, CASE_ELEMENT_FITS), bytes, encode->outs);
}

// An atomic has the operands of a store.
static void add_reduction(struct lowering *l, const struct surface_place *place,
                          enum surface_case surface_case, enum type type, const value_id *words) {
    unsigned bytes = type_bits(type) / 8;
    struct node *node = add_store(l, add_locate(l, place, bytes, surface_case), bytes, words);
    node->op.handler = HANDLER(l, atomic);
    node->op.mode.type = type;
}

void build_sured(struct lowering *l, const struct ptx_operand *operands) {
    value_id words[2] = {0};
    struct surface_place place = read_place_and_data(l, operands, words);
    bool compares = l->mode.variant == VARIANT_min || l->mode.variant == VARIANT_max;
    if (!compares || !place.form.counts_samples) {
        add_reduction(l, &place, CASE_ANY, l->mode.type, words);
        return;
    }
    bool is_wide = l->mode.type == TYPE_b64;
    add_reduction(l, &place, CASE_SIGNED, is_wide ? TYPE_s64 : TYPE_s32, words);
    add_reduction(l, &place, CASE_UNSIGNED, is_wide ? TYPE_u64 : TYPE_u32, words);
}
