// What libcudart.so.12 exports.
#include "libcudart/front.h"

const int runtime_version = 12090;

#define WITH_CUDA_12
#include "libcudart/exports.def"
