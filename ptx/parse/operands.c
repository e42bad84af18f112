// Builds operands and initialisers, and checks that each form stands where PTX allows it.
#include <string.h>

#include "base/util.h"
#include "ptx/parse/parser.h"

#define KIND(kind) (1U << (kind))

enum {
    NUMBERS = KIND(PTX_INTEGER) | KIND(PTX_FLOAT32) | KIND(PTX_FLOAT64),
    SCALARS = NUMBERS | KIND(PTX_NAME) | KIND(PTX_SINK),
    NAME_OR_INTEGER = KIND(PTX_NAME) | KIND(PTX_INTEGER),
};

struct term operand_new(struct parser *parser, enum ptx_operand_kind kind, struct ptx_location at) {
    struct ptx_operand *operand = TREE_NEW(parser, struct ptx_operand);
    operand->kind = kind;
    operand->location = at;
    return (struct term){.operand = operand};
}

struct term operand_name(struct parser *parser, struct span name, struct ptx_location at) {
    struct term term = operand_new(parser, PTX_NAME, at);
    char *copy = arena_string(&parser->module->arena, name.text, name.length);
    char *dot = memchr(name.text, '.', name.length);
    term.operand->name = copy;
    if (dot) {
        copy[dot - name.text] = '\0';
        term.operand->selector = &copy[dot - name.text + 1];
    }
    return term;
}

// name, generic(name), or either with a byte offset.
static bool takes_offset(const struct ptx_operand *operand) {
    return operand->kind == PTX_NAME && !operand->inverted && !operand->minus && !operand->indexed;
}

static bool is_bare_name(const struct ptx_operand *operand) {
    return takes_offset(operand) && !operand->generic && !operand->value;
}

struct term operand_unary(struct parser *parser, char symbol, struct term term,
                          struct ptx_location at) {
    if (is_bare_name(term.operand) && (symbol == '!' || symbol == '-')) {
        term.operand->inverted = symbol == '!';
        term.operand->minus = symbol == '-';
        return (struct term){.operand = term.operand};
    }
    term = constant_unary(parser, symbol, term);
    term.operand->location = at;
    return term;
}

struct term operand_group(struct parser *parser, enum ptx_operand_kind kind,
                          struct ptx_operand *items, struct ptx_location at) {
    struct term term = operand_new(parser, kind, at);
    term.operand->items = items;
    return term;
}

static void require_kind(struct parser *parser, const struct ptx_operand *operand, unsigned kinds,
                         const char *expected) {
    if (!(KIND(operand->kind) & kinds))
        parser_fail(parser, operand->location, "expected %s", expected);
}

struct term operand_pair(struct parser *parser, struct term first, struct term second) {
    require_kind(parser, first.operand, SCALARS | KIND(PTX_VECTOR), "one register or vector");
    require_kind(parser, second.operand, SCALARS, "a name or a constant");
    first.operand->next = second.operand;
    return operand_group(parser, PTX_PAIR, first.operand, first.operand->location);
}

struct term operand_binary(struct parser *parser, enum constant_operator how, struct term left,
                           struct term right) {
    if (takes_offset(left.operand) && (how == FOLD_ADD || how == FOLD_SUBTRACT)) {
        require_kind(parser, right.operand, KIND(PTX_INTEGER), "a constant offset");
        left.operand->value += how == FOLD_ADD ? right.operand->value : -right.operand->value;
        return (struct term){.operand = left.operand};
    }
    if (how == FOLD_OR && !(KIND(left.operand->kind) & NUMBERS))
        return operand_pair(parser, left, right);
    return constant_binary(parser, how, left, right);
}

struct term operand_element(struct parser *parser, struct term array, struct term index) {
    struct ptx_operand *given = index.operand;
    bool is_register = takes_offset(given) && !given->generic;
    if (!is_register) require_kind(parser, given, KIND(PTX_INTEGER), "a constant or a register");
    array.operand->indexed = true;
    array.operand->value = given->value;
    if (is_register) {
        given->value = 0;
        array.operand->items = given;
    }
    return array;
}

struct term operand_generic(struct parser *parser, struct span function, struct term term,
                            struct ptx_location at) {
    if (!span_is(function, "generic"))
        parser_fail(parser, at, "expected ',' between '%.*s' and '('", span_quoted_length(function),
                    function.text);
    require_kind(parser, term.operand, KIND(PTX_NAME), "the name of a variable");
    term.operand->generic = true;
    return (struct term){.operand = term.operand};
}

struct term operand_byte_mask(struct parser *parser, struct term mask, struct term term) {
    uint64_t bits = mask.operand->value;
    if (!bits || lowest_bit(bits) % 8 != 0 || bits >> lowest_bit(bits) != 0xff)
        parser_fail(parser, mask.operand->location, "a mask selects one byte, as 0xFF00 does");
    require_kind(parser, term.operand, NAME_OR_INTEGER, "an address or an integer");
    mask.operand->kind = PTX_BYTE_MASK;
    mask.operand->items = term.operand;
    return mask;
}

static unsigned kinds_within(enum ptx_operand_kind kind) {
    return kind == PTX_VECTOR ? SCALARS : SCALARS | KIND(PTX_VECTOR);
}

static void check_operand(struct parser *parser, const struct ptx_operand *operand) {
    if (operand->generic || operand->kind == PTX_BYTE_MASK)
        parser_fail(parser, operand->location, "only an initialiser may use generic() or a mask");
    if (operand->kind == PTX_ADDRESS)
        require_kind(parser, operand->items, NAME_OR_INTEGER, "a name or an integer address");
    for (const struct ptx_operand *item = operand->items; item; item = item->next) {
        require_kind(parser, item, kinds_within(operand->kind), "a name or a constant");
        check_operand(parser, item);
    }
    if (operand->kind == PTX_VECTOR && !operand->items)
        parser_fail(parser, operand->location, "a vector cannot be empty");
}

struct ptx_operand *operand_of_instruction(struct parser *parser, struct term term) {
    // Only the opcode tells a list of one argument from a constant in parentheses.
    if (term.parenthesised && strcmp(parser->statement->instruction.opcode, "call") == 0)
        term = operand_group(parser, PTX_LIST, term.operand, term.operand->location);
    check_operand(parser, term.operand);
    return term.operand;
}

static void check_initializer(struct parser *parser, const struct ptx_operand *operand,
                              unsigned kinds) {
    require_kind(parser, operand, kinds, "a constant or an address");
    if (operand->kind == PTX_NAME &&
        (operand->inverted || operand->minus || operand->selector || operand->items))
        parser_fail(parser, operand->location, "expected a constant or an address");
    for (const struct ptx_operand *item = operand->items; item; item = item->next)
        check_initializer(parser, item, kinds);
}

struct ptx_operand *operand_of_initializer(struct parser *parser, struct term term) {
    const char *type = parser->declared.type;
    bool has_members = strcmp(type, "texref") == 0 || strcmp(type, "samplerref") == 0 ||
                       strcmp(type, "surfref") == 0;
    check_initializer(parser, term.operand,
                      NUMBERS | KIND(PTX_NAME) | KIND(PTX_VECTOR) | KIND(PTX_BYTE_MASK) |
                          (has_members ? KIND(PTX_PAIR) : 0));
    return term.operand;
}
