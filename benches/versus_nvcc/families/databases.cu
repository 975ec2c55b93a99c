// The twins of databases.rs.

constexpr u32 NONE = ~0u;
struct __align__(8) Slot { u32 key, row; };
struct u32x16 { uint4 quads[4]; };

KERNEL pagerank_ell(In<u32> sources, In<u32> degrees, In<f32> ranks, Out<f32> next, f32 damping, u32 width, u32 nodes) {
  u32 node = global_x();
  if (node >= nodes) return;
  float incoming = 0;
  for (u32 slot = 0; slot < width; slot++) {
    u32 source = sources[slot * nodes + node];
    if (source == NONE) break;
    incoming += ranks[source] / degrees[source];
  }
  next[node] = (1.f - damping) / nodes + damping * incoming;
}

__device__ inline u32 murmur(u32 h) {
  h = (h ^ h >> 16) * 0x85ebca6bu;
  h = (h ^ h >> 13) * 0xc2b2ae35u;
  return h ^ h >> 16;
}

KERNEL hash_probe(In<Slot> table, In<u32> keys, Out<u32> rows, u32 capacity, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u32 key = keys[i], mask = capacity - 1, row = NONE;
  for (u32 place = murmur(key) & mask;; place = (place + 1) & mask) {
    Slot slot = table[place];
    if (slot.key == key) {
      row = slot.row;
      break;
    }
    if (slot.key == 0) break;
  }
  rows[i] = row;
}

KERNEL column_filter(In<i32> dates, In<u8> discounts, In<u8> quantities, Out<u8> bitmap, i32 from, i32 until, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  auto keep = [=](int date, u8 discount, u8 quantity) -> u32 {
    return date >= from && date < until && discount >= 5 && discount <= 7 && quantity < 24;
  };
  u32 bits = 0;
#pragma unroll
  for (u32 part = 0; part < 2; part++) {
    int4 t = ((const int4 *)dates)[2 * i + part];
    uchar4 d = ((const uchar4 *)discounts)[2 * i + part], q = ((const uchar4 *)quantities)[2 * i + part];
    bits |= (keep(t.x, d.x, q.x) | keep(t.y, d.y, q.y) << 1 | keep(t.z, d.z, q.z) << 2 | keep(t.w, d.w, q.w) << 3) << 4 * part;
  }
  bitmap[i] = bits;
}

__device__ inline u32 rotate_left(u32 v, u32 bits) { return __funnelshift_l(v, v, bits); }

__device__ inline void quarter_round(u32 &a, u32 &b, u32 &c, u32 &d) {
  a += b; d = rotate_left(d ^ a, 16);
  c += d; b = rotate_left(b ^ c, 12);
  a += b; d = rotate_left(d ^ a, 8);
  c += d; b = rotate_left(b ^ c, 7);
}

KERNEL chacha20(In<u32> key, In<u32> nonce, In<u32x16> plain, Out<u32x16> cipher, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  u32 state[16] = {0x61707865, 0x3320646e, 0x79622d32, 0x6b206574, key[0], key[1], key[2], key[3],
                   key[4], key[5], key[6], key[7], i, nonce[0], nonce[1], nonce[2]};
  u32 x[16];
#pragma unroll
  for (int w = 0; w < 16; w++) x[w] = state[w];
  for (int r = 0; r < 10; r++) {
    quarter_round(x[0], x[4], x[8], x[12]);
    quarter_round(x[1], x[5], x[9], x[13]);
    quarter_round(x[2], x[6], x[10], x[14]);
    quarter_round(x[3], x[7], x[11], x[15]);
    quarter_round(x[0], x[5], x[10], x[15]);
    quarter_round(x[1], x[6], x[11], x[12]);
    quarter_round(x[2], x[7], x[8], x[13]);
    quarter_round(x[3], x[4], x[9], x[14]);
  }
#pragma unroll
  for (int w = 0; w < 16; w++) x[w] += state[w];
#pragma unroll
  for (int q = 0; q < 4; q++) {
    uint4 p = plain[i].quads[q];
    cipher[i].quads[q] = make_uint4(p.x ^ x[4 * q], p.y ^ x[4 * q + 1], p.z ^ x[4 * q + 2], p.w ^ x[4 * q + 3]);
  }
}
