// The twins of collectives.rs.

KERNEL reduce(In<f32> x, Out<f32> out, u32 n) {
  float s = 0;
  for (u32 i = global_x(); i < n; i += gridDim.x * blockDim.x) s += x[i];
  s = warp_sum(s);
  if (threadIdx.x % 32 == 0) atomicAdd(out, s);
}

KERNEL __launch_bounds__(256) histogram(In<u32> words, Out<u32> totals, u32 n) {
  __shared__ u32 bins[256];
  bins[threadIdx.x] = 0;
  __syncthreads();
  for (u32 i = global_x(); i < n; i += gridDim.x * 256) {
    u32 word = words[i];
    for (int b = 0; b < 32; b += 8) atomicAdd(&bins[word >> b & 255], 1);
  }
  __syncthreads();
  atomicAdd(&totals[threadIdx.x], bins[threadIdx.x]);
}

KERNEL __launch_bounds__(256) block_scan(In<u32> a, Out<u32> b) {
  __shared__ u32 totals[8];
  u32 v = a[global_x()], lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  for (int d = 1; d < 32; d *= 2) {
    u32 before = __shfl_up_sync(~0u, v, d);
    if (lane >= d) v += before;
  }
  if (lane == 31) totals[warp] = v;
  __syncthreads();
  for (int w = 0; w < 7; w++)
    if (w < warp) v += totals[w];
  b[global_x()] = v;
}
