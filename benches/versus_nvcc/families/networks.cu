// The twins of networks.rs.

KERNEL softmax(In<f32> a, Out<f32> b, u32 cols) {
  u32 row = global_x() / 32 * cols, lane = threadIdx.x % 32;
  float top = -1e30f, sum = 0;
  for (u32 j = lane; j < cols; j += 32) top = fmaxf(top, a[row + j]);
  top = warp_max(top);
  for (u32 j = lane; j < cols; j += 32) sum += expf(a[row + j] - top);
  sum = 1 / warp_sum(sum);
  for (u32 j = lane; j < cols; j += 32) b[row + j] = expf(a[row + j] - top) * sum;
}

KERNEL __launch_bounds__(256) rms_norm(In<f32> x, In<f32> weights, Out<f32> out, u32 cols) {
  __shared__ float sums[8];
  u32 row = blockIdx.x * cols;
  float sum = 0;
  for (u32 j = threadIdx.x; j < cols; j += 256) sum += x[row + j] * x[row + j];
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  sum = 0;
  for (int w = 0; w < 8; w++) sum += sums[w];
  float scale = rsqrtf(sum / cols + 1e-5f);
  for (u32 j = threadIdx.x; j < cols; j += 256) out[row + j] = x[row + j] * scale * weights[j];
}

KERNEL rope(In<f32> x, In<f32> cosines, In<f32> sines, Out<f32> out, u32 heads, u32 half, u32 pairs) {
  u32 i = global_x();
  if (i >= pairs) return;
  u32 head = i / half, j = i % half, angle = head / heads * half + j, first = head * 2 * half + j;
  float c = cosines[angle], s = sines[angle], a = x[first], b = x[first + half];
  out[first] = a * c - b * s;
  out[first + half] = a * s + b * c;
}

KERNEL bias_gelu(In<f32> x, In<f32> bias, Out<f32> out, u32 cols, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float v = x[i] + bias[i % cols];
  out[i] = .5f * v * (1 + tanhf(0.7978846f * (v + 0.044715f * v * v * v)));
}
