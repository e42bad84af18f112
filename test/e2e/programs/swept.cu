// For sweeps: two short kernels, of which the first rereads 24 KB. The first argument is a mode.
#include <cstdio>
#include <cstdlib>
#include <cstring>

constexpr int WORDS = 6144;

__global__ void reread(const int *data, int *sum, int passes) {
    int total = 0;
    for (int pass = 0; pass < passes; pass++)
        for (int i = threadIdx.x; i < WORDS; i += blockDim.x) total += __ldca(data + i);
    sum[threadIdx.x] = total;
}

__global__ void touch(int *word) { *word = 1; }

static int number_in(FILE *file) {
    int number;
    if (!file || fscanf(file, "%d", &number) != 1) exit(3);
    return number;
}

int main(int argc, char **argv) {
    const char *mode = argc > 1 ? argv[1] : "";
    int passes = atoi(mode) ? atoi(mode) : 2;
    if (!strcmp(mode, "idle")) return cudaFree(nullptr);
    if (!strcmp(mode, "stdin")) passes = number_in(stdin);
    if (!strcmp(mode, "read")) passes = number_in(fopen(argv[2], "r"));
    for (int i = 2; !strcmp(mode, "echo") && i < argc; i++) fwrite(argv[i], 1, strlen(argv[i]) + 1, stdout);

    int *data, *sum;
    cudaMalloc(&data, WORDS * sizeof(int));
    cudaMalloc(&sum, 128 * sizeof(int));
    reread<<<1, 128>>>(data, sum, passes);
    touch<<<1, 1>>>(strcmp(mode, "fault") ? sum : nullptr); // whose error is ignored
    cudaDeviceSynchronize();

    if (!strcmp(mode, "read") && argc > 3) {
        FILE *output = fopen(argv[3], "a");
        if (!output) return 4;
        fprintf(output, "%d\n", passes);
    }
    return 0;
}
