// The twins of weather.rs.

__device__ inline float mix(float a, float b, float t) { return a + t * (b - a); }

KERNEL semi_lagrange(In<f32> q, In<f32> u, In<f32> v, Out<f32> next, f32 dt, u32 rows, u32 cols) {
  u32 x = global_x(), y = global_y(), cell = y * cols + x;
  if (x >= cols || y >= rows) return;
  float from_x = fminf(fmaxf(x - dt * u[cell], 0.f), cols - 1), from_y = fminf(fmaxf(y - dt * v[cell], 0.f), rows - 1);
  u32 i = min((u32)from_x, cols - 2), j = min((u32)from_y, rows - 2);
  float s = from_x - i, t = from_y - j;
  const float *p = q + (j * cols + i);
  next[cell] = mix(mix(p[0], p[1], s), mix(p[cols], p[cols + 1], s), t);
}

__device__ inline float rain_below(float flux, float kelvin, float pressure, float water) {
  float saturation = 380.f / pressure * expf(17.27f * (kelvin - 273.f) / (kelvin - 36.f));
  float excess = water - saturation;
  if (excess > 0) return flux + .1f * fmaxf(excess - .001f, 0.f) + 2.2f * excess * powf(flux, .875f);
  return fmaxf(flux + .05f * excess * sqrtf(flux), 0.f);
}

KERNEL warm_rain(In<f32> kelvin, In<f32> water, In<f32> pressure, Out<f32> rain, u32 levels, u32 rows, u32 cols) {
  u32 x = global_x(), y = global_y();
  if (x >= cols || y >= rows) return;
  float flux = 0;
  for (int k = levels - 1; k >= 0; k--) {
    u32 i = (k * rows + y) * cols + x;
    rain[i] = flux = rain_below(flux, kelvin[i], pressure[k], water[i]);
  }
}

__device__ inline double density_anomaly(double t, double s) {
  double fresh = -0.157406 + t * (6.793952e-2 + t * (-9.09529e-3 + t * (1.001685e-4 + t * (-1.120083e-6 + t * 6.536332e-9))));
  double linear = 0.824493 + t * (-4.0899e-3 + t * (7.6438e-5 + t * (-8.2467e-7 + t * 5.3875e-9)));
  return fresh + s * (linear + sqrt(s) * (-5.72466e-3 + t * (1.0227e-4 + t * -1.6546e-6)) + 4.8314e-4 * s);
}

KERNEL ocean_pressure(In<f64> celsius, In<f64> salt, In<f64> thickness, In<u32> wet_levels, Out<f64> pressure, u32 columns, u32 levels) {
  u32 column = global_x();
  if (column >= columns) return;
  u32 wet = min(wet_levels[column], levels);
  double above = 0;
  for (u32 k = 0; k < wet; k++) {
    u32 cell = k * columns + column;
    double weight = 9.81 * thickness[k] * density_anomaly(celsius[cell], salt[cell]);
    pressure[cell] = above + .5 * weight;
    above += weight;
  }
}

KERNEL flow_direction(In<f32> elevation, Out<u8> codes, i32 width, i32 height) {
  const int dx[8] = {1, 1, 0, -1, -1, -1, 0, 1}, dy[8] = {0, 1, 1, 1, 0, -1, -1, -1};
  int x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  float here = elevation[y * width + x], steepest = 0;
  int code = 0;
#pragma unroll
  for (int k = 0; k < 8; k++) {
    int nx = x + dx[k], ny = y + dy[k];
    if (nx < 0 || nx >= width || ny < 0 || ny >= height) continue;
    float fall = here - elevation[ny * width + nx], slope = k % 2 ? fall * .70710678119f : fall;
    if (slope > steepest) steepest = slope, code = 1 << k;
  }
  codes[y * width + x] = code;
}
