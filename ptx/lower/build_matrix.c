// Reads the modifiers and fragments of matrix instructions. The manual lays out mma's fragments.
// wmma's are those of the mma instructions that ptxas makes of it for sm_75 and later.
#include "ptx/lower/build_matrix.h"

#include <ctype.h>
#include <stdlib.h>

// Whatever their size, as on Volta.
enum { WMMA_F16_INPUT_WORDS = 8 };

static bool is_named(const char *modifier, size_t length, const char *name) {
    return strncmp(modifier, name, length) == 0 && !name[length];
}

// The table has made sure that it is like m16n8k8.
static void read_shape(struct matrix_form *form, const char *modifier) {
    char *end;
    form->m = strtoul(modifier + 1, &end, 10);
    form->n = strtoul(end + 1, &end, 10);
    form->k = strtoul(end + 1, &end, 10);
}

struct matrix_form matrix_form_of(struct lowering *l) {
#define X(name, kind, bits) #name,
    static const char *const ELEMENT_NAMES[] = {MATRIX_ELEMENTS(X)};
#undef X
    struct matrix_form form = {.is_wmma = has_opcode(l, "wmma")};
    unsigned layouts = 0;
    size_t length;
    for (const char *at = current_modifiers(l); *at++ == '.'; at += length) {
        length = strcspn(at, ".");
        if (*at == 'm' && isdigit((unsigned char)at[1])) read_shape(&form, at);
        if (is_named(at, length, "row") || is_named(at, length, "col"))
            form.by_columns[layouts++] = *at == 'c';
        for (enum element element = 0; element < ELEMENT_COUNT; element++)
            if (is_named(at, length, ELEMENT_NAMES[element]))
                form.elements[form.element_count++] = element;
    }
    return form;
}

void matrix_refuse(struct lowering *l) {
    lower_fail(l, l->statement->location, ERROR_BAD_PTX,
               "the types and layouts of %s%s do not go together", current_opcode(l),
               current_modifiers(l));
}

// A product that is wider than it is high is done as its transpose, so A and B swap layouts.
struct fragment fragment_of(const struct matrix_form *form, enum matrix_role role,
                            enum element element) {
    bool transposed = form->n > form->m, is_input = role != MATRIX_C;
    struct fragment fragment = {
        .element = element,
        .lane_elements = is_input ? input_lane_elements(element) : ACCUMULATOR_LANE_ELEMENTS,
        .lines_are_columns = is_input ? role == MATRIX_B : transposed,
    };
    unsigned lines = fragment.lines_are_columns ? form->n : form->m;
    unsigned along = is_input ? form->k : transposed ? form->m : form->n;
    fragment.line_tiles = lines / TILE_LINES;
    fragment.along_tiles = along / (QUAD_LANES * fragment.lane_elements);
    fragment.tile_words = fragment.lane_elements * element_bits(element) / 32;
    // One mma has at most 16 rows and 8 columns.
    bool gives_rows = (role == MATRIX_A) != transposed;
    fragment.lines_together = !is_input    ? fragment.line_tiles
                              : gives_rows ? min_u64(fragment.line_tiles, 2)
                                           : 1;
    fragment.words = form->is_wmma && is_input && element == ELEMENT_f16
                         ? WMMA_F16_INPUT_WORDS
                         : fragment.line_tiles * fragment.along_tiles * fragment.tile_words;
    return fragment;
}

unsigned fragment_tile_word(const struct fragment *fragment, unsigned line_tile,
                            unsigned along_tile) {
    unsigned together = fragment->lines_together;
    return ((line_tile / together * fragment->along_tiles + along_tile) * together +
            line_tile % together) *
           fragment->tile_words;
}

static void take_words(struct lowering *l, const struct ptx_operand **operands,
                       enum element element, unsigned count, value_id *words, bool written) {
    enum type type = element == ELEMENT_f64 ? TYPE_b64 : TYPE_b32;
    unsigned item_words = type_bits(type) / 32;
    const struct ptx_operand *item = take_items(l, operands, count / item_words);
    for (unsigned i = 0; i < count; i += item_words, item = item->next) {
        struct wide value =
            written ? result_operand(l, item, type_bits(type)) : read_operand(l, item, type);
        words[i] = value.low;
        if (item_words == 2) words[i + 1] = value.high;
    }
}

void take_fragment(struct lowering *l, const struct ptx_operand **operands, enum element element,
                   unsigned count, value_id *words) {
    take_words(l, operands, element, count, words, false);
}

void take_result_fragment(struct lowering *l, const struct ptx_operand **operands,
                          enum element element, unsigned count, value_id *words) {
    take_words(l, operands, element, count, words, true);
}

void add_whole_warp_sync(struct lowering *l) {
    if (l->synced_block == l->block) return;
    if (!l->guard) l->synced_block = l->block;
    struct node *node = add_word_op(l, HANDLER(l, warp_sync), CODE_WARPSYNC, TYPE_b32, 0,
                                    (value_id[4]){number_value(l, UINT32_MAX)});
    node->effect = EFFECT_WARP;
}
