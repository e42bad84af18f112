// Where the names of a function built with -G live, for a debugger. Lowering only reports this: it
// places nothing differently for being debugged.
#pragma once
#include "ptx/code.h"

// The place is the word's own from the first position to the last. An op reads at its `position`,
// and writes just after. A word that nothing uses has its first position after its last.
struct mapped_word {
    uint32_t place, first_position, last_position;
};

struct mapped_name {
    const struct ptx_variable *variable;
    const struct mapped_word *words; // of each name of a range in turn; NULL for one in memory
    uint32_t word_count;             // of one name
    enum ptx_space space;
    uint32_t offset_bytes; // in memory; for .local, within the frame
};

struct function_map {
    const struct ptx_function *source;
    const struct mapped_name *names; // of its header and its outermost scope, latest first
    uint32_t name_count;
    const struct function_map *next;
};
