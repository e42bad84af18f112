// Texts and paths that last as long as an arena, which must have an escape.
#pragma once
#include <stdbool.h>
#include <string.h>

#include "base/arena.h"

// Starts as {0}. A NULL follows the last.
struct words {
    char **items;
    size_t count;
};

static inline bool is_same_text(const char *a, const char *b) { return strcmp(a, b) == 0; }

// With '?' for each byte that is no part of a character.
char *text_in_utf8(struct arena *arena, const char *text);

// `path` as seen from `folder`, which may be NULL for the working directory.
char *path_from(struct arena *arena, const char *folder, const char *path);
// All but the last part: "" if there is no other.
char *folder_of(struct arena *arena, const char *path);

// The list keeps the word itself.
void words_add(struct arena *arena, struct words *words, const char *word);
bool words_have(const struct words *words, const char *word);
// As one would type them to a shell. It is UTF-8, whatever they are.
char *words_quoted(struct arena *arena, const struct words *words);
