// A GPU's parameters, resolved and checked. base/config/ fills this in; everything else reads it.
// Cycles are core cycles unless a name says otherwise. Ranges given here are relied upon.
#pragma once
#include <stdbool.h>
#include <stdint.h>

#include "base/selection.h"
#include "include/warpsim_policy.h"

enum {
    WARP_LANES = 32,
    SECTOR_BYTES = 32,
    PACKET_HEADER_BYTES = 8,
    MAX_THREADS_PER_BLOCK = 1024,
    MAX_WARPS_PER_BLOCK = MAX_THREADS_PER_BLOCK / WARP_LANES,
    MAX_SMS = 1024,
    MAX_SCHEDULERS_PER_SM = 8,
    MAX_WARPS_PER_SM = 64,
    MAX_BLOCKS_PER_SM = 64,
    MAX_RESIDENT_KERNELS = 128,
    MAX_DEVICES = 8,
    MAX_PIPES_PER_UNIT = 16,
    MAX_SHARED_BANKS = 64,
    MAX_CARVEOUTS = 16,
    MAX_CACHE_LINES = 1 << 22, // in one cache
    MAX_DRAM_CHANNELS = 256,
    MAX_SLICES_PER_CHANNEL = 8,
    MAX_DRAM_BANKS = 64,
    MONITOR_COUNT = 8, // %pm0 to %pm7
    MONITOR_NAMES_BYTES = 512,
    TRACE_UNITS_BYTES = 1024,
    TRACE_COST_BYTES = 16,
    MAX_POLICIES = 4, // plug-ins
    POLICY_PATHS_BYTES = 2048,
    MAX_QUEUE_ENTRIES = 4096,   // any queue, buffer or MSHR count below
    MAX_LATENCY_CYCLES = 10000, // any latency or interval below, but those of a launch
};

// The kinds of pipeline in an SM. A config counts those before UNIT_BRANCH. Of the next three, each
// scheduler has one.
enum unit {
    UNIT_INT,    // with none, its work goes to UNIT_FP32
    UNIT_FP32,   // at least one
    UNIT_FP64,   // with none, its work goes to UNIT_SFU
    UNIT_SFU,    // at least one
    UNIT_TENSOR, // with none, a matrix product is 128 FMAs on UNIT_FP32
    UNIT_BRANCH,
    UNIT_MULTIPLY, // with MULTIPLY_ON_OWN
    UNIT_UNIFORM,
    UNIT_SHARED, // shared memory, and the shuffles that use its crossbar
    UNIT_MEMORY, // global, local and constant accesses
    UNIT_COUNT
};

// What a machine op is, as far as its cost goes. A config prices those before OP_PRICED_COUNT.
enum op_class {
    OP_INT_ADD,
    OP_INT_MINMAX,
    OP_INT_MUL,
    OP_INT_MAD,
    OP_INT_MAD_WIDE, // with a 64-bit product
    // A whole division as one op, on UNIT_SFU. Where its latency is 0, it is ptxas's sequence
    // instead. So too for OP_FP32_DIV and OP_FP64_DIV, which cover reciprocals and roots.
    OP_INT_DIV,
    OP_LOGIC,   // moves, logic, shifts, comparisons, selections and votes, on UNIT_INT
    OP_GUARD,   // a comparison whose result guards an op or a branch, which reads it early
    OP_UNIFORM, // once for the warp, on uniform registers
    OP_FP32_ADD,
    OP_FP32_MINMAX,
    OP_FP32_MUL,
    OP_FP32_FMA,
    OP_FP32_DIV,
    OP_FP64_ADD,
    OP_FP64_MINMAX,
    OP_FP64_MUL,
    OP_FP64_FMA,
    OP_FP64_DIV,
    OP_FP16,       // on UNIT_FP32
    OP_SFU,        // roots, reciprocals and transcendentals
    OP_CONVERT,    // to or from floating point, and bit counts, on UNIT_SFU
    OP_CONVERT_64, // likewise, to or from 64 bits
    OP_TENSOR,     // one 16x16x16 matrix product
    OP_SHUFFLE,
    OP_SPECIAL,   // reading %tid or %ctaid, on UNIT_INT
    OP_CLOCK,     // reading %clock, likewise
    OP_PARAMETER, // loading a register from a fixed place in the constant bank, likewise
    OP_CONVERGE,  // marks where lanes part or meet; the latency runs to the warp's next issue
    OP_BRANCH,    // the latency runs from the branch to the warp's next issue
    OP_BARRIER,   // the latency runs from the last arrival to the warps' next issue
    OP_PRICED_COUNT,
    OP_FENCE = OP_PRICED_COUNT,
    OP_SHARED_ACCESS,
    OP_MEMORY_ACCESS,
    OP_CLASS_COUNT
};

static inline bool is_division(enum op_class op_class) {
    return op_class == OP_INT_DIV || op_class == OP_FP32_DIV || op_class == OP_FP64_DIV;
}

struct op_cost {
    uint32_t latency_cycles;  // from issue until a dependent op may issue; see OP_INT_DIV for 0
    uint32_t interval_cycles; // for which the pipe is busy; at least 1
};

// The opcodes that Accel-Sim gives one cost.
enum trace_family {
    FAMILY_INT,
    FAMILY_SP,
    FAMILY_DP,
    FAMILY_SFU,
    FAMILY_BRANCH,
    FAMILY_TEXTURE,
    FAMILY_TENSOR,
    FAMILY_UNIFORM,
    FAMILY_COUNT
};

enum warp_scheduler_kind { SCHEDULER_LRR, SCHEDULER_GTO, SCHEDULER_TWO_LEVEL, SCHEDULER_OLDEST };
enum multiply_pipe { MULTIPLY_ON_INT, MULTIPLY_ON_FP32, MULTIPLY_ON_OWN };
enum replacement_kind { REPLACE_LRU, REPLACE_FIFO };
enum write_policy { WRITE_THROUGH, WRITE_EVICT };
enum dram_scheduler_kind { DRAM_FIFO, DRAM_FRFCFS };

// Every cache reserves a line at the miss.
struct cache_config {
    uint32_t size_bytes; // a whole number of sets, in any count; 0 turns the cache off
    uint32_t line_bytes; // 32, 64 or 128; the same in L1 and L2, and no longer in the others
    uint32_t ways;
    bool sectored;     // a miss fetches only the 32-byte sectors asked for
    bool hashed_index; // upper address bits are mixed into the set number
    enum replacement_kind replacement;
    uint32_t mshr_entries; // lines with a fill on its way; at least 1
    uint32_t mshr_merges;  // requests that may wait on one of them; at least 1
};

// In DRAM command clocks, with the names of the DRAM data sheets.
struct dram_timing {
    uint32_t ccd, ccd_long, rrd, rcd, ras, rp, rc, cl, wl, cdlr, wr, rtp;
    uint32_t refi, rfc; // each bank is refreshed by itself; never if either is 0
};

#define NO_POLICY "none"

struct loaded_policy {
    const struct warpsim_policy *policy;
    double options[WARPSIM_MOST_OPTIONS];
    uint32_t first_counter; // among those of all the plug-ins
};

struct gpu_config {
    char name[64];
    uint32_t compute_major, compute_minor;
    uint64_t memory_bytes; // at most 512 GiB
    uint32_t stack_bytes;  // of a thread, for recursion; at most 512 KiB
    uint64_t heap_bytes;
    bool functional; // no timing
    struct launch_selection selection;

    // Ways to watch timed launches.
    char monitor_names[MONITOR_NAMES_BYTES];
    // See base/trace_options.h.
    char trace_units[TRACE_UNITS_BYTES], trace_costs[FAMILY_COUNT][TRACE_COST_BYTES];
    bool traced_streams_overlap;
    uint64_t traced_thread; // by its number in the grid
    bool traces_thread, maps_threads, maps_instructions;

    // Limits on the whole run; 0 means none.
    uint64_t max_cycles, max_thread_insts, max_blocks;

    double core_mhz, icnt_mhz, l2_mhz, dram_mhz; // 1 to 100,000; DRAM's is the command clock

    // The host's side.
    uint32_t api_call_ns;         // what a runtime call adds to the simulated host clock
    double copy_gb_per_second;    // between host and device
    double peer_gb_per_second;    // between two devices
    uint32_t device_count;        // all alike; 1 to MAX_DEVICES
    uint32_t resident_kernels;    // that a device runs at once; 1 to MAX_RESIDENT_KERNELS
    uint32_t launch_cycles;       // the first block waits for this,
    uint32_t cold_launch_cycles;  // for this if its code is not in L2,
    uint32_t launch_block_cycles; // and for this again for each block of the grid
    uint32_t launch_gap_cycles;   // before a launch from a stream starts; not among its cycles
    uint32_t graph_launch_cycles; // stands for `launch_cycles` in a graph, which has no gap

    // Dispatch.
    uint32_t block_interval_cycles;   // between two blocks of a launch, on any SMs
    uint32_t block_turnaround_cycles; // from a block's end to the next in its place
    uint32_t warp_interval_cycles;    // between the starts of two warps on an SM
    uint32_t store_drain_cycles;      // for which a store keeps its block from ending

    // Occupancy.
    uint32_t sm_count;
    uint32_t threads_per_sm; // whole warps, at most MAX_WARPS_PER_SM
    uint32_t blocks_per_sm;
    uint32_t registers_per_sm;
    uint32_t registers_per_block;      // only reported: registers_per_sm is what a launch must fit
    uint32_t register_granularity;     // a thread's registers are rounded up to a multiple of this
    uint32_t register_partitions;      // equal parts of the register file; a warp's lie in one
    uint32_t shared_granularity_bytes; // a block's shared memory is rounded up to a multiple
    uint32_t shared_bytes_per_sm;      // at most 16 MiB
    uint32_t shared_bytes_per_block;   // unless the kernel opts in to more
    uint32_t shared_reserved_bytes;    // that the system takes for each block
    bool ignore_resource_limits;       // a block that does not fit runs alone on its SM

    // Issue and execution.
    uint32_t schedulers_per_sm;
    enum warp_scheduler_kind scheduler;
    uint32_t active_warps; // of SCHEDULER_TWO_LEVEL, for each scheduler; at least 1
    uint32_t issue_width;  // ops from one warp in a cycle: 1 or 2
    bool dual_issue_distinct_units;
    bool sub_cores; // register banks, and units that divide evenly, are split among the schedulers
    uint32_t pipes[UNIT_BRANCH];      // warp-wide pipelines in an SM
    enum multiply_pipe multiply_pipe; // for integers
    struct op_cost op_costs[OP_PRICED_COUNT];
    bool tensor_half_rate_f32;
    uint32_t taken_branch_cycles; // more than a branch that falls through
    uint32_t divergence_cycles;   // likewise, where its lanes part
    uint32_t register_banks;      // in an SM; 1 to 256
    uint32_t register_bank_ports; // operands that a bank gives in a cycle; at least 1
    uint32_t two_slot_read_words; // from this many, an op keeps its scheduler for two cycles

    // Instruction and constant caches. One that is off (or perfect) always hits.
    struct cache_config instruction_cache, constant_cache;
    bool perfect_instruction_and_constant_caches;
    uint32_t instruction_bytes;          // 4, 8 or 16
    uint32_t instruction_prefetch_lines; // fetched ahead of a warp; 0 to 16
    uint32_t fetch_sharing_sms; // of which one takes L2's time for these caches; at least 1
    bool launch_flushes_icache;
    uint32_t launch_prefetch_bytes;
    uint32_t constant_latency_cycles; // at least 1

    // Shared memory and L1.
    uint32_t shared_banks;            // of 4 bytes; a power of two
    uint32_t shared_latency_cycles;   // at least 1
    uint32_t address_interval_cycles; // between a scheduler's accesses, behind a short queue
    uint32_t shared_pass_cycles;      // between a scheduler's passes; at least 1
    uint32_t access_interval_cycles;  // the least that an access holds the data path; at least 1
    uint32_t memory_queue_entries;    // warp instructions that wait for L1; at least 1
    // L1 has `l1.size_bytes` when `unified_bytes` is 0. Otherwise each kernel takes the smallest
    // carve-out that holds its shared memory, and L1 has the rest by changing `l1.ways`: its sets
    // stay those of `l1`.
    struct cache_config l1;
    uint32_t unified_bytes;
    uint32_t carveout_count, carveout_bytes[MAX_CARVEOUTS]; // ascending, each below unified_bytes
    uint32_t l1_latency_cycles;      // from issue to use, of a hit; at least 1
    uint32_t texture_latency_cycles; // likewise of a fetch, which is never quicker
    uint32_t l1_sectors_per_cycle;   // at least 1
    uint32_t l1_lines_per_cycle;     // of one op, if their words are in different banks; at least 1
    enum write_policy l1_write_policy; // what a global store does to a line that is present
    bool l1_write_allocate, l1_local_write_back;
    uint32_t l1_write_merge_entries;
    bool l1_skip_global;
    bool flush_l1, flush_l2; // after each kernel

    // The crossbar.
    uint32_t sms_per_port;  // which split its bandwidth evenly; at least 1
    uint32_t flit_bytes;    // that a port moves in a crossbar cycle; at least 8
    uint32_t sm_flit_bytes; // likewise, but that an SM sends; at least 8
    uint32_t
        icnt_buffer_packets; // that a port may have waiting, beyond those in flight; at least 1
    uint32_t l2_round_trip_cycles; // the fixed delay to L2 and back, half each way; at least 2

    // L2. `l2` describes one slice; it is write-back and allocates on a write without fetching.
    struct cache_config l2;
    uint32_t slices_per_channel;    // a power of two
    bool hashed_slices;             // upper address bits are mixed into the channel and slice
    uint32_t l2_bytes_per_cycle;    // of a slice, in L2 cycles; at least 1
    uint32_t l2_atomic_cycles;      // L2 cycles for each atomic on one address; at least 1
    uint32_t atomic_latency_cycles; // of a result, beyond that of a load
    uint32_t l2_dirty_percent;      // of a set; beyond it, the oldest dirty line is written back
    // With two sides, each has half of the SMs and every second channel, and keeps copies of what
    // its SMs read from the other. There is then an L2, and an even number of channels.
    uint32_t l2_sides;                 // 1 or 2
    uint32_t l2_side_interleave_bytes; // a power of two, at least `dram_interleave_bytes`
    uint32_t l2_link_cycles;           // to the other side and back; at least 2
    uint32_t l2_link_bytes_per_cycle;  // from a slice to its partner, in L2 cycles; at least 1
    bool copies_fill_l2;
    bool perfect_memory; // every L2 access hits

    // DRAM.
    uint32_t dram_channels;
    uint32_t dram_interleave_bytes; // that go to one channel; a power of two, at least 128
    uint32_t dram_bus_bytes;        // of a channel: chips times their width
    uint32_t dram_burst_beats, dram_beats_per_cycle; // at least 1
    uint32_t dram_banks, dram_bank_groups;           // powers of two; groups <= banks
    // The bits of an address within its channel that give the bank (modulo dram_banks) and the
    // column. They do not overlap, and all others give the row.
    uint64_t dram_bank_bits, dram_column_bits;
    bool dram_bank_xor_row;
    bool dram_group_in_low_bits; // of the bank number
    struct dram_timing dram_timing;
    uint32_t dram_row_idle_cycles; // DRAM cycles until an unused row is closed; 0 for never
    uint32_t dram_latency_cycles;  // a further fixed delay on a read
    enum dram_scheduler_kind dram_scheduler;
    uint32_t dram_queue_entries; // at least 2
    // With a queue of their own (0 means none, else at least 2), writes wait until it holds `start`
    // entries, and then drain to `stop`. stop < start <= entries.
    uint32_t dram_write_queue_entries, dram_write_drain_start, dram_write_drain_stop;
    bool dram_writes_when_idle; // they also go whenever no read waits
    bool dram_ignore_banks;     // only latency and the data bus are modelled

    char policy_paths[POLICY_PATHS_BYTES];
    struct loaded_policy policies[MAX_POLICIES];
    uint32_t policy_count;
    uint32_t policy_counters; // bits of those in use
};

// The compute capability as one number, such as 86.
static inline uint32_t gpu_capability(const struct gpu_config *gpu) {
    return 10 * gpu->compute_major + gpu->compute_minor;
}

static inline bool watches_launches(const struct gpu_config *gpu) {
    return gpu->traces_thread || gpu->maps_threads || gpu->maps_instructions;
}
