// Runs PTX on warps whose registers and memory a test fills in beforehand, and reads afterwards.
#pragma once
#include "base/counters.h"
#include "ptx/ptx.h"
#include "test/unit/timing_support.h"

// Where the operands of a product start among the words, which the PTX calls %r0 and so on.
enum { WORD_A = 0, WORD_B = 16, WORD_C = 24, WORD_D = 32, WORD_EXTRA = 40, WORD_COUNT = 41 };

struct warp_data {
    uint32_t words[WORD_COUNT][WARP_LANES];
    uint8_t memory[8 * KB]; // the PTX finds it at %memory
};

struct warp_setting {
    const char *gpu, *options;
    enum simd simd; // the widest that the CPU has, if it lacks this one
    bool timed;
    bool shared; // %memory is a shared address, and %generic is the same place
};

struct warp_result {
    struct counters counters;
    struct error error;
};

bool try_on_warps(struct warp_setting setting, const char *ptx, struct warp_data *warps,
                  unsigned count, struct warp_result *result);
// Fails the test if the kernel does not run.
struct warp_result run_on_warps(struct warp_setting setting, const char *ptx,
                                struct warp_data *warps, unsigned count);

// The result is overwritten a megabyte of text later.
char *text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));
// A vector of `count` elements of `bits` each, from word `first` on. Those of 64 bits are in %d0
// and so on, which stand for pairs of words.
const char *vector_of(unsigned first, unsigned count, unsigned bits);

// Of "s4", "bf16", "e4m3" and the like.
unsigned bits_of(const char *type);
// An element's bits, for a value that it can hold, and the reverse.
uint64_t encode_element(const char *type, double value);
double decode_element(const char *type, uint64_t bits);
// Any integer of the type, or a floating-point one so small that sums of products stay exact.
double random_element(const char *type);

// Element `i` of a lane's fragment, which starts at word `first`.
void put_element(struct warp_data *warp, unsigned first, unsigned lane, unsigned i, unsigned bits,
                 uint64_t value);
uint64_t get_element(const struct warp_data *warp, unsigned first, unsigned lane, unsigned i,
                     unsigned bits);
