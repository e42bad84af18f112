// What a traced mnemonic runs as.
#pragma once
#include "base/sass.h"

enum opcode_trait {
    TRAIT_ACCESS = 1,          // its lines have addresses, unless their width is 0
    TRAIT_ROWS = 2,            // each address is that of a row of a matrix
    TRAIT_PAIRS = 4,           // its operands have two registers each
    TRAIT_PREDICATE_FIRST = 8, // with no destination listed, that is its first source
    TRAIT_COMPARES = 16,       // its result is a predicate
    TRAIT_FLOP = 32,
    TRAIT_FMA = 64,
};

struct opcode_row {
    const char *mnemonic;
    uint8_t runs_as; // enum sass_opcode
    uint8_t traits;
};

// By what comes before the first dot. NULL for an unknown one.
const struct opcode_row *opcode_find(const char *opcode);
