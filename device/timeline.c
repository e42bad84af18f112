#include "device/timeline.h"

#include <stdlib.h>

#include "base/util.h"
#include "device/regions.h"

struct follower {
    struct work *work;
    struct follower *next;
};

struct work *work_new(struct timeline *timeline, const struct work_type *type, size_t data_bytes) {
    static const struct work_type MARK = {0};
    struct work *work = malloc(sizeof *work);
    void *data = data_bytes ? calloc(1, data_bytes) : NULL;
    if (!work || (data_bytes && !data)) {
        free(work);
        free(data);
        return NULL;
    }
    *work = (struct work){type ? type : &MARK,
                          timeline,
                          .holds = 1,
                          .references = 1,
                          .followers_end = &work->followers,
                          .data = data,
                          .data_bytes = data_bytes};
    return work;
}

struct work *work_retain(struct work *work) {
    if (work) work->references++;
    return work;
}

void work_release(struct work *work) {
    if (!work || --work->references) return;
    const struct work_watcher *watcher = work->notes ? work->timeline->watcher : NULL;
    if (watcher) watcher->free_notes(work->notes);
    free(work->data);
    free(work);
}

void work_keep(struct work **place, struct work *work) {
    work_retain(work);
    work_release(*place);
    *place = work;
}

// Works that are due at the same time go in the order in which they became so.
static bool goes_before(const struct work *a, const struct work *b) {
    return a->time_ps != b->time_ps ? a->time_ps < b->time_ps : a->due_number < b->due_number;
}

// Of two skew heaps.
static struct work *merge(struct work *a, struct work *b) {
    struct work *root, **link = &root;
    while (a && b) {
        struct work *first = goes_before(a, b) ? a : b;
        b = first == a ? b : a;
        a = first->right;
        first->right = first->left;
        *link = first;
        link = &first->left;
    }
    *link = a ? a : b;
    return root;
}

static void make_due(struct work *work) {
    struct timeline *timeline = work->timeline;
    work->due_number = timeline->made_due++;
    work->left = work->right = NULL;
    timeline->first_due = merge(timeline->first_due, work);
}

void work_hold(struct work *work) { work->holds++; }

static void tell_order(struct timeline *timeline, struct work *later, const struct work *earlier) {
    if (timeline->watcher) timeline->watcher->follows(timeline->watcher, later, earlier);
}

void work_note_seen(const struct work *work) { tell_order(work->timeline, NULL, work); }

void work_let_go(struct work *work, uint64_t time_ps) {
    tell_order(work->timeline, work, work->timeline->cause);
    work->time_ps = max_u64(work->time_ps, time_ps);
    if (--work->holds == 0) make_due(work);
}

void work_follow(struct work *work, struct work *earlier) {
    if (!earlier) return;
    if (earlier->state == WORK_DONE) {
        tell_order(work->timeline, work, earlier);
        work->time_ps = max_u64(work->time_ps, earlier->time_ps);
        return;
    }
    struct follower *follower = malloc(sizeof *follower);
    if (!follower) {
        work->timeline->exhausted = true;
        return;
    }
    *follower = (struct follower){work, NULL};
    *earlier->followers_end = follower;
    earlier->followers_end = &follower->next;
    work_hold(work);
}

void work_submit(struct work *work, uint64_t earliest_ps) {
    work->state = WORK_WAITING;
    if (work->data) work->regions = region_set_retain(work->timeline->regions);
    if (work->type->submitted) work->type->submitted(work);
    work->timeline->open_works++;
    work->timeline->open_bytes += work->data_bytes;
    work_let_go(work_retain(work), earliest_ps);
}

void work_leave_to(struct work *work, struct work *heir) {
    if (work->references > 1) {
        work_follow(work, heir);
    } else if (work->followers) {
        *heir->followers_end = work->followers;
        heir->followers_end = work->followers_end;
        work->followers = NULL;
        work->followers_end = &work->followers;
    }
}

void work_group_add(struct work_group *group, struct work *work) {
    if (!group->gathering) {
        group->gathering = work_new(work->timeline, NULL, 0);
        if (!group->gathering) {
            work->timeline->exhausted = true;
            return;
        }
        work_follow(group->gathering, group->gathered);
    }
    work_follow(group->gathering, work);
}

struct work *work_group_end(struct work_group *group) {
    if (!group->gathering) return group->gathered;
    struct work *end = group->gathering;
    work_release(group->gathered);
    *group = (struct work_group){.gathered = end};
    work_submit(end, 0);
    return end;
}

void work_group_clear(struct work_group *group) {
    work_release(work_group_end(group));
    group->gathered = NULL;
}

void timeline_use_regions(struct timeline *timeline, struct region_set *regions) {
    struct region_set *before = timeline->regions;
    timeline->regions = region_set_retain(regions);
    region_set_release(before);
}

uint64_t timeline_next_ps(const struct timeline *timeline) {
    return timeline->first_due ? timeline->first_due->time_ps : NEVER_PS;
}

static void start(struct work *work) {
    work->state = WORK_STARTED;
    work_hold(work);
    if (work->type->start) work->type->start(work);
    work_let_go(work, 0);
}

static void end(struct work *work) {
    work->state = WORK_DONE;
    work->timeline->open_works--;
    work->timeline->open_bytes -= work->data_bytes;
    if (work->type->end) work->type->end(work);
    if (work->timeline->watcher) work->timeline->watcher->ends(work->timeline->watcher, work);
    work->timeline->cause = work;
    for (struct follower *follower = work->followers, *next; follower; follower = next) {
        next = follower->next;
        work_let_go(follower->work, work->time_ps);
        free(follower);
    }
    free(work->data);
    work->data = NULL;
    region_set_release(work->regions);
    work->regions = NULL;
    work_release(work);
}

void timeline_step(struct timeline *timeline) {
    struct work *work = timeline->first_due;
    timeline->first_due = merge(work->left, work->right);
    work_lend_regions(work);
    if (work->state == WORK_WAITING)
        start(work);
    else
        end(work);
    timeline_use_regions(timeline, NULL);
    timeline->cause = NULL;
}
