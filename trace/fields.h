// Takes the fields of a line, which has a NUL at its end. Each function moves `*at` past its field
// and the blanks after it, or returns false. Traces have billions, which strtoull is too slow for.
#pragma once
#include "base/util.h"

ALWAYS_INLINE bool is_field_end(char c) { return c == ' ' || c == '\t' || !c; }

ALWAYS_INLINE bool field_ends(const char **at, const char *end) {
    if (end == *at || !is_field_end(*end)) return false;
    while (*end == ' ' || *end == '\t') end++;
    *at = end;
    return true;
}

ALWAYS_INLINE const char *scan_decimal(const char *at, uint64_t *value) {
    uint64_t sum = 0;
    for (unsigned digit; (digit = *at - '0') < 10; at++)
        if (__builtin_mul_overflow(sum, 10, &sum) || __builtin_add_overflow(sum, digit, &sum))
            break;
    *value = sum;
    return at;
}

ALWAYS_INLINE bool take_decimal(const char **at, uint64_t *value) {
    return field_ends(at, scan_decimal(*at, value));
}

// A negative one wraps round.
ALWAYS_INLINE bool take_signed(const char **at, uint64_t *value) {
    bool is_negative = **at == '-';
    *at += is_negative;
    if (!take_decimal(at, value)) return false;
    if (is_negative) *value = -*value;
    return true;
}

// With or without 0x.
ALWAYS_INLINE bool take_hex(const char **at, uint64_t *value) {
    if ((*at)[0] == '0' && (*at)[1] == 'x') *at += 2;
    const char *end = *at;
    uint64_t sum = 0;
    for (; !(sum >> 60); end++) {
        unsigned digit = *end - '0', letter = (*end | ('a' - 'A')) - 'a';
        if (digit >= 10 && letter >= 6) break;
        sum = sum << 4 | (digit < 10 ? digit : letter + 10);
    }
    *value = sum;
    return field_ends(at, end);
}

// Gives its length.
static inline size_t take_word(const char **at) {
    const char *start = *at, *end = start;
    while (!is_field_end(*end)) end++;
    field_ends(at, end);
    return end - start;
}
