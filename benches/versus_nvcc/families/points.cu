// The twins of points.rs.
typedef float4 Float4;

KERNEL __launch_bounds__(256) nbody(In<Float4> p, Out<Float4> acc, u32 n) {
  __shared__ float4 tile[256];
  float4 me = p[global_x()], a = {};
  for (u32 s = 0; s < n; s += 256) {
    tile[threadIdx.x] = p[s + threadIdx.x];
    __syncthreads();
    for (int j = 0; j < 256; j++) {
      float4 o = tile[j];
      float dx = o.x - me.x, dy = o.y - me.y, dz = o.z - me.z;
      float r = rsqrtf(1e-3f + dx * dx + dy * dy + dz * dz), f = r * r * r * o.w;
      a.x += dx * f, a.y += dy * f, a.z += dz * f;
    }
    __syncthreads();
  }
  acc[global_x()] = a;
}

KERNEL kmeans(In<f32> features, In<f32> centres, Out<u32> nearest, u32 clusters, u32 dims, u32 points) {
  u32 point = global_x();
  if (point >= points) return;
  u32 best = 0;
  float least = INFINITY;
  for (u32 cluster = 0; cluster < clusters; cluster++) {
    float distance = 0;
    for (u32 d = 0; d < dims; d++) {
      float gap = features[d * points + point] - centres[cluster * dims + d];
      distance += gap * gap;
    }
    if (distance < least) best = cluster, least = distance;
  }
  nearest[point] = best;
}
