#include "timing/chip.h"

// A smaller window is done before other threads could start.
enum { LEAST_EVENTS_TO_SHARE = 256 };

// Senders post in order of their number. Slices are numbered across the channels first, so a share
// of the partitions needs a row of mailboxes for each slice of a channel.
static bool side_init(struct chip *chip, struct side *side, uint32_t part_count,
                      uint32_t rows_per_share) {
    side->parts = STORE_NEW(chip->store, struct part, part_count);
    side->part_ticks = STORE_NEW(chip->store, uint32_t, part_count);
    side->part_count = part_count;
    side->most_shares = min_u64(thread_pool_size(chip->pool), part_count);
    for (uint32_t i = 0; side->parts && i < part_count; i++) side->parts[i].wake = NEVER;
    return network_init(&side->network, chip->gpu, side == &chip->sm_side,
                        side->most_shares * rows_per_share, chip->store);
}

bool chip_init(struct chip *chip, const struct gpu_config *gpu, struct thread_pool *pool,
               enum simd simd, const struct ledger *ledger, struct store *store) {
    static const struct window_runner *const RUNNERS[SIMD_COUNT] = {
        &WINDOW_RUNNER_plain, &WINDOW_RUNNER_avx2, &WINDOW_RUNNER_avx512};
    *chip = (struct chip){
        .gpu = gpu,
        .pool = pool,
        .runner = RUNNERS[simd],
        .ledger = ledger,
        .store = store,
        .sms = STORE_NEW(store, struct sm *, gpu->sm_count),
        .partitions = STORE_NEW(store, struct partition, gpu->dram_channels),
        .map = address_map_of(gpu),
        .next_cycle = NEVER,
        .board = {gpu, store, .lock = PTHREAD_MUTEX_INITIALIZER},
    };
    for (uint32_t i = 0; chip->partitions && i < gpu->dram_channels; i++) {
        struct partition *partition = &chip->partitions[i];
        if (!partition_init(partition, gpu, (struct account){ledger, gpu->sm_count + i}, store))
            return false;
        partition_plug_in(partition, &chip->board, i);
        partition->partner = &chip->partitions[i ^ chip->map.has_sides];
    }
    return side_init(chip, &chip->sm_side, gpu->sm_count, 1) &&
           side_init(chip, &chip->partition_side, gpu->dram_channels / gpu->l2_sides,
                     gpu->slices_per_channel) &&
           !store->exhausted;
}

void chip_send_block(struct chip *chip, uint32_t number, struct block_arrival arrival) {
    struct part *part = &chip->sm_side.parts[number];
    part->wake = min_u64(part->wake, arrival.cycle);
    chip->next_cycle = min_u64(chip->next_cycle, arrival.cycle);
    if (!chip->sms[number]) {
        struct sm *sm = STORE_NEW(chip->store, struct sm, 1);
        if (!sm || !sm_init(sm, chip->gpu, (struct account){chip->ledger, number}, chip->store))
            return;
        sm_plug_in(sm, &chip->board);
        chip->sms[number] = sm;
    }
    sm_send_block(chip->sms[number], arrival);
}

static void run_share_of_sms(void *context, unsigned share, unsigned thread_count) {
    const struct chip *chip = context;
    (void)thread_count;
    chip->runner->run_sms(chip, share);
}

static void do_chore(struct chip *chip) {
    if (!chip->chore.run) return;
    uint64_t start_ticks = shares_now_ticks();
    chip->chore.run(chip->chore.context);
    chip->chore.run = NULL;
    chip->chore_ticks = shares_blend(chip->chore_ticks, shares_now_ticks() - start_ticks);
}

// The caller begins with the first share, unless another thread has beaten it to that.
static void run_share_of_partitions(void *context, unsigned share, unsigned thread_count) {
    struct chip *chip = context;
    (void)thread_count;
    if (pthread_equal(pthread_self(), chip->caller)) do_chore(chip);
    chip->runner->run_partitions(chip, share);
}

static void run_side(struct chip *chip, struct side *side, thread_pool_job *job, uint64_t start,
                     uint64_t end, uint32_t rows_per_share) {
    uint32_t share_count = side->recent_events >= LEAST_EVENTS_TO_SHARE ? side->most_shares : 1;
    shares_split(&side->shares, share_count, side->part_ticks, side->part_count,
                 chip->chore.run ? chip->chore_ticks : 0);
    network_open(&side->network, start, end, share_count * rows_per_share);
    if (share_count > 1)
        thread_pool_run(chip->pool, job, chip);
    else
        job(chip, 0, 1);
}

// Gives when the side next has something to do, unless mail wakes it.
static uint64_t survey(const struct chip *chip, struct side *side) {
    uint64_t wake = NEVER, events = 0;
    bool any_ran = false;
    for (const struct part *part = side->parts; part < side->parts + side->part_count; part++) {
        bool ran = part->counting_window == chip->window;
        wake = min_u64(wake, part->wake);
        events += ran ? part->events : 0;
        any_ran |= ran;
    }
    side->recent_events = events;
    side->has_mail = any_ran;
    return wake;
}

void chip_run_sms(struct chip *chip, uint64_t end) {
    chip->window++;
    run_side(chip, &chip->sm_side, run_share_of_sms, chip->next_cycle, end, 1);
    chip->next_cycle = survey(chip, &chip->sm_side);
}

void chip_run_partitions(struct chip *chip, struct chore chore) {
    uint64_t start = chip->sm_side.network.start, end = chip->sm_side.network.end;
    uint64_t lag_cycles = request_cycles(chip->gpu);
    struct side *side = &chip->partition_side;
    chip->caller = pthread_self();
    chip->chore = chore;
    run_side(chip, side, run_share_of_partitions, start + lag_cycles, end + lag_cycles,
             chip->gpu->slices_per_channel);
    do_chore(chip);
    uint64_t wake = survey(chip, side);
    if (wake != NEVER) chip->next_cycle = min_u64(chip->next_cycle, wake - lag_cycles);
    // If the next window follows at once, no reply can bring it forward. Each then waits for its
    // SM's thread.
    if (chip->next_cycle <= end || !side->has_mail) return;
    for (uint32_t i = 0; i < chip->sm_side.part_count; i++) {
        window_collect_replies(chip, i);
        chip->next_cycle = min_u64(chip->next_cycle, chip->sm_side.parts[i].wake);
    }
    side->has_mail = false;
}

void chip_note_counting(struct chip *chip, const struct partition *partition) {
    chip->partition_side.parts[(partition - chip->partitions) >> chip->map.has_sides]
        .counting_window = chip->window + 1;
}

static uint64_t last_cycle_of(const struct side *side) {
    uint64_t last_cycle = 0;
    for (uint32_t i = 0; i < side->part_count; i++)
        last_cycle = max_u64(last_cycle, side->parts[i].last_cycle);
    return last_cycle;
}

uint64_t chip_last_cycle(const struct chip *chip) {
    return max_u64(last_cycle_of(&chip->sm_side), last_cycle_of(&chip->partition_side));
}

void chip_flush_sms(struct chip *chip) {
    for (uint32_t i = 0; i < chip->gpu->sm_count; i++)
        if (chip->sms[i]) sm_flush(chip->sms[i]);
}

void chip_flush_l2(struct chip *chip) {
    for (uint32_t i = 0; i < chip->gpu->dram_channels; i++) partition_flush(&chip->partitions[i]);
}

void chip_abandon(struct chip *chip, uint64_t end) {
    for (uint32_t i = 0; i < chip->gpu->sm_count; i++)
        if (chip->sms[i]) sm_abandon(chip->sms[i], end);
    for (uint32_t i = 0; i < chip->gpu->dram_channels; i++)
        partition_abandon(&chip->partitions[i], end);
}
