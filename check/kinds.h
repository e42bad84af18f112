// The kinds of finding, by the names that users see and accept them under.
#pragma once

// X(identifier, name)
// clang-format off
#define FINDING_KINDS(X) \
    X(OUT_OF_BOUNDS, "out-of-bounds") X(USE_AFTER_FREE, "use-after-free") \
    X(MISALIGNED, "misaligned") X(BAD_FREE, "bad-free") X(LEAK, "leak") \
    X(UNINITIALIZED, "uninitialized") X(RACE, "race") X(BARRIER, "barrier") X(MASK, "mask") \
    X(DEADLOCK, "deadlock") X(FAULT, "fault") X(REFUSED, "refused")
// clang-format on

#define X(identifier, name) FINDING_##identifier,
enum finding_kind { FINDING_KINDS(X) FINDING_KIND_COUNT };
#undef X

static inline const char *finding_kind_name(enum finding_kind kind) {
#define X(identifier, name) name,
    static const char *const NAMES[] = {FINDING_KINDS(X)};
#undef X
    return NAMES[kind];
}

// Of one process. Those that follow are only counted.
enum { MOST_FINDINGS = 10000 };
