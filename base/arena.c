#include "base/arena.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

enum { CHUNK_BYTES = 64 * 1024, FIRST_ARRAY_ITEMS = 4 };

struct arena_chunk {
    struct arena_chunk *previous;
    alignas(max_align_t) char bytes[];
};

static void *exhausted(struct arena *arena) {
    if (arena->escape) longjmp(*arena->escape, ARENA_EXHAUSTED);
    return NULL;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2)
        return exhausted(arena);
    bytes = round_up(max_u64(bytes, 1), alignof(max_align_t));
    if (bytes > arena->free_bytes) {
        size_t chunk_bytes = max_u64(bytes, CHUNK_BYTES);
        struct arena_chunk *chunk = calloc(1, sizeof *chunk + chunk_bytes);
        if (!chunk) return exhausted(arena);
        chunk->previous = arena->chunks;
        arena->chunks = chunk;
        arena->next = chunk->bytes;
        arena->free_bytes = chunk_bytes;
    }
    void *memory = arena->next;
    arena->next += bytes;
    arena->free_bytes -= bytes;
    return memory;
}

char *arena_string(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

void *arena_grow(struct arena *arena, void *items, size_t count, size_t item_bytes) {
    if (count == 0) return arena_alloc(arena, FIRST_ARRAY_ITEMS, item_bytes);
    if (count < FIRST_ARRAY_ITEMS || !is_power_of_two(count)) return items;
    void *larger = arena_alloc(arena, 2 * count, item_bytes);
    return larger ? memcpy(larger, items, count * item_bytes) : NULL;
}

void arena_free(struct arena *arena) {
    while (arena->chunks) {
        struct arena_chunk *previous = arena->chunks->previous;
        free(arena->chunks);
        arena->chunks = previous;
    }
    *arena = (struct arena){0};
}
