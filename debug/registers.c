// R0 and on are the emulator's words, and P0 and on its predicates. With -G, each PTX register
// that is live is shown by its own name too.
#include "debug/stage.h"
#include "ptx/program.h"

enum { FIRST_PLACE = WORD_BYTES }; // the word before takes the results that nobody wants

static struct source {
    uint32_t *words[2];
    bool is_predicate;
    uint64_t original;
} sources[MOST_REGISTERS];

__attribute__((format(printf, 4, 5))) static void add(unsigned lane, struct source source,
                                                      unsigned bits, const char *format, ...) {
    if (LINK->register_count == MOST_REGISTERS) return;
    struct shown_register *shown = &LINK->registers[LINK->register_count];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(shown->name, sizeof shown->name, format, arguments);
    va_end(arguments);
    uint64_t high = source.words[1] ? source.words[1][lane] : 0;
    shown->value = source.original =
        (high << 32 | lane_value(source.words[0], source.is_predicate, lane)) & low_bits(bits);
    shown->bytes = divide_up(bits, 8);
    sources[LINK->register_count++] = source;
}

static uint32_t predicates_place(const struct ptx_kernel *kernel) {
    return kernel->first_predicate_word * WORD_BYTES;
}

// Scratch words are numbered after the warp's own. Gives the letter.
static char name_place(const struct ptx_kernel *kernel, uint32_t place, uint32_t *number) {
    bool is_scratch = place & PLACE_SCRATCH;
    if (!is_scratch && place >= predicates_place(kernel)) {
        *number = (place - predicates_place(kernel)) / sizeof(uint32_t);
        return 'P';
    }
    *number = (place + (is_scratch ? predicates_place(kernel) : 0) - FIRST_PLACE) / WORD_BYTES;
    return 'R';
}

static void add_place(struct thread thread, uint32_t place) {
    uint32_t number;
    char letter = name_place(thread.warp->sm->grid->launch.kernel, place, &number);
    add(thread.lane, (struct source){{word_at(thread.warp, place)}, letter == 'P', 0}, 32, "%c%u",
        letter, number);
}

static void add_named(struct thread thread, struct activation call,
                      const struct mapped_name *name) {
    const struct ptx_variable *variable = name->variable;
    enum type type = variable_type(variable);
    for (uint32_t index = 0; index < (variable->is_range ? variable->name_count : 1); index++) {
        struct source source = {.is_predicate = type == TYPE_pred};
        bool is_live = true;
        for (uint32_t i = 0; i < name->word_count; i++) {
            source.words[i] =
                values_live_word(thread, call, name->words[index * name->word_count + i]);
            is_live &= source.words[i] != NULL;
        }
        if (is_live)
            add(thread.lane, source, type_bits(type), variable->is_range ? "%s%u" : "%s",
                variable->name, index);
    }
}

static void print_places(FILE *out, const struct ptx_kernel *kernel, const uint32_t *places,
                         unsigned count) {
    for (unsigned i = 0; i < count; i++) {
        uint32_t number;
        if (!places[i] || (places[i] & PLACE_KIND_BITS) == PLACE_CONSTANT) continue;
        char letter = name_place(kernel, places[i], &number);
        fprintf(out, " %c%u", letter, number);
    }
}

static void show_operands(const struct ptx_kernel *kernel, const struct op *op) {
    FILE *out = fmemopen(LINK->operands, sizeof LINK->operands, "w");
    if (!out) return;
    print_places(out, kernel, op->out, OP_OUTS);
    fputs(" <-", out);
    print_places(out, kernel, op->in, OP_INS);
    fclose(out);
}

void registers_show(struct thread thread, struct activation call, uint64_t slot) {
    const struct ptx_kernel *kernel = thread.warp->sm->grid->launch.kernel;
    const struct op_note *note = note_of(thread.launch, call.op);
    LINK->register_count = 0;
    for (uint32_t place = FIRST_PLACE; place < predicates_place(kernel); place += WORD_BYTES)
        add_place(thread, place);
    // The SM's other warps use the same scratch words.
    for (uint32_t at = 0; thread.warp == debugger.running_warp && at < kernel->scratch_bytes;
         at += WORD_BYTES)
        add_place(thread, at | PLACE_SCRATCH);
    for (uint32_t place = predicates_place(kernel); place < kernel->register_bytes;
         place += sizeof place)
        add_place(thread, place);
    const struct function_map *map = note->function->map;
    for (uint32_t i = map ? map->name_count : 0; i--;) {
        const struct mapped_name *name = &map->names[i];
        if (name->space == PTX_SPACE_REG && name->variable->vector == 1 && name->word_count <= 2)
            add_named(thread, call, name);
    }
    *LINK->operands = '\0';
    if (slot == own_slot(note)) show_operands(kernel, call.op);
}

void registers_take_back(struct thread thread, struct activation call) {
    const struct function_notes *function = note_of(thread.launch, call.op)->function;
    for (uint32_t i = 0; i < LINK->register_count; i++) {
        const struct source *source = &sources[i];
        uint64_t value = LINK->registers[i].value;
        for (unsigned half = 0; value != source->original && half < 2 && source->words[half];
             half++) {
            set_lane_value(source->words[half], source->is_predicate, thread.lane,
                           value >> 32 * half);
            for (uint32_t kept = 0; kept < function->kept_count; kept++)
                if (values_live_word(thread, call, function->kept[kept].word) ==
                    source->words[half])
                    values_write(thread, call, kept, value >> 32 * half);
        }
    }
    LINK->register_count = 0;
}
