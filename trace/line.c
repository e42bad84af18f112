#include "trace/line.h"

#include <string.h>

#include "trace/fields.h"

const char *line_take_start(const char **at, const struct trace_header *header,
                            struct line_start *start) {
    start->source_line = 0;
    if (header->has_source_lines && !take_decimal(at, &start->source_line)) return "a line number";
    if (!take_hex(at, &start->pc)) return "a PC in hex";
    return take_hex(at, &start->mask) && start->mask <= UINT32_MAX ? NULL
                                                                   : "a mask of 8 hex digits";
}

static const char *take_registers(const char **at, uint16_t registers[MOST_LINE_REGISTERS],
                                  unsigned *count) {
    uint64_t number;
    if (!take_decimal(at, &number) || number > MOST_LINE_REGISTERS) return "a count of registers";
    *count = number;
    for (unsigned i = 0; i < *count; i++) {
        const char *digits = *at + 1;
        if (**at != 'R' || !take_decimal(&digits, &number) || number > ZERO_REGISTER)
            return "a register, R0 to R255";
        registers[i] = number;
        *at = digits;
    }
    return NULL;
}

const char *line_take_fixed(const char **at, struct line_fixed *fixed) {
    const char *expected = take_registers(at, fixed->destinations, &fixed->destination_count),
               *opcode = *at;
    if (expected) return expected;
    size_t bytes =
        strspn(opcode, "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789._");
    if (*opcode < 'A' || bytes > MOST_OPCODE_BYTES || !field_ends(at, opcode + bytes))
        return "an opcode";
    *(char *)mempcpy(fixed->opcode, opcode, bytes) = '\0';
    expected = take_registers(at, fixed->sources, &fixed->source_count);
    if (expected) return expected;
    if (!take_decimal(at, &fixed->width_bytes)) return "a width";
    const char *rest = *at;
    uint64_t immediate;
    fixed->has_immediate = !fixed->width_bytes && take_signed(&rest, &immediate) && immediate;
    return NULL;
}

const char *line_take_addresses(const char **at, uint32_t mask, uint64_t addresses[WARP_LANES]) {
    enum { MODE_LIST, MODE_STRIDE, MODE_DELTAS };
    uint64_t mode, address = 0, step = 0;
    if (!take_decimal(at, &mode) || mode > MODE_DELTAS) return "an address mode: 0, 1 or 2";
    if (mode != MODE_LIST && !take_hex(at, &address)) return "an address";
    if (mode == MODE_STRIDE && !take_signed(at, &step)) return "a stride";
    address -= step;
    EACH_BIT (lane, mask) {
        if (mode == MODE_LIST && (**at != '0' || !take_hex(at, &address)))
            return "an address for each lane of the mask";
        if (mode == MODE_DELTAS && lane != lowest_bit(mask) && !take_signed(at, &step))
            return "a delta for each further lane of the mask";
        addresses[lane] = address += step;
    }
    return NULL;
}

bool line_fail(struct text_reader *reader, const char *expected, const char *at) {
    return *at ? text_fail(reader, "expected %s at '%.30s'", expected, at)
               : text_fail(reader, "the line ends where %s should be", expected);
}
