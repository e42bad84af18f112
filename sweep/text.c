#include "sweep/text.h"

#include <stdio.h>

#include "report/utf8.h"

char *path_from(struct arena *arena, const char *folder, const char *path) {
    if (!folder || !*folder || *path == '/') return arena_format(arena, "%s", path);
    while (strncmp(path, "./", 2) == 0) path += 2;
    return arena_format(arena, "%s%s%s", folder, folder[strlen(folder) - 1] == '/' ? "" : "/",
                        path);
}

char *folder_of(struct arena *arena, const char *path) {
    return arena_string(arena, path, basename(path) - path);
}

void words_add(struct arena *arena, struct words *words, const char *word) {
    if (!words->count) words->items = arena_grow(arena, NULL, 0, sizeof(char *));
    words->items[words->count++] = (char *)word;
    words->items = arena_grow(arena, words->items, words->count, sizeof(char *));
}

bool words_have(const struct words *words, const char *word) {
    for (size_t i = 0; i < words->count; i++)
        if (is_same_text(words->items[i], word)) return true;
    return false;
}

char *text_in_utf8(struct arena *arena, const char *text) {
    char *mended = arena_format(arena, "%s", text);
    utf8_mend(mended);
    return mended;
}

// A quote becomes '\'', and a byte that is not UTF-8 this, which is the longest.
#define QUOTED_BYTE "'$'\\x%02x''"

static char *add_quoted(char *end, const char *word, const char *mended) {
    bool is_quoted = !*word || strpbrk(mended, " \t\r\n'\"\\$`&|;<>()[]{}*?#~!");
    if (is_quoted) *end++ = '\'';
    for (; *word; word++, mended++)
        if (*word != *mended)
            end += sprintf(end, QUOTED_BYTE, (unsigned char)*word);
        else
            end = *word == '\'' ? stpcpy(end, "'\\''") : mempcpy(end, word, 1);
    if (is_quoted) *end++ = '\'';
    return end;
}

char *words_quoted(struct arena *arena, const struct words *words) {
    size_t most_bytes = 1;
    for (size_t i = 0; i < words->count; i++)
        most_bytes += strlen(words->items[i]) * strlen(QUOTED_BYTE) + strlen(" ''");
    char *text = arena_alloc(arena, most_bytes, 1), *end = text;
    for (size_t i = 0; i < words->count; i++) {
        if (i) *end++ = ' ';
        end = add_quoted(end, words->items[i], text_in_utf8(arena, words->items[i]));
    }
    return text;
}
