// Work that overlaps: streams, priorities, host functions, cooperative launches and host threads.
#include <cooperative_groups.h>
#include <malloc.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include <thread>

#include "api_check.h"

__global__ void append(int *number, int digit) { *number = *number * 10 + digit; }
__global__ void set(volatile int *flag, int value) { *flag = value; }
__global__ void await(volatile int *flag, int value) {
    while (*flag != value) continue;
}
__global__ void await_briefly(volatile int *flag, int *seen) {
    for (int tries = 0; !*flag && tries < 50000; tries++) continue;
    *seen = *flag;
}
__global__ void take_time(int cycles) {
    for (long long start = clock64(); clock64() - start < cycles;) continue;
}
// Each block trades a count with its twin in the other kernel.
__global__ void rally(volatile int *balls, int side, int strokes) {
    volatile int *ball = &balls[blockIdx.x];
    for (int stroke = side; threadIdx.x == 0 && stroke < strokes; stroke += 2) {
        while (*ball != stroke) continue;
        *ball = stroke + 1;
    }
}
__global__ void rotate(int *values, int turns) {
    auto grid = cooperative_groups::this_grid();
    for (int turn = 0; turn < turns; turn++) {
        int next = values[(grid.thread_rank() + blockDim.x) % grid.size()];
        grid.sync();
        values[grid.thread_rank()] = turn ? next : grid.thread_rank();
        grid.sync();
    }
}
__global__ void sum(const int *values, int count, int *total) {
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)
        if (values[i]) atomicAdd(total, values[i]);
}
__global__ void take_naps(int count, unsigned ns) {
    for (int i = 0; i < count; i++) __nanosleep(ns);
}
__global__ void trap() { __trap(); }

static volatile int *mapped_zero() {
    int *flag;
    OK(cudaHostAlloc(&flag, sizeof *flag, cudaHostAllocMapped));
    *flag = 0;
    return flag;
}

static int sm_count() {
    int count;
    OK(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, 0));
    return count;
}

// Loading a kernel at its first launch would wait for those that run.
template <class... Kernels> static void load(Kernels... kernels) {
    cudaFuncAttributes attributes;
    for (const void *kernel : {(const void *)kernels...}) OK(cudaFuncGetAttributes(&attributes, kernel));
}

static void legacy_order() {
    int *number = zeroed(1);
    volatile int *gate = mapped_zero();
    cudaStream_t first = new_stream(0), second = new_stream(0), apart = new_stream();
    load(await, append);
    await<<<1, 1, 0, first>>>(gate, 1);
    append<<<1, 1, 0, first>>>(number, 2);
    append<<<1, 1>>>(number, 3);
    append<<<1, 1, 0, second>>>(number, 4);
    OK(cudaStreamDestroy(first));
    append<<<1, 1, 0, apart>>>(number, 1);
    OK(cudaStreamSynchronize(apart));
    EXPECT(cudaStreamQuery(0) == cudaErrorNotReady && cudaStreamQuery(second) == cudaErrorNotReady);
    *gate = 1;
    EXPECT(read_back(number) == 1234);
}

static void staged_copy() {
    int *number = zeroed(1), value = 7;
    volatile int *gate = mapped_zero();
    await<<<1, 1>>>(gate, 1);
    OK(cudaMemcpyAsync(number, &value, sizeof value, cudaMemcpyHostToDevice));
    value = 8;
    *gate = 1;
    EXPECT(read_back(number) == 7);
}

// With a block of each on every SM, they must share SMs.
static void kernels_answer_each_other() {
    int *balls = zeroed(sm_count());
    OK(cudaDeviceSynchronize());
    rally<<<sm_count(), 64, 0, new_stream()>>>(balls, 0, 6);
    rally<<<sm_count(), 96, 0, new_stream()>>>(balls, 1, 6);
    OK(cudaDeviceSynchronize());
    EXPECT(read_back(balls) == 6 && read_back(balls + sm_count() - 1) == 6);
}

static void overlap() {
    const int CYCLES = 100000;
    cudaEvent_t start = recorded(0);
    take_time<<<1, 1>>>(CYCLES);
    cudaEvent_t middle = recorded(0);
    for (int i = 0; i < 4; i++) take_time<<<1, 1, 0, new_stream(0)>>>(CYCLES);
    cudaEvent_t end = recorded(0);
    printf("%.0f\n", elapsed_ms(middle, end) / elapsed_ms(start, middle));
}

// Prints the milliseconds that a millisecond of cycles takes.
static void delay() {
    int khz;
    OK(cudaDeviceGetAttribute(&khz, cudaDevAttrClockRate, 0));
    load(take_time);
    cudaEvent_t start = recorded(0);
    take_time<<<1, 1>>>(khz);
    printf("%f\n", elapsed_ms(start, recorded(0)));
}

// Prints the milliseconds that a millisecond of sleep takes.
static void nap() {
    load(take_naps);
    cudaEvent_t start = recorded(0);
    take_naps<<<1, 1>>>(10, 100000);
    printf("%f\n", elapsed_ms(start, recorded(0)));
}

static void wait_with_a_limit() {
    int *flag = zeroed(1), *seen = zeroed(1);
    cudaStream_t first = new_stream(), second = new_stream();
    load(await_briefly, set);
    OK(cudaDeviceSynchronize());
    await_briefly<<<1, 1, 0, first>>>(flag, seen);
    set<<<1, 1, 0, second>>>(flag, 1);
    OK(cudaDeviceSynchronize());
    EXPECT(read_back(seen) == 1);
}

static void priorities() {
    int least, greatest, priority;
    OK(cudaDeviceGetStreamPriorityRange(&least, &greatest));
    cudaStream_t low = new_stream(0, least + 9), high = new_stream(0, greatest - 9);
    EXPECT(greatest < least);
    OK(cudaStreamGetPriority(high, &priority));
    EXPECT(priority == greatest);
    take_time<<<8 * sm_count(), 1024, 0, low>>>(4000);
    take_time<<<2 * sm_count(), 1024, 0, high>>>(4000);
    cudaEvent_t low_end = recorded(low), high_end = recorded(high);
    EXPECT(elapsed_ms(high_end, low_end) > 0);
}

// The first kernel has blocks to spare, but each SM has room left that none of them fits.
static void priority_takes_room_left_over() {
    int *flag = zeroed(1);
    cudaStream_t low = new_stream(), high = new_stream(cudaStreamNonBlocking, -1);
    load(await, set);
    OK(cudaDeviceSynchronize());
    await<<<3 * sm_count(), 768, 0, low>>>(flag, 1);
    for (int i = 0; i < 20; i++) EXPECT(cudaStreamQuery(low) == cudaErrorNotReady);
    set<<<1, 1, 0, high>>>(flag, 1);
    OK(cudaDeviceSynchronize());
}

static void attributes() {
    cudaStream_t from = new_stream(), to = new_stream();
    cudaStreamAttrValue value = {}, back = {};
    value.syncPolicy = cudaSyncPolicyYield;
    OK(cudaStreamSetAttribute(from, cudaStreamAttributeSynchronizationPolicy, &value));
    OK(cudaStreamCopyAttributes(to, from));
    OK(cudaStreamGetAttribute(to, cudaStreamAttributeSynchronizationPolicy, &back));
    EXPECT(back.syncPolicy == cudaSyncPolicyYield);
    FAILS(cudaStreamGetAttribute(to, cudaLaunchAttributeCooperative, &back), cudaErrorInvalidValue);
}

static void host_functions() {
    volatile int *number = mapped_zero();
    cudaStream_t stream = new_stream();
    append<<<1, 1, 0, stream>>>((int *)number, 1);
    OK(cudaLaunchHostFunc(stream, [](void *data) { *(int *)data = *(int *)data * 10 + 2; }, (void *)number));
    append<<<1, 1, 0, stream>>>((int *)number, 3);
    auto callback = [](cudaStream_t, cudaError_t status, void *data) {
        *(int *)data = *(int *)data * 10 + 4 + status;
    };
    OK(cudaStreamAddCallback(stream, callback, (void *)number, 0));
    OK(cudaStreamSynchronize(stream));
    EXPECT(*number == 1234);
}

static void host_function_beside_a_copy() {
    const int COUNT = 1 << 21;
    int *to = zeroed(COUNT), *from;
    OK(cudaMallocHost(&from, COUNT * sizeof *from));
    cudaStream_t copying = new_stream(0), calling = new_stream(0);
    OK(cudaMemcpyAsync(to, from, COUNT * sizeof *from, cudaMemcpyHostToDevice, copying));
    OK(cudaLaunchHostFunc(calling, [](void *) {}, nullptr));
    OK(cudaStreamSynchronize(calling));
    puts(cudaGetErrorName(cudaStreamQuery(copying)));
}

// Prints whether the calls have waited for the first copy.
static void many_staged_copies() {
    static int from[1 << 18];
    int *to = zeroed(1 << 18);
    take_time<<<1, 1>>>(2000000);
    cudaEvent_t start = recorded(0);
    for (int i = 0; i < 70; i++) OK(cudaMemcpyAsync(to, from, sizeof from, cudaMemcpyHostToDevice));
    puts(cudaGetErrorName(cudaEventQuery(start)));
}

// The program makes no call while it waits for the function, and then the function waits for it.
static void blocking_host_function() {
    static sem_t entered, may_leave;
    sem_init(&entered, 0, 0), sem_init(&may_leave, 0, 0);
    int *number = zeroed(1);
    cudaStream_t stream = new_stream(0);
    take_time<<<1, 1, 0, stream>>>(50000);
    OK(cudaLaunchHostFunc(stream, [](void *) { sem_post(&entered), sem_wait(&may_leave); }, nullptr));
    sem_wait(&entered);
    append<<<1, 1, 0, stream>>>(number, 5);
    EXPECT(cudaStreamQuery(stream) == cudaErrorNotReady);
    sem_post(&may_leave);
    EXPECT(read_back(number) == 5);
}

static void callback_after_fault() {
    static cudaError_t heard;
    trap<<<1, 1>>>();
    cudaLaunchHostFunc(0, [](void *) { puts("called"); }, nullptr);
    cudaStreamAddCallback(0, [](cudaStream_t, cudaError_t status, void *) { heard = status; }, nullptr, 0);
    EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchFailure && heard == cudaErrorLaunchFailure);
}

static void silent_host() {
    volatile int *ball = mapped_zero();
    rally<<<1, 1>>>(ball, 0, 6);
    for (int stroke = 1; stroke < 6; stroke += 2) {
        while (*ball != stroke) usleep(100);
        *ball = stroke + 1;
    }
    OK(cudaDeviceSynchronize());
}

// The second launch is made when the first may be anywhere.
static void launch_after_silence() {
    volatile int *flag = mapped_zero();
    take_time<<<1, 1>>>(50000);
    set<<<1, 1>>>(flag, 1);
    while (!*flag) usleep(100);
    take_time<<<1, 1, 0, new_stream()>>>(1);
}

static void answer_from_another_thread() {
    int *flag = zeroed(1);
    load(await, set);
    await<<<1, 1, 0, new_stream(0)>>>(flag, 1);
    std::thread other([=] {
        usleep(50000);
        set<<<1, 1, 0, new_stream()>>>(flag, 1);
    });
    OK(cudaDeviceSynchronize());
    other.join();
}

static void answer_from_a_thread_that_ends() {
    for (int round = 0; round < 4; round++) {
        volatile int *flag = mapped_zero();
        await<<<1, 1>>>(flag, 1);
        std::thread other([=] {
            usleep(20000);
            *flag = 1;
        });
        OK(cudaDeviceSynchronize());
        other.join();
    }
}

static void cancelled_thread() {
    volatile int *flag = mapped_zero();
    pthread_t waiter;
    await<<<1, 1>>>(flag, 1);
    pthread_create(&waiter, nullptr, [](void *none) { return cudaDeviceSynchronize(), none; }, nullptr);
    usleep(50000);
    pthread_cancel(waiter);
    *flag = 1;
    pthread_join(waiter, nullptr);
    OK(cudaDeviceSynchronize());
}

static void streams_end_with_their_threads() {
    const int threads = 500;
    auto heap_bytes_after_threads = [] {
        for (int i = 0; i < threads; i++)
            std::thread([] { OK(cudaStreamSynchronize(cudaStreamPerThread)); }).join();
        return mallinfo2().uordblks;
    };
    size_t before = heap_bytes_after_threads();
    EXPECT(heap_bytes_after_threads() < before + 16 * threads);
}

// The thread adds a kernel before it waits for the one before, so some are always queued.
static void exit_beside_a_busy_thread() {
    static sem_t is_busy;
    sem_init(&is_busy, 0, 0);
    cudaEvent_t event = recorded(0);
    std::thread([event] {
        for (int turn = 0; turn < 100000; turn++) {
            cudaEventRecord(event);
            take_time<<<4, 1024>>>(20000);
            cudaEventSynchronize(event);
            sem_post(&is_busy);
        }
    }).detach();
    sem_wait(&is_busy);
}

static void wait_for_the_waiting_host() {
    await<<<1, 1>>>(mapped_zero(), 1);
    EXPECT(cudaDeviceSynchronize() == cudaErrorLaunchTimeout);
}

static void cooperative() {
    int per_sm, threads = 512, turns = 3;
    OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, rotate, threads, 0));
    int blocks = per_sm * sm_count(), *values = zeroed(blocks * threads);
    void *arguments[] = {&values, &turns};
    FAILS(cudaLaunchCooperativeKernel((void *)rotate, blocks + 1, threads, arguments, 0, 0),
          cudaErrorCooperativeLaunchTooLarge);
    // It must find room beside other work, and its barrier must be fresh each time.
    for (int i = 0; i < 2; i++) {
        take_time<<<sm_count(), 32, 0, new_stream()>>>(5000);
        OK(cudaLaunchCooperativeKernel((void *)rotate, blocks, threads, arguments, 0, 0));
    }
    EXPECT(read_back(values + 1) == 2 * threads + 1 && read_back(values + (blocks - 1) * threads) == threads);
}

// Kernels of several shapes contend for memory.
static void mixture() {
    const int COUNT = 1 << 16;
    int *values = zeroed(COUNT), *totals = zeroed(4);
    OK(cudaMemset(values + 100, 1, 40));
    OK(cudaDeviceSynchronize());
    for (int i = 0; i < 4; i++) sum<<<30 << i, 512 >> i, 0, new_stream(0, -i)>>>(values, COUNT >> i, totals + i);
    for (int i = 0; i < 4; i++) EXPECT(read_back(totals + i) == 10 * 0x01010101);
}

static void launch_blocking() {
    volatile int *flag = mapped_zero();
    set<<<1, 1>>>(flag, 1);
    printf("%d", *flag);
    trap<<<1, 1>>>();
    printf(" %s\n", cudaGetErrorName(cudaPeekAtLastError()));
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(legacy_order), CASE(staged_copy), CASE(kernels_answer_each_other), CASE(overlap),
                     CASE(priorities), CASE(attributes), CASE(host_functions), CASE(blocking_host_function),
                     CASE(callback_after_fault), CASE(silent_host), CASE(launch_after_silence),
                     CASE(answer_from_another_thread), CASE(wait_for_the_waiting_host), CASE(cooperative),
                     CASE(mixture), CASE(delay), CASE(launch_blocking), CASE(priority_takes_room_left_over),
                     CASE(host_function_beside_a_copy), CASE(many_staged_copies), CASE(cancelled_thread),
                     CASE(exit_beside_a_busy_thread), CASE(answer_from_a_thread_that_ends), CASE(nap),
                     CASE(wait_with_a_limit), CASE(streams_end_with_their_threads)});
}
