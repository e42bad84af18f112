// Declares the functions that exports.def names, for both versions of CUDA.
#pragma once
#include "base/exported.h"
#include "libcudart/graphs/types.h"
#include "libcudart/image.h"
#include "libcudart/runtime.h"
#include "libcudart/texture_types.h"

#define CALL(name, handler, ...) enum cuda_status handler(struct runtime *, ##__VA_ARGS__);
#define QUERY CALL
#define STREAM_CALL(name, suffix, ...) CALL(name, __VA_ARGS__)
#define DIRECT(result, name, ...) EXPORTED result name(__VA_ARGS__);
#define MISSING(name)
#define WITH_CUDA_12
#define WITH_CUDA_13
#include "libcudart/exports.def"
#undef CALL
#undef QUERY
#undef STREAM_CALL
#undef DIRECT
#undef MISSING
#undef WITH_CUDA_12
#undef WITH_CUDA_13
