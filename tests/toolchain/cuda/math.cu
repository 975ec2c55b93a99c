// What `tests/toolchain/libdevice.rs` computes, as CUDA C++ does.
template <class T> __device__ void evaluate(T x, T *y) {
    y[0] = sin(x), y[1] = tan(x), y[2] = exp(x), y[3] = log(x), y[4] = pow(x, T(1.7)), y[5] = erf(x), y[6] = tanh(x), y[7] = cbrt(x);
}

extern "C" __global__ void in_cuda(const double *x, float *singles, double *doubles) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    evaluate(float(x[i]), singles + 8 * i);
    evaluate(x[i], doubles + 8 * i);
}
