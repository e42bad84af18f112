// The PTX emulator, as the device sees it: load a program, lower a kernel, run a grid.
#pragma once
#include <stdio.h>

#include "base/address_space.h"
#include "base/records.h"
#include "base/simd.h"
#include "base/thread_pool.h"
#include "ptx/system_call.h"

// One module or several, linked, with its variables laid out. It needs `ptx_program_bytes` of
// device memory.
struct ptx_program;

struct ptx_text {
    const char *text;
    size_t bytes;
    const char *origin;  // its name in messages
    bool is_compiled;    // so likely sound: a function is parsed only when a kernel needs it
    bool is_relocatable; // compiled for a device link, which was to place its variables
};

// Takes at least one object. A name that is undefined or defined twice fails the kernels that use
// it.
struct ptx_program *ptx_program_link(const struct ptx_text *objects, size_t count,
                                     struct error *error);
void ptx_program_free(struct ptx_program *program);
size_t ptx_program_bytes(const struct ptx_program *program);
size_t ptx_program_constant_bytes(const struct ptx_program *program);
// Managed variables lie apart, since all devices share them. Unless this is 0, share memory for
// them before the next step. If it `is_fresh` they get their first values with the others.
size_t ptx_program_managed_bytes(const struct ptx_program *program);
void ptx_program_share_managed(struct ptx_program *program, char *memory, bool is_fresh);
// Gives the variables their memory and their first values. It must hold zeros, as must fresh
// managed memory, so that a huge array costs only the pages that are used.
bool ptx_program_place(struct ptx_program *program, char *memory, struct error *error);
// NULL when the program has no such variable in device memory.
void *ptx_program_variable(const struct ptx_program *program, const char *name, size_t *bytes);
// The names of its kernels, and then NULL. `position` starts as 0.
const char *ptx_program_next_kernel(const struct ptx_program *program, size_t *position);
// The name of the kernel that device code knows by this address, or NULL.
const char *ptx_program_kernel_at(const struct ptx_program *program, uint64_t address);

struct ptx_kernel;

struct ptx_kernel_needs {
    const char *name;
    uint32_t target;    // of its module: 75 for sm_75
    uint32_t registers; // of a thread
    uint32_t shared_bytes, local_bytes;
    const struct parameter *parameters;
    uint32_t parameter_count, parameter_bytes, machine_ops;
    bool makes_system_calls;
    uint32_t max_threads, max_registers; // 0 if the kernel does not say
    struct dim3 required_threads;        // likewise
};

// Any of these may be left out.
struct lowering_options {
    const struct system_calls *system_calls;
    struct compiled_usage compiled;
    FILE *listing;             // gets the machine ops, beside their PTX
    bool keeps_accesses_apart; // so that each has its own line of the source
};

// The kernel must not outlive the program.
struct ptx_kernel *ptx_lower(struct ptx_program *program, const char *name,
                             const struct gpu_config *gpu, enum simd simd,
                             struct lowering_options options, struct error *error);
void ptx_kernel_free(struct ptx_kernel *kernel);
const struct ptx_kernel_needs *ptx_kernel_needs(const struct ptx_kernel *kernel);

// Of the machine op with this index. The texts last as long as the program.
struct op_origin ptx_kernel_origin(const struct ptx_kernel *kernel, uint32_t index);

// Room for resident warps, kept from one launch to the next. Starts as {0}.
struct ptx_workspace {
    struct ptx_mapping {
        char *start;
        size_t bytes;
    } states, overflows, data, local;
};

void ptx_workspace_free(struct ptx_workspace *workspace);

struct ptx_launch {
    const struct ptx_kernel *kernel;
    const struct gpu_config *gpu;
    const struct address_space *memory;
    const struct texture_table *textures;
    struct ptx_workspace *workspace;
    FILE *output; // for printf
    const void *parameters;
    void *caller; // for system calls
    struct dim3 grid, block;
    uint32_t dynamic_shared_bytes, blocks_per_sm;
    uint32_t seat;        // among the launches that run at once, each with its own workspace
    uint64_t number;      // from 1
    uint64_t first_cycle; // where the clock starts in functional mode
    uint64_t code_offset;
    uint64_t grid_barrier; // the address that a cooperative launch gets in %envreg1 and %envreg2
    uint64_t graph;        // %current_graph_exec
};

// A launch in progress. Run it either through its source or with ptx_grid_run_round. The caller
// must have set the default floating-point environment.
struct ptx_grid;

struct ptx_grid *ptx_grid_new(const struct ptx_launch *launch, struct error *error);
void ptx_grid_free(struct ptx_grid *grid);
// `timed` says that the timing model will run it. Otherwise only ask about its progress.
struct warp_source *ptx_grid_source(struct ptx_grid *grid, bool timed);

struct inspector;

// Between steps. NULL takes it away.
void ptx_grid_inspect(struct ptx_grid *grid, struct inspector *inspector);

// Where a round has left a grid.
struct ptx_round {
    uint64_t finished_blocks;
    uint64_t nominal_cycles; // since its start
    uint64_t clock;          // the latest that its threads can have read
    bool idle;               // no warp could run
};

// Runs a few million instructions with no timing, among the first `block_count` blocks. It stops
// soon after `thread_inst_limit` in all. False after a fault.
bool ptx_grid_run_round(struct ptx_grid *grid, struct thread_pool *pool, uint64_t block_count,
                        uint64_t thread_inst_limit, struct ptx_round *round, struct error *error);
// Adds the PROGRAM_COUNTERS and the FLOPs. `sm_totals` is NULL, or has one for each SM.
void ptx_grid_count(const struct ptx_grid *grid, struct counters *total,
                    struct counters *sm_totals);
