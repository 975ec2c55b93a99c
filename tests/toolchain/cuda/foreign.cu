// Writes each block's part of `x` backwards, times `scale.y`, plus `shift`.
extern "C" __global__ void mirror(char shift, double2 scale, const float *x, float *y) {
    extern __shared__ float tile[];
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    tile[threadIdx.x] = x[i];
    __syncthreads();
    y[i] = tile[blockDim.x - 1 - threadIdx.x] * (float)scale.y + shift;
}

extern "C" __global__ void idle() {}
