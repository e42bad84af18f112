// Kernels small enough to count on paper. test_stat.py has the sums, and finds lines by their marks.
#include <mma.h>

#include "api_check.h"

#define F32(text) asm volatile(text : "+f"(single))
#define F64(text) asm volatile(text : "+d"(wide))

__global__ void arithmetic(float *out) {
    float single = threadIdx.x;
    double wide = single;
    unsigned halves = threadIdx.x;
    F32("fma.rn.f32 %0, %0, %0, %0;");
    F32("fma.rz.ftz.sat.f32 %0, %0, %0, %0;");
    F32("add.rm.f32 %0, %0, %0;");
    F32("mul.ftz.f32 %0, %0, %0;");
    F32("div.rn.f32 %0, %0, 0f40400000;");
    F32("max.f32 %0, %0, 0f40400000;");
    asm volatile("{.reg .pred few; setp.lt.u32 few, %1, 5; @few sub.f32 %0, %0, 0f40400000;}"
                 : "+f"(single) : "r"(threadIdx.x));
    F64("fma.rn.f64 %0, %0, %0, %0;");
    F64("add.rp.f64 %0, %0, %0;");
    asm volatile("fma.rn.f16x2 %0, %0, %0, %0;" : "+r"(halves));
    out[threadIdx.x] = __uint_as_float(__float_as_uint(single) ^ __double2loint(wide) ^ halves);
}

__global__ void product(const half *in, float *out) {
    using namespace nvcuda::wmma;
    fragment<matrix_a, 16, 16, 16, half, row_major> a;
    fragment<matrix_b, 16, 16, 16, half, col_major> b;
    fragment<accumulator, 16, 16, 16, float> sum;
    fill_fragment(sum, 0);
    load_matrix_sync(a, in, 16);
    load_matrix_sync(b, in, 16);
    mma_sync(sum, a, b, sum);
    store_matrix_sync(out, sum, 16, mem_row_major);
}

__constant__ int table[32];

__global__ void accesses(int *data) {
    __shared__ int words[1024];
    volatile int *near = words;
    int lane = threadIdx.x;
    int sum = data[lane];         // MARK in a row
    sum += data[1024 + lane * 2]; // MARK every second
    sum += data[2048 + lane * 8]; // MARK every eighth
    sum += data[3072];            // MARK one word
    sum += table[lane % 2];
    near[lane] = sum;       // MARK no conflict
    near[lane * 2] = sum;   // MARK two ways
    near[lane * 32] = sum;  // MARK 32 ways
    sum += near[0];
    sum += atomicAdd(&words[lane], 1);
    atomicAdd(&data[4096 + lane], sum); // MARK atomic
    data[5120 + lane] = sum;            // MARK store
}

// Lanes leave the loop in four groups.
__global__ void branches(int *data) {
    int value = threadIdx.x;
#pragma unroll 1
    for (int round = 0; round <= threadIdx.x % 4; round++) asm volatile("xor.b32 %0, %0, 5;" : "+r"(value));
    for (int round = 0; round < 3; round++) __syncthreads();
    data[threadIdx.x] = value;
}

__global__ void one_wait(const int *in, int *out) {
    int value = in[threadIdx.x]; // MARK awaited
    out[threadIdx.x] = value;    // MARK waiting
}

extern "C" __global__ void sum_of(int *data) { data[blockIdx.x * blockDim.x + threadIdx.x] += 1; }

static int *cold(size_t count) {
    int *values;
    OK(cudaMalloc(&values, count * sizeof(int)));
    return values;
}

static void paper() {
    arithmetic<<<2, 48>>>((float *)cold(48));
    product<<<3, 32>>>((half *)cold(128), (float *)cold(256));
    accesses<<<1, 32>>>(cold(8192));
    branches<<<1, 64>>>(cold(64));
    one_wait<<<1, 32>>>(cold(32), cold(32));
    OK(cudaDeviceSynchronize());
}

static void rows() {
    int *data = cold(128);
    for (int i = 0; i < 2; i++) sum_of<<<2, 64>>>(data);
    OK(cudaDeviceSynchronize());
}

int main(int argc, char **argv) { return run_case(argc, argv, {CASE(paper), CASE(rows)}); }
