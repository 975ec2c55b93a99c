// cudadevrt defines `cudaDeviceGetAttribute`.
extern "C" __device__ int warp_size_by_runtime() {
    int size = 0;
    return cudaDeviceGetAttribute(&size, cudaDevAttrWarpSize, 0) == cudaSuccess ? size : -1;
}
