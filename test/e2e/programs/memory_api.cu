// Checks the calls about memory and devices against their manual, on two A100s with 80 GB.
#include <cstdint>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api_check.h"

constexpr size_t MIB = 1 << 20, GIB = 1 << 30;

__global__ void add(int *values, int amount) { values[threadIdx.x] += amount; }
__global__ void copy(int *to, const int *from) { to[threadIdx.x] = from[threadIdx.x]; }
__global__ void touch(char *bytes, size_t stride) {
    bytes[(blockIdx.x * blockDim.x + threadIdx.x) * stride] = 1;
}
__global__ void await(volatile int *flag) {
    while (!*flag) continue;
}
__global__ void count_with_host(int *count, volatile int *started, int rounds) {
    *started = 1;
    for (int i = 0; i < rounds; i++) atomicAdd_system(count, 1);
}
__global__ void use_heap() { free(malloc(4)); }

// Holds a stream up until the flag that it gives is set.
static volatile int *hold(cudaStream_t stream) {
    int *flag;
    OK(cudaMallocHost(&flag, sizeof *flag));
    *flag = 0;
    await<<<1, 1, 0, stream>>>(flag);
    return flag;
}

static size_t free_bytes() {
    size_t bytes, total;
    OK(cudaMemGetInfo(&bytes, &total));
    return bytes;
}

static cudaPointerAttributes attributes_of(const void *pointer) {
    cudaPointerAttributes attributes;
    OK(cudaPointerGetAttributes(&attributes, pointer));
    return attributes;
}

static void large_allocations() {
    char *large, *more;
    OK(cudaMalloc(&large, 40 * GIB));
    FAILS(cudaMalloc(&more, 41 * GIB), cudaErrorMemoryAllocation);
    FAILS(cudaMallocAsync(&more, 41 * GIB, 0), cudaErrorMemoryAllocation);
    touch<<<40, 128>>>(large, 8 * MIB);
    EXPECT(read_back((int *)(large + 40 * GIB - 8 * MIB)) % 256 == 1);
    OK(cudaMemset(large + 4, 0, 40 * GIB - 4));
    EXPECT(read_back((int *)large) % 256 == 1 && read_back((int *)(large + 8 * MIB)) == 0);
    OK(cudaMallocManaged(&more, 81 * GIB));
    rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    EXPECT(usage.ru_maxrss * size_t{1024} < GIB);
}

static void pitched() {
    cudaPitchedPtr box;
    OK(cudaMalloc3D(&box, make_cudaExtent(100, 3, 2)));
    EXPECT(box.pitch >= 100 && box.xsize == 100 && box.ysize == 3);
    OK(cudaMemset(box.ptr, 0, box.pitch * 6));
    OK(cudaFree(box.ptr));
    FAILS(cudaMalloc3D(&box, make_cudaExtent(1, GIB * 4, GIB * 4)), cudaErrorMemoryAllocation);
}

static void registered_memory() {
    int *host =
        (int *)mmap(nullptr, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    int *mapped, *device = zeroed(32);
    unsigned flags;
    FAILS(cudaHostUnregister(host), cudaErrorHostMemoryNotRegistered);
    static const int in_read_only_pages[4] = {1};
    EXPECT(cudaHostRegister((void *)in_read_only_pages, 4, 0) && cudaGetLastError());
    FAILS(cudaHostRegister(host, 0, 0), cudaErrorInvalidValue);
    OK(cudaHostRegister(host, 4096, cudaHostRegisterMapped));
    FAILS(cudaHostRegister(host + 8, 4096, 0), cudaErrorHostMemoryAlreadyRegistered);
    FAILS(cudaFreeHost(host), cudaErrorInvalidValue);
    OK(cudaHostGetDevicePointer(&mapped, host + 32, 0));
    EXPECT(attributes_of(host + 32).type == cudaMemoryTypeHost);
    EXPECT(attributes_of(host + 32).devicePointer == mapped);
    host[63] = 4;
    add<<<1, 32>>>(mapped, 3);
    copy<<<1, 32>>>(device, mapped);
    OK(cudaMemcpyAsync(host, device, 128, cudaMemcpyDeviceToHost));
    OK(cudaDeviceSynchronize());
    EXPECT(host[63] == 7 && host[31] == 7 && host[0] == 3);
    OK(cudaHostUnregister(host));
    EXPECT(attributes_of(host).type == cudaMemoryTypeUnregistered);

    OK(cudaHostAlloc(&host, 8, cudaHostAllocWriteCombined));
    OK(cudaHostGetFlags(&flags, host + 1));
    EXPECT(flags & cudaHostAllocWriteCombined && !(flags & cudaHostAllocPortable));
    FAILS(cudaHostGetFlags(&flags, device), cudaErrorInvalidValue);
}

static uint64_t figure(cudaMemPool_t pool, cudaMemPoolAttr attribute) {
    uint64_t value;
    OK(cudaMemPoolGetAttribute(pool, attribute, &value));
    return value;
}

static cudaMemPool_t new_pool(size_t max_bytes) {
    cudaMemPoolProps properties = {cudaMemAllocationTypePinned};
    properties.location = {cudaMemLocationTypeDevice, 0};
    properties.maxSize = max_bytes;
    cudaMemPool_t pool;
    OK(cudaMemPoolCreate(&pool, &properties));
    return pool;
}

static void pool_figures() {
    cudaMemPool_t pool;
    uint64_t zero = 0, all = UINT64_MAX;
    int *a, *b;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    size_t before = free_bytes();
    OK(cudaMallocAsync(&a, 64 * MIB, 0));
    OK(cudaMallocAsync(&b, 32 * MIB, 0));
    EXPECT(figure(pool, cudaMemPoolAttrUsedMemCurrent) == 96 * MIB);
    EXPECT(free_bytes() <= before - 96 * MIB && attributes_of(b).type == cudaMemoryTypeDevice);
    OK(cudaFreeAsync(a, 0));
    OK(cudaDeviceSynchronize());
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemCurrent) == 32 * MIB);
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemHigh) == 96 * MIB);
    FAILS(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &all), cudaErrorInvalidValue);
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrUsedMemHigh, &zero));
    EXPECT(figure(pool, cudaMemPoolAttrUsedMemHigh) <= 32 * MIB);
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
    OK(cudaFree(b));
    FAILS(cudaFree(b), cudaErrorInvalidValue);
    OK(cudaDeviceSynchronize());
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemCurrent) == 32 * MIB);
    OK(cudaMemPoolTrimTo(pool, 0));
    EXPECT(figure(pool, cudaMemPoolAttrReservedMemCurrent) == 0 && free_bytes() == before);
    FAILS(cudaMemPoolDestroy(pool), cudaErrorInvalidValue);

    OK(cudaMalloc(&a, 64 * MIB));
    OK(cudaFreeAsync(a, 0));
    OK(cudaDeviceSynchronize());
    EXPECT(free_bytes() == before);
}

static void pool_order() {
    cudaMemPool_t pool = new_pool(64 * MIB), current;
    cudaStream_t held = new_stream(), other = new_stream();
    int *first, *again, *elsewhere, *late;
    OK(cudaDeviceSetMemPool(0, pool));
    volatile int *flag = hold(held);
    OK(cudaMallocAsync(&first, 32 * MIB, held));
    OK(cudaFreeAsync(first, held));
    OK(cudaMallocAsync(&again, 32 * MIB, held));
    OK(cudaMemsetAsync(again, 1, 4, held));
    OK(cudaFreeAsync(again, held));
    OK(cudaMallocAsync(&elsewhere, 32 * MIB, other));
    EXPECT(again == first && elsewhere != first);
    OK(cudaStreamSynchronize(other));

    // The pool is full, so this has to follow the other stream's free.
    OK(cudaMallocAsync(&late, 32 * MIB, other));
    OK(cudaMemsetAsync(late, 2, 4, other));
    EXPECT(cudaStreamQuery(other) == cudaErrorNotReady);
    *flag = 1;
    OK(cudaDeviceSynchronize());
    FAILS(cudaMallocAsync(&first, 4, other), cudaErrorMemoryAllocation);

    OK(cudaMemPoolDestroy(pool));
    OK(cudaDeviceGetMemPool(&current, 0));
    EXPECT(current != pool && read_back(late) == 0x02020202);
    OK(cudaFreeAsync(late, other));
    OK(cudaFree(elsewhere));
}

static void pool_gives_way() {
    char *block;
    OK(cudaMallocAsync(&block, 50 * GIB, 0));
    OK(cudaMemsetAsync(block, 1, MIB, 0));
    OK(cudaFreeAsync(block, 0));
    OK(cudaMallocAsync(&block, 60 * GIB, 0));
    OK(cudaDeviceReset());
    OK(cudaMemset(block, 1, 4));
    OK(cudaFree(block));
    OK(cudaMalloc(&block, 70 * GIB));
}

// Leaves the card with no free byte, and nearly all of it idle in the default pool.
static void hoard_in_pool() {
    cudaMemPool_t pool;
    uint64_t all = UINT64_MAX;
    void *block;
    OK(cudaDeviceGetDefaultMemPool(&pool, 0));
    OK(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &all));
    OK(cudaMallocAsync(&block, free_bytes() & -(2 * MIB), 0));
    OK(cudaFreeAsync(block, 0));
    OK(cudaDeviceSynchronize());
    OK(cudaMalloc(&block, free_bytes()));
    EXPECT(free_bytes() == 0);
}

static void pool_gives_way_to_every_use() {
    void *block;
    OK(cudaMalloc(&block, free_bytes()));
    cudaFuncAttributes attributes;
    FAILS(cudaFuncGetAttributes(&attributes, add), cudaErrorMemoryAllocation);
    OK(cudaFree(block));

    hoard_in_pool();
    OK(cudaFuncGetAttributes(&attributes, add));

    hoard_in_pool();
    use_heap<<<1, 1>>>();
    OK(cudaGetLastError());

    hoard_in_pool();
    cudaArray_t array;
    cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
    OK(cudaMallocArray(&array, &format, 1024, 1024));

    hoard_in_pool();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    OK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    OK(cudaMallocAsync(&block, MIB, cudaStreamPerThread));
    OK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    OK(cudaGraphInstantiate(&exec, graph));
    OK(cudaGraphLaunch(exec, 0));
}

#if CUDART_VERSION >= 13000
static cudaMemLocation place(int device) {
    return {device < 0 ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice, device};
}
#define PREFETCH(start, bytes, device) cudaMemPrefetchAsync(start, bytes, place(device), 0)
#else
static int place(int device) { return device; }
#define PREFETCH(start, bytes, device) cudaMemPrefetchAsync(start, bytes, device)
#endif

static int range(cudaMemRangeAttribute attribute, const void *start, size_t bytes) {
    int value;
    OK(cudaMemRangeGetAttribute(&value, sizeof value, attribute, start, bytes));
    return value;
}

static void advice() {
    const size_t page = 4096;
    char *pages;
    int devices[3];
    OK(cudaMallocManaged(&pages, 4 * page));
    OK(cudaMemAdvise(pages + page + 1, page, cudaMemAdviseSetReadMostly, place(0)));
    EXPECT(range(cudaMemRangeAttributeReadMostly, pages + page, 2 * page) == 1);
    EXPECT(range(cudaMemRangeAttributeReadMostly, pages + page, 2 * page + 1) == 0);
    OK(cudaMemAdvise(pages, 4 * page, cudaMemAdviseSetPreferredLocation, place(1)));
    OK(cudaMemAdvise(pages, 1, cudaMemAdviseSetPreferredLocation, place(cudaCpuDeviceId)));
    EXPECT(range(cudaMemRangeAttributePreferredLocation, pages, page) == cudaCpuDeviceId);
    EXPECT(range(cudaMemRangeAttributePreferredLocation, pages + page, 3 * page) == 1);
    EXPECT(range(cudaMemRangeAttributePreferredLocation, pages, 2 * page) == cudaInvalidDeviceId);
    OK(cudaMemAdvise(pages, 4 * page, cudaMemAdviseSetAccessedBy, place(1)));
    OK(cudaMemAdvise(pages, page, cudaMemAdviseSetAccessedBy, place(0)));
    OK(cudaMemRangeGetAttribute(devices, sizeof devices, cudaMemRangeAttributeAccessedBy, pages,
                                2 * page));
    EXPECT(devices[0] == 1 && devices[1] == cudaInvalidDeviceId && devices[2] == devices[1]);
    FAILS(cudaMemRangeGetAttribute(devices, 8, cudaMemRangeAttributeReadMostly, pages, 1),
          cudaErrorInvalidValue);
    FAILS(PREFETCH(pages, page, 2), cudaErrorInvalidDevice);
    FAILS(cudaStreamAttachMemAsync(0, pages, page, cudaMemAttachHost), cudaErrorInvalidValue);
    OK(cudaStreamAttachMemAsync(new_stream(), pages));
    OK(cudaFree(pages));
    OK(cudaMallocManaged(&pages, 4 * page));
    EXPECT(range(cudaMemRangeAttributeReadMostly, pages + page, page) == 0);
}

static void prefetches() {
    const cudaMemRangeAttribute last = cudaMemRangeAttributeLastPrefetchLocation;
    cudaEvent_t start, end;
    char *data;
    float milliseconds;
    OK(cudaEventCreate(&start));
    OK(cudaEventCreate(&end));
    OK(cudaMallocManaged(&data, 16 * MIB));
    memset(data, 5, 16 * MIB);
    EXPECT(range(last, data, MIB) == cudaInvalidDeviceId);
    OK(cudaEventRecord(start));
    OK(PREFETCH(data, 16 * MIB, 0));
    OK(cudaEventRecord(end));
    OK(cudaEventSynchronize(end));
    OK(cudaEventElapsedTime(&milliseconds, start, end));
    EXPECT(milliseconds > 16 * MIB / 64e6 && range(last, data, MIB) == 0); // no link is faster
    OK(cudaMemset(data, 6, 2));
    EXPECT(read_back((int *)data) == 0x05050606);
#if CUDART_VERSION >= 13000
    void *starts[] = {data, data + MIB, data + 2 * MIB};
    size_t sizes[] = {MIB, MIB, MIB}, firsts[] = {0, 2};
    cudaMemLocation places[] = {place(1), place(cudaCpuDeviceId)};
    OK(cudaMemPrefetchBatchAsync(starts, sizes, 3, places, firsts, 2, 0, new_stream()));
    EXPECT(range(last, data, 2 * MIB) == 1 && range(last, starts[2], MIB) == cudaCpuDeviceId);
#endif
}

static void atomics_with_the_host() {
    const int rounds = 5000;
    int *values, own = 0;
    OK(cudaMallocManaged(&values, 2 * sizeof(int)));
    values[0] = values[1] = 0;
    count_with_host<<<1, 32>>>(values, values + 1, rounds);
    add<<<1, 1>>>(values + 1, 1);
    for (; __atomic_load_n(values + 1, __ATOMIC_ACQUIRE) != 2; own++)
        __atomic_fetch_add(values, 1, __ATOMIC_RELAXED);
    OK(cudaDeviceSynchronize());
    EXPECT(values[0] == own + 32 * rounds);
}

static void limits() {
    size_t value;
    cudaDeviceProp properties;
    OK(cudaGetDeviceProperties(&properties, 0));
    EXPECT(properties.persistingL2CacheMaxSize == 30 * MIB && properties.memoryPoolsSupported);
    OK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 30 * MIB));
    OK(cudaCtxResetPersistingL2Cache());
    OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 4096));
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 16 * MIB));
    use_heap<<<1, 1>>>();
    FAILS(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 * MIB), cudaErrorInvalidValue);
    OK(cudaSetDevice(1));
    OK(cudaDeviceGetLimit(&value, cudaLimitDevRuntimePendingLaunchCount));
    EXPECT(value == 2048);
    OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, 32 * MIB));
}

static void choosing() {
    int second = 1, third = 2, device;
    unsigned flags;
    char bus[16];
    FAILS(cudaSetValidDevices(&third, 1), cudaErrorInvalidDevice);
    OK(cudaSetValidDevices(&second, 1));
    EXPECT(attributes_of(zeroed(1)).device == 1);
    OK(cudaInitDevice(0, cudaDeviceScheduleYield, cudaInitDeviceFlagsAreValid));
    OK(cudaGetDeviceFlags(&flags));
    EXPECT(!(flags & cudaDeviceScheduleYield));
    OK(cudaSetDevice(0));
    OK(cudaGetDeviceFlags(&flags));
    EXPECT(flags & cudaDeviceScheduleYield);
    OK(cudaDeviceGetPCIBusId(bus, sizeof bus, 1));
    OK(cudaDeviceGetByPCIBusId(&device, bus));
    EXPECT(device == 1);
    OK(cudaDeviceGetByPCIBusId(&device, bus + 5));
    EXPECT(device == 1);
    FAILS(cudaDeviceGetByPCIBusId(&device, "0000:fe:1f.0"), cudaErrorInvalidDevice);
}

// Leaves device 1 current.
static int *zeroed_on_first() {
    OK(cudaSetDevice(0));
    int *values = zeroed(1);
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(1));
    return values;
}

static void peers() {
    int *early = zeroed_on_first(), *pinned, can;
    OK(cudaDeviceCanAccessPeer(&can, 1, 0));
    EXPECT(can && !attributes_of(early).devicePointer && attributes_of(early).device == 0);
    FAILS(cudaDeviceEnablePeerAccess(1, 0), cudaErrorInvalidDevice);
    FAILS(cudaDeviceDisablePeerAccess(0), cudaErrorPeerAccessNotEnabled);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    FAILS(cudaDeviceEnablePeerAccess(0, 0), cudaErrorPeerAccessAlreadyEnabled);
    OK(cudaSetDevice(0));
    OK(cudaMallocHost(&pinned, sizeof *pinned));
    int *late = zeroed(4 * MIB) + 3 * MIB;
    OK(cudaDeviceSynchronize());
    OK(cudaSetDevice(1));
    add<<<1, 1>>>(early, 2);
    copy<<<1, 1>>>(late, early);
    copy<<<1, 1>>>(pinned, late);
    OK(cudaDeviceSynchronize());
    EXPECT(*pinned == 2);
    OK(cudaDeviceDisablePeerAccess(0));
    add<<<1, 1>>>(early, 1);
    FAILS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void pool_access() {
    cudaMemPool_t open = new_pool(0), closed = new_pool(0);
    cudaMemAccessDesc access = {{cudaMemLocationTypeDevice, 1}, cudaMemAccessFlagsProtReadWrite};
    cudaMemAccessFlags flags;
    int *reached, *unreached;
    OK(cudaSetDevice(1));
    OK(cudaDeviceEnablePeerAccess(0, 0));
    OK(cudaMallocFromPoolAsync(&reached, 4, open, 0));
    OK(cudaMallocFromPoolAsync(&unreached, 4, closed, 0));
    OK(cudaMemPoolSetAccess(open, &access, 1));
    OK(cudaMemPoolGetAccess(&flags, closed, &access.location));
    EXPECT(flags == cudaMemAccessFlagsProtNone);
    OK(cudaMemset(reached, 0, 4));
    add<<<1, 1>>>(reached, 3);
    EXPECT(read_back(reached) == 3);
    add<<<1, 1>>>(unreached, 3);
    FAILS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

static void reset_of_another() {
    int *gone = zeroed_on_first(), *own = zeroed(1);
    OK(cudaDeviceEnablePeerAccess(0, 0));
    volatile int *flag = hold(0);
    add<<<1, 1>>>(own, 5);
    OK(cudaSetDevice(0));
    OK(cudaDeviceReset());
    OK(cudaSetDevice(1));
    EXPECT(cudaStreamQuery(0) == cudaErrorNotReady);
    *flag = 1;
    EXPECT(read_back(own) == 5);

    gone = zeroed_on_first();
    OK(cudaDeviceEnablePeerAccess(0, 0));
    flag = hold(0);
    add<<<1, 1>>>(gone, 1);
    OK(cudaSetDevice(0));
    OK(cudaDeviceReset());
    OK(cudaSetDevice(1));
    *flag = 1;
    FAILS(cudaDeviceSynchronize(), cudaErrorIllegalAddress);
}

struct Handles {
    cudaIpcMemHandle_t memory;
    cudaIpcEventHandle_t event;
};

static void add_in_child(int pipe_end) {
    Handles handles;
    cudaEvent_t event;
    int *values, *same;
    EXPECT(read(pipe_end, &handles, sizeof handles) == sizeof handles);
    OK(cudaIpcOpenEventHandle(&event, handles.event));
    OK(cudaIpcOpenMemHandle((void **)&values, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    OK(cudaIpcOpenMemHandle((void **)&same, handles.memory, cudaIpcMemLazyEnablePeerAccess));
    EXPECT(same == values);
    OK(cudaIpcCloseMemHandle(same));
    OK(cudaStreamWaitEvent(0, event));
    add<<<1, 1>>>(values, 100);
    EXPECT(read_back(values) == 111);
    OK(cudaIpcCloseMemHandle(values));
    FAILS(cudaIpcCloseMemHandle(values), cudaErrorInvalidValue);
    exit(0);
}

static void between_processes() {
    int ends[2], status;
    EXPECT(pipe(ends) == 0);
    if (fork() == 0) close(ends[1]), add_in_child(ends[0]);
    int *neighbour = zeroed(1), *values = zeroed(1);
    Handles handles;
    cudaEvent_t event;
    add<<<1, 1>>>(values, 1);
    OK(cudaDeviceSynchronize());
    OK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | cudaEventInterprocess));
    OK(cudaIpcGetEventHandle(&handles.event, event));
    OK(cudaIpcGetMemHandle(&handles.memory, values));
    add<<<1, 1>>>(values, 10);
    OK(cudaEventRecord(event));
    EXPECT(write(ends[1], &handles, sizeof handles) == sizeof handles);
    EXPECT(wait(&status) > 0 && status == 0);
    EXPECT(read_back(values) == 111 && read_back(neighbour) == 0);
}

static void error_log() {
#if CUDART_VERSION >= 13000
    static char text[25600];
    size_t bytes = sizeof text;
    int heard = 0;
    cudaLogIterator iterator;
    cudaLogsCallbackHandle listener;
    auto count = [](void *data, cudaLogLevel, char *, size_t) { ++*(int *)data; };
    OK(cudaLogsCurrent(&iterator, 0));
    OK(cudaLogsRegisterCallback(count, &heard, &listener));
    add<<<1, 2048>>>(nullptr, 1);
    OK(cudaLogsUnregisterCallback(listener));
    OK(cudaLogsDumpToMemory(&iterator, text, &bytes, 0));
    EXPECT(heard && bytes && bytes == strlen(text) && text[bytes - 1] == '\n');
    OK(cudaLogsDumpToMemory(&iterator, text, &bytes, 0));
    EXPECT(bytes == 0);
    bytes = 2;
    EXPECT(cudaLogsDumpToMemory(nullptr, text, &bytes, 0) == cudaErrorInvalidValue && !bytes);
#endif
}

static void pools_off_the_card() {
#if CUDART_VERSION >= 13000
    cudaMemLocation host = place(cudaCpuDeviceId);
    cudaMemAccessDesc access = {place(0), cudaMemAccessFlagsProtReadWrite};
    cudaMemPool_t pinned_pool, managed_pool;
    int *pinned, *managed;
    OK(cudaMemGetDefaultMemPool(&pinned_pool, &host, cudaMemAllocationTypePinned));
    OK(cudaMemGetMemPool(&managed_pool, &access.location, cudaMemAllocationTypeManaged));
    FAILS(cudaMemSetMemPool(&host, cudaMemAllocationTypePinned, managed_pool),
          cudaErrorInvalidValue);
    OK(cudaMemPoolSetAccess(pinned_pool, &access, 1));
    OK(cudaMallocFromPoolAsync(&pinned, 4, pinned_pool, 0));
    OK(cudaMallocFromPoolAsync(&managed, 4, managed_pool, 0));
    OK(cudaDeviceSynchronize());
    *managed = 8;
    copy<<<1, 1>>>(pinned, managed);
    OK(cudaDeviceSynchronize());
    EXPECT(*pinned == 8 && range(cudaMemRangeAttributePreferredLocation, managed, 4) == 0);
#endif
}

// Prints the bus and the start of the UUID of each.
static void list_devices() {
    int count = -1, version, *pointer;
    OK(cudaRuntimeGetVersion(&version));
    if (cudaGetDeviceCount(&count) == cudaErrorNoDevice) {
        EXPECT(count == 0);
        FAILS(cudaMalloc(&pointer, 4), cudaErrorNoDevice);
        add<<<1, 1>>>(nullptr, 1);
        EXPECT(cudaGetLastError() == cudaErrorNoDevice);
    }
    for (int i = 0; i < count; i++) {
        cudaDeviceProp properties;
        OK(cudaGetDeviceProperties(&properties, i));
        OK(cudaSetDevice(i));
        pointer = zeroed(1);
        add<<<1, 1>>>(pointer, 1);
        EXPECT(read_back(pointer) == 1 && attributes_of(pointer).device == i);
        const unsigned char *uuid = (unsigned char *)properties.uuid.bytes;
        printf("device %d GPU-%02x%02x\n", properties.pciBusID, uuid[0], uuid[1]);
    }
}

int main(int argc, char **argv) {
    setenv("CUDA_MODULE_LOADING", "EAGER", 1); // a lazy load would wait for a held stream
    return run_case(argc, argv,
                    {CASE(large_allocations), CASE(pitched), CASE(registered_memory),
                     CASE(pool_figures), CASE(pool_order), CASE(pool_gives_way),
                     CASE(pool_gives_way_to_every_use), CASE(advice),
                     CASE(prefetches), CASE(atomics_with_the_host), CASE(limits), CASE(choosing),
                     CASE(peers), CASE(pool_access), CASE(reset_of_another),
                     CASE(between_processes), CASE(error_log), CASE(pools_off_the_card),
                     CASE(list_devices)});
}
