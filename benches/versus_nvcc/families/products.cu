// The twins of products.rs.

KERNEL matmul_naive(In<f32> a, In<f32> b, Out<f32> c, u32 n) {
  u32 x = global_x(), y = global_y();
  float s = 0;
  for (u32 k = 0; k < n; k++) s += a[y * n + k] * b[k * n + x];
  c[y * n + x] = s;
}

KERNEL __launch_bounds__(256) sgemm(In<f32> a, In<f32> b, Out<f32> c, u32 n) {
  __shared__ __align__(16) float as[8][132], bs[8][128];
  u32 t = threadIdx.x, r0 = blockIdx.y * 128, c0 = blockIdx.x * 128, tr = t / 16 * 8, tc = t % 16 * 8;
  float s[8][8] = {};
  for (u32 k0 = 0; k0 < n; k0 += 8) {
    for (int j = 0; j < 4; j++) {
      u32 e = t + 256 * j;
      as[e % 8][e / 8] = a[(r0 + e / 8) * n + k0 + e % 8];
      bs[e / 128][e % 128] = b[(k0 + e / 128) * n + c0 + e % 128];
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < 8; k++)
      for (int i = 0; i < 8; i++)
        for (int j = 0; j < 8; j++) s[i][j] += as[k][tr + i] * bs[k][tc + j];
    __syncthreads();
  }
#pragma unroll
  for (int i = 0; i < 8; i++)
#pragma unroll
    for (int j = 0; j < 8; j++) c[(r0 + tr + i) * n + c0 + tc + j] = s[i][j];
}
