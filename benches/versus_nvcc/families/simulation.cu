// The twins of simulation.rs.

typedef float3 f32x3;
typedef float4 Vec4;
typedef uchar4 u8x4;
typedef uint3 u32x3;
struct Vec4x3 { float4 rows[3]; };

KERNEL skin_vertices(In<Vec4> rest, In<u8x4> joints, In<Vec4> weights, In<Vec4x3> bones, Out<Vec4> posed, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  float4 p = rest[i], w = weights[i], blend[3] = {};
  uchar4 j = joints[i];
  auto add = [&](u32 joint, float weight) {
    for (int r = 0; r < 3; r++) {
      float4 row = bones[joint].rows[r];
      blend[r].x += weight * row.x, blend[r].y += weight * row.y;
      blend[r].z += weight * row.z, blend[r].w += weight * row.w;
    }
  };
  add(j.x, w.x), add(j.y, w.y), add(j.z, w.z), add(j.w, w.w);
  auto apply = [&](float4 row) { return row.x * p.x + row.y * p.y + row.z * p.z + row.w; };
  posed[i] = make_float4(apply(blend[0]), apply(blend[1]), apply(blend[2]), 1);
}

KERNEL vertex_normals(In<f32x3> points, In<u32x3> faces, In<u32> starts, In<u32> around, Out<f32x3> normals, u32 n) {
  u32 vertex = global_x();
  if (vertex >= n) return;
  float x = 0, y = 0, z = 0;
  for (u32 k = starts[vertex], end = starts[vertex + 1]; k < end; k++) {
    uint3 face = faces[around[k]];
    float3 a = points[face.x], b = points[face.y], c = points[face.z];
    float3 u = make_float3(b.x - a.x, b.y - a.y, b.z - a.z), v = make_float3(c.x - a.x, c.y - a.y, c.z - a.z);
    x += u.y * v.z - u.z * v.y;
    y += u.z * v.x - u.x * v.z;
    z += u.x * v.y - u.y * v.x;
  }
  float scale = rsqrtf(x * x + y * y + z * z);
  normals[vertex] = make_float3(x * scale, y * scale, z * scale);
}

KERNEL ising_sweep(In<i8> others, In<f32> chances, Out<i8> spins, u32 width, u32 height, f32 beta) {
  u32 x = global_x(), y = global_y();
  if (x >= width || y >= height) return;
  u32 up = (y + height - 1) % height, down = (y + 1) % height;
  u32 side = y % 2 == 0 ? (x + width - 1) % width : (x + 1) % width, i = y * width + x;
  int field = others[up * width + x] + others[down * width + x] + others[i] + others[y * width + side];
  int spin = spins[i];
  spins[i] = chances[i] < expf(-2 * beta * (field * spin)) ? -spin : spin;
}

KERNEL __launch_bounds__(256) coulomb_grid(In<Vec4> atoms, Out<f32> potential, u32 width, u32 height, f32 spacing, u32 len) {
  __shared__ float4 staged[256];
  u32 column = global_x(), row = global_y(), t = threadIdx.y * 16 + threadIdx.x;
  float px = column * spacing, py = row * spacing, sum = 0;
  for (u32 first = 0; first < len; first += 256) {
    u32 batch = min(256u, len - first);
    if (t < batch) staged[t] = atoms[first + t];
    __syncthreads();
    for (u32 k = 0; k < batch; k++) {
      float4 atom = staged[k];
      float dx = px - atom.x, dy = py - atom.y;
      sum += atom.w * rsqrtf(dx * dx + dy * dy + atom.z * atom.z);
    }
    __syncthreads();
  }
  if (column < width && row < height) potential[row * width + column] = sum;
}
