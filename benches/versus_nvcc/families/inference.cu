// The twins of inference.rs.

#include <cuda_fp16.h>

typedef half2 f16x2;
struct BlockQ4 { half scale; u16 nibbles[8]; };
struct BlockQ8 { half2 scale_and_sum; int values[8]; };
static_assert(sizeof(BlockQ4) == 18 && sizeof(BlockQ8) == 36, "the layouts are Rust's");

KERNEL im2col(In<f32> image, Out<f32> columns, u32 channels, u32 height, u32 width, u32 out_height, u32 out_width, u32 size, u32 stride, u32 pad) {
  u32 x = global_x(), y = global_y(), channel = global_z();
  if (x >= out_width || y >= out_height || channel >= channels) return;
  u32 to = (channel * size * size * out_height + y) * out_width + x;
  for (u32 ky = 0; ky < size; ky++)
    for (u32 kx = 0; kx < size; kx++) {
      u32 row = y * stride + ky - pad, column = x * stride + kx - pad;
      columns[to] = row < height && column < width ? image[(channel * height + row) * width + column] : 0.f;
      to += out_height * out_width;
    }
}

KERNEL depthwise_conv(In<f32> input, In<f32> filters, In<f32> bias, Out<f32> out, u32 batch, u32 height, u32 width, u32 channels) {
  u32 c = global_x(), pixel = global_y(), image = global_z();
  if (c >= channels || pixel >= height * width || image >= batch) return;
  u32 y = pixel / width, x = pixel % width;
  float sum = bias[c];
#pragma unroll
  for (u32 ky = 0; ky < 5; ky++)
#pragma unroll
    for (u32 kx = 0; kx < 5; kx++) {
      u32 row = y + ky - 2, column = x + kx - 2;
      if (row < height && column < width)
        sum += filters[(ky * 5 + kx) * channels + c] * input[((image * height + row) * width + column) * channels + c];
    }
  out[(image * height * width + pixel) * channels + c] = fminf(fmaxf(sum, 0.f), 6.f);
}

__device__ inline float block_dot(const BlockQ4 &w, const BlockQ8 &x) {
  int dot = 0;
#pragma unroll
  for (int j = 0; j < 4; j++) {
    u32 word = w.nibbles[2 * j] | (u32)w.nibbles[2 * j + 1] << 16;
    dot = __dp4a((int)(word & 0x0f0f0f0f), x.values[j], dot);
    dot = __dp4a((int)(word >> 4 & 0x0f0f0f0f), x.values[j + 4], dot);
  }
  float2 scale_and_sum = __half22float2(x.scale_and_sum);
  return __half2float(w.scale) * (dot * scale_and_sum.x - 8.f * scale_and_sum.y);
}

KERNEL __launch_bounds__(128) q4_q8_dot(In<BlockQ4> weights, In<BlockQ8> x, Out<f32> out, u32 rows, u32 blocks) {
  u32 lane = threadIdx.x, row = blockIdx.x * 4 + threadIdx.y;
  if (row >= rows) return;
  float sum = 0;
  for (u32 b = lane; b < blocks; b += 32) sum += block_dot(weights[row * blocks + b], x[b]);
  sum = warp_sum(sum);
  if (lane == 0) out[row] = sum;
}

KERNEL swiglu_half(In<f16x2> gate, In<f16x2> up, Out<f16x2> out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float2 g = __half22float2(gate[i]);
  out[i] = __hmul2(__floats2half2_rn(g.x / (1.f + expf(-g.x)), g.y / (1.f + expf(-g.y))), up[i]);
}
