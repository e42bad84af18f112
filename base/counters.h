// The one list of counters. The summary, the GPGPU-Sim log, the JSON, the API and the docs are
// views of it. All are counts, so that they add and subtract; rates are worked out when reporting.
#pragma once
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "base/gpu_config.h"

// X(name, unit, meaning). These and the FLOPs are counted in functional mode too.
#define PROGRAM_COUNTERS(X)                                                                        \
    X(blocks, "blocks", "Thread blocks started")                                                   \
    X(ptx_warp_insts, "warp instructions", "PTX instructions, once a warp, predicated off or not") \
    X(ptx_thread_insts, "thread instructions",                                                     \
      "PTX instructions, once for each lane that ran them")                                        \
    X(load_thread_insts, "thread instructions", "Loads and atomics to global or local memory")     \
    X(store_thread_insts, "thread instructions", "Stores to global or local memory")               \
    X(shared_thread_insts, "thread instructions", "Accesses to shared memory")                     \
    X(constant_thread_insts, "thread instructions", "Loads through the constant cache")

// Of the lanes that ran them. X(name, meaning)
#define FLOP_KINDS(X)                                                          \
    X(fp16, "Half and bfloat16 adds, multiplies and divisions; an FMA is two") \
    X(fp32, "Single-precision adds, multiplies and divisions; an FMA is two")  \
    X(fp64, "Double-precision adds, multiplies and divisions; an FMA is two")  \
    X(tensor, "Twice m x n x k for each matrix product, whatever the type of its elements")

// What a machine op does. X(name, meaning)
#define OP_KINDS(X)                                                                \
    X(integer, "Integer arithmetic, logic, moves, comparisons and selections")     \
    X(fp16, "Half-precision arithmetic")                                           \
    X(fp32, "Single-precision arithmetic")                                         \
    X(fp64, "Double-precision arithmetic")                                         \
    X(special_function, "Roots, reciprocals, transcendentals and whole divisions") \
    X(conversion, "Conversions and bit counts")                                    \
    X(tensor, "Matrix products")                                                   \
    X(uniform, "Arithmetic that runs once for the warp")                           \
    X(special_register, "Reads of special registers and of parameters")            \
    X(shuffle, "Shuffles, matches and reductions across a warp")                   \
    X(shared, "Accesses to shared memory")                                         \
    X(memory, "Global, generic, local, constant and texture accesses")             \
    X(branch, "Branches, calls, returns and exits")                                \
    X(barrier, "Arrivals at a barrier")                                            \
    X(control, "Fences, sleeps, waits for copies, and marks where lanes part or meet")

// A warp's accesses that join the queue to L1. X(name, meaning)
#define QUEUED_ACCESSES(X)                                 \
    X(global_load, "Global loads and asynchronous copies") \
    X(global_store, "Global stores")                       \
    X(global_atomic, "Global atomics and reductions")      \
    X(local, "Local loads and stores, spills included")    \
    X(constant, "Loads through the constant cache")        \
    X(texture, "Texture fetches")

// What became of an issue slot that issued nothing. X(name, meaning)
// A load's result counts as the latest of l1_data to constant_data that applies to it.
#define STALLS(X)                                                        \
    X(idle, "The launch had no warp there, or another had the slot")     \
    X(fetch, "Waiting for the instruction cache")                        \
    X(branch, "Waiting for a branch to resolve")                         \
    X(barrier, "Waiting at a barrier")                                   \
    X(fence, "Waiting for earlier stores or atomics to be performed")    \
    X(sleep, "Asleep in nanosleep")                                      \
    X(async_copy, "Waiting for asynchronous copies to land")             \
    X(dependency, "Waiting for the result of arithmetic")                \
    X(shared_data, "Waiting for shared memory or a shuffle")             \
    X(l1_data, "Waiting for a load that hit in L1")                      \
    X(l2_data, "Waiting for a load or an atomic that went as far as L2") \
    X(dram_data, "Waiting for a load or an atomic that needed DRAM")     \
    X(constant_data, "Waiting for a load through the constant cache")    \
    X(register_bank, "Reading operands that share a register bank")      \
    X(unit_busy, "Ready, but the arithmetic pipeline was busy")          \
    X(shared_queue, "Ready, but the shared-memory pipeline was full")    \
    X(memory_queue, "Ready, but the queue to L1 was full")

// Who asked a cache for data. X(name, meaning)
#define CACHE_CLIENTS(X)                              \
    X(global_read, "global loads, and atomics in L2") \
    X(local_read, "local loads")                      \
    X(constant_read, "constant loads")                \
    X(global_write, "global stores")                  \
    X(local_write, "local stores")                    \
    X(write_back, "dirty local data leaving L1")      \
    X(instruction_read, "instruction fetches")

// What a cache answered, for each sector (or line, where it has no sectors). The first four add up
// to the accesses. X(name, meaning)
#define CACHE_OUTCOMES(X)                                         \
    X(hit, "The data was present")                                \
    X(pending_hit, "The data was on its way for an earlier miss") \
    X(miss, "The line was absent")                                \
    X(sector_miss, "The line was present and the sector absent")  \
    X(refusal, "A request had to wait for a line, an MSHR or room in a queue")

// Those up to `active_warp_cycles` are known only once a launch has ended.
#define SM_COUNTERS(X)                                                                            \
    X(cycles, "cycles", "From the launch to its end, launch latency included")                    \
    X(launch_latency_cycles, "cycles", "Those before its first block could start")                \
    X(issue_slots, "slots", "Cycles times schedulers: the issued slots plus all stalls")          \
    X(issued_slots, "slots", "Slots that issued")                                                 \
    X(active_sm_cycles, "cycles", "Summed over SMs: cycles with a live warp")                     \
    X(active_warp_cycles, "cycles", "Summed over warps: cycles from start to exit")               \
    X(machine_ops, "warp instructions", "Machine ops issued; a dual issue gives two in one slot") \
    X(taken_branches, "warp instructions", "Times that a warp went elsewhere than the next op")   \
    X(divergent_branches, "warp instructions", "Branches and exits at which lanes parted")        \
    X(shared_accesses, "warp instructions", "Machine ops that accessed shared memory")            \
    X(shared_atomics, "warp instructions", "Those of them that were atomics")                     \
    X(shared_passes, "cycles", "Passes over shared memory")                                       \
    X(shared_conflict_cycles, "cycles", "Those of them that were for bank conflicts")             \
    X(global_sectors, "sectors", "Touched by global loads, stores and atomics")                   \
    X(global_needed_sectors, "sectors", "Those that would do, with each warp's addresses packed") \
    X(l1_sectors, "sectors", "Global, local and texture sectors that went through L1 or past it") \
    X(l1_passes, "cycles", "For which those held the data path that L1 and shared memory share")  \
    X(l1_prefetch_sectors, "sectors", "Fetched into L1 for a plug-in")                            \
    X(l1_blocked_cycles, "cycles",                                                                \
      "Summed over SMs: cycles that L1 kept a refused request waiting")                           \
    X(memory_requests, "requests", "Requests from SMs to L2 that were answered")                  \
    X(memory_request_cycles, "cycles", "Summed over those requests: the round trip")              \
    X(request_flits, "flits", "Flits from SMs to L2")

#define PARTITION_COUNTERS(X)                                                                  \
    X(reply_flits, "flits", "Flits from L2 to SMs")                                            \
    X(l2_sectors, "sectors", "Sectors that SMs read or wrote in L2")                           \
    X(l2_atomic_sectors, "sectors", "Those of them that atomics touched")                      \
    X(l2_far_sectors, "sectors", "Those of them that only the other L2 partition could serve") \
    X(l2_prefetch_sectors, "sectors", "Fetched into L2 for a plug-in")                         \
    X(l2_blocked_cycles, "cycles",                                                             \
      "Summed over slices: cycles that L2 kept a refused request waiting")                     \
    X(dram_read_bursts, "bursts", "Bursts read from DRAM")                                     \
    X(dram_write_bursts, "bursts",                                                             \
      "Bursts written to DRAM; dirty data still in L2 is not counted")                         \
    X(dram_activates, "commands", "Rows opened")                                               \
    X(dram_row_hits, "requests", "Requests that found their row open")                         \
    X(dram_busy_cycles, "DRAM cycles", "Summed over channels: cycles with data on the bus")    \
    X(dram_cycles, "DRAM cycles", "Summed over channels: cycles elapsed")

// These belong to no launch, so only regions and the API have them.
#define RUN_COUNTERS(X)                                                                 \
    X(launches, "launches", "Launches that the other counters cover")                   \
    X(untimed_launches, "launches", "Those that they leave out, since a selection did") \
    X(elapsed_ns, "ns", "Simulated time, by the host's clock")

// X(name, meaning). Each has its bytes, and the simulated time that they took.
#define TRANSFER_KINDS(X)                             \
    X(copy_in, "Copies from the host to the device")  \
    X(copy_out, "Copies from the device to the host") \
    X(copy_within, "Copies within a device")          \
    X(copy_peer, "Copies between two devices")        \
    X(fill, "Fills, as by cudaMemset")

// These are measured on the host, for the whole process, and differ from run to run.
#define HOST_COUNTERS(X)                                                                       \
    X(host_ns, "ns", "Host measurement: wall time outside warpsim's calls")                    \
    X(host_file_read_bytes, "bytes", "Host measurement: read from files, pipes and terminals") \
    X(host_file_written_bytes, "bytes", "Host measurement: written to them")                   \
    X(host_mpi_sent_bytes, "bytes", "Host measurement: given to MPI for other ranks")          \
    X(host_mpi_received_bytes, "bytes", "Host measurement: taken from MPI for this rank")

#define X(name, meaning) FLOPS_##name,
enum flop_kind { FLOP_KINDS(X) FLOP_KIND_COUNT };
#undef X
#define X(name, meaning) KIND_OF_OP_##name,
enum op_kind { OP_KINDS(X) OP_KIND_COUNT };
#undef X
#define X(name, meaning) QUEUED_##name,
enum queued_kind { QUEUED_ACCESSES(X) QUEUED_KIND_COUNT };
#undef X
#define X(name, meaning) STALL_##name,
enum stall { STALLS(X) STALL_COUNT };
#undef X
#define X(name, meaning) CLIENT_##name,
enum cache_client { CACHE_CLIENTS(X) CLIENT_COUNT };
#undef X
#define X(name, meaning) OUTCOME_##name,
enum cache_outcome { CACHE_OUTCOMES(X) OUTCOME_COUNT };
#undef X
#define X(name, meaning) TRANSFER_##name,
enum transfer_kind { TRANSFER_KINDS(X) TRANSFER_KIND_COUNT };
#undef X

#define COUNTER_MEMBER(name, unit, meaning) uint64_t name;

// Nothing but uint64_t, so that it can be walked as an array of COUNTER_COUNT. What SMs count comes
// first, and what memory partitions count last.
struct counters {
    PROGRAM_COUNTERS(COUNTER_MEMBER)
    uint64_t flops[FLOP_KIND_COUNT];
    SM_COUNTERS(COUNTER_MEMBER)
    uint64_t ops_by_kind[OP_KIND_COUNT];
    uint64_t queued_accesses[QUEUED_KIND_COUNT];
    uint64_t stall_slots[STALL_COUNT];
    uint64_t ops_by_active_lanes[WARP_LANES + 1]; // only a trace has ops of no lanes
    uint64_t l1[CLIENT_COUNT]
               [OUTCOME_COUNT]; // the data, constant and instruction caches of the SMs
    uint64_t of_policies[WARPSIM_MOST_COUNTERS]; // on SMs and elsewhere
    PARTITION_COUNTERS(COUNTER_MEMBER)
    uint64_t l2[CLIENT_COUNT][OUTCOME_COUNT];
};

// All that a program can read, and that a region has. Likewise an array of READING_COUNT.
struct reading {
    struct counters kernels;
    RUN_COUNTERS(COUNTER_MEMBER)
    uint64_t transfer_bytes[TRANSFER_KIND_COUNT], transfer_ns[TRANSFER_KIND_COUNT];
    HOST_COUNTERS(COUNTER_MEMBER)
};

enum {
    COUNTER_COUNT = sizeof(struct counters) / sizeof(uint64_t),
    READING_COUNT = sizeof(struct reading) / sizeof(uint64_t),
};

// For any two structs of one kind that hold nothing but counts.
#define ADD_COUNTS(total, more) \
    add_counts((uint64_t *)(total), (const uint64_t *)(more), sizeof *(total) / sizeof(uint64_t))

static inline void add_counts(uint64_t *__restrict total, const uint64_t *more, size_t count) {
    for (size_t i = 0; i < count; i++) total[i] += more[i];
}

static inline void counters_add(struct counters *total, const struct counters *more) {
    ADD_COUNTS(total, more);
}

static inline uint64_t sum_of_counts(const uint64_t *counts, size_t count) {
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += counts[i];
    return sum;
}

// These index the flat arrays. A counter has the same index in both.
#define COUNTER_INDEX(member) (offsetof(struct counters, member) / sizeof(uint64_t))
#define READING_INDEX(member) (offsetof(struct reading, member) / sizeof(uint64_t))

static inline uint64_t counter_value(const struct counters *counters, size_t index) {
    return ((const uint64_t *)counters)[index];
}

static inline uint64_t reading_value(const struct reading *reading, size_t index) {
    return ((const uint64_t *)reading)[index];
}

struct counter_info {
    char name[48];
    const char *unit;
    char meaning[160];
};

// For an index below READING_COUNT. It lasts as long as the process.
const struct counter_info *counter_info(size_t index);
// The room for plug-ins' counters has no names until one of these gives them, for the whole
// process. The first is for a run, and comes before any other. The second is for stored results: it
// gives the counter of that name, or else the next that is free, and false if there is none.
void counters_name_policies(const struct gpu_config *gpu);
bool counter_adopt(const struct warpsim_counter *counter, size_t *index);
static inline bool counter_exists(size_t index) { return *counter_info(index)->name; }
// Of a counter or an option.
static inline bool is_name_of_plugin_item(const char *name) { return strchr(name, '.'); }
// The error names the nearest, or says that it is a rate.
bool counter_find(const char *name, size_t *index, struct error *error);

// Without the prefixes and suffixes of their counters.
const char *stall_name(enum stall stall);
const char *transfer_kind_name(enum transfer_kind kind);

// False for a counter of a part that this GPU lacks or idealises, or that only timing counts.
// Reports leave those out, so that 0 always means "none".
bool counter_is_modelled(size_t index, const struct gpu_config *gpu, bool timed);

static inline bool counter_is_by_sm(size_t index) { return index < COUNTER_INDEX(reply_flits); }
static inline bool counter_is_of_policy(size_t index) {
    return index - COUNTER_INDEX(of_policies) < WARPSIM_MOST_COUNTERS;
}
static inline bool counter_is_of_host(size_t index) { return index >= READING_INDEX(host_ns); }

// The host's counters that a process has no way to measure.
struct unmeasured {
    bool files, mpi;
};

static inline bool counter_is_unmeasured(size_t index, struct unmeasured unmeasured) {
    return index >= READING_INDEX(host_mpi_sent_bytes)
               ? unmeasured.mpi
               : index >= READING_INDEX(host_file_read_bytes) && unmeasured.files;
}

// The counters that %pm0 and the next read, from a list with commas. Each is an SM's, and is known
// while its launch runs. Gives how many there are, or -1 and a clause for after the option's name.
int counters_of_monitors(const char *list, size_t indices[MONITOR_COUNT], struct error *error);
bool monitors_check(const char *list, struct error *error);
