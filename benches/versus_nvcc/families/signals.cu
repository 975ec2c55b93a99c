// The twins of signals.rs.

typedef float2 f32x2;
typedef int i8x4;  // Four signed bytes, as __dp4a takes them.

__device__ inline float2 operator+(float2 a, float2 b) { return make_float2(a.x + b.x, a.y + b.y); }
__device__ inline float2 operator-(float2 a, float2 b) { return make_float2(a.x - b.x, a.y - b.y); }
__device__ inline float2 times(float2 a, float2 b) { return make_float2(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x); }

KERNEL fft_radix_4(In<f32x2> input, Out<f32x2> output, u32 span, u32 n) {
  u32 j = global_x(), quarter = n / 4;
  if (j >= quarter) return;
  u32 k = j & (span - 1), first = 4 * (j - k) + k;
  float2 w;
  sincosf(-1.57079632679f * k / span, &w.y, &w.x);
  float2 w2 = times(w, w), a = input[j], b = times(input[j + quarter], w);
  float2 c = times(input[j + 2 * quarter], w2), d = times(input[j + 3 * quarter], times(w2, w));
  float2 turned = make_float2(b.y - d.y, d.x - b.x);
  output[first] = (a + c) + (b + d);
  output[first + span] = (a - c) + turned;
  output[first + 2 * span] = (a + c) - (b + d);
  output[first + 3 * span] = (a - c) - turned;
}

KERNEL __launch_bounds__(256) dct_8x8(In<u8> pixels, In<f32> basis, In<f32> steps, Out<f32> out, u32 width) {
  __shared__ float tile[8][32], rows[8][32], cosines[8][9];
  u32 tx = threadIdx.x, ty = threadIdx.y, i = global_y() * width + global_x(), u = tx % 8;
  tile[ty][tx] = pixels[i] - 128.f;
  if (tx < 8) cosines[ty][tx] = basis[ty * 8 + tx];
  __syncthreads();
  float sum = 0;
  for (int k = 0; k < 8; k++) sum += cosines[u][k] * tile[ty][tx - u + k];
  rows[ty][tx] = sum;
  __syncthreads();
  sum = 0;
  for (int k = 0; k < 8; k++) sum += cosines[ty][k] * rows[k][tx];
  out[i] = sum / steps[ty * 8 + u];
}

__device__ inline int mirror(int position, int len) {
  position = abs(position);
  return position < len ? position : 2 * (len - 1) - position;
}

KERNEL wavelet_5_3(In<i16> rows, Out<i16> bands, u32 width, u32 height) {
  u32 pair = global_x(), y = global_y();
  if (pair >= width / 2 || y >= height) return;
  int v[5];
  for (int k = 0; k < 5; k++) v[k] = rows[y * width + mirror(2 * (int)pair + k - 2, width)];
  int left = v[1] - ((v[0] + v[2]) >> 1), high = v[3] - ((v[2] + v[4]) >> 1);
  bands[y * width + pair] = v[2] + ((left + high + 2) >> 2);
  bands[y * width + width / 2 + pair] = high;
}

KERNEL __launch_bounds__(256) code_correlate(In<i8x4> signal, In<i8x4> codes, Out<i32> out, u32 len, u32 lags) {
  u32 lag = global_x() / 32, lane = threadIdx.x % 32, satellite = blockIdx.y;
  if (lag >= lags) return;
  const int *window = signal + lag, *code = codes + satellite * len;
  int sum = 0;
  for (int i = lane; i < (int)len; i += 32) sum = __dp4a(window[i], code[i], sum);
  sum = __reduce_add_sync(~0u, sum);
  if (lane == 0) out[satellite * lags + lag] = sum;
}

KERNEL pack_bits(In<u16> samples, Out<u32> stream, u32 bits, u32 n, u32 words) {
  u32 i = global_x();
  if (i >= words) return;
  u32 next = 32 * i / bits, spent = 32 * i % bits, word = (u32)samples[next++] >> spent;
  for (u32 filled = bits - spent; filled < 32 && next < n; filled += bits) word |= (u32)samples[next++] << filled;
  stream[i] = word;
}
