// The twins of images.rs.

struct Taps { u32 low, high, weight; };

__device__ inline Taps taps(u32 i, u32 len, f32 scale) {
  float at = fmaxf(fmaf(i + .5f, scale, -.5f), 0.f);
  u32 low = min((u32)at, len - 1);
  return {low, min(low + 1, len - 1), (u32)((at - low) * 256.f)};
}

KERNEL resize_bilinear(In<u8> src, Out<u8> dst, u32 sw, u32 sh, u32 width, u32 height, f32 scale) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  Taps h = taps(x, sw, scale), v = taps(y, sh, scale);
  const u8 *a = src + (v.low * sw + h.low) * 3, *b = src + (v.low * sw + h.high) * 3;
  const u8 *c = src + (v.high * sw + h.low) * 3, *d = src + (v.high * sw + h.high) * 3;
  u8 *out = dst + (y * width + x) * 3;
  for (int k = 0; k < 3; k++) {
    u32 top = a[k] * (256 - h.weight) + b[k] * h.weight, bottom = c[k] * (256 - h.weight) + d[k] * h.weight;
    out[k] = (top * (256 - v.weight) + bottom * v.weight + 32768) >> 16;
  }
}

__device__ inline int3 sorted(int a, int b, int c) {
  int low = min(a, b), high = max(a, b);
  return make_int3(min(low, c), max(low, min(high, c)), max(high, c));
}

KERNEL median_3x3(In<u8> src, Out<u8> dst, u32 width, u32 height) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  u32 left = x ? x - 1 : 0, right = min(x + 1, width - 1);
  auto row = [&](u32 r) { return sorted(src[r * width + left], src[r * width + x], src[r * width + right]); };
  int3 a = row(y ? y - 1 : 0), b = row(y), c = row(min(y + 1, height - 1));
  dst[y * width + x] = sorted(max(max(a.x, b.x), c.x), sorted(a.y, b.y, c.y).y, min(min(a.z, b.z), c.z)).y;
}

KERNEL bilateral(In<f32> src, Out<f32> dst, u32 width, u32 height, i32 radius, f32 space, f32 range) {
  int x = global_x(), y = global_y(), w = width, h = height;
  if (x >= w || y >= h) return;
  float centre = src[y * w + x], sum = 0, total = 0;
  for (int dy = -radius; dy <= radius; dy++) {
    int row = min(max(y + dy, 0), h - 1);
    for (int dx = -radius; dx <= radius; dx++) {
      float value = src[row * w + min(max(x + dx, 0), w - 1)], d = value - centre;
      float weight = expf((dx * dx + dy * dy) * space + d * d * range);
      sum += weight * value;
      total += weight;
    }
  }
  dst[y * w + x] = sum / total;
}

KERNEL __launch_bounds__(256) sobel_tiled(In<u8> src, Out<u8> dst, u32 width, u32 height) {
  __shared__ u8 tile[10][34];
  int tx = threadIdx.x, ty = threadIdx.y, left = blockIdx.x * 32, top = blockIdx.y * 8, w = width, h = height;
  for (int i = ty * 32 + tx; i < 340; i += 256) {
    int row = i / 34, column = i % 34;
    tile[row][column] = src[min(max(top + row - 1, 0), h - 1) * w + min(max(left + column - 1, 0), w - 1)];
  }
  __syncthreads();
  int x = left + tx, y = top + ty;
  if (x >= w || y >= h) return;
  auto p = [&](int dy, int dx) -> int { return tile[ty + dy][tx + dx]; };
  int gx = p(0, 2) + 2 * p(1, 2) + p(2, 2) - p(0, 0) - 2 * p(1, 0) - p(2, 0);
  int gy = p(2, 0) + 2 * p(2, 1) + p(2, 2) - p(0, 0) - 2 * p(0, 1) - p(0, 2);
  dst[y * w + x] = min(abs(gx) + abs(gy), 255);
}

KERNEL dilate_masked(In<u8> src, In<u8> mask, Out<u8> dst, u32 width, u32 height, u32 side) {
  u32 x = global_x(), y = global_y(), radius = side / 2;
  if (x < radius || y < radius || x + radius >= width || y + radius >= height) return;
  int brightest = 0;
  for (u32 dy = 0; dy < side; dy++) {
    const u8 *pixels = src + ((y + dy - radius) * width + x - radius), *on = mask + dy * side;
    for (int dx = 0; dx < (int)side; dx++)
      if (on[dx]) brightest = max(brightest, (int)pixels[dx]);
  }
  dst[y * width + x] = brightest;
}
