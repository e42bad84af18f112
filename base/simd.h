// The hot code is built once for each vector path, and one is chosen at run time. rules.mk gives
// each path's compiler flags.
#pragma once
#include "base/error.h"

enum simd { SIMD_PLAIN, SIMD_AVX2, SIMD_AVX512, SIMD_COUNT };

// Takes the path that `name` asks for, or with NULL or "" the widest that the CPU has.
bool simd_choose(const char *name, enum simd *simd, struct error *error);

// Gives a name the suffix of the path that is being built.
#if defined(SIMD_PATH_avx512)
#define SIMD_NAME(name) name##_avx512
#elif defined(SIMD_PATH_avx2)
#define SIMD_NAME(name) name##_avx2
#else
#define SIMD_NAME(name) name##_plain
#endif

// An AVX-512 comparison's mask, safe to widen. GCC 12 fuses the two, and if it then spills the
// result it stores only the narrow part, so that the upper bits are whatever was on the stack.
#define MASK_BITS(comparison)             \
    ({                                    \
        __auto_type mask_ = (comparison); \
        __asm__("" : "+k"(mask_));        \
        mask_;                            \
    })
