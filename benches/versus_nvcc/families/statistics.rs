//! Kernels from statistics and classical machine learning.

use super::*;

family!("statistics.cu":
    forest_predict FromData, knn_regress FromData, hmm_forward FromData, american_put FromData, max_drawdown FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// A split whose children are `left` and `left + 1`, or if `left` is 0, a leaf that predicts `value`.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Node {
        pub feature: u32,
        pub value: f32,
        pub left: u32,
    }

    /// Averages the predictions of a forest's trees for each row.
    #[kernel]
    pub fn forest_predict(rows: &[f32], nodes: &[Node], roots: &[u32], predictions: &mut [f32], features: usize) {
        let i = global_idx().x;
        let Some(prediction) = predictions.get_mut(i) else { return };
        let row = &rows[i * features..][..features];
        let mut sum = 0.0;
        for &root in roots {
            let mut node = nodes[root as usize];
            while node.left != 0 {
                node = nodes[node.left as usize + usize::from(row[node.feature as usize] > node.value)];
            }
            sum += node.value;
        }
        *prediction = sum / roots.len() as f32;
    }

    /// Averages the targets of each query's five nearest neighbours.
    #[kernel]
    pub fn knn_regress(queries: &[[f32; 8]], points: &[[f32; 8]], targets: &[f32], predictions: &mut [f32]) {
        let i = global_idx().x;
        let Some(&query) = queries.get(i) else { return };
        let mut nearest = [(f32::INFINITY, 0); 5];
        for (j, point) in points.iter().enumerate() {
            let distance: f32 = query.iter().zip(point).map(|(a, b)| (a - b) * (a - b)).sum();
            if distance < nearest[4].0 {
                nearest[4] = (distance, j);
                for k in (1..5).rev() {
                    if nearest[k].0 < nearest[k - 1].0 {
                        nearest.swap(k, k - 1);
                    }
                }
            }
        }
        predictions[i] = nearest.iter().map(|&(_, j)| targets[j]).sum::<f32>() / 5.0;
    }

    /// Gives each sequence's log-likelihood under a hidden Markov model, with a warp's lane for each of 32 states.
    #[kernel(block = 128)]
    pub fn hmm_forward(symbols: &[u8], moves: &[[f32; 32]], emissions: &[[f32; 32]], scores: &mut [f32], steps: usize) {
        let (sequence, state) = (global_idx().x / 32, thread_idx().x % 32);
        if sequence >= scores.len() {
            return;
        }
        let incoming: [f32; 32] = std::array::from_fn(|from| moves[from][state]);
        let (mut belief, mut score) = (1.0f32 / 32.0, 0.0);
        for &symbol in &symbols[sequence * steps..(sequence + 1) * steps] {
            let mut prior = 0.0;
            for from in 0..32 {
                prior += warp::shuffle(belief, from) * incoming[from];
            }
            let joint = prior * emissions[usize::from(symbol)][state];
            let total = warp::sum(joint);
            belief = joint / total;
            score += total.ln();
        }
        if state == 0 {
            scores[sequence] = score;
        }
    }

    /// Prices an American put `[spot, strike, years, volatility]` in each block, on a binomial tree of 255 steps.
    #[kernel(block = 256)]
    pub fn american_put(options: &[[f32; 4]], prices: &mut [f32], rate: f32) {
        let (values, t) = (shared::<[[f32; 256]; 2]>(), thread_idx().x);
        let [spot, strike, years, volatility] = options[block_idx().x];
        let dt = years / 255.0;
        let jump = volatility * dt.sqrt();
        let (up, down, discount) = (jump.exp(), (-jump).exp(), (-rate * dt).exp());
        let rise = (1.0 - discount * down) / (up - down);
        let fall = discount - rise;
        let mut stock = spot * (jump * (2.0 * t as f32 - 255.0)).exp();
        values[1][t] = (strike - stock).max(0.0);
        for step in (0..255).rev() {
            sync_threads();
            if t <= step {
                stock *= up;
                let later = &values[(step + 1) % 2];
                let held = rise * later[t + 1] + fall * later[t];
                values[step % 2][t] = held.max(strike - stock);
            }
        }
        if t == 0 {
            prices[block_idx().x] = values[0][0];
        }
    }

    /// Finds the largest fall from a peak in each rolling window of log prices.
    #[kernel]
    pub fn max_drawdown(prices: &[f32], drawdowns: &mut [f32], window: usize) {
        let i = global_idx().x;
        if let Some(days) = prices.get(i..i + window) {
            let (_, worst) = days.iter().fold((f32::NEG_INFINITY, 0.0f32), |(peak, worst), &price| {
                let peak = peak.max(price);
                (peak, worst.max(peak - price))
            });
            drawdowns[i] = worst;
        }
    }
}

fn forest_predict(contest: &mut Contest) -> Result<Outcome> {
    let (n, trees, features, each) = contest.size((200_000, 50, 28, 1023), (201, 5, 7, 31));
    let nodes = contest.generate(trees * each, |i, rng| {
        let k = i % each;
        let leaf = k >= each / 2 || (k > 6 && rng.u8(..10) == 0);
        let left = if leaf { 0 } else { (i + k + 1) as u32 };
        kernels::Node { feature: rng.u32(..features as u32), value: f32::random(rng) / 2.0, left }
    })?;
    let roots = contest.generate(trees, |tree, _| (tree * each) as u32)?;
    let (rows, predictions) = (contest.random::<f32>(n * features)?, contest.random(n)?);
    let params = params![rows, nodes, roots, predictions, features, trees, n];
    let work = Work { bytes: 4 * n * (features + 1) + 12 * trees * each, flops: n * trees };
    let plan = Plan { size: extent([n, trees]), threads: Threads::line(n), params, work };
    let reference = |predictions: &mut [f32]| {
        let nodes = nodes.host();
        for (prediction, row) in predictions.iter_mut().zip(rows.host().chunks(features)) {
            let child = |node: &kernels::Node| {
                (node.left != 0)
                    .then(|| nodes[node.left as usize + usize::from(row[node.feature as usize] > node.value)])
            };
            let leaves = (0..trees).filter_map(|tree| std::iter::successors(Some(nodes[tree * each]), child).last());
            *prediction = leaves.map(|leaf| leaf.value).sum::<f32>() / trees as f32;
        }
    };
    contest.run(
        plan,
        predictions,
        |out, to| to.launch(kernels::forest_predict(&rows.ours, &nodes.ours, &roots.ours, out, features)),
        reference,
    )
}

fn knn_regress(contest: &mut Contest) -> Result<Outcome> {
    let (n, known) = contest.size((100_000, 4096), (101, 50));
    let (queries, points) = (contest.random::<[f32; 8]>(n)?, contest.random::<[f32; 8]>(known)?);
    let (targets, predictions) = (contest.random::<f32>(known)?, contest.random(n)?);
    let params = params![queries, points, targets, predictions, known, n];
    let work = Work { bytes: 36 * (n + known), flops: 24 * n * known };
    let plan = Plan { size: extent([n, known]), threads: Threads::line(n), params, work };
    let reference = |predictions: &mut [f32]| {
        for (prediction, query) in predictions.iter_mut().zip(queries.host()) {
            let distance = |point: [f32; 8]| (0..8).map(|k| (query[k] - point[k]).powi(2)).sum::<f32>();
            let mut all: Vec<_> = points.host().into_iter().map(distance).zip(targets.host()).collect();
            all.sort_by(|a, b| a.0.total_cmp(&b.0));
            *prediction = all[..5].iter().map(|(_, target)| target / 5.0).sum();
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        predictions,
        |out, to| to.launch(kernels::knn_regress(&queries.ours, &points.ours, &targets.ours, out)),
        reference,
    )
}

fn hmm_forward(contest: &mut Contest) -> Result<Outcome> {
    let (n, steps): (usize, usize) = contest.size((8192, 200), (7, 11));
    let symbols = contest.generate(n * steps, |_, rng| rng.u8(..16))?;
    let moves: Data<[f32; 32]> = contest.generate(32, |_, rng| std::array::from_fn(|_| rng.f32() / 16.0))?;
    let emissions: Data<[f32; 32]> = contest.generate(16, |_, rng| std::array::from_fn(|_| rng.f32() / 8.0))?;
    let (scores, threads) = (contest.random(n)?, Threads::fixed([n.div_ceil(4), 1], [128, 1]));
    let work = Work { bytes: n * (steps + 4), flops: 32 * 67 * n * steps };
    let plan =
        Plan { size: extent([n, steps]), threads, params: params![symbols, moves, emissions, scores, steps, n], work };
    let reference = |scores: &mut [f32]| {
        let (moves, emissions) = (moves.host(), emissions.host());
        for (score, sequence) in scores.iter_mut().zip(symbols.host().chunks(steps)) {
            let last = sequence.iter().fold([1.0f32 / 32.0; 32], |alpha, &symbol| {
                let prior = |to: usize| (0..32).map(|from| alpha[from] * moves[from][to]).sum::<f32>();
                std::array::from_fn(|to| prior(to) * emissions[usize::from(symbol)][to])
            });
            *score = last.iter().sum::<f32>().ln();
        }
    };
    contest.run(
        plan,
        scores,
        |out, to| to.launch(kernels::hmm_forward(&symbols.ours, &moves.ours, &emissions.ours, out, steps)),
        reference,
    )
}

fn american_put(contest: &mut Contest) -> Result<Outcome> {
    let (n, rate) = (contest.size(8192, 3), 0.04f32);
    let options = contest
        .generate(n, |_, r| [80.0 + 30.0 * r.f32(), 90.0 + 30.0 * r.f32(), 0.5 + r.f32(), 0.2 + 0.3 * r.f32()])?;
    let (prices, work) = (contest.random(n)?, Work { bytes: 20 * n, flops: 6 * 255 * 128 * n });
    let threads = Threads::fixed([n, 1], [256, 1]);
    let plan = Plan { size: extent([n, 255]), threads, params: params![options, prices, rate], work };
    let reference = |prices: &mut [f32]| {
        for (price, option) in prices.iter_mut().zip(options.host()) {
            let [spot, strike, years, volatility] = option.map(f64::from);
            let (up, growth) = ((volatility * (years / 255.0).sqrt()).exp(), (f64::from(rate) * years / 255.0).exp());
            let (p, mut values) = ((growth - 1.0 / up) / (up - 1.0 / up), [0.0; 257]);
            for (step, k) in (0..256).rev().flat_map(|step| (0..=step).map(move |k| (step, k))) {
                let held = (p * values[k + 1] + (1.0 - p) * values[k]) / growth;
                values[k] = held.max(strike - spot * up.powi(2 * k as i32 - step as i32));
            }
            *price = values[0] as f32;
        }
    };
    // The rounding of the factors compounds over the steps.
    contest.agreement = Agreement::OnAverage;
    contest.run(plan, prices, |prices, to| to.launch(kernels::american_put(&options.ours, prices, rate)), reference)
}

fn max_drawdown(contest: &mut Contest) -> Result<Outcome> {
    let (n, window) = contest.size((400_000, 60), (301, 13));
    let prices = contest.generate(n + window - 1, |i, rng| (i as f32 * 0.03).sin() + 0.2 * rng.f32())?;
    let (drawdowns, work) = (contest.random(n)?, Work { bytes: 8 * n, flops: 3 * n * window });
    let params = params![prices, drawdowns, window, n];
    let plan = Plan { size: extent([n, window]), threads: Threads::line(n), params, work };
    let reference = |drawdowns: &mut [f32]| {
        for (worst, days) in drawdowns.iter_mut().zip(prices.host().windows(window)) {
            *worst = (0..window).flat_map(|a| (a..window).map(move |b| days[a] - days[b])).fold(0.0, f32::max);
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(plan, drawdowns, |out, to| to.launch(kernels::max_drawdown(&prices.ours, out, window)), reference)
}
