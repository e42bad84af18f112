#include "base/unknown_opcodes.h"

#include <inttypes.h>
#include <string.h>

static struct unknown_opcode *find_place(struct unknown_opcodes *unknown, const char *name) {
    struct unknown_opcode *item = unknown->items;
    while (item < unknown->items + unknown->count && strcmp(item->name, name) < 0) item++;
    return item;
}

void unknown_opcodes_add(struct unknown_opcodes *unknown, const char *name, size_t name_bytes,
                         uint64_t warp_insts) {
    struct unknown_opcode added = {.warp_insts = warp_insts},
                          *end = unknown->items + unknown->count;
    snprintf(added.name, sizeof added.name, "%.*s", (int)name_bytes, name);
    struct unknown_opcode *item = find_place(unknown, added.name);
    if (unknown->count >= MOST_UNKNOWN_OPCODES - 1 &&
        (item == end || strcmp(item->name, added.name) != 0)) {
        snprintf(added.name, sizeof added.name, "others");
        item = find_place(unknown, added.name);
    }
    if (item < end && strcmp(item->name, added.name) == 0) {
        item->warp_insts += warp_insts;
    } else if (unknown->count < MOST_UNKNOWN_OPCODES) {
        memmove(item + 1, item, (end - item) * sizeof *item);
        *item = added;
        unknown->count++;
    }
}

void unknown_opcodes_merge(struct unknown_opcodes *total, const struct unknown_opcodes *more) {
    for (const struct unknown_opcode *item = more->items; item < more->items + more->count; item++)
        unknown_opcodes_add(total, item->name, strnlen(item->name, sizeof item->name),
                            item->warp_insts);
}

void unknown_opcodes_print(const struct unknown_opcodes *unknown, const char *prefix, FILE *out) {
    if (!unknown->count) return;
    fprintf(out, "%sUnknown opcodes, which are timed as integer adds:", prefix);
    for (uint32_t i = 0; i < unknown->count; i++)
        fprintf(out, "%s %s (%" PRIu64 ")", i ? "," : "", unknown->items[i].name,
                unknown->items[i].warp_insts);
    fprintf(out, ". To choose a unit, set such as -trace_opcode_units %s=fp32.\n",
            unknown->items->name);
}
