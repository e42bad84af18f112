// One DRAM channel: banks with open rows, a data bus, and the timing constraints between commands.
//
// A policy chooses which request uses the bus next. The precharge and the activate that it needs
// are then placed as early as the constraints and its arrival allow, which is where a controller
// that prepares banks in parallel would have issued them. Times here are in DRAM cycles.
#pragma once
#include "timing/ledger.h"
#include "timing/plugs.h"

struct held_request {
    struct warpsim_dram_request request; // first, so that the one leads to the other
    struct packet packet;
};

static inline struct packet *packet_of(const struct warpsim_dram_request *request) {
    return &((struct held_request *)request)->packet;
}

struct dram_bank {
    uint64_t open_row;
    uint64_t column_ready, precharge_ready, activate_ready;
    uint8_t group;
};

struct dram {
    uint64_t wake; // in core cycles
    const struct gpu_config *gpu;
    const struct warpsim_policy *policy;
    struct plug built_in; // its context
    struct plugs *plugs;  // NULL unless one chooses
    struct account account;
    struct dram_timing timing;
    uint64_t period_ticks;
    uint32_t burst_bytes, burst_cycles, column_step_cycles;
    uint8_t bursts_of_sectors[MAX_SECTORS_PER_PACKET + 1];

    struct warpsim_dram_request *chosen, *free_requests;
    struct held_request *requests;
    uint32_t requests_touched;
    uint64_t sequence, served;
    uint64_t bus_ready[2]; // for a read and for a write
    uint64_t activate_ready;
    uint64_t next_refresh, refresh_step_cycles; // of any bank
    bool draining_writes;
    struct packet_queue finished; // reads, by the core cycle at which their data is back
    uint64_t group_ready[MAX_DRAM_BANKS];
    struct dram_bank banks[MAX_DRAM_BANKS];
    struct warpsim_dram_queue queues[2]; // the second is for writes, where they have their own
};

// False when out of memory.
bool dram_init(struct dram *dram, const struct gpu_config *gpu, struct account account,
               struct store *store);

// Gives the plugs of its partition, if there are any.
struct plugs *dram_plug_in(struct dram *dram, struct plug_board *board, uint32_t number);

// Whether it can take both a read and a write.
static inline bool dram_has_room(const struct dram *dram) {
    const struct warpsim_dram_queue *queues = dram->queues;
    return queues[1].capacity
               ? queues[0].count < queues[0].capacity && queues[1].count < queues[1].capacity
               : queues[0].count + 2 <= queues[0].capacity;
}

// How many requests it can take, and still have room.
static inline uint32_t dram_spare_entries(const struct dram *dram) {
    const struct warpsim_dram_queue *queues = dram->queues;
    uint32_t unused = queues[0].capacity - queues[0].count;
    if (!dram_has_room(dram)) return 0;
    return queues[1].capacity ? min_u64(unused, queues[1].capacity - queues[1].count) - 1
                              : unused - 2;
}

// `address` is within the channel. Gives the packet's copy, which for a read comes back
// through `finished`.
struct packet *dram_enqueue(struct dram *dram, const struct packet *packet, uint64_t address,
                            unsigned sectors, bool is_write, uint64_t core_cycle);
void dram_advance(struct dram *dram, uint64_t core_cycle);
// Starts the host fetching what a busy window will need.
void dram_preload(const struct dram *dram);

static inline uint64_t dram_activate_cycle(const struct dram *dram,
                                           const struct warpsim_dram_request *request) {
    const struct dram_bank *bank = &dram->banks[request->bank];
    uint64_t closed = bank->open_row == NEVER
                          ? request->arrival
                          : max_u64(request->arrival, bank->precharge_ready) + dram->timing.rp;
    return max_u64(closed, max_u64(bank->activate_ready, dram->activate_ready));
}

// The earliest at which a request's first column command could be issued.
static inline uint64_t dram_column_cycle(const struct dram *dram,
                                         const struct warpsim_dram_request *request) {
    const struct dram_bank *bank = &dram->banks[request->bank];
    uint64_t row_ready = bank->open_row == request->row
                             ? max_u64(request->arrival, bank->column_ready)
                             : dram_activate_cycle(dram, request) + dram->timing.rcd;
    return max_u64(row_ready,
                   max_u64(dram->bus_ready[request->is_write], dram->group_ready[bank->group]));
}
