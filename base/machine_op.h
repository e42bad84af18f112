// What the timing model knows of an instruction: where it runs and which registers it uses.
#pragma once
#include "base/sass.h"

enum { MACHINE_OP_WRITES = 4, MACHINE_OP_READS = 12 };

// Work on the tensor unit is counted in products of 8x8x8 on f16. The config prices 16x16x16.
enum { TILE_PRODUCTS_PRICED = 8 };

// The longest interval of a plain op.
enum { PLAIN_INTERVAL_CYCLES = 32 };

// Registers count from 1. Register 0 pads the lists, and is always ready.
struct machine_op {
    uint16_t writes[MACHINE_OP_WRITES], reads[MACHINE_OP_READS];
    uint32_t index; // its place in the kernel's code
    uint8_t write_count, read_count;
    uint8_t opcode;   // enum sass_opcode
    uint8_t op_class; // enum op_class: the opcode's, or OP_GUARD

    // machine_op_price derives these.
    uint8_t unit;         // enum unit
    uint8_t kind;         // enum op_kind
    uint8_t bank_cycles;  // extra cycles to read operands that share a register bank
    bool takes_two_slots; // to read its operands
    bool wide;            // has over one write or three reads
    bool is_plain;        // one result, none of those costs, a quick pipe of its own, no dual issue
    uint16_t latency_cycles;
    uint32_t interval_cycles;
};

// Those that a warp's registers lie in, by their number.
unsigned register_banks_of(const struct gpu_config *gpu);

// How many pipes of a unit each scheduler has to itself; 0 where they share them all.
unsigned own_pipes_of(const struct gpu_config *gpu, enum unit unit);

// Registers from `first_predicate` up are predicates or uniform, and in no bank. `tile_products` is
// the work of an OP_TENSOR.
void machine_op_price(struct machine_op *op, const struct gpu_config *gpu, unsigned first_predicate,
                      unsigned tile_products);

// A trace has line numbers, and no file's name.
#define TRACED_SOURCE_NAME "<source>"

// Where a machine op came from. `file` is NULL without -lineinfo.
struct code_place {
    const char *ptx, *file; // the first has no NUL
    uint32_t ptx_bytes, ptx_line, line;
    uint8_t opcode; // enum sass_opcode
    bool is_traced; // then `ptx` is a PC and an instruction, and `ptx_line` its place in the code
};

struct op_origin {
    const struct machine_op *op;
    struct code_place place;
    uint16_t tile_products;
    bool always_jumps; // a branch, though the op after it is the next
};
