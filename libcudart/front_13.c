// What libcudart.so.13 exports.
#include "libcudart/front.h"

const int runtime_version = 13020;

#define WITH_CUDA_13
#include "libcudart/exports.def"
