// cudaError_t, and how a failure inside warpsim becomes one.
#pragma once
#include "base/error.h"

enum cuda_status {
#define STATUS(number, name, text) name = (number),
#include "libcudart/status.def"
#undef STATUS
};

enum cuda_status status_of(enum error_kind kind);
