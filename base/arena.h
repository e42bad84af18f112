// Memory that is freed all at once: syntax trees, lowered kernels and the scratch of a pass.
#pragma once
#include <setjmp.h>
#include <stddef.h>

// Starts as {0}. When an allocation fails, it jumps to `escape` with the reason if that is set, and
// returns NULL otherwise.
struct arena {
    struct arena_chunk *chunks;
    char *next;
    size_t free_bytes, held_bytes;
    size_t limit_bytes; // on what it holds; 0 for none
    jmp_buf *escape;
};

// ARENA_EXHAUSTED is the last, so that a caller can number its own reasons from it.
enum { ARENA_OVER_LIMIT = 1, ARENA_EXHAUSTED };

// Zeroed, and aligned for any ordinary type.
void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes);
char *arena_string(struct arena *arena, const char *text, size_t length);
char *arena_format(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void arena_free(struct arena *arena);

// Makes room for item number `count` in an array that only this function has sized.
void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes);

#define ARENA_NEW(arena, type, count) ((type *)arena_alloc(arena, count, sizeof(type)))

// Appends a zeroed item and gives its address. The arena must have an escape.
#define ARENA_APPEND(arena, items, count) \
    ((items) = arena_grow(arena, items, count, sizeof(__typeof__(*(items)))), &(items)[(count)++])
