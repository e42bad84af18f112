// A bug of each kind that `warpsim check` finds, each with a twin that is fixed.
// Usage: planted_bugs CASE...   A case's name alone has the bug, and `fixed` runs every twin.
// A line that ends in `// bug: NAME` is where a finding must point.
#include <cooperative_groups.h>
#include <cuda_pipeline_primitives.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace cg = cooperative_groups;

enum { THREADS = 64, COUNT = 256 };

// Bounds.
__global__ void fill(int *out, int last) {
    if (threadIdx.x <= last) out[threadIdx.x] = 1; // bug: fill
}
__global__ void load_at(int *out, const char *in, int offset) {
    *out = *(const int *)(in + offset); // bug: load_at
}
__global__ void shared_neighbour(int *out, int index) {
    __shared__ int first[8], second[8];
    first[threadIdx.x] = second[threadIdx.x] = 1;
    __syncthreads();
    out[threadIdx.x] = second[7 - threadIdx.x];
    out[8 + threadIdx.x] = first[index]; // bug: shared_neighbour
}
__global__ void dynamic_shared(int *out) {
    extern __shared__ int words[];
    words[threadIdx.x] = 1; // bug: dynamic_shared
    __syncthreads();
    out[threadIdx.x] = words[0];
}
__global__ void local_neighbour(int *out, int index) {
    int first[8], second[8];
    for (int i = 0; i < 8; i++) first[i] = second[i] = out[i];
    first[index] = 2; // bug: local_neighbour
    *out = first[index / 2] + second[index / 3];
}
__device__ int table[4], after_table[4];
__constant__ int weights[4] = {1, 2, 3, 4}, after_weights[4];
__global__ void variable_neighbour(int index) {
    table[index] = after_table[0]; // bug: variable_neighbour
}
__global__ void constant_neighbour(int *out, int index) {
    *out = weights[index] + after_weights[index / 2]; // bug: constant_neighbour
}
__global__ void heap(int *out, int index, int frees_first, int frees) {
    volatile int *block = (int *)malloc(16); // bug: heap_malloc
    if (frees_first) free((void *)block); // bug: heap_free_first
    block[index] = 1; // bug: heap
    for (int i = 0; i < frees; i++) free((void *)block); // bug: heap_free
}

// Values that were never written.
__global__ void twice(int *out, const int *in) {
    int value = in[threadIdx.x]; // bug: twice
    out[threadIdx.x] = 2 * value;
}
__global__ void staged(int *out, const int *in) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = in[threadIdx.x]; // bug: staged
    __syncthreads();
    out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x];
}
__global__ void short_tile(int *out, int filled) {
    __shared__ int tile[32];
    if (threadIdx.x < filled) tile[threadIdx.x] = 1;
    __syncthreads();
    int sum = tile[threadIdx.x]; // bug: short_tile
    for (int step = 16; step; step /= 2) sum += __shfl_down_sync(~0u, sum, step);
    if (!threadIdx.x) *out = sum;
}
__global__ void local_gap(int *out, int filled, int index) {
    int values[8];
    for (int i = 0; i < filled; i++) values[i] = i;
    if (values[index] > 3) *out = 1; // bug: local_gap
}
__device__ __noinline__ int tripled(int value) { return 3 * value; }
__global__ void across_calls(int *out, const int *in) {
    int value = in[0]; // bug: across_calls
    out[0] = tripled(out[1]);
    out[2] = tripled(value);
}
__global__ void count(int *counter) {
    atomicAdd(counter, 1); // bug: count
}
// The unwritten words follow a written one closely, as padding would.
__global__ void short_maximum(float *out, int filled) {
    __shared__ float tile[2];
    if (threadIdx.x < filled) tile[threadIdx.x] = *out;
    __syncthreads();
    if (!threadIdx.x) tile[0] = fmaxf(tile[0], tile[1]); // bug: short_maximum
    __syncthreads();
    if (threadIdx.x) *out = tile[0];
}
struct Padded {
    double wide;
    char narrow;
};
__global__ void set_members(Padded *items) {
    items[threadIdx.x].wide = 1;
    items[threadIdx.x].narrow = 2;
}
__global__ void use_padded(Padded *to, const Padded *from, int *out, const int *unwritten, int n) {
    Padded item = to[threadIdx.x] = from[threadIdx.x];
    int unused = *(const volatile int *)unwritten;
    out[threadIdx.x] = item.narrow + (n ? unused : 0);
}

// Races.
__global__ void reverse(int *out, bool syncs) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = 0;
    __syncthreads();
    tile[threadIdx.x] = threadIdx.x; // bug: reverse_write
    if (syncs) __syncthreads();
    out[threadIdx.x] = tile[THREADS - 1 - threadIdx.x]; // bug: reverse_read
}
__global__ void overwrite(int *out, bool syncs) {
    __shared__ int tile[THREADS];
    tile[threadIdx.x] = 0;
    __syncthreads();
    if (threadIdx.x >= 32) out[threadIdx.x] = tile[threadIdx.x - 32]; // bug: overwrite_read
    if (syncs) __syncthreads();
    tile[threadIdx.x] = 1; // bug: overwrite_write
}
// Each half of a warp syncs alone.
__global__ void lanes(int *out, int distance) {
    __shared__ int tile[32];
    tile[threadIdx.x] = 1; // bug: lanes_write
    __syncwarp(threadIdx.x < 16 ? 0xffff : 0xffff0000);
    out[threadIdx.x] = tile[threadIdx.x ^ distance]; // bug: lanes_read
}
// A shuffle orders no writes.
__global__ void shuffled(int *out, bool syncs) {
    __shared__ int tile[32];
    tile[threadIdx.x] = threadIdx.x; // bug: shuffled_write
    int other = __shfl_xor_sync(~0u, threadIdx.x, 1);
    if (syncs) __syncwarp();
    out[threadIdx.x] = tile[other]; // bug: shuffled_read
}
__global__ void lockstep(int *out, bool syncs) {
    __shared__ volatile int tile[32];
    tile[threadIdx.x] = 1; // bug: lockstep_write
    if (syncs) __syncwarp();
    out[threadIdx.x] = tile[threadIdx.x ^ 1]; // bug: lockstep_read
}
// Lane 0 waits for warp 1's value, and a shuffle tells the other lanes.
__global__ void told(int *out, int value, bool shuffles) {
    __shared__ int data;
    __shared__ volatile int flag;
    if (!threadIdx.x) flag = 0;
    __syncthreads();
    if (threadIdx.x == 32) {
        data = value; // bug: told_write
        __threadfence_block();
        flag = 1;
    } else if (threadIdx.x < 32) {
        while (!flag) continue;
        if (!threadIdx.x) __threadfence_block();
        if (shuffles) value = __shfl_sync(~0u, value, 0);
        out[threadIdx.x] = data + value; // bug: told_read
    }
}
__global__ void bytes(char *out, int threads_per_byte) {
    out[threadIdx.x / threads_per_byte] = threadIdx.x; // bug: bytes
}
__global__ void blocks(int *total, bool is_atomic) {
    if (is_atomic)
        atomicAdd(total, 1);
    else
        *total += 1; // bug: blocks
}
__global__ void scoped(int *total, bool reaches) {
    if (reaches)
        atomicAdd(total, 1);
    else
        atomicAdd_block(total, 1); // bug: scoped
}
__global__ void zero_then_count(int *out, bool syncs) {
    __shared__ int total;
    if (!threadIdx.x) total = 0; // bug: zero_write
    if (syncs) __syncthreads();
    out[threadIdx.x] = atomicAdd(&total, 1); // bug: zero_atomic
}
enum Fence { NONE, BLOCK, DEVICE };
__device__ void fence(Fence kind) {
    if (kind == BLOCK) __threadfence_block();
    if (kind == DEVICE) __threadfence();
}
__global__ void message(int *data, volatile int *flag, Fence before, Fence after) {
    if (blockIdx.x) {
        data[0] = 7; // bug: message_write
        fence(before);
        *flag = 1;
    } else {
        while (!*flag) continue;
        fence(after);
        data[1] = data[0]; // bug: message_read
    }
}
__global__ void locked(int *total, int *lock, Fence kind) {
    for (bool done = false; !done;)
        if (atomicCAS(lock, 0, 1) == 0) {
            fence(kind);
            *total += 1; // bug: locked
            fence(kind);
            atomicExch(lock, 0);
            done = true;
        }
}
__global__ void last_block(int *parts, unsigned *ticket, Fence kind) {
    __shared__ bool is_last;
    if (!threadIdx.x) {
        parts[blockIdx.x] = 1; // bug: last_write
        fence(kind);
        is_last = atomicInc(ticket, gridDim.x) == gridDim.x - 1;
    }
    __syncthreads();
    if (!is_last) return;
    parts[THREADS + threadIdx.x] = parts[threadIdx.x % gridDim.x]; // bug: last_read
    if (!threadIdx.x) *ticket = 0;
}
__global__ void whole_grid(int *data, bool syncs) {
    cg::grid_group grid = cg::this_grid();
    int own = grid.thread_rank();
    data[own] = own; // bug: grid_write
    if (syncs) grid.sync();
    data[grid.size() + own] = data[grid.size() - 1 - own]; // bug: grid_read
}
// Warp 0 hands a value to warp 1. Warp 2 takes no part in the barrier.
__global__ void named(int *out, int reader) {
    __shared__ int value;
    int warp = threadIdx.x / 32;
    if (!threadIdx.x) value = reader; // bug: named_write
    if (warp == 0) asm volatile("bar.arrive 1, 64;" ::: "memory");
    if (warp == 1) asm volatile("bar.sync 1, 64;" ::: "memory");
    if (warp == reader) out[threadIdx.x] = value; // bug: named_read
}
__global__ void pipelined(int *out, const int *in, bool waits_for_both) {
    __shared__ int tiles[2][THREADS];
    for (int i = 0; i < 2; i++) {
        __pipeline_memcpy_async(&tiles[i][threadIdx.x], in + threadIdx.x, 4); // bug: pipelined_copy
        __pipeline_commit();
    }
    __pipeline_wait_prior(1);
    if (waits_for_both) __pipeline_wait_prior(0);
    __syncthreads();
    out[threadIdx.x] = tiles[0][threadIdx.x ^ 33];
    out[THREADS + threadIdx.x] = tiles[1][threadIdx.x]; // bug: pipelined_read
}
__global__ void in_memory(int *out, const int *in, bool waits) {
    __shared__ __mbarrier_t barrier;
    __shared__ int copied[THREADS], stored[THREADS];
    if (!threadIdx.x) __mbarrier_init(&barrier, THREADS);
    copied[threadIdx.x] = stored[threadIdx.x] = 0;
    __syncthreads();
    __pipeline_memcpy_async(&copied[threadIdx.x], in + threadIdx.x, 4); // bug: mbarrier_copy
    stored[threadIdx.x] = 1; // bug: mbarrier_write
    __pipeline_arrive_on(&barrier);
    __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (waits && !__mbarrier_test_wait(&barrier, token)) continue;
    out[threadIdx.x] = copied[threadIdx.x ^ 33] + stored[threadIdx.x ^ 33]; // bug: mbarrier_read
}
__global__ void read_by_all(int *out, bool waits_again) {
    __shared__ __mbarrier_t barrier;
    __shared__ int value;
    if (!threadIdx.x) __mbarrier_init(&barrier, THREADS), value = 1;
    __syncthreads();
    __mbarrier_token_t token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) continue;
    out[threadIdx.x] = value; // bug: all_read
    if (waits_again) token = __mbarrier_arrive(&barrier);
    while (!__mbarrier_test_wait(&barrier, token)) continue;
    if (threadIdx.x == THREADS - 9) value = 2; // bug: one_writes
}

// Barriers and masks.
__global__ void skipped(int *out, int arriving, int staying) {
    if (threadIdx.x >= staying) return;
    if (threadIdx.x < arriving) __syncthreads(); // bug: skipped
    out[threadIdx.x] = 1;
}
__global__ void two_barriers(int *out, int split) {
    if (threadIdx.x < split) {
        out[threadIdx.x] = 1;
        __syncthreads(); // bug: first_barrier
        atomicAdd(out + THREADS, 1);
    } else {
        atomicAdd(out + THREADS + 1, 1);
        __syncthreads(); // bug: second_barrier
        out[threadIdx.x] = 2;
    }
}
__global__ void masked(int *out, unsigned mask, int callers) {
    int value = threadIdx.x;
    if (threadIdx.x < callers) value = __shfl_sync(mask, value, 0); // bug: masked
    out[threadIdx.x] = value;
}
__global__ void partial_sum(int *out, int callers, bool skips_absent) {
    unsigned mask = __ballot_sync(~0u, threadIdx.x < callers);
    if (threadIdx.x >= callers) return;
    int sum = 1;
    for (int step = 16; step; step /= 2) {
        int other = __shfl_down_sync(mask, sum, step); // bug: partial_sum
        if (!skips_absent || threadIdx.x + step < callers) sum += other;
    }
    if (!threadIdx.x) *out = sum;
}
__global__ void stuck(int expected) {
    asm volatile("bar.sync 1, %0;" ::"r"(expected)); // bug: stuck
}
__global__ void quit(bool traps) {
    if (traps) __trap(); // bug: quit
}
__global__ void linger() {
    for (int i = 0; i < 100; i++) __nanosleep(1000000);
}

static int *allocate(size_t bytes) {
    int *start;
    cudaMalloc(&start, bytes); // bug: allocate
    return start;
}

static int *a, *b; // hold zeros
static int *fresh, *p;
static cudaStream_t streams[2];
static cudaEvent_t event;

static void order_streams(bool orders) {
    cudaEventRecord(event, streams[0]);
    if (orders) cudaStreamWaitEvent(streams[1], event);
}

static void run_graph(bool has_edge) {
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    cudaStreamBeginCapture(streams[0], cudaStreamCaptureModeGlobal);
    order_streams(true);
    fill<<<1, 8, 0, streams[0]>>>(a, 7);
    order_streams(has_edge);
    twice<<<1, 8, 0, streams[1]>>>(b, a);
    cudaEventRecord(event, streams[1]);
    cudaStreamWaitEvent(streams[0], event);
    cudaStreamEndCapture(streams[0], &graph);
    cudaGraphInstantiate(&exec, graph, 0);
    for (int i = 0; i < 2; i++) cudaGraphLaunch(exec, streams[0]);
}

// The stream is busy, so each call takes effect during a later one.
static void free_in_stream(bool is_pooled, bool uses) {
    if (is_pooled) cudaMallocAsync(&p, 64, streams[0]); // bug: stream_malloc
    if (!is_pooled) p = allocate(64);
    linger<<<1, 1, 0, streams[0]>>>();
    cudaFreeAsync(p, streams[0]); // bug: stream_free
    cudaStreamSynchronize(streams[0]);
    if (uses) fill<<<1, 1>>>(p, 0);
}

static void fill_in_two_streams(bool orders) {
    linger<<<1, 1, 0, streams[0]>>>();
    cudaMemsetAsync(a, 1, 32, streams[0]); // bug: first_fill
    order_streams(orders);
    cudaMemsetAsync(a, 2, 32, streams[1]); // bug: second_fill
    cudaDeviceSynchronize();
}

// Without the asm, a case's last call could be a jump, which leaves no trace on the stack.
// clang-format off
#define CASE(name, ...) {#name, [](bool bug) { __VA_ARGS__; asm volatile(""); }}
static const struct {
    const char *name;
    void (*run)(bool bug);
} CASES[] = {
    CASE(past_end, p = allocate(512); int *next = allocate(512); fill<<<1, 256>>>(p, 127 + bug); cudaFree(p); cudaFree(next)),
    CASE(by_a_byte, p = allocate(8 - bug); fill<<<1, 2>>>(p, 1); cudaFree(p)),
    CASE(before_start, load_at<<<1, 1>>>(a, (char *)b, -4 * bug)),
    CASE(managed, cudaMallocManaged(&p, 16); fill<<<1, 8>>>(p, 3 + bug); cudaFree(p)),
    CASE(pinned, cudaMallocHost(&p, 16); fill<<<1, 8>>>(p, 3 + bug); cudaFreeHost(p)),
    CASE(pooled, cudaMallocAsync(&p, 512, 0); fill<<<1, 256>>>(p, 127 + bug); cudaFreeAsync(p, 0)),
    CASE(pooled_page, cudaMallocAsync(&p, 2 << 20, 0); int *next; cudaMallocAsync(&next, 64, 0); fill<<<1, 2>>>(p + (1 << 19) - 1, bug); cudaFreeAsync(p, 0); cudaFreeAsync(next, 0)),
    CASE(wild, fill<<<1, 1>>>(bug ? nullptr : a, 0)),
    CASE(misaligned, load_at<<<1, 1>>>(a, (char *)b, 4 - bug)),
    CASE(misaligned_at_end, load_at<<<1, 1>>>(a, (char *)b, 4 * COUNT - 4 + bug)),
    CASE(shared_neighbour, shared_neighbour<<<1, 8>>>(a, 7 + bug)),
    CASE(dynamic_shared, dynamic_shared<<<1, 8, 32 - bug>>>(a)),
    CASE(local_neighbour, local_neighbour<<<1, 1>>>(a, 7 + bug)),
    CASE(variable_neighbour, variable_neighbour<<<1, 1>>>(3 + bug)),
    CASE(constant_neighbour, constant_neighbour<<<1, 1>>>(a, 3 + bug)),
    CASE(heap_overrun, heap<<<1, 2>>>(a, 3 + bug, 0, 1)),
    CASE(heap_freed, heap<<<1, 1>>>(a, 0, bug, !bug)),
    CASE(heap_twice, heap<<<1, 1>>>(a, 0, 0, 1 + bug)),
    CASE(heap_leak, heap<<<1, 1>>>(a, 0, 0, !bug)),
    CASE(freed, p = allocate(64); cudaFree(p); int *next = allocate(64); fill<<<1, 1>>>(bug ? p : next, 0); cudaFree(next)), // bug: freed
    CASE(pool_freed, cudaMallocAsync(&p, 64, 0); if (bug) cudaFreeAsync(p, 0); fill<<<1, 1>>>(p, 0); if (!bug) cudaFreeAsync(p, 0)),
    CASE(pool_freed_later, free_in_stream(true, bug)),
    CASE(freed_later, free_in_stream(false, bug)),
    CASE(freed_fill, p = allocate(64); cudaFree(p); cudaMemset(bug ? p : a, 0, 4)), // bug: freed_fill
    CASE(freed_twice, p = allocate(64); cudaFree(p); if (bug) cudaFree(p)), // bug: freed_twice
    CASE(leak, p = allocate(100); if (!bug) cudaFree(p)),
    CASE(many_leaks, if (bug) { allocate(8); allocate(16); }),
    CASE(other_leak, if (bug) cudaMallocHost(&p, 8)), // bug: other_leak
    CASE(long_fill, cudaMemset(a, 0, 4 * COUNT + bug)), // bug: long_fill
    CASE(long_copy, int host[8] = {}; cudaMemcpyToSymbol(table, host, 16 + bug)), // bug: long_copy

    CASE(unwritten_byte, cudaMemset(fresh, 0, 4 * THREADS - bug); twice<<<1, THREADS>>>(a, fresh)),
    CASE(unwritten_copied, cudaMemset(fresh, 0, 4 * (THREADS - bug)); cudaMemcpy(b, fresh, 4 * THREADS, cudaMemcpyDefault); staged<<<1, THREADS>>>(a, b)),
    CASE(unwritten_shared, short_tile<<<1, 32>>>(a, 32 - bug)),
    CASE(unwritten_local, local_gap<<<1, 1>>>(a, 6 - bug, 5)),
    CASE(unwritten_argument, across_calls<<<1, 1>>>(a, bug ? fresh : b)),
    CASE(unwritten_counter, count<<<1, 1>>>(bug ? fresh : a)),
    CASE(unwritten_result, int host; cudaMemcpy(&host, bug ? fresh : a, 4, cudaMemcpyDefault)), // bug: unwritten_result
    CASE(unwritten_tail, int host[COUNT]; fill<<<1, COUNT>>>(fresh, COUNT - 1 - bug); cudaMemcpy(host, fresh, sizeof host, cudaMemcpyDefault)), // bug: unwritten_tail
    CASE(unwritten_maximum, short_maximum<<<1, 2>>>((float *)a, 2 - bug)),
    CASE(padding, set_members<<<1, 8>>>((Padded *)fresh); Padded host[8]; cudaMemcpy(host, fresh, sizeof host, cudaMemcpyDefault); use_padded<<<1, 8>>>((Padded *)b, (Padded *)fresh, a, fresh + 100, 0)),

    CASE(reverse, reverse<<<1, THREADS>>>(a, !bug)),
    CASE(overwrite, overwrite<<<1, THREADS>>>(a, !bug)),
    CASE(lanes, lanes<<<1, 32>>>(a, 15 + bug)),
    CASE(shuffled, shuffled<<<1, 32>>>(a, !bug)),
    CASE(lockstep, lockstep<<<1, 32>>>(a, !bug)),
    CASE(told, told<<<1, THREADS>>>(a, 5, !bug)),
    CASE(bytes, bytes<<<1, THREADS>>>((char *)a, 1 + bug)),
    CASE(blocks, blocks<<<2, 1>>>(a, !bug)),
    CASE(scoped, scoped<<<2, 32>>>(a, !bug)),
    CASE(zero_then_count, zero_then_count<<<1, THREADS>>>(a, !bug)),
    CASE(no_release, message<<<2, 1>>>(a, b, bug ? NONE : DEVICE, DEVICE)),
    CASE(no_acquire, message<<<2, 1>>>(a, b, DEVICE, bug ? NONE : DEVICE)),
    CASE(narrow_release, message<<<2, 1>>>(a, b, bug ? BLOCK : DEVICE, DEVICE)),
    CASE(narrow_acquire, message<<<2, 1>>>(a, b, DEVICE, bug ? BLOCK : DEVICE)),
    CASE(lock_in_block, locked<<<1, THREADS>>>(a, b, bug ? NONE : BLOCK)),
    CASE(lock_in_grid, locked<<<4, THREADS>>>(a, b, bug ? BLOCK : DEVICE)),
    CASE(last_block, last_block<<<8, THREADS>>>(a, (unsigned *)b, bug ? NONE : DEVICE)),
    CASE(whole_grid, bool syncs = !bug; void *arguments[] = {&a, &syncs}; cudaLaunchCooperativeKernel((void *)whole_grid, 2, THREADS, arguments)),
    CASE(named, named<<<1, 96>>>(a, 1 + bug)),
    CASE(pipelined, pipelined<<<1, THREADS>>>(a, b, !bug)),
    CASE(mbarrier, in_memory<<<1, THREADS>>>(a, b, !bug)),
    CASE(read_by_all, read_by_all<<<1, THREADS>>>(a, !bug)),
    CASE(streams, fill<<<1, 8, 0, streams[0]>>>(a, 7); order_streams(!bug); twice<<<1, 8, 0, streams[1]>>>(b, a)),
    CASE(host_wait, fill<<<1, 8, 0, streams[0]>>>(a, 7); cudaStreamSynchronize(streams[bug]); twice<<<1, 8, 0, streams[1]>>>(b, a)),
    CASE(early_launch, cudaMemsetAsync(a, 1, 32, streams[0]); order_streams(!bug); twice<<<1, 8, 0, streams[1]>>>(b, a)), // bug: early_launch
    CASE(early_copy, fill<<<1, 8, 0, streams[0]>>>(a, 7); order_streams(!bug); cudaMemcpyAsync(b, a, 32, cudaMemcpyDefault, streams[1])), // bug: early_copy
    CASE(odd_copy, fill<<<1, 8, 0, streams[0]>>>(a + 1, 0); order_streams(!bug); cudaMemcpyAsync(b, (char *)a + 2, 4, cudaMemcpyDefault, streams[1])), // bug: odd_copy
    CASE(two_fills, fill_in_two_streams(!bug)),
    CASE(graph, run_graph(!bug)),

    CASE(skipped_by_lanes, skipped<<<1, 32>>>(a, 16, bug ? 32 : 16)),
    CASE(skipped_by_warp, skipped<<<1, THREADS>>>(a, 32, bug ? THREADS : 32)),
    CASE(split_warp, two_barriers<<<1, 32>>>(a, bug ? 16 : 32)),
    CASE(split_block, two_barriers<<<1, THREADS>>>(a, bug ? 32 : THREADS)),
    CASE(not_in_mask, masked<<<1, 32>>>(a, 0xffff, 16 + bug)),
    CASE(never_comes, masked<<<1, 32>>>(a, bug ? ~0u : 0xffff, 16)),
    CASE(absent_source, partial_sum<<<1, 32>>>(a, 20, !bug)),
    CASE(stuck, stuck<<<1, THREADS>>>(THREADS + 32 * bug)),
    CASE(trap, quit<<<1, 1>>>(bug)),
    CASE(too_many_threads, fill<<<1, 1024 + bug>>>(a, 0)), // bug: too_many_threads
};
// clang-format on

static void run_case(void (*run)(bool), bool bug) {
    for (int **buffer : {&a, &b, &fresh}) *buffer = allocate(4 * COUNT);
    for (int *buffer : {a, b}) cudaMemset(buffer, 0, 4 * COUNT);
    cudaDeviceSynchronize();
    run(bug);
    cudaDeviceSynchronize();
    for (int *buffer : {a, b, fresh}) cudaFree(buffer);
}

int main(int argc, char **argv) {
    for (cudaStream_t &stream : streams) cudaStreamCreate(&stream);
    cudaEventCreate(&event);
    int cases = 0;
    for (int i = 1; i < argc; i++)
        for (const auto &known : CASES) {
            bool bug = !strcmp(argv[i], known.name);
            if (!bug && strcmp(argv[i], "fixed")) continue;
            run_case(known.run, bug);
            cases++;
        }
    printf("%d cases, %s\n", cases, cudaGetErrorName(cudaGetLastError()));
}
