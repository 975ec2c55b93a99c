// The twins of awkward.rs.

typedef float f32x9;
typedef uint4 u32x4;

KERNEL flag(In<f32> x, Out<f32> out, u32 n, u32 steps) {
  int i = global_x();
  bool live = false;
  float v = 0;
  for (int s = 0; s < (int)steps; s++) {
    live = i < (int)n && s <= i;
    if (live) v = v * .5f + x[i];
  }
  if (live) out[i] = v;
}

KERNEL walsh(Out<f32> data, u32 log_n) {
  __shared__ float x[4096];
  int t = threadIdx.x, n = 1 << log_n;
  data += blockIdx.x * n;
  for (int i = t; i < n; i += 256) x[i] = data[i];
  __syncthreads();
  for (int s = 0; s < (int)log_n; s++) {
    for (int i = t; i < n / 2; i += 256) {
      int lo = i + (i >> s << s), hi = lo + (1 << s);
      float a = x[lo], b = x[hi];
      x[lo] = a + b, x[hi] = a - b;
    }
    __syncthreads();
  }
  for (int i = t; i < n; i += 256) data[i] = x[i];
}

KERNEL three_rows(In<f32> src, Out<f32> out, i32 w, i32 h) {
  int x = global_x(), y = global_y();
  if (x >= w || y >= h) return;
  out[y * w + x] = src[max(y - 1, 0) * w + x] + src[y * w + x] + src[min(y + 1, h - 1) * w + x];
}

struct __align__(16) Bytes { signed char v[16]; };

KERNEL byte_dot(In<i8> a, In<i8> b, Out<i32> y, i32 n) {
  int row = global_x() / 32, sum = 0;
  for (int j = threadIdx.x % 32; j < n; j += 32) {
    Bytes p = ((const Bytes *)a)[row * n + j], q = ((const Bytes *)b)[j];
    for (int k = 0; k < 16; k++) sum += p.v[k] * q.v[k];
  }
  for (int d = 16; d; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
  if (threadIdx.x % 32 == 0) y[row] = sum;
}

KERNEL fir(In<f32> x, In<f32> taps, Out<f32> y, i32 n, i32 m) {
  int i = global_x();
  if (i >= n) return;
  float sum = 0;
  for (int k = 0; k < m; k++) {
    int j = i + k - 16;
    if (j >= 0 && j < n) sum += x[j] * taps[k];
  }
  y[i] = sum;
}

KERNEL pool(In<f32> x, Out<f32> y, i32 planes, i32 h, i32 w, i32 k) {
  int c = global_x(), r = global_y(), p = global_z();
  if (c >= w || r >= h || p >= planes) return;
  float sum = 0;
  for (int dr = 0; dr < k; dr++)
    for (int dc = 0; dc < k; dc++)
      if (r + dr < h && c + dc < w) sum += x[(p * h + r + dr) * w + c + dc];
  y[(p * h + r) * w + c] = sum;
}

KERNEL wide(Out<f32x9> rows, f32 s, i32 n) {
  int i = global_x();
  if (i < n)
    for (int k = 0; k < 9; k++) rows[9 * i + k] *= s;
}

__device__ int lower_bound(In<u32> sorted, int n, u32 key) {
  int lo = 0, hi = n;
  while (lo < hi) {
    int mid = (lo + hi) >> 1;
    if (sorted[mid] < key) lo = mid + 1; else hi = mid;
  }
  return lo;
}

KERNEL key_range(In<u32> sorted, In<u32> keys, Out<u32> out, i32 m, i32 n) {
  int i = global_x();
  if (i < n) out[i] = lower_bound(sorted, m, keys[i] + 10) - lower_bound(sorted, m, keys[i]);
}

KERNEL waves(In<f32> a, Out<f32> out, i32 w, i32 h, i32 m) {
  int x = global_x(), y = global_y();
  if (x >= w || y >= h) return;
  float sum = 0;
  for (int k = 0; k < m; k++) sum += expf(a[k] * x - y * .01f);
  out[y * w + x] = sum;
}

KERNEL list_sum(In<u32x4> nodes, Out<u32> out, u32 n) {
  u32 i = global_x(), sum = 0;
  if (i >= n) return;
  for (u32 at = i; at;) {
    uint4 node = nodes[at];
    at = node.x, sum += node.y ^ node.z ^ node.w;
  }
  out[i] = sum;
}
