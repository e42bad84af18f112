// The one list of the figures that are derived from counters. report/rates.c has the formulas.
#pragma once
#include <stddef.h>

// X(name, unit, meaning)
#define RATES(X)                                                                                 \
    X(seconds, "s", "Simulated time: cycles over the core clock")                                \
    X(ptx_thread_ipc, "thread instructions a cycle", "PTX instructions over cycles, whole GPU")  \
    X(ptx_warp_ipc, "warp instructions a cycle", "PTX instructions over cycles, whole GPU")      \
    X(ipc, "machine ops a cycle", "On each SM")                                                  \
    X(issue_utilization, "fraction", "Issue slots that issued")                                  \
    X(occupancy, "fraction", "Live warps over warp slots, on SMs with a live warp")              \
    X(active_lanes, "lanes", "The mean over machine ops, of 32")                                 \
    X(memory_stall_ratio, "fraction",                                                            \
      "Memory stall time over execution time: the issue slots under `memory` in the tree, over " \
      "all")                                                                                     \
    X(fp16_flops_per_second, "FLOP/s", "fp16_flops over time")                                   \
    X(fp32_flops_per_second, "FLOP/s", "fp32_flops over time")                                   \
    X(fp64_flops_per_second, "FLOP/s", "fp64_flops over time")                                   \
    X(tensor_flops_per_second, "FLOP/s", "tensor_flops over time")                               \
    X(coalescing, "fraction", "Sectors that global accesses need, over those that they touch")   \
    X(bank_conflict_share, "fraction", "Passes over shared memory that were for bank conflicts") \
    X(instruction_hit_rate, "fraction", "Fetches that hit, or found their line on its way")      \
    X(constant_hit_rate, "fraction", "Loads through the constant cache that did")                \
    X(l1_hit_rate, "fraction", "Data accesses that hit, or found their data on its way")         \
    X(l2_hit_rate, "fraction", "Accesses that hit, or found their data on its way")              \
    X(memory_latency_cycles, "cycles", "The mean round trip from an SM to L2 or DRAM")           \
    X(shared_bytes_per_second, "B/s",                                                            \
      "A row of banks for each pass that was no conflict, over time")                            \
    X(shared_utilization, "fraction", "SMs' cycles with a pass over shared memory")              \
    X(l1_bytes_per_second, "B/s", "Sectors that went through L1 or past it, over time")          \
    X(l1_utilization, "fraction", "SMs' cycles for which those held the data path")              \
    X(l2_bytes_per_second, "B/s", "Sectors that SMs read or wrote in L2, over time")             \
    X(l2_utilization, "fraction", "That over the slices' peak")                                  \
    X(dram_bytes_per_second, "B/s", "Bursts read or written, over time")                         \
    X(dram_utilization, "fraction", "DRAM cycles with data on the bus")

// Only regions have these.
#define REGION_RATES(X)                                                                            \
    X(copy_in_bytes_per_second, "B/s", "Of copies to the device, while they ran")                  \
    X(copy_out_bytes_per_second, "B/s", "Of copies to the host, while they ran")                   \
    X(copy_within_bytes_per_second, "B/s", "Of copies within a device, while they ran")            \
    X(copy_peer_bytes_per_second, "B/s", "Of copies between devices, while they ran")              \
    X(fill_bytes_per_second, "B/s", "Of fills, while they ran")                                    \
    X(host_file_read_bytes_per_second, "B/s", "Host measurement: bytes read, over host_ns")        \
    X(host_file_written_bytes_per_second, "B/s", "Host measurement: bytes written, over host_ns")  \
    X(host_file_bytes_per_second, "B/s", "Host measurement: both, over host_ns")                   \
    X(host_mpi_sent_bytes_per_second, "B/s", "Host measurement: bytes sent, over host_ns")         \
    X(host_mpi_received_bytes_per_second, "B/s", "Host measurement: bytes received, over host_ns") \
    X(host_mpi_bytes_per_second, "B/s", "Host measurement: both, over host_ns")

#define X(name, unit, meaning) +1
enum { LAUNCH_RATE_COUNT = RATES(X), RATE_COUNT = LAUNCH_RATE_COUNT REGION_RATES(X) };
#undef X

// RATES, and then REGION_RATES.
extern const struct rate_info { const char *name, *unit, *meaning; } RATE_INFOS[RATE_COUNT];

// RATE_COUNT if there is none.
size_t rate_find(const char *name);
