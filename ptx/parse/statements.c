// Builds the statements of a function's body as the grammar recognises them.
#include <string.h>

#include "base/util.h"
#include "ptx/parse/parser.h"

static struct ptx_source_line *recent_source(struct parser *parser, uint32_t file, uint32_t line) {
    return &parser->recent_sources[(file * 97 + line) % COUNT_OF(parser->recent_sources)];
}

// Code that the compiler made up has line 0. It goes with the line before, so that lines add up.
void source_move(struct parser *parser, uint32_t file, uint32_t line, uint32_t column,
                 const struct ptx_source_line *inlined_at) {
    if (line || inlined_at)
        parser->source = (struct ptx_source_line){file, line, inlined_at, false};
    parser->source.is_prologue = line && !column;
    if (line) *recent_source(parser, file, line) = parser->source;
}

// nvcc names each caller just before its callee, so the place is usually among those of the last.
// Where it returns to a callee, as in an unrolled loop, it does not name the callers again.
const struct ptx_source_line *source_caller(struct parser *parser, uint32_t file, uint32_t line) {
    struct ptx_source_line *caller = TREE_NEW(parser, struct ptx_source_line);
    const struct ptx_source_line *known = &parser->source;
    for (unsigned depth = 0; known && (known->file != file || known->line != line); depth++)
        known = depth < PTX_MAX_NESTING ? known->inlined_at : NULL;
    if (!known) known = recent_source(parser, file, line);
    *caller = known->file == file && known->line == line
                  ? *known
                  : (struct ptx_source_line){file, line, NULL, false};
    return caller;
}

struct ptx_statement *statement_add(struct parser *parser, enum ptx_statement_kind kind,
                                    struct ptx_location at) {
    struct ptx_statement *statement = TREE_NEW(parser, struct ptx_statement);
    statement->kind = kind;
    statement->location = at;
    *parser->next_statement = parser->statement = statement;
    parser->next_statement = &statement->next;
    return statement;
}

// The module's copy has a name that no text can spell.
static void hoist(struct parser *parser, struct ptx_variable *variable) {
    struct ptx_variable *copy = TREE_NEW(parser, struct ptx_variable);
    *copy = *variable;
    copy->name = variable->hoisted_name =
        arena_format(&parser->module->arena, "%s@%u:%u", variable->name, variable->location.line,
                     variable->location.column);
    copy->next = NULL;
    module_variables(parser, (struct variable_list){copy, copy});
}

void statement_variables(struct parser *parser, struct ptx_variable *variables) {
    statement_add(parser, PTX_VARIABLES, variables->location)->variables = variables;
    bool in_device_memory =
        variables->space == PTX_SPACE_GLOBAL || variables->space == PTX_SPACE_CONST;
    // A body that is parsed alone comes too late to add to its module.
    if (!in_device_memory || !parser->next_variable) return;
    for (struct ptx_variable *v = variables; v; v = v->next)
        if (!v->is_range) hoist(parser, v);
}

struct ptx_statement *statement_labelled(struct parser *parser, enum ptx_statement_kind kind,
                                         struct span label, struct ptx_location at) {
    struct ptx_statement *statement = statement_add(parser, kind, at);
    statement->label = parser_string(parser, label);
    return statement;
}

void instruction_begin(struct parser *parser, struct ptx_operand *guard, struct span opcode,
                       struct ptx_location at) {
    const char *dot = memchr(opcode.text, '.', opcode.length);
    size_t name_length = dot ? (size_t)(dot - opcode.text) : opcode.length;
    char *name = arena_alloc(&parser->module->arena, opcode.length + 2, 1);
    char *modifiers = name + name_length + 1;
    memcpy(name, opcode.text, name_length);
    memcpy(modifiers, opcode.text + name_length, opcode.length - name_length);
    statement_add(parser, PTX_INSTRUCTION, at)->instruction = (struct ptx_instruction){
        .opcode = name, .modifiers = modifiers, .guard = guard, .source = parser->source};
    parser->modifier_bytes = 0;
}

static void gather_modifiers(struct parser *parser, struct span text) {
    for (size_t i = 0; i < text.length; i++)
        *ARENA_APPEND(&parser->scratch, parser->modifiers, parser->modifier_bytes) = text.text[i];
}

void instruction_modifier(struct parser *parser, struct span modifier) {
    const char *attached = parser->statement->instruction.modifiers;
    if (!parser->modifier_bytes)
        gather_modifiers(parser, (struct span){attached, strlen(attached)});
    gather_modifiers(parser, modifier);
}

void instruction_end(struct parser *parser, struct ptx_operand *operands) {
    struct ptx_instruction *instruction = &parser->statement->instruction;
    instruction->operands = operands;
    if (parser->modifier_bytes)
        instruction->modifiers =
            parser_string(parser, (struct span){parser->modifiers, parser->modifier_bytes});
}

struct operand_list targets_append_range(struct parser *parser, struct operand_list list,
                                         struct span prefix, struct term count) {
    uint32_t names = constant_u32(parser, count);
    struct ptx_location at = count.operand->location;
    // Each label is also defined in the text, so its size bounds what a sound module can ask for.
    uint64_t least_bytes = (uint64_t)names * (prefix.length + strlen("0:"));
    if (least_bytes > parser->module->target_budget_bytes)
        parser_fail(parser, at, "this range names more labels than the module holds");
    parser->module->target_budget_bytes -= least_bytes;
    for (uint32_t i = 0; i < names; i++) {
        list = operand_append(list, operand_new(parser, PTX_NAME, at).operand);
        list.last->name =
            arena_format(&parser->module->arena, "%.*s%u", (int)prefix.length, prefix.text, i);
    }
    return list;
}
