// Works out, when an op first runs, what it means to the checker.
#include <string.h>

#include "check/streams.h"
#include "ptx/handlers.h"

#define ROW(name, role, flow) \
    { HANDLER_PATHS(name), ROLE_##role, FLOW_##flow }

static const struct meaning {
    handler_function *handlers[SIMD_COUNT];
    enum role role;
    enum flow flow;
} MEANINGS[] = {
    ROW(load, READ, NONE),
    ROW(load_shared, READ, NONE),
    ROW(store, WRITE, NONE),
    ROW(store_shared, WRITE, NONE),
    ROW(atomic, UPDATE, NONE),
    ROW(async_copy, COPY, NONE),
    ROW(close_copy_group, CLOSE_COPIES, NONE),
    ROW(await_copy_groups, AWAIT_COPIES, NONE),
    ROW(mbarrier_init, MBARRIER_INIT, NONE),
    ROW(mbarrier_update, MBARRIER_ARRIVE, NONE),
    ROW(mbarrier_drop, MBARRIER_ARRIVE, NONE),
    ROW(mbarrier_test, MBARRIER_TEST, NONE),
    ROW(mbarrier_test_parity, MBARRIER_TEST, NONE),
    ROW(mbarrier_track_copies, MBARRIER_TRACK, NONE),
    ROW(fence, ORDER, NONE),
    ROW(warp_sync, EXCHANGE, NONE),
    ROW(shfl_sync, EXCHANGE, SHUFFLE),
    ROW(shfl, OTHER, SHUFFLE),
    ROW(vote_sync, EXCHANGE, ACROSS_LANES),
    ROW(match, EXCHANGE, ACROSS_LANES),
    ROW(redux, EXCHANGE, ARITHMETIC),
    ROW(elect, EXCHANGE, NONE),
    ROW(matrix_transpose, OTHER, ACROSS_LANES),
    ROW(matrix_line_addresses, OTHER, ACROSS_LANES),
    ROW(call, CALL, NONE),
    ROW(return, RETURN, NONE),
    ROW(branch, OTHER, DECIDES),
    ROW(branch_to_exit, OTHER, DECIDES),
    ROW(count_branch, OTHER, DECIDES),
    ROW(indexed_branch, OTHER, DECIDES),
    ROW(move, OTHER, MOVE),
    ROW(extend, OTHER, EXTRACT),
    ROW(bfi, OTHER, BITS),
    ROW(selp32, OTHER, SELECT),
    ROW(selp64, OTHER, SELECT),
    ROW(and_predicate, OTHER, LOGIC),
    ROW(or_predicate, OTHER, LOGIC),
    ROW(shl32, OTHER, SHIFT),
    ROW(add32, OTHER, UPWARDS),
    ROW(sub32, OTHER, UPWARDS),
    ROW(mad32, OTHER, UPWARDS),
};

static bool is_one_of(const char *opcode, const char *const *opcodes) {
    while (*opcodes && strcmp(opcode, *opcodes) != 0) opcodes++;
    return *opcodes;
}

#define IS_ONE_OF(opcode, ...) is_one_of(opcode, (const char *const[]){__VA_ARGS__, NULL})

static struct meaning meaning_of(const struct op *op, const char *opcode, enum simd simd) {
    for (size_t i = 0; i < COUNT_OF(MEANINGS); i++)
        if (op->handler == MEANINGS[i].handlers[simd]) return MEANINGS[i];
    struct meaning meaning = {.role = IS_ONE_OF(opcode, "tex", "tld4") ? ROLE_TEXTURE : ROLE_OTHER};
    if (IS_ONE_OF(opcode, "and", "or", "xor", "not", "lop3", "shl", "shr", "shf", "prmt", "bfe") &&
        op->mode.type != TYPE_pred)
        meaning.flow = FLOW_BITS;
    if (IS_ONE_OF(opcode, "mma", "wmma")) meaning.flow = FLOW_ACROSS_LANES;
    return meaning;
}

static enum scope named_scope(const char *modifiers) {
    return has_modifier(modifiers, "cta") || has_modifier(modifiers, "cluster") ? SCOPE_BLOCK
                                                                                : SCOPE_DEVICE;
}

// PTX calls an access with .cg or .cv weak. But it goes past L1, and CUB polls with it.
static void decode_access(struct site *site, const char *modifiers) {
    bool is_both = has_modifier(modifiers, "acq_rel");
    site->acquires = is_both || has_modifier(modifiers, "acquire");
    site->releases = is_both || has_modifier(modifiers, "release");
    site->is_volatile = has_modifier(modifiers, "volatile");
    if (site->role == ROLE_UPDATE || site->releases ||
        site->op->mode.flags & (FLAG_coherent | FLAG_uncached))
        site->scope = named_scope(modifiers);
}

// Lowering also puts a fence before a releasing access, and for one between proxies.
static void decode_fence(struct site *site, const char *opcode, const char *modifiers) {
    if (!IS_ONE_OF(opcode, "fence", "membar") || has_modifier(modifiers, "proxy"))
        site->role = ROLE_OTHER;
    site->scope = named_scope(modifiers);
    site->acquires = !has_modifier(modifiers, "release");
    site->releases = !has_modifier(modifiers, "acquire");
}

static void give_number(struct checked_kernel *kernel, struct site *site) {
    if (kernel->numbered_count == UINT16_MAX) return;
    *CHECK_APPEND(kernel->numbered, kernel->numbered_count, kernel->numbered_capacity) = site;
    site->number = kernel->numbered_count;
}

struct code_place site_place(const struct site *site) {
    return ptx_place_of_op(site->blamed->statement);
}

bool site_is_toolkits(const struct site *site) {
    struct ptx_statement innermost = *site->op->statement;
    innermost.instruction.source.inlined_at = NULL;
    ptx_index_lines(innermost.location.module);
    struct code_place place = ptx_place_of(&innermost);
    return place.file && !ptx_place_is_users(place);
}

void site_decode(struct checked_kernel *kernel, struct site *site, const struct op *op) {
    const struct ptx_statement *statement = op->statement;
    bool is_instruction = statement && statement->kind == PTX_INSTRUCTION;
    const char *opcode = is_instruction ? statement->instruction.opcode : "",
               *modifiers = is_instruction ? statement->instruction.modifiers : "";
    struct meaning meaning =
        meaning_of(op, opcode, kernel->kernel->attributes.module->device->system->simd);
    *site = (struct site){meaning.role, meaning.flow, .op = op, .blamed = op, .kernel = kernel};
    site->is_in_library = kernel->kernel->code->function_count && is_instruction &&
                          statement->location.module->files &&
                          !ptx_place_is_users(site_place(site));
    site->is_collective = site->role == ROLE_EXCHANGE
                              ? !IS_ONE_OF(opcode, "shfl", "vote", "match", "redux", "elect")
                              : IS_ONE_OF(opcode, "wmma", "ldmatrix", "stmatrix");
    site->mask_word = IS_ONE_OF(opcode, "shfl")                     ? 6
                      : IS_ONE_OF(opcode, "vote", "match", "redux") ? 2
                                                                    : 0;
    if (site->role == ROLE_ORDER) decode_fence(site, opcode, modifiers);
    if (site->role >= ROLE_READ && site->role <= ROLE_UPDATE) decode_access(site, modifiers);
    if (site->role == ROLE_MBARRIER_ARRIVE || site->role == ROLE_MBARRIER_TEST)
        site->acquires = site->releases = !has_modifier(modifiers, "relaxed");
    if (!role_touches_data(site->role)) return;
    give_number(kernel, site);
    if (IS_ONE_OF(opcode, "ld", "ldu", "st", "atom", "red", "cp", "wmma", "ldmatrix", "stmatrix"))
        site->bounds = provenance_of(kernel, statement);
}

// Each call in progress has run, and so is decoded.
struct site *site_in_library(struct site *site, const struct call_frame *frame) {
    while (frame->depth && site->kernel->sites[frame->call->number].is_in_library)
        frame = frame->parent;
    if (!frame->depth) return site;
    struct site **link = &site->next_blame;
    while (*link && (*link)->blamed != frame->call) link = &(*link)->next_blame;
    if (*link) return *link;
    struct site *copy = CHECK_NEW(struct site, 1);
    *copy = *site;
    copy->blamed = frame->call;
    copy->next_blame = NULL;
    copy->line_hash = 0;
    if (copy->number) give_number(site->kernel, copy);
    return *link = copy;
}

static void free_sites(struct checked_kernel *kernel) {
    for (uint32_t i = 0; i < kernel->kernel->code->op_count; i++)
        for (struct site *copy = kernel->sites[i].next_blame, *next; copy; copy = next) {
            next = copy->next_blame;
            free(copy);
        }
    free(kernel->sites);
}

struct checked_kernel *kernel_for(struct checker *checker, const struct kernel *launched) {
    struct checked_kernel *kernel = checker->kernels;
    while (kernel && kernel->kernel != launched) kernel = kernel->next;
    if (kernel) return kernel;
    kernel = CHECK_NEW(struct checked_kernel, 1);
    *kernel = (struct checked_kernel){launched, CHECK_NEW(struct site, launched->code->op_count),
                                      .next = checker->kernels};
    return checker->kernels = kernel;
}

// Stamps name their kernel's sites, so the tasks go too.
void kernels_forget(struct checker *checker, const struct module *module) {
    for (struct checked_kernel **link = &checker->kernels, *kernel; (kernel = *link);) {
        if (module && kernel->kernel->attributes.module != module) {
            link = &kernel->next;
            continue;
        }
        *link = kernel->next;
        tasks_forget(checker);
        provenance_free(kernel);
        free(kernel->numbered);
        free_sites(kernel);
        free(kernel);
    }
}
