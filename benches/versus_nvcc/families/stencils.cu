// The twins of stencils.rs.

KERNEL stencil(In<f32> a, Out<f32> b, u32 n) {
  u32 x = global_x(), y = global_y();
  if (!x || !y || x >= n - 1 || y >= n - 1) return;
  u32 i = y * n + x;
  b[i] = .25f * (a[i - 1] + a[i + 1] + a[i - n] + a[i + n]);
}

KERNEL convolution(In<f32> image, In<f32> weights, Out<f32> out, u32 width, u32 height) {
  u32 x = global_x(), y = global_y();
  if (!x || !y || x >= width - 1 || y >= height - 1) return;
  float sum = 0;
  for (int dy = 0; dy < 3; dy++)
    for (int dx = 0; dx < 3; dx++) sum += weights[dy * 3 + dx] * image[(y + dy - 1) * width + x + dx - 1];
  out[y * width + x] = sum;
}

KERNEL stencil_3d(In<f32> a, Out<f32> b, u32 nx, u32 ny, u32 nz) {
  u32 x = global_x(), y = global_y(), z = global_z();
  if (!x || !y || !z || x >= nx - 1 || y >= ny - 1 || z >= nz - 1) return;
  u32 plane = nx * ny, i = z * plane + y * nx + x;
  b[i] = .4f * a[i] + .1f * (a[i - 1] + a[i + 1] + a[i - nx] + a[i + nx] + a[i - plane] + a[i + plane]);
}
