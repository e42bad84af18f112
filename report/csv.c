#include "report/csv.h"

#include <stdbool.h>
#include <string.h>

void csv_print_text(FILE *out, const char *text) {
    const char *first = text + strspn(text, " \t\r\n");
    bool is_formula = (*first && strchr("=+-@", *first)) || *text == '\t' || *text == '\r';
    bool is_quoted = strpbrk(text, ",;\"\r\n\t");
    if (is_quoted) fputc('"', out);
    if (is_formula) fputc('\'', out);
    for (; *text; text++) {
        if (*text == '"') fputc('"', out);
        fputc(*text, out);
    }
    if (is_quoted) fputc('"', out);
}

void csv_print_next_text(FILE *out, const char *text) {
    fputc(',', out);
    csv_print_text(out, text);
}
