// Follows each launch, and hands its ops to the files that check them.
#include <search.h>
#include <string.h>

#include "check/ordering.h"
#include "check/spoilage.h"
#include "check/streams.h"

static struct checked_launch *launch_of(struct inspector *inspector) {
    return CONTAINER_OF(inspector, struct checked_launch, inspector);
}

static size_t slot_count(const struct checked_launch *launch) {
    const struct ptx_launch *setup = &launch->launch->grid->launch;
    return (size_t)setup->gpu->sm_count * setup->blocks_per_sm;
}

static struct checked_block **slot_of(const struct checked_launch *launch,
                                      const struct block *block) {
    const struct sm_state *sm = block->warps[0].sm;
    return &launch->blocks[(size_t)block->slot * sm->grid->launch.gpu->sm_count + sm->number];
}

static struct checked_warp *warp_of(struct checked_launch *launch, const struct warp *warp) {
    if (!launch->current || launch->current->warp != warp)
        launch->current = &(*slot_of(launch, warp->block))->warps[warp->number];
    return launch->current;
}

static void free_block(struct checked_block *block) {
    if (!block) return;
    order_free_block(block);
    for (uint32_t i = 0; i < block->warp_count; i++) {
        spoilt_free(&block->warps[i]);
        flights_free(&block->warps[i]);
        shadow_free(&block->warps[i].local);
    }
    shadow_free(&block->shared);
    free(block->put_off);
    free(block->origins);
    free(block);
}

static void block_started(struct inspector *inspector, struct block *started) {
    struct checked_launch *launch = launch_of(inspector);
    struct checked_block **slot = slot_of(launch, started);
    uint32_t warp_count = launch->launch->grid->source.warps_per_block;
    free_block(*slot);
    launch->current = NULL;
    struct checked_block *block = *slot =
        check_need(calloc(1, sizeof *block + warp_count * sizeof *block->warps));
    block->launch = launch;
    block->block = started;
    block->warp_count = warp_count;
    for (uint32_t i = 0; i < warp_count; i++)
        block->warps[i] =
            (struct checked_warp){block, &started->warps[i], .first_thread = i * WARP_LANES};
    if (!launch->is_chosen) return;
    uint32_t bytes = started->warps[0].sm->shared_bytes;
    shadow_init(&block->shared, bytes, false);
    shadow_mark(&block->shared, launch->shared_bytes, bytes - launch->shared_bytes, MARK_WRITTEN);
    order_start_block(block);
}

NEVER_INLINE void check_op(struct checked_warp *warp, struct site *site, uint32_t lanes) {
    const struct op *op = site->op;
    if (warp->spoilt.count) flows_follow(warp, site, lanes);
    if (!lanes) return;
    switch (site->role) {
    case ROLE_OTHER: break;
    case ROLE_CLOSE_COPIES: flights_close_group(warp, lanes); break;
    case ROLE_AWAIT_COPIES: flights_await(warp, lanes, op->immediate); break;
    case ROLE_ORDER: signals_fence(warp, site, lanes); break;
    case ROLE_EXCHANGE:
        barriers_exchange(warp, site, lanes);
        if (site->flow == FLOW_SHUFFLE) flows_shuffle(warp, site, lanes);
        break;
    case ROLE_CALL: spoilt_call(warp, op, lanes); break;
    case ROLE_RETURN: spoilt_return(warp, op, lanes); break;
    case ROLE_TEXTURE: findings_note_gap(warp->block->launch->checker, GAP_TEXTURE); break;
    default: access_check(warp, site, lanes);
    }
}

static void before_op(struct inspector *inspector, struct warp *warp, const struct op *op,
                      uint32_t lanes) {
    struct checked_launch *launch = launch_of(inspector);
    if (LIKELY(launch->sites[op->number].role == ROLE_OTHER && !launch->spoilt_warps)) return;
    check_op(warp_of(launch, warp), site_of(launch, op, warp->frame), lanes);
}

// Later launches must still know what this one has written.
static void before_unchosen_op(struct inspector *inspector, struct warp *warp, const struct op *op,
                               uint32_t lanes) {
    struct checked_launch *launch = launch_of(inspector);
    struct site *site = site_of(launch, op, warp->frame);
    if (lanes && (site->role == ROLE_WRITE || site->role == ROLE_UPDATE) &&
        op->mode.space != PTX_SPACE_SHARED && op->mode.space != PTX_SPACE_LOCAL)
        access_check(warp_of(launch, warp), site, lanes);
}

static void faulted(struct inspector *inspector, struct warp *warp, const struct op *op,
                    unsigned lane, const struct error *fault) {
    struct checked_launch *launch = launch_of(inspector);
    struct site *site = site_of(launch, op, warp->frame);
    const char *message = error_message(fault), *freed = strstr(message, "free was given");
    enum finding_kind kind = fault->kind == ERROR_MISALIGNED_ADDRESS ? FINDING_MISALIGNED
                             : fault->kind != ERROR_ILLEGAL_ADDRESS  ? FINDING_FAULT
                             : freed                                 ? FINDING_BAD_FREE
                                                                     : FINDING_OUT_OF_BOUNDS;
    if (op == launch->reported_op || !finding_is_new(launch->checker, kind, site, NULL, 0)) return;
    struct party party = party_of(warp_of(launch, warp), lane, site, "fault");
    uint64_t address = freed ? strtoull(freed + strlen("free was given"), NULL, 16) : 0;
    json_t *memory = place_in_buffer(buffer_at(launch->checker, address, 1), launch, address);
    finding_send(launch->checker, memory, &party, NULL, "%.*s", (int)strcspn(message, "\n"),
                 message);
}

static void warp_arrives(struct inspector *inspector, struct warp *arriving, uint32_t name) {
    struct checked_warp *warp = warp_of(launch_of(inspector), arriving);
    barriers_arrive(warp, name);
    if (arriving->groups[0].op->mode.variant == VARIANT_arrive) order_arrive(warp, name);
}

static void barrier_opens(struct inspector *inspector, struct block *opening, uint32_t name) {
    struct checked_block *block = *slot_of(launch_of(inspector), opening);
    barriers_open(block, name);
    order_open_barrier(block, name);
}

static void lanes_meet(struct inspector *inspector, struct warp *warp, uint32_t lanes) {
    barriers_meet(warp_of(launch_of(inspector), warp), lanes);
}

static void call_wrote(struct inspector *inspector, struct warp *warp, unsigned lane,
                       uint64_t address, uint64_t bytes) {
    access_note_call_write(warp_of(launch_of(inspector), warp), lane, address, bytes);
}

static struct checker *checker_of(struct inspection *inspection) {
    return CONTAINER_OF(inspection, struct checker, inspection);
}

static struct inspector *launch_begins(struct inspection *inspection, struct launch *begun) {
    static const struct inspector CHOSEN = {block_started, before_op,  faulted,   warp_arrives,
                                            barrier_opens, lanes_meet, call_wrote},
                                  UNCHOSEN = {block_started, before_unchosen_op, faulted,
                                              .call_wrote = call_wrote};
    struct checker *checker = checker_of(inspection);
    const struct ptx_launch *setup = &begun->grid->launch;
    const struct task *floor;
    struct task *task = task_begin(checker, begun->caller.work, &floor);
    task->kernel = kernel_for(checker, begun->caller.request.kernel);
    task->launch_number = begun->record.call_number;
    task->block_size = setup->block;
    struct checked_launch *launch = CHECK_NEW(struct checked_launch, 1);
    *launch = (struct checked_launch){
        .inspector = begun->choice.chosen ? CHOSEN : UNCHOSEN,
        .checker = checker,
        .launch = begun,
        .notes = notes_of(begun->caller.work),
        .task = *task,
        .sites = task->kernel->sites,
        .is_chosen = begun->choice.chosen,
        .floor_epoch = floor->first_epoch,
        .floor_task = floor->number,
        .shared_bytes = setup->dynamic_shared_bytes ? setup->kernel->dynamic_shared_offset_bytes +
                                                          setup->dynamic_shared_bytes
                                                    : setup->kernel->needs.shared_bytes,
        .next = checker->running,
    };
    launch->blocks = CHECK_NEW(struct checked_block *, slot_count(launch));
    if (!launch->is_chosen) findings_note_gap(checker, GAP_LAUNCH);
    checker->running = launch;
    return &launch->inspector;
}

static void launch_ends(struct inspection *inspection, struct launch *ended) {
    struct checker *checker = checker_of(inspection);
    struct checked_launch *launch = launch_of(ended->inspector), **link = &checker->running;
    bool is_deadlocked =
        ended->record.end == LAUNCH_FAULTED && ended->caller.device->fault.kind == ERROR_DEADLOCK;
    for (size_t i = 0, count = slot_count(launch); i < count; i++) {
        if (is_deadlocked && launch->blocks[i]) barriers_report_deadlock(launch->blocks[i]);
        free_block(launch->blocks[i]);
    }
    while (*link != launch) link = &(*link)->next;
    *link = launch->next;
    free(launch->blocks);
    free(launch);
    findings_flush(checker);
}

static void module_placed(struct inspection *inspection, const struct module *module) {
    buffers_add_variables(checker_of(inspection), module);
}

static void module_goes(struct inspection *inspection, const struct module *module) {
    kernels_forget(checker_of(inspection), module);
}

static void transfer_ends(struct inspection *inspection, struct work *work,
                          const struct transfer *transfer) {
    transfer_check(checker_of(inspection), work, transfer);
}

struct checker *checker_new(struct system *system, struct checker_setup setup) {
    struct checker *checker = CHECK_NEW(struct checker, 1);
    checker->inspection = (struct inspection){.launch_begins = launch_begins,
                                              .launch_ends = launch_ends,
                                              .module_placed = module_placed,
                                              .module_goes = module_goes,
                                              .transfer_ends = transfer_ends,
                                              .keeps_accesses_apart = true};
    checker->setup = setup;
    checker->system = system;
    system_inspect(system, &checker->inspection);
    buffers_start(checker);
    streams_start(checker);
    return checker;
}

void checker_free(struct checker *checker) {
    if (!checker) return;
    buffers_free(checker);
    call_sites_free(checker);
    kernels_forget(checker, NULL);
    knowledge_clear(&checker->host_tasks);
    tdestroy(checker->findings, free);
    free(checker->owners);
    free(checker);
}
