// The state of lowering, and what builds a function's nodes from its PTX. passes.h has what then
// works on them. Any failure leaves through lower_fail, and the arenas free everything.
#pragma once
#include <string.h>

#include "ptx/handlers.h"
#include "ptx/lower/nodes.h"
#include "ptx/program.h"

// A GPU's limit for a thread.
enum { MAX_LOCAL_BYTES = 512 << 10 };

// The compute capabilities, times ten, at which ptxas's habits change.
enum { VOLTA = 70, TURING = 75, AMPERE = 80, HOPPER = 90, BLACKWELL = 100 };

// What a name means inside a function.
struct binding {
    enum { BOUND_REGISTER, BOUND_ADDRESS, BOUND_HOISTED, BOUND_LABEL, BOUND_TARGETS } kind;
    const struct ptx_variable *variable;
    value_id first_word; // of registers, and of a .param that a call passes in registers
    bool is_addressed;   // of a parameter
    uint32_t words;      // for each name; bytes, with BOUND_ADDRESS
    value_id base_word;  // holds the address of an unsized parameter
    enum ptx_space space;
    uint32_t offset_bytes; // within its space; for .local, within the frame
    struct basic_block *block;
    const struct ptx_operand *targets;
    struct basic_block **target_blocks; // once a branch has used them, and with room for one more
    uint32_t target_count;
    const struct ptx_variable *formals; // of a .callprototype, which has no targets
    uint32_t depth;
    struct name *name;
    struct binding *shadowed, *earlier;
};

// What the kernel has made of one of the program's names.
struct symbol_use {
    const struct symbol *symbol;
    bool is_known;
    uint32_t shared_offset_bytes;
};

struct lowering {
    jmp_buf escape;
    struct error *error;
    struct arena scratch, pass; // the second until end_pass
    struct ptx_program *program;
    struct ptx_kernel *kernel;
    const struct gpu_config *gpu;
    enum simd simd;
    struct lowering_options options;
    unsigned capability;                       // the GPU's compute capability, times ten
    uint32_t most_registers, most_local_bytes; // of a thread; the second with its spills

    struct function *functions, **functions_end; // the kernel is the first
    uint32_t statement_count;
    bool calls_indirectly;
    struct constant *constants;
    void *constant_tree, *name_tree, *use_tree;
    uint32_t dynamic_shared_alignment, frame_alignment;

    // The function and the instruction being built.
    struct function *function;
    struct basic_block *block;
    struct binding *bindings;
    uint32_t depth;
    value_id carry;
    value_id stack_on_entry; // of a function that uses alloca
    struct framed_result *framed_results;
    const struct ptx_statement *statement;
    struct mode mode;
    value_id guard;
    bool guard_inverted;
    bool counted; // a node already stands for the instruction in the PTX counts
    const struct basic_block *synced_block; // in which the warp is known to be together by now
};

// Whether the function in hand is the kernel itself, and not one that it calls.
static inline bool in_kernel(const struct lowering *l) { return l->function == l->functions; }

// Of a value that is no register.
static inline struct constant constant_of(const struct lowering *l, value_id id) {
    return l->constants[id & ~VALUE_CONSTANT];
}

static inline const char *current_opcode(const struct lowering *l) {
    return l->statement->instruction.opcode;
}

static inline bool has_opcode(const struct lowering *l, const char *opcode) {
    return strcmp(current_opcode(l), opcode) == 0;
}

static inline const char *current_modifiers(const struct lowering *l) {
    return l->statement->instruction.modifiers;
}

static inline bool modified_by(const struct lowering *l, const char *modifier) {
    return has_modifier(current_modifiers(l), modifier);
}

#define HANDLER(lowering, name) (((handler_function *const[])HANDLER_PATHS(name))[(lowering)->simd])

#define PASS_NEW(lowering, type, count) ARENA_NEW(&(lowering)->pass, type, count)

// lower.c
void end_pass(struct lowering *l);
_Noreturn void lower_fail(struct lowering *l, struct ptx_location location, enum error_kind kind,
                          const char *format, ...) __attribute__((format(printf, 4, 5)));
// Of the function being lowered.
const struct ptx_module *lower_module(const struct lowering *l);
// What a name that is not local means there, or NULL.
const struct symbol *lower_find_symbol(struct lowering *l, const struct ptx_operand *name);
struct symbol_use *lower_use_of(struct lowering *l, const struct symbol *symbol);
void lower_require_function(struct lowering *l, const struct symbol *symbol);

// nodes.c
value_id new_values(struct lowering *l, uint64_t count, bool predicates);
value_id new_temporary(struct lowering *l);
struct wide new_wide_temporary(struct lowering *l, bool has_high);
value_id constant_value(struct lowering *l, enum constant_kind kind, uint32_t number);
value_id number_value(struct lowering *l, uint32_t number);
struct wide wide_number(struct lowering *l, uint64_t number);
// These fail for what is not known until the launch. An absent word is 0.
bool is_number(const struct lowering *l, value_id id, uint32_t *number);
bool is_wide_number(const struct lowering *l, struct wide value, uint64_t *number);
struct basic_block *new_block(struct lowering *l);
// Appends a node with the current instruction's mode and guard.
struct node *add_node(struct lowering *l, handler_function *handler, enum code code);
void node_widen(struct lowering *l, struct node *node, uint32_t in_count, uint32_t out_count);
void add_copy(struct lowering *l, value_id to, value_id from);
void add_wide_copy(struct lowering *l, struct wide to, struct wide from);
// A copy that later writes to `value` leave alone.
struct wide keep_value(struct lowering *l, struct wide value);
// Appends result = handler(a, b, c, d) on single words of `type`.
struct node *add_word_op(struct lowering *l, handler_function *handler, enum code code,
                         enum type type, value_id result, const value_id operands[4]);
// Ends the current block, whose last node is in place, and goes on in `next`.
void end_block(struct lowering *l, struct basic_block **successors, uint32_t count,
               struct basic_block *next);
void fall_into(struct lowering *l, struct basic_block *next);

// names.c
void open_scope(struct lowering *l, const struct ptx_statement *first);
void close_scope(struct lowering *l);
struct binding *declare_variable(struct lowering *l, const struct ptx_variable *variable);
struct binding *declare_in_memory(struct lowering *l, const struct ptx_variable *variable,
                                  enum ptx_space space);
// NULL if the function does not declare the name. `first_word` may be NULL; for a name in memory
// it gets the bytes from the binding's start.
struct binding *find_binding(struct lowering *l, const char *name, value_id *first_word);
uint32_t allocate_shared(struct lowering *l, const struct ptx_variable *variable);
uint32_t allocate_in_frame(struct lowering *l, const struct ptx_variable *variable);

// operands.c
// Takes the next operand from a list, or fails because there is none.
const struct ptx_operand *take_operand(struct lowering *l, const struct ptx_operand **list);
void expect_no_more(struct lowering *l, const struct ptx_operand *list);
// A cache policy is only a hint.
void expect_only_hint(struct lowering *l, const struct ptx_operand *list);
// NULL if the operand names no register. `first_word` may be NULL.
struct binding *find_register(struct lowering *l, const struct ptx_operand *operand,
                              value_id *first_word);
// Gives {V.x, V.y} for a vector register V, and any other operand as it is.
const struct ptx_operand *spell_out_vector(struct lowering *l, const struct ptx_operand *operand);
// Which of `count` elements the operand's selector names.
unsigned selected_element(struct lowering *l, const struct ptx_operand *operand, unsigned count);
// 0 for an operand that is no vector.
unsigned count_items(const struct ptx_operand *operand);
// Gives the `count` items of a vector, or the operand alone when `count` is 1.
const struct ptx_operand *vector_items(struct lowering *l, const struct ptx_operand *operand,
                                       unsigned count);
// The register must have at least `bits`; `register_bits` may be NULL.
value_id register_words(struct lowering *l, const struct ptx_operand *operand, unsigned bits,
                        unsigned *register_bits);
struct wide read_operand(struct lowering *l, const struct ptx_operand *operand, enum type type);
struct wide result_operand(struct lowering *l, const struct ptx_operand *operand, unsigned bits);
void read_predicate(struct lowering *l, struct node *node, unsigned position,
                    const struct ptx_operand *operand);
struct wide add_offset(struct lowering *l, struct wide value, uint64_t offset);
// These do vector_items, read_operand and result_operand on the next operand.
const struct ptx_operand *take_items(struct lowering *l, const struct ptx_operand **list,
                                     unsigned count);
struct wide take_value(struct lowering *l, const struct ptx_operand **list, enum type type);
struct wide take_result(struct lowering *l, const struct ptx_operand **list, unsigned bits);

// addresses.c
struct address {
    struct wide base;
    uint64_t offset;
    enum ptx_space space; // of the variable named; PTX_SPACE_GENERIC for a register or a number
};
struct address frame_address(struct lowering *l, uint64_t offset_bytes);
// A register of any width, zero-extended.
struct wide read_address_register(struct lowering *l, const struct ptx_operand *operand);
struct address named_address(struct lowering *l, const struct ptx_operand *name);
struct address read_address(struct lowering *l, const struct ptx_operand *operand);
struct address take_address(struct lowering *l, const struct ptx_operand **list);
// The upper word of the generic addresses of a space, or 0 if they are ordinary ones.
uint32_t window_of(enum ptx_space space);

// specials.c: false if the operand is no special register.
bool read_special(struct lowering *l, const struct ptx_operand *operand, struct wide *value);
// 4 for a vector such as %tid, and 1 for any other name.
unsigned special_elements(const char *name);

// frame.c
// Gives a function's parameters and results their words, and a place in its frame if they need one.
void frame_enter(struct lowering *l, const struct ptx_function *source);
void frame_leave(struct lowering *l);
// Copies a .param variable to the frame, and gives the word that holds its address.
value_id frame_spill(struct lowering *l, const struct binding *binding, value_id first_word);
// An array of no size, last among a function's parameters, is passed by its address.
bool is_unsized(const struct ptx_variable *parameter);

// instruction.c and function.c
void build_instruction(struct lowering *l);
void build_function(struct lowering *l);

// build_*.c
typedef void build_function_type(struct lowering *l, const struct ptx_operand *operands);
#define OP(pattern, operands, handler, code)
#define BUILD(pattern, function) build_function_type function;
#include "ptx/instructions.def"
#undef OP
#undef BUILD
struct node *add_control(struct lowering *l, handler_function *handler, enum code code,
                         enum effect effect);
// Ends the block after an op that its lanes never pass, unless a guard lets some go on.
void end_after_leaving(struct lowering *l);
void fence_if_release(struct lowering *l);
struct node *add_access(struct lowering *l, handler_function *handler, struct address address,
                        unsigned bytes);
// One access of `bytes`, to or from `words`, in the current mode.
struct node *add_load(struct lowering *l, struct address address, unsigned bytes,
                      const value_id *words);
struct node *add_store(struct lowering *l, struct address address, unsigned bytes,
                       const value_id *words);
// Splits a field off a word, or puts one in.
void add_extract(struct lowering *l, enum type type, value_id result, value_id word,
                 unsigned first_bit);
void add_insert(struct lowering *l, unsigned bits, value_id result, value_id word, value_id field,
                unsigned first_bit);
// Reads `count` operands of `type`, from `item` on, and lays them side by side in `words`.
void pack_items(struct lowering *l, const struct ptx_operand *item, unsigned count, enum type type,
                value_id *words);
// Gives `bits` each, from `words`, to the registers from `item` on.
void unpack_items(struct lowering *l, const struct ptx_operand *item, unsigned bits,
                  const value_id *words);
// Fills the upper word of a register that is wider than the type written to its lower one.
void add_upper_word(struct lowering *l, enum type type, struct wide result);
