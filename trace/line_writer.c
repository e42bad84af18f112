// A line's own fields are what NVBit's tracer would write. Where our reader would not make the same
// op of those, the line ends with what it lacks.
#include "trace/line_writer.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_PEER_SOURCES = 4, MOST_PART_BYTES = 256 };

// The parts of an op's lines that stay the same.
struct spelling {
    struct spelling *next; // of the same op
    uint8_t bytes;
    bool bypasses_l1, only_arrives, has_width;
    const char *start, *fixed, *extras; // the first goes before the mask
};

unsigned oldest_architecture_of(enum sass_opcode opcode) {
    switch (opcode) {
    case SASS_F2FP:
    case SASS_I2FP:
    case SASS_HMNMX2:
    case SASS_REDUX:
    case SASS_LDGSTS:
    case SASS_LDGDEPBAR: return 80;
    case SASS_MOVM:
    case SASS_S2UR: return 75;
    default: return sass_class(opcode) == OP_UNIFORM ? 75 : 70;
    }
}

static bool has_width(enum sass_opcode opcode) {
    return opcode != SASS_TEX &&
           (sass_class(opcode) == OP_SHARED_ACCESS || sass_class(opcode) == OP_MEMORY_ACCESS);
}

static void name_opcode(struct line_fixed *fixed, enum sass_opcode opcode,
                        const struct spelling *spelling) {
    static const char *const SIZES[] = {
        [1] = ".U8", [2] = ".U16", [4] = "", [8] = ".64", [16] = ".128"};
    bool is_load = opcode == SASS_LD || opcode == SASS_LDG || opcode == SASS_CCTL;
    bool is_far = sass_class(opcode) == OP_MEMORY_ACCESS && spelling->has_width &&
                  opcode != SASS_LDL && opcode != SASS_STL && opcode != SASS_LDC_INDEXED;
    bool is_store = opcode == SASS_ST || opcode == SASS_STG;
    snprintf(fixed->opcode, sizeof fixed->opcode, "%s%s%s%s%s",
             is_division(sass_class(opcode)) ? "MUFU."
             : opcode == SASS_SYNCS          ? "ATOMS."
                                             : "",
             sass_name(opcode), is_far ? ".E" : "",
             spelling->has_width ? SIZES[spelling->bytes] : "",
             opcode == SASS_BAR       ? (spelling->only_arrives ? ".ARV" : ".SYNC")
             : !spelling->bypasses_l1 ? ""
             : is_load || is_store    ? ".STRONG.GPU"
             : opcode == SASS_LDGSTS  ? ".BYPASS"
                                      : "");
    fixed->width_bytes = spelling->has_width ? spelling->bytes : 0;
}

static bool holds(const uint16_t *list, unsigned count, uint16_t wanted) {
    while (count && list[count - 1] != wanted) count--;
    return count;
}

static bool are_alike(const uint16_t *list, unsigned count, const uint16_t *other,
                      unsigned other_count) {
    for (unsigned i = 0; i < count; i++)
        if (!holds(other, other_count, list[i])) return false;
    for (unsigned i = 0; i < other_count; i++)
        if (!holds(list, count, other[i])) return false;
    return true;
}

// Lists the registers that no earlier operand implies. Gives what a reader makes of that.
static struct instruction name_registers(const struct line_writer *writer, struct line_fixed *fixed,
                                         const struct machine_op *op) {
    struct register_file registers = register_file_of(writer->header);
    uint16_t first_write = UINT16_MAX;
    for (unsigned i = 0; i < op->write_count; i++)
        first_write = min_u64(first_write, op->writes[i]);
    if (first_write < registers.first_other)
        fixed->destinations[fixed->destination_count++] = (first_write - 1) % ZERO_REGISTER;
    else if (op->opcode == SASS_ATOMS || op->opcode == SASS_SYNCS)
        fixed->destinations[fixed->destination_count++] = ZERO_REGISTER; // or Accel-Sim loses it
    struct instruction read = instruction_of(fixed, registers, writer->gpu);
    for (unsigned i = 0; i < op->read_count && fixed->source_count < MOST_PEER_SOURCES; i++) {
        if (op->reads[i] >= registers.first_other ||
            holds(read.op.reads, read.op.read_count, op->reads[i]))
            continue;
        fixed->sources[fixed->source_count++] = (op->reads[i] - 1) % ZERO_REGISTER;
        read = instruction_of(fixed, registers, writer->gpu);
    }
    return read;
}

static char *print_numbers(char *end, const uint16_t *numbers, unsigned count) {
    end += sprintf(end, " %u", count);
    for (unsigned i = 0; i < count; i++) end += sprintf(end, " R%u", numbers[i]);
    return end;
}

static char *print_list(char *end, char name, const uint16_t *list, unsigned count,
                        uint32_t first_other) {
    end += sprintf(end, " %c=%s", name, count ? "" : "-");
    for (unsigned i = 0; i < count; i++)
        end += sprintf(end, "%s%c%u", i ? "," : "", list[i] < first_other ? 'R' : 'P',
                       list[i] - (list[i] < first_other ? 1 : first_other));
    return end;
}

static const char *spell_extras(struct line_writer *writer, const struct op_origin *origin,
                                const struct machine_op *read) {
    const struct machine_op *op = origin->op;
    uint32_t first_other = register_file_of(writer->header).first_other;
    char text[MOST_PART_BYTES], *end = text;
    if (!are_alike(op->writes, op->write_count, read->writes, read->write_count))
        end = print_list(end, 'w', op->writes, op->write_count, first_other);
    if (!are_alike(op->reads, op->read_count, read->reads, read->read_count))
        end = print_list(end, 'r', op->reads, op->read_count, first_other);
    if (op->op_class == OP_GUARD) end = stpcpy(end, " guard");
    if (op->op_class == OP_TENSOR) end += sprintf(end, " tiles=%u", origin->tile_products);
    if (origin->always_jumps) end = stpcpy(end, " jumps");
    return arena_string(&writer->arena, text, end - text);
}

static struct spelling *spell(struct line_writer *writer, const struct machine_op *op,
                              struct spelling wanted) {
    struct op_origin origin = writer->source->origin_of(writer->source, op->index);
    struct spelling *spelling = ARENA_NEW(&writer->arena, struct spelling, 1);
    struct line_fixed fixed = {0};
    char text[MOST_PART_BYTES], *end = text;
    if (!spelling) return NULL;
    *spelling = wanted;
    if (writer->header->has_source_lines) end += sprintf(end, "%u ", origin.place.line);
    end += sprintf(end, "%04x ", op->index * 16);
    spelling->start = arena_string(&writer->arena, text, end - text);
    name_opcode(&fixed, op->opcode, spelling);
    struct instruction read = name_registers(writer, &fixed, op);
    end = print_numbers(text, fixed.destinations, fixed.destination_count);
    end = print_numbers(end + sprintf(end, " %s", fixed.opcode), fixed.sources, fixed.source_count);
    end += sprintf(end, " %u", (unsigned)fixed.width_bytes);
    spelling->fixed = arena_string(&writer->arena, text, end - text);
    spelling->extras = spell_extras(writer, &origin, &read.op);
    if (!spelling->start || !spelling->fixed || !spelling->extras) return NULL;
    spelling->next = writer->spellings[op->index];
    return writer->spellings[op->index] = spelling;
}

// An access of no lanes has no size of its own, and keeps that of the op's latest spelling.
static const struct spelling *spelling_of(struct line_writer *writer,
                                          const struct issued_op *issued) {
    if (!writer->spellings)
        writer->spellings = ARENA_NEW(&writer->arena, struct spelling *, writer->source->code_ops);
    if (!writer->spellings) return NULL;
    struct spelling wanted = {.bytes = issued->addresses ? issued->bytes : 4,
                              .bypasses_l1 = issued->bypasses_l1,
                              .only_arrives = issued->only_arrives,
                              .has_width = has_width(issued->op->opcode)};
    for (const struct spelling *known = writer->spellings[issued->op->index]; known;
         known = known->next)
        if (known->only_arrives == wanted.only_arrives &&
            (!issued->addresses ||
             (known->bytes == wanted.bytes && known->bypasses_l1 == wanted.bypasses_l1)))
            return known;
    return spell(writer, issued->op, wanted);
}

// printf would take most of the time of a recording.
static char *put_hex(char *end, uint64_t value, unsigned digits) {
    while (digits--) *end++ = "0123456789abcdef"[value >> 4 * digits & 15];
    return end;
}

// With a space before it.
static char *put_signed(char *end, int64_t value) {
    uint64_t size = value < 0 ? -(uint64_t)value : (uint64_t)value;
    *end++ = ' ';
    *end = '-';
    end += value < 0;
    for (uint64_t rest = size; rest >= 10; rest /= 10) end++;
    char *digit = end;
    do *digit-- = (char)('0' + size % 10);
    while (size /= 10);
    return end + 1;
}

// The stride's form is for lanes in one unbroken run. Accel-Sim reads a stride as an int.
static char *put_addresses(char *end, uint32_t lanes, const uint64_t *addresses) {
    if (!lanes) return stpcpy(end, " 1 0x0 0");
    unsigned first = lowest_bit(lanes), previous = first;
    bool is_strided = count_bits(lanes) > 1 && lanes >> first == low_bits(count_bits(lanes));
    uint64_t stride = is_strided ? addresses[first + 1] - addresses[first] : 0;
    is_strided &= (int64_t)stride == (int32_t)stride;
    for (unsigned lane = first + 2; is_strided && lane <= highest_bit(lanes); lane++)
        is_strided = addresses[lane] - addresses[lane - 1] == stride;
    end = put_hex(stpcpy(end, is_strided ? " 1 0x" : " 2 0x"), addresses[first],
                  highest_bit(addresses[first] | 1) / 4 + 1);
    EACH_BIT (lane, lanes & (lanes - 1)) {
        end = put_signed(end, (int64_t)(addresses[lane] - addresses[previous]));
        previous = lane;
        if (is_strided) break;
    }
    return end;
}

size_t line_writer_spell(struct line_writer *writer, const struct issued_op *issued,
                         char line[MOST_WRITTEN_LINE_BYTES]) {
    const struct spelling *spelling = spelling_of(writer, issued);
    if (!spelling) return 0;
    uint32_t lanes = spelling->has_width && !issued->addresses ? 0 : issued->lanes;
    char *end = stpcpy(put_hex(stpcpy(line, spelling->start), lanes, 8), spelling->fixed);
    if (spelling->has_width) end = put_addresses(end, lanes, issued->addresses);
    end = stpcpy(put_signed(end, issued->immediate), spelling->extras);
    return (issued->parts ? stpcpy(end, " parts") : end) - line;
}

void line_writer_clear(struct line_writer *writer) { arena_free(&writer->arena); }
