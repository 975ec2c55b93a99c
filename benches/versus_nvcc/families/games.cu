// The twins of games.rs.

typedef uchar4 u8x4;
typedef uint2 u32x2;
typedef float4 f32x4;
typedef float4 Quaternion;

__device__ inline float3 operator+(float3 a, float3 b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
__device__ inline float3 operator-(float3 a, float3 b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
__device__ inline float3 operator*(float3 a, float s) { return {a.x * s, a.y * s, a.z * s}; }
__device__ inline float3 xyz(float4 a) { return {a.x, a.y, a.z}; }
__device__ inline float dot(float3 a, float3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
__device__ inline float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ inline float3 unit(float3 a) { return a * rsqrtf(dot(a, a)); }

// Rounds the colour in place, and returns its bits.
__device__ inline u32 quantise(int (&colour)[3]) {
  int r = colour[0] >> 3, g = colour[1] >> 2, b = colour[2] >> 3;
  colour[0] = r << 3 | r >> 2, colour[1] = g << 2 | g >> 4, colour[2] = b << 3 | b >> 2;
  return r << 11 | g << 5 | b;
}

KERNEL bc1_encode(In<u8x4> image, Out<u32x2> blocks, u32 columns, u32 rows) {
  u32 x = global_x(), y = global_y();
  if (x >= columns || y >= rows) return;
  u32 pixels[16];
#pragma unroll
  for (u32 row = 0; row < 4; row++) {
    uint4 four = reinterpret_cast<const uint4 *>(image)[(4 * y + row) * columns + x];
    pixels[4 * row] = four.x, pixels[4 * row + 1] = four.y, pixels[4 * row + 2] = four.z, pixels[4 * row + 3] = four.w;
  }
  int palette[4][3];
#pragma unroll
  for (int c = 0; c < 3; c++) {
    int low = 255, high = 0;
#pragma unroll
    for (int k = 0; k < 16; k++) {
      int level = pixels[k] >> 8 * c & 255;
      low = min(low, level), high = max(high, level);
    }
    int inset = (high - low) >> 4;
    palette[0][c] = high - inset, palette[1][c] = low + inset;
  }
  u32 ends = quantise(palette[0]) | quantise(palette[1]) << 16, choices = 0;
#pragma unroll
  for (int c = 0; c < 3; c++) {
    palette[2][c] = (2 * palette[0][c] + palette[1][c]) / 3;
    palette[3][c] = (2 * palette[1][c] + palette[0][c]) / 3;
  }
#pragma unroll
  for (int k = 0; k < 16; k++) {
    int least = 0;
    u32 nearest = 0;
#pragma unroll
    for (u32 entry = 0; entry < 4; entry++) {
      int error = 0;
      for (int c = 0; c < 3; c++) {
        int d = palette[entry][c] - int(pixels[k] >> 8 * c & 255);
        error += d * d;
      }
      if (entry == 0 || error < least) least = error, nearest = entry;
    }
    choices |= nearest << 2 * k;
  }
  blocks[y * columns + x] = {ends, choices};
}

constexpr u32 TILE = 16, MAX_LIGHTS = 1024;
// The position and radius, and then the colour and gloss.
struct Light { float4 sphere, colour; };
// The normal and the depth.
typedef float4 Surface;

__device__ inline float gap(float at, float2 span) { return fmaxf(fmaxf(span.x - at, at - span.y), 0.f); }

KERNEL __launch_bounds__(256) shade_tiles(In<Surface> scene, In<Light> lights, Out<f32x4> frame, f32 pitch, u32 width, u32 height, u32 n) {
  __shared__ u32 nearest, farthest, listed, list[MAX_LIGHTS];
  u32 t = threadIdx.y * TILE + threadIdx.x;
  if (t == 0) nearest = ~0u, farthest = 0, listed = 0;
  __syncthreads();

  u32 x = global_x(), y = global_y();
  float4 surface = scene[min(y, height - 1) * width + min(x, width - 1)];
  atomicMin(&nearest, __float_as_uint(surface.w));
  atomicMax(&farthest, __float_as_uint(surface.w));
  __syncthreads();

  float2 depths = {__uint_as_float(nearest), __uint_as_float(farthest)};
  auto slope = [=](u32 pixel, u32 len) { return (pixel - .5f * len) * pitch; };
  auto span = [=](u32 tile, u32 len) {
    float from = slope(tile * TILE, len), to = slope((tile + 1) * TILE, len);
    return make_float2(fminf(from * depths.x, from * depths.y), fmaxf(to * depths.x, to * depths.y));
  };
  float2 across = span(blockIdx.x, width), down = span(blockIdx.y, height);
  for (u32 i = t; i < n; i += TILE * TILE) {
    float4 sphere = lights[i].sphere;
    float3 away = {gap(sphere.x, across), gap(sphere.y, down), gap(sphere.z, depths)};
    if (dot(away, away) < sphere.w * sphere.w) list[atomicAdd(&listed, 1)] = i;
  }
  __syncthreads();

  if (x >= width || y >= height) return;
  float3 normal = xyz(surface), point = make_float3(slope(x, width), slope(y, height), 1) * surface.w;
  float3 view = unit(point) * -1.f, colour = {.05f, .05f, .05f};
  for (u32 k = 0, end = listed; k < end; k++) {
    const Light &light = lights[list[k]];
    float4 sphere = light.sphere;
    float3 offset = xyz(sphere) - point;
    float window = 1 - dot(offset, offset) / (sphere.w * sphere.w);
    if (window <= 0) continue;
    float3 direction = unit(offset);
    float facing = dot(normal, direction);
    if (facing <= 0) continue;
    float4 tint = light.colour;
    float highlight = powf(fmaxf(dot(normal, unit(direction + view)), 0.f), tint.w);
    colour = colour + xyz(tint) * (window * window * facing * (1 + highlight));
  }
  frame[y * width + x] = {colour.x, colour.y, colour.z, 1};
}

// The position and the inverse mass.
typedef float4 Particle;
struct __align__(16) Link { u32 ends[2]; float rest, compliance; };

KERNEL cloth_links(In<Link> links, Out<Particle> particles, f32 dt, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  Link link = links[i];
  float4 a = particles[link.ends[0]], b = particles[link.ends[1]];
  float3 offset = xyz(b) - xyz(a);
  float mobility = a.w + b.w, length = sqrtf(dot(offset, offset));
  if (mobility == 0 || length < 1e-6f) return;
  float3 pull = offset * ((length - link.rest) / (length * (mobility + link.compliance / (dt * dt))));
  float3 p = xyz(a) + pull * a.w, q = xyz(b) - pull * b.w;
  particles[link.ends[0]] = {p.x, p.y, p.z, a.w};
  particles[link.ends[1]] = {q.x, q.y, q.z, b.w};
}

struct __align__(8) Character { u32 clip; float phase; };

__device__ inline float4 slerp(float4 a, float4 b, float t) {
  float cosine = dot(a, b), from = 1 - t, to = t;
  if (fabsf(cosine) <= .9995f) {
    float angle = acosf(fabsf(cosine));
    from = sinf(from * angle), to = sinf(to * angle);
  }
  to = copysignf(to, cosine);
  float4 q = {from * a.x + to * b.x, from * a.y + to * b.y, from * a.z + to * b.z, from * a.w + to * b.w};
  float scale = rsqrtf(dot(q, q));
  return {q.x * scale, q.y * scale, q.z * scale, q.w * scale};
}

KERNEL sample_clips(In<Character> crowd, In<u32> tracks, In<f32> times, In<Quaternion> keys, Out<Quaternion> poses, u32 joints, f32 now, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  Character character = crowd[i / joints];
  u32 track = character.clip * joints + i % joints, next = tracks[track], end = tracks[track + 1];
  float time = now + character.phase;
  time -= truncf(time);
  while (next < end) {
    u32 middle = (next + end) / 2;
    if (times[middle] <= time) next = middle + 1;
    else end = middle;
  }
  float before = times[next - 1];
  poses[i] = slerp(keys[next - 1], keys[next], (time - before) / (times[next] - before));
}
