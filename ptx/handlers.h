// Names handlers. Each is built once for each vector path, from exec/handlers/.
#pragma once
#include "ptx/code.h"

#define DECLARE_HANDLER(name) \
    handler_function op_##name##_plain, op_##name##_avx2, op_##name##_avx512;

// Initialises an array that enum simd indexes.
#define HANDLER_PATHS(name) \
    { op_##name##_plain, op_##name##_avx2, op_##name##_avx512 }

#define OP(pattern, operands, handler, op_class, machine_ops) DECLARE_HANDLER(handler)
#define BUILD(pattern, function)
#include "ptx/instructions.def"
#undef OP
#undef BUILD

// Those that only lower/'s functions use.
// clang-format off
#define BUILT_HANDLERS(X) \
    X(move) X(special) X(local_address) X(cvt_any) X(cvt_f32_s32) X(cvt_s32_f32) X(cvt_f64_f32) \
    X(cvt_f32_f64) X(extend) X(load) X(load_shared) X(store) X(store_shared) X(atomic) X(fence) \
    X(jump) X(branch) X(indexed_branch) X(call) X(return) X(exit) X(trap) X(vprintf) \
    X(assert_fail) X(isspacep) X(matrix_address) X(matrix_product)
// clang-format on

BUILT_HANDLERS(DECLARE_HANDLER)
