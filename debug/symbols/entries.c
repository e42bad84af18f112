// Writes DWARF's entries, and an abbreviation for each shape of entry as it first comes.
#include <dwarf.h>

#include "debug/symbols/builder.h"

// An entry's shape is known only at its end, so its number has a fixed length.
enum { SHAPE_NUMBER_BYTES = 3 };

uint32_t entry_begin(struct builder *b, unsigned tag, bool has_children) {
    b->entry_start = b->made[INFO].count;
    put_number(&b->made[INFO], 0, SHAPE_NUMBER_BYTES);
    b->shape.count = 0;
    put_uleb(&b->shape, tag);
    put_byte(&b->shape, has_children);
    return b->entry_start;
}

struct bytes *entry_attribute(struct builder *b, unsigned name, unsigned form) {
    put_uleb(&b->shape, name);
    put_uleb(&b->shape, form);
    return &b->made[INFO];
}

void entry_block(struct builder *b, unsigned name, const void *data, size_t bytes) {
    struct bytes *out = entry_attribute(b, name, DW_FORM_block);
    put_uleb(out, bytes);
    put_bytes(out, data, bytes);
}

static uint32_t shape_number(struct builder *b) {
    const struct bytes *shape = &b->shape;
    for (uint32_t i = 0; i < b->shape_count; i++)
        if (b->shapes[i].count == shape->count &&
            memcmp(b->shapes[i].data, shape->data, shape->count) == 0)
            return i + 1;
    // The next shape starts an array of its own.
    *ARENA_APPEND(&b->scratch, b->shapes, b->shape_count) = *shape;
    put_uleb(&b->made[ABBREV], b->shape_count);
    put_bytes(&b->made[ABBREV], shape->data, shape->count);
    return b->shape_count;
}

void entry_end(struct builder *b) {
    PUT(&b->shape, 0, 0);
    uint32_t number = shape_number(b);
    for (unsigned i = 0; i < SHAPE_NUMBER_BYTES; i++, number >>= 7)
        b->made[INFO].data[b->entry_start + i] =
            (number & 0x7f) | (i + 1 < SHAPE_NUMBER_BYTES ? 0x80 : 0);
}

void entry_end_children(struct builder *b) { put_byte(&b->made[INFO], 0); }
