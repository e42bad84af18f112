// Fills the cells through which gdb finds source variables.
#include "debug/stage.h"
#include "ptx/program.h"

// gdb may read this much of a variable whose register is narrower.
enum { LEAST_SHOWN_WORDS = 4 };

static struct arena arena;
static uint64_t modules_launch_number; // that the modules' own cells were filled for

static struct shown_value {
    struct thread thread;
    struct activation call;
    uint32_t first_kept, count;
    uint32_t *words, *originals;
    struct shown_value *next;
} * shown_values;

static uint64_t symbol_cell(const struct launch *launch, const struct ptx_module *module,
                            const char *name) {
    const struct ptx_program *program = launch->caller.request.kernel->attributes.module->program;
    const struct ptx_kernel *kernel = launch->grid->launch.kernel;
    const struct symbol *symbol = program_symbol(program, module, name);
    if (!symbol || !symbol->variable) return 0;
    if (symbol->variable->space != PTX_SPACE_SHARED)
        return symbol_in_device_memory(symbol) ? symbol_address(program, symbol) : 0;
    if (symbol->variable->linkage == PTX_EXTERN)
        return WINDOW_ADDRESS(WINDOW_SHARED) + kernel->dynamic_shared_offset_bytes;
    for (uint32_t i = 0; i < kernel->placed_count; i++)
        if (kernel->placed[i].variable == symbol->variable)
            return WINDOW_ADDRESS(WINDOW_SHARED) + kernel->placed[i].offset_bytes;
    return 0;
}

// A shared variable may be declared in another function than the one that DWARF puts it in.
static uint64_t outer_cell(const struct launch *launch, const struct ptx_module *module,
                           const char *name) {
    for (const struct function_map *map = launch->grid->launch.kernel->maps; map; map = map->next) {
        const struct mapped_name *found = find_name(map, name, &(uint32_t){0});
        if (!found || map->source->location.module != module) continue;
        if (found->space == PTX_SPACE_SHARED)
            return WINDOW_ADDRESS(WINDOW_SHARED) + found->offset_bytes;
        if (found->variable->hoisted_name)
            return symbol_cell(launch, module, found->variable->hoisted_name);
    }
    return symbol_cell(launch, module, name);
}

static void fill_modules(const struct debugged *launch) {
    const struct ptx_module *filled = NULL;
    for (const struct function_notes *each = launch->notes->functions; each; each = each->next) {
        if (each->module == filled) continue;
        filled = each->module;
        const struct shadow *shadow = filled->shadow;
        for (uint32_t i = 0; i < shadow->cells.count; i++)
            ((uint64_t *)shadow->cells_start)[i] =
                outer_cell(launch->launch, filled, shadow->cells.names[i]);
    }
    modules_launch_number = launch->launch->record.number;
}

static uint64_t register_cell(struct thread thread, struct activation call, struct cell_note cell) {
    uint32_t count = cell.name->word_count, bits = type_bits(variable_type(cell.name->variable));
    bool is_narrow = cell.name->space == PTX_SPACE_REG && bits < 32;
    struct shown_value *value = ARENA_NEW(&arena, struct shown_value, 1);
    uint32_t *words = ARENA_NEW(&arena, uint32_t, max_u64(count, LEAST_SHOWN_WORDS));
    uint32_t *originals = ARENA_NEW(&arena, uint32_t, count);
    if (!value || !words || !originals) return 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!values_read(thread, call, cell.first_kept + i, &words[i])) return 0;
        originals[i] = words[i] &= is_narrow ? low_bits(bits) : UINT32_MAX;
    }
    *value =
        (struct shown_value){thread, call, cell.first_kept, count, words, originals, shown_values};
    shown_values = value;
    return (uintptr_t)words;
}

const uint64_t *variables_show(struct thread thread, struct activation call) {
    const struct launch *launch = thread.launch->launch;
    const struct function_notes *function = note_of(thread.launch, call.op)->function;
    const struct cell_names *names = &function->shadow->cells;
    if (modules_launch_number != launch->record.number) fill_modules(thread.launch);
    uint64_t *cells = ARENA_NEW(&arena, uint64_t, names->count);
    for (uint32_t i = 0; cells && i < names->count; i++) {
        const struct mapped_name *name = function->cells[i].name;
        if (name && name->words)
            cells[i] = register_cell(thread, call, function->cells[i]);
        else if (name && name->space == PTX_SPACE_LOCAL)
            cells[i] =
                WINDOW_ADDRESS(WINDOW_LOCAL) + call.frame->local_base_bytes + name->offset_bytes;
        else if (name && name->space == PTX_SPACE_PARAM)
            cells[i] = WINDOW_ADDRESS(WINDOW_PARAM) + name->offset_bytes;
        else
            cells[i] = outer_cell(launch, function->module, names->names[i]);
    }
    return cells;
}

void variables_take_back(void) {
    for (const struct shown_value *value = shown_values; value; value = value->next)
        for (uint32_t i = 0; i < value->count; i++)
            if (value->words[i] != value->originals[i])
                values_write(value->thread, value->call, value->first_kept + i, value->words[i]);
    shown_values = NULL;
    arena_free(&arena);
}
