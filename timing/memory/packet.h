// A request for part of one line, or its reply, and the queues in which they wait.
#pragma once
#include <emmintrin.h>

#include "base/counters.h"
#include "base/preload.h"
#include "timing/clock.h"
#include "timing/store.h"

enum { MAX_SECTORS_PER_PACKET = 4 };

enum packet_kind { PACKET_READ, PACKET_WRITE, PACKET_ATOMIC };

// What the SM does with the reply.
enum packet_route { ROUTE_TO_LOAD, ROUTE_TO_WARP, ROUTE_TO_CACHE, ROUTE_NOWHERE };

struct packet {
    uint64_t address;    // of a line of the cache that asks
    uint64_t cycle;      // at which it leaves the queue that it is in
    uint32_t sent_cycle; // the low half
    // Of a write: the 4-byte words that it covers whole. Of an atomic: the most on one address.
    uint32_t words;
    // Who caused it.
    uint32_t block, op;
    uint16_t sm;
    uint8_t kernel, warp; // the first is the launch's seat
    uint32_t tag; // what waits for the reply: a load of the SM, or a line of the cache that asks
    uint16_t slice;
    uint8_t sectors; // bits
    uint8_t kind, route, client;
    uint8_t payload_sectors; // on the crossbar
    bool is_far : 1;         // `slice` is only the partner of the address's own
    bool crossed : 1;        // and has passed the request on
    bool skips_l2 : 1;       // and the partner has sent it straight to DRAM
    bool from_dram : 1;      // the reply had to wait for DRAM
};

// Bits for the units of `unit_bytes` that [start, end) of a line touches.
static inline uint32_t units_between(uint32_t start, uint32_t end, uint32_t unit_bytes) {
    return (UINT64_C(1) << divide_up(end, unit_bytes)) - (UINT64_C(1) << start / unit_bytes);
}

static inline uint32_t words_of_sectors(uint8_t sectors) {
    // The product has a copy of the four bits 7 apart, which brings each to the foot of its byte.
    return (sectors * 0x204081U & 0x01010101U) * 0xff;
}

// A sector is a byte of a mask of words. These give those with all of their words, and with any.
static inline uint8_t whole_sectors_of(uint32_t words) {
    return _mm_movemask_epi8(_mm_cmpeq_epi8(_mm_cvtsi32_si128((int)words), _mm_set1_epi8(-1)));
}
static inline uint8_t touched_sectors_of(uint32_t words) { return whole_sectors_of(~words) ^ 0xf; }

// A ring. It starts as {0}, with `store` set, and grows to the most that backpressure lets in. If
// it cannot grow the packet is lost, and the store says so.
struct packet_queue {
    struct packet *items;
    uint32_t head, end; // these count on past the capacity
    uint32_t capacity;  // a power of two
    struct store *store;
};

bool queue_grow(struct packet_queue *queue, uint32_t more);
struct packet *queue_lost_packet(void);

static inline uint32_t queue_length(const struct packet_queue *queue) {
    return queue->end - queue->head;
}
static inline bool queue_is_empty(const struct packet_queue *queue) {
    return queue->head == queue->end;
}
static inline struct packet *queue_at(const struct packet_queue *queue, uint32_t position) {
    return &queue->items[position & (queue->capacity - 1)];
}
static inline struct packet *queue_first(const struct packet_queue *queue) {
    return queue_at(queue, queue->head);
}

static inline bool queue_reserve(struct packet_queue *queue, uint32_t more) {
    return LIKELY(queue_length(queue) + more <= queue->capacity) || queue_grow(queue, more);
}

// Gives the copy. It is best finished in place: changing a packet just before copying it stalls the
// host.
static inline struct packet *queue_push(struct packet_queue *queue, const struct packet *packet,
                                        uint64_t cycle) {
    struct packet *slot =
        queue_reserve(queue, 1) ? queue_at(queue, queue->end++) : queue_lost_packet();
    *slot = *packet;
    slot->cycle = cycle;
    return slot;
}

static inline uint64_t queue_next_cycle(const struct packet_queue *queue) {
    return queue_is_empty(queue) ? NEVER : queue_first(queue)->cycle;
}

static inline void queue_pop(struct packet_queue *queue) { queue->head++; }

// Starting again at the front keeps a short queue in the host's cache.
static inline void queue_rewind_if_empty(struct packet_queue *queue) {
    if (queue_is_empty(queue)) queue->head = queue->end = 0;
}

// Starts the host fetching `count` slots.
static inline void queue_preload(const struct packet_queue *queue, uint32_t position,
                                 uint32_t count) {
    if (!queue->items) return;
    const struct packet *first = queue_at(queue, position);
    size_t before_wrap = min_u64(count, queue->items + queue->capacity - first);
    preload_range(first, before_wrap * sizeof *first);
    preload_range(queue->items, (min_u64(count, queue->capacity) - before_wrap) * sizeof *first);
}
