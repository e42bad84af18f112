// The allocator of the addresses that all devices share. Pinned and managed memory come from it
// too, so that kernels reach them with no copy.
#pragma once
#include <stddef.h>

#include "base/util.h"
#include "device/pages.h"

// The first two count against a card, and only that device and its peers reach them.
enum memory_kind { MEMORY_DEVICE, MEMORY_MODULE, MEMORY_PINNED, MEMORY_MANAGED };

enum memory_origin { ORIGIN_HEAP, ORIGIN_REGISTERED, ORIGIN_POOL, ORIGIN_GRAPH, ORIGIN_IMPORTED };

enum { ALLOCATION_ALIGNMENT_BYTES = 512 };

struct allocation {
    char *start;
    size_t bytes;
    enum memory_kind kind;
    unsigned device;
    enum memory_origin origin;
    unsigned flags; // the caller's own
    void *keeper;   // likewise, of one that was declared
};

struct gauge {
    uint64_t bytes, high_bytes;
};

static inline void gauge_add(struct gauge *gauge, uint64_t bytes) {
    gauge->bytes += bytes;
    gauge->high_bytes = max_u64(gauge->high_bytes, gauge->bytes);
}

struct memory;
struct work;

// Hears of every allocation. One in a pool comes and goes when `work` ends, and any other at once.
struct memory_watcher {
    void (*allocated)(struct memory_watcher *watcher, const struct allocation *allocation,
                      struct work *work);
    // `is_abandoned`: the program did not free it, but reset its device.
    void (*freed)(struct memory_watcher *watcher, const struct allocation *allocation,
                  struct work *work, bool is_abandoned);
    // Another process may now write to it.
    void (*exported)(struct memory_watcher *watcher, const char *start);
};

// `capacity_bytes` is each card's memory.
struct memory *memory_new(uint64_t capacity_bytes, unsigned device_count, struct error *error);
void memory_free(struct memory *memory);
const struct address_space *memory_space(const struct memory *memory, unsigned device);
uint64_t memory_available_bytes(const struct memory *memory, unsigned device);
// Before any allocation. It also leaves a gap after each, and keeps freed addresses unused for a
// while, so that a stray access meets no other allocation.
void memory_watch(struct memory *memory, struct memory_watcher *watcher);
struct memory_watcher *memory_watcher(const struct memory *memory);

// At an offset that depends only on the calls so far. `bytes` is at least 1. Memory that is used
// again may keep its old contents. NULL on failure.
void *memory_allocate(struct memory *memory, size_t bytes, enum memory_kind kind, unsigned device,
                      struct error *error);
void memory_set_flags(struct memory *memory, void *start, unsigned flags);
// Where a caller may keep a block from malloc, which is freed with the allocation that starts
// there.
void **memory_notes(struct memory *memory, void *start);
// False if memory_allocate did not give it.
bool memory_release(struct memory *memory, void *start);
// All that was allocated or registered for the device. Reservations stay.
void memory_release_all(struct memory *memory, unsigned device);

// Finds the allocation that holds `address`.
bool memory_find(const struct memory *memory, const void *address, struct allocation *found);
// Whether the range starts among the devices' addresses, and the host would crash on part of it.
bool memory_is_unmapped(const struct memory *memory, const void *start, size_t bytes);
// Fills any memory with zeros. A long range of the devices' then takes none of the host's.
void memory_clear(struct memory *memory, char *start, size_t bytes);

// The other devices that reach what is allocated on this one.
device_set memory_peers(const struct memory *memory, unsigned device);
void memory_set_peers(struct memory *memory, unsigned device, device_set peers);

// Whether any byte of the range is registered.
bool memory_overlaps_registered(const struct memory *memory, const void *start, size_t bytes);
// Makes a range of the host's pinned memory. False when out of memory.
bool memory_register(struct memory *memory, const struct allocation *range, bool read_only);
void memory_unregister(struct memory *memory, void *start);

// A reservation is whole pages of addresses for another allocator. Only pages that are backed count
// and can be reached, and memory_find knows only what is declared in it. NULL on failure.
char *memory_reserve(struct memory *memory, size_t bytes, enum memory_kind kind, unsigned device,
                     device_set audience);
void memory_unreserve(struct memory *memory, char *reservation);
void memory_set_audience(struct memory *memory, char *reservation, device_set audience);
// Of the pages that the range touches.
uint64_t memory_unbacked_bytes(const struct memory *memory, const char *start, size_t bytes);
bool memory_back(struct memory *memory, char *start, size_t bytes);
// Takes the pages that the range fills, and gives how many bytes of them were backed.
uint64_t memory_unback(struct memory *memory, char *start, size_t bytes);
bool memory_declare(struct memory *memory, const struct allocation *allocation);
void memory_forget(struct memory *memory, void *start);

// As pages_export, and pages_import for a whole reservation.
int memory_export(struct memory *memory, const char *start, size_t bytes);
bool memory_import(struct memory *memory, char *reservation, int file, uint64_t file_offset);
