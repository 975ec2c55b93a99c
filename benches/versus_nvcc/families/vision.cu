// The twins of vision.rs.

typedef uchar4 u8x4;
typedef ushort2 u16x2;
typedef float2 f32x2;
typedef float4 f32x4;

KERNEL census_stereo(In<u32> left, In<u32> right, Out<u8> disparity, u32 range, u32 width, u32 height) {
  int x = global_x(), y = global_y(), i = y * width + x;
  if (y >= height || x < 2 || x + 2 >= width) return;
  u32 window[5], least = ~0u;
  for (int k = 0; k < 5; k++) window[k] = left[i - 2 + k];
  int best = 0, end = min((int)range, x - 1);
  for (int d = 0; d < end; d++) {
    u32 cost = 0;
    for (int k = 0; k < 5; k++) cost += __popc(window[k] ^ right[i - 2 - d + k]);
    if (cost < least) least = cost, best = d;
  }
  disparity[i] = best;
}

KERNEL hough_votes(In<u16x2> points, In<f32x2> normals, Out<u32> votes, u32 radii, u32 angles, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  ushort2 point = points[i];
  float x = point.x, y = point.y;
  for (u32 angle = 0; angle < angles; angle++) {
    float2 normal = normals[angle];
    u32 rho = __float2int_rn(x * normal.x + y * normal.y) + radii / 2;
    atomicAdd(&votes[angle * radii + rho], 1);
  }
}

KERNEL __launch_bounds__(256) lucas_kanade(In<f32> before, In<f32> after, Out<f32x2> flow, u32 width, u32 height) {
  __shared__ float3 tile[20][20];
  int tx = threadIdx.x, ty = threadIdx.y, w = width, h = height;
  for (u32 k = ty * 16 + tx; k < 400; k += 256) {
    int x = min(max((int)(blockIdx.x * 16 + k % 20) - 2, 1), w - 2);
    int y = min(max((int)(blockIdx.y * 16 + k / 20) - 2, 1), h - 2);
    int i = y * w + x;
    tile[k / 20][k % 20] =
        make_float3(.5f * (before[i + 1] - before[i - 1]), .5f * (before[i + w] - before[i - w]), after[i] - before[i]);
  }
  __syncthreads();
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  float xx = .01f, xy = 0, yy = .01f, xt = 0, yt = 0;
  for (int dy = 0; dy < 5; dy++)
    for (int dx = 0; dx < 5; dx++) {
      float3 g = tile[ty + dy][tx + dx];
      xx += g.x * g.x, xy += g.x * g.y, yy += g.y * g.y, xt += g.x * g.z, yt += g.y * g.z;
    }
  float scale = 1 / (xx * yy - xy * xy);
  flow[y * width + x] = make_float2((xy * yt - yy * xt) * scale, (xy * xt - xx * yt) * scale);
}

KERNEL alpha_mipmap(In<u8x4> fine, Out<u8x4> coarse, u32 width, u32 height) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  u32 corner = 4 * y * width + 2 * x, r = 0, g = 0, b = 0, alpha = 0;
  for (int k = 0; k < 4; k++) {
    uchar4 texel = fine[corner + k / 2 * 2 * width + k % 2];
    r += texel.x * texel.w, g += texel.y * texel.w, b += texel.z * texel.w, alpha += texel.w;
  }
  u32 bias = alpha / 2, total = max(alpha, 1u);
  coarse[y * width + x] = make_uchar4((r + bias) / total, (g + bias) / total, (b + bias) / total, (alpha + 2) / 4);
}

KERNEL tsdf_fusion(In<f32> depth, In<f32x4> camera, Out<f32x2> volume, f32 band, u32 nx, u32 ny, u32 nz, u32 width, u32 height) {
  u32 x = global_x(), y = global_y(), z = global_z();
  if (x >= nx || y >= ny || z >= nz) return;
  auto project = [&](float4 row) { return row.x * x + row.y * y + row.z * z + row.w; };
  float range = project(camera[2]);
  if (range <= 0) return;
  float u = project(camera[0]) / range, v = project(camera[1]) / range;
  if (u < 0 || v < 0 || u >= width || v >= height) return;
  float distance = depth[(u32)v * width + (u32)u] - range;
  if (distance > -band) {
    u32 i = (z * ny + y) * nx + x;
    float2 old = volume[i];
    volume[i] = make_float2((old.x * old.y + fminf(distance / band, 1.f)) / (old.y + 1), fminf(old.y + 1, 64.f));
  }
}
