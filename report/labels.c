#include "report/labels.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/demangle.h"
#include "base/plain_text.h"

static void drop_namespaces(char *name) {
    char *to = name, *word = name;
    for (const char *from = name; *from; from++) {
        if (from[0] == ':' && from[1] == ':' && to > word) {
            to = word;
            from++;
            continue;
        }
        *to++ = *from;
        if (!isalnum((unsigned char)*from) && *from != '_') word = to;
    }
    *to = '\0';
}

// The C++ runtime writes "a<b<int> >", as C++98 had to.
static void join_closing_brackets(char *name) {
    for (char *at = name; (at = strstr(at, "> >"));) memmove(at + 1, at + 2, strlen(at + 2) + 1);
}

struct label kernel_label(const char *symbol) {
    char *demangled = demangle_function(symbol);
    const char *name = symbol;
    if (demangled) {
        join_closing_brackets(demangled);
        if (strlen(demangled) > MAX_LABEL_COLUMNS) drop_namespaces(demangled);
        name = demangled;
    }
    // A long name loses its middle: instances of a template differ at the end.
    enum { TAIL = MAX_LABEL_COLUMNS / 4, HEAD = MAX_LABEL_COLUMNS - TAIL - 3 };
    struct label label;
    if (snprintf(label.text, sizeof label.text, "%s", name) > MAX_LABEL_COLUMNS)
        snprintf(label.text + HEAD, MAX_LABEL_COLUMNS + 1 - HEAD, "...%.*s", TAIL,
                 name + strlen(name) - TAIL);
    free(demangled);
    return label;
}

struct label scaled_text(double value, const char *unit) {
    static const char *const PREFIXES[] = {"n", "u", "m", "", "k", "M", "G", "T", "P"};
    enum { PLAIN = 3 };
    size_t prefix = PLAIN;
    for (; value >= 999.5 && prefix + 1 < COUNT_OF(PREFIXES); prefix++) value /= 1000;
    for (; value > 0 && value < 0.9995 && prefix; prefix--) value *= 1000;
    struct label label = {"-"};
    int decimals = value == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    if (!isnan(value))
        snprintf(label.text, sizeof label.text, "%.*f %s%s", decimals, value, PREFIXES[prefix],
                 unit);
    return label;
}

struct label count_text(uint64_t count) {
    char digits[24];
    struct label label = {""};
    char *end = label.text;
    for (int i = 0, length = snprintf(digits, sizeof digits, "%" PRIu64, count); i < length; i++) {
        if (i && (length - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    return label;
}

const char *occupancy_limit_name(size_t bit) {
    static const char *const names[] = {"threads", "shared memory", "registers", "blocks"};
    return bit < COUNT_OF(names) ? names[bit] : "unknown";
}

struct label limits_text(unsigned limits, bool had_small_grid) {
    struct label label = {""};
    char *end = label.text;
    EACH_BIT (bit, limits & (2 * LIMIT_BLOCKS - 1))
        end = stpcpy(stpcpy(end, end > label.text ? ", " : ""), occupancy_limit_name(bit));
    if (had_small_grid) stpcpy(stpcpy(end, end > label.text ? ", " : ""), "grid size");
    return label;
}

void print_place(FILE *out, struct source_reader *reader, const struct code_place *place) {
    enum { MOST_TEXT_BYTES = 100 };
    const char *text = place->file ? source_line(reader, place->file, place->line) : NULL;
    if (place->file) {
        print_plainly(out, basename(place->file), SIZE_MAX);
        fprintf(out, ":%u: ", place->line);
    } else {
        fprintf(out, place->is_traced ? "PC " : "PTX line %u: ", place->ptx_line);
    }
    size_t bytes = text ? strlen(text) : place->ptx_bytes;
    print_plainly(out, text ? text : place->ptx, min_u64(bytes, MOST_TEXT_BYTES));
    if (bytes > MOST_TEXT_BYTES) fputs("...", out);
}
