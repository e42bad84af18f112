#include "trace/header.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/plain_text.h"
#include "trace/fields.h"

enum key_form { FORM_TEXT, FORM_DECIMAL, FORM_HEX, FORM_VERSION, FORM_SIZE };
enum { MOST_HEADER_BYTES = 2 * MOST_LINE_BYTES, MOST_REGISTER_NUMBER = 30000 };

static const struct key {
    const char *name;
    size_t offset;
    enum key_form form;
    bool is_needed;
    uint64_t most;
} KEYS[] = {
#define AT(member) offsetof(struct trace_header, member)
    {"kernel name", AT(name), FORM_TEXT, true, 0},
    {"kernel id", AT(id), FORM_DECIMAL, false, INT64_MAX},
    {"grid dim", AT(grid), FORM_SIZE, true, UINT64_C(1) << 48},
    {"block dim", AT(block), FORM_SIZE, true, MAX_THREADS_PER_BLOCK},
    {"shmem", AT(shared_bytes), FORM_DECIMAL, true, 1 << 24},
    {"nregs", AT(registers), FORM_DECIMAL, true, MOST_REGISTER_NUMBER},
    {"binary version", AT(architecture), FORM_DECIMAL, true, 9999},
    {"cuda stream id", AT(stream), FORM_DECIMAL, false, UINT64_MAX},
    {"shmem base_addr", AT(shared_base), FORM_HEX, false, UINT64_MAX},
    {"local mem base_addr", AT(local_base), FORM_HEX, false, UINT64_MAX},
    {"accelsim tracer version", AT(version), FORM_VERSION, false, UINT64_MAX},
    {"enable lineinfo", AT(has_source_lines), FORM_DECIMAL, false, 1},
    {"warpsim simulated trace", AT(recording_version), FORM_DECIMAL, false, UINT64_MAX},
    {"warpsim gpu", AT(gpu), FORM_TEXT, false, 0},
    {"warpsim code ops", AT(code_ops), FORM_DECIMAL, false, MOST_TRACE_OPS},
    {"warpsim word registers", AT(word_registers), FORM_DECIMAL, false, MOST_REGISTER_NUMBER},
    {"warpsim other registers", AT(other_registers), FORM_DECIMAL, false, MOST_REGISTER_NUMBER},
    {"warpsim local bytes", AT(local_bytes), FORM_DECIMAL, false, 1 << 24},
    {"warpsim in graph", AT(in_graph), FORM_DECIMAL, false, 1},
#undef AT
};

static bool parse_size(const char *text, uint64_t most, struct dim3 *size) {
    uint64_t sides[3], volume = 1;
    for (unsigned i = 0; i < 3; i++) {
        if (*text != (i ? ',' : '(')) return false;
        text = scan_decimal(text + 1 + strspn(text + 1, " "), &sides[i]);
        if (!sides[i] || sides[i] > UINT32_MAX || sides[i] > most / volume) return false;
        volume *= sides[i];
    }
    *size = (struct dim3){sides[0], sides[1], sides[2]};
    return strcmp(text, ")") == 0;
}

static bool parse_value(const struct key *key, const char *text, void *place) {
    uint64_t *number = place;
    switch (key->form) {
    case FORM_TEXT:
        free(*(char **)place);
        *(char **)place = strdup(text);
        make_plain(*(char **)place);
        return *text && *(char **)place;
    case FORM_SIZE: return parse_size(text, key->most, place);
    case FORM_VERSION: return scan_decimal(text, number) > text; // 1.2 is 1
    case FORM_HEX: return strcmp(text, "(nil)") == 0 || (take_hex(&text, number) && !*text);
    default: return take_decimal(&text, number) && !*text && *number <= key->most;
    }
}

// Unknown keys are passed over. Sets the bit of a known one.
static bool read_key(struct trace_header *header, const char *line, uint32_t *seen,
                     struct text_reader *reader) {
    for (const struct key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++) {
        const char *value = value_of(line + 1, key->name);
        if (!value) continue;
        *seen |= 1U << (key - KEYS);
        if (parse_value(key, value, (char *)header + key->offset)) return true;
        if (key->form == FORM_TEXT || key->most == UINT64_MAX)
            return text_fail(reader, "-%s cannot be '%.60s'", key->name, value);
        return text_fail(
            reader, "-%s is '%.60s'; it must be %s at most %" PRIu64, key->name, value,
            key->form == FORM_SIZE ? "(x,y,z), with none 0, and in all" : "a number of", key->most);
    }
    return true;
}

static bool check(const struct trace_header *header, uint32_t seen, struct text_reader *reader) {
    if (!seen)
        return text_fail(reader, "this is no kernel's trace, which starts with -kernel name");
    if (header->version > NEWEST_TRACER_VERSION)
        return text_fail(
            reader,
            "tracer version %" PRIu64
            " is not supported, only those up to %d; record with ALLOW_REG_VAL_TRACING=0",
            header->version, NEWEST_TRACER_VERSION);
    if (header->recording_version > RECORDING_VERSION)
        return text_fail(reader,
                         "a newer warpsim recorded this, in its format %" PRIu64
                         "; this one reads up to %d",
                         header->recording_version, RECORDING_VERSION);
    for (size_t i = 0; i < COUNT_OF(KEYS); i++)
        if (KEYS[i].is_needed && !(seen >> i & 1))
            return text_fail(reader, "the header has no -%s", KEYS[i].name);
    return !header->recording_version || (header->code_ops && header->gpu) ||
           text_fail(reader, "the header has no -warpsim %s", header->gpu ? "code ops" : "gpu");
}

bool trace_header_read(struct trace_header *header, struct text_reader *reader) {
    size_t bytes, text_bytes;
    FILE *copy = open_memstream(&header->text, &text_bytes);
    if (!copy) return text_fail(reader, "the host is out of memory");
    uint32_t seen = 0;
    bool is_sound = true;
    for (const char *line; is_sound && (line = text_next_line(reader, &bytes));) {
        if (*line != '-' && (*line != '#' || strcmp(line, "#BEGIN_TB") == 0)) {
            text_put_back(reader);
            break;
        }
        fprintf(copy, "%s%s\n", *line == '#' ? "\n" : "", line);
        // The immediate and the doubling came together, and with no new version.
        header->doubles_copies |= *line == '#' && strstr(line, "immediate");
        is_sound = ftell(copy) > MOST_HEADER_BYTES
                       ? text_fail(reader, "a header may have at most %d bytes", MOST_HEADER_BYTES)
                       : *line == '#' || read_key(header, line, &seen, reader);
    }
    if (fclose(copy) != 0) return text_fail(reader, "the host is out of memory");
    header->doubles_copies |= header->version >= 5;
    return is_sound && check(header, seen, reader);
}

void trace_header_clear(struct trace_header *header) {
    free(header->name);
    free(header->gpu);
    free(header->text);
    *header = (struct trace_header){0};
}

void trace_header_write(const struct trace_header *header, struct text_writer *writer) {
    for (const struct key *key = KEYS; key < KEYS + COUNT_OF(KEYS); key++) {
        const void *place = (const char *)header + key->offset;
        const struct dim3 *size = place;
        if (key->form == FORM_VERSION) text_print(writer, "-nvbit version = none\n");
        text_print(writer, "-%s = ", key->name);
        if (key->form == FORM_TEXT)
            text_print(writer, "%s\n", *(char *const *)place);
        else if (key->form == FORM_SIZE)
            text_print(writer, "(%u,%u,%u)\n", size->x, size->y, size->z);
        else
            text_print(writer, key->form == FORM_HEX ? "0x%016" PRIx64 "\n" : "%" PRIu64 "\n",
                       *(const uint64_t *)place);
    }
    text_print(writer, "\n#traces format = [line_num] PC mask dest_num [reg_dests] opcode src_num "
                       "[reg_srcs] mem_width [address_mode] [mem_addresses] immediate\n");
}
