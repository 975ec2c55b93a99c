// The twins of matrices.rs.

KERNEL __launch_bounds__(256) transpose(In<f32> a, Out<f32> b, u32 n) {
  __shared__ float tile[32][33];
  u32 x = blockIdx.x * 32 + threadIdx.x, y = blockIdx.y * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) tile[threadIdx.y + j][threadIdx.x] = a[(y + j) * n + x];
  __syncthreads();
  x = blockIdx.y * 32 + threadIdx.x, y = blockIdx.x * 32 + threadIdx.y;
  for (int j = 0; j < 32; j += 8) b[(y + j) * n + x] = tile[threadIdx.x][threadIdx.y + j];
}

KERNEL gemv(In<f32> a, In<f32> x, Out<f32> y, u32 rows, u32 cols) {
  u32 row = global_x();
  if (row >= rows) return;
  float sum = 0;
  for (u32 col = 0; col < cols; col++) sum += a[row * cols + col] * x[col];
  y[row] = sum;
}

KERNEL gemv_transposed(In<f32> a, In<f32> x, Out<f32> y, u32 rows, u32 cols) {
  u32 col = global_x();
  if (col >= cols) return;
  float sum = 0;
  for (u32 row = 0; row < rows; row++) sum += a[row * cols + col] * x[row];
  y[col] = sum;
}
