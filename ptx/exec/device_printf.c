// printf and assert. The format is the kernel's, so each conversion is checked and rebuilt before
// the host's printf sees it.
#include <stdlib.h>

#include "ptx/exec/warp.h"
#include "ptx/soft_float.h"

enum { MAX_STRING_BYTES = 1 << 20, MAX_FIELD_CHARACTERS = 1 << 16, MAX_FLAGS = 8 };

// Conversions after these are printed as they stand (programming guide, "Formatted Output").
enum { MAX_ARGUMENTS = 32 };

// One lane's view of generic memory. After a bad address it reads zeros.
struct reader {
    struct warp *warp;
    unsigned lane;
    bool failed;
    uint64_t bad_address;
    int arguments; // read so far, by this lane
};

static char read_byte(struct reader *reader, uint64_t address) {
    const struct sm_state *sm = reader->warp->sm;
    if (reader->failed) return 0;
    const char *at = warp_locate(reader->warp, reader->lane, address, 1, false);
    if (!at) {
        reader->failed = true;
        reader->bad_address = address;
        return 0;
    }
    char byte = *at;
    if (address == (uintptr_t)at) // so it is global, and the SM may have written it
        pending_read(sm, address - (uintptr_t)sm->grid->memory.base, 1, &byte);
    return byte;
}

static uint64_t next_argument(struct reader *reader, uint64_t *cursor, unsigned bytes) {
    uint64_t value = 0;
    reader->arguments++;
    *cursor = round_up(*cursor, bytes);
    for (unsigned i = 0; i < bytes; i++)
        value |= (uint64_t)(uint8_t)read_byte(reader, (*cursor)++) << 8 * i;
    return value;
}

// NULL when the host is out of memory. The string need not end within `most_bytes`.
static char *read_string(struct reader *reader, uint64_t address, size_t most_bytes) {
    if (!address) return strdup("(null)");
    size_t length = 0;
    while (length < most_bytes && read_byte(reader, address + length)) length++;
    char *text = calloc(length + 1, 1);
    for (size_t i = 0; text && i < length; i++) text[i] = read_byte(reader, address + i);
    return text;
}

struct conversion {
    char flags[MAX_FLAGS + 1], letter;
    int width, precision; // the precision is negative if not given
    unsigned bits;
};

static int read_field(struct reader *reader, const char **at, uint64_t *cursor) {
    long value = 0;
    if (**at == '*') {
        ++*at;
        value = (int32_t)next_argument(reader, cursor, 4);
    } else if (**at >= '0' && **at <= '9') {
        char *end;
        value = strtol(*at, &end, 10);
        *at = end;
    }
    return labs(value) <= MAX_FIELD_CHARACTERS ? (int)value : 0;
}

static struct conversion read_conversion(struct reader *reader, const char **at, uint64_t *cursor) {
    struct conversion conversion = {.precision = -1, .bits = 32};
    size_t flags = strspn(*at, "-+ #0");
    memcpy(conversion.flags, *at, min_u64(flags, MAX_FLAGS));
    *at += flags;
    conversion.width = read_field(reader, at, cursor);
    if (**at == '.') {
        ++*at;
        conversion.precision = read_field(reader, at, cursor);
    }
    for (; **at && strchr("hlzjt", **at); ++*at)
        conversion.bits = **at == 'h' ? max_u64(conversion.bits / 2, 8) : 64;
    conversion.letter = **at;
    if (**at) ++*at;
    return conversion;
}

// Returns false for a conversion that a GPU does not have, such as %n.
static bool print_conversion(struct reader *reader, const struct conversion *c, uint64_t *cursor,
                             FILE *out) {
    char format[MAX_FLAGS + 16];
    bool is_integer = strchr("diouxX", c->letter), has_precision = !strchr("cp", c->letter);
    snprintf(format, sizeof format, "%%%s*%s%s%c", c->flags, has_precision ? ".*" : "",
             is_integer ? "ll" : "", c->letter);
    if (!c->letter) return false;
    if (is_integer) {
        long long value = extend_bits(next_argument(reader, cursor, c->bits == 64 ? 8 : 4), c->bits,
                                      strchr("di", c->letter));
        fprintf(out, format, c->width, c->precision, value);
    } else if (strchr("eEfFgGaA", c->letter)) {
        fprintf(out, format, c->width, c->precision,
                f64_from_bits(next_argument(reader, cursor, 8)));
    } else if (c->letter == 'c') {
        fprintf(out, format, c->width, (int)next_argument(reader, cursor, 4));
    } else if (c->letter == 'p') {
        fprintf(out, format, c->width, (uintptr_t)next_argument(reader, cursor, 8));
    } else if (c->letter == 's') {
        char *text = read_string(reader, next_argument(reader, cursor, 8),
                                 c->precision < 0 ? MAX_STRING_BYTES : c->precision);
        if (text) fprintf(out, format, c->width, c->precision, text);
        free(text);
    } else {
        return false;
    }
    return true;
}

// Returns how many arguments it took, as a GPU's printf does.
static int print_lane(struct reader *reader, const char *format, uint64_t cursor, FILE *out) {
    reader->arguments = 0;
    for (const char *at = format; *at;) {
        const char *start = at++;
        if (*start != '%' || *at == '%' || !cursor || reader->arguments >= MAX_ARGUMENTS) {
            at += *start == '%' && *at == '%';
            fputc(*start, out);
            continue;
        }
        struct conversion conversion = read_conversion(reader, &at, &cursor);
        if (!print_conversion(reader, &conversion, &cursor, out)) fwrite(start, 1, at - start, out);
    }
    return reader->arguments;
}

static bool fault_reading(struct reader *reader, const struct op *op) {
    return warp_fault(reader->warp, op, reader->lane, ERROR_ILLEGAL_ADDRESS,
                      "illegal address: printf read 0x%llx, which is not in device memory",
                      (unsigned long long)reader->bad_address);
}

bool device_printf(struct warp *warp, const struct op *op, uint32_t lanes) {
    char *text = NULL;
    size_t length;
    FILE *out = open_memstream(&text, &length);
    struct reader reader = {.warp = warp};
    bool has_memory = out;
    EACH_BIT (lane, lanes) {
        if (reader.failed || !has_memory) break;
        reader.lane = lane;
        uint64_t address = read_wide(warp, &op->in[0], lane),
                 arguments = read_wide(warp, &op->in[2], lane);
        char *format = read_string(&reader, address, MAX_STRING_BYTES);
        has_memory = format;
        word_at(warp, op->out[0])[lane] =
            format && address ? print_lane(&reader, format, arguments, out) : -1;
        free(format);
    }
    if (out && fclose(out) != 0) has_memory = false;
    warp->sm->changed = true;
    const struct ptx_grid *grid = warp->sm->grid;
    if (has_memory && !reader.failed && grid->is_timed)
        return pending_add_text(warp, op, text, length);
    if (has_memory && !reader.failed) fwrite(text, 1, length, grid->launch.output);
    free(text);
    if (!has_memory)
        return warp_fault(warp, op, reader.lane, ERROR_OUT_OF_MEMORY, "the host is out of memory");
    return !reader.failed || fault_reading(&reader, op);
}

// The arguments are the condition, the file, the line and the function.
static bool describe_assertion(struct warp *warp, const struct op *op, unsigned lane,
                               struct error *fault) {
    struct reader reader = {.warp = warp, .lane = lane};
    char *condition = read_string(&reader, read_wide(warp, &op->in[0], lane), MAX_STRING_BYTES);
    char *file = read_string(&reader, read_wide(warp, &op->in[2], lane), MAX_STRING_BYTES);
    char *function = read_string(&reader, read_wide(warp, &op->in[5], lane), MAX_STRING_BYTES);
    struct dim3 block = warp->block->index, thread = warp_thread_index(warp, lane);
    bool has_memory = condition && file && function;
    if (has_memory)
        error_append(fault,
                     "%s%s:%u: %s: block: [%u,%u,%u], thread: [%u,%u,%u] Assertion `%s` failed.",
                     *error_message(fault) ? "\n" : "", file, word_at(warp, op->in[4])[lane],
                     function, block.x, block.y, block.z, thread.x, thread.y, thread.z, condition);
    free(condition);
    free(file);
    free(function);
    return has_memory || error_out_of_memory(fault);
}

// The first warp to fail stops the kernel, with a line for each of its lanes that failed.
bool device_assert(struct warp *warp, const struct op *op, uint32_t lanes) {
    struct error fault = {0};
    error_set(&fault, ERROR_ASSERT, "%s", "");
    EACH_BIT (lane, lanes)
        if (!describe_assertion(warp, op, lane, &fault)) break;
    return warp_fail(warp, op, lowest_bit(lanes), &fault);
}
