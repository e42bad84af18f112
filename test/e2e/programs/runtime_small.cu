// The least that needs a fat binary, for building in many ways.
#include <cstdio>

__device__ int result;
__managed__ int offset;

__global__ void store_architecture() {
#ifdef __CUDA_ARCH__
    result = __CUDA_ARCH__ / 10 + offset;
#endif
}

extern "C" int run() {
#ifdef TOUCH_MANAGED
    offset = 1000;
#endif
    int architecture = 0;
    cudaFuncAttributes attributes = {};
    store_architecture<<<1, 1>>>();
    cudaError_t status = cudaGetLastError();
    cudaMemcpyFromSymbol(&architecture, result, sizeof result);
    cudaFuncGetAttributes(&attributes, store_architecture);
    printf("status %d ran %d ptx %d registers %d\n", status, architecture, attributes.ptxVersion,
           attributes.numRegs);
    return 0;
}

int main() { return run(); }
