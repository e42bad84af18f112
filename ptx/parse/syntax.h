// The syntax tree of a PTX module. The grammar is generic: it knows no opcode, modifier or register
// name, and resolves no name. Lists are linked through `next`, in source order.
#pragma once
#include <stdint.h>

#include "base/arena.h"
#include "base/error.h"

// How deep brackets of any kind may nest, and so scopes and operands.
enum { PTX_MAX_NESTING = 128, PTX_MAX_NAME_BYTES = 1 << 18 };

// Both count from 1. A column counts bytes.
struct ptx_location {
    uint32_t line, column;
    struct ptx_module *module;
};

enum ptx_operand_kind {
    PTX_NAME,      // name, name.selector, name+value, name[value] or name[item+value]
    PTX_INTEGER,   // value; constant expressions arrive folded, WARP_SZ included
    PTX_FLOAT32,   // 0f3F800000: value holds its bits
    PTX_FLOAT64,   // 0d3FF0000000000000 or 1.0: value holds the bits of a double
    PTX_SINK,      // _
    PTX_ADDRESS,   // [items]: a PTX_NAME or a PTX_INTEGER, and for textures further operands
    PTX_VECTOR,    // {items}, which nest in initialisers
    PTX_LIST,      // (items), in a call; may be empty
    PTX_PAIR,      // two items, as in d|p, or member = value in a sampler's initialiser
    PTX_BYTE_MASK, // value(item), in initialisers, as in 0xFF00(generic(a)+4)
};

struct ptx_operand {
    enum ptx_operand_kind kind;
    bool inverted;        // !name
    bool minus;           // -name
    bool generic;         // generic(name), in initialisers
    bool indexed;         // value counts elements, as in name[3], and not bytes
    const char *name;     // with its %, if it has one
    const char *selector; // "x" of %tid.x, "b0" of %r1.b0; NULL if none
    uint64_t value;
    struct ptx_operand *items, *next;
    struct ptx_location location;
};

enum ptx_space {
    PTX_SPACE_GENERIC, // of an access that names no space
    PTX_SPACE_REG,
    PTX_SPACE_SREG,
    PTX_SPACE_GLOBAL,
    PTX_SPACE_SHARED,
    PTX_SPACE_LOCAL,
    PTX_SPACE_CONST,
    PTX_SPACE_PARAM,
    PTX_SPACE_TEX,
};

enum ptx_linkage { PTX_INTERNAL, PTX_VISIBLE, PTX_EXTERN, PTX_WEAK, PTX_COMMON };

// One declared name: `.reg .b32 a, b;` gives two.
struct ptx_variable {
    const char *name;
    enum ptx_space space;
    enum ptx_linkage linkage;
    const char *type;    // without its dot: "b32", "pred", "texref"
    uint32_t vector;     // 1, or the n of .vn
    uint32_t alignment;  // 0 if not given; not that of a .ptr's target
    uint32_t name_count; // the n of %r<n>; 0 for a single name
    bool is_range;       // declared with <n>, even <0>
    bool managed;
    uint32_t dimension_count;
    uint64_t *dimensions; // 0 stands for [], unless an initialiser gives the size
    struct ptx_operand *initializer;
    const char *hoisted_name; // of a function's .global or .const: the module declares it so
    struct ptx_variable *next;
    struct ptx_location location;
};

// Where the last .loc said that an instruction came from; line 0 if none did.
struct ptx_source_line {
    uint32_t file, line;
    const struct ptx_source_line *inlined_at; // or NULL
    bool is_prologue;                         // nvcc gives a function's own line no column
};

struct ptx_instruction {
    const char *opcode;        // "ld"
    const char *modifiers;     // ".global.L1::no_allocate.v2.f32", with no spaces; "" if none
    struct ptx_operand *guard; // a PTX_NAME, or NULL
    struct ptx_operand *operands;
    struct ptx_source_line source;
};

enum ptx_statement_kind {
    PTX_INSTRUCTION,
    PTX_LABEL,
    PTX_VARIABLES,
    PTX_SCOPE_OPEN,
    PTX_SCOPE_CLOSE,
    PTX_NO_UNROLL, // .pragma "nounroll"
    PTX_TARGETS,   // label: .branchtargets or .calltargets, with N<3> spelled out
    PTX_PROTOTYPE, // label: .callprototype, whose parameters are the variables
};

struct ptx_statement {
    enum ptx_statement_kind kind;
    struct ptx_instruction instruction;
    const char *label;
    struct ptx_variable *variables;
    struct ptx_operand *targets;
    struct ptx_statement *next;
    struct ptx_location location;
};

// A definition or a declaration, of a kernel or a function.
struct ptx_function {
    const char *name;
    enum ptx_linkage linkage;
    bool is_kernel, has_body;
    struct ptx_variable *results, *parameters;
    struct ptx_statement *body; // without its outer braces
    struct ptx_skipped_body {   // while `text` is set, `body` is not there yet
        const char *text;       // with the braces
        size_t bytes;
        struct ptx_location location;
    } skipped;
    const char *alias_of; // set, on an entry of its own, by .alias
    // 0 where not given; the dimensions left out of a given .maxntid or .reqntid are 1.
    uint32_t max_threads[3], required_threads[3], max_registers;
    bool needs_cluster; // .explicitcluster or .reqnctapercluster
    struct ptx_function *next;
    struct ptx_location location;
};

struct ptx_source_file {
    uint32_t number;
    const char *path;
    struct ptx_source_file *next;
};

struct ptx_module {
    struct arena arena; // owns the whole tree, and the copies of `origin` and `text`
    const char *origin, *text;
    const char **line_starts; // NULL until ptx_index_lines
    uint32_t line_count;
    uint32_t target;       // 75 for sm_75, 90 for sm_90a
    bool debug;            // .target has "debug"
    uint32_t address_bits; // 32 if not given
    struct ptx_variable *variables;
    struct ptx_function *functions;
    struct ptx_source_file *files;
    size_t target_budget_bytes; // what ranges such as L<9> may still spell out
    struct shadow *shadow;      // the debugger's, once that has seen it
};

// `text` need not end in a NUL, and ends at the first if it has one. NULL on failure.
struct ptx_module *ptx_parse(const char *text, size_t text_bytes, const char *origin,
                             struct error *error);
// Skips the functions' bodies, since a program that uses Thrust holds hundreds that never run.
struct ptx_module *ptx_parse_outline(const char *text, size_t text_bytes, const char *origin,
                                     struct error *error);
// Does nothing unless the body has been skipped.
bool ptx_parse_body(struct ptx_function *function, struct error *error);
void ptx_module_free(struct ptx_module *module);

// Sets an error that reads "ORIGIN:LINE:COLUMN: message", then the line, then a caret.
bool ptx_error_at(const struct ptx_module *module, struct ptx_location location,
                  struct error *error, enum error_kind kind, const char *message);

// For one who wants the text of many lines: each is otherwise searched for from the start. It is
// no failure to have no memory for this.
void ptx_index_lines(struct ptx_module *module);
// The text of a line, without its indent and its end, and cut short if long. It is not
// NUL-terminated.
const char *ptx_line_text(const struct ptx_module *module, uint32_t line, int *length);
