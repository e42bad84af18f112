#include "sweep/markup.h"

#include <stdio.h>

#include "report/utf8.h"

const char *markup_of(struct arena *arena, const char *text) {
    char *markup = arena_alloc(arena, strlen(text) + 1, strlen("&#60;")), *end = markup;
    for (; *text; text++)
        if (strchr("<>&\"'", *text))
            end += sprintf(end, "&#%d;", *text);
        else
            *end++ = (unsigned char)*text < ' ' && *text != '\n' && *text != '\t' ? '?' : *text;
    utf8_mend(markup);
    return markup;
}

static bool starts_character(char byte) { return (byte & 0xc0) != 0x80; }

static const char *skip_characters(const char *text, size_t count) {
    for (; *text; text++)
        if (starts_character(*text) && !count--) break;
    return text;
}

const char *shortened(struct arena *arena, const char *text, size_t most_characters) {
    size_t count = utf8_character_count(text), half = (most_characters - 1) / 2;
    if (count <= most_characters) return text;
    return arena_format(arena, "%.*s\u2026%s", (int)(skip_characters(text, half) - text), text,
                        skip_characters(text, count - half));
}
