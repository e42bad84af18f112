// Works out, once for a kernel, what each of its ops means to the debugger.
#include <ctype.h>
#include <stdlib.h>

#include "debug/debugger.h"
#include "ptx/program.h"

static bool is_in_range(const struct ptx_variable *variable, const char *name, uint32_t *index) {
    size_t stem = strlen(variable->name);
    if (strncmp(variable->name, name, stem) != 0 || !isdigit((unsigned char)name[stem]))
        return false;
    char *end;
    unsigned long number = strtoul(name + stem, &end, 10);
    *index = number;
    return !*end && number < variable->name_count;
}

const struct mapped_name *find_name(const struct function_map *map, const char *name,
                                    uint32_t *index) {
    for (uint32_t i = 0; map && i < map->name_count; i++) {
        const struct ptx_variable *variable = map->names[i].variable;
        *index = 0;
        if (variable->is_range ? is_in_range(variable, name, index) : !strcmp(variable->name, name))
            return &map->names[i];
    }
    return NULL;
}

static void note_cells(struct arena *arena, struct function_notes *function) {
    const struct cell_names *cells = &function->shadow->cells;
    function->cells = ARENA_NEW(arena, struct cell_note, cells->count);
    for (uint32_t cell = 0; cell < cells->count; cell++) {
        uint32_t index;
        const struct mapped_name *name = find_name(function->map, cells->names[cell], &index);
        function->cells[cell] = (struct cell_note){name, function->kept_count};
        for (uint32_t i = 0; name && i < name->word_count; i++)
            *ARENA_APPEND(arena, function->kept, function->kept_count) = (struct kept_word){
                name->words[index * name->word_count + i],
                variable_type(name->variable) == TYPE_pred, name->space == PTX_SPACE_PARAM};
    }
}

static struct function_notes *note_function(struct ptx_kernel *kernel, struct ptx_location place) {
    struct function_notes *function = ARENA_NEW(&kernel->arena, struct function_notes, 1);
    function->module = place.module;
    function->shadow = shadow_function_of(place.module->shadow, place);
    const struct function_map *map = kernel->maps;
    while (map && (map->source->location.module != place.module ||
                   strcmp(map->source->name, function->shadow->source->name) != 0))
        map = map->next;
    function->map = map;
    note_cells(&kernel->arena, function);
    return function;
}

static bool writes(const struct op *op, struct mapped_word word) {
    if (word.first_position > op->position + 1 || word.last_position <= op->position) return false;
    const uint32_t *outs = op->lists ? op->lists->outs : op->out;
    for (uint32_t i = 0; i < (op->lists ? op->lists->out_count : OP_OUTS); i++)
        if (outs[i] == word.place) return true;
    return false;
}

static void note_written(struct arena *arena, struct op_note *note, const struct op *op) {
    for (uint32_t i = 0; i < note->function->kept_count; i++) {
        const struct kept_word *kept = &note->function->kept[i];
        if (note->is_entry ? kept->is_parameter && !kept->word.first_position
                           : !op[-1].edges && writes(op - 1, kept->word))
            *ARENA_APPEND(arena, note->written, note->written_count) = i;
    }
}

static bool has_opcode(const struct op *op, const char *opcode) {
    return op->statement->kind == PTX_INSTRUCTION &&
           !strcmp(op->statement->instruction.opcode, opcode);
}

// A function's header stands for the ops that belong to none of its instructions.
static bool is_of_instruction(const struct op *op) {
    return op->statement->kind == PTX_INSTRUCTION && !has_opcode(op, "");
}

// `blocks` says, by instruction, in which block it last had an op; the first is 1.
static void note_slots(struct arena *arena, struct op_note *notes, const struct op *ops,
                       size_t count) {
    const struct shadow_function *shadow = notes->function->shadow;
    uint32_t *blocks = ARENA_NEW(arena, uint32_t, shadow->instruction_count), block = 1;
    for (size_t i = 0; i < count; block += ops[i++].edges != NULL) {
        notes[i].first_slot = shadow_slot_of(shadow, ops[i].statement->location);
        if (!is_of_instruction(&ops[i])) continue;
        uint32_t *seen = &blocks[(notes[i].first_slot - shadow->first_slot) / SLOT_BYTES];
        // An instruction may have several ops, and an unrolled one may come several times.
        notes[i].slot_count =
            *seen != block || (ops[i].ptx_count && ops[i].statement != ops[i - 1].statement);
        *seen = block;
    }
    for (size_t i = 0; i < count; i++) {
        if (is_of_instruction(&ops[i]) && !notes[i].slot_count) continue;
        for (size_t at = (notes[i].first_slot - shadow->first_slot) / SLOT_BYTES;
             at && !blocks[at - 1]; at--) {
            notes[i].first_slot -= SLOT_BYTES;
            notes[i].slot_count++;
        }
    }
}

static bool is_entry(const struct ptx_kernel *kernel, const struct op *op) {
    for (uint32_t i = 0; i < kernel->function_count; i++)
        if (kernel->functions[i].entry == op) return true;
    return op == kernel->entry;
}

static void note_ops(struct ptx_kernel *kernel, struct kernel_notes *notes) {
    struct function_notes **link = &notes->functions;
    notes->ops = ARENA_NEW(&kernel->arena, struct op_note, kernel->op_count);
    for (uint32_t first = 0, end; first < kernel->op_count; first = end) {
        for (end = first + 1; end < kernel->op_count; end++)
            if (kernel->ops[end - 1].edges && is_entry(kernel, &kernel->ops[end])) break;
        struct function_notes *function = *link =
            note_function(kernel, kernel->ops[first].statement->location);
        link = &function->next;
        for (uint32_t i = first; i < end; i++) {
            const struct op *op = &kernel->ops[i];
            notes->ops[i] = (struct op_note){
                function, .is_entry = i == first, .returns = has_opcode(op, "ret") && op->lists,
                .writes_memory = op->bytes && (has_opcode(op, "st") || has_opcode(op, "atom") ||
                                               has_opcode(op, "red")),
                .is_predicated = op->guarded && !op->statement->instruction.guard};
            note_written(&kernel->arena, &notes->ops[i], op);
        }
        note_slots(&kernel->arena, notes->ops + first, kernel->ops + first, end - first);
    }
}

static bool try_noting(struct ptx_kernel *kernel, jmp_buf *escape) {
    if (setjmp(*escape)) return false;
    struct kernel_notes *notes = ARENA_NEW(&kernel->arena, struct kernel_notes, 1);
    note_ops(kernel, notes);
    prologue_note(&kernel->arena, notes);
    kernel->debugger_notes = notes;
    return true;
}

const struct kernel_notes *notes_of(struct ptx_kernel *kernel, struct error *error) {
    if (kernel->debugger_notes) return kernel->debugger_notes;
    for (const struct op *op = kernel->ops; op < kernel->ops + kernel->op_count; op++)
        if (!modules_load(op->statement->location.module, error)) return NULL;
    jmp_buf escape;
    kernel->arena.escape = &escape;
    if (!try_noting(kernel, &escape)) error_out_of_memory(error);
    kernel->arena.escape = NULL;
    return kernel->debugger_notes;
}
