#include "affine.cuh"

// Also leaves the square of `x` in `*square`.
extern "C" __device__ float affine(float x, float *square) {
    *square = x * x;
    return SLOPE * x + 1.0f;
}
