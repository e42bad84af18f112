// wmma.load, wmma.store, ldmatrix, stmatrix and movmatrix. Fragments move by ordinary accesses, a
// tile at a time, so they are checked, coalesced and charged for bank conflicts as any others are.
#include "ptx/lower/build_matrix.h"

enum { MAX_MEMORY_LINES = MAX_SIDE_TILES * TILE_LINES, MAX_PIECES = 16 };

// An op that is part of an access has no machine op of its own.
static void add_transpose(struct lowering *l, value_id to, value_id from, bool part_of_access) {
    add_word_op(l, HANDLER(l, matrix_transpose), part_of_access ? CODE_PART : CODE_MOVM, TYPE_b32,
                to, (value_id[4]){from});
}

// How a wmma fragment lies in memory, and the accesses that move it.
struct fragment_access {
    struct fragment fragment;
    struct address start;
    value_id stride;
    struct matrix_steps steps;
    bool transposes_tiles;
    unsigned piece_bytes, piece_count;
    struct piece {
        struct address address;
        unsigned first_byte; // within a lane's words
    } pieces[MAX_PIECES];
    struct wide line_addresses[MAX_MEMORY_LINES]; // those worked out so far
};

static struct wide line_address(struct lowering *l, struct fragment_access *access, unsigned line) {
    struct wide *address = &access->line_addresses[line];
    if (address->low) return *address;
    *address = new_wide_temporary(l, true);
    struct node *node = add_node(l, HANDLER(l, matrix_address), CODE_IMAD_WIDE);
    node_set_in(node, 0, access->start.base);
    node->ins[2] = access->stride;
    node_set_out(node, 0, *address);
    access->steps.first_line = line;
    memcpy(&node->op.immediate, &access->steps, sizeof access->steps);
    return *address;
}

static void add_piece(struct lowering *l, struct fragment_access *access, unsigned line,
                      unsigned element_in_line, unsigned first_byte) {
    struct piece *piece = &access->pieces[access->piece_count++];
    *piece = (struct piece){access->start, first_byte};
    piece->address.base = line_address(l, access, line);
    piece->address.offset += element_in_line * element_bits(access->fragment.element) / 8;
}

// Where memory's lines cross the fragment's, tiles of 16-bit elements are moved whole and
// transposed. Other elements are moved one by one.
static void find_pieces(struct lowering *l, struct fragment_access *access, bool crossed) {
    const struct fragment *fragment = &access->fragment;
    unsigned bits = element_bits(fragment->element), lane_elements = fragment->lane_elements;
    if (crossed && bits < 8) matrix_refuse(l);
    bool one_by_one = crossed && bits != 16;
    access->transposes_tiles = crossed && bits == 16;
    access->piece_bytes = (one_by_one ? 1 : lane_elements) * bits / 8;
    access->steps = one_by_one
                        ? (struct matrix_steps){.quad_bytes = bits / 8, .lane_lines = lane_elements}
                        : (struct matrix_steps){.quad_lines = 1, .lane_bytes = access->piece_bytes};
    access->steps.element_bits = bits;
    for (unsigned line_tile = 0; line_tile < fragment->line_tiles; line_tile++)
        for (unsigned along_tile = 0; along_tile < fragment->along_tiles; along_tile++) {
            unsigned line = line_tile * TILE_LINES, along = along_tile * QUAD_LANES * lane_elements;
            unsigned byte = 4 * fragment_tile_word(fragment, line_tile, along_tile);
            for (unsigned i = 0; i < (one_by_one ? lane_elements : 1); i++)
                add_piece(l, access, crossed ? along + i : line, crossed ? line : along,
                          byte + i * access->piece_bytes);
        }
}

static struct fragment_access new_access(struct lowering *l, const struct matrix_form *form) {
    enum matrix_role role = modified_by(l, "a")   ? MATRIX_A
                            : modified_by(l, "b") ? MATRIX_B
                                                  : MATRIX_C;
    return (struct fragment_access){.fragment = fragment_of(form, role, form->elements[0])};
}

// All addresses come before any access, since a result may overwrite the stride's register.
static void plan_access(struct lowering *l, struct fragment_access *access,
                        const struct matrix_form *form, const struct ptx_operand *address,
                        const struct ptx_operand *stride) {
    const struct fragment *fragment = &access->fragment;
    bool crossed = form->by_columns[0] != fragment->lines_are_columns;
    unsigned line_elements = crossed ? fragment->line_tiles * TILE_LINES
                                     : fragment->along_tiles * QUAD_LANES * fragment->lane_elements;
    if (stride) expect_no_more(l, stride->next);
    access->start = read_address(l, address);
    access->stride =
        stride ? read_operand(l, stride, TYPE_u32).low : number_value(l, line_elements);
    l->mode.type = l->mode.source_type = TYPE_b32;
    find_pieces(l, access, crossed);
    if (access->transposes_tiles) add_whole_warp_sync(l);
}

static void load_piece(struct lowering *l, const struct fragment_access *access,
                       const struct piece *piece, value_id *words) {
    value_id *word = &words[piece->first_byte / 4];
    unsigned first_bit = piece->first_byte % 4 * 8;
    if (!first_bit) {
        add_load(l, piece->address, access->piece_bytes, word);
        return;
    }
    value_id part = new_temporary(l);
    add_load(l, piece->address, access->piece_bytes, &part);
    add_insert(l, 8 * access->piece_bytes, *word, *word, part, first_bit);
}

void build_fragment_load(struct lowering *l, const struct ptx_operand *operands) {
    struct matrix_form form = matrix_form_of(l);
    struct fragment_access access = new_access(l, &form);
    value_id words[MAX_FRAGMENT_WORDS];
    take_result_fragment(l, &operands, access.fragment.element, access.fragment.words, words);
    const struct ptx_operand *address = take_operand(l, &operands);
    plan_access(l, &access, &form, address, operands);
    for (unsigned i = 0; i < access.piece_count; i++)
        load_piece(l, &access, &access.pieces[i], words);
    unsigned loaded = access.piece_count * access.piece_bytes / 4;
    for (unsigned i = 0; access.transposes_tiles && i < loaded; i++)
        add_transpose(l, words[i], words[i], l->mode.space == PTX_SPACE_SHARED);
    for (unsigned i = loaded; i < access.fragment.words; i++)
        add_copy(l, words[i], words[i - loaded]);
}

void build_fragment_store(struct lowering *l, const struct ptx_operand *operands) {
    struct matrix_form form = matrix_form_of(l);
    struct fragment_access access = new_access(l, &form);
    value_id words[MAX_FRAGMENT_WORDS];
    const struct ptx_operand *address = take_operand(l, &operands);
    take_fragment(l, &operands, access.fragment.element, access.fragment.words, words);
    plan_access(l, &access, &form, address, operands);
    for (unsigned i = 0; access.transposes_tiles && i < access.fragment.words; i++) {
        value_id transposed = new_temporary(l);
        add_transpose(l, transposed, words[i], false);
        words[i] = transposed;
    }
    for (const struct piece *piece = access.pieces; piece < access.pieces + access.piece_count;
         piece++)
        add_store(l, piece->address, access.piece_bytes, &words[piece->first_byte / 4]);
}

static unsigned tile_count(struct lowering *l) {
    return modified_by(l, "x4") ? 4 : modified_by(l, "x2") ? 2 : 1;
}

// Finds each lane's address in each tile. That is part of the accesses.
static void find_tiles(struct lowering *l, const struct ptx_operand *operand,
                       struct address *tiles) {
    struct address lines = read_address(l, operand);
    add_whole_warp_sync(l);
    struct node *node = add_word_op(l, HANDLER(l, matrix_line_addresses), CODE_PART, TYPE_b32, 0,
                                    (value_id[4]){lines.base.low});
    node->op.immediate = tile_count(l);
    for (unsigned i = 0; i < node->op.immediate; i++) {
        node->outs[i] = new_temporary(l);
        tiles[i] = (struct address){.base.low = node->outs[i], .offset = lines.offset};
    }
    // A generic address must be a shared one, and so has the offset as its low word.
    l->mode.space = PTX_SPACE_SHARED;
    l->mode.type = l->mode.source_type = TYPE_b32;
}

void build_tile_load(struct lowering *l, const struct ptx_operand *operands) {
    unsigned count = tile_count(l);
    value_id words[OP_OUTS];
    struct address tiles[OP_OUTS];
    take_result_fragment(l, &operands, ELEMENT_f16, count, words);
    find_tiles(l, take_operand(l, &operands), tiles);
    expect_no_more(l, operands);
    for (unsigned i = 0; i < count; i++) {
        add_load(l, tiles[i], 4, &words[i]);
        if (modified_by(l, "trans")) add_transpose(l, words[i], words[i], true);
    }
}

void build_tile_store(struct lowering *l, const struct ptx_operand *operands) {
    unsigned count = tile_count(l);
    value_id words[OP_OUTS] = {0};
    struct address tiles[OP_OUTS];
    const struct ptx_operand *address = take_operand(l, &operands);
    take_fragment(l, &operands, ELEMENT_f16, count, words);
    expect_no_more(l, operands);
    find_tiles(l, address, tiles);
    for (unsigned i = 0; i < count; i++) {
        bool transposes = modified_by(l, "trans");
        value_id word = transposes ? new_temporary(l) : words[i];
        if (transposes) add_transpose(l, word, words[i], true);
        add_store(l, tiles[i], 4, &word);
    }
}

void build_tile_transpose(struct lowering *l, const struct ptx_operand *operands) {
    value_id to, from;
    take_result_fragment(l, &operands, ELEMENT_f16, 1, &to);
    take_fragment(l, &operands, ELEMENT_f16, 1, &from);
    expect_no_more(l, operands);
    add_whole_warp_sync(l);
    add_transpose(l, to, from, false);
}
