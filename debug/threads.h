// The threads that are resident: where each is, and how a user names them.
#pragma once
#include "debug/debugger.h"

// In the order in which cuda-gdb prints them.
enum coordinate {
    OF_KERNEL,
    OF_GRID,
    OF_BLOCK,
    OF_THREAD = OF_BLOCK + 3,
    OF_DEVICE = OF_THREAD + 3,
    OF_SM,
    OF_WARP,
    OF_LANE,
    OF_BREAKPOINT,
    COORDINATE_COUNT
};

#define ANY INT64_MIN

struct coordinates {
    int64_t of[COORDINATE_COUNT];
};

// What a command has said. The masks have a bit for each coordinate.
struct selector {
    struct coordinates values;
    unsigned given, asked; // named with a value, and without one
};

// threads.c
struct coordinates coordinates_of(struct thread thread);
// Those of a launch, with the rest ANY.
struct coordinates launch_coordinates(uint64_t number, uint64_t parent, unsigned device);
// "kernel 0, grid 1, block (0,0,0)", for the coordinates in the mask.
void print_coordinates(FILE *out, const struct coordinates *coordinates, unsigned mask);
const char *coordinate_name(enum coordinate coordinate); // NULL for a y or a z
struct activation thread_activation(struct thread thread);
// Whether it has been at its slot already, and so will not arrive there again.
bool thread_has_arrived(struct thread thread);
uint64_t thread_true_slot(struct thread thread);
// Where it is shown: see prologue.c.
uint64_t thread_slot(struct thread thread);
struct code_place thread_place(struct thread thread);
uint32_t warp_active_lanes(const struct warp *warp);

enum warp_order { BY_BLOCK, BY_SM };

// Each resident warp, as its first live lane, and then one with no warp. The caller frees it. NULL
// when out of memory.
struct thread *list_warps(enum warp_order order);

// selector.c
// False for a request that is not well formed.
bool selector_parse(const char *request, struct selector *selector);
// Takes the focus's value for each coordinate in the mask that has none.
void selector_default(struct selector *selector, unsigned mask);
bool selector_admits(const struct selector *selector, const struct coordinates *coordinates);
uint32_t selector_lanes(const struct selector *selector, struct thread warp);

// The coordinates from the first up to the end.
static inline unsigned coordinate_range(enum coordinate first, enum coordinate end) {
    return low_bits(end) & ~low_bits(first);
}
