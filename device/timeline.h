// Simulated time, and the work that waits in it. Launches, copies, events and the nodes of graphs
// are all works: each starts when those that it follows are done. Nothing here reads the wall
// clock, so every answer repeats. Times are in picoseconds.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER_PS UINT64_MAX

struct work;

// Any function may be NULL. A work ends as it starts, unless `start` raises its time, holds it, or
// makes it follow other works.
struct work_type {
    void (*start)(struct work *work);
    void (*end)(struct work *work);
    void (*submitted)(struct work *work);
};

enum work_state { WORK_NEW, WORK_WAITING, WORK_STARTED, WORK_DONE };

struct work {
    const struct work_type *type;
    struct timeline *timeline;
    uint64_t time_ps; // no sooner than this does it start, or once started end; then, when it did
    enum work_state state;
    uint32_t holds, references;
    struct follower *followers, **followers_end;
    // In the heap of those that are due.
    uint64_t due_number;
    struct work *left, *right;
    void *data; // its type's own, which goes when it is done
    size_t data_bytes;
    struct region_set *regions; // that it counts for, until it is done; may be NULL
    void *notes;                // the watcher's own
};

// Hears what orders works, as opposed to when they happen to run. NULL stands for the host.
struct work_watcher {
    void (*follows)(struct work_watcher *watcher, struct work *later, const struct work *earlier);
    void (*ends)(struct work_watcher *watcher, struct work *work);
    void (*free_notes)(void *notes);
};

// Starts as {0}.
struct timeline {
    uint64_t host_ps;
    uint64_t open_works; // submitted and not done
    uint64_t open_bytes; // of their data
    bool exhausted;      // the host ran out of memory, and an order was lost
    struct work *first_due;
    uint64_t made_due;
    struct region_set *regions;   // of the works that are submitted next
    const struct work *cause;     // of what is submitted or let go now; NULL for the host
    struct work_watcher *watcher; // usually NULL
};

// With one reference, and `data_bytes` of zeros. `type` is NULL for a work that only marks a point.
// NULL when out of memory.
struct work *work_new(struct timeline *timeline, const struct work_type *type, size_t data_bytes);
// These take NULL too. A work that is never submitted must neither follow nor be followed.
struct work *work_retain(struct work *work);
void work_release(struct work *work);
// Releases what `*place` had, and retains `work` there.
void work_keep(struct work **place, struct work *work);

// Before it is submitted: `work` starts after `earlier` is done. Between its start and its end: it
// ends after that. `earlier` may be NULL.
void work_follow(struct work *work, struct work *earlier);
void work_submit(struct work *work, uint64_t earliest_ps);
// Like work_follow, for a started work that has no more to do and a `heir` that is not done. If
// nobody has a reference to the work, it hands its followers over and need not wait, so that a
// chain of works that each leave the rest to another does not grow.
void work_leave_to(struct work *work, struct work *heir);

// The host has learnt that the work is done, or is itself doing it.
void work_note_seen(const struct work *work);

static inline bool work_is_done_by(const struct work *work, uint64_t time_ps) {
    return work->state == WORK_DONE && work->time_ps <= time_ps;
}

// Keeps a work that has started from ending, until it is let go.
void work_hold(struct work *work);
void work_let_go(struct work *work, uint64_t time_ps);

// Works that something may come to wait for, all together. Starts as {0}.
struct work_group {
    struct work *gathering, *gathered;
};

void work_group_add(struct work_group *group, struct work *work);
// A work that is done when all so far are, or NULL if there have been none.
struct work *work_group_end(struct work_group *group);
void work_group_clear(struct work_group *group);

// The works that are submitted next count for these regions, of which there may be none. Those that
// one work submits as it starts or ends count for its own.
void timeline_use_regions(struct timeline *timeline, struct region_set *regions);
// What follows, until the step ends, is the work's doing.
static inline void work_lend_regions(const struct work *work) {
    work->timeline->cause = work;
    timeline_use_regions(work->timeline, work->regions);
}

uint64_t timeline_next_ps(const struct timeline *timeline);
// Starts or ends the work that is due next.
void timeline_step(struct timeline *timeline);
