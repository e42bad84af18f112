// The PTX parser: the tree that each form gives, and the message that each mistake gives.
#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/util.h"
#include "ptx/parse/syntax.h"
#include "test/unit/unit.h"

#define HEADER ".version 8.4\n.target sm_80\n"
#define BODY(statements) HEADER ".entry k() {\n" statements "\n}"

static struct ptx_module *parse(const char *text) {
    struct error error = {0};
    struct ptx_module *module = ptx_parse(text, strlen(text), "t.ptx", &error);
    ck_assert_msg(module, "%s", error_message(&error));
    return module;
}

static struct error refuse(const char *text) {
    struct error error = {0};
    ck_assert_ptr_null(ptx_parse(text, strlen(text), "t.ptx", &error));
    ck_assert_int_eq(error.kind, ERROR_BAD_PTX);
    return error;
}

static void print_operands(FILE *out, const struct ptx_operand *operand) {
    static const char *const brackets[] = {[PTX_ADDRESS] = "[]",
                                           [PTX_VECTOR] = "{}",
                                           [PTX_LIST] = "()",
                                           [PTX_PAIR] = "<>",
                                           [PTX_BYTE_MASK] = "()"};
    for (; operand; operand = operand->next) {
        if (operand->inverted) fputs("not:", out);
        if (operand->minus) fputs("minus:", out);
        if (operand->generic) fputs("generic:", out);
        if (operand->name) fputs(operand->name, out);
        if (operand->selector) fprintf(out, "/%s", operand->selector);
        if (operand->name && (operand->value || operand->indexed))
            fprintf(out, "%c%" PRId64, operand->indexed ? '#' : '@', (int64_t)operand->value);
        if (operand->name && operand->items) fprintf(out, "+%s", operand->items->name);
        if (operand->kind == PTX_INTEGER) fprintf(out, "%" PRId64, (int64_t)operand->value);
        if (operand->kind == PTX_FLOAT32) fprintf(out, "f%08" PRIx64, operand->value);
        if (operand->kind == PTX_FLOAT64) fprintf(out, "d%016" PRIx64, operand->value);
        if (operand->kind == PTX_BYTE_MASK) fprintf(out, "%" PRIx64, operand->value);
        if (operand->kind == PTX_SINK) fputs("sink", out);
        if (brackets[operand->kind]) {
            fputc(brackets[operand->kind][0], out);
            print_operands(out, operand->items);
            fputc(brackets[operand->kind][1], out);
        }
        if (operand->next) fputc(' ', out);
    }
}

static void assert_operands(const struct ptx_operand *operands, const char *expected) {
    char text[300] = "";
    FILE *out = fmemopen(text, sizeof text, "w");
    print_operands(out, operands);
    fclose(out);
    ck_assert_str_eq(text, expected);
}

static const struct {
    const char *text, *opcode, *modifiers, *operands;
} INSTRUCTIONS[] = {
    {BODY("ret;"), "ret", "", ""},
    {BODY("mov.u32 %r1,%tid.x;"), "mov", ".u32", "%r1 %tid/x"},
    {BODY("ld.global.L1::no_allocate.v2.f32 {a,_}, [%r1+-16384];"), "ld",
     ".global.L1::no_allocate.v2.f32", "{a sink} [%r1@-16384]"},
    {BODY("ld.weak .global/**/.v2\n.u8 v, [a-4*2].unified;"), "ld", ".weak.global.v2.u8",
     "v [a@-8]"},
    {BODY("st.u8 [0X10], 0b101U;"), "st", ".u8", "[16] 5"},
    {BODY("setp.lt.and.s32 p|_, -1, 017, !q;"), "setp", ".lt.and.s32", "<p sink> -1 15 not:q"},
    {BODY("tex.2d.v4.f32.f32 {a,b,c,d}|p, [t, s, {x,y}];"), "tex", ".2d.v4.f32.f32",
     "<{a b c d} p> [t s {x y}]"},
    {BODY("vmad.s32.s32.u32 r0, -r1.h0, r2.b3210, -r3;"), "vmad", ".s32.s32.u32",
     "r0 minus:r1/h0 r2/b3210 minus:r3"},
    {BODY("call.uni (r),\n$f$1,\n(\na,\n2\n);"), "call", ".uni", "(r) $f$1 (a 2)"},
    {BODY("call %rd1, (7), proto;"), "call", "", "%rd1 (7) proto"},
    {BODY("call f, ();"), "call", "", "f ()"},
    {BODY("add.s32 a, (7), (1+2)*3;"), "add", ".s32", "a 7 9"},
    {BODY("mov.u32 a[0], b[3-1], c[i-1], d+4;"), "mov", ".u32", "a#0 b#2 c#-1+i d@4"},
    {BODY("fma.f32 0F3f800000, -0f7FC00001, 0d3FF0000000000001, 1e1, .5, 2.;"), "fma", ".f32",
     "f3f800000 fffc00001 d3ff0000000000001 d4024000000000000 d3fe0000000000000 d4000000000000000"},
};

START_TEST(instructions) {
    struct ptx_module *module = parse(INSTRUCTIONS[_i].text);
    const struct ptx_instruction *instruction = &module->functions->body->instruction;
    ck_assert_str_eq(instruction->opcode, INSTRUCTIONS[_i].opcode);
    ck_assert_str_eq(instruction->modifiers, INSTRUCTIONS[_i].modifiers);
    assert_operands(instruction->operands, INSTRUCTIONS[_i].operands);
    ptx_module_free(module);
}
END_TEST

// Manual, sections 4.5.5 and 5.4.4.
static const char *const INITIALIZERS[][2] = {
    {"1 + 2 * 3 - 8 / 4 << 1", "10"},
    {"1 | 2 ^ 3 & 6 == 6", "3"},
    {"{-7 / 2, -7 / 2U, -7 % 4, 7 % -4}", "{-3 9223372036854775804 1 7}"},
    {"{-8 >> 1, -8U >> 60, ~0 >> 63, (.s64)~0 >> 63, (.u64)-1 >> 63}", "{-4 15 1 -1 1}"},
    {"{1 << 64, -1 >> 64, 1 << -1, -8 >> 1U}", "{0 -1 0 -4}"},
    {"{-1 < 0, -1 < 0U, 0xffffffffffffffff > 0, 1 <= 1, 1 >= 2, 1 != 2}", "{1 0 1 1 0 1}"},
    {"{!0, !5, 2 && 0, 0 || 3, -!0U < 0, WARP_SZ}", "{1 0 0 1 1 32}"},
    {"{0 ? 1 : 0 ? 2 : 3, (1 ? -1 : 0U) < 0}", "{3 0}"},
    {"(-9223372036854775807 - 1) / -1", "-9223372036854775808"},
    {"{1.5 * 2.0 - 1.0 / 4.0, 1.0 < 2.0, 0 ? 1.0 : -0.0}",
     "{d4006000000000000 1 d8000000000000000}"},
    {"{{1, 2}, {3}, {}}", "{{1 2} {3} {}}"},
    {"{f, generic(a) + 4, a + 8}", "{f generic:a@4 a@8}"},
    {"{0xFF(a), 0xFF00(generic(a) + 4), 0xff(1000 + 546)}", "{ff(a) ff00(generic:a@4) ff(1546)}"},
};

START_TEST(initializers) {
    char text[300];
    snprintf(text, sizeof text, HEADER ".global .u64 x[] = %s;", INITIALIZERS[_i][0]);
    struct ptx_module *module = parse(text);
    assert_operands(module->variables->initializer, INITIALIZERS[_i][1]);
    ptx_module_free(module);
}
END_TEST

START_TEST(host_rounding_is_ignored_and_kept) {
    fesetround(FE_DOWNWARD);
    feclearexcept(FE_ALL_EXCEPT);
    struct ptx_module *module = parse(HEADER ".const .f64 x[] = {0.1, 1.0 / 10.0};");
    ck_assert_int_eq(fetestexcept(FE_ALL_EXCEPT), 0);
    ck_assert_int_eq(fegetround(), FE_DOWNWARD);
    fesetround(FE_TONEAREST);
    assert_operands(module->variables->initializer, "{d3fb999999999999a d3fb999999999999a}");
    ptx_module_free(module);
}
END_TEST

static const char EVERY_DIRECTIVE[] =
    "\xef\xbb\xbf// a comment\r\n"
    ".version /* in\n between */ 8.7\r\n"
    ".target sm_90a, texmode_independent, debug\n"
    ".address_size 64\n"
    "# 1 \"from_cpp.ptx\"\n"
    ".pragma \"nounroll\", \"used_bytes_mask 15\";\n"
    ".visible .global .attribute(.managed, .unified(1, 2)) .align 16 .v4 .f32 a[][2*3], b;\n"
    ".extern .shared .align 4 .b8 dynamic[];\n"
    ".common .global .samplerref s = { filter_mode = nearest, width = 4 };\n"
    ".const[2] .b32 banked;\n"
    ".weak .func .attribute(.unified(1, 2)) (.reg .b32 r) f(.param .align 8 .b8 x[16])\n"
    "  .noreturn .abi_preserve 8 .abi_preserve_control 2;\n"
    ".alias g, f;\n"
    ".visible .entry k(.param .u64 .ptr.global.align 16 p, .param .u64 .ptr .align 1 q)\n"
    "  .maxntid 16, 8 .reqntid 32 .minnctapersm 2 .maxnctapersm 4 .maxnreg 40 .pragma \"x\";\n"
    "  .reqnctapercluster 2, 1, 1 .explicitcluster .maxclusterrank 8 .blocksareclusters {\n"
    "  .reg .b32 %r<5>, %q<0>;\n"
    "  .loc 1 20 3\n"
    "  .loc 2 9 3, function_name .debug_str+16, inlined_at 1 20 3\n"
    "top: {.reg.pred p; @!p bra top;}\n"
    "  list: .branchtargets top, N<3>;\n"
    "  proto : .callprototype (.param .b64 _) _ (.param .b8 _[12]) .noreturn;\n"
    "}\n"
    ".file 1 \"d\\303\\251j\\\\a.cu\", 1339013327, 64118\n"
    ".file 2 \"/src\" \"b.cu\"\n"
    "@@DWARF .byte 0x2b, 0x00\n"
    ".section .debug_str { L: .b8 125 // }\n .b32 .debug_loc+4 /* } */ }\n";

START_TEST(module_directives) {
    struct ptx_module *module = parse(EVERY_DIRECTIVE);
    ck_assert(module->target == 90 && module->debug && module->address_bits == 64);
    ck_assert_str_eq(module->files->path, "d\303\251j\\a.cu");
    ck_assert_uint_eq(module->files->next->number, 2);
    ck_assert_str_eq(module->files->next->path, "/src/b.cu");
    ptx_module_free(module);
    module = parse(HEADER);
    ck_assert(module->address_bits == 32 && !module->debug && !module->functions);
    ptx_module_free(module);
}
END_TEST

START_TEST(variables) {
    struct ptx_module *module = parse(EVERY_DIRECTIVE);
    const struct ptx_variable *a = module->variables, *b = a->next, *dynamic = b->next;
    ck_assert(a->space == PTX_SPACE_GLOBAL && a->linkage == PTX_VISIBLE && a->managed);
    ck_assert(a->dimension_count == 2 && a->dimensions[0] == 0 && a->dimensions[1] == 6);
    ck_assert(b->vector == 4 && b->alignment == 16 && b->managed && b->dimension_count == 0);
    ck_assert_str_eq(b->name, "b");
    ck_assert_str_eq(b->type, "f32");
    ck_assert(dynamic->linkage == PTX_EXTERN && dynamic->vector == 1 && !dynamic->managed);
    assert_operands(dynamic->next->initializer, "{<filter_mode nearest> <width 4>}");
    ck_assert_int_eq(dynamic->next->next->space, PTX_SPACE_CONST);
    ptx_module_free(module);
}
END_TEST

START_TEST(functions) {
    struct ptx_module *module = parse(EVERY_DIRECTIVE);
    const struct ptx_function *f = module->functions, *alias = f->next, *k = alias->next;
    ck_assert(f->linkage == PTX_WEAK && !f->is_kernel && !f->has_body && !f->needs_cluster);
    ck_assert(f->results->space == PTX_SPACE_REG && f->parameters->alignment == 8);
    ck_assert_str_eq(alias->name, "g");
    ck_assert_str_eq(alias->alias_of, "f");
    ck_assert(k->is_kernel && k->has_body && k->needs_cluster && k->max_registers == 40);
    ck_assert(k->max_threads[0] == 16 && k->max_threads[1] == 8 && k->max_threads[2] == 1);
    ck_assert(k->required_threads[0] == 32 && k->required_threads[1] == 1);
    ck_assert(k->parameters->space == PTX_SPACE_PARAM && k->parameters->alignment == 0);
    ck_assert_str_eq(k->parameters->next->name, "q");
    ptx_module_free(module);
}
END_TEST

START_TEST(statements) {
    static const enum ptx_statement_kind kinds[] = {PTX_VARIABLES, PTX_LABEL,       PTX_SCOPE_OPEN,
                                                    PTX_VARIABLES, PTX_INSTRUCTION, PTX_SCOPE_CLOSE,
                                                    PTX_TARGETS,   PTX_PROTOTYPE};
    struct ptx_module *module = parse(EVERY_DIRECTIVE);
    const struct ptx_statement *all[COUNT_OF(kinds)], *next = module->functions->next->next->body;
    for (size_t i = 0; i < COUNT_OF(kinds); i++, next = next->next) {
        ck_assert_int_eq(next->kind, kinds[i]);
        all[i] = next;
    }
    ck_assert_ptr_null(next);
    const struct ptx_variable *range = all[0]->variables;
    ck_assert(range->name_count == 5 && range->next->is_range && range->next->name_count == 0);
    ck_assert_str_eq(all[1]->label, "top");
    assert_operands(all[4]->instruction.guard, "not:p");
    ck_assert(all[4]->instruction.source.file == 2 && all[4]->instruction.source.line == 9);
    ck_assert(all[4]->location.line == 21 && all[4]->location.column == 24);
    assert_operands(all[6]->targets, "top N0 N1 N2");
    ck_assert_str_eq(all[7]->label, "proto");
    ptx_module_free(module);
}
END_TEST

static const char *const MISTAKES[][2] = {
    {"", "1:1: expected .version, but the text ends"},
    {".version eight", "1:10: expected a version"},
    {".version 8.0\n.entry k;", "2:1: expected .target"},
    {".version 8.0\n.target debug", "2:1: .target names no architecture"},
    {".version 8.0\n.target sm_80x", "2:9: unknown target 'sm_80x'"},
    {HEADER ".address_size 48", "3:15: the address size is 32 or 64"},
    {HEADER "#include <a>", "3:1: preprocessor"},
    {HEADER ".bogus 1", "3:1: expected a directive, found '.bogus'"},
    {HEADER " /* open\n\n", "3:2: this comment has no closing"},
    {HEADER ".section .a {\n", "3:1: this section has no closing"},
    {HEADER ".file 1 \"a\n\"", "3:9: this string has no closing"},
    {HEADER "\xe2\x80\x9c", "3:1: stray byte 0xe2"},
    {HEADER ".global .align 3 .b8 a;", "3:16: an alignment is a power of two"},
    {HEADER ".global .align 4 a;", "3:18: 'a' has no type"},
    {HEADER ".global .b8 .b16 a;", "3:13: a declaration has one type"},
    {HEADER ".global .b8 a[-1];", "3:15: this number cannot be negative"},
    {HEADER ".global .b8 a = [b];", "3:17: expected a constant or an address"},
    {HEADER ".global .b8 a = {b = 1};", "3:18: expected a constant or an address"},
    {HEADER ".global .b8 a = 0xF0(b);", "3:17: a mask selects one byte"},
    {HEADER ".entry k(.global .b8 a);", "3:10: a parameter is in .param or .reg"},
    {HEADER ".entry k() { ret;", "3:18: expected a statement or '}', but the text ends"},
    {BODY(".bogus a;"), "4:1: expected a statement or '}', found '.bogus'"},
    {BODY("mov a, b\nret;"), "5:1: expected ';', found 'ret'"},
    {BODY("mov a, ;"), "4:8: expected an operand, found ';'"},
    {BODY("mov a, 09;"), "4:8: malformed number"},
    {BODY("mov a, 0f3F80;"), "4:8: malformed number"},
    {BODY("mov a, 18446744073709551616;"), "4:8: this integer does not fit"},
    {BODY("mov a, 1/0;"), "4:10: division by zero"},
    {BODY("mov a, 1+1.0;"), "4:10: an expression cannot mix"},
    {BODY("mov a, 0f3F800000*2.0;"), "4:8: a 0f constant cannot"},
    {BODY("mov a, 1.0 << 1.0;"), "4:8: expected an integer constant"},
    {BODY("mov a, generic(b);"), "4:16: only an initialiser"},
    {BODY("mov {{a}}, b;"), "4:6: expected a name or a constant"},
    {BODY("ld a, [b+c];"), "4:10: expected a constant offset"},
    {BODY("ld a, [1.0];"), "4:8: expected a name or an integer address"},
    {BODY(".reg .b32 r<4294967296>;"), "4:13: this number does not fit in 32 bits"},
    {BODY("t: .branchtargets L<4000000000>;"), "4:21: this range names more labels"},
};

START_TEST(mistakes) {
    struct error error = refuse(MISTAKES[_i][0]);
    const char *expected = MISTAKES[_i][1], *message = error_message(&error);
    ck_assert_msg(strncmp(message + strlen("t.ptx:"), expected, strlen(expected)) == 0,
                  "wanted \"%s\", got:\n%s", expected, message);
    error_clear(&error);
}
END_TEST

START_TEST(caret_follows_tabs) {
    struct error error = refuse(BODY("\tmov.u32\ta, `b;\r"));
    ck_assert_str_eq(error.message, "t.ptx:4:13: stray '`'\n"
                                    " mov.u32 a, `b;\n"
                                    "            ^");
    error_clear(&error);
}
END_TEST

// `before`, then `count` copies of `open`, `middle`, as many of `close`, and `after`.
static char *repeated(const char *before, const char *open, const char *middle, const char *close,
                      const char *after, int count) {
    char *text;
    size_t bytes;
    FILE *out = open_memstream(&text, &bytes);
    fputs(before, out);
    for (int i = 0; i < count; i++) fputs(open, out);
    fputs(middle, out);
    for (int i = 0; i < count; i++) fputs(close, out);
    fputs(after, out);
    fclose(out);
    return text;
}

START_TEST(long_line_is_cut_around_the_caret) {
    char *text = repeated(HEADER ".global .b8 a[] = {", "1, ", "`", ", 2", "};", 5000);
    struct error error = refuse(text);
    const char *line = strchr(error.message, '\n') + 1, *caret = strchr(line, '\n') + 1;
    ck_assert_uint_lt(strlen(error.message), 300);
    ck_assert_int_eq(line[strlen(caret) - 1], '`');
    error_clear(&error);
    free(text);
}
END_TEST

START_TEST(nesting_has_a_limit) {
    char *deepest = repeated(HEADER ".global .b8 a = ", "{1, ", "3", "}", ";", PTX_MAX_NESTING);
    ptx_module_free(parse(deepest));
    free(deepest);
    deepest = repeated(HEADER ".entry k()", "{ret;", "", "}", "", PTX_MAX_NESTING);
    ptx_module_free(parse(deepest));
    free(deepest);

    char *too_deep[] = {
        repeated(HEADER ".entry k()", "{", "", "}", "", PTX_MAX_NESTING + 1),
        repeated(HEADER ".global .b8 a = ", "(", "1", ")", ";", 100000),
        repeated(HEADER ".global .b8 a = ", "-", "1", "", ";", 100000),
        repeated(HEADER ".global .b8 a = ", "1?2:", "1", "", ";", 100000),
    };
    for (size_t i = 0; i < COUNT_OF(too_deep); i++) {
        struct error error = refuse(too_deep[i]);
        ck_assert_ptr_nonnull(strstr(error.message, " nest "));
        error_clear(&error);
        free(too_deep[i]);
    }
}
END_TEST

START_TEST(long_names_and_runs_of_modifiers_are_kept_whole) {
    enum { COUNT = 100000 };
    char *text = repeated(HEADER ".entry k() { op", " .m", " ", "nn", "; }", COUNT);
    struct ptx_module *module = parse(text);
    ck_assert_uint_eq(strlen(module->functions->body->instruction.modifiers), (size_t)2 * COUNT);
    ck_assert_uint_eq(strlen(module->functions->body->instruction.operands->name),
                      (size_t)2 * COUNT);
    ptx_module_free(module);
    free(text);
}
END_TEST

START_TEST(line_text) {
    struct ptx_module *module = parse(BODY("\t ret; \r"));
    if (_i) ptx_index_lines(module);
    int length;
    const char *text = ptx_line_text(module, 4, &length);
    ck_assert(length == 4 && memcmp(text, "ret;", 4) == 0);
    ptx_line_text(module, 0, &length);
    ck_assert_int_eq(length, 0);
    ptx_line_text(module, 99, &length);
    ck_assert_int_eq(length, 0);
    ptx_module_free(module);
}
END_TEST

// The copy has no NUL, so that a sanitizer sees a read past its end.
static bool parses_or_explains(const char *text, size_t bytes) {
    char *copy = memcpy(malloc(max_u64(bytes, 1)), text, bytes);
    struct error error = {0};
    struct ptx_module *module = ptx_parse(copy, bytes, "t.ptx", &error);
    bool parsed = module != NULL;
    if (!parsed && (error.kind != ERROR_BAD_PTX || !strchr(error.message, '^')))
        ck_abort_msg("%s", error_message(&error));
    ptx_module_free(module);
    error_clear(&error);
    free(copy);
    return parsed;
}

START_TEST(every_truncation_ends_cleanly) {
    size_t body = (size_t)(strstr(EVERY_DIRECTIVE, ".visible .entry") - EVERY_DIRECTIVE);
    size_t after = (size_t)(strstr(EVERY_DIRECTIVE, "\n.file 1") - EVERY_DIRECTIVE);
    for (size_t bytes = 0; bytes <= sizeof EVERY_DIRECTIVE; bytes++) {
        bool parsed = parses_or_explains(EVERY_DIRECTIVE, bytes);
        if (bytes > body && bytes <= after) ck_assert_int_eq(parsed, bytes == after);
    }
}
END_TEST

START_TEST(every_damaged_byte_ends_cleanly) {
    static const char replacements[] = "\"{}([,;.|-0_\\\n\xff";
    for (size_t i = 0; i < COUNT_OF(INSTRUCTIONS); i++) {
        char *text = strdup(INSTRUCTIONS[i].text);
        for (size_t at = strlen(HEADER); text[at]; at++) {
            for (const char *byte = replacements; *byte; byte++) {
                text[at] = *byte;
                parses_or_explains(text, strlen(text));
            }
            text[at] = INSTRUCTIONS[i].text[at];
        }
        free(text);
    }
}
END_TEST

void add_tests(TCase *tests) {
    tcase_add_loop_test(tests, instructions, 0, COUNT_OF(INSTRUCTIONS));
    tcase_add_loop_test(tests, initializers, 0, COUNT_OF(INITIALIZERS));
    tcase_add_test(tests, host_rounding_is_ignored_and_kept);
    tcase_add_test(tests, module_directives);
    tcase_add_test(tests, variables);
    tcase_add_test(tests, functions);
    tcase_add_test(tests, statements);
    tcase_add_loop_test(tests, mistakes, 0, COUNT_OF(MISTAKES));
    tcase_add_test(tests, caret_follows_tabs);
    tcase_add_test(tests, long_line_is_cut_around_the_caret);
    tcase_add_test(tests, nesting_has_a_limit);
    tcase_add_test(tests, long_names_and_runs_of_modifiers_are_kept_whole);
    tcase_add_loop_test(tests, line_text, 0, 2);
    tcase_add_test(tests, every_truncation_ends_cleanly);
    tcase_add_test(tests, every_damaged_byte_ends_cleanly);
}
