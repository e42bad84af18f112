#include "base/arena.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"

// Chunks start small, since a module may hold thousands of small kernels.
enum { FIRST_CHUNK_BYTES = 4 << 10, CHUNK_BYTES = 64 << 10, FIRST_ARRAY_ITEMS = 4 };

// AddressSanitizer guards a gap after each allocation.
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
enum { GAP_BYTES = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
enum { GAP_BYTES = 0 };
#endif

struct arena_chunk {
    struct arena_chunk *previous;
    alignas(max_align_t) char bytes[];
};

static bool fail(struct arena *arena, int reason) {
    if (arena->escape) longjmp(*arena->escape, reason);
    return false;
}

static bool add_chunk(struct arena *arena, size_t bytes) {
    if (arena->limit_bytes && arena->held_bytes + bytes > arena->limit_bytes)
        return fail(arena, ARENA_OVER_LIMIT);
    struct arena_chunk *chunk = calloc(1, sizeof *chunk + bytes);
    if (!chunk) return fail(arena, ARENA_EXHAUSTED);
    ASAN_POISON_MEMORY_REGION(chunk->bytes, bytes);
    chunk->previous = arena->chunks;
    arena->chunks = chunk;
    arena->next = chunk->bytes;
    arena->free_bytes = bytes;
    arena->held_bytes += bytes;
    return true;
}

void *arena_alloc(struct arena *arena, size_t count, size_t item_bytes) {
    size_t bytes;
    if (__builtin_mul_overflow(count, item_bytes, &bytes) || bytes > PTRDIFF_MAX / 2) {
        fail(arena, ARENA_EXHAUSTED);
        return NULL;
    }
    size_t taken_bytes = round_up(max_u64(bytes, 1) + GAP_BYTES, alignof(max_align_t));
    size_t chunk_bytes = min_u64(arena->held_bytes + FIRST_CHUNK_BYTES, CHUNK_BYTES);
    if (taken_bytes > arena->free_bytes && !add_chunk(arena, max_u64(taken_bytes, chunk_bytes)))
        return NULL;
    void *memory = arena->next;
    arena->next += taken_bytes;
    arena->free_bytes -= taken_bytes;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

char *arena_string(struct arena *arena, const char *text, size_t length) {
    char *copy = arena_alloc(arena, length + 1, 1);
    return copy ? memcpy(copy, text, length) : NULL;
}

char *arena_format(struct arena *arena, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = arena_alloc(arena, bytes, 1);
    va_start(arguments, format);
    if (text) vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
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
