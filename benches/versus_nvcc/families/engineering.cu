// The twins of engineering.rs.

typedef float3 f32x3;
typedef double2 f64x2;
struct __align__(16) f32x3x4 { float3 node[4]; };
struct __align__(16) Tetrahedron { u32 nodes[4]; float3 gradients[3]; float volume, mu, lambda; };
struct __align__(16) Bus { double magnitude, angle, active, reactive; };
struct Admittance { double conductance, susceptance; u32 bus; };
struct __align__(16) Sphere { float3 centre; float radius; };

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator-(float3 a) { return {-a.x, -a.y, -a.z}; }
__device__ inline float3 operator*(float by, float3 a) { return {by * a.x, by * a.y, by * a.z}; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

KERNEL neo_hookean(In<Tetrahedron> elements, In<f32x3> positions, Out<f32x3x4> forces, u32 n) {
  u32 e = global_x();
  if (e >= n) return;
  Tetrahedron element = elements[e];
  float3 origin = positions[element.nodes[0]], f[3] = {};
  for (int k = 0; k < 3; k++) {
    float3 edge = positions[element.nodes[k + 1]] - origin, gradient = element.gradients[k];
    f[0] = f[0] + edge.x * gradient;
    f[1] = f[1] + edge.y * gradient;
    f[2] = f[2] + edge.z * gradient;
  }
  float3 cofactors[3] = {cross(f[1], f[2]), cross(f[2], f[0]), cross(f[0], f[1])}, stress[3];
  float jacobian = dot(f[0], cofactors[0]);
  float pressure = (element.lambda * logf(jacobian) - element.mu) / jacobian;
  for (int i = 0; i < 3; i++) stress[i] = element.mu * f[i] + pressure * cofactors[i];
  f32x3x4 out;
  for (int k = 0; k < 3; k++) {
    float3 g = element.gradients[k];
    out.node[k + 1] = -element.volume * float3{dot(stress[0], g), dot(stress[1], g), dot(stress[2], g)};
  }
  out.node[0] = -(out.node[1] + out.node[2] + out.node[3]);
  forces[e] = out;
}

constexpr float GAMMA = 1.4f;
constexpr int WALL = -1, FAR_FIELD = -2;
struct State { float density; float3 velocity; float energy, pressure, sound; };
struct Flux { float mass; float3 momentum; float energy; };

__device__ inline State make_state(float density, float3 momentum, float energy) {
  float inverse = 1 / density;
  float3 velocity = inverse * momentum;
  float pressure = (GAMMA - 1) * (energy - .5f * density * dot(velocity, velocity));
  return {density, velocity, energy, pressure, sqrtf(GAMMA * pressure * inverse)};
}

__device__ inline Flux hllc(State left, State right, float3 normal) {
  float ul = dot(left.velocity, normal), ur = dot(right.velocity, normal);
  float sl = fminf(ul - left.sound, ur - right.sound), sr = fmaxf(ul + left.sound, ur + right.sound);
  float ml = left.density * (sl - ul), mr = right.density * (sr - ur);
  float contact = (right.pressure - left.pressure + ml * ul - mr * ur) / (ml - mr);
  State s = right;
  float u = ur, wave = fmaxf(sr, 0);
  if (contact >= 0) s = left, u = ul, wave = fminf(sl, 0);
  float mass = s.density * u;
  Flux flux = {mass, mass * s.velocity + s.pressure * normal, (s.energy + s.pressure) * u};
  if (wave != 0) {
    float ratio = (wave - u) / (wave - contact), jump = contact - u;
    flux.mass += wave * s.density * (ratio - 1);
    flux.momentum = flux.momentum + wave * s.density * (ratio * (s.velocity + jump * normal) - s.velocity);
    flux.energy += wave * (ratio * (s.energy + jump * (s.density * contact + s.pressure / (wave - u))) - s.energy);
  }
  return flux;
}

__device__ inline State state_of(In<f32> states, u32 n, u32 c) {
  return make_state(states[c], {states[n + c], states[2 * n + c], states[3 * n + c]}, states[4 * n + c]);
}

KERNEL hllc_residual(In<f32> states, In<i32> neighbours, In<f32> normals, Out<f32> residuals, u32 faces, u32 n) {
  u32 cell = global_x();
  if (cell >= n) return;
  State inside = state_of(states, n, cell);
  Flux sum = {};
  for (u32 face = 0; face < faces; face++) {
    u32 at = 3 * face * n + cell;
    float3 normal = {normals[at], normals[at + n], normals[at + 2 * n]};
    float area = sqrtf(dot(normal, normal));
    float3 unit = (1 / area) * normal;
    int other = neighbours[face * n + cell];
    State outside = inside;
    if (other == WALL) outside.velocity = inside.velocity - 2 * dot(inside.velocity, unit) * unit;
    else if (other == FAR_FIELD) outside = make_state(1, {.8f, 0, 0}, 2.1f);
    else outside = state_of(states, n, other);
    Flux flux = hllc(inside, outside, unit);
    sum.mass -= area * flux.mass;
    sum.momentum = sum.momentum - area * flux.momentum;
    sum.energy -= area * flux.energy;
  }
  residuals[cell] = sum.mass;
  residuals[n + cell] = sum.momentum.x;
  residuals[2 * n + cell] = sum.momentum.y;
  residuals[3 * n + cell] = sum.momentum.z;
  residuals[4 * n + cell] = sum.energy;
}

constexpr u8 GENERATOR = 2, SLACK = 3;

KERNEL power_mismatch(In<Bus> buses, In<u8> kinds, In<u32> rows, In<Admittance> entries, Out<f64x2> out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u8 kind = kinds[i];
  if (kind == SLACK) {
    out[i] = {0, 0};
    return;
  }
  Bus bus = buses[i];
  double p = 0, q = 0;
  for (u32 k = rows[i], end = rows[i + 1]; k < end; k++) {
    Admittance entry = entries[k];
    Bus other = buses[entry.bus];
    double s, c;
    sincos(bus.angle - other.angle, &s, &c);
    p += other.magnitude * (entry.conductance * c + entry.susceptance * s);
    q += other.magnitude * (entry.conductance * s - entry.susceptance * c);
  }
  out[i] = {bus.magnitude * p - bus.active, kind == GENERATOR ? 0 : bus.magnitude * q - bus.reactive};
}

struct Link { float length, offset, sin_twist, cos_twist, radius; };
__constant__ Link ARM[7] = {
    {0, .333f, 0, 1, .09f},        {0, 0, -1, 0, .09f}, {0, .316f, 1, 0, .08f},     {.0825f, 0, 1, 0, .08f},
    {-.0825f, .384f, -1, 0, .07f}, {0, 0, 1, 0, .07f},  {.088f, .107f, 1, 0, .06f},
};

__device__ inline void turn(float3 &a, float3 &b, float s, float c) {
  float3 turned = c * a + s * b;
  b = c * b - s * a;
  a = turned;
}

__device__ inline float penalty(float clearance, float margin) {
  if (clearance >= margin) return 0;
  if (clearance < 0) return .5f * margin - clearance;
  return (margin - clearance) * (margin - clearance) / (2 * margin);
}

KERNEL arm_collision(In<f32> angles, In<Sphere> obstacles, Out<f32> costs, u32 n, u32 m, f32 margin) {
  u32 pose = global_x();
  if (pose >= n) return;
  float3 x = {1, 0, 0}, y = {0, 1, 0}, z = {0, 0, 1}, origin = {};
  float cost = 0;
  for (int joint = 0; joint < 7; joint++) {
    Link link = ARM[joint];
    turn(y, z, link.sin_twist, link.cos_twist);
    origin = origin + link.length * x + link.offset * z;
    float s, c, nearest = INFINITY;
    sincosf(angles[joint * n + pose], &s, &c);
    turn(x, y, s, c);
    for (u32 k = 0; k < m; k++) {
      Sphere obstacle = obstacles[k];
      float3 apart = origin - obstacle.centre;
      nearest = fminf(nearest, sqrtf(dot(apart, apart)) - obstacle.radius);
    }
    cost += penalty(nearest - link.radius, margin);
  }
  costs[pose] = cost;
}
