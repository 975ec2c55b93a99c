// The twins of imaging.rs.

typedef float2 f32x2;
struct __align__(16) KSample { float kx, ky, kz, power; };

KERNEL mri_q(In<KSample> samples, In<f32> xs, In<f32> ys, In<f32> zs, Out<f32x2> q, u32 k, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float x = xs[i], y = ys[i], z = zs[i], re = 0, im = 0;
  for (u32 j = 0; j < k; j++) {
    KSample sample = samples[j];
    float s, c;
    sincosf(6.28318530718f * (sample.kx * x + sample.ky * y + sample.kz * z), &s, &c);
    re += sample.power * c;
    im += sample.power * s;
  }
  q[i] = make_float2(re, im);
}

KERNEL back_project(In<f32> sinogram, In<f32x2> directions, Out<f32> slice, u32 width, u32 height, u32 views, u32 detectors) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  float px = x - .5f * width, py = y - .5f * height, sum = 0;
  for (u32 view = 0; view < views; view++) {
    float2 d = directions[view];
    float t = px * d.x + py * d.y + .5f * detectors;
    if (t >= 0 && t < detectors - 1) {
      const float *pair = sinogram + (view * detectors + (u32)t);
      float share = t - floorf(t);
      sum += (1 - share) * pair[0] + share * pair[1];
    }
  }
  slice[y * width + x] = sum * 3.14159265359f / views;
}

KERNEL seismic_wave(In<f32> before, In<f32> now, In<f32> velocity, In<f32> sponge, Out<f32> next, f32 dt, u32 nx, u32 ny, u32 nz) {
  const float weights[5] = {-205.f / 72, 8.f / 5, -1.f / 5, 8.f / 315, -1.f / 560};
  u32 x = global_x(), y = global_y(), z = global_z();
  if (x < 4 || y < 4 || z < 4 || x >= nx - 4 || y >= ny - 4 || z >= nz - 4) return;
  int row = nx, plane = nx * ny, i = z * plane + y * row + x;
  float laplacian = 3 * weights[0] * now[i];
#pragma unroll
  for (int r = 1; r <= 4; r++) {
    float along_x = now[i - r] + now[i + r];
    float along_y = now[i - r * row] + now[i + r * row];
    float along_z = now[i - r * plane] + now[i + r * plane];
    laplacian += weights[r] * (along_x + along_y + along_z);
  }
  float courant = velocity[i] * dt, damping = sponge[z];
  next[i] = damping * (2 * now[i] - damping * before[i] + courant * courant * laplacian);
}

KERNEL fdtd_electric(In<f32> h, In<u8> materials, In<f32x2> table, Out<f32> e, u32 nx, u32 ny, u32 nz) {
  u32 x = global_x(), y = global_y(), z = global_z();
  if (!x || !y || !z || x >= nx || y >= ny || z >= nz) return;
  u32 plane = nx * ny, cells = plane * nz, i = z * plane + y * nx + x;
  const float *hx = h, *hy = h + cells, *hz = h + 2 * cells;
  float curl[3] = {(hz[i] - hz[i - nx]) - (hy[i] - hy[i - plane]), (hx[i] - hx[i - plane]) - (hz[i] - hz[i - 1]),
                   (hy[i] - hy[i - 1]) - (hx[i] - hx[i - nx])};
  float2 c = table[materials[i]];
  for (int axis = 0; axis < 3; axis++) e[axis * cells + i] = c.x * e[axis * cells + i] + c.y * curl[axis];
}
