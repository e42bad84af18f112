// An access whose memory is known, and the checks that an op is handed to.
#pragma once
#include "check/buffers.h"

// An access by some lanes of a warp, to one shadow.
struct access {
    struct checked_warp *warp;
    struct site *site;
    enum role role; // ROLE_READ, ROLE_WRITE, ROLE_UPDATE or ROLE_COPY
    uint32_t lanes, bytes;
    struct shadow *shadow;
    struct buffer *buffer; // NULL for shared and local memory
    uint64_t origin;       // the address of the shadow's first byte
    uint64_t offsets[WARP_LANES];
};

static inline bool is_shared(const struct access *access) {
    return access->origin >> 32 == WINDOW_SHARED;
}

// Those of `lanes` that touch what the first of them does.
static inline uint32_t lanes_at_first_offset(const struct access *access, uint32_t lanes) {
    uint64_t offset = access->offsets[lowest_bit(lanes)];
    uint32_t same = 0;
    EACH_BIT (lane, lanes) same |= (uint32_t)(access->offsets[lane] == offset) << lane;
    return same;
}

// accesses.c
void access_check(struct checked_warp *warp, struct site *site, uint32_t lanes);
void access_note_call_write(struct checked_warp *warp, unsigned lane, uint64_t address,
                            uint64_t bytes);
struct shadow *local_shadow(struct checked_warp *warp);

// barriers.c
void barriers_note_access(struct checked_warp *warp, struct site *site, uint32_t lanes);
void barriers_arrive(struct checked_warp *warp, uint32_t name);
void barriers_open(struct checked_block *block, uint32_t name);
void barriers_exchange(struct checked_warp *warp, struct site *site, uint32_t lanes);
void barriers_meet(struct checked_warp *warp, uint32_t lanes);
void barriers_report_deadlock(struct checked_block *block);

// transfers.c
void transfer_check(struct checker *checker, struct work *work, const struct transfer *transfer);
// Against the copies and fills that have touched its buffer.
void transfers_check_access(const struct access *access);
