// The twins of video.rs.

typedef uchar2 u8x2;
typedef uchar4 u8x4;

KERNEL rgb_to_ycbcr(In<u8> rgb, Out<u8> ycbcr, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  uchar3 p = ((const uchar3 *)rgb)[i];
  int r = p.x, g = p.y, b = p.z;
  ((uchar3 *)ycbcr)[i] = make_uchar3(((66 * r + 129 * g + 25 * b + 128) >> 8) + 16,
                                     ((-38 * r - 74 * g + 112 * b + 128) >> 8) + 128,
                                     ((112 * r - 94 * g - 18 * b + 128) >> 8) + 128);
}

__device__ inline u8 to_byte(int x) { return min(max(x >> 8, 0), 255); }

__device__ inline uchar4 to_rgba(int y, uchar2 uv) {
  int c = 298 * (y - 16) + 128, d = uv.x - 128, e = uv.y - 128;
  return make_uchar4(to_byte(c + 409 * e), to_byte(c - 100 * d - 208 * e), to_byte(c + 516 * d), 255);
}

KERNEL nv12_to_rgba(In<u8> luma, In<u8x2> chroma, Out<u8x4> rgba, u32 width, u32 height) {
  u32 x = global_x(), y = global_y();
  if (x >= width / 2 || y >= height / 2) return;
  uchar2 uv = chroma[y * (width / 2) + x];
  for (int dy = 0; dy < 2; dy++) {
    u32 i = (2 * y + dy) * width + 2 * x;
    uchar2 pair = *(const uchar2 *)(luma + i);
    uchar4 *out = rgba + i;
    out[0] = to_rgba(pair.x, uv);
    out[1] = to_rgba(pair.y, uv);
  }
}

KERNEL __launch_bounds__(256) block_match(In<u8> current, In<u8> previous, Out<u32> best, u32 width, u32 height) {
  __shared__ u8 target[16][16], area[32][32];
  __shared__ u32 partial[8];
  int tx = threadIdx.x, ty = threadIdx.y, t = ty * 16 + tx, x = global_x(), y = global_y(), w = width, h = height;
  target[ty][tx] = current[y * w + x];
  for (int dy = 0; dy < 32; dy += 16)
    for (int dx = 0; dx < 32; dx += 16)
      area[ty + dy][tx + dx] = previous[min(max(y + dy - 8, 0), h - 1) * w + min(max(x + dx - 8, 0), w - 1)];
  __syncthreads();
  u32 sad = 0;
  for (int r = 0; r < 16; r++)
    for (int c = 0; c < 16; c++) sad = __usad(target[r][c], area[ty + r][tx + c], sad);
  u32 least = __reduce_min_sync(~0u, sad << 8 | t);
  if (t % 32 == 0) partial[t / 32] = least;
  __syncthreads();
  if (t) return;
  for (int k = 1; k < 8; k++) least = min(least, partial[k]);
  best[blockIdx.y * gridDim.x + blockIdx.x] = least;
}
