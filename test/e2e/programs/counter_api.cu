// libwarpsim from C++ and from kernels, and NVTX. Every expected count is worked out beside it.
#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <warpsim.h>

#include <nvtx3/nvtx3.hpp>
#include <string>
#include <thread>
#include <vector>

#include "api_check.h"

#define GOOD(call) EXPECT((call) == WARPSIM_OK)

enum { THREADS = 64 };

// For each block: 128 FLOPs, 128 loads, 64 stores, and 3 x 8 sectors.
__global__ void axpy(float a, float *x, float *y) {
    int i = blockIdx.x * THREADS + threadIdx.x;
    y[i] = fmaf(a, x[i], y[i]);
}

static void launch(int blocks, cudaStream_t stream = 0) {
    static float *x = (float *)zeroed(1 << 14), *y = (float *)zeroed(1 << 14);
    axpy<<<blocks, THREADS, 0, stream>>>(2, x, y);
}

static uint64_t count(const char *name, int sm = WARPSIM_DEVICE) {
    uint64_t value;
    GOOD(warpsim_read_sm(name, sm, &value));
    return value;
}

static void before_and_after() {
    const char *names[] = {"blocks",         "fp32_flops", "load_thread_insts", "store_thread_insts",
                           "global_sectors", "launches",   "fp64_flops"};
    const uint64_t expected[] = {12, 12 * 128, 12 * 128, 12 * 64, 12 * 24, 2, 0};
    uint64_t before[7], after[7];
    EXPECT(warpsim_available() && count("cycles") == 0);
    launch(3);
    GOOD(warpsim_read_many(names, 7, WARPSIM_DEVICE, before));
    launch(5);
    launch(7, new_stream());
    GOOD(warpsim_read_many(names, 7, WARPSIM_DEVICE, after));
    for (int i = 0; i < 7; i++) EXPECT(after[i] - before[i] == expected[i]);
    OK(cudaDeviceReset());
    EXPECT(count("blocks") == 15);
}

__global__ void note_sm(int *blocks_of_sm) {
    int sm;
    asm("mov.u32 %0, %%smid;" : "=r"(sm));
    if (!threadIdx.x) atomicAdd(&blocks_of_sm[sm], 1);
}

static void sms_add_up() {
    int sms, compared = 0;
    OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
    int *blocks_of_sm = zeroed(sms);
    note_sm<<<sms + 5, THREADS>>>(blocks_of_sm);
    for (int sm = 0; sm < sms; sm++) EXPECT(count("blocks", sm) == (uint64_t)read_back(blocks_of_sm + sm));
    launch(200, new_stream());
    launch(9, new_stream());
    for (size_t i = 0; const char *name = warpsim_counter_name(i); i++) {
        uint64_t sum = 0;
        if (warpsim_read_sm(name, 0, &sum) == WARPSIM_NOT_COUNTED) continue;
        for (int sm = 1; sm < sms; sm++) sum += count(name, sm);
        bool is_shared = !strcmp(name, "cycles") || !strcmp(name, "launch_latency_cycles");
        if (sum != count(name) * (is_shared ? sms : 1)) printf("%s does not add up\n", name), exit(3);
        compared++;
    }
    EXPECT(compared > 100);
}

static void mistakes() {
    uint64_t value = 1, values[2] = {1, 1};
    const char *names[] = {"elapsed_ns", "cycels"};
    EXPECT(warpsim_read_many(names, 2, WARPSIM_DEVICE, values) == WARPSIM_UNKNOWN_COUNTER);
    EXPECT(!values[0] && !values[1]);
    EXPECT(warpsim_read(nullptr, &value) == WARPSIM_INVALID_VALUE && !value);
    EXPECT(warpsim_read("cycles", nullptr) == WARPSIM_INVALID_VALUE);
    EXPECT(warpsim_read_sm("cycles", 9999, &value) == WARPSIM_INVALID_VALUE);
    EXPECT(warpsim_read_sm("l2_sectors", 0, &value) == WARPSIM_NOT_COUNTED);
    EXPECT(warpsim_read("host_mpi_sent_bytes", &value) == WARPSIM_NOT_COUNTED);
    EXPECT(warpsim_region_end() == WARPSIM_INVALID_VALUE);
    OK(cudaGetLastError());

    warpsim::region outer("outer");
    EXPECT(warpsim_region_begin(std::string(1025, 'x').c_str()) == WARPSIM_BEYOND_LIMIT);
    EXPECT(warpsim_region_end() == WARPSIM_BEYOND_LIMIT);
    EXPECT(warpsim_region_begin(nullptr) == WARPSIM_INVALID_VALUE);
    EXPECT(warpsim_region_end() == WARPSIM_INVALID_VALUE);
    launch(1);
    axpy<<<1, 1>>>(0, nullptr, nullptr);
    EXPECT(warpsim_read("cycles", &value) == WARPSIM_CUDA_ERROR);
}

static void functional() {
    uint64_t value;
    launch(3);
    EXPECT(count("fp32_flops") == 3 * 128);
    EXPECT(warpsim_read("cycles", &value) == WARPSIM_NOT_COUNTED);
}

static void unavailable() {
    uint64_t value = 1;
    EXPECT(!warpsim_available() && !warpsim_counter_name(0));
    EXPECT(warpsim_read("cycles", &value) == WARPSIM_UNAVAILABLE && !value);
    EXPECT(warpsim_region_begin("a") == WARPSIM_UNAVAILABLE);
    puts(warpsim_status_text(warpsim_region_end()));
}

static void copies() {
    static char host[4 << 20];
    char *first = (char *)zeroed(1 << 20), *second = (char *)zeroed(1 << 20);
    warpsim::region all("copies");
    OK(cudaMemcpy(first, host, 4000000, cudaMemcpyHostToDevice));
    OK(cudaMemcpy(second, first, 3000, cudaMemcpyDeviceToDevice));
    OK(cudaMemcpy2D(host, 1000, second, 2000, 500, 2000, cudaMemcpyDefault));
    OK(cudaMemset(second, 1, 70000));
    EXPECT(count("copy_in_bytes") == 4000000 && count("copy_out_bytes") == 500 * 2000);
}

// By default %pm2 is fp32_flops, and %pm4 global_sectors.
__global__ void watch_self(float *data, uint64_t *seen) {
    uint64_t flops = warpsim::read_monitor<2>(), sectors = warpsim::read_monitor<4>();
    float x = ((volatile float *)data)[threadIdx.x * 8];
    for (int i = 0; i < 10; i++) asm volatile("fma.rn.f32 %0, %0, %0, %0;" : "+f"(x));
    ((volatile float *)data)[threadIdx.x] = x;
    flops = warpsim::read_monitor<2>() - flops;
    sectors = warpsim::read_monitor<4>() - sectors;
    if (!threadIdx.x) seen[2 * blockIdx.x] = flops, seen[2 * blockIdx.x + 1] = sectors;
}

// The two blocks are on two SMs, and neither sees the other.
static void monitors() {
    uint64_t *seen = (uint64_t *)zeroed(8), host[4];
    watch_self<<<2, 32>>>((float *)zeroed(256), seen);
    OK(cudaMemcpy(host, seen, sizeof host, cudaMemcpyDeviceToHost));
    printf("%lu %lu %lu %lu\n", host[0], host[1], host[2], host[3]);
}

// Each launch has a power of two of blocks, so a region's blocks say which it took in.
static void overlap(bool with_regions) {
    auto begin = [&](const char *name) { with_regions && warpsim_region_begin(name); };
    auto end = [&] { with_regions && warpsim_region_end(); };
    cudaStream_t streams[] = {new_stream(), new_stream(), new_stream()};
    char *host, *device = (char *)zeroed(1000);
    OK(cudaMallocHost(&host, 4000));
    launch(1);
    OK(cudaDeviceSynchronize());
    begin("all");
    for (int pass = 0; pass < 2; pass++) {
        begin("left");
        launch(64 << pass, streams[pass]);
        OK(cudaMemcpyAsync(device, host, 1000, cudaMemcpyHostToDevice, streams[pass]));
        end();
    }
    begin("right");
    launch(2, streams[2]);
    begin("inner");
    launch(4, streams[2]);
    OK(cudaMemcpyAsync(host, device, 300, cudaMemcpyDeviceToHost, streams[2]));
    end();
    end();
    end();
    launch(8, new_stream());
}
static void overlapped() { overlap(true); }
static void overlapped_bare() { overlap(false); }

static void threads() {
    launch(1);
    warpsim::region own("first thread");
    std::vector<std::thread> workers;
    for (int blocks : {2, 4, 8})
        workers.emplace_back([=] {
            std::string name = "worker " + std::to_string(blocks);
            cudaStream_t stream = new_stream();
            for (int pass = 0; pass < 5; pass++) {
                warpsim::region each(name.c_str());
                launch(blocks, stream);
            }
        });
    launch(16);
    for (std::thread &worker : workers) worker.join();
}

static void graph() {
    cudaStream_t stream = new_stream();
    cudaGraph_t graph;
    cudaGraphExec_t exec;
    launch(1);
    {
        warpsim::region capture("capture");
        OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        launch(2, stream);
        launch(4, stream);
        OK(cudaStreamEndCapture(stream, &graph));
    }
    OK(cudaGraphInstantiate(&exec, graph, 0));
    warpsim_region_begin("replay"); // and left open
    OK(cudaGraphLaunch(exec, stream));
    OK(cudaGraphLaunch(exec, stream));
}

static void names() {
    for (const char *name : {"=1+1, \"quoted\"", "two\nlines\033[31m", "<b>größe</b>", "\xff\xc0\xaf\xed\xa0\x80é\xe2\x82", ""}) {
        warpsim::region each(name);
        launch(1);
    }
}

struct library {
    static constexpr const char *name = "library";
};

static void nvtx() {
    launch(1);
    EXPECT(nvtxRangePushA("narrow") == 0);
    EXPECT(nvtxRangePushW(L"wide é€\U0001f600") == 1);
    launch(2);
    EXPECT(nvtxRangePop() == 1);

    nvtxDomainHandle_t domain = nvtxDomainCreateW(L"own");
    nvtxEventAttributes_t attributes = {NVTX_VERSION, NVTX_EVENT_ATTRIB_STRUCT_SIZE};
    attributes.messageType = NVTX_MESSAGE_TYPE_REGISTERED;
    attributes.message.registered = nvtxDomainRegisterStringW(domain, L"registered");
    EXPECT(nvtxDomainRangePushEx(domain, &attributes) == 0);
    EXPECT(nvtxRangePop() == 0); // each domain has its own stack
    launch(4);
    EXPECT(nvtxDomainRangePop(nvtxDomainCreateA("own")) == 0);
    EXPECT(nvtxRangePop() < 0);

    nvtxRangeId_t first = nvtxRangeStartA("first");
    launch(8);
    nvtxRangeId_t second = nvtxRangeStartW(L"second");
    std::thread([=] { launch(16), nvtxRangeEnd(first); }).join();
    launch(32);
    nvtxRangeEnd(second);

    nvtxRangeId_t in_domain = nvtxDomainRangeStartEx(domain, &attributes);
    attributes.messageType = NVTX_MESSAGE_TYPE_ASCII;
    attributes.message.ascii = "attributes";
    nvtxRangeId_t plain = nvtxRangeStartEx(&attributes);
    attributes.messageType = NVTX_MESSAGE_UNKNOWN;
    nvtxRangePushEx(&attributes);
    launch(64);
    nvtxRangePop();
    nvtxRangeEnd(plain);
    nvtxDomainRangeEnd(domain, in_domain);
    nvtxMarkA("does nothing");
    {
        NVTX3_FUNC_RANGE_IN(library);
        nvtx3::scoped_range scoped{"scoped"};
        launch(128);
    }
    launch(1);
}

// The GPU is first used in the region, and warpsim has a log and a complaint to write.
static void files() {
    static char bytes[7000];
    nvtxRangePushA("files");
    launch(1);
    int file = open("data", O_RDWR | O_CREAT, 0600);
    EXPECT(write(file, bytes, 7000) == 7000 && pread(file, bytes, 7000, 4000) == 3000);
    uint64_t value;
    warpsim_read("nonsense", &value);
    EXPECT(count("host_file_read_bytes") == 3000 && count("host_file_written_bytes") == 7000);
    nvtxRangePop();
}

static void forks() {
    for (int pass = 0; pass < 3; pass++) warpsim::region early("early");
    for (int blocks : {2, 4})
        if (!fork()) {
            warpsim::region child("child");
            launch(blocks);
            EXPECT(count("blocks") == (uint64_t)blocks && count("host_file_read_bytes") == 0);
            return;
        }
    for (int status; wait(&status) > 0;) EXPECT(status == 0);
    launch(1);
    if (!fork()) exit(warpsim_region_begin("too late") != WARPSIM_UNAVAILABLE);
    for (int status; wait(&status) > 0;) EXPECT(status == 0);
}

int main(int argc, char **argv) {
    return run_case(argc, argv,
                    {CASE(before_and_after), CASE(sms_add_up), CASE(mistakes), CASE(functional),
                     CASE(unavailable), CASE(copies), CASE(monitors), CASE(overlapped),
                     CASE(overlapped_bare), CASE(threads), CASE(graph), CASE(names), CASE(nvtx),
                     CASE(files), CASE(forks)});
}
