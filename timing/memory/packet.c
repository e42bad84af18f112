#include "timing/memory/packet.h"

#include <string.h>

enum { FIRST_CAPACITY = 32 };

bool queue_make_room(struct packet_queue *queue) {
    struct packet *items = queue->items;
    uint32_t count = queue->end - queue->head;
    if (count >= queue->capacity / 2) {
        uint32_t capacity = max_u64(FIRST_CAPACITY, 2 * (uint64_t)queue->capacity);
        items = STORE_NEW(queue->store, struct packet, capacity);
        if (!items) return false;
        queue->capacity = capacity;
    }
    if (count) memmove(items, queue_first(queue), count * sizeof *items);
    queue->items = items;
    queue->head = 0;
    queue->end = count;
    return true;
}

struct packet *queue_lost_packet(void) {
    static _Thread_local struct packet lost;
    return &lost;
}
