// The twins of fluids.rs.

typedef uint2 u32x2;
typedef float3 f32x3;

KERNEL lbm_d2q9(In<f32> src, In<u8> solid, Out<f32> dst, u32 nx, u32 ny, f32 omega) {
  const int cx[9] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[9] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
  const int opposite[9] = {0, 3, 4, 1, 2, 7, 8, 5, 6};
  u32 x = global_x(), y = global_y(), n = nx * ny, i = y * nx + x;
  if (x >= nx || y >= ny) return;
  u32 xs[3] = {x + 1 == nx ? 0 : x + 1, x, x ? x - 1 : nx - 1};
  u32 ys[3] = {y + 1 == ny ? 0 : y + 1, y, y ? y - 1 : ny - 1};
  float f[9], next[9];
#pragma unroll
  for (int q = 0; q < 9; q++) f[q] = src[q * n + ys[cy[q] + 1] * nx + xs[cx[q] + 1]];
  if (solid[i]) {
#pragma unroll
    for (int q = 0; q < 9; q++) next[q] = f[opposite[q]];
  } else {
    float rho = f[0] + f[1] + f[2] + f[3] + f[4] + f[5] + f[6] + f[7] + f[8];
    float ux = (f[1] + f[5] + f[8] - f[3] - f[6] - f[7]) / rho, uy = (f[2] + f[5] + f[6] - f[4] - f[7] - f[8]) / rho;
    float base = 1 - 1.5f * (ux * ux + uy * uy), along[9] = {0, ux, uy, -ux, -uy, ux + uy, uy - ux, -ux - uy, ux - uy};
#pragma unroll
    for (int q = 0; q < 9; q++) {
      float weight = q == 0 ? 4.f / 9 : q < 5 ? 1.f / 9 : 1.f / 36;
      next[q] = f[q] + omega * (weight * rho * (base + along[q] * (3 + 4.5f * along[q])) - f[q]);
    }
  }
#pragma unroll
  for (int q = 0; q < 9; q++) dst[q * n + i] = next[q];
}

KERNEL __launch_bounds__(512) hotspot(In<f32> temp, In<f32> power, Out<f32> out, i32 cols, i32 rows, f32 step) {
  __shared__ float tiles[2][16][32];
  int tx = threadIdx.x, ty = threadIdx.y, x = (int)blockIdx.x * 28 + tx - 2, y = (int)blockIdx.y * 12 + ty - 2;
  int i = y * cols + x;
  bool active = x >= 0 && x < cols && y >= 0 && y < rows;
  float t = 0, p = 0;
  if (active) t = temp[i], p = power[i];
  for (int s = 0; s < 2; s++) {
    tiles[s][ty][tx] = t;
    __syncthreads();
    active = active && tx > s && tx < 31 - s && ty > s && ty < 15 - s;
    if (active) {
      float west = x > 0 ? tiles[s][ty][tx - 1] : t, east = x < cols - 1 ? tiles[s][ty][tx + 1] : t;
      float north = y > 0 ? tiles[s][ty - 1][tx] : t, south = y < rows - 1 ? tiles[s][ty + 1][tx] : t;
      t += step * (p + (west + east - 2 * t) * .1f + (north + south - 2 * t) * .12f + (80 - t) * .01f);
    }
  }
  if (active) out[i] = t;
}

KERNEL srad_diffusion(In<f32> image, In<u32x2> rows, In<u32x2> cols, Out<f32> out, u32 width, u32 n, f32 q0) {
  u32 i = global_x();
  if (i >= n) return;
  u32 y = i / width, x = i % width;
  uint2 r = rows[y], c = cols[x];
  float centre = image[i];
  float dn = image[r.x * width + x] - centre, ds = image[r.y * width + x] - centre;
  float dw = image[y * width + c.x] - centre, de = image[y * width + c.y] - centre;
  float gradient = (dn * dn + ds * ds + dw * dw + de * de) / (centre * centre);
  float laplacian = (dn + ds + dw + de) / centre, mean = 1 + .25f * laplacian;
  float q = (.5f * gradient - .0625f * laplacian * laplacian) / (mean * mean);
  out[i] = __saturatef(1 / (1 + (q - q0) / (q0 * (1 + q0))));
}

template <int NORMAL> __device__ inline float3 physical(float3 q, float &speed) {
  float m = NORMAL == 1 ? q.y : q.z, u = m / q.x;
  float3 flux = make_float3(m, q.y * u, q.z * u);
  (NORMAL == 1 ? flux.y : flux.z) += .5f * 9.81f * q.x * q.x;
  speed = fabsf(u) + sqrtf(9.81f * q.x);
  return flux;
}

template <int NORMAL> __device__ inline float3 face_flux(float3 l, float3 r) {
  float sa, sb;
  float3 a = physical<NORMAL>(l, sa), b = physical<NORMAL>(r, sb);
  float s = fmaxf(sa, sb);
  return make_float3(.5f * (a.x + b.x - s * (r.x - l.x)), .5f * (a.y + b.y - s * (r.y - l.y)),
                     .5f * (a.z + b.z - s * (r.z - l.z)));
}

KERNEL shallow_water(In<f32x3> state, Out<f32x3> next, u32 nx, u32 ny, f32 ratio) {
  u32 x = global_x(), y = global_y(), i = y * nx + x;
  if (!x || !y || x >= nx - 1 || y >= ny - 1) return;
  float3 q = state[i], w = face_flux<1>(state[i - 1], q), e = face_flux<1>(q, state[i + 1]);
  float3 s = face_flux<2>(state[i - nx], q), n = face_flux<2>(q, state[i + nx]);
  next[i] = make_float3(q.x - ratio * (e.x - w.x + n.x - s.x), q.y - ratio * (e.y - w.y + n.y - s.y),
                        q.z - ratio * (e.z - w.z + n.z - s.z));
}
