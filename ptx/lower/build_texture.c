// Texture fetches, and the queries of textures and surfaces.
#include "ptx/lower/build_texture.h"

#include <string.h>

struct geometry {
    const char *name;
    unsigned axes;
    bool is_layered, is_cube;
};

// The table of instructions has seen to it that there is one.
static struct geometry current_geometry(const struct lowering *l) {
    static const struct geometry GEOMETRIES[] = {
        {"1d", 1, false, false},  {"2d", 2, false, false}, {"3d", 3, false, false},
        {"a1d", 1, true, false},  {"a2d", 2, true, false}, {"cube", 3, false, true},
        {"acube", 3, true, true},
    };
    const struct geometry *geometry = GEOMETRIES;
    while (!modified_by(l, geometry->name)) geometry++;
    return *geometry;
}

// A vector of three is padded to four, and any may be.
static const struct ptx_operand *padded_items(struct lowering *l, const struct ptx_operand *operand,
                                              unsigned count) {
    unsigned given = count_items(operand);
    return vector_items(l, operand, given > count && given <= 4 ? given : count);
}

static void read_items(struct lowering *l, const struct ptx_operand *item, unsigned count,
                       enum type type, value_id *words) {
    for (unsigned i = 0; i < count; i++, item = item->next)
        words[i] = read_operand(l, item, type).low;
}

static void read_handle(struct lowering *l, const struct ptx_operand *operand, value_id *ins) {
    struct wide handle = read_operand(l, operand, TYPE_u64);
    ins[IN_HANDLE] = handle.low;
    ins[IN_HANDLE + 1] = handle.high;
}

// Gives what follows the handle. A query may leave out the brackets.
static const struct ptx_operand *open_brackets(struct lowering *l,
                                               const struct ptx_operand *operand, value_id *ins) {
    bool has_brackets = operand->kind == PTX_ADDRESS && operand->items;
    read_handle(l, has_brackets ? operand->items : operand, ins);
    return has_brackets ? operand->items->next : NULL;
}

unsigned read_texture_place(struct lowering *l, const struct ptx_operand *operand,
                            enum type coordinate_type, value_id *ins) {
    struct geometry geometry = current_geometry(l);
    const struct ptx_operand *rest = open_brackets(l, operand, ins);
    const struct ptx_operand *coordinates = take_operand(l, &rest);
    if (rest)
        lower_fail(l, coordinates->location, ERROR_UNSUPPORTED,
                   "a separate sampler is not supported, since CUDA cannot make one");
    const struct ptx_operand *item =
        padded_items(l, coordinates, geometry.is_layered + geometry.axes);
    if (geometry.is_layered) ins[IN_LAYER] = take_value(l, &item, TYPE_u32).low;
    read_items(l, item, geometry.axes, coordinate_type, ins + IN_COORDINATES);
    return geometry.axes;
}

void add_known_predicate(struct lowering *l, value_id predicate, bool value) {
    struct node *node = add_node(l, HANDLER(l, move_predicate), CODE_PREDICATE);
    node->ins[0] = number_value(l, value ? UINT32_MAX : 0);
    node->outs[0] = predicate;
}

static void read_detail(struct lowering *l, const struct ptx_operand **operands,
                        struct fetch_form *form, value_id *ins) {
    if (modified_by(l, "level")) {
        form->detail = DETAIL_LEVEL;
        ins[IN_LEVEL] = take_value(l, operands, l->mode.source_type).low;
    } else if (modified_by(l, "grad")) {
        form->detail = DETAIL_GRADIENTS;
        for (size_t i = 0; i < 2; i++)
            read_items(l, padded_items(l, take_operand(l, operands), form->axes), form->axes,
                       TYPE_f32, ins + IN_GRADIENTS + i * TEXTURE_AXES);
    }
}

// Offsets and a depth are both optional, and a single offset needs no braces.
static bool is_offsets(struct lowering *l, const struct ptx_operand *operand) {
    const struct binding *binding = find_register(l, operand, NULL);
    enum type type = binding ? variable_type(binding->variable) : TYPE_NONE;
    return operand->kind == PTX_VECTOR || operand->kind == PTX_INTEGER || operand->next ||
           type == TYPE_s32 || type == TYPE_u32;
}

static void read_options(struct lowering *l, const struct ptx_operand *operands,
                         struct fetch_form *form, value_id *ins) {
    if (operands && !form->is_cube && is_offsets(l, operands))
        read_items(l, padded_items(l, take_operand(l, &operands), form->axes), form->axes, TYPE_s32,
                   ins + IN_OFFSETS);
    form->compares = operands != NULL;
    if (operands) ins[IN_DEPTH] = take_value(l, &operands, TYPE_f32).low;
    expect_no_more(l, operands);
}

static void build_fetch(struct lowering *l, const struct ptx_operand *operands,
                        struct fetch_form form) {
    const struct ptx_operand *results = take_operand(l, &operands);
    value_id ins[FETCH_INPUTS] = {0};
    form.is_cube = current_geometry(l).is_cube;
    form.axes = read_texture_place(l, take_operand(l, &operands), l->mode.source_type, ins);
    read_detail(l, &operands, &form, ins);
    read_options(l, operands, &form, ins);

    struct node *node = add_node(l, texture_fetch, CODE_TEX);
    union texture_form packed = {0};
    packed.fetch = form;
    node->op.immediate = packed.immediate;
    node->effect = EFFECT_WORLD;
    node->needs_lists = node->is_read_only = true;
    node_widen(l, node, FETCH_INPUTS, OP_OUTS);
    memcpy(node->ins, ins, sizeof ins);
    bool asks_residency = results->kind == PTX_PAIR;
    const struct ptx_operand *item =
        vector_items(l, asks_residency ? results->items : results, l->mode.vector);
    for (unsigned i = 0; i < l->mode.vector; i++, item = item->next)
        node->outs[i] = result_operand(l, item, type_bits(l->mode.type)).low;
    // No texture is sparse.
    if (asks_residency)
        add_known_predicate(l, result_operand(l, results->items->next, 1).low, true);
}

void build_tex(struct lowering *l, const struct ptx_operand *operands) {
    build_fetch(l, operands, (struct fetch_form){0});
}

void build_tld4(struct lowering *l, const struct ptx_operand *operands) {
    static const char *const CHANNELS[] = {"r", "g", "b", "a"};
    struct fetch_form form = {.gathers = true};
    while (!modified_by(l, CHANNELS[form.gathered_channel])) form.gathered_channel++;
    build_fetch(l, operands, form);
}

void build_texture_query(struct lowering *l, const struct ptx_operand *operands) {
#define X(name) #name,
    static const char *const QUERIES[] = {TEXTURE_QUERIES(X)};
#undef X
    value_id result = take_result(l, &operands, 32).low, ins[OP_INS] = {0};
    expect_no_more(l, open_brackets(l, take_operand(l, &operands), ins));
    if (modified_by(l, "level")) ins[IN_LEVEL] = take_value(l, &operands, TYPE_u32).low;
    expect_no_more(l, operands);
    bool of_surface = has_opcode(l, "suq");
    struct node *node = add_node(l, of_surface ? surface_query : texture_query, CODE_TXQ);
    while (!modified_by(l, QUERIES[node->op.immediate])) node->op.immediate++;
    node->effect = EFFECT_WARP;
    memcpy(node->ins, ins, sizeof ins);
    node->outs[0] = result;
}

void build_istypep(struct lowering *l, const struct ptx_operand *operands) {
    value_id result = take_result(l, &operands, 1).low, ins[OP_INS] = {0};
    read_handle(l, take_operand(l, &operands), ins);
    expect_no_more(l, operands);
    if (modified_by(l, "samplerref")) {
        add_known_predicate(l, result, false);
        return;
    }
    struct node *node = add_node(l, texture_is_type, CODE_ISETP);
    node->op.immediate = modified_by(l, "surfref");
    memcpy(node->ins, ins, sizeof ins);
    node->outs[0] = result;
}
