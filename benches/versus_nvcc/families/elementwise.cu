// The twins of elementwise.rs.
#include <cuda_fp16.h>
typedef __half f16;

KERNEL saxpy(f32 a, In<f32> x, Out<f32> y, u32 n) {
  u32 i = global_x();
  if (i < n) y[i] += a * x[i];
}

KERNEL add_relu_f16(In<f16> a, In<f16> b, Out<f16> out, u32 n) {
  u32 i = global_x();
  if (i < n) out[i] = __float2half(fmaxf(__half2float(a[i]) + __half2float(b[i]), 0));
}

KERNEL blend_u8(In<u8> front, In<u8> back, Out<u8> out, u32 alpha, u32 n) {
  u32 i = global_x();
  if (i < n) out[i] = (front[i] * alpha + back[i] * (255 - alpha) + 127) / 255;
}
