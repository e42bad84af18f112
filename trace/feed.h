// A kernel's trace, which a thread of its own unpacks and parses a little ahead of the simulation.
#pragma once
#include <pthread.h>

#include "trace/packer.h"

struct feed {
    struct trace_file file;
    struct trace_code code;
    struct packer packer;
    struct error error; // the thread's, until it `has_ended`
    char *path;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool has_thread, has_header, may_read, has_ended, must_stop, is_full;
    uint32_t takers;           // that wait
    uint32_t known_ops;        // of the code, after its first few blocks; 0 until then
    struct trace_block **ring; // by serial
    uint64_t ring_size, made_count, wanted_count, queued_bytes;
    struct unknown_opcodes unknown; // of the blocks that have been taken
};

// Starts on the header. `gpu` and `budget` must outlast it. NULL on failure.
struct feed *feed_open(const char *path, const struct gpu_config *gpu, struct block_budget *budget,
                       struct error *error);
// Ends the thread. After it, `code` is whole and may be read.
void feed_stop(struct feed *feed);
void feed_free(struct feed *feed);

// Waits for it. NULL after a failure.
const struct trace_header *feed_header(struct feed *feed, struct error *error);
// Lets the thread go on to the blocks.
void feed_start(struct feed *feed);
// Starts it, and waits for a guess at the length of the code, which is the same in every run.
uint32_t feed_guess_ops(struct feed *feed);
// Waits for the block, which the caller frees with packer_free_block. Each is taken once, on any
// thread, and in about their order. NULL where the file has no more; `*has_failed` then says why.
struct trace_block *feed_take(struct feed *feed, uint64_t serial, bool *has_failed);
