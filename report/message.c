// A message is a header, its body's struct, and then whatever that points to.
#include "report/message.h"

#include <string.h>

#include "report/environment.h"
#include "report/version.h"

// Tells a library of another version, whose records would be misread.
static const struct header {
    char version[16];
    uint32_t record_bytes, charges_bytes;
} OUR_HEADER = {WARPSIM_VERSION, sizeof(struct launch_record), sizeof(struct op_charges)};

static const size_t BODY_BYTES[MESSAGE_KIND_COUNT] = {
    [MESSAGE_RANK] = sizeof(struct rank),
    [MESSAGE_LAUNCH] = sizeof(struct launch_record),
    [MESSAGE_TRANSFER] = sizeof(struct transfer_record),
    [MESSAGE_REGION] = sizeof(struct region_record),
    [MESSAGE_SERIES] = sizeof(struct series),
    [MESSAGE_BYPASS] = sizeof(enum bypass),
    [MESSAGE_UNKNOWN_OPCODES] = sizeof(struct unknown_opcodes),
};

enum { CHARGE_COUNT = sizeof(struct op_charges) / sizeof(uint64_t) };
_Static_assert(CHARGE_COUNT <= 64, "a mask says which charges are not 0");

#define WRITE(out, value) fwrite_unlocked(&(value), sizeof(value), 1, out)

static void write_text(FILE *out, const char *text, uint32_t bytes) {
    WRITE(out, bytes);
    fwrite_unlocked(text, 1, bytes, out);
    fputc_unlocked('\0', out);
}

static void write_place(FILE *out, const struct code_place *place) {
    WRITE(out, *place);
    write_text(out, place->ptx, place->ptx_bytes);
    if (place->file) write_text(out, place->file, strlen(place->file));
}

static void write_charges(FILE *out, const struct op_charges *charges) {
    uint64_t packed[1 + CHARGE_COUNT] = {0}, count = 0;
    for (size_t i = 0; i < CHARGE_COUNT; i++) {
        uint64_t value = packed[1 + count] = ((const uint64_t *)charges)[i];
        packed[0] |= (uint64_t)(value != 0) << i;
        count += value != 0;
    }
    fwrite_unlocked(packed, sizeof *packed, 1 + count, out);
}

static void write_detail(FILE *out, const struct launch_detail *detail) {
    WRITE(out, *detail);
    for (size_t i = 0; i < detail->op_count; i++) {
        write_place(out, &detail->ops[i].place);
        write_charges(out, &detail->ops[i].charges);
    }
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++) {
        const struct heat_picture *map = detail->maps[kind];
        if (map) fwrite_unlocked(map, heat_picture_bytes(map->x, map->y), 1, out);
    }
    for (size_t i = 0; i < detail->map_instruction_count; i++)
        write_place(out, &detail->map_instructions[i]);
}

void message_write(struct message message, FILE *out) {
    WRITE(out, OUR_HEADER);
    WRITE(out, message.kind);
    if (message.body) fwrite_unlocked(message.body, BODY_BYTES[message.kind], 1, out);
    if (message.kind == MESSAGE_REGION)
        write_text(out, message.region->path, strlen(message.region->path));
    if (message.kind == MESSAGE_CHECK) write_text(out, message.text, strlen(message.text));
    if (message.kind != MESSAGE_LAUNCH) return;
    write_text(out, message.launch->kernel_name, strlen(message.launch->kernel_name));
    if (message.launch->trace_path)
        write_text(out, message.launch->trace_path, strlen(message.launch->trace_path));
    if (message.launch->detail) write_detail(out, message.launch->detail);
}

struct reader {
    const char *at, *end;
    struct arena *arena;
    jmp_buf escape;
};

enum { MESSAGE_IS_FOREIGN = ARENA_EXHAUSTED + 1 };

static void expect(struct reader *reader, bool holds) {
    if (!holds) longjmp(reader->escape, MESSAGE_IS_FOREIGN);
}

static const char *take(struct reader *reader, size_t bytes) {
    expect(reader, bytes <= (size_t)(reader->end - reader->at));
    reader->at += bytes;
    return reader->at - bytes;
}

#define READ(reader, value) memcpy(&(value), take(reader, sizeof(value)), sizeof(value))

static void *read_copy(struct reader *reader, size_t bytes) {
    const char *from = take(reader, bytes);
    return memcpy(ARENA_NEW(reader->arena, uint64_t, bytes / sizeof(uint64_t) + 1), from, bytes);
}

static const char *read_text(struct reader *reader) {
    uint32_t bytes;
    READ(reader, bytes);
    const char *text = take(reader, (size_t)bytes + 1);
    expect(reader, !text[bytes]);
    return text;
}

static void read_place(struct reader *reader, struct code_place *place) {
    READ(reader, *place);
    place->ptx = read_text(reader);
    place->ptx_bytes = strlen(place->ptx);
    if (place->file) place->file = read_text(reader);
    expect(reader, place->opcode < SASS_COUNT);
}

static const struct heat_picture *read_picture(struct reader *reader) {
    struct heat_picture head;
    READ(reader, head);
    expect(reader, head.x.count <= HEAT_BINS && head.y.count <= HEAT_BINS);
    reader->at -= sizeof head;
    return read_copy(reader, heat_picture_bytes(head.x, head.y));
}

static const struct launch_detail *read_detail(struct reader *reader) {
    struct launch_detail *detail = read_copy(reader, sizeof *detail);
    size_t bytes_left = reader->end - reader->at;
    expect(reader, detail->op_count <= bytes_left && detail->map_instruction_count <= bytes_left);
    struct charged_op *ops = ARENA_NEW(reader->arena, struct charged_op, detail->op_count);
    for (size_t i = 0; i < detail->op_count; i++) {
        uint64_t present;
        read_place(reader, &ops[i].place);
        READ(reader, present);
        EACH_BIT (charge, present & low_bits(CHARGE_COUNT))
            READ(reader, ((uint64_t *)&ops[i].charges)[charge]);
    }
    for (unsigned kind = 0; kind < MAP_KIND_COUNT; kind++)
        if (detail->maps[kind]) detail->maps[kind] = read_picture(reader);
    struct code_place *places =
        ARENA_NEW(reader->arena, struct code_place, detail->map_instruction_count);
    for (size_t i = 0; i < detail->map_instruction_count; i++) read_place(reader, &places[i]);
    detail->ops = ops;
    detail->map_instructions = places;
    detail->trace = NULL;
    detail->trace_count = 0;
    return detail;
}

static void read_message(struct reader *reader, struct message *message) {
    expect(reader, memcmp(take(reader, sizeof OUR_HEADER), &OUR_HEADER, sizeof OUR_HEADER) == 0);
    READ(reader, message->kind);
    expect(reader, message->kind < MESSAGE_KIND_COUNT);
    void *body = read_copy(reader, BODY_BYTES[message->kind]);
    message->body = body;
    if (message->kind == MESSAGE_LAUNCH) {
        struct launch_record *launch = body;
        launch->kernel_name = read_text(reader);
        if (launch->trace_path) launch->trace_path = read_text(reader);
        if (launch->detail) launch->detail = read_detail(reader);
    } else if (message->kind == MESSAGE_REGION) {
        ((struct region_record *)body)->path = read_text(reader);
        expect(reader, message->region->name_offset <= strlen(message->region->path));
    } else if (message->kind == MESSAGE_CHECK) {
        message->text = read_text(reader);
    }
    expect(reader, message->kind != MESSAGE_UNKNOWN_OPCODES ||
                       message->unknown_opcodes->count <= MOST_UNKNOWN_OPCODES);
    expect(reader, message->kind != MESSAGE_SERIES || message->series->count <= SERIES_POINTS);
    expect(reader,
           message->kind != MESSAGE_TRANSFER || message->transfer->kind < TRANSFER_KIND_COUNT);
}

bool message_read(struct message *message, const char *bytes, size_t byte_count,
                  struct arena *arena, struct error *error) {
    struct reader reader = {bytes, bytes + byte_count, .arena = arena};
    arena->escape = &reader.escape;
    switch (setjmp(reader.escape)) {
    case 0: read_message(&reader, message); break;
    case MESSAGE_IS_FOREIGN:
        error_set(error, ERROR_IO,
                  "the program loaded the libcudart of another version of warpsim; "
                  "check its LD_LIBRARY_PATH and LD_PRELOAD");
        break;
    default: error_out_of_memory(error);
    }
    arena->escape = NULL;
    return !error->kind;
}
