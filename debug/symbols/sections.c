// Assembles the DWARF that nvcc writes as text: `.section NAME { .b8 1, 2  .b64 label+4 ... }`.
#include <ctype.h>
#include <search.h>
#include <stdlib.h>

#include "debug/symbols/builder.h"

const char *const DEBUG_SECTION_NAMES[DEBUG_SECTION_COUNT] = {
    ".debug_info", ".debug_abbrev", ".debug_loc",  ".debug_ranges",
    ".debug_str",  ".debug_line",   ".debug_frame"};

struct assembler_symbol {
    const char *name;
    uint64_t value;
};

static int compare_symbols(const void *a, const void *b) {
    return strcmp(((const struct assembler_symbol *)a)->name,
                  ((const struct assembler_symbol *)b)->name);
}

// A name that is not defined as a label is taken for a variable's.
static struct assembler_symbol *symbol_named(struct builder *b, const char *name) {
    struct assembler_symbol *fresh = ARENA_NEW(&b->scratch, struct assembler_symbol, 1);
    *fresh = (struct assembler_symbol){name, VARIABLE_MARK | (uint64_t)b->variables.count << 32};
    struct assembler_symbol **found = tsearch(fresh, &b->symbols, compare_symbols);
    if (!found) longjmp(b->escape, ARENA_EXHAUSTED);
    if (*found == fresh) *ARENA_APPEND(&b->scratch, b->variables.names, b->variables.count) = name;
    return *found;
}

void define_label(struct builder *b, const char *name, uint64_t address) {
    symbol_named(b, name)->value = address;
}

static const char *skip_blanks(const char *at) {
    for (;;) {
        at += strspn(at, " \t\r\n");
        if (at[0] != '/' || at[1] != '/') return at;
        at = strchrnul(at, '\n');
    }
}

static const char *take_word(struct builder *b, const char **at) {
    const char *start = *at, *end = start;
    while (isalnum((unsigned char)*end) || (*end && strchr("_$%.", *end))) end++;
    *at = skip_blanks(end);
    return arena_string(&b->scratch, start, end - start);
}

static uint64_t take_term(struct builder *b, const char **at) {
    if (isdigit((unsigned char)**at)) {
        char *end;
        uint64_t number = strtoull(*at, &end, 0);
        *at = skip_blanks(end);
        return number;
    }
    const char *name = take_word(b, at);
    return *name && *name != '.' ? symbol_named(b, name)->value : 0; // a section starts at 0
}

static uint64_t take_sum(struct builder *b, const char **at) {
    uint64_t sum = take_term(b, at);
    while (**at == '+' || **at == '-') {
        bool subtracts = **at == '-';
        *at = skip_blanks(*at + 1);
        sum += subtracts ? -take_term(b, at) : take_term(b, at);
    }
    return sum;
}

// It ends at the brace, or at anything that it does not know.
static void assemble(struct builder *b, const char *at, struct bytes *out) {
    for (;;) {
        char *end;
        unsigned long bytes = strncmp(at, ".b", 2) == 0 ? strtoul(at + 2, &end, 10) / 8 : 0;
        if (bytes && bytes <= sizeof(uint64_t)) {
            for (at = end - 1; at == end - 1 || *at == ',';) {
                at = skip_blanks(at + 1);
                put_number(out, take_sum(b, &at), bytes);
            }
            continue;
        }
        const char *label = take_word(b, &at);
        if (*at != ':') return;
        define_label(b, label, out->count);
        at = skip_blanks(at + 1);
    }
}

void assemble_sections(struct builder *b) {
    // A label may be used before it is defined.
    for (unsigned pass = 0; pass < 2; pass++) {
        for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++) b->given[i].count = 0;
        for (const char *at = b->shadow->module->text; (at = strstr(at, ".section"));) {
            at = skip_blanks(at + strlen(".section"));
            const char *name = take_word(b, &at);
            for (unsigned i = 0; i < DEBUG_SECTION_COUNT; i++)
                if (*at == '{' && strcmp(name, DEBUG_SECTION_NAMES[i]) == 0)
                    assemble(b, skip_blanks(at + 1), &b->given[i]);
        }
    }
}
