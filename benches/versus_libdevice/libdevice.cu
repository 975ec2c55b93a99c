// The twins of the kernels in cases.rs.

template <typename T, typename F>
__device__ void repeat(const T* starts, T* sums, T step, unsigned rounds, F function) {
    size_t i = blockIdx.x * blockDim.x + threadIdx.x;
    T x = starts[2 * i], y = starts[2 * i + 1], sum = 0;
#pragma unroll 4
    for (unsigned round = 0; round < rounds; round++) {
        sum += function(x, y);
        x += step;
        y += step;
    }
    sums[i] = sum;
}

#define KERNEL(name, T, call)                                                            \
    extern "C" __global__ void name(const T* starts, T* sums, T step, unsigned rounds) { \
        repeat(starts, sums, step, rounds, [](T x, T y) { return call; });               \
    }
#define UNARY(name, c) KERNEL(name##_f32, float, c##f(x)) KERNEL(name##_f64, double, c(x))
#define BINARY(name, c) KERNEL(name##_f32, float, c##f(x, y)) KERNEL(name##_f64, double, c(x, y))

UNARY(rsqrt, rsqrt) UNARY(cbrt, cbrt) BINARY(hypot, hypot) BINARY(powf, pow)
UNARY(exp, exp) UNARY(exp2, exp2) UNARY(exp10, exp10) UNARY(exp_m1, expm1)
UNARY(ln, log) UNARY(log2, log2) UNARY(log10, log10) UNARY(ln_1p, log1p)
UNARY(sin, sin) UNARY(cos, cos) UNARY(tan, tan) UNARY(sin_pi, sinpi) UNARY(cos_pi, cospi)
UNARY(asin, asin) UNARY(acos, acos) UNARY(atan, atan) BINARY(atan2, atan2)
UNARY(sinh, sinh) UNARY(cosh, cosh) UNARY(tanh, tanh) UNARY(asinh, asinh) UNARY(acosh, acosh) UNARY(atanh, atanh)
UNARY(erf, erf) UNARY(erfc, erfc) UNARY(gamma, tgamma) UNARY(ln_gamma, lgamma)
