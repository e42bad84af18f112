// What the files of this folder share.
#pragma once
#include "device/chooser.h"
#include "device/inspection.h"
#include "device/regions.h"
#include "device/system.h"
#include "ptx/ptx.h"
#include "timing/timing.h"
#include "trace/recording.h"

struct kernel {
    const char *name;
    struct ptx_kernel *code; // NULL for one that is replayed
    uint32_t traced_ops;     // and then the length of its code, as far as is known
    struct kernel_attributes attributes;
    uint64_t code_offset; // where the instruction caches find it; 0 until its first launch
    // See watch.c.
    struct code_place *places; // by machine op, filled in as they are needed
    uint64_t watched_launches;
    uint64_t mapped_cycles; // of the longest launch, whose heat maps stand for the kernel
};

struct module {
    struct device *device;
    struct ptx_program *program;
    void *memory;
    void *kernels; // a search tree of those that have been lowered
    struct module *next;
};

struct launch;

// Where a launch's ops come from. The last two are called even if the first was not, or failed.
struct launch_kind {
    // Sets `timed.source`, which one that is skipped may lack.
    bool (*prepare)(struct launch *launch, struct error *error);
    // Of one that is not timed, as ptx_grid_run_round.
    bool (*run_round)(struct launch *launch, uint64_t inst_limit, struct ptx_round *round,
                      struct error *error);
    // Adds the PROGRAM_COUNTERS and the FLOPs to its record, and to its SMs' totals.
    void (*count)(struct launch *launch);
    void (*release)(struct launch *launch);
};

extern const struct launch_kind EMULATED_LAUNCH, RECORDED_LAUNCH, REPLAYED_LAUNCH;

// The data of a launch's work.
struct launch {
    struct caller caller;
    struct launch *next; // among those that wait for a seat, or that run
    struct choice choice;
    struct launch_record record;
    const struct launch_kind *kind;
    struct ptx_grid *grid;
    struct inspection *inspection; // that has heard of its beginning
    struct inspector *inspector;
    struct recorder *recorder;
    uint64_t recorded_lines;
    struct trace_source *replayed;
    struct timing_launch timed; // its source, seat and blocks serve one that is not timed too
    uint64_t seen_activity, stuck_at_activity; // as the system counts it
    // One that is not timed has a nominal clock of its own.
    uint64_t start_ps, next_ps;
    bool has_run; // all its blocks, and it ends at `next_ps`
    bool is_skipped;
    char parameters[];
};

struct device {
    struct system *system;
    struct gpu_config gpu;
    unsigned number;
    struct module *modules;
    struct texture_table textures;
    uint64_t code_end; // the offset after the last kernel's code
    bool has_faulted;
    struct error fault; // until the system hands it over
    uint64_t engine_free_ps[ENGINE_COUNT];

    // Oldest first, with a queue for each priority from the greatest down.
    struct launch_queue {
        struct launch *first, *last;
    } waiting[LEAST_PRIORITY - GREATEST_PRIORITY + 1];
    struct launch *running;
    unsigned timed_count; // of those
    struct seat {
        bool taken;
        struct ptx_workspace workspace;
        struct watch *watch; // once a launch there has been watched
    } seats[MAX_RESIDENT_KERNELS];
    char *grid_barriers;        // one for each seat, from the first cooperative launch on
    struct timing *timing;      // NULL in functional mode, and until it is needed
    struct recording recording; // with no folder, there is none
    uint64_t windows;
    uint64_t functional_cycle;  // where a kernel's clock starts, with no timing
    uint64_t clock_lead_cycles; // of the model over simulated time, to keep up with that clock

    // See totals.c.
    struct reading totals;
    struct counters *sm_totals; // from the first timed launch on
    struct series *series;
    uint64_t offered_points, busy_until_ps;
    unsigned series_halvings;
    bool series_ends_out_of_turn;

    // Of the whole run, for its limits.
    uint64_t busy_cycles, thread_insts, blocks;
    uint64_t counted_cycle; // up to which `busy_cycles` goes
};

struct system {
    struct run_listener listener;
    const struct system_calls *system_calls;
    struct profile *profile;       // may be NULL
    struct inspection *inspection; // likewise
    enum simd simd;
    struct thread_pool *pool;
    struct thread_pool *untimed_pool; // for launches that are not timed
    struct memory *memory;
    struct device *devices;
    unsigned device_count;

    struct timeline timeline;
    uint64_t now_ps, ran_ahead_ps;
    uint64_t activity; // counts whatever may have let a waiting kernel go on
    uint64_t launches;
    struct chooser chooser;
    bool hit_limit;
    bool stopped; // the limit is the last chosen launch

    FILE *output; // collects what kernels print
    char *output_text;
    size_t output_bytes;
};

// device.c
// NULL when out of memory.
struct timing *device_timing(struct device *device);
// How long they take.
uint64_t device_ps_of(const struct device *device, uint64_t cycles);
// Between simulated time and the timing model's clock.
uint64_t device_ps_at(const struct device *device, uint64_t cycle);
uint64_t device_cycle_at(const struct device *device, uint64_t time_ps);

// transfer.c
// A copy has written these bytes of the address space.
void device_warm_l2(struct device *device, uint64_t offset, uint64_t bytes);

// emulated.c
bool emulated_allocate_grid_barriers(struct device *device, struct error *error);

// recorded.c
void recorded_note_write(struct device *device, const struct transfer_record *record,
                         uint64_t offset);

// system.c
void system_stop_if_finished(struct system *system);
// For a fault of warpsim's own, such as a full disk: the run fails even if the program ignores it.
void system_fail_run(const struct system *system);

// launch_check.c
struct occupancy launch_occupancy(const struct launch_request *request);
bool launch_check(const struct launch_request *request, struct error *error);

// launch.c
// Takes the next of those that wait for a seat, or gives NULL.
struct launch *launch_take_waiting(struct device *device);
// Gives free seats to the launches that wait for one.
void launch_seat_waiting(struct device *device, uint64_t time_ps);
// Gives the offset at which the instruction caches find its kernel.
uint64_t launch_place_code(const struct launch *launch, uint32_t op_count);
void launch_end(struct launch *launch, enum launch_end end, uint64_t time_ps);

// totals.c
// Before a timed launch. False when out of memory.
bool totals_prepare(struct device *device);
void totals_add_launch(struct device *device, const struct launch *launch);
void totals_add_transfer(struct device *device, const struct work *work,
                         const struct transfer_record *record);
// Offers the series a point.
void totals_sample(struct device *device, uint64_t cycle);

// watch.c
// Gives a timed launch an observer, if anybody wants one. False when out of memory.
bool watch_begin(struct launch *launch);
// What it found, which lasts until the seat's next launch; or NULL.
const struct launch_detail *watch_end(struct launch *launch);
void watch_free(struct watch *watch);

// run.c
uint64_t run_next_ps(const struct device *device);
void run_step(struct device *device);
// True of a device that runs nothing, too.
bool run_is_stuck(const struct device *device);
void run_declare_deadlock(struct device *device);
// Ends all that the device runs or has waiting. With no `fault`, a limit has been reached.
void run_stop(struct device *device, struct error *fault);

// A limit of 0 is none.
static inline uint64_t left_of(uint64_t limit, uint64_t used) {
    return !limit ? UINT64_MAX : used < limit ? limit - used : 0;
}
