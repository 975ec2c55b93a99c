// The twins of training.rs.

typedef float2 f32x2;
struct Adam { float rate, beta1, beta2, correction1, correction2, epsilon, decay; };

KERNEL __launch_bounds__(128) layernorm_fwd(In<f32> x, In<f32> weight, In<f32> bias, Out<f32> out, Out<f32x2> stats, u32 rows, u32 channels) {
  u32 row = global_x() / 32, lane = threadIdx.x % 32;
  if (row >= rows) return;
  x += row * channels;
  out += row * channels;
  float sum = 0, squares = 0;
  for (u32 c = lane; c < channels; c += 32) sum += x[c];
  float mean = warp_sum(sum) / channels;
  for (u32 c = lane; c < channels; c += 32) squares += (x[c] - mean) * (x[c] - mean);
  float rstd = rsqrtf(warp_sum(squares) / channels + 1e-5f);
  if (lane == 0) stats[row] = make_float2(mean, rstd);
  for (u32 c = lane; c < channels; c += 32) out[c] = (x[c] - mean) * rstd * weight[c] + bias[c];
}

// Sums over a block of 256 threads. Each call needs its own `partial`.
__device__ inline float block_sum(float v, float *partial) {
  u32 lane = threadIdx.x % 32;
  v = warp_sum(v);
  if (lane == 0) partial[threadIdx.x / 32] = v;
  __syncthreads();
  return warp_sum(lane < 8 ? partial[lane] : 0.f);
}

KERNEL __launch_bounds__(256) layernorm_bwd(In<f32> dout, In<f32> x, In<f32> weight, In<f32x2> stats, Out<f32> dx, u32 channels) {
  __shared__ float sums[8], dots[8];
  u32 start = blockIdx.x * channels;
  float2 stat = stats[blockIdx.x];
  float mean = stat.x, rstd = stat.y, sum = 0, dot = 0;
  for (u32 c = threadIdx.x; c < channels; c += 256) {
    float dnorm = weight[c] * dout[start + c];
    sum += dnorm;
    dot += dnorm * (x[start + c] - mean) * rstd;
  }
  float dnorm_mean = block_sum(sum, sums) / channels;
  float dot_mean = block_sum(dot, dots) / channels;
  for (u32 c = threadIdx.x; c < channels; c += 256) {
    float norm = (x[start + c] - mean) * rstd;
    dx[start + c] = (weight[c] * dout[start + c] - dnorm_mean - norm * dot_mean) * rstd;
  }
}

KERNEL adamw(Out<f32> weights, In<f32> grads, Out<f32> m, Out<f32> v, Adam adam, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float grad = grads[i], weight = weights[i];
  float m_new = adam.beta1 * m[i] + (1.f - adam.beta1) * grad;
  float v_new = adam.beta2 * v[i] + (1.f - adam.beta2) * grad * grad;
  m[i] = m_new;
  v[i] = v_new;
  float m_hat = m_new / adam.correction1, v_hat = v_new / adam.correction2;
  weights[i] = weight - adam.rate * (m_hat / (sqrtf(v_hat) + adam.epsilon) + adam.decay * weight);
}

KERNEL xent_backward(In<f32> logits, In<f32> log_sums, In<i32> targets, Out<f32> grads, u32 vocab, f32 scale, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u32 row = i / vocab, token = i % vocab;
  int target = targets[row];
  grads[i] = target < 0 ? 0.f : (expf(logits[i] - log_sums[row]) - (token == (u32)target ? 1.f : 0.f)) * scale;
}

KERNEL embed_backward(In<f32> dout, In<u32> tokens, Out<f32> dtable, u32 channels, u32 positions) {
  u32 c = global_x(), position = global_y();
  if (c < channels && position < positions)
    atomicAdd(&dtable[tokens[position] * channels + c], dout[position * channels + c]);
}
