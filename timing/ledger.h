// Counters, kept apart for each running launch. A launch has a seat while it runs, and every
// request carries that number. Each SM and each partition has its own account, so that no two
// threads count in one place.
#pragma once
#include "base/counters.h"
#include "base/util.h"

struct ledger_entry {
    // An SM's requests that are queued or unanswered, and when it last finished something.
    _Alignas(HOST_LINE_BYTES) uint64_t open_requests;
    uint64_t last_cycle;
    uint64_t live_warps, active_since;
    struct observer *observer; // of the launch, once it has had a block here
    uint64_t second_ops;       // those that shared an issue slot
    struct op_meter *meters;   // the observer's, for the share that this SM is in
    bool *marks;
    bool is_traced;
    struct counters counters;
};

// A seat's entries are made when it is first taken.
struct ledger {
    struct ledger_entry *seats[MAX_RESIDENT_KERNELS];
};

struct account {
    const struct ledger *ledger;
    uint32_t number;
};

static inline struct ledger_entry *account_entry(struct account account, unsigned seat) {
    return &account.ledger->seats[seat][account.number];
}

static inline struct counters *account_counters(struct account account, unsigned seat) {
    return &account_entry(account, seat)->counters;
}
