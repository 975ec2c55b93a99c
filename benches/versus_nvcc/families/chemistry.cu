// The twins of chemistry.rs.

typedef float2 f32x2;
struct __align__(16) Atom { float3 position; float charge; };
struct Torsion { u32 atoms[4], kind; };
struct TorsionKind { float barrier, multiplicity, phase; };
struct PrimitivePair { double x, y, z, exponent, weight; };
struct __align__(16) Reflection { float3 hkl; float s2; };
struct Scatterer { float3 site; float b_factor, occupancy; u32 element; };

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator-(float3 a) { return {-a.x, -a.y, -a.z}; }
__device__ inline float3 operator*(float3 a, float by) { return {a.x * by, a.y * by, a.z * by}; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

__device__ inline u32 spline(float fraction, u32 side, float (&w)[4]) {
  float u = (fraction - floorf(fraction)) * side;
  u32 first = u;
  float t = u - first;
  w[0] = 1 - t;
  w[1] = t;
#pragma unroll
  for (int order = 3; order <= 4; order++) {
    float scale = 1.f / (order - 1);
    w[order - 1] = scale * t * w[order - 2];
#pragma unroll
    for (int k = 1; k < order - 1; k++) {
      int j = order - 1 - k;
      w[j] = scale * ((t + k) * w[j - 1] + (j + 1 - t) * w[j]);
    }
    w[0] *= scale * (1 - t);
  }
  return first;
}

KERNEL pme_spread(In<Atom> atoms, Out<f32> grid, u32 n, u32 side, f32 inverse_box) {
  if (global_x() >= n) return;
  Atom atom = atoms[global_x()];
  float3 f = atom.position * inverse_box;
  float wx[4], wy[4], wz[4];
  u32 x0 = spline(f.x, side, wx), y0 = spline(f.y, side, wy), z0 = spline(f.z, side, wz);
  auto wrap = [=](u32 index) { return index >= side ? index - side : index; };
#pragma unroll
  for (int i = 0; i < 4; i++)
#pragma unroll
    for (int j = 0; j < 4; j++) {
      u32 row = (wrap(x0 + i) * side + wrap(y0 + j)) * side;
#pragma unroll
      for (int k = 0; k < 4; k++) atomicAdd(&grid[row + wrap(z0 + k)], atom.charge * wx[i] * wy[j] * wz[k]);
    }
}

__device__ inline void push(float *forces, u32 atom, float3 force) {
  atomicAdd(&forces[3 * atom], force.x);
  atomicAdd(&forces[3 * atom + 1], force.y);
  atomicAdd(&forces[3 * atom + 2], force.z);
}

KERNEL torsion_forces(In<Torsion> torsions, In<TorsionKind> kinds, In<Atom> atoms, Out<f32> forces, u32 count) {
  if (global_x() >= count) return;
  Torsion torsion = torsions[global_x()];
  TorsionKind kind = kinds[torsion.kind];
  Atom i = atoms[torsion.atoms[0]], j = atoms[torsion.atoms[1]];
  Atom k = atoms[torsion.atoms[2]], l = atoms[torsion.atoms[3]];
  float3 ij = i.position - j.position, kj = k.position - j.position, kl = k.position - l.position;
  float3 m = cross(ij, kj), n = cross(kj, kl);
  float axis2 = dot(kj, kj), axis = sqrtf(axis2);
  float angle = atan2f(axis * dot(ij, n), dot(m, n));
  float torque = kind.barrier * kind.multiplicity * sinf(kind.multiplicity * angle - kind.phase);
  float3 first = m * (torque * axis / dot(m, m)), last = n * (-torque * axis / dot(n, n));
  float3 shift = first * (dot(ij, kj) / axis2) - last * (dot(kl, kj) / axis2);
  push(forces, torsion.atoms[0], first);
  push(forces, torsion.atoms[1], shift - first);
  push(forces, torsion.atoms[2], -(last + shift));
  push(forces, torsion.atoms[3], last);
}

__device__ inline double boys(double t) {
  if (t < 1e-10) return 1 - t / 3;
  double root = sqrt(t);
  return erf(root) / (1.1283791670955126 * root);
}

KERNEL electron_repulsion(In<PrimitivePair> pairs, In<f64> bounds, Out<f64> out, u32 primitives, u32 n, f64 cutoff) {
  u32 ket = global_x(), bra = global_y();
  if (bra >= n || ket >= n) return;
  if (bounds[bra] * bounds[ket] < cutoff) {
    out[bra * n + ket] = 0;
    return;
  }
  double sum = 0;
  for (u32 i = 0; i < primitives; i++) {
    PrimitivePair p = pairs[i * n + bra];
    for (u32 j = 0; j < primitives; j++) {
      PrimitivePair q = pairs[j * n + ket];
      double dx = p.x - q.x, dy = p.y - q.y, dz = p.z - q.z, distance2 = dx * dx + dy * dy + dz * dz;
      double product = p.exponent * q.exponent, total = p.exponent + q.exponent;
      sum += p.weight * q.weight / (product * sqrt(total)) * boys(product / total * distance2);
    }
  }
  out[bra * n + ket] = 34.986836655249725 * sum;
}

__constant__ float CROMER_MANN[4][9] = {
    {2.31f, 20.8439f, 1.02f, 10.2075f, 1.5886f, .5687f, .865f, 51.6512f, .2156f},
    {12.2126f, .0057f, 3.1322f, 9.8933f, 2.0125f, 28.9975f, 1.1663f, .5826f, -11.529f},
    {3.0485f, 13.2771f, 2.2868f, 5.7011f, 1.5463f, .3239f, .867f, 32.9089f, .2508f},
    {6.9053f, 1.4679f, 5.2034f, 22.2151f, 1.4379f, .2536f, 1.5863f, 56.172f, .8669f},
};
constexpr u32 TILE = 128;

KERNEL __launch_bounds__(TILE) structure_factors(In<Reflection> hs, In<Scatterer> atoms, Out<f32x2> out, u32 n, u32 m) {
  __shared__ Scatterer tile[TILE];
  u32 i = global_x(), t = threadIdx.x;
  Reflection r = hs[min(i, n - 1)];
  float factors[4], re = 0, im = 0;
  for (int e = 0; e < 4; e++) {
    const float *fit = CROMER_MANN[e];
    factors[e] = fit[8];
    for (int k = 0; k < 4; k++) factors[e] += fit[2 * k] * expf(-fit[2 * k + 1] * r.s2);
  }
  for (u32 start = 0; start < m; start += TILE) {
    u32 len = min(TILE, m - start);
    if (t < len) tile[t] = atoms[start + t];
    __syncthreads();
    for (u32 j = 0; j < len; j++) {
      Scatterer atom = tile[j];
      float amplitude = atom.occupancy * factors[atom.element] * expf(-atom.b_factor * r.s2), s, c;
      sincosf(6.28318530718f * dot(r.hkl, atom.site), &s, &c);
      re += amplitude * c;
      im += amplitude * s;
    }
    __syncthreads();
  }
  if (i < n) out[i] = {re, im};
}
