#include "timing/plugs.h"

#include <inttypes.h>

static void refuse_service(const struct warpsim_context *context, const char *name) {
    const struct plug *plug = (const struct plug *)context;
    plugs_refuse(plug->all, plug, "it asked %s, which this place does not offer", name);
}

static struct warpsim_origin no_warp_origin(const struct warpsim_context *context, unsigned warp) {
    (void)warp;
    refuse_service(context, "warp_origin");
    return (struct warpsim_origin){.kernel = ""};
}

static bool no_room(const struct warpsim_context *context, unsigned sm) {
    (void)sm;
    refuse_service(context, "has_room");
    return false;
}

static struct warpsim_origin no_request_origin(const struct warpsim_context *context,
                                               const struct warpsim_dram_request *request) {
    (void)request;
    refuse_service(context, "request_origin");
    return (struct warpsim_origin){.kernel = ""};
}

static uint64_t no_request_cycle(const struct warpsim_context *context,
                                 const struct warpsim_dram_request *request) {
    (void)request;
    refuse_service(context, "request_cycle");
    return 0;
}

// One hook serves both caches, so it is easy to ask in the wrong place.
static struct warpsim_services with_refusals(const struct warpsim_services *offered) {
    return (struct warpsim_services){
        offered->warp_origin ? offered->warp_origin : no_warp_origin,
        offered->has_room ? offered->has_room : no_room,
        offered->request_origin ? offered->request_origin : no_request_origin,
        offered->request_cycle ? offered->request_cycle : no_request_cycle};
}

struct plugs *plugs_new(struct plug_board *board, enum place_kind kind, uint32_t number,
                        void *owner, const struct warpsim_services *services) {
    const struct gpu_config *gpu = board->gpu;
    struct plugs *plugs = gpu->policy_count ? STORE_NEW(board->store, struct plugs, 1) : NULL;
    if (!plugs) return NULL;
    *plugs = (struct plugs){.count = gpu->policy_count,
                            .kind = kind,
                            .board = board,
                            .services = with_refusals(services)};
    for (uint32_t i = 0; i < plugs->count; i++) {
        const struct loaded_policy *loaded = &gpu->policies[i];
        const struct warpsim_policy *policy = loaded->policy;
        size_t bytes = kind == PLACE_SM          ? policy->sm_state_bytes
                       : kind == PLACE_PARTITION ? policy->partition_state_bytes
                                                 : policy->dispatcher_state_bytes;
        void *state = bytes ? store_alloc(board->store, 1, bytes) : NULL;
        if (bytes && !state) return NULL;
        plugs->each[i] =
            (struct plug){{state, loaded->options, plugs->uncounted, 0, number, &plugs->services},
                          policy,
                          loaded->first_counter,
                          owner,
                          plugs};
        plugs->chooses_warps |= !!policy->choose_warp;
        plugs->chooses_requests |= !!policy->choose_request;
        plugs->watches_caches |= policy->choose_set || policy->bypasses || policy->choose_victim ||
                                 policy->line_evicted || policy->cache_accessed || policy->prefetch;
    }
    return plugs;
}

void plugs_set_moment(struct plugs *plugs, struct counters *counters, uint64_t cycle) {
    for (struct plug *plug = plugs->each; plug < plugs->each + plugs->count; plug++) {
        plug->context.counters =
            (counters ? counters->of_policies : plugs->uncounted) + plug->first_counter;
        plug->context.cycle = cycle;
    }
}

void plugs_refuse(const struct plugs *plugs, const struct plug *plug, const char *format, ...) {
    static const char *const PLACES[] = {[PLACE_SM] = "on SM",
                                         [PLACE_PARTITION] = "in partition",
                                         [PLACE_DISPATCHER] = "in dispatcher"};
    struct plug_board *board = plugs->board;
    uint64_t order = (uint64_t)plugs->kind << 32 | plug->context.place;
    pthread_mutex_lock(&board->lock);
    if (!board->fault.kind || order < board->fault_order) {
        va_list arguments;
        va_start(arguments, format);
        error_set_v(&board->fault, ERROR_CONFIG, format, arguments);
        va_end(arguments);
        error_set(&board->fault, ERROR_CONFIG,
                  "the plug-in %s made an illegal choice %s %u at cycle %" PRIu64 ": %s",
                  plug->policy->name, PLACES[plugs->kind], plug->context.place, plug->context.cycle,
                  error_message(&board->fault));
        board->fault_order = order;
    }
    pthread_mutex_unlock(&board->lock);
}

struct warpsim_origin origin_of_packet(const struct plug_board *board,
                                       const struct packet *packet) {
    static const uint8_t ACTIONS[] = {[PACKET_READ] = WARPSIM_LOAD,
                                      [PACKET_WRITE] = WARPSIM_STORE,
                                      [PACKET_ATOMIC] = WARPSIM_ATOMIC};
    const struct seated_launch *launch = &board->launches[packet->kernel];
    return (struct warpsim_origin){
        launch->kernel,
        launch->number,
        packet->block,
        packet->sm,
        packet->warp,
        packet->op,
        packet->client == CLIENT_instruction_read ? WARPSIM_FETCH : ACTIONS[packet->kind]};
}
