// What the scanner, the grammar and its actions share. All memory comes from arenas, so a failure
// simply jumps out of the parse.
#pragma once

#include "ptx/parse/syntax.h"

// A piece of the module's text. It is not NUL-terminated.
struct span {
    const char *text;
    size_t length;
};

// The value of an expression, with what only further folding needs to know.
struct term {
    struct ptx_operand *operand;
    bool is_unsigned, parenthesised;
};

struct operand_list {
    struct ptx_operand *first, *last;
};

struct variable_list {
    struct ptx_variable *first, *last;
};

struct dimensions {
    uint32_t size[3];
};

enum constant_operator {
    FOLD_MULTIPLY,
    FOLD_DIVIDE,
    FOLD_ADD,
    FOLD_SUBTRACT,
    FOLD_LESS,
    FOLD_GREATER,
    FOLD_LESS_EQUAL,
    FOLD_GREATER_EQUAL,
    FOLD_EQUAL,
    FOLD_NOT_EQUAL,
    FOLD_REMAINDER,
    FOLD_SHIFT_LEFT,
    FOLD_SHIFT_RIGHT,
    FOLD_AND,
    FOLD_XOR,
    FOLD_OR,
    FOLD_LOGICAL_AND,
    FOLD_LOGICAL_OR,
};

struct parser {
    struct ptx_module *module;
    struct error *error;
    jmp_buf escape;
    struct arena scratch;

    // The scanner's. It writes into `buffer`, a copy of the text that ends in two NULs.
    const char *text; // the module's, or that of one body
    char *buffer;
    size_t text_bytes;
    ptrdiff_t line_offset; // of the line in `text`; negative if a body starts within a line
    uint32_t line, nesting;
    struct span token;
    struct ptx_location skipped_from; // the start of a comment or a section
    int state_after_comment;
    bool skips_bodies, starts_at_body;

    // The actions'.
    struct ptx_variable **next_variable;
    struct ptx_function **next_function, *function;
    struct ptx_statement **next_statement, *statement;
    struct ptx_source_file **next_file;
    struct ptx_variable declared; // what the names of the current declaration have in common
    bool declares_pointer, has_address_size;
    struct ptx_source_line source;
    struct ptx_source_line recent_sources[512]; // by a hash of their places
    char *modifiers; // in `scratch`, for an opcode whose modifiers are spaced out
    size_t modifier_bytes;
};

#define TREE_NEW(parser, type) ARENA_NEW(&(parser)->module->arena, type, 1)

// syntax.c
_Noreturn void parser_fail(struct parser *parser, struct ptx_location location, const char *format,
                           ...) __attribute__((format(printf, 3, 4)));
// How much of `span` a message should quote, for "%.*s".
int span_quoted_length(struct span span);
bool span_is(struct span span, const char *text);
// It lasts as long as the tree.
const char *parser_string(struct parser *parser, struct span span);

// scanner.l: runs the grammar over the buffer.
void parser_run(struct parser *parser);
// Goes on from a later place in the text. The caller counts the lines passed.
void parser_jump(void *scanner, const char *text);

// outline.c. Call it with the scanner just past the opening brace.
void body_skip(struct parser *parser, void *scanner, struct ptx_location brace);

// constants.c
struct term constant_integer(struct parser *parser, struct span digits, struct ptx_location at);
struct term constant_float(struct parser *parser, struct span digits, struct ptx_location at);
struct term constant_float_bits(struct parser *parser, struct span digits, struct ptx_location at);
const char *constant_string(struct parser *parser, struct span quoted);
uint64_t constant_u64(struct parser *parser, struct term term);
uint32_t constant_u32(struct parser *parser, struct term term);
struct term constant_unary(struct parser *parser, char symbol, struct term term);
struct term constant_cast(struct parser *parser, struct span type, struct term term,
                          struct ptx_location at);
struct term constant_binary(struct parser *parser, enum constant_operator how, struct term left,
                            struct term right);
struct term constant_choice(struct parser *parser, struct term condition, struct term if_true,
                            struct term if_false);

// operands.c
struct term operand_new(struct parser *parser, enum ptx_operand_kind kind, struct ptx_location at);
struct term operand_name(struct parser *parser, struct span name, struct ptx_location at);
struct term operand_unary(struct parser *parser, char symbol, struct term term,
                          struct ptx_location at);
struct term operand_binary(struct parser *parser, enum constant_operator how, struct term left,
                           struct term right);
struct term operand_group(struct parser *parser, enum ptx_operand_kind kind,
                          struct ptx_operand *items, struct ptx_location at);
struct term operand_element(struct parser *parser, struct term array, struct term index);
struct term operand_generic(struct parser *parser, struct span function, struct term term,
                            struct ptx_location at);
struct term operand_byte_mask(struct parser *parser, struct term mask, struct term term);
struct term operand_pair(struct parser *parser, struct term first, struct term second);
struct ptx_operand *operand_of_instruction(struct parser *parser, struct term term);
struct ptx_operand *operand_of_initializer(struct parser *parser, struct term term);

static inline struct operand_list operand_append(struct operand_list list,
                                                 struct ptx_operand *operand) {
    if (!list.first) return (struct operand_list){operand, operand};
    list.last->next = operand;
    return (struct operand_list){list.first, operand};
}

// directives.c
void module_version(struct parser *parser, struct span number, struct ptx_location at);
void module_target(struct parser *parser, struct span name, struct ptx_location at);
void module_address_size(struct parser *parser, struct term bits);
void module_file(struct parser *parser, struct term number, const char *folder, const char *path);
void module_variables(struct parser *parser, struct variable_list variables);
void module_alias(struct parser *parser, struct span alias, struct span of, struct ptx_location at);

void declaration_begin(struct parser *parser, enum ptx_linkage linkage, enum ptx_space space);
void declaration_word(struct parser *parser, struct span word, struct ptx_location at);
void declaration_alignment(struct parser *parser, struct term bytes);
void declaration_attribute(struct parser *parser, struct span word, struct ptx_location at);
struct ptx_variable *declaration_name(struct parser *parser, struct span name,
                                      struct ptx_location at);
void declaration_dimension(struct parser *parser, struct ptx_variable *variable, uint64_t size);
void declaration_initializer(struct parser *parser, struct ptx_variable *variable,
                             struct term value);
struct variable_list variable_append(struct variable_list list, struct ptx_variable *variable);

void function_begin(struct parser *parser, struct span name, struct ptx_location at);
void function_threads(uint32_t threads[3], struct dimensions given);

// statements.c
struct ptx_statement *statement_add(struct parser *parser, enum ptx_statement_kind kind,
                                    struct ptx_location at);
void statement_variables(struct parser *parser, struct ptx_variable *variables);
struct ptx_statement *statement_labelled(struct parser *parser, enum ptx_statement_kind kind,
                                         struct span label, struct ptx_location at);
// For .loc.
void source_move(struct parser *parser, uint32_t file, uint32_t line, uint32_t column,
                 const struct ptx_source_line *inlined_at);
const struct ptx_source_line *source_caller(struct parser *parser, uint32_t file, uint32_t line);
void instruction_begin(struct parser *parser, struct ptx_operand *guard, struct span opcode,
                       struct ptx_location at);
void instruction_modifier(struct parser *parser, struct span modifier);
void instruction_end(struct parser *parser, struct ptx_operand *operands);
struct operand_list targets_append_range(struct parser *parser, struct operand_list list,
                                         struct span prefix, struct term count);
