// Walks a function's parameters and statements, and builds its blocks.
#include "ptx/lower/lower.h"

static void declare_kernel_parameters(struct lowering *l, const struct ptx_function *source) {
    struct parameter *parameters = NULL;
    for (const struct ptx_variable *variable = source->parameters; variable;
         variable = variable->next) {
        const struct binding *binding = declare_in_memory(l, variable, PTX_SPACE_PARAM);
        *ARENA_APPEND(&l->kernel->arena, parameters, l->kernel->needs.parameter_count) =
            (struct parameter){binding->offset_bytes, variable_bytes(variable)};
    }
    l->kernel->needs.parameters = parameters;
}

static void build_statement(struct lowering *l, const struct ptx_statement *statement) {
    l->statement = statement;
    switch (statement->kind) {
    case PTX_INSTRUCTION: build_instruction(l); break;
    case PTX_LABEL: fall_into(l, find_binding(l, statement->label, NULL)->block); break;
    case PTX_VARIABLES:
        for (const struct ptx_variable *v = statement->variables; v; v = v->next)
            declare_variable(l, v);
        break;
    case PTX_SCOPE_OPEN: open_scope(l, statement->next); break;
    case PTX_SCOPE_CLOSE: close_scope(l); break;
    case PTX_NO_UNROLL: l->block->stays_rolled = true; break;
    case PTX_TARGETS:
    case PTX_PROTOTYPE: break;
    }
}

// For the ops that belong to the function and to none of its instructions.
static void leave_instruction(struct lowering *l, const struct ptx_statement *header) {
    l->statement = header;
    l->guard = 0;
    l->counted = true;
}

void build_function(struct lowering *l) {
    struct function *function = l->function;
    const struct ptx_function *source = function->symbol->function;
    struct ptx_statement *header = ARENA_NEW(&l->kernel->arena, struct ptx_statement, 1);
    header->location = source->location;
    header->instruction.opcode = header->instruction.modifiers = "";
    leave_instruction(l, header);
    l->carry = 0;
    l->block = function->entry = new_block(l);
    new_values(l, 1, false); // value 0, which is none

    open_scope(l, NULL);
    if (source->is_kernel)
        declare_kernel_parameters(l, source);
    else
        frame_enter(l, source);
    open_scope(l, source->body);
    for (const struct ptx_statement *s = source->body; s; s = s->next) build_statement(l, s);
    leave_instruction(l, header);
    build_return(l, NULL);
    function->bindings = l->bindings;
    while (l->depth) close_scope(l);
}
