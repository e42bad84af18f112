// Named parts of a program. A work counts for those that were open when it was asked for, so a
// region is finished only once it has been closed and all of its work is done.
#pragma once
#include "base/records.h"

struct region {
    struct region_record record;
    uint64_t references; // its opener's, and those of the sets that hold it
    // Takes it over, once there are none.
    void (*finished)(struct region *region);
    // When its launches ran, of those that a later one may overlap.
    struct busy_span *spans;
    size_t span_count;
};

void region_release(struct region *region);

struct region_set {
    uint64_t references;
    size_t count;
    struct region *regions[];
};

// These take NULL too. A set is freed with its last reference.
struct region_set *region_set_retain(struct region_set *set);
void region_set_release(struct region_set *set);

// `device_is_idle` says that no other timed launch runs there.
void region_add_launch(struct region *region, const struct gpu_config *gpu,
                       const struct launch_record *launch, bool device_is_idle);
void region_add_transfer(struct region *region, const struct transfer_record *transfer);

// These serve a device's totals too.
void reading_add_launch(struct reading *reading, const struct gpu_config *gpu,
                        const struct launch_record *launch, int64_t overlap_cycles);
void reading_add_transfer(struct reading *reading, const struct transfer_record *transfer);
