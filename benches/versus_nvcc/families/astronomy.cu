// The twins of astronomy.rs.

typedef float3 f32x3;
typedef float4 f32x4;
typedef float f32x7[7];

__device__ inline float fract(float x) { return x - truncf(x); }

KERNEL dedisperse(In<u8> bank, In<f32> delays, In<f32> trials, Out<f32> series, u32 pitch, u32 samples, u32 channels, u32 dms) {
  u32 t = global_x(), trial = global_y();
  if (t >= samples || trial >= dms) return;
  float dm = trials[trial];
  u32 power = 0;
  for (u32 c = 0; c < channels; c++) power += bank[c * pitch + t + (u32)(dm * delays[c])];
  series[trial * samples + t] = (float)power / channels;
}

KERNEL uv_gridding(In<f32x4> visibilities, In<f32x7> taper, Out<f32> grid, u32 side, u32 n) {
  u32 k = global_x();
  if (k >= n) return;
  float4 vis = visibilities[k];
  u32 left = (u32)vis.x - 3, top = (u32)vis.y - 3;
  const float *across = taper[(u32)(fract(vis.x) * 8)], *down = taper[(u32)(fract(vis.y) * 8)];
  for (int j = 0; j < 7; j++)
    for (int i = 0; i < 7; i++) {
      float *cell = grid + 2 * ((top + j) * side + left + i), weight = across[i] * down[j];
      atomicAdd(cell, vis.z * weight);
      atomicAdd(cell + 1, vis.w * weight);
    }
}

KERNEL __launch_bounds__(256) pair_counts(In<f32x3> galaxies, In<f32x3> randoms, In<f32> cosines, Out<u32> counts) {
  __shared__ float3 tile[256];
  __shared__ float edges[31];
  __shared__ u32 bins[8][32];
  u32 t = threadIdx.x;
  tile[t] = randoms[blockIdx.y * 256 + t];
  bins[t / 32][t % 32] = 0;
  if (t < 31) edges[t] = cosines[t];
  __syncthreads();
  float3 a = galaxies[global_x()];
  for (int j = 0; j < 256; j++) {
    float dot = a.x * tile[j].x + a.y * tile[j].y + a.z * tile[j].z;
    u32 bin = 0;
#pragma unroll
    for (int step = 16; step; step /= 2)
      if (edges[bin + step - 1] > dot) bin += step;
    atomicAdd(&bins[t / 32][bin], 1);
  }
  __syncthreads();
  if (t < 32) {
    u32 sum = 0;
    for (int copy = 0; copy < 8; copy++) sum += bins[copy][t];
    atomicAdd(&counts[t], sum);
  }
}

KERNEL radial_velocity(In<f32x4> orbits, In<f32> epochs, Out<f32> velocities, u32 times, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float4 orbit = orbits[i / times];
  float e = orbit.y, omega = orbit.z, mean = 6.28318530718f * fract(epochs[i % times] / orbit.x);
  float anomaly = mean + e * sinf(mean), s, c;
  for (int k = 0; k < 12; k++) {
    sincosf(anomaly, &s, &c);
    float step = (anomaly - e * s - mean) / (1 - e * c);
    anomaly -= step;
    if (fabsf(step) < 1e-5f) break;
  }
  sincosf(anomaly, &s, &c);
  float true_anomaly = atan2f(sqrtf(1 - e * e) * s, c - e);
  velocities[i] = orbit.w * (cosf(true_anomaly + omega) + e * cosf(omega));
}
