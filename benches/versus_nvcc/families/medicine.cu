// The twins of medicine.rs.

struct Membrane {
  float tau_d, tau_r, tau_si, tau_0, tau_v_close, tau_v_open_slow, tau_v_open_fast, tau_w_close, tau_w_open;
  float u_c, u_v, u_si;
};

KERNEL cardiac_step(In<f32> state, Out<f32> next, Membrane cell, f32 coupling, f32 dt, u32 width, u32 height) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  u32 n = width * height, i = y * width + x;
  float u = state[i], v = state[n + i], w = state[2 * n + i];
  u32 left = x ? i - 1 : i, right = x + 1 < width ? i + 1 : i;
  u32 up = y ? i - width : i, down = y + 1 < height ? i + width : i;
  float around = state[left] + state[right] + state[up] + state[down];
  float slow_in = w * (1 + tanhf(10 * (u - cell.u_si))) / (2 * cell.tau_si), du, dv, dw;
  if (u >= cell.u_c) {
    float fast_in = v * (1 - u) * (u - cell.u_c) / cell.tau_d;
    du = fast_in + slow_in - 1 / cell.tau_r;
    dv = -v / cell.tau_v_close;
    dw = -w / cell.tau_w_close;
  } else {
    du = slow_in - u / cell.tau_0;
    dv = (1 - v) / (u >= cell.u_v ? cell.tau_v_open_slow : cell.tau_v_open_fast);
    dw = (1 - w) / cell.tau_w_open;
  }
  next[i] = u + dt * (du + coupling * (around - 4 * u));
  next[n + i] = v + dt * dv;
  next[2 * n + i] = w + dt * dw;
}

constexpr u32 BINS = 64;
struct Affine { float rows[3][4]; };

__device__ inline float mix(float a, float b, float t) { return a + t * (b - a); }

KERNEL __launch_bounds__(256) joint_histogram(In<u8> fixed, In<u8> moving, Affine map, Out<u32> totals, u32 nx, u32 ny, u32 nz) {
  __shared__ u32 bins[BINS * BINS];
  u32 t = threadIdx.y * 32 + threadIdx.x;
  for (u32 bin = t; bin < BINS * BINS; bin += 256) bins[bin] = 0;
  __syncthreads();
  u32 x = global_x(), y = global_y(), plane = nx * ny;
  if (x < nx && y < ny) {
    for (u32 z = 0; z < nz; z++) {
      float p[3];
      for (int a = 0; a < 3; a++) p[a] = map.rows[a][0] * x + map.rows[a][1] * y + map.rows[a][2] * z + map.rows[a][3];
      if (!(p[0] >= 0 && p[0] < nx - 1 && p[1] >= 0 && p[1] < ny - 1 && p[2] >= 0 && p[2] < nz - 1)) continue;
      u32 i = p[0], j = p[1], k = p[2];
      float fx = p[0] - i, fy = p[1] - j, fz = p[2] - k;
      const u8 *a = moving + (k * plane + j * nx + i), *b = a + plane;
      float front = mix(mix(a[0], a[1], fx), mix(a[nx], a[nx + 1], fx), fy);
      float back = mix(mix(b[0], b[1], fx), mix(b[nx], b[nx + 1], fx), fy);
      atomicAdd(&bins[fixed[z * plane + y * nx + x] / 4 * BINS + (u32)mix(front, back, fz) / 4], 1);
    }
  }
  __syncthreads();
  for (u32 bin = t; bin < BINS * BINS; bin += 256)
    if (u32 pairs = bins[bin]) atomicAdd(&totals[bin], pairs);
}

__device__ inline double vtrap(double x, double y) {
  double ratio = x / y;
  return fabs(ratio) < 1e-6 ? y * (1 - ratio / 2) : x / (exp(ratio) - 1);
}

KERNEL neuron_gates(In<u32> compartments, In<f64> voltages, Out<f64> gates, f64 q10, f64 dt, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  double v = voltages[compartments[i]];
  double alpha[3] = {.1 * vtrap(-(v + 40), 10), .07 * exp(-(v + 65) / 20), .01 * vtrap(-(v + 55), 10)};
  double beta[3] = {4 * exp(-(v + 65) / 18), 1 / (exp(-(v + 35) / 10) + 1), .125 * exp(-(v + 65) / 80)};
#pragma unroll
  for (u32 row = 0; row < 3; row++) {
    double gate = gates[row * n + i], rate = alpha[row] + beta[row];
    gates[row * n + i] = gate + (1 - exp(-dt * q10 * rate)) * (alpha[row] / rate - gate);
  }
}

enum : u8 { SUSCEPTIBLE, EXPOSED, INFECTIOUS, RECOVERED };
struct __align__(8) Contact { u32 person; float hours; };
struct Disease { float transmission, onset, recovery, waning; };

__device__ inline float luck(u32 person, u32 day) {
  u32 bits = person ^ day * 0x9e3779b9u;
  bits = (bits ^ bits >> 16) * 0x85ebca6bu;
  bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
  return (bits >> 8) * 0x1p-24f;
}

KERNEL epidemic_day(In<u32> starts, In<Contact> contacts, In<u8> stages, Out<u8> next, Disease bug, u32 day, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u8 stage = stages[i], following;
  float chance;
  if (stage == SUSCEPTIBLE) {
    float hours = 0;
    for (u32 k = starts[i], end = starts[i + 1]; k < end; k++) {
      Contact contact = contacts[k];
      if (stages[contact.person] == INFECTIOUS) hours += contact.hours;
    }
    chance = 1 - expf(-bug.transmission * hours), following = EXPOSED;
  } else if (stage == EXPOSED) {
    chance = bug.onset, following = INFECTIOUS;
  } else if (stage == INFECTIOUS) {
    chance = bug.recovery, following = RECOVERED;
  } else {
    chance = bug.waning, following = SUSCEPTIBLE;
  }
  next[i] = luck(i, day) < chance ? following : stage;
}
