// What the isa_*.cu programs share. Each checks itself against host code written from the PTX
// manual, names each check that is wrong, and exits with 0 only if none is.
#pragma once
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef unsigned long long u64;

static int checks, failures;

static inline bool expect(const char *name, bool holds) {
    checks++;
    if (!holds) failures++, printf("WRONG %s\n", name);
    return holds;
}

// Compares `count` values with `want(i)`, and shows the first that differs.
template <class T, class Want>
static void expect_each(const char *name, const T *got, int count, Want want) {
    int i = 0;
    while (i < count && got[i] == T(want(i))) i++;
    if (!expect(name, i == count))
        printf("  at %d: got %.20Lg, want %.20Lg\n", i, (long double)got[i],
               (long double)T(want(i)));
}

static inline bool finished(const char *name) {
    cudaError_t status = cudaGetLastError();
    if (status == cudaSuccess) status = cudaDeviceSynchronize();
    if (!expect(name, status == cudaSuccess)) printf("  %s\n", cudaGetErrorName(status));
    return status == cudaSuccess;
}

static inline int verdict() {
    printf("%d checks, %d wrong\n", checks, failures);
    return failures != 0;
}

// SplitMix64, from a fixed seed.
static inline u64 random_bits() {
    static u64 state;
    u64 z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

template <class To, class From> __host__ __device__ To bits_as(From from) {
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

// A zeroed array on the device, and its copy on the host.
template <class T> struct Buffer {
    const int count;
    T *const host, *device = nullptr;

    explicit Buffer(int count) : count(count), host((T *)calloc(count, sizeof(T))) {
        cudaMalloc(&device, count * sizeof(T));
        upload();
    }
    Buffer(const Buffer &) = delete;
    ~Buffer() { cudaFree(device), free(host); }

    void upload() { cudaMemcpy(device, host, count * sizeof(T), cudaMemcpyHostToDevice); }
    T *download() {
        cudaMemcpy(host, device, count * sizeof(T), cudaMemcpyDeviceToHost);
        return host;
    }
};

// Runs a kernel that writes one word for each thread, and compares them with `want(thread)`.
template <class Want>
static void check_threads(const char *name, void (*kernel)(u32 *), int blocks, int threads,
                          Want want, int shared_bytes = 0) {
    Buffer<u32> out(blocks * threads);
    kernel<<<blocks, threads, shared_bytes>>>(out.device);
    if (finished(name)) expect_each(name, out.download(), out.count, want);
}

// `want` is an expression of the thread's number in the grid, `i`.
#define CHECK_THREADS(kernel, blocks, threads, want) \
    check_threads(#kernel, kernel, blocks, threads, [&](u32 i) -> u32 { return (void)i, (want); })
