#include "report/blame.h"

#include <stdlib.h>
#include <string.h>

static uint64_t weigh(const struct op_charges *charges, enum blame blame, enum stall top_stall) {
    const uint64_t *caused = charges->caused_slots;
    switch (blame) {
    case BLAME_TOP_STALL: return caused[top_stall];
    case BLAME_CONFLICTS: return charges->conflict_passes;
    case BLAME_WASTED_SECTORS: return charges->sectors - charges->needed_sectors;
    case BLAME_DIVERGENCE: return charges->divergent_branches;
    case BLAME_ARITHMETIC: return charges->ops + caused[STALL_unit_busy];
    case BLAME_CONSTANT_LOADS: return caused[STALL_constant_data] + caused[STALL_memory_queue];
    case BLAME_NEAR_TRAFFIC:
        return caused[STALL_shared_data] + caused[STALL_shared_queue] + caused[STALL_l1_data] +
               caused[STALL_memory_queue];
    case BLAME_FAR_TRAFFIC:
    case BLAME_ATOMICS: // stores cause no waiting until a queue is full, so sectors count too
        return charges->sectors + caused[STALL_l2_data] + caused[STALL_dram_data] +
               caused[STALL_async_copy] + caused[STALL_memory_queue];
    default: return 0;
    }
}

static const struct code_place *worst_of(const struct kernel_tally *kernel, enum blame blame,
                                         enum stall top_stall) {
    size_t line_count;
    struct line_tally *lines = tally_lines(kernel, &line_count), *worst = lines;
    for (size_t i = 0; i < line_count; i++)
        if (weigh(&lines[i].charges, blame, top_stall) > weigh(&worst->charges, blame, top_stall))
            worst = &lines[i];
    const struct code_place *culprit = NULL;
    uint64_t most = 0;
    for (uint32_t i = 0; i < kernel->instruction_count; i++) {
        const struct instruction_tally *instruction = kernel->instructions[i];
        const struct code_place *place = &instruction->place;
        if (worst &&
            (!place->file || place->line != worst->line || strcmp(place->file, worst->file) != 0))
            continue;
        if (weigh(&instruction->charges, blame, top_stall) <= most) continue;
        most = weigh(&instruction->charges, blame, top_stall);
        culprit = place;
    }
    free(lines);
    return culprit;
}

static bool is_atomic(const struct code_place *place) {
    static const char *const WORDS[] = {"atom.", " red."};
    if (place->opcode == SASS_ATOM || place->opcode == SASS_ATOMG || place->opcode == SASS_RED)
        return true;
    // The first op of a PTX instruction may only set up its operands.
    for (size_t i = 0; i < COUNT_OF(WORDS); i++)
        if (memmem(place->ptx, place->ptx_bytes, WORDS[i], strlen(WORDS[i]))) return true;
    return place->ptx_bytes > 4 && memcmp(place->ptx, "red.", 4) == 0;
}

const struct code_place *blame_place(const struct kernel_tally *kernel, enum blame blame,
                                     enum stall top_stall) {
    if (blame != BLAME_ATOMICS) return worst_of(kernel, blame, top_stall);
    struct kernel_tally atomics = {.instructions =
                                       calloc(kernel->instruction_count + 1, sizeof(void *))};
    for (uint32_t i = 0; atomics.instructions && i < kernel->instruction_count; i++)
        if (is_atomic(&kernel->instructions[i]->place))
            atomics.instructions[atomics.instruction_count++] = kernel->instructions[i];
    const struct code_place *culprit = worst_of(&atomics, blame, top_stall);
    free(atomics.instructions);
    return culprit;
}
