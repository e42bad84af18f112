// The grammar of PTX (manual, chapters 4 to 7 and 11). Operands, initialisers and constant
// expressions share one rule; operands.c checks what may stand where.
%require "3.6"
%define api.pure full
%define api.prefix {ptx_yy}
%define api.location.type {struct ptx_location}
%define parse.error custom
%locations
%expect 0
%param {void *scanner}
%parse-param {struct parser *parser}

%code requires {
#include "ptx/parse/parser.h"
}

%code provides {
int ptx_yylex(PTX_YYSTYPE *value, PTX_YYLTYPE *location, void *scanner);
}

%code {
#include <stdio.h>

#define YYLLOC_DEFAULT(result, parts, count) ((result) = YYRHSLOC(parts, (count) ? 1 : 0))

// The stack never moves to the heap, so a failure can jump over it.
#define YYINITDEPTH (8 * PTX_MAX_NESTING)
#define YYMAXDEPTH YYINITDEPTH

// Syntax errors go to yyreport_syntax_error, which leaves only a full stack.
#define ptx_yyerror(location, scanner, parser, message) \
    parser_fail(parser, *(location), "operators nest too deeply")

#define NO_OPERANDS ((struct operand_list){0})
#define NO_VARIABLES ((struct variable_list){0})
#define BINARY(how, left, right) operand_binary(parser, FOLD_##how, left, right)
}

%union {
    struct span span;
    struct { struct span span; int value; } keyword;
    struct term term;
    struct dimensions dimensions;
    struct ptx_operand *operand;
    struct operand_list operands;
    struct ptx_variable *variable;
    struct variable_list variables;
    enum ptx_linkage linkage;
    enum ptx_space space;
    const char *string;
}

%token END 0 "the end of the text"
%token <span> NAME "a name" DOTTED_NAME "a name with modifiers" DOT_WORD "a type or modifier"
%token <span> STRING "a string" VERSION_NUMBER "a version" ALIAS ".alias" '_'
%token <term> INTEGER "an integer" REAL "a floating-point number"
%token <keyword> SPACE "a state space" LINKAGE "a linkage"
%token ADDRESS_SIZE ".address_size" ALIGN ".align" ATTRIBUTE ".attribute"
%token CALLPROTOTYPE ".callprototype" ENTRY ".entry" EXPLICITCLUSTER ".explicitcluster"
%token SOURCE_FILE ".file" FUNC ".func" LOC ".loc" MAXNREG ".maxnreg" MAXNTID ".maxntid"
%token PRAGMA ".pragma" PTR ".ptr" REQNCTAPERCLUSTER ".reqnctapercluster" REQNTID ".reqntid"
%token SECTION ".section" TARGET ".target" TARGETS ".branchtargets" VERSION ".version"
%token HINT NUMBERED_HINT
%token LONE_BODY // comes first when a body that was skipped is parsed

%right '?' ':'
%left LOGICAL_OR
%left LOGICAL_AND
%left '|'
%left '^'
%left '&'
%left EQUAL NOT_EQUAL
%left '<' '>' LESS_EQUAL GREATER_EQUAL
%left SHIFT_LEFT SHIFT_RIGHT
%left '+' '-'
%left '*' '/' '%'
%precedence UNARY

%type <span> strings opcode modifier declared_name
%type <term> expression member
%type <dimensions> dimensions
%type <operand> guard
%type <operands> operands operand_list expressions members targets
%type <variable> declarator array parameter parameters results
%type <variables> declaration declarators parameter_list
%type <linkage> linkage
%type <space> space
%type <string> string

%%

// Modules

text: module | LONE_BODY '{' statements '}';

module: version target items;

version: VERSION VERSION_NUMBER { module_version(parser, $2, @2); };

target:
    TARGET target_names {
        if (!parser->module->target) parser_fail(parser, @1, ".target names no architecture");
    };

target_names:
    NAME                    { module_target(parser, $1, @1); }
  | target_names ',' NAME   { module_target(parser, $3, @3); };

items: %empty | items item;

item:
    target
  | ADDRESS_SIZE INTEGER        { module_address_size(parser, $2); }
  | file file_details
  | ALIAS NAME ',' NAME ';'     { module_alias(parser, $2, $4, @2); }
  | declaration                 { module_variables(parser, $1); }
  | function
  | pragma
  | SECTION;

file:
    SOURCE_FILE INTEGER string          { module_file(parser, $2, NULL, $3); }
  | SOURCE_FILE INTEGER string string   { module_file(parser, $2, $3, $4); };

file_details: %empty | ',' INTEGER | ',' INTEGER ',' INTEGER;

string: STRING { $$ = constant_string(parser, $1); };

pragma: PRAGMA strings ';';

// Gives the one that means anything to us, if it is there.
strings: STRING | strings ',' STRING { $$ = span_is($1, "\"nounroll\"") ? $1 : $3; };

// Variables

space:
    SPACE                   { $$ = $1.value; }
  | SPACE '[' INTEGER ']'   {
        if ($1.value != PTX_SPACE_CONST) parser_fail(parser, @2, "only .const has banks");
        $$ = PTX_SPACE_CONST;
    };

storage:
    space           { declaration_begin(parser, PTX_INTERNAL, $1); }
  | LINKAGE space   { declaration_begin(parser, $1.value, $2); };

declaration: storage specifiers declarators ';' { $$ = $3; };

specifiers: specifier | specifiers specifier;

specifier:
    DOT_WORD        { declaration_word(parser, $1, @1); }
  | ALIGN INTEGER   { declaration_alignment(parser, $2); }
  | PTR             { parser->declares_pointer = true; }
  | PTR SPACE       { parser->declares_pointer = true; }
  | attributes;

attributes: ATTRIBUTE '(' attribute_list ')';

attribute_list: attribute | attribute_list ',' attribute;

attribute:
    DOT_WORD                        { declaration_attribute(parser, $1, @1); }
  | DOT_WORD '(' expressions ')'    { declaration_attribute(parser, $1, @1); };

declarators:
    declarator                  { $$ = variable_append(NO_VARIABLES, $1); }
  | declarators ',' declarator  { $$ = variable_append($1, $3); };

declarator:
    array
  | array '=' expression        { $$ = $1; declaration_initializer(parser, $1, $3); }
  | NAME '<' INTEGER '>'        {
        $$ = declaration_name(parser, $1, @1);
        $$->is_range = true;
        $$->name_count = constant_u32(parser, $3);
    };

array:
    declared_name               { $$ = declaration_name(parser, $1, @1); }
  | array '[' ']'               { $$ = $1; declaration_dimension(parser, $1, 0); }
  | array '[' expression ']'    {
        $$ = $1;
        declaration_dimension(parser, $1, constant_u64(parser, $3));
    };

declared_name: NAME | '_';

// Functions

function:
    signature tunings ';'
  | signature tunings '{' {
        parser->function->has_body = true;
        if (parser->skips_bodies) body_skip(parser, scanner, @3);
    } statements '}';

linkage:
    %empty      { $$ = PTX_INTERNAL; }
  | LINKAGE     { $$ = $1.value; };

signature:
    linkage ENTRY NAME parameters {
        function_begin(parser, $3, @3);
        parser->function->linkage = $1;
        parser->function->is_kernel = true;
        parser->function->parameters = $4;
    }
  | linkage FUNC function_attributes results NAME parameters {
        function_begin(parser, $5, @5);
        parser->function->linkage = $1;
        parser->function->results = $4;
        parser->function->parameters = $6;
    };

function_attributes: %empty | attributes;

results: parameters;

parameters:
    %empty                  { $$ = NULL; }
  | '(' ')'                 { $$ = NULL; }
  | '(' parameter_list ')'  { $$ = $2.first; };

parameter_list:
    parameter                       { $$ = variable_append(NO_VARIABLES, $1); }
  | parameter_list ',' parameter    { $$ = variable_append($1, $3); };

parameter:
    SPACE {
        if ($1.value != PTX_SPACE_PARAM && $1.value != PTX_SPACE_REG)
            parser_fail(parser, @1, "a parameter is in .param or .reg space");
        declaration_begin(parser, PTX_INTERNAL, $1.value);
    } specifiers array { $$ = $4; };

tunings: %empty | tunings tuning;

tuning:
    MAXNREG INTEGER                 { parser->function->max_registers = constant_u32(parser, $2); }
  | MAXNTID dimensions              { function_threads(parser->function->max_threads, $2); }
  | REQNTID dimensions              { function_threads(parser->function->required_threads, $2); }
  | REQNCTAPERCLUSTER dimensions    { parser->function->needs_cluster = true; }
  | EXPLICITCLUSTER                 { parser->function->needs_cluster = true; }
  | hint
  | pragma;

// These only guide a compiler.
hint: HINT | NUMBERED_HINT INTEGER;

hints: %empty | hints hint;

dimensions:
    INTEGER { $$ = (struct dimensions){{constant_u32(parser, $1), 1, 1}}; }
  | INTEGER ',' INTEGER {
        $$ = (struct dimensions){{constant_u32(parser, $1), constant_u32(parser, $3), 1}};
    }
  | INTEGER ',' INTEGER ',' INTEGER {
        $$ = (struct dimensions){
            {constant_u32(parser, $1), constant_u32(parser, $3), constant_u32(parser, $5)}};
    };

// Statements

statements: %empty | statements statement;

statement:
    operation operands ';'          { instruction_end(parser, $2.first); }
  | NAME ':'                        { statement_labelled(parser, PTX_LABEL, $1, @1); }
  | NAME ':' TARGETS targets ';'    {
        statement_labelled(parser, PTX_TARGETS, $1, @1)->targets = $4.first;
    }
  | NAME ':' CALLPROTOTYPE results '_' parameters hints ';' {
        statement_labelled(parser, PTX_PROTOTYPE, $1, @1)->variables = $6;
    }
  | declaration                     { statement_variables(parser, $1.first); }
  | '{' { statement_add(parser, PTX_SCOPE_OPEN, @1); } statements '}' {
        statement_add(parser, PTX_SCOPE_CLOSE, @4);
    }
  | LOC INTEGER INTEGER INTEGER {
        source_move(parser, constant_u32(parser, $2), constant_u32(parser, $3),
                    constant_u32(parser, $4), NULL);
    }
  | LOC INTEGER INTEGER INTEGER ',' NAME debug_label ',' NAME INTEGER INTEGER INTEGER {
        if (!span_is($6, "function_name")) parser_fail(parser, @6, "expected function_name");
        if (!span_is($9, "inlined_at")) parser_fail(parser, @9, "expected inlined_at");
        source_move(parser, constant_u32(parser, $2), constant_u32(parser, $3),
                    constant_u32(parser, $4),
                    source_caller(parser, constant_u32(parser, $10), constant_u32(parser, $11)));
    }
  | PRAGMA strings ';' {
        if (span_is($2, "\"nounroll\"")) statement_add(parser, PTX_NO_UNROLL, @1);
    }
  | SECTION
  | ';';

debug_label: NAME | DOT_WORD | debug_label '+' INTEGER;

targets:
    NAME                { $$ = operand_append(NO_OPERANDS, operand_name(parser, $1, @1).operand); }
  | targets ',' NAME    { $$ = operand_append($1, operand_name(parser, $3, @3).operand); }
  | NAME '<' INTEGER '>'                { $$ = targets_append_range(parser, NO_OPERANDS, $1, $3); }
  | targets ',' NAME '<' INTEGER '>'    { $$ = targets_append_range(parser, $1, $3, $5); };

operation:
    opcode              { instruction_begin(parser, NULL, $1, @1); }
  | guard opcode        { instruction_begin(parser, $1, $2, @2); }
  | operation modifier  { instruction_modifier(parser, $2); };

guard:
    '@' NAME        { $$ = operand_name(parser, $2, @2).operand; }
  | '@' '!' NAME    { $$ = operand_name(parser, $3, @3).operand; $$->inverted = true; };

opcode: NAME | DOTTED_NAME;

modifier: DOT_WORD | ALIAS | SPACE { $$ = $1.span; } | LINKAGE { $$ = $1.span; };

operands: %empty { $$ = NO_OPERANDS; } | operand_list;

operand_list:
    expression { $$ = operand_append(NO_OPERANDS, operand_of_instruction(parser, $1)); }
  | operand_list ',' expression { $$ = operand_append($1, operand_of_instruction(parser, $3)); };

// Expressions

expressions:
    expression                  { $$ = operand_append(NO_OPERANDS, $1.operand); }
  | expressions ',' expression  { $$ = operand_append($1, $3.operand); };

members:
    member              { $$ = operand_append(NO_OPERANDS, $1.operand); }
  | members ',' member  { $$ = operand_append($1, $3.operand); };

member:
    expression
  | NAME '=' expression { $$ = operand_pair(parser, operand_name(parser, $1, @1), $3); };

expression:
    INTEGER
  | REAL
  | NAME                        { $$ = operand_name(parser, $1, @1); }
  | DOTTED_NAME                 { $$ = operand_name(parser, $1, @1); }
  | '_'                         { $$ = operand_new(parser, PTX_SINK, @1); }
  | NAME '[' expression ']'     { $$ = operand_element(parser, operand_name(parser, $1, @1), $3); }
  | NAME '(' expression ')'     { $$ = operand_generic(parser, $1, $3, @1); }
  | INTEGER '(' expression ')'  { $$ = operand_byte_mask(parser, $1, $3); }
  | '[' expressions ']'         { $$ = operand_group(parser, PTX_ADDRESS, $2.first, @1); }
  | '[' expressions ']' DOT_WORD {
        if (!span_is($4, ".unified")) parser_fail(parser, @4, "only .unified follows an address");
        $$ = operand_group(parser, PTX_ADDRESS, $2.first, @1);
    }
  | '{' '}'                     { $$ = operand_new(parser, PTX_VECTOR, @1); }
  | '{' members '}'             { $$ = operand_group(parser, PTX_VECTOR, $2.first, @1); }
  | '(' ')'                     { $$ = operand_new(parser, PTX_LIST, @1); }
  | '(' expression ')'          { $$ = $2; $$.parenthesised = true; }
  | '(' expression ',' expressions ')' {
        $2.operand->next = $4.first;
        $$ = operand_group(parser, PTX_LIST, $2.operand, @1);
    }
  | '(' DOT_WORD ')' expression %prec UNARY { $$ = constant_cast(parser, $2, $4, @2); }
  | '+' expression %prec UNARY  { $$ = operand_unary(parser, '+', $2, @1); }
  | '-' expression %prec UNARY  { $$ = operand_unary(parser, '-', $2, @1); }
  | '!' expression %prec UNARY  { $$ = operand_unary(parser, '!', $2, @1); }
  | '~' expression %prec UNARY  { $$ = operand_unary(parser, '~', $2, @1); }
  | expression '*' expression           { $$ = BINARY(MULTIPLY, $1, $3); }
  | expression '/' expression           { $$ = BINARY(DIVIDE, $1, $3); }
  | expression '%' expression           { $$ = BINARY(REMAINDER, $1, $3); }
  | expression '+' expression           { $$ = BINARY(ADD, $1, $3); }
  | expression '-' expression           { $$ = BINARY(SUBTRACT, $1, $3); }
  | expression SHIFT_LEFT expression    { $$ = BINARY(SHIFT_LEFT, $1, $3); }
  | expression SHIFT_RIGHT expression   { $$ = BINARY(SHIFT_RIGHT, $1, $3); }
  | expression '<' expression           { $$ = BINARY(LESS, $1, $3); }
  | expression '>' expression           { $$ = BINARY(GREATER, $1, $3); }
  | expression LESS_EQUAL expression    { $$ = BINARY(LESS_EQUAL, $1, $3); }
  | expression GREATER_EQUAL expression { $$ = BINARY(GREATER_EQUAL, $1, $3); }
  | expression EQUAL expression         { $$ = BINARY(EQUAL, $1, $3); }
  | expression NOT_EQUAL expression     { $$ = BINARY(NOT_EQUAL, $1, $3); }
  | expression '&' expression           { $$ = BINARY(AND, $1, $3); }
  | expression '^' expression           { $$ = BINARY(XOR, $1, $3); }
  | expression '|' expression           { $$ = BINARY(OR, $1, $3); }
  | expression LOGICAL_AND expression   { $$ = BINARY(LOGICAL_AND, $1, $3); }
  | expression LOGICAL_OR expression    { $$ = BINARY(LOGICAL_OR, $1, $3); }
  | expression '?' expression ':' expression { $$ = constant_choice(parser, $1, $3, $5); };

%%

static bool is_among(yysymbol_kind_t symbol, const yysymbol_kind_t *symbols, int count) {
    for (int i = 0; i < count; i++)
        if (symbols[i] == symbol) return true;
    return false;
}

// Sums up a list of possible tokens that is long, or that a default reduction has cut short.
static const char *summary_of(const yysymbol_kind_t *symbols, int count) {
    if (is_among(YYSYMBOL_LONE_BODY, symbols, count)) return ".version";
    if (is_among(YYSYMBOL_YYEOF, symbols, count)) return "a directive";
    if (is_among(YYSYMBOL_ENTRY, symbols, count)) return "a directive";
    if (count <= 3) return NULL;
    if (is_among(YYSYMBOL_LOC, symbols, count)) return "a statement or '}'";
    if (is_among(YYSYMBOL_MAXNTID, symbols, count)) return "a function body or ';'";
    if (is_among(YYSYMBOL_INTEGER, symbols, count)) return "an operand";
    if (is_among(YYSYMBOL_ALIGN, symbols, count)) return "a type or a name";
    if (is_among(YYSYMBOL_LOGICAL_OR, symbols, count)) return "an operator or a closing bracket";
    return NULL;
}

static int yyreport_syntax_error(const yypcontext_t *context, void *scanner,
                                 struct parser *parser) {
    (void)scanner;
    yysymbol_kind_t symbols[YYNTOKENS];
    int count = yypcontext_expected_tokens(context, symbols, YYNTOKENS);
    char listed[200] = "";
    for (size_t i = 0, used = 0; i < (size_t)count && used < sizeof listed; i++)
        used += (size_t)snprintf(listed + used, sizeof listed - used, "%s%s", i ? " or " : "",
                                 yysymbol_name(symbols[i]));
    const char *expected = summary_of(symbols, count);
    if (!expected) expected = listed;

    struct ptx_location at = *yypcontext_location(context);
    if (yypcontext_token(context) == YYSYMBOL_YYEOF)
        parser_fail(parser, at, "expected %s, but the text ends", expected);
    parser_fail(parser, at, "expected %s, found '%.*s'", expected,
                span_quoted_length(parser->token), parser->token.text);
}
