#include "timing/memory/packet.h"

#include <stdlib.h>
#include <string.h>

enum { FIRST_CAPACITY = 32 };

bool queue_make_room(struct packet_queue *queue) {
    if (queue->head > queue->capacity / 2) {
        queue->end -= queue->head;
        memmove(queue->items, queue->items + queue->head, queue->end * sizeof *queue->items);
        queue->head = 0;
        return true;
    }
    uint32_t capacity = max_u64(FIRST_CAPACITY, 2 * (uint64_t)queue->capacity);
    struct packet *larger = reallocarray(queue->items, capacity, sizeof *larger);
    if (!larger) {
        atomic_store(queue->out_of_memory, true);
        return false;
    }
    queue->items = larger;
    queue->capacity = capacity;
    return true;
}

void queue_free(struct packet_queue *queue) { free(queue->items); }
