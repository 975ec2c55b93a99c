// The twins of finance.rs.

__device__ inline float normal_cdf(float x) { return .5f * erfcf(-0.70710678f * x); }

KERNEL black_scholes(In<f32> spots, In<f32> strikes, In<f32> terms, Out<f32> prices, u32 n, f32 rate, f32 volatility) {
  u32 i = global_x();
  if (i >= n) return;
  float spot = spots[i], strike = strikes[i], years = terms[i], spread = volatility * sqrtf(years);
  float d = (logf(spot / strike) + (rate + .5f * volatility * volatility) * years) / spread;
  float discounted = strike * expf(-rate * years);
  float call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
  prices[i] = call;
  prices[n + i] = call - spot + discounted;
}

__device__ inline uint4 philox(uint4 c, uint2 k) {
#pragma unroll
  for (int round = 0; round < 10; round++) {
    const u32 a = 0xd2511f53, b = 0xcd9e8d57;
    c = make_uint4(__umulhi(b, c.z) ^ c.y ^ k.x, b * c.z, __umulhi(a, c.x) ^ c.w ^ k.y, a * c.x);
    k.x += 0x9e3779b9, k.y += 0xbb67ae85;
  }
  return c;
}

__device__ inline float2 box_muller(u32 level, u32 angle) {
  float radius = sqrtf(-2 * logf(level * 0x1p-32f + 0x1p-33f)), s, c;
  sincospif(angle * 0x1p-31f, &s, &c);
  return {radius * c, radius * s};
}

KERNEL __launch_bounds__(256) monte_carlo(Out<f32> total, u64 seed, u32 paths, f32 drift, f32 spread) {
  __shared__ float sums[8];
  float sum = 0;
  for (u32 j = 0; j < paths / 4; j++) {
    uint4 words = philox(make_uint4(j, 0, global_x(), 0), make_uint2(u32(seed), u32(seed >> 32)));
    float2 a = box_muller(words.x, words.y), b = box_muller(words.z, words.w);
    float draws[] = {a.x, a.y, b.x, b.y};
    for (float z : draws) sum += fmaxf(expf(drift + spread * z) - 1, 0);
  }
  sum = warp_sum(sum);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int w = 1; w < 8; w++) sum += sums[w];
    atomicAdd(total, sum);
  }
}
