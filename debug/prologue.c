// A thread that has yet to finish its kernel's prologue is shown as it will be just after, so that
// a stop at a kernel finds every thread at the first line, as on a GPU. It cannot really run ahead,
// which would change the timing. But all that a prologue does is to copy the arguments.
#include <stdlib.h>

#include "debug/stage.h"
#include "debug/threads.h"
#include "ptx/program.h"

// What the user has put in a copy. The prologue will write over it.
static struct edit {
    struct thread thread;
    const struct argument_copy *copy;
    uint64_t value;
    struct edit *next;
} * edits;

static bool is_named(const struct ptx_operand *operand, const char *name) {
    return operand && operand->kind == PTX_NAME && strcmp(operand->name, name) == 0;
}

static const struct ptx_operand *first_element(const struct ptx_operand *operand) {
    return operand->kind == PTX_VECTOR ? operand->items : operand;
}

static const struct ptx_operand *next_element(const struct ptx_operand *operand,
                                              const struct ptx_operand *element) {
    return operand->kind == PTX_VECTOR ? element->next : NULL;
}

static uint32_t element_bytes(const struct ptx_instruction *instruction) {
    const char *type = strrchr(instruction->modifiers, '.') + 1;
    return type_bits(type_named(type, strlen(type))) / 8;
}

struct reader {
    struct arena *arena;
    struct kernel_notes *notes;
    struct loaded {
        const char *name;
        uint32_t parameter_offset_bytes, bytes;
    } * loads;
    uint32_t load_count;
};

static void add_copy(struct reader *r, struct argument_copy copy) {
    *ARENA_APPEND(r->arena, r->notes->copies, r->notes->copy_count) = copy;
}

// ld.param.TYPE REGISTERS, [PARAMETER+OFFSET]
static bool read_load(struct reader *r, const struct ptx_instruction *load) {
    const struct function_notes *kernel = r->notes->functions;
    const struct ptx_operand *targets = load->operands, *base = targets->next->items;
    const struct mapped_name *parameter =
        base->kind == PTX_NAME ? find_name(kernel->map, base->name, &(uint32_t){0}) : NULL;
    uint32_t bytes = element_bytes(load);
    if (!parameter || parameter->space != PTX_SPACE_PARAM || bytes > sizeof(uint64_t)) return false;
    uint32_t offset = parameter->offset_bytes + base->value;
    for (const struct ptx_operand *each = first_element(targets); each;
         each = next_element(targets, each), offset += bytes) {
        if (each->kind != PTX_NAME) continue;
        *ARENA_APPEND(r->arena, r->loads, r->load_count) =
            (struct loaded){each->name, offset, bytes};
        for (uint32_t cell = 0; cell < kernel->shadow->cells.count; cell++)
            if (kernel->cells[cell].name && is_named(each, kernel->shadow->cells.names[cell]))
                add_copy(r, (struct argument_copy){offset, bytes, kernel->cells[cell].first_kept,
                                                   .is_to_register = true});
    }
    return true;
}

// st.TYPE [%SP+OFFSET], REGISTERS
static bool read_store(struct reader *r, const struct ptx_instruction *store,
                       const struct mapped_name *frame) {
    const struct ptx_operand *base = store->operands->items, *sources = store->operands->next;
    if (!frame || !is_named(base, "%SP")) return false;
    uint32_t bytes = element_bytes(store), offset = frame->offset_bytes + base->value;
    for (const struct ptx_operand *each = first_element(sources); each;
         each = next_element(sources, each), offset += bytes) {
        uint32_t i = 0;
        while (i < r->load_count && !is_named(each, r->loads[i].name)) i++;
        if (i == r->load_count || r->loads[i].bytes != bytes) return false;
        add_copy(r, (struct argument_copy){r->loads[i].parameter_offset_bytes, bytes, offset,
                                           .is_to_register = false});
    }
    return true;
}

static bool read_prologue(struct reader *r) {
    const struct function_notes *kernel = r->notes->functions;
    const struct mapped_name *frame = NULL;
    for (uint64_t slot = kernel->shadow->first_slot; slot < kernel->shadow->body;
         slot += SLOT_BYTES) {
        const struct ptx_instruction *each =
            &shadow_instruction_at(kernel->shadow, slot)->instruction;
        if (each->guard) return false;
        if (strcmp(each->opcode, "ld") == 0) {
            if (!read_load(r, each)) return false;
        } else if (strcmp(each->opcode, "st") == 0) {
            if (!read_store(r, each, frame)) return false;
        } else if (is_named(each->operands, "%SPL") && each->operands->next->kind == PTX_NAME) {
            frame = find_name(kernel->map, each->operands->next->name, &(uint32_t){0});
        } else if (!is_named(each->operands, "%SP")) {
            return false;
        }
    }
    return true;
}

void prologue_note(struct arena *arena, struct kernel_notes *notes) {
    // Without -G there are no variables to show.
    notes->has_plain_prologue =
        !notes->functions->map || read_prologue(&(struct reader){.arena = arena, .notes = notes});
}

bool prologue_holds(const struct debugged *launch, uint64_t slot) {
    const struct shadow_function *kernel = launch->notes->functions->shadow;
    return slot >= kernel->first_slot && slot < kernel->body;
}

static uint64_t argument_of(struct thread thread, const struct argument_copy *copy) {
    uint64_t value = 0;
    memcpy(&value, thread.warp->sm->grid->parameters + copy->parameter_offset_bytes, copy->bytes);
    return value;
}

static char *local_of(struct thread thread, const struct argument_copy *copy) {
    return thread.warp->local + (size_t)thread.lane * thread.warp->sm->grid->local_bytes + copy->to;
}

typedef void word_writer(struct thread, struct activation, uint32_t kept, uint32_t value);

static void put(struct thread thread, const struct argument_copy *copy, uint64_t value,
                word_writer *write_word) {
    if (!copy->is_to_register) memcpy(local_of(thread, copy), &value, copy->bytes);
    for (uint32_t i = 0; copy->is_to_register && i < divide_up(copy->bytes, 4); i++)
        write_word(thread, thread_activation(thread), copy->to + i, value >> 32 * i);
}

static uint64_t get(struct thread thread, const struct argument_copy *copy) {
    uint32_t words[2] = {0};
    uint64_t value = 0;
    for (uint32_t i = 0; copy->is_to_register && i < divide_up(copy->bytes, 4); i++)
        values_read(thread, thread_activation(thread), copy->to + i, &words[i]);
    memcpy(&value, copy->is_to_register ? (char *)words : local_of(thread, copy), copy->bytes);
    return value;
}

static bool is_shown_ahead(struct thread thread) {
    return thread.launch->notes->has_plain_prologue &&
           prologue_holds(thread.launch, thread_true_slot(thread));
}

static struct edit *edit_of(struct thread thread, const struct argument_copy *copy) {
    struct edit *edit = edits;
    while (edit && (edit->thread.warp != thread.warp || edit->thread.lane != thread.lane ||
                    edit->copy != copy))
        edit = edit->next;
    return edit;
}

void prologue_show(struct thread thread) {
    const struct kernel_notes *notes = thread.launch->notes;
    if (!is_shown_ahead(thread)) {
        prologue_end(thread); // its warp may have finished, and not yet come to the next op
        return;
    }
    for (uint32_t i = 0; i < notes->copy_count; i++) {
        const struct argument_copy *copy = &notes->copies[i];
        const struct edit *edit = edit_of(thread, copy);
        put(thread, copy, edit ? edit->value : argument_of(thread, copy), values_foretell);
    }
}

void prologue_take_back(struct thread thread) {
    const struct kernel_notes *notes = thread.launch->notes;
    for (uint32_t i = 0; i < notes->copy_count && is_shown_ahead(thread); i++) {
        const struct argument_copy *copy = &notes->copies[i];
        uint64_t value = get(thread, copy);
        struct edit *edit = edit_of(thread, copy);
        if (!edit && value != argument_of(thread, copy) && (edit = malloc(sizeof *edit))) {
            *edit = (struct edit){thread, copy, .next = edits};
            edits = edit;
        }
        if (edit) edit->value = value;
    }
}

// With no warp, the launch's edits are only dropped.
static void use_edits(const struct debugged *launch, const struct warp *warp) {
    for (struct edit **link = &edits; *link;) {
        struct edit *edit = *link;
        if (edit->thread.launch != launch || (warp && edit->thread.warp != warp)) {
            link = &edit->next;
            continue;
        }
        if (warp) put(edit->thread, edit->copy, edit->value, values_write);
        *link = edit->next;
        free(edit);
    }
}

void prologue_end(struct thread thread) { use_edits(thread.launch, thread.warp); }

void prologue_end_launch(const struct debugged *launch) { use_edits(launch, NULL); }
