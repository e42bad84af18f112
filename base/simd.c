#include "base/simd.h"

#include <string.h>

static const char *const NAMES[SIMD_COUNT] = {"plain", "avx2", "avx512"};

static bool cpu_has(enum simd simd) {
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi") && __builtin_cpu_supports("bmi2");
    bool avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
                  __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl");
    return simd == SIMD_PLAIN || (avx2 && (simd == SIMD_AVX2 || avx512));
}

bool simd_choose(const char *name, enum simd *simd, struct error *error) {
    bool forced = name && *name;
    for (int path = SIMD_COUNT - 1; path >= 0; path--) {
        if (forced ? strcmp(name, NAMES[path]) != 0 : !cpu_has(path)) continue;
        *simd = path;
        return cpu_has(path) ||
               error_set(error, ERROR_CONFIG, "WARPSIM_SIMD is %s, which this CPU lacks: unset it",
                         name);
    }
    return error_set(error, ERROR_CONFIG,
                     "WARPSIM_SIMD is \"%s\": it must be avx512, avx2 or plain", name);
}
