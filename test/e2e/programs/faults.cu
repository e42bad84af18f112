// Kernels that go wrong, one for each argument. It prints the name of the error that comes back.
#include <mma.h>

#include <cassert>
#include <cstdio>
#include <cstring>

__global__ void store_at(int *address) {
    if (blockIdx.x == 2 && threadIdx.x == 37) *address = 1; // line: store
}

__global__ void load_at(const int *address, int *out) { *out = *address; } // line: load

__global__ void add_at(int *address) { atomicAdd(address, 1); } // line: atomic

__global__ void beyond_shared(int index, int *out) {
    __shared__ int tile[60];
    tile[threadIdx.x] = index;
    __syncthreads();
    *out = tile[index]; // line: shared
}

__global__ void beyond_local(int index, int *out) {
    int table[16];
    for (int i = 0; i < 16; i++) table[i] = out[i];
    *out = table[index]; // line: local
}

__device__ __noinline__ int descend(volatile int *depth) { return *depth ? 0 : descend(depth) * 3 + *depth; } // line: recursion
__global__ void recurse(int *out) { *out = descend(out); }

__global__ void call_at(void (*function)()) { function(); } // line: call

__global__ void split_barriers() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;"); // line: barrier
    else
        asm volatile("bar.sync 2, 64;");
}

__global__ void missing_lanes() {
    if (threadIdx.x < 8)
        __syncwarp(); // line: mask
    else
        __syncthreads();
}

__global__ void wait_for_flag(volatile int *flag) {
    if (threadIdx.x == 0)
        while (!*flag) continue; // line: spin
    __syncthreads();
}

__global__ void wait_as_a_block(volatile int *flag) {
    __shared__ int seen;
    do {
        __syncthreads();
        if (threadIdx.x == 0) seen = *flag;
        __syncthreads();
    } while (!seen);
}

__global__ void wait_and_count(volatile int *flag, int *laps) {
    int count = 0;
    while (!*flag) count++;
    *laps = count;
}

__global__ void wait_and_store(volatile int *flag) {
    while (!flag[0]) flag[1] = 1;
}

__global__ void assert_below(int limit) { assert(threadIdx.x < limit); }

__global__ void never_unlock(int *lock) {
    while (atomicCAS(lock, 0, 1)) continue; // line: lock
}

// With more blocks than are resident, the last never starts.
__global__ void meet(int *count, int blocks) {
    if (threadIdx.x) return;
    atomicAdd(count, 1);
    while (*(volatile int *)count < blocks) continue; // line: meet
}

// These wait for a long time, but not for ever.
__global__ void slow_producer(volatile int *flag, int laps) {
    unsigned value = 1;
    if (blockIdx.x == 0) {
        while (!*flag) continue;
        return;
    }
    for (int i = 0; i < laps; i++) value = value * 1664525 + 1013904223;
    *flag = (int)(value | 1);
}

__global__ void youngest_warp_releases(int *out) {
    __shared__ volatile int flag;
    flag = 0;
    __syncthreads();
    if (threadIdx.x == blockDim.x - 1) flag = 1;
    __syncwarp();
    while (!flag) continue;
    *out = 1;
}

// It reads through no volatile pointer, and stores something new in each lap.
__global__ void wait_with_a_fence(int *flag) {
    if (blockIdx.x) *flag = 1;
    for (; !*flag; __threadfence()) flag[1]++;
}

__device__ __noinline__ int inner_sum(const int *values, int count) {
    int sum = 0;
#pragma unroll 1
    for (int i = 0; i < count; i++) sum += values[i];
    return sum;
}

// Whenever the inner loop is looked at, it is in the same lap.
__global__ void repeat_a_call(int *values, int count, int repeats) {
    int total = 0;
#pragma unroll 1
    for (int i = 0; i < repeats; i++) total += inner_sum(values, count + total);
    *values = total;
}

// The other lanes go ahead while the first spins.
__global__ void multiply_after_waiting(volatile int *flag, float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(a, 1), fill_fragment(b, 1), fill_fragment(sum, 0);
    if (threadIdx.x == 0)
        while (*flag < 1 - (int)blockIdx.x) continue;
    mma_sync(sum, a, b, sum);
    assert(sum.x[0] == 16);
    for (int i = 0; i < 20; i++) atomicAdd(out + i, sum.x[0] + atomicAdd(out, 1));
    *flag = 1;
}

static int on_host[4];

int main(int, char **argv) {
    auto is = [&](const char *name) { return strcmp(argv[1], name) == 0; };
    int *memory, *freed, resident = 0, sms = 0;
    cudaMalloc(&memory, 1000);
    cudaMemset(memory, 0, 1000);
    cudaMalloc(&freed, 64 << 20);
    cudaFree(freed);
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, meet, 32, 0);
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);

    if (is("host")) store_at<<<4, 64>>>(on_host);
    if (is("null")) store_at<<<4, 64>>>(nullptr);
    if (is("freed")) store_at<<<4, 64>>>(freed + (8 << 20));
    if (is("misaligned")) store_at<<<4, 64>>>((int *)((char *)memory + 2));
    if (is("host_load")) load_at<<<1, 1>>>(on_host, memory);
    if (is("host_atomic")) add_at<<<1, 1>>>(on_host);
    if (is("shared")) beyond_shared<<<1, 60>>>(1 << 20, memory);
    if (is("local")) beyond_local<<<1, 1>>>(1 << 20, memory);
    if (is("recursion")) recurse<<<1, 1>>>(memory);
    if (is("call")) call_at<<<1, 1>>>((void (*)())on_host);
    if (is("barrier")) split_barriers<<<1, 64>>>();
    if (is("mask")) missing_lanes<<<1, 32>>>();
    if (is("spin")) wait_for_flag<<<6, 64>>>(memory);
    if (is("block_wait")) wait_as_a_block<<<2, 64>>>(memory);
    if (is("counting_wait")) wait_and_count<<<2, 64>>>(memory, memory + 1);
    if (is("storing_wait")) wait_and_store<<<2, 64>>>(memory);
    if (is("assert")) assert_below<<<1, 32>>>(29);
    if (is("lock")) never_unlock<<<4, 32>>>(memory);
    if (is("too_many_blocks")) meet<<<resident * sms + 1, 32>>>(memory, resident * sms + 1);

    if (is("overrun")) store_at<<<4, 64>>>(memory + 251);
    if (is("shared_overrun")) beyond_shared<<<1, 60>>>(62, memory);
    if (is("all_blocks")) meet<<<resident * sms, 32>>>(memory, resident * sms);
    if (is("slow_producer")) slow_producer<<<2, 1>>>(memory, 3000000);
    if (is("fence_wait")) wait_with_a_fence<<<2, 1>>>(memory);
    if (is("repeated_call")) repeat_a_call<<<1, 32>>>(memory, 64, 20000);
    if (is("late_wmma")) multiply_after_waiting<<<2, 32>>>(memory, (float *)memory + 32);
    if (is("youngest_warp")) youngest_warp_releases<<<1, 1024>>>(memory);

    puts(cudaGetErrorName(cudaDeviceSynchronize()));
    return on_host[0];
}
