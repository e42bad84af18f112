#include "base/plain_text.h"

#include <stdbool.h>
#include <string.h>

void print_plainly(FILE *out, const char *text, size_t bytes) {
    bool after_blank = true;
    for (const char *end = text + strnlen(text, bytes); text < end; text++) {
        unsigned char byte = *text;
        bool is_blank = byte == ' ' || byte == '\t';
        if (!is_blank || !after_blank)
            fputc(is_blank ? ' ' : byte < ' ' || byte == 0x7f ? '?' : byte, out);
        after_blank = is_blank;
    }
}
