// The twins of algebra.rs.

struct __align__(16) Matrix6 { float m[6][6]; };
struct __align__(8) f32x6 { float v[6]; };

KERNEL gauss_step(In<f32> a, Out<f32> out, u32 n, u32 k) {
  u32 col = k + global_x(), row = k + 1 + global_y();
  if (row >= n || col >= n) return;
  float factor = a[row * n + k] / a[k * n + k];
  out[row * n + col] = col == k ? factor : a[row * n + col] - factor * a[k * n + col];
}

KERNEL thomas_solve(In<f64> lower, In<f64> diagonal, In<f64> upper, In<f64> rhs, Out<f64> x, u32 rows, u32 systems) {
  u32 system = global_x();
  if (system >= systems) return;
  double ratios[160], ratio = 0, value = 0;
  for (u32 row = 0; row < rows; row++) {
    u32 i = row * systems + system;
    double scale = 1 / (diagonal[i] - lower[i] * ratio);
    ratios[row] = ratio = upper[i] * scale;
    x[i] = value = (rhs[i] - lower[i] * value) * scale;
  }
  for (int row = rows - 2; row >= 0; row--) {
    u32 i = row * systems + system;
    x[i] = value = x[i] - ratios[row] * value;
  }
}

KERNEL __launch_bounds__(256) cyclic_reduce(In<f32> lower, In<f32> diagonal, In<f32> upper, In<f32> rhs, Out<f32> x) {
  __shared__ float sa[256], sb[256], sc[256], sd[256];
  u32 t = threadIdx.x, i = global_x();
  float a = lower[i], b = diagonal[i], c = upper[i], d = rhs[i];
  for (u32 stride = 1; stride < 256; stride *= 2) {
    sa[t] = a, sb[t] = b, sc[t] = c, sd[t] = d;
    __syncthreads();
    if (t >= stride) {
      u32 above = t - stride;
      float factor = a / sb[above];
      a = -factor * sa[above];
      b -= factor * sc[above];
      d -= factor * sd[above];
    }
    u32 below = t + stride;
    if (below < 256) {
      float factor = c / sb[below];
      c = -factor * sc[below];
      b -= factor * sa[below];
      d -= factor * sd[below];
    }
    __syncthreads();
  }
  x[i] = d / b;
}

KERNEL cholesky_solve(In<Matrix6> matrices, In<f32x6> rhs, Out<f32x6> solutions, u32 n) {
  u32 system = global_x();
  if (system >= n) return;
  Matrix6 l = matrices[system];
  f32x6 x = rhs[system];
#pragma unroll
  for (int j = 0; j < 6; j++) {
#pragma unroll
    for (int i = j; i < 6; i++) {
      float rest = l.m[i][j];
#pragma unroll
      for (int k = 0; k < j; k++) rest -= l.m[i][k] * l.m[j][k];
      l.m[i][j] = i == j ? 1 / sqrtf(rest) : rest * l.m[j][j];
    }
  }
#pragma unroll
  for (int i = 0; i < 6; i++) {
#pragma unroll
    for (int k = 0; k < i; k++) x.v[i] -= l.m[i][k] * x.v[k];
    x.v[i] *= l.m[i][i];
  }
#pragma unroll
  for (int i = 5; i >= 0; i--) {
#pragma unroll
    for (int k = i + 1; k < 6; k++) x.v[i] -= l.m[k][i] * x.v[k];
    x.v[i] *= l.m[i][i];
  }
  solutions[system] = x;
}

KERNEL covariance(In<f64> data, In<f64> means, Out<f64> out, u32 samples, u32 features) {
  u32 j = global_x(), i = global_y();
  if (j >= features || i > j) return;
  double sum = 0;
  for (u32 s = 0; s < samples; s++) sum += (data[s * features + i] - means[i]) * (data[s * features + j] - means[j]);
  out[i * features + j] = out[j * features + i] = sum / (samples - 1);
}
