// A little of everything that a report shows: two kernels on two streams, copies, bank conflicts,
// and text that must stay text. argv[1] is the number of launches of `scale`.
#include <cstdlib>

__global__ void transpose(const float *in, float *out, int n) {
    __shared__ float tile[32][32];
    int x = blockIdx.x * 32, y = blockIdx.y * 32;
    for (int row = threadIdx.y; row < 32; row += 8)
        tile[row][threadIdx.x] = 2 * in[(y + row) * n + x + threadIdx.x]; // </script><!-- "&amp;'
    __syncthreads();
    for (int row = threadIdx.y; row < 32; row += 8)
        out[(x + row) * n + y + threadIdx.x] = tile[threadIdx.x][row];
}

template <typename T> __global__ void scale(T *values) {
    values[blockIdx.x * blockDim.x + threadIdx.x] *= 3;
}

int main(int argc, char **argv) {
    const int n = 256, launches = argc > 1 ? atoi(argv[1]) : 1;
    static float host[n * n];
    float *in, *out;
    int *values;
    cudaStream_t stream;
    cudaMalloc(&in, sizeof host);
    cudaMalloc(&out, sizeof host);
    cudaMalloc(&values, 64 * sizeof(int));
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMemcpy(in, host, sizeof host, cudaMemcpyHostToDevice);
    if (launches) transpose<<<dim3(n / 32, n / 32), dim3(32, 8)>>>(in, out, n);
    for (int i = 0; i < launches; i++) scale<<<2, 32, 0, stream>>>(values);
    cudaDeviceSynchronize();
    return cudaMemcpy(host, out, sizeof host, cudaMemcpyDeviceToHost);
}
