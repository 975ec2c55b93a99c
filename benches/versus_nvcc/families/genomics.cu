// The twins of genomics.rs.

typedef int i32x20[20];
constexpr u32 LENGTH = 128;

KERNEL pathfinder(In<i32> wall, In<i32> costs, Out<i32> next, u32 row, u32 columns) {
  u32 x = global_x();
  if (x >= columns) return;
  int left = costs[x ? x - 1 : 0], right = costs[min(x + 1, columns - 1)];
  next[x] = wall[row * columns + x] + min(min(left, costs[x]), right);
}

KERNEL __launch_bounds__(LENGTH) needleman(In<u8> queries, In<u8> targets, In<i32x20> substitution, Out<i32> scores, i32 gap) {
  __shared__ u8 target[LENGTH];
  __shared__ int diagonals[3][LENGTH + 1];
  u32 pair = blockIdx.x, t = threadIdx.x, i = t + 1;
  target[t] = targets[pair * LENGTH + t];
  const int *profile = substitution[queries[pair * LENGTH + t]];
  if (t == 0) {
    diagonals[0][0] = 0;
    diagonals[1][0] = diagonals[1][1] = -gap;
  }
  __syncthreads();
  for (u32 d = 2; d <= 2 * LENGTH; d++) {
    u32 now = d % 3, last = (d - 1) % 3, before = (d - 2) % 3;
    if (d == i) {
      diagonals[now][0] = diagonals[now][i] = -gap * (int)d;
    } else if (d > i && d - i <= LENGTH) {
      int matched = diagonals[before][i - 1] + profile[target[d - i - 1]];
      int gapped = max(diagonals[last][i - 1], diagonals[last][i]) - gap;
      diagonals[now][i] = max(matched, gapped);
    }
    __syncthreads();
  }
  if (i == LENGTH) scores[pair] = diagonals[2 * LENGTH % 3][LENGTH];
}

__device__ inline int encode(u8 base) { return base == 'A' ? 0 : base == 'C' ? 1 : base == 'G' ? 2 : base == 'T' ? 3 : -1; }

KERNEL kmer_count(In<u8> reads, Out<u32> counts, u32 length, u32 k, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  const u8 *read = reads + i * length;
  u32 mask = (1u << 2 * k) - 1, forward = 0, reverse = 0, known = 0;
  for (u32 j = 0; j < length; j++) {
    int code = encode(read[j]);
    if (code < 0) {
      known = 0;
      continue;
    }
    forward = (forward << 2 | code) & mask;
    reverse = reverse >> 2 | (u32)(3 - code) << 2 * (k - 1);
    if (++known >= k) atomicAdd(&counts[min(forward, reverse)], 1u);
  }
}
