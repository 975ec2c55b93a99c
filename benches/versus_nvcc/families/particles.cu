// The twins of particles.rs.

typedef float4 f32x4;
struct __align__(16) Bond { u32 from, to; float length, stiffness; };
struct __align__(16) Particle { float3 position; float charge; float3 velocity; float mass; };

__device__ inline float3 separation(float4 a, float4 b) { return make_float3(a.x - b.x, a.y - b.y, a.z - b.z); }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 operator+(float3 a, float3 b) { return make_float3(a.x + b.x, a.y + b.y, a.z + b.z); }
__device__ inline float3 operator*(float s, float3 a) { return make_float3(s * a.x, s * a.y, s * a.z); }
__device__ inline float3 cross(float3 a, float3 b) {
  return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

KERNEL lj_forces(In<f32x4> atoms, In<u32> counts, In<u32> list, Out<f32x4> out, u32 n, f32 cutoff2) {
  u32 i = global_x();
  if (i >= n) return;
  float4 atom = atoms[i], sum = make_float4(0, 0, 0, 0);
  for (u32 slot = 0, count = counts[i]; slot < count; slot++) {
    float3 d = separation(atom, atoms[list[slot * n + i]]);
    float r2 = dot(d, d);
    if (r2 >= cutoff2) continue;
    float inverse2 = 1 / r2, inverse6 = inverse2 * inverse2 * inverse2;
    float force = 48 * inverse6 * (inverse6 - .5f) * inverse2;
    sum.x += force * d.x, sum.y += force * d.y, sum.z += force * d.z;
    sum.w += 2 * inverse6 * (inverse6 - 1);
  }
  out[i] = sum;
}

KERNEL bond_forces(In<Bond> bonds, In<f32x4> atoms, Out<f32> forces, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  Bond bond = bonds[i];
  float3 d = separation(atoms[bond.to], atoms[bond.from]);
  float r = sqrtf(dot(d, d)), pull = bond.stiffness * (r - bond.length) / r;
  float *from = forces + 3 * bond.from, *to = forces + 3 * bond.to;
  atomicAdd(from, pull * d.x), atomicAdd(to, -pull * d.x);
  atomicAdd(from + 1, pull * d.y), atomicAdd(to + 1, -pull * d.y);
  atomicAdd(from + 2, pull * d.z), atomicAdd(to + 2, -pull * d.z);
}

KERNEL boris_push(Out<Particle> particles, u32 n, f32 bx, f32 by, f32 bz, f32 dt) {
  u32 i = global_x();
  if (i >= n) return;
  Particle p = particles[i];
  float3 t = (.5f * dt * p.charge / p.mass) * make_float3(bx, by, bz);
  p.velocity = p.velocity + 2 / (1 + dot(t, t)) * cross(p.velocity + cross(p.velocity, t), t);
  p.position = p.position + dt * p.velocity;
  particles[i] = p;
}

KERNEL __launch_bounds__(128) sph_density(In<f32x4> points, In<u32> starts, Out<f32> density, u32 n, u32 side) {
  u32 i = global_x() / 32, lane = threadIdx.x % 32;
  if (i >= n) return;
  float4 me = points[i];
  int cx = me.x, cy = me.y, cz = me.z, s = side, left = max(cx - 1, 0), right = min(cx + 2, s);
  float sum = 0;
  for (int z = max(cz - 1, 0); z < min(cz + 2, s); z++)
    for (int y = max(cy - 1, 0); y < min(cy + 2, s); y++) {
      int row = (z * s + y) * s;
      for (u32 j = starts[row + left] + lane, end = starts[row + right]; j < end; j += 32) {
        float4 other = points[j];
        float3 d = separation(me, other);
        float w = fmaxf(1 - dot(d, d), 0.f);
        sum += other.w * (w * w * w);
      }
    }
  sum = warp_sum(sum);
  if (lane == 0) density[i] = 1.5667f * sum;
}
