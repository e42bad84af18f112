// What a cubin tells about its kernels. Its machine code is not used.
#pragma once
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"

struct cubin;

// Takes `data`, which came from malloc, even on failure.
struct cubin *cubin_open(char *data, size_t bytes, struct error *error);
void cubin_close(struct cubin *cubin);

// Registers per thread, or 0 if the cubin does not say.
uint32_t cubin_registers(const struct cubin *cubin, const char *kernel);

// A cubin built with -lineinfo holds its PTX, with a NUL for each newline. NULL for any other.
const char *cubin_ptx_lines(const struct cubin *cubin, size_t *bytes);
