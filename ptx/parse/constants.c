// Literals, and the folding of constant expressions (manual, section 4.5).
#include <stdlib.h>
#include <string.h>

#include "base/c_locale.h"
#include "ptx/parse/parser.h"
#include "ptx/soft_float.h"

enum { WARP_SZ = 32 };

static unsigned digit_value(char digit) {
    return (unsigned)(digit <= '9' ? digit - '0' : (digit | ('a' - 'A')) - 'a' + 10);
}

static uint64_t read_digits(struct parser *parser, struct span digits, size_t first, unsigned base,
                            struct ptx_location at) {
    uint64_t value = 0;
    for (size_t i = first; i < digits.length; i++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(digits.text[i]), &value))
            parser_fail(parser, at, "this integer does not fit in 64 bits");
    return value;
}

static uint64_t read_integer(struct parser *parser, struct span digits, struct ptx_location at) {
    if (digits.text[0] == 'W') return WARP_SZ;
    if (digits.text[0] != '0' || digits.length == 1) return read_digits(parser, digits, 0, 10, at);
    if (strchr("xX", digits.text[1])) return read_digits(parser, digits, 2, 16, at);
    if (strchr("bB", digits.text[1])) return read_digits(parser, digits, 2, 2, at);
    return read_digits(parser, digits, 1, 8, at);
}

struct term constant_integer(struct parser *parser, struct span digits, struct ptx_location at) {
    bool has_suffix = digits.text[digits.length - 1] == 'U';
    digits.length -= has_suffix;
    struct term term = operand_new(parser, PTX_INTEGER, at);
    term.operand->value = read_integer(parser, digits, at);
    term.is_unsigned = has_suffix || term.operand->value > INT64_MAX;
    return term;
}

// Folding reuses the node of an operand for the result.
static struct term as_integer(struct term term, uint64_t value, bool is_unsigned) {
    term.operand->kind = PTX_INTEGER;
    term.operand->value = value;
    return (struct term){.operand = term.operand, .is_unsigned = is_unsigned};
}

static struct term as_truth(struct term term, bool truth) { return as_integer(term, truth, false); }

static struct term as_double(struct term term, double value) {
    term.operand->kind = PTX_FLOAT64;
    term.operand->value = bits_from_f64(value);
    return (struct term){.operand = term.operand};
}

static double double_of(struct term term) { return f64_from_bits(term.operand->value); }

struct term constant_float(struct parser *parser, struct span digits, struct ptx_location at) {
    const char *text = arena_string(&parser->scratch, digits.text, digits.length);
    return as_double(operand_new(parser, PTX_FLOAT64, at), strtod_l(text, NULL, c_locale()));
}

struct term constant_float_bits(struct parser *parser, struct span digits, struct ptx_location at) {
    bool is_single = digits.text[1] == 'f' || digits.text[1] == 'F';
    struct term term = operand_new(parser, is_single ? PTX_FLOAT32 : PTX_FLOAT64, at);
    term.operand->value = read_digits(parser, digits, 2, 16, at);
    return term;
}

static bool is_octal(char digit) { return digit >= '0' && digit <= '7'; }

// Reads what follows a backslash. Compilers write the bytes of a path outside ASCII in octal.
static char read_escape(const char **next) {
    if (!is_octal(**next)) return *(*next)++;
    unsigned value = 0;
    for (int i = 0; i < 3 && is_octal(**next); i++) value = value * 8 + digit_value(*(*next)++);
    return (char)value;
}

const char *constant_string(struct parser *parser, struct span quoted) {
    char *string = arena_alloc(&parser->module->arena, quoted.length, 1), *end = string;
    for (const char *next = quoted.text + 1; *next != '"'; end++) {
        *end = *next++;
        if (*end == '\\') *end = read_escape(&next);
    }
    return string;
}

static uint64_t integer_of(struct parser *parser, struct term term) {
    if (term.operand->kind != PTX_INTEGER)
        parser_fail(parser, term.operand->location, "expected an integer constant");
    return term.operand->value;
}

uint64_t constant_u64(struct parser *parser, struct term term) {
    uint64_t value = integer_of(parser, term);
    if (!term.is_unsigned && value > INT64_MAX)
        parser_fail(parser, term.operand->location, "this number cannot be negative");
    return value;
}

uint32_t constant_u32(struct parser *parser, struct term term) {
    uint64_t value = constant_u64(parser, term);
    if (value > UINT32_MAX)
        parser_fail(parser, term.operand->location, "this number does not fit in 32 bits");
    return (uint32_t)value;
}

struct term constant_unary(struct parser *parser, char symbol, struct term term) {
    enum ptx_operand_kind kind = term.operand->kind;
    if ((kind == PTX_FLOAT32 || kind == PTX_FLOAT64) && (symbol == '+' || symbol == '-')) {
        if (symbol == '-') term.operand->value ^= UINT64_C(1) << (kind == PTX_FLOAT32 ? 31 : 63);
        return (struct term){.operand = term.operand};
    }
    uint64_t value = integer_of(parser, term);
    if (symbol == '!') return as_truth(term, !value);
    if (symbol == '~') return as_integer(term, ~value, true);
    return as_integer(term, symbol == '-' ? -value : value, term.is_unsigned);
}

struct term constant_cast(struct parser *parser, struct span type, struct term term,
                          struct ptx_location at) {
    if (!span_is(type, ".s64") && !span_is(type, ".u64"))
        parser_fail(parser, at, "a cast is (.s64) or (.u64)");
    return as_integer(term, integer_of(parser, term), span_is(type, ".u64"));
}

// Whether both are doubles; if not, both are integers.
static bool are_doubles(struct parser *parser, struct term left, struct term right) {
    const struct ptx_operand *both[] = {left.operand, right.operand};
    for (int i = 0; i < 2; i++) {
        if (both[i]->kind == PTX_FLOAT32)
            parser_fail(parser, both[i]->location, "a 0f constant cannot be part of an expression");
        if (both[i]->kind != PTX_FLOAT64 && both[i]->kind != PTX_INTEGER)
            parser_fail(parser, both[i]->location, "expected a constant");
    }
    if (left.operand->kind != right.operand->kind)
        parser_fail(parser, right.operand->location,
                    "an expression cannot mix integer and floating-point constants");
    return left.operand->kind == PTX_FLOAT64;
}

static struct term fold_doubles(struct parser *parser, enum constant_operator how, struct term left,
                                struct term right) {
    double a = double_of(left), b = double_of(right);
    switch (how) {
    case FOLD_MULTIPLY: return as_double(left, a * b);
    case FOLD_DIVIDE: return as_double(left, a / b);
    case FOLD_ADD: return as_double(left, a + b);
    case FOLD_SUBTRACT: return as_double(left, a - b);
    case FOLD_LESS: return as_truth(left, a < b);
    case FOLD_GREATER: return as_truth(left, a > b);
    case FOLD_LESS_EQUAL: return as_truth(left, a <= b);
    case FOLD_GREATER_EQUAL: return as_truth(left, a >= b);
    case FOLD_EQUAL: return as_truth(left, a == b);
    case FOLD_NOT_EQUAL: return as_truth(left, a != b);
    default: parser_fail(parser, left.operand->location, "expected an integer constant");
    }
}

static uint64_t quotient(uint64_t a, uint64_t b, bool is_unsigned) {
    if (is_unsigned) return a / b;
    return b == UINT64_MAX ? -a : (uint64_t)((int64_t)a / (int64_t)b);
}

static uint64_t shift_right(uint64_t a, uint64_t by, bool is_unsigned) {
    if (is_unsigned) return by < 64 ? a >> by : 0;
    return (uint64_t)((int64_t)a >> (by < 64 ? by : 63));
}

static struct term fold_integers(struct parser *parser, enum constant_operator how,
                                 struct term left, struct term right) {
    uint64_t a = left.operand->value, b = right.operand->value;
    bool is_unsigned = left.is_unsigned || right.is_unsigned;
    bool less = is_unsigned ? a < b : (int64_t)a < (int64_t)b;
    if (b == 0 && (how == FOLD_DIVIDE || how == FOLD_REMAINDER))
        parser_fail(parser, right.operand->location, "division by zero");
    switch (how) {
    case FOLD_MULTIPLY: return as_integer(left, a * b, is_unsigned);
    case FOLD_DIVIDE: return as_integer(left, quotient(a, b, is_unsigned), is_unsigned);
    case FOLD_ADD: return as_integer(left, a + b, is_unsigned);
    case FOLD_SUBTRACT: return as_integer(left, a - b, is_unsigned);
    case FOLD_LESS: return as_truth(left, less);
    case FOLD_GREATER: return as_truth(left, !less && a != b);
    case FOLD_LESS_EQUAL: return as_truth(left, less || a == b);
    case FOLD_GREATER_EQUAL: return as_truth(left, !less);
    case FOLD_EQUAL: return as_truth(left, a == b);
    case FOLD_NOT_EQUAL: return as_truth(left, a != b);
    case FOLD_REMAINDER: return as_integer(left, a % b, false);
    case FOLD_SHIFT_LEFT: return as_integer(left, b < 64 ? a << b : 0, left.is_unsigned);
    case FOLD_SHIFT_RIGHT:
        return as_integer(left, shift_right(a, b, left.is_unsigned), left.is_unsigned);
    case FOLD_AND: return as_integer(left, a & b, is_unsigned);
    case FOLD_XOR: return as_integer(left, a ^ b, is_unsigned);
    case FOLD_OR: return as_integer(left, a | b, is_unsigned);
    case FOLD_LOGICAL_AND: return as_truth(left, a && b);
    default: return as_truth(left, a || b);
    }
}

struct term constant_binary(struct parser *parser, enum constant_operator how, struct term left,
                            struct term right) {
    return are_doubles(parser, left, right) ? fold_doubles(parser, how, left, right)
                                            : fold_integers(parser, how, left, right);
}

struct term constant_choice(struct parser *parser, struct term condition, struct term if_true,
                            struct term if_false) {
    struct term chosen = integer_of(parser, condition) ? if_true : if_false;
    if (are_doubles(parser, if_true, if_false)) return as_double(condition, double_of(chosen));
    return as_integer(condition, chosen.operand->value,
                      if_true.is_unsigned || if_false.is_unsigned);
}
