// The way into and out of a parse.
#include <fenv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/files.h"
#include "base/util.h"
#include "ptx/parse/parser.h"

enum {
    PARSE_FAILED = ARENA_EXHAUSTED + 1,
    MAX_TEXT_BYTES = 1 << 30, // flex counts in int
    MAX_TREE_GIB = 4,
    MAX_QUOTED_BYTES = 60,
    SPARE_TARGET_BYTES = 1 << 20,
};

void parser_fail(struct parser *parser, struct ptx_location location, const char *format, ...) {
    char message[400];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    ptx_error_at(parser->module, location, parser->error, ERROR_BAD_PTX, message);
    longjmp(parser->escape, PARSE_FAILED);
}

int span_quoted_length(struct span span) { return (int)min_u64(span.length, MAX_QUOTED_BYTES); }

bool span_is(struct span span, const char *text) {
    return span.length == strlen(text) && memcmp(span.text, text, span.length) == 0;
}

const char *parser_string(struct parser *parser, struct span span) {
    return arena_string(&parser->module->arena, span.text, span.length);
}

static struct span without_byte_order_mark(struct span text) {
    size_t mark_bytes = strlen(BYTE_ORDER_MARK);
    if (text.length < mark_bytes || memcmp(text.text, BYTE_ORDER_MARK, mark_bytes) != 0)
        return text;
    return (struct span){text.text + mark_bytes, text.length - mark_bytes};
}

static void prepare_scanner(struct parser *parser, struct span text, struct ptx_location start) {
    parser->line_offset = 1 - (ptrdiff_t)start.column;
    parser->line = start.line;
    parser->text = text.text;
    parser->text_bytes = text.length;
    parser->buffer =
        memcpy(arena_alloc(&parser->scratch, text.length + 2, 1), text.text, text.length);
}

static void prepare_module(struct parser *parser, struct span text, const char *origin) {
    struct ptx_module *module = parser->module;
    module->origin = arena_string(&module->arena, origin, strlen(origin));
    module->text = parser_string(parser, text);
    module->address_bits = 32;
    module->target_budget_bytes = text.length + SPARE_TARGET_BYTES;
    module->arena.limit_bytes = (size_t)MAX_TREE_GIB << 30;
    parser->next_variable = &module->variables;
    parser->next_function = &module->functions;
    parser->next_file = &module->files;
    prepare_scanner(parser, (struct span){module->text, text.length},
                    (struct ptx_location){1, 1, module});
}

static void prepare_body(struct parser *parser, struct span text) {
    parser->starts_at_body = true;
    parser->next_statement = &parser->function->body;
    prepare_scanner(parser, text, parser->function->skipped.location);
}

// `origin` is NULL for a body that was skipped.
static bool parse_text(struct parser *parser, struct span text, const char *origin) {
    switch (setjmp(parser->escape)) {
    case 0: break;
    case ARENA_EXHAUSTED: return error_out_of_memory(parser->error);
    case ARENA_OVER_LIMIT:
        return error_set(parser->error, ERROR_UNSUPPORTED,
                         "%s: its syntax tree is over the limit of %d GiB; split the module",
                         parser->module->origin, MAX_TREE_GIB);
    default: return false;
    }
    parser->module->arena.escape = parser->scratch.escape = &parser->escape;
    if (origin)
        prepare_module(parser, text, origin);
    else
        prepare_body(parser, text);
    parser_run(parser);
    return true;
}

// Constants must not depend on the host's rounding mode, nor raise its exception flags.
static bool parse_in_default_environment(struct parser *parser, struct span text,
                                         const char *origin) {
    fenv_t host_environment;
    fegetenv(&host_environment);
    fesetenv(FE_DFL_ENV);
    bool parsed = parse_text(parser, text, origin);
    fesetenv(&host_environment);
    parser->module->arena.escape = NULL;
    arena_free(&parser->scratch);
    return parsed;
}

static struct ptx_module *parse_module(const char *text, size_t text_bytes, const char *origin,
                                       bool skips_bodies, struct error *error) {
    struct span whole = without_byte_order_mark((struct span){text, strnlen(text, text_bytes)});
    if (whole.length > MAX_TEXT_BYTES) {
        error_set(error, ERROR_UNSUPPORTED,
                  "%s: the PTX is over the limit of 1 GiB; split the module", origin);
        return NULL;
    }
    struct parser parser = {
        .module = calloc(1, sizeof *parser.module), .error = error, .skips_bodies = skips_bodies};
    bool parsed = parser.module ? parse_in_default_environment(&parser, whole, origin)
                                : error_out_of_memory(error);
    if (parsed) return parser.module;
    ptx_module_free(parser.module);
    return NULL;
}

struct ptx_module *ptx_parse(const char *text, size_t text_bytes, const char *origin,
                             struct error *error) {
    return parse_module(text, text_bytes, origin, false, error);
}

struct ptx_module *ptx_parse_outline(const char *text, size_t text_bytes, const char *origin,
                                     struct error *error) {
    return parse_module(text, text_bytes, origin, true, error);
}

bool ptx_parse_body(struct ptx_function *function, struct error *error) {
    struct span text = {function->skipped.text, function->skipped.bytes};
    if (!text.text) return true;
    struct parser parser = {
        .module = function->location.module, .error = error, .function = function};
    if (!parse_in_default_environment(&parser, text, NULL)) {
        function->body = NULL;
        return false;
    }
    function->skipped.text = NULL;
    return true;
}

void ptx_module_free(struct ptx_module *module) {
    if (!module) return;
    arena_free(&module->arena);
    free(module);
}
