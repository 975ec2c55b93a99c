// The twins of rendering.rs.

KERNEL mandelbrot(Out<u32> counts, u32 width, u32 height, f32 step, u32 limit) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  float cr = x * step - 2, ci = y * step - 1.25f, re = 0, im = 0;
  u32 count = 0;
  while (count < limit && re * re + im * im <= 4) {
    float next = re * re - im * im + cr;
    im = 2 * re * im + ci, re = next;
    count++;
  }
  counts[y * width + x] = count;
}

// examples/path_tracer and examples/optics, step for step.
// The structs that the host passes have the layouts of the Rust ones.
namespace optics {

struct Vec3 { float x, y, z; };
__device__ inline Vec3 operator+(Vec3 a, Vec3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline Vec3 operator-(Vec3 a, Vec3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline Vec3 operator-(Vec3 a) { return {-a.x, -a.y, -a.z}; }
__device__ inline Vec3 operator*(Vec3 a, Vec3 b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
__device__ inline Vec3 operator*(Vec3 a, float f) { return {a.x * f, a.y * f, a.z * f}; }
__device__ inline Vec3 operator/(Vec3 a, float d) { return a * (1 / d); }
__device__ inline float dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline Vec3 unit(Vec3 a) { return a / sqrtf(dot(a, a)); }
__device__ inline Vec3 reflect(Vec3 a, Vec3 normal) { return a - normal * (2 * dot(a, normal)); }
__device__ inline Vec3 lerp(Vec3 a, Vec3 b, float t) { return a + (b - a) * t; }

struct Rng {
  unsigned state;
  __device__ explicit Rng(unsigned seed) : state(seed) { state = bits(); }
  __device__ unsigned bits() {
    state = state * 747796405u + 2891336453u;
    unsigned word = ((state >> ((state >> 28) + 4)) ^ state) * 277803737u;
    return (word >> 22) ^ word;
  }
  __device__ float fraction() { return (bits() >> 8) / float(1 << 24); }
  __device__ float2 in_disc() {
    for (;;) {
      float x = fraction() * 2 - 1, y = fraction() * 2 - 1;
      if (x * x + y * y < 1) return {x, y};
    }
  }
  __device__ Vec3 direction() {
    auto [x, y] = in_disc();
    float square = x * x + y * y, scale = 2 * sqrtf(1 - square);
    return {x * scale, y * scale, 1 - 2 * square};
  }
};

struct Ray {
  Vec3 origin, direction;
  __device__ Vec3 at(float distance) const { return origin + direction * distance; }
};
struct Hit { Vec3 point, normal; unsigned material; };

constexpr float SKIN = 1e-3f;

// Lowers `limit` to `distance`, if that is nearer.
__device__ inline bool within(float distance, float &limit) {
  if (!(SKIN < distance && distance < limit)) return false;
  limit = distance;
  return true;
}

struct alignas(16) Sphere {
  Vec3 centre;
  float radius;
  unsigned material;
  __device__ bool meets(const Ray &ray, float &limit) const {
    Vec3 to_centre = centre - ray.origin;
    float along = dot(to_centre, ray.direction), square = along * along - dot(to_centre, to_centre) + radius * radius;
    if (square < 0) return false;
    float half_chord = sqrtf(square);
    return within(along - half_chord > SKIN ? along - half_chord : along + half_chord, limit);
  }
  __device__ Hit hit(Vec3 point) const { return {point, unit(point - centre), material}; }
};

struct Floor {
  unsigned even, odd;
  __device__ bool meets(const Ray &ray, float &limit) const { return within(-ray.origin.y / ray.direction.y, limit); }
  __device__ Hit hit(Vec3 point) const {
    return {point, {0, 1, 0}, (int(floorf(point.x)) ^ int(floorf(point.z))) & 1 ? odd : even};
  }
};

__device__ inline float reflectance(float cosine, float ratio) {
  float root = (1 - ratio) / (1 + ratio), slant = 1 - cosine, head_on = root * root;
  return head_on + (1 - head_on) * slant * (slant * slant) * (slant * slant);
}

struct Material {
  enum Kind { DIFFUSE, METAL, GLASS } kind;
  union { Vec3 colour; float index; };
  float roughness;
  // Turns `ray` and dims `tint`, unless the ray is absorbed.
  __device__ bool scatter(Ray &ray, Vec3 &tint, const Hit &hit, Rng &rng) const {
    Vec3 incoming = ray.direction, direction;
    if (kind == DIFFUSE) {
      direction = hit.normal + rng.direction() * .999f;
      tint = tint * colour;
    } else if (kind == METAL) {
      direction = reflect(incoming, hit.normal) + rng.direction() * roughness;
      if (dot(direction, hit.normal) <= 0) return false;
      tint = tint * colour;
    } else {
      bool is_entering = dot(incoming, hit.normal) < 0;
      Vec3 normal = is_entering ? hit.normal : -hit.normal;
      float ratio = is_entering ? 1 / index : index;
      Vec3 across = (incoming - normal * dot(incoming, normal)) * ratio;
      float square = 1 - dot(across, across);
      bool passes = square >= 0 && rng.fraction() >= reflectance(-dot(incoming, normal), ratio);
      direction = passes ? across - normal * sqrtf(square) : reflect(incoming, normal);
    }
    ray = {hit.point, unit(direction)};
    return true;
  }
};

struct Camera {
  Vec3 eye, corner, right, down;
  float aperture;
  __device__ Ray ray(float x, float y, Rng &rng) const {
    auto [u, v] = rng.in_disc();
    Vec3 origin = eye + (right * u + down * v) * aperture;
    float dx = rng.fraction(), dy = rng.fraction();
    return {origin, unit(corner + right * (x + dx) + down * (y + dy) - origin)};
  }
};

constexpr unsigned MOST_BOUNCES = 12;
__device__ constexpr Vec3 SUN = {-.64f, .6f, .48f}, SUNLIGHT = {1.05f, .88f, .65f};

__device__ inline Vec3 sunlight(const Sphere *spheres, unsigned count, const Hit &hit, Rng &rng) {
  Ray ray = {hit.point, unit(SUN + rng.direction() * .08f)};
  float cosine = dot(ray.direction, hit.normal), limit = INFINITY;
  if (cosine <= 0) return {};
  for (unsigned i = 0; i < count; i++)
    if (spheres[i].meets(ray, limit)) return {};
  return SUNLIGHT * cosine;
}

__device__ inline Vec3 sky(Vec3 direction) {
  Vec3 blue = lerp({.8f, .78f, .76f}, {.1f, .22f, .5f}, sqrtf(fmaxf(direction.y, 0)));
  float glow = fmaxf(dot(direction, SUN) * 25 - 24, 0);
  return blue + SUNLIGHT * (3 * glow * glow);
}

struct Shot {
  size_t width, height;
  unsigned samples;
  Camera camera;
  Floor floor;
  Material materials[12];

  __device__ Vec3 light(const Sphere *spheres, unsigned count, Ray ray, Rng &rng) const {
    Vec3 light = {}, tint = {1, 1, 1};
    for (unsigned bounce = 0; bounce < MOST_BOUNCES; bounce++) {
      float limit = INFINITY;
      bool meets_floor = floor.meets(ray, limit);
      const Sphere *nearest = nullptr;
      for (unsigned i = 0; i < count; i++)
        if (spheres[i].meets(ray, limit)) nearest = &spheres[i];
      if (!nearest && !meets_floor) return light + tint * sky(ray.direction);
      Hit hit = nearest ? nearest->hit(ray.at(limit)) : floor.hit(ray.at(limit));
      const Material &material = materials[hit.material];
      if (!material.scatter(ray, tint, hit, rng)) break;
      if (material.kind == Material::DIFFUSE) light = light + tint * sunlight(spheres, count, hit, rng);
    }
    return light;
  }
};

// 1920 x 1080 pixels of 16 paths among 64 spheres, blocks of 16 x 8.
KERNEL __launch_bounds__(128) path_tracer(const __grid_constant__ Shot shot, In<Sphere> spheres, u32 count, Out<Vec3> picture) {
  unsigned x = blockIdx.x * 16 + threadIdx.x, y = blockIdx.y * 8 + threadIdx.y, width = shot.width, height = shot.height;
  if (x >= width || y >= height) return;
  Rng seeds(y * width + x);
  Vec3 sum = {};
  for (unsigned sample = 0; sample < shot.samples; sample++) {
    Rng rng(seeds.bits());
    Ray ray = shot.camera.ray(x, y, rng);
    sum = sum + shot.light(spheres, count, ray, rng);
  }
  picture[y * width + x] = sum / shot.samples;
}

}  // namespace optics
