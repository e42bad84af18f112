// Brings memory that will soon be used into the host's cache. Between its windows a part leaves
// that cache, and one miss costs as much as some dozens of lines that are fetched in a row.
#pragma once
#include "base/util.h"

// These two only start the fetch, and the address need not be valid. They are in assembly because
// GCC takes a function with only __builtin_prefetch in it to have no effect, and drops its calls.

static inline void preload_line(const void *address) {
#ifdef __clang__ // which builds the fuzzers, and cannot take that operand
    __builtin_prefetch(address);
#else
    __asm__ volatile("prefetcht0 %a0" : : "p"(address));
#endif
}

static inline void preload_few_lines(const void *start, size_t bytes) {
    for (size_t at = 0; at < bytes; at += HOST_LINE_BYTES) preload_line((const char *)start + at);
}

// This one reads the bytes, since a CPU may drop most of a long burst of prefetches. Zen 5 does.
static inline void preload_range(const void *start, size_t bytes) {
    const volatile char *bytes_of = start;
    if (!bytes) return;
#pragma GCC unroll 4
    for (size_t at = 0; at < bytes; at += HOST_LINE_BYTES) (void)bytes_of[at];
    (void)bytes_of[bytes - 1];
}
