// PTX's types and modifiers, and the compact form in which an op carries them.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum type_kind { KIND_BITS, KIND_UNSIGNED, KIND_SIGNED, KIND_FLOAT, KIND_PREDICATE };

// X(name, kind, bits)
// clang-format off
#define PTX_TYPES(X) \
    X(b8, BITS, 8) X(b16, BITS, 16) X(b32, BITS, 32) X(b64, BITS, 64) X(b128, BITS, 128) \
    X(u2, UNSIGNED, 2) X(u4, UNSIGNED, 4) X(s2, SIGNED, 2) X(s4, SIGNED, 4) \
    X(u8, UNSIGNED, 8) X(u16, UNSIGNED, 16) X(u32, UNSIGNED, 32) X(u64, UNSIGNED, 64) \
    X(s8, SIGNED, 8) X(s16, SIGNED, 16) X(s32, SIGNED, 32) X(s64, SIGNED, 64) \
    X(e4m3, FLOAT, 8) X(e5m2, FLOAT, 8) X(f16, FLOAT, 16) X(bf16, FLOAT, 16) X(tf32, FLOAT, 32) \
    X(f32, FLOAT, 32) X(f64, FLOAT, 64) X(pred, PREDICATE, 1) \
    X(u16x2, UNSIGNED, 32) X(s16x2, SIGNED, 32) X(e4m3x2, FLOAT, 16) X(e5m2x2, FLOAT, 16) \
    X(f16x2, FLOAT, 32) X(bf16x2, FLOAT, 32) X(f32x2, FLOAT, 64)
// clang-format on

#define X(name, kind, bits) TYPE_##name,
enum type { TYPE_NONE, PTX_TYPES(X) TYPE_COUNT };
#undef X

// Modifiers that choose among the variants of one handler. X(name)
// clang-format off
#define PTX_VARIANTS(X) \
    X(eq) X(ne) X(lt) X(le) X(gt) X(ge) X(lo) X(ls) X(hi) X(hs) X(equ) X(neu) X(ltu) X(leu) \
    X(gtu) X(geu) X(num) X(nan) X(wide) X(finite) X(infinite) X(number) X(notanumber) X(normal) \
    X(subnormal) X(f4e) X(b4e) X(rc8) X(ecl) X(ecr) X(rc16) X(l) X(r) X(up) X(down) X(bfly) \
    X(idx) X(all) X(any) X(uni) X(ballot) X(cas) X(exch) X(add) X(inc) X(dec) X(min) X(max) \
    X(popc) X(arrive) X(and) X(or) X(xor)
// clang-format on

#define X(name) VARIANT_##name,
enum variant { VARIANT_NONE, PTX_VARIANTS(X) };
#undef X

// Modifiers that a handler tests one by one. X(name)
// clang-format off
#define PTX_FLAGS(X) \
    X(ftz) X(sat) X(satfinite) X(relu) X(NaN) X(xorsign) X(abs) X(shiftamt) X(clamp) X(approx)
// clang-format on

#define X(name) FLAG_BIT_##name,
enum { PTX_FLAGS(X) FLAG_BITS };
#undef X
#define X(name) FLAG_##name = 1 << FLAG_BIT_##name,
enum flag {
    PTX_FLAGS(X) FLAG_integral = 1 << FLAG_BITS, // .rni and its kin
    FLAG_coherent = 2 << FLAG_BITS, // .volatile, .relaxed or .acquire: may see other threads
    FLAG_uncached = 4 << FLAG_BITS, // .cg or .cv
    FLAG_system = 8 << FLAG_BITS,   // .sys
};
#undef X

enum rounding { ROUND_NEAREST, ROUND_ZERO, ROUND_DOWN, ROUND_UP, ROUND_NEAREST_AWAY };

struct mode {
    uint16_t flags;      // enum flag
    uint8_t type;        // the first type named
    uint8_t source_type; // the last
    uint8_t variant;     // enum variant
    uint8_t logic;       // VARIANT_and, _or or _xor, which may come with another variant
    uint8_t rounding;    // enum rounding
    uint8_t space;       // enum ptx_space
    uint8_t vector;      // elements: 1, 2, 4 or 8
};

// TYPE_NONE if there is no such type, or if it is too narrow for a variable's.
enum type type_named(const char *name, size_t length);

// Reads a run of modifiers such as ".rn.ftz.f32". Those that change no result are passed over.
struct mode mode_from_modifiers(const char *modifiers);
bool has_modifier(const char *modifiers, const char *name);

static inline unsigned type_bits(enum type type) {
#define X(name, kind, bits) [TYPE_##name] = (bits),
    static const uint8_t BITS[TYPE_COUNT] = {PTX_TYPES(X)};
#undef X
    return BITS[type];
}

static inline enum type_kind type_kind(enum type type) {
#define X(name, kind, bits) [TYPE_##name] = KIND_##kind,
    static const uint8_t KINDS[TYPE_COUNT] = {PTX_TYPES(X)};
#undef X
    return KINDS[type];
}

static inline bool type_is_signed(enum type type) { return type_kind(type) == KIND_SIGNED; }
static inline bool type_is_float(enum type type) { return type_kind(type) == KIND_FLOAT; }

// The type of each half of a pair, and any other type itself.
static inline enum type type_element(enum type type) {
    switch (type) {
    case TYPE_u16x2: return TYPE_u16;
    case TYPE_s16x2: return TYPE_s16;
    case TYPE_e4m3x2: return TYPE_e4m3;
    case TYPE_e5m2x2: return TYPE_e5m2;
    case TYPE_f16x2: return TYPE_f16;
    case TYPE_bf16x2: return TYPE_bf16;
    case TYPE_f32x2: return TYPE_f32;
    default: return type;
    }
}

static inline bool type_is_pair(enum type type) { return type_element(type) != type; }

// The integer that the lowest `width` bits stand for, for a width from 1 to 64.
static inline int64_t extend_bits(uint64_t bits, unsigned width, bool is_signed) {
    unsigned spare = 64 - width;
    return is_signed ? (int64_t)(bits << spare) >> spare : (int64_t)(bits << spare >> spare);
}

static inline uint64_t type_extend(enum type type, uint64_t bits) {
    return extend_bits(bits, type_bits(type), type_is_signed(type));
}
