// What a thread or a work is known to come after: a vector clock, from keys to times.
//
// A grid has millions of threads, and a lock hands each all that the one before it knew. So a clock
// is an immutable tree that shares its parts with others, and a join costs only what differs. NULL
// knows nothing.
#pragma once
#include <stdint.h>

struct knowledge;

// 0 for a key that it lacks.
uint64_t knowledge_time(const struct knowledge *knowledge, uint64_t key);
// Raises `times` to those of `count` keys. That is a power of two, and divides `first_key`.
void knowledge_read(const struct knowledge *knowledge, uint64_t first_key, uint64_t count,
                    uint64_t *times);

// These replace `*own`, which holds a reference.
void knowledge_join(struct knowledge **own, struct knowledge *more);
void knowledge_raise(struct knowledge **own, uint64_t key, uint64_t time);
void knowledge_clear(struct knowledge **own);
