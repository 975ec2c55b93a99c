// The twins of geospatial.rs.

typedef float2 f32x2;
typedef float4 f32x4;
typedef double2 f64x2;
struct Echo { float time, azimuth; u16 range; u8 ring, intensity; };
struct __align__(16) Pose { float4 attitude; float3 position; float time; };
struct __align__(4) Circulant { u16 column, shift; };

constexpr double ECCENTRICITY = 0.0818191908426215, RADIUS = 0.9996 * 6367449.145823415;
constexpr double DEGREE = 3.141592653589793 / 180;
__constant__ double KRUEGER[5] = {8.3773182062447e-4, 7.60852777357e-7, 1.197645503e-9, 2.42917e-12, 5.712e-15};

__device__ inline double2 times(double2 a, double2 b) { return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x}; }

KERNEL __launch_bounds__(128) utm_project(In<f64x2> places, Out<f64x2> out, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  double2 place = places[i];
  double meridian = floor(place.x / 6) * 6 + 3, sin_lambda, cos_lambda, s, c;
  sincos((place.x - meridian) * DEGREE, &sin_lambda, &cos_lambda);
  double sin_phi = sin(place.y * DEGREE);
  double tau = sinh(atanh(sin_phi) - ECCENTRICITY * atanh(ECCENTRICITY * sin_phi));
  double xi = atan2(tau, cos_lambda), eta = asinh(sin_lambda / hypot(tau, cos_lambda));
  sincos(2 * xi, &s, &c);
  double sh = sinh(2 * eta), ch = cosh(2 * eta);
  double2 step = {2 * c * ch, -2 * s * sh}, last = {}, before = {};
  for (int k = 4; k >= 0; k--) {
    double2 product = times(step, last), next = {product.x - before.x + KRUEGER[k], product.y - before.y};
    before = last;
    last = next;
  }
  double2 series = times(last, {s * ch, c * sh});
  out[i] = {5e5 + RADIUS * (eta + series.y), (place.y < 0 ? 1e7 : 0) + RADIUS * (xi + series.x)};
}

__device__ inline float lerp_by(float a, float b, float t) { return a + t * (b - a); }
__device__ inline float dot(float4 a, float4 b) { return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w; }
__device__ inline float3 cross(float3 a, float3 b) {
  return {a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x};
}

KERNEL lidar_deskew(In<Echo> echoes, In<f32x2> beams, In<Pose> track, Out<f32x4> points, u32 n, u32 poses) {
  u32 i = global_x();
  if (i >= n) return;
  Echo echo = echoes[i];
  if (echo.range == 0) {
    points[i] = {0, 0, 0, 0};
    return;
  }
  float range = .004f * echo.range, s, c;
  float2 beam = beams[echo.ring];
  sincosf(echo.azimuth, &s, &c);
  float3 local = {range * beam.y * c, range * beam.y * s, range * beam.x};
  u32 low = 0, high = poses;
  while (low < high) {
    u32 middle = (low + high) / 2;
    if (track[middle].time <= echo.time) low = middle + 1;
    else high = middle;
  }
  u32 next = min(max(low, 1u), poses - 1);
  Pose from = track[next - 1], to = track[next];
  float t = (echo.time - from.time) / (to.time - from.time);
  float4 a = from.attitude, b = to.attitude;
  float rest = 1 - t, share = dot(a, b) < 0 ? -t : t;
  float4 q = {rest * a.x + share * b.x, rest * a.y + share * b.y, rest * a.z + share * b.z, rest * a.w + share * b.w};
  float scale = rsqrtf(dot(q, q)), real = q.w * scale;
  float3 axis = {q.x * scale, q.y * scale, q.z * scale}, once = cross(axis, local), twice = cross(axis, once);
  points[i] = {lerp_by(from.position.x, to.position.x, t) + local.x + 2 * (real * once.x + twice.x),
               lerp_by(from.position.y, to.position.y, t) + local.y + 2 * (real * once.y + twice.y),
               lerp_by(from.position.z, to.position.z, t) + local.z + 2 * (real * once.z + twice.z),
               (float)echo.intensity};
}

KERNEL viewshed(In<f32> terrain, Out<u8> visible, u32 columns, u32 rows, u32 mast_x, u32 mast_y, f32 mast) {
  u32 x = global_x(), y = global_y();
  if (x >= columns || y >= rows) return;
  float3 eye = {(float)mast_x, (float)mast_y, terrain[mast_y * columns + mast_x] + mast};
  float target = terrain[y * columns + x] + 1.75f;
  int steps = max(max(abs((int)(x - mast_x)), abs((int)(y - mast_y))), 1);
  float3 stride = {(x - eye.x) / steps, (y - eye.y) / steps, (target - eye.z) / steps};
  bool clear = true;
  for (int step = 1; step < steps; step++) {
    float px = eye.x + step * stride.x, py = eye.y + step * stride.y, height = eye.z + step * stride.z;
    u32 column = min((u32)px, columns - 2), row = min((u32)py, rows - 2);
    const float *upper = terrain + (row * columns + column), *lower = upper + columns;
    float t = px - column;
    if (lerp_by(lerp_by(upper[0], upper[1], t), lerp_by(lower[0], lower[1], t), py - row) > height) {
      clear = false;
      break;
    }
  }
  visible[y * columns + x] = clear;
}

KERNEL ldpc_checks(In<i8> beliefs, In<u32> rows, In<Circulant> graph, Out<i8> messages, u32 lifting, u32 layers, u32 columns, u32 edges, u32 words) {
  u32 check = global_x(), row = global_y(), word = global_z();
  if (check >= lifting || row >= layers || word >= words) return;
  u32 first = rows[row], degree = rows[row + 1] - first, base = (word * edges + first) * lifting + check;
  int least = 127, second = 127;
  u32 weakest = 0, signs = 0;
  for (u32 k = 0; k < degree; k++) {
    Circulant edge = graph[first + k];
    u32 bit = check + edge.shift;
    if (bit >= lifting) bit -= lifting;
    int extrinsic = beliefs[(word * columns + edge.column) * lifting + bit] - messages[base + k * lifting];
    signs |= (u32)(extrinsic < 0) << k;
    int size = abs(extrinsic);
    if (size < least) second = least, least = size, weakest = k;
    else second = min(second, size);
  }
  u32 parity = __popc(signs) & 1;
  for (u32 k = 0; k < degree; k++) {
    int size = max((k == weakest ? second : least) - 1, 0);
    messages[base + k * lifting] = (signs >> k & 1) == parity ? size : -size;
  }
}
