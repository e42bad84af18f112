#include "trace/feed.h"

#include <stdlib.h>
#include <string.h>

#include "base/thread_pool.h"

enum {
    MOST_QUEUED_BYTES = 8 << 20, // in memory or in the spill
    FIRST_RING_SIZE = 64,
    // The guess is made at whichever of these comes first, which is before the queue can be full.
    GUESSING_LINES = 1 << 14,
    GUESSING_BLOCKS = 256,
};

static void lock(struct feed *feed) { pthread_mutex_lock(&feed->lock); }
static void await_change(struct feed *feed) { pthread_cond_wait(&feed->changed, &feed->lock); }

static void unlock(struct feed *feed, bool has_news) {
    pthread_mutex_unlock(&feed->lock);
    if (has_news) pthread_cond_broadcast(&feed->changed);
}

static uint64_t queued_bytes_of(const struct trace_block *block) {
    return sizeof *block + block->bytes;
}

static bool has_room(const struct feed *feed, uint64_t most_bytes) {
    return feed->queued_bytes < most_bytes || feed->made_count < feed->wanted_count;
}

// One SM may start its block long after the others have started later ones, so no size is enough.
static bool free_next_place(struct feed *feed) {
    if (!feed->ring[feed->made_count % feed->ring_size]) return true;
    struct trace_block **ring = calloc(2 * feed->ring_size, sizeof(struct trace_block *));
    if (!ring) return error_out_of_memory(&feed->error);
    for (uint64_t serial = feed->made_count - feed->ring_size; serial < feed->made_count; serial++)
        ring[serial % (2 * feed->ring_size)] = feed->ring[serial % feed->ring_size];
    free(feed->ring);
    feed->ring = ring;
    feed->ring_size *= 2;
    return true;
}

// Returns whether to go on.
static bool publish(struct feed *feed, struct trace_block *block, uint64_t line_count) {
    lock(feed);
    feed->ring[feed->made_count++ % feed->ring_size] = block;
    feed->queued_bytes += queued_bytes_of(block);
    bool guesses =
        !feed->known_ops && (line_count >= GUESSING_LINES || feed->made_count >= GUESSING_BLOCKS);
    if (guesses) feed->known_ops = max_u64(feed->code.main_op_end, 1);
    if (guesses || feed->takers) pthread_cond_broadcast(&feed->changed);
    feed->is_full = !has_room(feed, MOST_QUEUED_BYTES);
    while (feed->is_full && !feed->must_stop) await_change(feed);
    bool goes_on = !feed->must_stop && free_next_place(feed);
    unlock(feed, false);
    return goes_on;
}

static bool prepare(struct feed *feed) {
    feed->ring_size = FIRST_RING_SIZE;
    feed->ring = calloc(feed->ring_size, sizeof(struct trace_block *));
    return (feed->ring && trace_code_init(&feed->code)) || error_out_of_memory(&feed->error);
}

static void *read_file(void *context) {
    struct feed *feed = context;
    bool goes_on = trace_file_open(&feed->file, feed->path, &feed->error) && prepare(feed);
    lock(feed);
    feed->has_header = goes_on;
    pthread_cond_broadcast(&feed->changed);
    while (goes_on && !feed->may_read && !feed->must_stop) await_change(feed);
    goes_on &= !feed->must_stop;
    unlock(feed, false);
    uint64_t line_count = 0;
    for (struct trace_block *block; goes_on && (block = packer_next_block(&feed->packer));)
        goes_on = publish(feed, block, line_count += block->counts[COUNTER_INDEX(ptx_warp_insts)]);
    lock(feed);
    if (!feed->known_ops) feed->known_ops = max_u64(feed->code.main_op_end, 1);
    feed->has_ended = true;
    unlock(feed, true);
    return NULL;
}

struct feed *feed_open(const char *path, const struct gpu_config *gpu, struct block_budget *budget,
                       struct error *error) {
    struct feed *feed = malloc(sizeof *feed);
    if (!feed) {
        error_out_of_memory(error);
        return NULL;
    }
    *feed =
        (struct feed){.file.sorter_bytes = budget->most_bytes / 2,
                      .code = {&feed->file.header, gpu},
                      .packer = {&feed->file, &feed->code, budget, .only_counts = gpu->functional},
                      .path = strdup(path),
                      .lock = PTHREAD_MUTEX_INITIALIZER,
                      .changed = PTHREAD_COND_INITIALIZER};
    feed->has_thread = feed->path && thread_start(&feed->thread, read_file, feed);
    if (feed->has_thread) return feed;
    error_set(error, ERROR_OUT_OF_MEMORY, "cannot start a thread to read %s", path);
    feed_free(feed);
    return NULL;
}

void feed_stop(struct feed *feed) {
    lock(feed);
    feed->must_stop = true;
    unlock(feed, true);
    if (feed->has_thread) pthread_join(feed->thread, NULL);
    feed->has_thread = false;
}

void feed_free(struct feed *feed) {
    if (!feed) return;
    feed_stop(feed);
    for (uint64_t i = 0; feed->ring && i < feed->ring_size; i++)
        packer_free_block(&feed->packer, feed->ring[i]);
    free(feed->ring);
    packer_clear(&feed->packer);
    trace_code_clear(&feed->code);
    trace_file_close(&feed->file);
    error_clear(&feed->error);
    free(feed->path);
    free(feed);
}

const struct trace_header *feed_header(struct feed *feed, struct error *error) {
    lock(feed);
    while (!feed->has_header && !feed->has_ended) await_change(feed);
    unlock(feed, false);
    if (feed->has_header) return &feed->file.header;
    error_move(error, &feed->error);
    return NULL;
}

void feed_start(struct feed *feed) {
    lock(feed);
    bool is_news = !feed->may_read;
    feed->may_read = true;
    unlock(feed, is_news);
}

uint32_t feed_guess_ops(struct feed *feed) {
    feed_start(feed);
    lock(feed);
    while (!feed->known_ops) await_change(feed);
    unlock(feed, false);
    return feed->known_ops;
}

// The thread is woken only once half of the queue is free, or a block is wanted.
static bool wakes_thread(struct feed *feed) {
    if (!feed->is_full || !has_room(feed, MOST_QUEUED_BYTES / 2)) return false;
    feed->is_full = false;
    return true;
}

struct trace_block *feed_take(struct feed *feed, uint64_t serial, bool *has_failed) {
    lock(feed);
    feed->wanted_count = max_u64(feed->wanted_count, serial + 1);
    if (wakes_thread(feed)) pthread_cond_broadcast(&feed->changed);
    feed->takers++;
    while (serial >= feed->made_count && !feed->has_ended) await_change(feed);
    feed->takers--;
    struct trace_block **place = &feed->ring[serial % feed->ring_size],
                       *block = serial < feed->made_count ? *place : NULL;
    if (block) {
        *place = NULL;
        feed->queued_bytes -= queued_bytes_of(block);
        if (block->unknown) unknown_opcodes_merge(&feed->unknown, block->unknown);
    }
    *has_failed = !block && feed->error.kind;
    unlock(feed, wakes_thread(feed));
    return block;
}
