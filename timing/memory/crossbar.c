#include "timing/memory/crossbar.h"

#include <string.h>

#include "timing/memory/ways.h"

enum {
    FIRST_MAILBOX_PACKETS = 8,
    MOST_TO_PRELOAD_EARLY = 12,
    MOST_TO_RANK = WAYS_AT_ONCE,
    MOST_CYCLES_TO_RANK = INT16_MAX / MOST_TO_RANK,
};

void port_init(struct port *port, const struct gpu_config *gpu, bool of_sm, uint64_t *owner_wake,
               struct store *store) {
    *port = (struct port){
        .incoming.store = store,
        .outgoing.store = store,
        .next_arrival = NEVER,
        .owner_wake = owner_wake,
        .flit_ticks = period_ticks(gpu, gpu->icnt_mhz) * (of_sm ? gpu->sms_per_port : 1),
    };
    for (unsigned sectors = 0; sectors <= MAX_SECTORS_PER_PACKET; sectors++) {
        uint32_t bytes = PACKET_HEADER_BYTES + sectors * SECTOR_BYTES;
        port->sent_flits[sectors] = divide_up(bytes, of_sm ? gpu->sm_flit_bytes : gpu->flit_bytes);
        port->received_flits[sectors] = divide_up(bytes, gpu->flit_bytes);
    }
    // A credit is away for up to a window and its packet's flit. There are enough for that, so the
    // window's length never limits bandwidth.
    uint64_t in_flight =
        divide_up((uint64_t)window_cycles(gpu) * TICKS_PER_CYCLE, port->flit_ticks) + 1;
    port->credits = (int32_t)min_u64(gpu->icnt_buffer_packets + in_flight, INT32_MAX / 2);
}

bool network_init(struct network *network, const struct gpu_config *gpu, bool of_requests,
                  uint32_t most_rows, struct store *store) {
    uint32_t receivers = of_requests ? gpu->dram_channels * gpu->slices_per_channel : gpu->sm_count;
    *network = (struct network){
        .mailboxes = STORE_NEW(store, struct mailbox, (size_t)most_rows * receivers),
        .receiver_count = receivers,
        .latency_cycles =
            of_requests ? request_cycles(gpu) : gpu->l2_round_trip_cycles - request_cycles(gpu),
        .lag_cycles = request_cycles(gpu),
        .of_requests = of_requests,
        .store = store,
    };
    return network->mailboxes;
}

static bool grow_mailbox(struct mailbox *box, struct store *store) {
    uint32_t capacity = max_u64(FIRST_MAILBOX_PACKETS, 2 * (size_t)box->capacity);
    struct packet *packets = STORE_GROW(store, box->packets, box->capacity, capacity);
    if (!packets) return false;
    box->packets = packets;
    box->capacity = capacity;
    return true;
}

// Queues are copied to locals here and below, since the compiler must assume that storing a packet
// could change them.
ALWAYS_INLINE uint64_t post(const struct network *network, struct mailbox *row, struct port *sender,
                            bool of_requests) {
    const struct packet_queue incoming = sender->incoming;
    for (uint32_t at = incoming.head - sender->taken; at != incoming.head; at++)
        row[of_requests ? queue_at(&incoming, at)->slice : queue_at(&incoming, at)->sm].credits++;
    sender->recently_taken = sender->taken;
    sender->has_backlog = queue_length(&incoming) > sender->taken;
    sender->taken = 0;
    queue_rewind_if_empty(&sender->incoming);

    struct packet_queue outgoing = sender->outgoing;
    for (uint64_t end = network->end; queue_next_cycle(&outgoing) < end; queue_pop(&outgoing)) {
        const struct packet *packet = queue_first(&outgoing);
        struct mailbox *box = &row[of_requests ? packet->slice : packet->sm];
        if (UNLIKELY(box->count == box->capacity) && !grow_mailbox(box, network->store)) continue;
        struct packet *slot = &box->packets[box->count++];
        *slot = *packet;
        preload_line((const char *)(slot + 1) + HOST_LINE_BYTES / 2);
    }
    sender->outgoing.head = outgoing.head;
    queue_rewind_if_empty(&sender->outgoing);
    return queue_next_cycle(&outgoing);
}

uint64_t network_post(const struct network *network, uint32_t row, struct port *sender) {
    struct mailbox *boxes = &network->mailboxes[(size_t)row * network->receiver_count];
    return network->of_requests ? post(network, boxes, sender, true)
                                : post(network, boxes, sender, false);
}

static struct mailbox *mailbox_of(const struct network *network, size_t row, uint32_t receiver) {
    return &network->mailboxes[row * network->receiver_count + receiver];
}

// These two put a receiver's mail in the room after the queue's end. Packets of one cycle stay in
// the order of their senders.

static void sort_by_ranking(const struct network *network, uint32_t receiver,
                            struct packet_queue queue) {
    const struct packet *packets[MOST_TO_RANK];
    int16_t keys[MOST_TO_RANK];
    uint32_t count = 0;
    for (uint32_t i = 0; i < MOST_TO_RANK; i++) keys[i] = INT16_MAX;
    for (uint32_t row = 0; row < network->row_count; row++) {
        const struct mailbox box = *mailbox_of(network, row, receiver);
        for (uint32_t i = 0; i < box.count; i++, count++) {
            packets[count] = &box.packets[i];
            keys[count] = (int16_t)((box.packets[i].cycle - network->start) * MOST_TO_RANK + count);
        }
    }
    for (uint32_t i = 0; i < count; i++)
        *queue_at(&queue, queue.end + count_bits(ways_below(keys, keys[i]))) = *packets[i];
}

static void sort_by_counting(const struct network *network, uint32_t receiver,
                             struct packet_queue queue) {
    uint64_t start = network->start, cycles = network->end - start;
    uint32_t positions[cycles];
    memset(positions, 0, sizeof positions);
    for (uint32_t row = 0; row < network->row_count; row++) {
        const struct mailbox box = *mailbox_of(network, row, receiver);
        for (size_t i = 0; i < box.count; i++) positions[box.packets[i].cycle - start]++;
    }
    uint32_t position = queue.end;
#pragma GCC unroll 8
    for (uint64_t cycle = 0; cycle < cycles; cycle++) {
        uint32_t count = positions[cycle];
        positions[cycle] = position;
        position += count;
    }
    for (uint32_t row = 0; row < network->row_count; row++) {
        const struct mailbox box = *mailbox_of(network, row, receiver);
        for (size_t i = 0; i < box.count; i++)
            *queue_at(&queue, positions[box.packets[i].cycle - start]++) = box.packets[i];
    }
}

static void wake_owner(const struct port *port, uint64_t cycle) {
    *port->owner_wake = min_u64(*port->owner_wake, cycle);
}

// The packets after the queue's end take the port in turn, and join the queue.
static void time_arrivals(const struct network *network, struct port *port, uint32_t count) {
    const struct packet_queue queue = port->incoming;
    uint64_t tick = port->receive_free_tick, flit_ticks = port->flit_ticks;
    uint64_t latency_cycles = network->latency_cycles;
    for (uint32_t at = queue.end; at != queue.end + count; at++) {
        struct packet *packet = queue_at(&queue, at);
        tick = max_u64(tick, (packet->cycle + latency_cycles) * TICKS_PER_CYCLE) +
               port->received_flits[packet->payload_sectors] * flit_ticks;
        packet->cycle = cycle_after_tick(tick);
    }
    port->receive_free_tick = tick;
    port->incoming.end += count;
    port->next_arrival = queue_first(&queue)->cycle;
    wake_owner(port, queue_at(&queue, queue.end)->cycle);
}

void network_preload(const struct network *network, uint32_t receiver) {
    for (uint32_t row = 0; row < network->row_count; row++) {
        const struct mailbox *box = mailbox_of(network, row, receiver);
        preload_few_lines(box->packets,
                          min_u64(box->count, MOST_TO_PRELOAD_EARLY) * sizeof *box->packets);
    }
}

void network_collect(const struct network *network, uint32_t receiver, struct port *port) {
    uint32_t count = 0, credits = 0;
    for (uint32_t row = 0; row < network->row_count; row++) {
        const struct mailbox *box = mailbox_of(network, row, receiver);
        preload_range(box->packets, box->count * sizeof *box->packets);
        count += box->count;
        credits += box->credits;
    }
    port->credits += (int32_t)credits;
    // Credits count from the start of the receiver's next window.
    if (credits && port->starved && port_has_credit(port))
        wake_owner(port, network->of_requests ? network->start + network->lag_cycles
                                              : network->end - network->lag_cycles);
    if (count && queue_reserve(&port->incoming, count)) {
        queue_preload(&port->incoming, port->incoming.end, count);
        if (count <= MOST_TO_RANK && network->end - network->start <= MOST_CYCLES_TO_RANK)
            sort_by_ranking(network, receiver, port->incoming);
        else
            sort_by_counting(network, receiver, port->incoming);
        time_arrivals(network, port, count);
    }
    for (uint32_t row = 0; row < network->row_count; row++)
        mailbox_of(network, row, receiver)->count = mailbox_of(network, row, receiver)->credits = 0;
}
