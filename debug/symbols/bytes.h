// A growing array of bytes, with the encodings of ELF and DWARF. Its arena must have an escape.
#pragma once
#include <string.h>

#include "base/arena.h"
#include "base/util.h"

struct bytes {
    struct arena *arena;
    uint8_t *data;
    size_t count;
};

static inline void put_byte(struct bytes *out, uint8_t byte) {
    *ARENA_APPEND(out->arena, out->data, out->count) = byte;
}

static inline void put_bytes(struct bytes *out, const void *data, size_t count) {
    for (size_t i = 0; i < count; i++) put_byte(out, ((const uint8_t *)data)[i]);
}

#define PUT(out, ...) \
    put_bytes(out, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

static inline void put_number(struct bytes *out, uint64_t value, size_t bytes) {
    put_bytes(out, &value, bytes);
}

static inline void put_string(struct bytes *out, const char *text) {
    put_bytes(out, text, strlen(text) + 1);
}

static inline void put_uleb(struct bytes *out, uint64_t value) {
    for (; value >= 0x80; value >>= 7) put_byte(out, value | 0x80);
    put_byte(out, value);
}

static inline void put_sleb(struct bytes *out, int64_t value) {
    for (; value < -0x40 || value >= 0x40; value >>= 7) put_byte(out, value | 0x80);
    put_byte(out, value & 0x7f);
}

static inline void pad_to(struct bytes *out, size_t alignment) {
    while (out->count % alignment) put_byte(out, 0);
}

static inline void patch_number(struct bytes *out, size_t at, uint64_t value, size_t bytes) {
    memcpy(out->data + at, &value, bytes);
}

// Leaves room for the length of what follows, and gives what end_length needs.
static inline size_t begin_length(struct bytes *out) {
    put_number(out, 0, 4);
    return out->count;
}

static inline void end_length(struct bytes *out, size_t start) {
    patch_number(out, start - 4, out->count - start, 4);
}
