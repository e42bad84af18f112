#include "base/plain_text.h"

#include <stdbool.h>
#include <string.h>

static bool is_control(unsigned char byte) { return byte < ' ' || byte == 0x7f; }

void print_plainly(FILE *out, const char *text, size_t bytes) {
    bool after_blank = true;
    for (const char *end = text + strnlen(text, bytes); text < end; text++) {
        unsigned char byte = *text;
        bool is_blank = byte == ' ' || byte == '\t';
        if (!is_blank || !after_blank) fputc(is_blank ? ' ' : is_control(byte) ? '?' : byte, out);
        after_blank = is_blank;
    }
}

void make_plain(char *text) {
    for (; text && *text; text++)
        if (is_control(*text)) *text = '?';
}
