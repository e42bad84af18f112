// The device code that a program registers, reduced to what is simulated.
#pragma once
#include "libcudart/cubin.h"

// What __cudaRegisterFatBinary is given.
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *container;
    const void *const *objects; // version 2, from a device link: their containers, up to a NULL
};

struct image {
    char *ptx; // followed by a NUL
    size_t ptx_bytes;
    uint32_t ptx_architecture;
    struct cubin *cubin; // may be NULL
    char origin[128];    // a name for the PTX in messages
};

// Chooses and unpacks the code for a device of `architecture`. The wrapper and all that it points
// to must lie in loaded objects. `image` needs clearing only after success.
bool image_load(struct image *image, const struct fatbin_wrapper *wrapper, uint32_t architecture,
                struct error *error);
void image_clear(struct image *image);
