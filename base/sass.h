// The opcodes that machine ops carry. The timing model looks only at their class.
#pragma once
#include "base/gpu_config.h"

#define SASS(identifier, name, op_class) SASS_##identifier,
enum sass_opcode {
    SASS_NONE,
#include "base/sass.def"
    SASS_COUNT
};
#undef SASS

static inline const char *sass_name(enum sass_opcode opcode) {
#define SASS(identifier, name, op_class) [SASS_##identifier] = (name),
    static const char *const NAMES[SASS_COUNT] = {
        [SASS_NONE] = "",
#include "base/sass.def"
    };
#undef SASS
    return NAMES[opcode];
}

static inline enum op_class sass_class(enum sass_opcode opcode) {
#define SASS(identifier, name, op_class) [SASS_##identifier] = OP_##op_class,
    static const uint8_t CLASSES[SASS_COUNT] = {
#include "base/sass.def"
    };
#undef SASS
    return CLASSES[opcode];
}

static inline bool sass_transfers_control(enum sass_opcode opcode) {
    return opcode == SASS_BRA || opcode == SASS_BRX || opcode == SASS_CALL || opcode == SASS_RET ||
           opcode == SASS_EXIT;
}
