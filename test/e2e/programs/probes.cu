// Measures latencies with the GPU's own clock, and prints "NAME CYCLES" for each.
#include <cstdio>

constexpr int LINE_WORDS = 16, HOPS = 64;

// Each word of the chain holds the address of the next.
template <bool CACHED> __global__ void chase(size_t *at, int warm_hops, long long *cycles) {
    auto hop = [&] {
        if (CACHED) asm volatile("ld.global.ca.u64 %0, [%0];" : "+l"(at));
        else asm volatile("ld.global.cg.u64 %0, [%0];" : "+l"(at));
    };
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        if (pass == 1 && !warm_hops) at += LINE_WORDS;
        hop();
        long long start = clock64();
#pragma unroll
        for (int i = 0; i < HOPS; i++) hop();
        cycles[0] = clock64() - start;
        cycles[1] = (long long)at;
    }
}

__global__ void chase_shared(long long *cycles) {
    __shared__ unsigned cell;
    unsigned at = cell = __cvta_generic_to_shared(&cell);
    __syncthreads();
    auto hop = [&] { asm volatile("ld.shared.u32 %0, [%0];" : "+r"(at)::"memory"); };
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        hop();
        long long start = clock64();
#pragma unroll
        for (int i = 0; i < HOPS; i++) hop();
        cycles[0] = clock64() - start;
        cycles[1] = at;
    }
}

__global__ void chain_fma(float x, long long *cycles) {
#pragma unroll 1
    for (int pass = 0; pass < 2; pass++) {
        long long start = clock64();
#pragma unroll
        for (int i = 0; i < HOPS; i++) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
        cycles[0] = clock64() - start;
        cycles[1] = __float_as_int(x);
    }
}

__global__ void link(size_t *chain, int count, int stride_words) {
    for (int i = 0; i < 2 * count; i++) {
        size_t *first = chain + i / count * LINE_WORDS;
        first[i % count * stride_words] = (size_t)(first + (i + 1) % count * stride_words);
    }
}

__constant__ int table[64];
__global__ void read_constant(int index, long long *out) { *out = table[index]; }

int main() {
    size_t *chain;
    long long *cycles;
    cudaMalloc(&chain, 64 << 20);
    cudaMallocManaged(&cycles, 2 * sizeof *cycles);
    auto print = [&](const char *name) {
        cudaDeviceSynchronize();
        printf("probe %s %.2f\n", name, (double)cycles[0] / HOPS);
    };
    chain_fma<<<1, 1>>>(1, cycles);
    print("fma");
    chase_shared<<<1, 1>>>(cycles);
    print("shared");
    link<<<1, 1>>>(chain, 16, 2 * LINE_WORDS);
    chase<true><<<1, 1>>>(chain, 1, cycles);
    print("l1");
    chase<false><<<1, 1>>>(chain, 1, cycles);
    print("l2");
    // Two chains through lines that are far apart; run with L2 flushed between kernels.
    link<<<1, 1>>>(chain, HOPS + 1, 100 * 1024 + 2 * LINE_WORDS);
    chase<false><<<1, 1>>>(chain, 0, cycles);
    print("dram");
    for (int i = 0; i < 2; i++) read_constant<<<1, 1>>>(0, cycles);
    return cudaGetLastError();
}
