// The twins of sparse.rs.

KERNEL gather(In<f32> table, In<u32> indices, Out<f32> out, u32 n) {
  u32 i = global_x();
  if (i < n) out[i] = table[indices[i]];
}

KERNEL scatter(In<f32> values, In<u32> indices, Out<f32> out, u32 n) {
  u32 i = global_x();
  if (i < n) out[indices[i]] = values[i];
}

KERNEL spmv(In<u32> starts, In<u32> columns, In<f32> values, In<f32> x, Out<f32> y, u32 rows) {
  u32 row = global_x();
  if (row >= rows) return;
  float sum = 0;
  for (u32 j = starts[row], end = starts[row + 1]; j < end; j++) sum += values[j] * x[columns[j]];
  y[row] = sum;
}

// Threads that reach one node store the same level, which C++ programs leave as a plain store.
KERNEL bfs(In<u32> starts, In<u32> edges, In<bool> frontier, In<bool> visited, Out<u32> levels, u32 level, u32 nodes) {
  u32 node = global_x();
  if (node >= nodes || !frontier[node]) return;
  for (u32 j = starts[node], end = starts[node + 1]; j < end; j++) {
    u32 next = edges[j];
    if (!visited[next]) levels[next] = level + 1;
  }
}
