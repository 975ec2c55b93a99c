//! Prices of options, which lean on the math functions.

use kernel_runtime::random::Philox;

use super::*;

family!("finance.cu": black_scholes FromLaunch, monte_carlo FromLaunch);

pub mod kernels {
    use std::f32::consts::FRAC_1_SQRT_2;

    use kernel_runtime::{prelude::*, random::Philox};

    #[device]
    fn normal_cdf(x: f32) -> f32 {
        0.5 * Float::erfc(-FRAC_1_SQRT_2 * x)
    }

    #[kernel]
    pub fn black_scholes(
        spots: &[f32],
        strikes: &[f32],
        terms: &[f32],
        prices: &mut [f32],
        rate: f32,
        volatility: f32,
    ) {
        let (i, n) = (global_idx().x, spots.len());
        if i >= n {
            return;
        }
        let (spot, strike, years) = (spots[i], strikes[i], terms[i]);
        let spread = volatility * years.sqrt();
        let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * years) / spread;
        let discounted = strike * (-rate * years).exp();
        let call = spot * normal_cdf(d) - discounted * normal_cdf(d - spread);
        prices[i] = call;
        prices[n + i] = call - spot + discounted;
    }

    #[kernel(block = 256)]
    pub fn monte_carlo(total: &[Atomic<f32>], seed: u64, paths: usize, drift: f32, spread: f32) {
        let mut random = Philox::new(seed, global_idx().x as u64);
        let mut sum = 0.0;
        for _ in 0..paths / 4 {
            let (a, b) = (random.normal_pair::<f32>(), random.normal_pair::<f32>());
            for z in [a.0, a.1, b.0, b.1] {
                sum += ((drift + spread * z).exp() - 1.0).max(0.0);
            }
        }
        sum = block::sum(sum);
        if thread_idx().x == 0 {
            total[0].fetch_add(sum, Relaxed);
        }
    }
}

/// Prices options by the Black–Scholes formula. The calls' prices come first, then the puts'.
fn black_scholes(contest: &mut Contest) -> Result<Outcome> {
    let (n, rate, volatility) = (contest.size(1 << 25, 301), 0.02f32, 0.3f32);
    let (spots, strikes) = (contest.random_in(5.0..50.0, n)?, contest.random_in(5.0..50.0, n)?);
    let (terms, prices) = (contest.random_in(0.25..10.0, n)?, contest.random(2 * n)?);
    let params = params![spots, strikes, terms, prices, n, rate, volatility];
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work: Work { bytes: 20 * n, flops: 22 * n } };
    let reference = |prices: &mut [f32]| {
        let (spots, strikes, terms) = (spots.host(), strikes.host(), terms.host());
        let below = |x: f32| 0.5 + 0.5 * libm::erff(x / 2f32.sqrt());
        for i in 0..n {
            let (spot, strike, spread) =
                (spots[i], strikes[i] * (-rate * terms[i]).exp(), volatility * terms[i].sqrt());
            let d = (spot / strike).ln() / spread + spread / 2.0;
            prices[i] = spot * below(d) - strike * below(d - spread);
            prices[n + i] = strike * below(spread - d) - spot * below(-d);
        }
    };
    contest.run(
        plan,
        prices,
        |prices, to| {
            to.launch(kernels::black_scholes(&spots.ours, &strikes.ours, &terms.ours, prices, rate, volatility))
        },
        reference,
    )
}

/// Sums the simulated payoffs of a call whose strike is the spot, 1.
fn monte_carlo(contest: &mut Contest) -> Result<Outcome> {
    let (blocks, paths) = contest.size((4224, 1024), (2, 8));
    let (seed, drift, spread) = (contest.rng.u64(..), -0.025f32, 0.3f32);
    let (total, all) = (contest.random(1)?, blocks * 256 * paths);
    let (threads, work) = (Threads::fixed([blocks, 1], [256, 1]), Work { bytes: 4, flops: 11 * all });
    let plan = Plan {
        size: format!("{} paths", extent([blocks * 256, paths])),
        threads,
        params: params![total, seed, paths, drift, spread],
        work,
    };
    let reference = |total: &mut [f32]| {
        for thread in 0..blocks as u64 * 256 {
            let mut random = Philox::new(seed, thread);
            let draws = (0..paths / 2).flat_map(|_| <[f32; 2]>::from(random.normal_pair::<f32>()));
            total[0] += draws.map(|z| (drift + spread * z).exp_m1().max(0.0)).sum::<f32>();
        }
    };
    contest.run(plan, total, |total, to| to.launch(kernels::monte_carlo(total, seed, paths, drift, spread)), reference)
}
