// The twins of optimisation.rs.

struct Least { double value; u32 thread; };

// Each call needs its own `partial`, with an element for each of the four warps.
__device__ inline Least block_argmin(double value, Least *partial) {
  u32 thread = threadIdx.x;
  for (int d = 1; d < 32; d *= 2) {
    double other = __shfl_down_sync(~0u, value, d);
    u32 owner = __shfl_down_sync(~0u, thread, d);
    if (other < value) value = other, thread = owner;
  }
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = {value, thread};
  __syncthreads();
  Least least = partial[0];
  for (int w = 1; w < 4; w++)
    if (partial[w].value < least.value) least = partial[w];
  return least;
}

KERNEL __launch_bounds__(128) simplex_pivot(In<f64> tableaus, Out<f64> next, u32 rows, u32 columns) {
  constexpr double TOLERANCE = 1e-9;
  __shared__ double factors[128];
  __shared__ Least partial[2][4];
  u32 t = threadIdx.x, start = blockIdx.x * rows * columns;
  tableaus += start, next += start;
  Least entering = block_argmin(t < columns - 1 ? tableaus[(rows - 1) * columns + t] : 0., partial[0]);
  double ratio = INFINITY;
  if (t < rows) {
    double factor = factors[t] = tableaus[t * columns + entering.thread];
    if (t < rows - 1 && factor > TOLERANCE) ratio = tableaus[t * columns + columns - 1] / factor;
  }
  Least leaving = block_argmin(ratio, partial[1]);
  if (t >= columns) return;
  if (entering.value > -TOLERANCE || leaving.value == INFINITY) {
    for (u32 row = 0; row < rows; row++) next[row * columns + t] = tableaus[row * columns + t];
    return;
  }
  double scaled = tableaus[leaving.thread * columns + t] / factors[leaving.thread];
  for (u32 row = 0; row < rows; row++) {
    double entry = tableaus[row * columns + t];
    next[row * columns + t] = row == leaving.thread ? scaled : entry - factors[row] * scaled;
  }
}

constexpr u32 SITES = 30;
struct __align__(2) u8x30 { u8 site[SITES]; };

struct Xorshift {
  u32 state;
  __device__ Xorshift(u32 seed, u32 stream) : state((seed ^ stream) * 0x9e3779b9u | 1) {}
  __device__ u32 bits() {
    state ^= state << 13;
    state ^= state >> 17;
    return state ^= state << 5;
  }
  __device__ u32 below(u32 limit) { return __umulhi(bits(), limit); }
  __device__ float uniform() { return (bits() >> 8) * 0x1p-24f; }
};

KERNEL __launch_bounds__(128) anneal(In<i32> flows, In<i32> distances, Out<u8x30> layouts, f32 heat, u32 steps, u32 seed, u32 n) {
  __shared__ int flow[SITES * SITES], distance[SITES * SITES];
  for (u32 i = threadIdx.x; i < SITES * SITES; i += 128) flow[i] = flows[i], distance[i] = distances[i];
  __syncthreads();
  u32 chain = global_x();
  if (chain >= n) return;
  u8x30 layout = layouts[chain];
  Xorshift random(seed, chain);
  float temperature = heat;
  for (u32 step = 0; step < steps; step++) {
    u32 a = random.below(SITES);
    u32 b = (a + 1 + random.below(SITES - 1)) % SITES;
    u8 site_a = layout.site[a], site_b = layout.site[b];
    const int *from_a = distance + site_a * SITES, *from_b = distance + site_b * SITES;
    int change = 0;
#pragma unroll
    for (u32 k = 0; k < SITES; k++) {
      u32 site = layout.site[k];
      if (k != a && k != b) change += (flow[a * SITES + k] - flow[b * SITES + k]) * (from_b[site] - from_a[site]);
    }
    if (random.uniform() < expf(-change / temperature)) layout.site[a] = site_b, layout.site[b] = site_a;
    temperature *= .97f;
  }
  layouts[chain] = layout;
}

typedef float3 f32x3;

KERNEL __launch_bounds__(256) sinkhorn(In<f32x3> sources, In<f32x3> targets, In<f32> theirs, Out<f32> ours, f32 blur, u32 n, u32 m) {
  float sharpness = 1 / blur;
  u32 lane = threadIdx.x % 32;
  for (u32 i = global_x() / 32; i < n; i += gridDim.x * 8) {
    float3 source = sources[i];
    float largest = -3.40282347e38f, sum = 0;
    for (u32 j = lane; j < m; j += 32) {
      float3 target = targets[j];
      float dx = source.x - target.x, dy = source.y - target.y, dz = source.z - target.z;
      float score = (theirs[j] - .5f * (dx * dx + dy * dy + dz * dz)) * sharpness;
      if (score > largest) {
        sum = sum * expf(largest - score) + 1;
        largest = score;
      } else {
        sum += expf(score - largest);
      }
    }
    float overall = warp_max(largest), total = warp_sum(sum * expf(largest - overall));
    if (lane == 0) ours[i] = -blur * (overall + logf(total / m));
  }
}

KERNEL advantages(In<f32> rewards, In<f32> values, In<u8> ended, Out<f32> out, f32 gamma, f32 lambda, u32 steps, u32 envs) {
  u32 env = global_x();
  if (env >= envs) return;
  float advantage = 0, next_value = values[steps * envs + env];
  for (int step = steps - 1; step >= 0; step--) {
    u32 i = step * envs + env;
    float discount = ended[i] ? 0.f : gamma, value = values[i];
    advantage = rewards[i] + discount * next_value - value + discount * lambda * advantage;
    out[i] = advantage;
    next_value = value;
  }
}
