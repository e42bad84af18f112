// launches COUNT [STEP]: launches a small kernel COUNT times, printing around the launches, and
// then takes one last step. The tests of reports and of `warpsim run` use it.
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <string>

// Every launch reads the same table.
__global__ void add_table(const int *table, int *sums) { sums[threadIdx.x] += table[threadIdx.x]; }

template <int STEP> __global__ void count_to(unsigned long long end, volatile unsigned long long *at) {
    for (unsigned long long i = 0; i < end; i += STEP) *at = i;
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    std::string step = argc > 2 ? argv[2] : "";
    int *table, *sums;
    puts("before CUDA");
    cudaMalloc(&table, 32 * sizeof(int));
    cudaMalloc(&sums, 32 * sizeof(int));
    cudaMemset(table, 1, 32 * sizeof(int));
    if (step == "round_up") fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
    for (int i = 1; i <= count; i++) {
        if (i <= 3) printf("before launch %d\n", i);
        add_table<<<1, 32>>>(table, sums);
        cudaDeviceSynchronize();
    }
    puts("after the launches");

    if (step == "round_up") return fegetround() != FE_UPWARD || fetestexcept(FE_ALL_EXCEPT);
    if (step == "status_7") return 7;
    if (step == "crash") abort();
    if (step == "fork") {
        fflush(stdout);
        if (fork() == 0) exit(0);
        wait(nullptr);
        add_table<<<1, 32>>>(table, sums);
    }
    if (step == "template") count_to<2><<<1, 1>>>(10, (unsigned long long *)sums);
    if (step == "forever") {
        fflush(stdout);
        count_to<1><<<1, 1>>>(~0ull, (unsigned long long *)sums);
    }
    cudaDeviceSynchronize();
    return 0;
}
