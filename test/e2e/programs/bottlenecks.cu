// Kernels with one bottleneck each, and the same with it fixed. The line at fault is marked with the
// name that the verdict gives it. `bottlenecks NAME` runs one pair.
#include <cstring>
#include <type_traits>
#include <vector>

#define THREAD (blockIdx.x * blockDim.x + threadIdx.x)

// Fixed by going over a part that fits in the caches.
template <bool FIXED> __global__ void dram_bandwidth(const float4 *in, float *out, int count) {
    float sum = 0;
    for (int i = THREAD; i < count; i += gridDim.x * blockDim.x) {
        float4 four = in[FIXED ? i % 2048 : i]; // FAULT dram_bandwidth
        sum += four.x + four.y + four.z + four.w;
    }
    if (sum) out[THREAD] = sum;
}

enum { LINKS = 1024 };

template <bool FIXED> __global__ void l2_latency(const int *next, int *out) {
    __shared__ int near[LINKS];
    if (FIXED) {
        for (int i = threadIdx.x; i < LINKS; i += blockDim.x) near[i] = next[i];
        __syncthreads();
    }
    int at = 0;
    for (int hop = 0; hop < 1000; hop++) {
        at = FIXED ? near[at] : __ldcg(next + at); // FAULT l2_latency
    }
    out[THREAD] = at;
}

template <bool FIXED> __global__ void bank_conflicts(float *out) {
    __shared__ volatile float tile[32][32 + FIXED];
    for (int row = threadIdx.x / 32; row < 32; row += blockDim.x / 32) tile[row][threadIdx.x % 32] = row;
    __syncthreads();
    float sum = 0;
    for (int i = 0; i < 64; i++) {
        sum += tile[threadIdx.x % 32][i % 32]; // FAULT bank_conflicts
    }
    out[THREAD] = sum;
}

// Sums the rows of a matrix. Fixed by storing it by columns.
template <bool FIXED> __global__ void uncoalesced(const float *in, float *out, int rows) {
    float sum = 0;
    for (int column = 0; column < 32; column++) {
        sum += __ldcg(&in[FIXED ? column * rows + THREAD : THREAD * 32 + column]); // FAULT uncoalesced
    }
    out[THREAD] = sum;
}

__device__ __forceinline__ float work(float x, int rounds, float factor) {
#pragma unroll 8
    for (int i = 0; i < rounds; i++) x = x * factor + 1;
    return x;
}

// Fixed by giving the long work to whole warps.
template <bool FIXED> __global__ void divergence(float *out, int rounds) {
    float x = THREAD;
    if ((FIXED ? threadIdx.x / 32 : threadIdx.x) % 8 == 0) { // FAULT divergence
        x = work(x, rounds, 0.5f);
        out[THREAD] = x;
    }
}

// One warp works while the rest wait for it. Fixed by sharing the work out.
template <bool FIXED> __global__ void barriers(float *out, int rounds) {
    __shared__ float values[1024];
    values[threadIdx.x] = THREAD;
    for (int round = 0; round < rounds; round++) {
        if (FIXED)
            values[threadIdx.x] = work(values[threadIdx.x], 8, 0.5f);
        else if (threadIdx.x < 32)
            values[threadIdx.x] = work(values[threadIdx.x], 64, 0.5f);
        if (!FIXED || round % 32 == 0) __syncthreads(); // FAULT barriers
    }
    out[THREAD] = values[threadIdx.x ^ 1];
}

// It is launched with shared memory that it does not need.
template <bool FIXED> __global__ void low_occupancy(const float *in, float *out) {
    float x = in[THREAD]; // FAULT low_occupancy
    out[THREAD] = work(x, 8, 0.5f);
}

// Fixed by eight chains in the place of one.
template <bool FIXED> __global__ void dependency_chain(float *out, float factor) {
    float x[8] = {0, 1, 2, 3, 4, 5, 6, 7};
#pragma unroll 1
    for (int round = 0; round < 128; round++) {
#pragma unroll
        for (int i = 0; i < 64; i++) {
            x[FIXED ? i % 8 : 0] = x[FIXED ? i % 8 : 0] * factor + threadIdx.x; // FAULT dependency_chain
        }
    }
    out[THREAD] = x[0] + x[1] + x[2] + x[3] + x[4] + x[5] + x[6] + x[7];
}

// More straight code than the instruction cache holds. Fixed by leaving it as a loop.
template <bool FIXED> __global__ void instruction_fetch(float *out, float factor) {
    float x[4] = {0, 1, 2, 3};
    unsigned bits[4] = {THREAD, THREAD + 1, THREAD + 2, THREAD + 3};
#pragma unroll(FIXED ? 64 : 4096)
    for (int i = 0; i < 4096; i++) {
        x[i % 4] = x[i % 4] * factor + 1; asm("prmt.b32 %0, %0, %1, 0x1234;" : "+r"(bits[i % 4]) : "r"(i)); // FAULT instruction_fetch
    }
    out[THREAD] = x[0] + x[1] + x[2] + x[3] + (bits[0] ^ bits[1] ^ bits[2] ^ bits[3]);
}

// Fixed by single precision.
template <bool FIXED> __global__ void fp64(float *out, int rounds) {
    std::conditional_t<FIXED, float, double> x = THREAD, factor = 0.99;
#pragma unroll 16
    for (int i = 0; i < rounds; i++) {
        x = x * factor + 1; // FAULT fp64
    }
    out[THREAD] = x;
}

// Fixed by a sum for each thread.
template <bool FIXED> __global__ void atomic_contention(const float *in, float *out) {
    float x = in[THREAD];
    atomicAdd(FIXED ? out + THREAD : out, x); // FAULT atomic_contention
}

// Fixed by indices that the compiler knows.
template <bool FIXED> __global__ void local_memory(float *out, int step) {
    float values[16];
    for (int i = 0; i < 16; i++) values[i] = i * THREAD;
#pragma unroll
    for (int i = 0; i < 64; i++) {
        values[(FIXED ? i : i * step + THREAD) % 16] += 1; // FAULT local_memory
    }
    float sum = 0;
    for (int i = 0; i < 16; i++) sum += values[i];
    out[THREAD] = sum;
}

__constant__ float weights[64];

// Fixed by one address for each warp.
template <bool FIXED> __global__ void scattered_constants(float *out) {
    float sum = 0;
    for (int i = 0; i < 32; i++) {
        sum += weights[i + (FIXED ? threadIdx.x / 32 : threadIdx.x % 32)]; // FAULT scattered_constants
    }
    out[THREAD] = sum;
}

template <bool FIXED> __global__ void fp64_conversions(float *out, int rounds) {
    float x = THREAD;
    for (int i = 0; i < rounds; i++) {
        x = FIXED ? x * 0.9f + 1 : x * 0.9 + 1; // FAULT fp64_conversions
    }
    out[THREAD] = x;
}

// The fault of these two is in the launch, and on no line. They are fixed by larger blocks.
template <bool FIXED> __global__ void partial_warps(float *out, int rounds) {
    out[THREAD] = work(THREAD, rounds, 0.5f);
}

template <bool FIXED> __global__ void short_blocks(float *out) { out[THREAD] = 1; }

template <class T> static T *allocate(size_t count) {
    T *pointer;
    cudaMalloc(&pointer, count * sizeof(T));
    return pointer;
}

template <bool FIXED> static bool run(const char *name) {
    int sms;
    cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0);
    float *out = allocate<float>(sms * 8192);
    auto is = [&](const char *kernel) { return strcmp(name, kernel) == 0; };
    if (is("dram_bandwidth")) {
        dram_bandwidth<FIXED><<<sms * 4, 256>>>(allocate<float4>(sms * 12288), out, sms * 12288);
    } else if (is("l2_latency")) {
        std::vector<int> links(LINKS);
        for (int i = 0; i < LINKS; i++) links[i] = (i + 33) % LINKS;
        int *next = allocate<int>(LINKS);
        cudaMemcpy(next, links.data(), sizeof(int) * LINKS, cudaMemcpyHostToDevice);
        l2_latency<FIXED><<<sms, 128>>>(next, (int *)out);
    } else if (is("bank_conflicts")) {
        bank_conflicts<FIXED><<<sms * 2, 256>>>(out);
    } else if (is("uncoalesced")) {
        uncoalesced<FIXED><<<sms * 2, 128>>>(allocate<float>(sms * 256 * 32), out, sms * 256);
    } else if (is("divergence")) {
        divergence<FIXED><<<sms * 4, 256>>>(out, 512);
    } else if (is("barriers")) {
        barriers<FIXED><<<sms, 512>>>(out, 64);
    } else if (is("low_occupancy")) {
        low_occupancy<FIXED><<<sms * 64, 32, FIXED ? 0 : 40 << 10>>>(allocate<float>(sms * 2048), out);
    } else if (is("dependency_chain")) {
        dependency_chain<FIXED><<<sms, 128>>>(out, 0.5f);
    } else if (is("instruction_fetch")) {
        instruction_fetch<FIXED><<<sms, 128>>>(out, 0.5f);
    } else if (is("fp64")) {
        fp64<FIXED><<<sms * 2, 256>>>(out, 1024);
    } else if (is("atomic_contention")) {
        atomic_contention<FIXED><<<sms, 256>>>(allocate<float>(sms * 256), out);
    } else if (is("local_memory")) {
        local_memory<FIXED><<<sms, 128>>>(out, 3);
    } else if (is("scattered_constants")) {
        scattered_constants<FIXED><<<sms, 256>>>(out);
    } else if (is("fp64_conversions")) {
        fp64_conversions<FIXED><<<sms * 2, 256>>>(out, 128);
    } else if (is("partial_warps")) {
        partial_warps<FIXED><<<FIXED ? sms * 2 : sms * 64, FIXED ? 128 : 4>>>(out, 256);
    } else if (is("short_blocks")) {
        short_blocks<FIXED><<<FIXED ? sms * 32 : sms * 256, FIXED ? 256 : 32>>>(out);
    } else if (is("one_warp")) {
        bank_conflicts<FIXED><<<1, 32>>>(out);
    } else {
        return false;
    }
    return cudaDeviceSynchronize() == cudaSuccess;
}

int main(int argc, char **argv) {
    for (int i = 1; i < argc; i++)
        if (!run<false>(argv[i]) || !run<true>(argv[i])) return 1;
}
