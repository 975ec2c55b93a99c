// What every twin starts with. A twin is the CUDA C++ that a competent user would write: unchecked, with 32-bit indices
// and __restrict__. Parameters have their Rust types' names, so that a test can compare them with a case's arguments.
typedef float f32;
typedef double f64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned u32;
typedef unsigned long long u64;
template <class T> using In = const T *__restrict__;
template <class T> using Out = T *__restrict__;
#define KERNEL extern "C" __global__ void

__device__ inline u32 global_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline u32 global_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
__device__ inline u32 global_z() { return blockIdx.z * blockDim.z + threadIdx.z; }
__device__ inline float warp_sum(float v) { for (int l = 16; l; l /= 2) v += __shfl_xor_sync(~0u, v, l); return v; }
__device__ inline float warp_max(float v) { for (int l = 16; l; l /= 2) v = fmaxf(v, __shfl_xor_sync(~0u, v, l)); return v; }
