// The twins of statistics.rs.

typedef float4 f32x4;
typedef float f32x32[32];
struct __align__(16) f32x8 { float v[8]; };
struct Node { u32 feature; float value; u32 left; };

KERNEL forest_predict(In<f32> rows, In<Node> nodes, In<u32> roots, Out<f32> predictions, u32 features, u32 trees, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  const float *row = rows + i * features;
  float sum = 0;
  for (u32 tree = 0; tree < trees; tree++) {
    Node node = nodes[roots[tree]];
    while (node.left) node = nodes[node.left + (row[node.feature] > node.value)];
    sum += node.value;
  }
  predictions[i] = sum / trees;
}

KERNEL knn_regress(In<f32x8> queries, In<f32x8> points, In<f32> targets, Out<f32> predictions, u32 known, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  f32x8 query = queries[i];
  float nearest[5] = {INFINITY, INFINITY, INFINITY, INFINITY, INFINITY};
  u32 which[5] = {};
  for (u32 j = 0; j < known; j++) {
    f32x8 point = points[j];
    float distance = 0;
    for (int k = 0; k < 8; k++) distance += (query.v[k] - point.v[k]) * (query.v[k] - point.v[k]);
    if (distance < nearest[4]) {
      nearest[4] = distance, which[4] = j;
#pragma unroll
      for (int k = 4; k > 0; k--)
        if (nearest[k] < nearest[k - 1]) {
          float d = nearest[k];
          u32 w = which[k];
          nearest[k] = nearest[k - 1], which[k] = which[k - 1];
          nearest[k - 1] = d, which[k - 1] = w;
        }
    }
  }
  float sum = 0;
  for (int k = 0; k < 5; k++) sum += targets[which[k]];
  predictions[i] = sum / 5;
}

KERNEL __launch_bounds__(128) hmm_forward(In<u8> symbols, In<f32x32> moves, In<f32x32> emissions, Out<f32> scores, u32 steps, u32 n) {
  u32 sequence = global_x() / 32, state = threadIdx.x % 32;
  if (sequence >= n) return;
  float incoming[32], belief = 1.f / 32, score = 0;
#pragma unroll
  for (int from = 0; from < 32; from++) incoming[from] = moves[from][state];
  for (u32 step = 0; step < steps; step++) {
    u32 symbol = symbols[sequence * steps + step];
    float prior = 0;
#pragma unroll
    for (int from = 0; from < 32; from++) prior += __shfl_sync(~0u, belief, from) * incoming[from];
    float joint = prior * emissions[symbol][state], total = warp_sum(joint);
    belief = joint / total;
    score += logf(total);
  }
  if (state == 0) scores[sequence] = score;
}

KERNEL __launch_bounds__(256) american_put(In<f32x4> options, Out<f32> prices, f32 rate) {
  __shared__ float values[2][256];
  int t = threadIdx.x;
  float4 option = options[blockIdx.x];
  float strike = option.y, dt = option.z / 255, jump = option.w * sqrtf(dt);
  float up = expf(jump), down = expf(-jump), discount = expf(-rate * dt);
  float rise = (1 - discount * down) / (up - down), fall = discount - rise;
  float stock = option.x * expf(jump * (2.f * t - 255));
  values[1][t] = fmaxf(strike - stock, 0.f);
  for (int step = 254; step >= 0; step--) {
    __syncthreads();
    if (t <= step) {
      stock *= up;
      const float *later = values[(step + 1) & 1];
      values[step & 1][t] = fmaxf(rise * later[t + 1] + fall * later[t], strike - stock);
    }
  }
  if (t == 0) prices[blockIdx.x] = values[0][0];
}

KERNEL max_drawdown(In<f32> prices, Out<f32> drawdowns, u32 window, u32 n) {
  u32 i = global_x();
  if (i >= n) return;
  const float *days = prices + i;
  float peak = -INFINITY, worst = 0;
  for (u32 k = 0; k < window; k++) {
    peak = fmaxf(peak, days[k]);
    worst = fmaxf(worst, peak - days[k]);
  }
  drawdowns[i] = worst;
}
