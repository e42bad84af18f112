// The special registers (PTX ISA, chapter 10). Those that a launch fixes become constants. Every
// launch has clusters of one block.
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "ptx/lower/lower.h"

enum { RESERVED_SHARED_PART_BYTES = RESERVED_SHARED_BYTES / 2 };

// A vector's elements add their number to `number`, unless it is a CONSTANT_NUMBER.
static const struct special_register {
    const char *name;
    bool varies;             // so `number` is an enum special
    enum constant_kind kind; // otherwise
    uint32_t number;
    bool is_vector, is_wide;
} REGISTERS[] = {
#define VARYING(special) .varies = true, .number = SPECIAL_##special
#define FIXED(constant, value) .kind = CONSTANT_##constant, .number = (value)
    {"%tid", VARYING(TID_X), .is_vector = true},
    {"%ctaid", VARYING(CTAID_X), .is_vector = true},
    {"%clusterid", VARYING(CTAID_X), .is_vector = true},
    {"%laneid", VARYING(LANEID)},
    {"%warpid", VARYING(WARPID)},
    {"%smid", VARYING(SMID)},
    {"%lanemask_eq", VARYING(LANEMASK_EQ)},
    {"%lanemask_le", VARYING(LANEMASK_LE)},
    {"%lanemask_lt", VARYING(LANEMASK_LT)},
    {"%lanemask_ge", VARYING(LANEMASK_GE)},
    {"%lanemask_gt", VARYING(LANEMASK_GT)},
    {"%clock", VARYING(CLOCK)},
    {"%clock_hi", VARYING(CLOCK_HI)},
    {"%clock64", VARYING(CLOCK), .is_wide = true},
    {"%globaltimer", VARYING(GLOBALTIMER), .is_wide = true},
    {"%globaltimer_lo", VARYING(GLOBALTIMER)},
    {"%globaltimer_hi", VARYING(GLOBALTIMER_HI)},
    {"%ntid", FIXED(BLOCK_SIZE, 0), .is_vector = true},
    {"%nctaid", FIXED(GRID_SIZE, 0), .is_vector = true},
    {"%nclusterid", FIXED(GRID_SIZE, 0), .is_vector = true},
    {"%cluster_ctaid", FIXED(NUMBER, 0), .is_vector = true},
    {"%cluster_nctaid", FIXED(NUMBER, 1), .is_vector = true},
    {"%cluster_ctarank", FIXED(NUMBER, 0)},
    {"%cluster_nctarank", FIXED(NUMBER, 1)},
    {"%is_explicit_cluster", FIXED(NUMBER, 0)},
    {"%gridid", FIXED(GRID_NUMBER, 0), .is_wide = true},
    {"%current_graph_exec", FIXED(GRAPH, 0), .is_wide = true},
    {"%envreg1", FIXED(GRID_BARRIER, 1)},
    {"%envreg2", FIXED(GRID_BARRIER, 0)},
    {"%dynamic_smem_size", FIXED(DYNAMIC_SHARED_BYTES, 0)},
    {"%total_smem_size", FIXED(TOTAL_SHARED_BYTES, 0)},
    {"%reserved_smem_offset_begin", FIXED(RESERVED_SHARED, 0)},
    {"%reserved_smem_offset_0", FIXED(RESERVED_SHARED, 0)},
    {"%reserved_smem_offset_1", FIXED(RESERVED_SHARED, RESERVED_SHARED_PART_BYTES)},
    {"%reserved_smem_offset_end", FIXED(RESERVED_SHARED, RESERVED_SHARED_BYTES)},
    {"%reserved_smem_offset_cap", FIXED(NUMBER, RESERVED_SHARED_BYTES)},
};

static const struct special_register *find_special(const char *name) {
    for (size_t i = 0; i < COUNT_OF(REGISTERS) && *name == '%'; i++)
        if (strcmp(name, REGISTERS[i].name) == 0) return &REGISTERS[i];
    return NULL;
}

unsigned special_elements(const char *name) {
    const struct special_register *special = find_special(name);
    return special && special->is_vector ? 4 : 1;
}

static bool is_numbered(const char *name, const char *stem, unsigned count, const char *ending) {
    size_t length = strlen(stem);
    char *end;
    return strncmp(name, stem, length) == 0 && isdigit((unsigned char)name[length]) &&
           strtoul(name + length, &end, 10) < count && strcmp(end, ending) == 0;
}

// Those that depend on the config, and those to which the manual gives no meaning.
static value_id other_special(struct lowering *l, const char *name) {
    if (!strcmp(name, "%nsmid")) return number_value(l, l->gpu->sm_count);
    if (!strcmp(name, "%nwarpid")) return number_value(l, l->gpu->threads_per_sm / WARP_LANES);
    if (!strcmp(name, "%aggr_smem_size"))
        return constant_value(l, CONSTANT_TOTAL_SHARED_BYTES, l->gpu->shared_reserved_bytes);
    if (is_numbered(name, "%envreg", 32, "")) return number_value(l, 0);
    return 0;
}

static struct wide read_varying(struct lowering *l, enum special special, bool is_wide) {
    struct wide value = new_wide_temporary(l, is_wide);
    struct node *node =
        add_node(l, HANDLER(l, special), special >= SPECIAL_CLOCK ? CODE_CS2R : CODE_S2R);
    node->op.immediate = special;
    if (special >= SPECIAL_CLOCK) node->effect = EFFECT_WORLD;
    node_set_out(node, 0, value);
    return value;
}

// One that the config gives no counter reads 0.
static struct wide read_monitor(struct lowering *l, const char *name, bool is_wide) {
    size_t indices[MONITOR_COUNT];
    int number = (int)strtol(name + strlen("%pm"), NULL, 10);
    int count = counters_of_monitors(l->gpu->monitor_names, indices, &(struct error){0});
    return number < count ? read_varying(l, SPECIAL_COUNTER + indices[number], is_wide)
                          : wide_number(l, 0);
}

bool read_special(struct lowering *l, const struct ptx_operand *operand, struct wide *value) {
    const struct special_register *special = find_special(operand->name);
    bool is_wide_monitor = is_numbered(operand->name, "%pm", MONITOR_COUNT, "_64");
    if (is_wide_monitor || is_numbered(operand->name, "%pm", MONITOR_COUNT, "")) {
        *value = read_monitor(l, operand->name, is_wide_monitor);
        return true;
    }
    if (!special) {
        *value = (struct wide){.low = other_special(l, operand->name)};
        return value->low;
    }
    unsigned element = special->is_vector ? selected_element(l, operand, 4) : 0;
    l->kernel->uses_reserved_shared |= special->kind == CONSTANT_RESERVED_SHARED;
    if (element == 3) {
        *value = wide_number(l, 0);
    } else if (special->varies) {
        *value = read_varying(l, special->number + element, special->is_wide);
    } else {
        uint32_t number = special->number + (special->kind == CONSTANT_NUMBER ? 0 : element);
        value->low = constant_value(l, special->kind, number);
        value->high = special->is_wide ? constant_value(l, special->kind, 1) : 0;
    }
    return true;
}
