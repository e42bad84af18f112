// Calls the plug-ins' hooks for one place: an SM, a partition or the dispatcher. A choice that is
// not legal ends the launch with the window; meanwhile the built-in policy chooses.
#pragma once
#include "base/launch.h"
#include "timing/memory/packet.h"

// What all the places of a chip share.
struct plug_board {
    const struct gpu_config *gpu;
    struct store *store;
    struct seated_launch {
        const char *kernel;
        uint64_t number;
    } launches[MAX_RESIDENT_KERNELS];
    pthread_mutex_t lock;
    struct error fault;
    uint64_t fault_order; // of its place, so that the same one is told on any threads
};

enum place_kind { PLACE_SM, PLACE_PARTITION, PLACE_DISPATCHER };

struct plugs {
    struct plug {
        struct warpsim_context context; // first, so that a service finds the rest
        const struct warpsim_policy *policy;
        uint32_t first_counter;
        void *owner; // the SM, the channel or the dispatcher
        const struct plugs *all;
    } each[MAX_POLICIES];
    uint32_t count;
    enum place_kind kind;
    struct plug_board *board;
    struct warpsim_services services;
    bool chooses_warps, chooses_requests, watches_caches;
    uint64_t uncounted[WARPSIM_MOST_COUNTERS];
};

#define EACH_PLUG(plug, plugs, hook)                                                           \
    for (struct plug *plug = (plugs)->each; (plug) < (plugs)->each + (plugs)->count; (plug)++) \
        if ((plug)->policy->hook)

// NULL with no plug-in, and when the store is exhausted.
struct plugs *plugs_new(struct plug_board *board, enum place_kind kind, uint32_t number,
                        void *owner, const struct warpsim_services *services);
// For the calls that follow. With no `counters`, they count nothing.
void plugs_set_moment(struct plugs *plugs, struct counters *counters, uint64_t cycle);
// `format` says what the hook did.
void plugs_refuse(const struct plugs *plugs, const struct plug *plug, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

struct warpsim_origin origin_of_packet(const struct plug_board *board, const struct packet *packet);

static inline void *owner_of(const struct warpsim_context *context) {
    return ((const struct plug *)context)->owner;
}
