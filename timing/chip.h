// The SMs, the memory partitions and the crossbar, run a window at a time. First each SM advances
// alone, on any thread, and posts its requests. Then each partition collects its own, advances
// alone and posts its replies, which are all due in later windows. Whatever crosses is put in a
// fixed order, so the number of threads cannot change a result.
#pragma once
#include "base/simd.h"
#include "timing/core/sm.h"
#include "timing/memory/partition.h"
#include "timing/shares.h"

// What the chip needs to know of a part, so that one that sleeps is not touched. A part is an SM,
// or a partition with its partner.
struct part {
    uint64_t wake;            // or when its next packet leaves, if that is sooner
    uint64_t last_cycle;      // at which anything happened
    uint64_t counting_window; // the latest in or before which it may have changed its accounts
    uint32_t events;          // in that window
    bool has_retired;         // a block that the dispatcher has yet to hear of
};

// All the SMs, or all the partitions.
struct side {
    struct part *parts;
    uint32_t *part_ticks; // the host's time for each, kept while threads share them
    uint32_t part_count, most_shares;
    uint64_t recent_events;
    struct network network; // that it sends on
    bool has_mail;          // there may be some to collect from that
    struct shares shares;
};

// Work for the caller's thread that touches no partition, and so can go on beside them.
struct chore {
    void (*run)(void *context);
    void *context;
};

// window.c
struct chip;
struct window_runner {
    void (*run_sms)(const struct chip *chip, uint32_t share);
    void (*run_partitions)(const struct chip *chip, uint32_t share);
};
extern const struct window_runner WINDOW_RUNNER_plain, WINDOW_RUNNER_avx2, WINDOW_RUNNER_avx512;
void window_collect_replies(const struct chip *chip, uint32_t number);

struct chip {
    const struct gpu_config *gpu;
    struct thread_pool *pool;
    const struct window_runner *runner;
    const struct ledger *ledger; // the SMs' accounts, then the partitions'
    struct store *store;
    struct plug_board board;
    struct sm **sms; // each is made when it gets its first block
    struct partition *partitions;
    struct address_map map;
    uint64_t window; // the number of the latest, from 1
    pthread_t caller;
    struct side sm_side, partition_side;
    // Only the caller's thread uses these.
    uint64_t next_cycle; // where the next window starts, or NEVER if nothing more can happen
    struct chore chore;  // until it has been done
    uint32_t chore_ticks;
};

// False when out of memory. Later, the store says so.
bool chip_init(struct chip *chip, const struct gpu_config *gpu, struct thread_pool *pool,
               enum simd simd, const struct ledger *ledger, struct store *store);

// The two turns of a window, which runs from `next_cycle` to `end`.
void chip_run_sms(struct chip *chip, uint64_t end);
void chip_run_partitions(struct chip *chip, struct chore chore);

static inline uint64_t chip_window_start(const struct chip *chip) {
    return chip->sm_side.network.start;
}

void chip_send_block(struct chip *chip, uint32_t number, struct block_arrival arrival);

// The SM, if a block has retired on it since the last call.
static inline struct sm *chip_take_retiring_sm(struct chip *chip, uint32_t sm) {
    if (!chip->sm_side.parts[sm].has_retired) return NULL;
    chip->sm_side.parts[sm].has_retired = false;
    return chip->sms[sm];
}

// The slice in front of an address's DRAM.
struct home {
    struct partition *partition;
    uint32_t slice;
};

static inline struct home chip_home_of(const struct chip *chip, uint64_t address) {
    uint32_t slice = slice_of(&chip->map, address),
             in_channel = slice_in_channel(&chip->map, slice);
    return (struct home){&chip->partitions[slice - in_channel * chip->gpu->dram_channels],
                         in_channel};
}

// For a partition that has counted something between windows.
void chip_note_counting(struct chip *chip, const struct partition *partition);

static inline uint64_t chip_counting_window(const struct chip *chip, uint32_t account) {
    uint32_t sms = chip->sm_side.part_count;
    return account < sms
               ? chip->sm_side.parts[account].counting_window
               : chip->partition_side.parts[(account - sms) >> chip->map.has_sides].counting_window;
}

// At which anything happened.
uint64_t chip_last_cycle(const struct chip *chip);

// These empty the caches. No fill may be on its way.
void chip_flush_sms(struct chip *chip);
void chip_flush_l2(struct chip *chip);

// Counts the lives and the waits that are cut short at `end`.
void chip_abandon(struct chip *chip, uint64_t end);
