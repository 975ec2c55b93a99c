// The twins of speech.rs.

typedef float2 f32x2;
typedef float4 Latent;
struct Band { u32 first, len, offset; };
struct __align__(8) Feature { u32 index; float value; };

KERNEL log_mel(In<f32x2> spectra, In<Band> bands, In<f32> weights, Out<f32> out, u32 frames, u32 bins, u32 mels) {
  u32 mel = global_x(), frame = global_y();
  if (mel >= mels || frame >= frames) return;
  Band band = bands[mel];
  const float2 *covered = spectra + frame * bins + band.first;
  const float *filter = weights + band.offset;
  float energy = 0;
  for (u32 k = 0; k < band.len; k++) {
    float2 z = covered[k];
    energy += filter[k] * (z.x * z.x + z.y * z.y);
  }
  out[frame * mels + mel] = log10f(fmaxf(energy, 1e-10f));
}

constexpr int LAGS = 256, WINDOW = 512, WARPS = LAGS / 32;

KERNEL __launch_bounds__(LAGS) yin_pitch(In<f32> audio, Out<u32> periods, u32 hop, f32 threshold) {
  __shared__ float samples[WINDOW + LAGS], scores[LAGS], totals[WARPS];
  __shared__ u32 firsts[WARPS];
  int t = threadIdx.x, lane = t % 32, warp = t / 32, lag = t + 1;
  for (int i = t; i < WINDOW + LAGS; i += LAGS) samples[i] = audio[blockIdx.x * hop + i];
  __syncthreads();
  float difference = 0;
  for (int j = 0; j < WINDOW; j++) {
    float d = samples[j] - samples[j + lag];
    difference += d * d;
  }
  float cumulative = difference;
  for (int d = 1; d < 32; d *= 2) {
    float before = __shfl_up_sync(~0u, cumulative, d);
    if (lane >= d) cumulative += before;
  }
  if (lane == 31) totals[warp] = cumulative;
  __syncthreads();
  for (int w = 0; w < WARPS - 1; w++)
    if (w < warp) cumulative += totals[w];
  float score = cumulative > 0 ? difference * lag / cumulative : 1;
  scores[t] = score;
  __syncthreads();
  bool dips = score < threshold && (t + 1 == LAGS || score <= scores[t + 1]);
  u32 period = __reduce_min_sync(~0u, dips ? (u32)lag : ~0u);
  if (lane == 0) firsts[warp] = period;
  __syncthreads();
  if (t == 0) {
    for (int w = 1; w < WARPS; w++) period = min(period, firsts[w]);
    periods[blockIdx.x] = period == ~0u ? 0 : period;
  }
}

constexpr u32 PADDING = 0, UNKNOWN = 1;

__device__ inline u64 piece_hash(In<u8> piece, u32 len, bool continues) {
  u64 hash = continues ? 0x84222325cbf29ce4ull : 0xcbf29ce484222325ull;
  for (u32 k = 0; k < len; k++) hash = (hash ^ piece[k]) * 0x100000001b3ull;
  return hash;
}

__device__ inline bool look_up(In<u64> keys, In<u32> ids, u32 mask, u64 hash, u32 &id) {
  for (u32 slot = (u32)hash & mask;; slot = (slot + 1) & mask) {
    u64 key = keys[slot];
    if (key == 0) return false;
    if (key == hash) {
      id = ids[slot];
      return true;
    }
  }
}

KERNEL wordpiece(In<u8> text, In<u32> starts, In<u64> keys, In<u32> ids, Out<u32> tokens, u32 n, u32 slots) {
  u32 i = global_x();
  if (i >= n) return;
  u32 from = starts[i], to = starts[i + 1], used = 0;
  for (u32 at = from; at < to;) {
    u32 len = to - at, id;
    while (len && !look_up(keys, ids, slots - 1, piece_hash(text + at, len, used > 0), id)) len--;
    if (!len) {
      tokens[from] = UNKNOWN;
      used = 1;
      break;
    }
    tokens[from + used++] = id;
    at += len;
  }
  for (u32 k = from + used; k < to; k++) tokens[k] = PADDING;
}

KERNEL __launch_bounds__(128) ffm_predict(In<Feature> features, In<f32> linear, In<Latent> latent, Out<f32> rates, u32 n, u32 fields) {
  u32 lane = threadIdx.x % 32;
  for (u32 sample = global_x() / 32; sample < n; sample += gridDim.x * blockDim.x / 32) {
    Feature own = {};
    if (lane < fields) own = features[sample * fields + lane];
    float sum = linear[own.index] * own.value;
    for (u32 field = 0; field < fields - 1; field++) {
      u32 index = __shfl_sync(~0u, own.index, field);
      float value = __shfl_sync(~0u, own.value, field);
      if (field < lane && lane < fields) {
        float4 a = latent[own.index * fields + field], b = latent[index * fields + lane];
        sum += (a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w) * own.value * value;
      }
    }
    float logit = warp_sum(sum);
    if (lane == 0) rates[sample] = 1 / (1 + expf(-logit));
  }
}
