// An op's index is where the instruction cache finds it, and consecutive ones need no jump. So the
// kernel's own code goes by its PC. The functions that it calls use the same PCs, and go after it
// in the order in which they are first seen.
#include "trace/code.h"

#include <inttypes.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/lazy_memory.h"
#include "trace/fields.h"

enum { PC_SLOTS = 1 << 12, FIRST_CALLED_OP = MOST_TRACE_OPS / 2, MOST_CODE_BYTES = 256 << 20 };

#define NO_ROOM_FOR_CODE "the kernel's instructions take over 256 MiB, or the host is out of memory"

bool trace_code_init(struct trace_code *code) {
    code->registers = register_file_of(code->header);
    code->arena.limit_bytes = MOST_CODE_BYTES;
    code->ops = LAZY_NEW(struct machine_op, MOST_TRACE_OPS + 1);
    code->lines_by_op = LAZY_NEW(const struct known_line *, MOST_TRACE_OPS);
    code->lines_by_pc = calloc(PC_SLOTS, sizeof(struct known_line *));
    return code->ops && code->lines_by_op && code->lines_by_pc;
}

void trace_code_clear(struct trace_code *code) {
    lazy_free(code->ops);
    lazy_free(code->lines_by_op);
    free(code->lines_by_pc);
    tdestroy(code->line_tree, keep_tree_item);
    arena_free(&code->arena);
}

// Before Volta, every fourth word (on Kepler, eighth) holds no instruction.
static uint64_t position_of(const struct trace_header *header, uint64_t pc) {
    if (header->architecture >= 70 || header->recording_version) return pc / 16;
    uint64_t word = pc / 8, bundle_words = header->architecture >= 50 ? 4 : 8;
    return word - min_u64(word, word / bundle_words + 1);
}

// MOST_TRACE_OPS if there is no room.
static uint32_t choose_index(struct trace_code *code, const struct code_walk *walk, uint64_t pc) {
    uint64_t position = position_of(code->header, pc);
    if (code->header->recording_version)
        return position < code->header->code_ops ? position : MOST_TRACE_OPS;
    if (!walk->call_depth && position < FIRST_CALLED_OP && !code->lines_by_op[position])
        return position;
    return min_u64(FIRST_CALLED_OP + code->called_op_count++, MOST_TRACE_OPS);
}

// A real trace names no predicates. Nearly every branch tests the latest comparison.
static void guess_predicates(const struct trace_code *code, const struct code_walk *walk,
                             struct instruction *instruction) {
    struct machine_op *op = &instruction->op;
    if (instruction->compares && !op->write_count) {
        op->writes[op->write_count++] =
            code->registers.first_other + op->index % GUESSED_PREDICATES;
        if (op->op_class == OP_LOGIC) op->op_class = OP_GUARD;
    }
    if (walk->predicate && (op->opcode == SASS_BRA || op->opcode == SASS_EXIT) &&
        op->read_count < MACHINE_OP_READS)
        op->reads[op->read_count++] = walk->predicate;
}

static bool describe_place(struct trace_code *code, struct known_line *line,
                           const struct line_start *start, const struct line_fixed *fixed) {
    char text[MOST_OPCODE_BYTES + 32 + 2 * MOST_LINE_REGISTERS * sizeof ", R255"];
    char *end = text + sprintf(text, "%04" PRIx64 ": %s", start->pc, fixed->opcode);
    for (unsigned i = 0, results = fixed->destination_count; i < results + fixed->source_count;
         i++) {
        unsigned number = i < results ? fixed->destinations[i] : fixed->sources[i - results];
        end += sprintf(end, number == ZERO_REGISTER ? "%s RZ" : "%s R%u", i ? "," : "", number);
    }
    line->place = (struct code_place){arena_string(&code->arena, text, end - text),
                                      start->source_line ? TRACED_SOURCE_NAME : NULL,
                                      .ptx_bytes = end - text,
                                      .ptx_line = line->instruction.op.index + 1,
                                      .line = start->source_line,
                                      .opcode = line->instruction.op.opcode,
                                      .is_traced = true};
    return line->place.ptx;
}

// In a recording, one op may be spelt in several ways, as its accesses differ.
static void add_op(struct trace_code *code, struct known_line *line) {
    uint32_t index = line->instruction.op.index;
    if (code->lines_by_op[index]) {
        line->instruction.op = code->ops[index];
        return;
    }
    instruction_price(&line->instruction, code->registers, code->gpu);
    code->ops[index] = line->instruction.op;
    code->lines_by_op[index] = line;
    code->op_end = max_u64(code->op_end, index + 1);
    if (index < FIRST_CALLED_OP) code->main_op_end = max_u64(code->main_op_end, index + 1);
}

static int compare_lines(const void *left, const void *right) {
    const struct known_line *a = left, *b = right;
    if (a->pc != b->pc) return COMPARE(a->pc, b->pc);
    if (a->text_bytes != b->text_bytes) return COMPARE(a->text_bytes, b->text_bytes);
    return memcmp(a->text, b->text, a->text_bytes);
}

static bool fail_for_room(const struct trace_code *code, struct text_reader *reader) {
    if (code->header->recording_version)
        return text_fail(reader, "the PC is beyond the header's -warpsim code ops");
    return text_fail(
        reader, "a kernel may have at most %d different instructions, and as many in what it calls",
        FIRST_CALLED_OP);
}

// `line` has its PC, and text that goes on to the end of the line that is being read.
static bool learn(struct trace_code *code, const struct code_walk *walk, struct known_line *line,
                  const struct line_start *start, const struct line_fixed *fixed,
                  struct text_reader *reader) {
    const char *rest = line->text + line->text_bytes;
    line->instruction = instruction_of(fixed, code->registers, code->gpu);
    line->instruction.op.index = choose_index(code, walk, start->pc);
    if (line->instruction.op.index == MOST_TRACE_OPS) return fail_for_room(code, reader);
    if (!code->header->recording_version)
        guess_predicates(code, walk, &line->instruction);
    else if (!instruction_take_extras(&line->instruction, rest, code->registers))
        return line_fail(reader, "lists of registers that the header has room for", rest);
    line->text = arena_string(&code->arena, line->text, line->text_bytes);
    if (!line->text || !describe_place(code, line, start, fixed) ||
        !tsearch(line, &code->line_tree, compare_lines))
        return text_fail(reader, NO_ROOM_FOR_CODE);
    add_op(code, line);
    return true;
}

static struct known_line *find_or_learn(struct trace_code *code, const struct code_walk *walk,
                                        const struct line_start *start, const char *text,
                                        struct text_reader *reader) {
    struct line_fixed fixed;
    const char *rest = text, *expected = line_take_fixed(&rest, &fixed);
    if (expected) {
        line_fail(reader, expected, rest);
        return NULL;
    }
    while (rest[-1] == ' ' || rest[-1] == '\t') rest--;
    struct known_line wanted = {.pc = start->pc, .text = text, .text_bytes = rest - text};
    struct known_line **known = tfind(&wanted, &code->line_tree, compare_lines);
    if (known) return *known;
    struct known_line *line = ARENA_NEW(&code->arena, struct known_line, 1);
    if (!line) {
        text_fail(reader, NO_ROOM_FOR_CODE);
        return NULL;
    }
    *line = wanted;
    return learn(code, walk, line, start, &fixed, reader) ? line : NULL;
}

ALWAYS_INLINE bool spells(const struct known_line *line, uint64_t pc, const char *text,
                          const char *end) {
    return line->pc == pc && line->text_bytes <= end - text &&
           memcmp(line->text, text, line->text_bytes) == 0 && is_field_end(text[line->text_bytes]);
}

// PCs go by 16, or before Volta by 8.
static size_t slot_of(uint64_t pc) { return (pc / 16 ^ pc / 8 % 2 * (PC_SLOTS / 2)) % PC_SLOTS; }

struct known_line *trace_code_take(struct trace_code *code, struct code_walk *walk,
                                   const struct line_start *start, const char **at, const char *end,
                                   struct text_reader *reader) {
    struct known_line *latest = walk->latest, *line = latest ? latest->follower : NULL;
    if (UNLIKELY(latest && !start->pc && latest->instruction.op.opcode == SASS_CALL))
        walk->call_depth++;
    if (UNLIKELY(!line || !spells(line, start->pc, *at, end))) {
        struct known_line **slot = &code->lines_by_pc[slot_of(start->pc)];
        if (!*slot || !spells(*slot, start->pc, *at, end))
            *slot = find_or_learn(code, walk, start, *at, reader);
        if (!(line = *slot)) return NULL;
        if (latest) latest->follower = line;
    }
    const struct instruction *instruction = &line->instruction;
    walk->call_depth -= instruction->op.opcode == SASS_RET && start->mask && walk->call_depth;
    walk->predicate = instruction->compares ? instruction->op.writes[0] : walk->predicate;
    for (*at += line->text_bytes; **at == ' ' || **at == '\t';) ++*at;
    return walk->latest = line;
}

void known_line_count_unknown(const struct known_line *line, struct unknown_opcodes *unknown) {
    const char *opcode = strchr(line->place.ptx, ' ') + 1;
    unknown_opcodes_add(unknown, opcode, strcspn(opcode, ". "), 1);
}
