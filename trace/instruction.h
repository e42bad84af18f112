// Makes a machine op of a traced instruction, and works out what its line leaves unsaid.
#pragma once
#include "base/warp_source.h"
#include "trace/line.h"

enum { GUESSED_PREDICATES = 7 };

// Where its lines' addresses lie.
enum traced_space {
    TRACED_NONE,
    TRACED_GLOBAL,
    TRACED_SHARED,
    TRACED_LOCAL,
    TRACED_CONSTANT,
    TRACED_GENERIC
};

struct instruction {
    struct machine_op op; // with no index, and not yet priced
    uint16_t tile_products;
    bool always_jumps;
    bool is_unknown, compares;

    uint8_t space; // enum traced_space
    uint8_t kind;  // enum access_kind
    uint8_t bytes; // for each lane
    bool bypasses_l1;
    uint32_t most_lanes; // bits: those whose addresses it uses
    bool waits;          // of a barrier

    uint8_t flop_kind;
    uint32_t lane_flops;
};

// Machine ops number R0 as 1. Predicates and uniform registers start at `first_other`.
struct register_file {
    uint32_t first_other, count;
};

struct register_file register_file_of(const struct trace_header *header);

struct instruction instruction_of(const struct line_fixed *fixed, struct register_file registers,
                                  const struct gpu_config *gpu);
// Applies what one of our recordings has at the end of the line. False if that is not sound.
bool instruction_take_extras(struct instruction *instruction, const char *rest,
                             struct register_file registers);
void instruction_price(struct instruction *instruction, struct register_file registers,
                       const struct gpu_config *gpu);
