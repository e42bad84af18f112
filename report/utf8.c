#include "report/utf8.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

static bool continues_character(unsigned char byte) { return (byte & 0xc0) == 0x80; }

// 0 unless the text begins with a character of UTF-8.
static size_t character_bytes(const unsigned char *text) {
    static const uint32_t LEAST_CODES[] = {[2] = 0x80, 0x800, 0x10000};
    size_t bytes = 1 + (*text >= 0xc0) + (*text >= 0xe0) + (*text >= 0xf0);
    if (bytes == 1) return *text < 0x80;
    uint32_t code = *text & 0xff >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if (!continues_character(text[i])) return 0;
        code = code << 6 | (text[i] & 0x3f);
    }
    return code >= LEAST_CODES[bytes] && code <= 0x10ffff && code - 0xd800 >= 0x800 ? bytes : 0;
}

void utf8_mend(char *text) {
    for (unsigned char *at = (unsigned char *)text; *at; at += character_bytes(at))
        if (!character_bytes(at)) *at = '?';
}

size_t utf8_fitting_bytes(const char *text, size_t most_bytes) {
    size_t bytes = strnlen(text, most_bytes);
    while (bytes && continues_character(text[bytes])) bytes--;
    return bytes;
}

int utf8_character_count(const char *text) {
    int count = 0;
    for (; *text; text++) count += !continues_character(*text);
    return count;
}
