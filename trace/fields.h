// Takes the fields of a line, which has a NUL at its end. Each function moves `*at` past its field
// and the blanks after it, or returns false. Traces have billions, which strtoull is too slow for.
#pragma once
#include <string.h>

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

// With or without 0x. A table spares a branch between digits and letters, which is hard to predict.
ALWAYS_INLINE bool take_hex(const char **at, uint64_t *value) {
    // clang-format off
    static const uint8_t VALUE_PLUS_ONE[UINT8_MAX + 1] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10,
        ['A'] = 11, 12, 13, 14, 15, 16,
        ['a'] = 11, 12, 13, 14, 15, 16};
    // clang-format on
    if ((*at)[0] == '0' && (*at)[1] == 'x') *at += 2;
    const char *end = *at;
    uint64_t sum = 0;
    for (unsigned found; (found = VALUE_PLUS_ONE[(uint8_t)*end]) && !(sum >> 60); end++)
        sum = sum << 4 | (found - 1);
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

// Gives what follows `name =`, or NULL.
static inline const char *value_of(const char *line, const char *name) {
    if (strncmp(line, name, strlen(name)) != 0) return NULL;
    line += strlen(name) + strspn(line + strlen(name), " \t");
    return *line == '=' ? line + 1 + strspn(line + 1, " \t") : NULL;
}
