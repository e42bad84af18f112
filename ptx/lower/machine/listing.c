// Prints a function's machine ops, each beside the PTX that it came from.
#include <stdlib.h>

#include "base/plain_text.h"
#include "ptx/lower/machine/machine.h"

enum { MACHINE_COLUMNS = 52, OP_TEXT_BYTES = 512, MOST_OPERANDS_SHOWN = 8 };

struct lister {
    struct lowering *l;
    FILE *out;
    const struct ptx_statement *unlisted; // the first that may still need a row of its own
    uint32_t *lines, line_count;          // of those that have machine ops, in order
    uint32_t last_line;
};

static void print_constant(const struct lowering *l, FILE *out, value_id id) {
    struct constant constant = constant_of(l, id);
    switch (constant.kind) {
    case CONSTANT_NUMBER: fprintf(out, constant.number < 10 ? "%u" : "%#x", constant.number); break;
    case CONSTANT_PARAMETER: fprintf(out, "c[param+%u]", constant.number); break;
    case CONSTANT_BLOCK_SIZE: fprintf(out, "c[ntid.%c]", "xyz"[constant.number]); break;
    case CONSTANT_GRID_SIZE: fprintf(out, "c[nctaid.%c]", "xyz"[constant.number]); break;
    default: fputs("c[launch]", out);
    }
}

static void print_word(const struct lowering *l, FILE *out, value_id id) {
    const struct value *value = &l->function->values[is_register(id) ? id : 0];
    if (!is_register(id))
        print_constant(l, out, id);
    else if (value->home == HOME_BANK)
        fputs("c[const]", out);
    else
        fprintf(out, "%s%u",
                value->is_predicate ? "P"
                : value->home       ? "UR"
                                    : "R",
                value->machine_register);
}

// The device's addresses differ from run to run, so a number of two words is not shown.
static void print_operand(const struct lowering *l, FILE *out, struct wide operand) {
    bool is_long = operand.high && home_of(l, operand) == HOME_NUMBER &&
                   home_of(l, (struct wide){.low = operand.high}) == HOME_NUMBER;
    if (is_long)
        fputs("c[number]", out);
    else
        print_word(l, out, operand.low);
    if (!is_register(operand.high) || home_of(l, operand) == HOME_BANK) return;
    fputc(':', out);
    print_word(l, out, operand.high);
}

static void print_op(const struct lowering *l, FILE *out, const struct node *node) {
    const struct machine_side *machine = &node->machine;
    const char *separator = " ";
    if (node->guard) fputs("@ ", out);
    fputs(sass_name(machine->opcode), out);
    if (node->op.bytes && node->op.bytes != 4) fprintf(out, ".%u", 8 * node->op.bytes);
    if (node->repeats > 1) fprintf(out, " x%u", node->repeats);
    for (uint32_t i = 0; i < min_u64(machine->out_count, MOST_OPERANDS_SHOWN); i++) {
        if (!machine->outs[i]) continue;
        fputs(separator, out);
        print_word(l, out, machine->outs[i]);
        separator = ":";
    }
    separator = *separator == ':' ? " = " : " ";
    for (uint32_t i = 0; i < min_u64(operand_count(node), MOST_OPERANDS_SHOWN);
         i++, separator = ", ") {
        fputs(separator, out);
        print_operand(l, out, operand_in(machine->ins, i));
    }
    if (operand_count(node) > MOST_OPERANDS_SHOWN) fputs(", ...", out);
    if (is_addressed_access(l, node) && node->op.immediate)
        fprintf(out, " [%+lld]", (long long)node->op.immediate);
    if (node == node->block->last && node->block->successor_count)
        fprintf(out, " -> B%u", node->block->successors[0]->visit);
}

// The text of a line is given once for a run of its ops.
static void print_row(struct lister *lister, const char *op,
                      const struct ptx_statement *statement) {
    uint32_t line = statement->location.line;
    fprintf(lister->out, "    %-*s %6u", MACHINE_COLUMNS, op, line);
    if (line != lister->last_line) {
        int length;
        const char *text = ptx_line_text(statement->location.module, line, &length);
        fputs("  ", lister->out);
        print_plainly(lister->out, text, length);
    }
    fputc('\n', lister->out);
    lister->last_line = line;
}

static int compare_lines(const void *a, const void *b) {
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return COMPARE(left, right);
}

static bool has_machine_op(const struct lister *lister, uint32_t line) {
    return lister->lines &&
           bsearch(&line, lister->lines, lister->line_count, sizeof line, compare_lines);
}

static void print_folded_before(struct lister *lister, uint32_t line) {
    for (const struct ptx_statement *s; (s = lister->unlisted) && s->location.line < line;
         lister->unlisted = s->next)
        if (s->kind == PTX_INSTRUCTION && !has_machine_op(lister, s->location.line))
            print_row(lister, "-", s);
}

static void list_node(struct lister *lister, const struct node *node) {
    char text[OP_TEXT_BYTES] = "";
    FILE *stream = fmemopen(text, sizeof text - 1, "w");
    if (!stream) longjmp(lister->l->escape, ARENA_EXHAUSTED);
    print_op(lister->l, stream, node);
    fclose(stream);
    print_folded_before(lister, node->op.statement->location.line);
    print_row(lister, text, node->op.statement);
}

void list_function(struct lowering *l, FILE *out) {
    const struct function *function = l->function;
    struct lister lister = {.l = l, .out = out, .unlisted = function->symbol->function->body};
    ptx_index_lines(function->symbol->function->location.module);
    uint32_t number = 0;
    for (struct basic_block *block = function->entry; block; block = block->next) {
        if (!block->rank) continue;
        block->visit = number++;
        EACH_NODE (node, block)
            if (node->machine.opcode)
                *ARENA_APPEND(&l->pass, lister.lines, lister.line_count) =
                    node->op.statement->location.line;
    }
    if (lister.lines) qsort(lister.lines, lister.line_count, sizeof *lister.lines, compare_lines);
    if (!in_kernel(l)) fprintf(out, "function %s\n", function->symbol->name);
    for (const struct basic_block *block = function->entry; block; block = block->next) {
        if (!block->rank) continue;
        fprintf(out, "  B%u:\n", block->visit);
        EACH_NODE (node, block)
            if (node->machine.opcode) list_node(&lister, node);
    }
    print_folded_before(&lister, UINT32_MAX);
    end_pass(l);
}
