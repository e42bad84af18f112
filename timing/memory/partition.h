// A memory partition: one DRAM channel, and the L2 slices in front of it.
//
// Where L2 has two sides, as on the A100 and the H100, each slice has a partner on the other side.
// An SM asks only the slices of its own side. For an address that belongs to the partner, a slice
// answers from a clean copy or passes the request over their link. Partners' partitions advance
// together, so the link may be quicker than a window.
#pragma once
#include "timing/memory/address_map.h"
#include "timing/memory/cache.h"
#include "timing/memory/crossbar.h"
#include "timing/memory/dram.h"

struct slice {
    struct port port;
    struct cache cache;
    uint64_t wake; // NEVER while a request is refused
    uint64_t free_tick;
    uint64_t refused_cycle;                          // of the first request, or NEVER
    struct packet_queue link_requests, link_replies; // from the partner
    uint64_t link_free_tick;                         // towards it
    uint32_t open_far_writes;                        // and atomics
};

struct partition {
    _Alignas(64) uint64_t wake;
    uint64_t last_cycle; // at which anything happened
    uint64_t events;     // a measure of the host's work, which the caller may reset
    const struct gpu_config *gpu;
    struct address_map map;
    uint64_t l2_period_ticks;
    uint64_t busy_ticks[MAX_SECTORS_PER_PACKET + 1]; // of a slice, by a request's sectors
    uint32_t slice_count;
    bool serves_ahead;         // a short cut for hits, which changes no result
    uint32_t refused_slices;   // bits
    uint32_t dirty_ways;       // 0 for no limit
    struct partition *partner; // itself where L2 has one side; otherwise the caller sets it
    struct account account;
    struct dram dram;
    struct slice slices[MAX_SLICES_PER_CHANNEL];
};

// False when out of memory.
bool partition_init(struct partition *partition, const struct gpu_config *gpu,
                    struct account account, struct store *store);

void partition_plug_in(struct partition *partition, struct plug_board *board, uint32_t number);

// Starts the host fetching the first that partition_advance needs, with no miss of its own.
void partition_preload(const struct partition *partition, uint32_t slice_count);
// Runs every cycle before `end`, and its partner's too.
void partition_advance(struct partition *partition, uint64_t end);

// Leaves clean data in L2, at no cost. `slice` is the number within the partition.
void partition_install(struct partition *partition, unsigned slice, uint64_t address,
                       uint8_t sectors);

// Whether a slice has the whole line. That counts as a use of it.
bool partition_holds(struct partition *partition, unsigned slice, uint64_t address);
// Brings in a line of code at once, for the launch in `seat`.
void partition_prefetch(struct partition *partition, unsigned slice, uint64_t address,
                        unsigned seat);
// Empties L2. No fill may be on its way.
void partition_flush(struct partition *partition);
// Counts the waits that are cut short at `end`.
void partition_abandon(struct partition *partition, uint64_t end);
