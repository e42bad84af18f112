// Finds an instruction's row in the table, and builds the rows that are a single op.
#include <string.h>

#include "ptx/lower/lower.h"

enum { MAX_MODIFIERS = 32 };

static const struct form {
    const char *pattern, *operands;
    handler_function *handlers[SIMD_COUNT];
    enum code code;
    build_function_type *build;
    const char *missing;
} FORMS[] = {
#define OP(pattern, operands, handler, code) \
    {pattern, operands, HANDLER_PATHS(handler), CODE_##code, NULL, NULL},
#define BUILD(pattern, function) {pattern, .build = (function)},
#define MISSING(pattern, feature) {pattern, .missing = (feature)},
#include "ptx/instructions.def"
#undef OP
#undef BUILD
};

struct modifiers {
    const char *text[MAX_MODIFIERS];
    size_t length[MAX_MODIFIERS];
    unsigned count;
};

// Whether the word of a pattern at `choices` offers this modifier.
static bool offers(const char *choices, const char *modifier, size_t length) {
    for (;;) {
        size_t choice_length = strcspn(choices, "|? ");
        if (choice_length == length && memcmp(choices, modifier, length) == 0) return true;
        if (choices[choice_length] != '|') return false;
        choices += choice_length + 1;
    }
}

// With `exactly`, the pattern must account for every modifier.
static bool fits(const char *words, const struct modifiers *modifiers, bool exactly) {
    uint64_t unused = low_bits(modifiers->count);
    while (*words++ == ' ') {
        uint64_t before = unused;
        EACH_BIT (i, unused) {
            if (!offers(words, modifiers->text[i], modifiers->length[i])) continue;
            unused &= ~(UINT64_C(1) << i);
            break;
        }
        words += strcspn(words, " ");
        if (unused == before && words[-1] != '?') return false;
    }
    return !unused || !exactly;
}

static struct modifiers split_modifiers(struct lowering *l) {
    struct modifiers modifiers = {.count = 0};
    for (const char *at = current_modifiers(l); *at++ == '.'; modifiers.count++) {
        if (modifiers.count == MAX_MODIFIERS)
            lower_fail(l, l->statement->location, ERROR_BAD_PTX, "too many modifiers");
        modifiers.text[modifiers.count] = at;
        at += modifiers.length[modifiers.count] = strcspn(at, ".");
    }
    return modifiers;
}

static const struct form *find_form(struct lowering *l) {
    struct modifiers modifiers = split_modifiers(l);
    const char *opcode = current_opcode(l), *missing = NULL;
    size_t length = strlen(opcode);
    bool known = false;
    for (const struct form *form = FORMS; form < FORMS + COUNT_OF(FORMS); form++) {
        if (*form->pattern != *opcode || strncmp(form->pattern, opcode, length) != 0 ||
            (form->pattern[length] != ' ' && form->pattern[length]))
            continue;
        known = true;
        if (!fits(form->pattern + length, &modifiers, !form->missing)) continue;
        if (!form->missing) return form;
        missing = form->missing;
    }
    if (!known)
        lower_fail(l, l->statement->location, ERROR_BAD_PTX,
                   "PTX, up to version 9.1, has no instruction %s", opcode);
    lower_fail(l, l->statement->location, ERROR_UNSUPPORTED,
               "the instruction %s%s is not supported: %s%s", opcode, current_modifiers(l),
               missing ? "warpsim does not simulate " : "warpsim knows no such form of ",
               missing ? missing : opcode);
}

// The operands of one op. They are gathered first, because reading one may add nodes.
struct operand_list {
    struct wide ins[OP_INS / 2], outs[OP_OUTS / 2];
    unsigned in_count, out_count, inverted;
};

static enum type twice_as_wide(enum type type) {
    return type_bits(type) == 16 ? TYPE_b32 : TYPE_b64;
}

static void gather(struct lowering *l, struct operand_list *list, char letter,
                   const struct ptx_operand *operand) {
    enum type type = l->mode.type;
    switch (letter) {
    case 'D':
    case 'A': type = twice_as_wide(type); break;
    case 'w':
    case 'u': type = TYPE_u32; break;
    case 'p':
    case 'q': type = TYPE_pred; break;
    case 'a': type = l->mode.source_type; break;
    default: break;
    }
    if (strchr("dDwp", letter)) {
        list->outs[list->out_count++] = result_operand(l, operand, type_bits(type));
    } else {
        list->inverted |= operand->inverted << list->in_count;
        list->ins[list->in_count++] = read_operand(l, operand, type);
    }
}

static struct wide carry_flag(struct lowering *l) {
    if (!l->carry) l->carry = new_values(l, 1, false);
    return (struct wide){.low = l->carry};
}

static struct operand_list gather_all(struct lowering *l, const char *letters,
                                      const struct ptx_operand *operands) {
    struct operand_list list = {.in_count = 0};
    for (const char *letter = letters; *letter; letter++) {
        // A predicate to combine with comes exactly when a way to combine it does.
        if (*letter == '?' && (letter[1] == 'q' ? !l->mode.logic : !operands)) break;
        if (*letter == 'C') list.outs[list.out_count++] = carry_flag(l);
        if (*letter == 'c') list.ins[list.in_count++] = carry_flag(l);
        if (strchr("?Cc|", *letter)) continue;
        const struct ptx_operand *operand = take_operand(l, &operands);
        bool paired = letter[1] == '|' && operand->kind == PTX_PAIR;
        gather(l, &list, *letter, paired ? operand->items : operand);
        if (paired) gather(l, &list, 'p', operand->items->next);
    }
    expect_no_more(l, operands);
    return list;
}

static enum effect effect_of(const struct form *form) {
    if (form->code == CODE_BAR || form->code == CODE_NANOSLEEP) return EFFECT_WORLD;
    return strstr(form->pattern, " sync") ? EFFECT_WARP : EFFECT_NONE;
}

static void build_single_op(struct lowering *l, const struct form *form,
                            const struct ptx_operand *operands) {
    struct operand_list list = gather_all(l, form->operands, operands);
    struct node *node = add_node(l, form->handlers[l->simd], form->code);
    node->op.inverted = list.inverted;
    node->effect = effect_of(form);
    node->may_contract = !l->mode.rounding && !modified_by(l, "rn");
    for (unsigned i = 0; i < list.in_count; i++) node_set_in(node, i, list.ins[i]);
    for (unsigned i = 0; i < list.out_count; i++) node_set_out(node, i, list.outs[i]);
}

void build_instruction(struct lowering *l) {
    const struct ptx_instruction *instruction = &l->statement->instruction;
    const struct form *form = find_form(l);
    l->mode = mode_from_modifiers(instruction->modifiers);
    l->counted = false;
    l->guard = instruction->guard ? register_words(l, instruction->guard, 1, NULL) : 0;
    l->guard_inverted = instruction->guard && instruction->guard->inverted;
    if (form->build)
        form->build(l, instruction->operands);
    else
        build_single_op(l, form, instruction->operands);
    if (!l->counted) add_copy(l, 0, 0); // all of its results were discarded, but it still counts
}
