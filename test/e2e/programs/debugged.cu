// Kernels for gdb to stop in. The first argument chooses one. Tests find lines by their marks.
#include <cassert>
#include <cstdio>
#include <cstring>
#include <unistd.h>

struct point {
    int x;
    float y;
    double z;
};

__device__ int bias = 3;
__constant__ float weights[2] = {1.5f, 2.5f};
__shared__ int outer_shared[2];

template <class T> __device__ __noinline__ T twice(T value) {
    T result = value * 2; // LINE twice
    return result;
}

struct my_class {
    int base;
    __device__ int my_method(point p) {
        return base + twice<int>(p.x); // LINE method
    }
};

__device__ __forceinline__ int successor(int before) {
    int after = before + 1; // LINE inlined
    return after;
}

__device__ point shifted(point p) {
    p.x += 10;
    return p;
}

__host__ __device__ int on_both(int n) {
    return n + 100; // LINE both
}

__global__ void tour(int *out, point p, int n) {
    extern __shared__ int array[];
    __shared__ int fixed[8];
    int i = blockIdx.x * blockDim.x + threadIdx.x; // LINE first
    int square = i * i;                            // LINE square
    array[threadIdx.x] = square;                   // LINE store shared
    fixed[i % 8] = i % 8;
    outer_shared[i % 2] = 40 + i % 2;
    __syncthreads();                        // LINE barrier
    int *neighbour = &array[threadIdx.x ^ 1]; // LINE after barrier
    float local[3] = {1, 2, weights[1]};
    my_class object{i};
    int sum = object.my_method(p); // LINE call
    for (int k = 0; k < 3; k++)    // LINE loop
        sum += successor(k);       // LINE body
    if (threadIdx.x % 2)
        sum += *neighbour; // LINE odd
    else
        sum += shifted(p).x; // LINE even
    out[i] = sum + n + bias + on_both(local[1]) + fixed[0] + outer_shared[0]; // LINE store global
    out[i] += 1; // LINE after store
} // LINE end

template <int N> static __global__ void tiny(int *out) {
    out[threadIdx.x] = N; // LINE tiny
} // LINE tiny end

// The simulator has functions of this name too. Its prologue copies three of its arguments.
__global__ void step(int *out, point p, int addressed, short changed) {
    int i = blockIdx.x * blockDim.x + threadIdx.x; // LINE step
    changed++;
    out[i] = successor(p.x) + *(volatile int *)&addressed + changed;
}

struct row {
    int cells[100];
};

// nvcc copies its argument in a loop.
__global__ void large(row r, int *out) {
    out[threadIdx.x] = r.cells[threadIdx.x]; // LINE large
}

template <class F> __global__ void each(F f) {
    f(threadIdx.x); // LINE each
}

__global__ void faulty(int *out, bool asserts) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    assert(!asserts || i != 70);    // LINE assert
    int *p = i == 69 && !asserts ? nullptr : out + i;
    *p = i; // LINE fault
}

__global__ void working(volatile int *stop) {
    while (!stop[0]) stop[2]++; // LINE work
}

__global__ void stuck() {
    if (threadIdx.x < 32)
        asm volatile("bar.sync 1, 64;"); // LINE stuck
    else
        asm volatile("bar.sync 2, 64;");
}

__global__ void sleeper(int b) { __nanosleep(900000); }

static void say_pid(void *) {
    printf("pid %d\n", getpid());
    fflush(stdout);
}

#ifdef __CUDACC_RDC__
__global__ void grandchild(int c) {
    bias = c; // LINE grandchild
}

__global__ void child(int b) { grandchild<<<1, 16>>>(b + 2); }

__global__ void parent(int a) {
    child<<<2, 1>>>(a + 2);
}

__global__ void watcher(int a) {
    sleeper<<<1, 32>>>(a + 1);
    child<<<3, 1>>>(a + 2); // it waits for its stream
    __nanosleep(100000);
    bias = a; // LINE watcher
}
#endif

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "tour";
    int *out, result[256], host_only = on_both(7);
    cudaMalloc(&out, 1 << 22);
    if (!strcmp(mode, "tour")) {
        tour<<<4, 64, 64 * sizeof(int)>>>(out, point{5, 0.5f, 0.25}, 1000); // LINE launch
        cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost);     // LINE copy
        printf("results %d %d %d\n", result[0], result[15], result[255]);
        tiny<7><<<1, 32>>>(out);
    }
    if (!strcmp(mode, "step")) {
        step<<<4, 64>>>(out, point{5, 0.5f, 0.25}, 20, -3);
        tiny<7><<<1, 32>>>(out + 256);
        cudaMemcpy(result, out, sizeof result, cudaMemcpyDeviceToHost); // LINE step queued
        printf("results %d %d %d\n", result[0], result[1], result[129]);
        large<<<1, 32>>>(row{{11, 12}}, out);
#ifdef __CUDACC_EXTENDED_LAMBDA__
        each<<<1, 32>>>([=] __device__(int i) { out[i] = i; });
#endif
    }
    if (!strcmp(mode, "many")) tiny<7><<<8192, 128>>>(out);
    if (!strcmp(mode, "fault") || !strcmp(mode, "assert")) faulty<<<2, 64>>>(out, *mode == 'a');
#if CUDART_VERSION >= 12080
    if (!strcmp(mode, "loaded")) {
        static const char LOADED[] = ".version 7.0\n.target sm_70\n.address_size 64\n"
                                     ".entry loaded() { .reg .b32 a; mov.u32 a, %tid.x; ret; }";
        cudaLibrary_t library;
        cudaKernel_t kernel;
        cudaLibraryLoadData(&library, LOADED, nullptr, nullptr, 0, nullptr, nullptr, 0);
        cudaLibraryGetKernel(&kernel, library, "loaded");
        cudaLaunchKernel((const void *)kernel, 1, 32, nullptr, 0, 0);
    }
#endif
    if (!strcmp(mode, "streams")) {
        cudaStream_t other;
        cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
        cudaMemset(out, 0, 16);
        working<<<2, 32>>>(out);
        sleeper<<<1, 1, 0, other>>>(0);
        cudaStreamSynchronize(other);
        puts("one is done"); // LINE one done
    }
    if (!strcmp(mode, "stuck")) stuck<<<1, 64>>>();
    if (!strcmp(mode, "endless")) {
        cudaMemset(out, 0, 16);
        working<<<2, 32>>>(out);
        cudaStream_t other;
        cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
        sleeper<<<1, 1, 0, other>>>(0); // by whose end the host is waiting
        cudaLaunchHostFunc(other, say_pid, nullptr);
    }
#ifdef __CUDACC_RDC__
    if (!strcmp(mode, "family")) {
        cudaMemset(out, 0, 4); // LINE runtime call
        parent<<<1, 1>>>(1);   // LINE parent
        watcher<<<1, 1>>>(8);
    }
#endif
    printf("status %s\n", cudaGetErrorName(cudaDeviceSynchronize())); // LINE synchronize
    return host_only != 107;
}
