// The twins of storage.rs.

constexpr u32 PARITIES = 4;
typedef uchar4 u8x4;

KERNEL __launch_bounds__(256) reed_solomon(In<u32> data, In<u8x4> matrix, In<u8> logs, In<u8> powers, Out<u32> parity, u32 shards, u32 words) {
  __shared__ u8 logarithm[256], power[512];
  u32 t = threadIdx.x;
  logarithm[t] = logs[t];
  power[t] = powers[t];
  power[t + 256] = powers[t + 256];
  __syncthreads();
  u32 i = global_x();
  if (i >= words) return;
  u32 sums[PARITIES] = {};
  for (u32 shard = 0; shard < shards; shard++) {
    uchar4 column = matrix[shard];
    u32 coefficients[PARITIES] = {column.x, column.y, column.z, column.w}, word = data[shard * words + i];
#pragma unroll
    for (u32 shift = 0; shift < 32; shift += 8) {
      u32 byte = word >> shift & 255;
      if (!byte) continue;
      u32 exponent = logarithm[byte];
#pragma unroll
      for (u32 row = 0; row < PARITIES; row++) sums[row] ^= u32(power[exponent + coefficients[row]]) << shift;
    }
  }
#pragma unroll
  for (u32 row = 0; row < PARITIES; row++) parity[row * words + i] = sums[row];
}

__device__ inline u32 read_length(In<u8> packed, u32 &at, u32 nibble) {
  u32 length = nibble;
  if (nibble == 15) {
    u32 byte;
    do length += byte = packed[at++];
    while (byte == 255);
  }
  return length;
}

KERNEL __launch_bounds__(128) lz4_decode(In<u8> packed, In<u32> starts, Out<u8> pages, u32 page_size, u32 n) {
  u32 lane = threadIdx.x % 32;
  for (u32 i = global_x() / 32; i < n; i += gridDim.x * 4) {
    u32 at = starts[i], end = starts[i + 1], written = i * page_size;
    while (true) {
      u32 token = packed[at++];
      u32 literals = read_length(packed, at, token >> 4);
      for (u32 k = lane; k < literals; k += 32) pages[written + k] = packed[at + k];
      at += literals, written += literals;
      if (at >= end) break;
      u32 offset = packed[at] | packed[at + 1] << 8;
      at += 2;
      u32 length = read_length(packed, at, token & 15) + 4;
      __syncwarp();
      for (u32 k = lane; k < length; k += 32)
        pages[written + k] = pages[written - offset + (k < offset ? k : k % offset)];
      written += length;
    }
  }
}

// Lanes read different entries, so the table is not in constant memory.
__device__ const double TENS[16] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7,
                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};

__device__ inline double decimal(In<u8> text, u32 at, u32 end, double missing) {
  if (at == end) return missing;
  u8 first = text[at];
  if (first == '-' || first == '+') at++;
  u64 mantissa = 0;
  int digits = 0, point = -1;
  for (; at < end; at++) {
    u32 byte = text[at];
    if (byte - '0' < 10 && digits < 15) mantissa = mantissa * 10 + (byte - '0'), digits++;
    else if (byte == '.' && point < 0) point = digits;
    else return missing;
  }
  if (!digits) return missing;
  double size = mantissa / TENS[point < 0 ? 0 : digits - point];
  return first == '-' ? -size : size;
}

KERNEL parse_decimals(In<u8> text, In<u32> starts, Out<f64> numbers, f64 missing, u32 n) {
  u32 i = global_x();
  if (i < n) numbers[i] = decimal(text, starts[i], starts[i + 1] - 1, missing);
}

constexpr u32 DROP = 0xffff, EXTENDED = 0x8000;
struct __align__(16) u8x64 { u32 words[16]; };
typedef ushort2 u16x2;

__device__ inline u32 big_endian(u32 word) { return __byte_perm(word, 0, 0x0123); }

__device__ inline u32 fold_carries(u32 sum) {
  sum = (sum & 0xffff) + (sum >> 16);
  return (sum + (sum >> 16)) & 0xffff;
}

KERNEL route_packets(In<u8x64> frames, In<u16> routes, In<u16> long_routes, Out<u16x2> verdicts, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  // These are the frame's bytes 12 to 35. The IPv4 header is bytes 14 to 33.
  const u32 *words = frames[i].words;
  uint4 middle = *reinterpret_cast<const uint4 *>(words + 4);
  u32 w[6] = {words[3], middle.x, middle.y, middle.z, middle.w, words[8]};
  for (int k = 0; k < 6; k++) w[k] = big_endian(w[k]);
  u32 sum = (w[0] & 0xffff) + (w[5] >> 16), ttl = w[2] >> 8 & 255;
  for (int k = 1; k < 5; k++) sum += (w[k] >> 16) + (w[k] & 0xffff);
  if (w[0] >> 8 != 0x080045 || ttl <= 1 || fold_carries(sum) != 0xffff) {
    verdicts[i] = make_ushort2(DROP, 0);
    return;
  }
  u32 destination = w[4] << 16 | w[5] >> 16, hop = routes[destination >> 8];
  if (hop & EXTENDED) hop = long_routes[(hop & ~EXTENDED) * 256 + destination % 256];
  verdicts[i] = make_ushort2(hop, ~fold_carries((~w[3] >> 16) + 0xfeff));
}
