// A second object for a device link.
__global__ void other() {}
