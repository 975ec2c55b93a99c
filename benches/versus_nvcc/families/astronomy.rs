//! Kernels from radio and optical astronomy.

use std::f32::consts::TAU;

use super::*;

family!("astronomy.cu": dedisperse FromData, uv_gridding FromData, pair_counts FromData, radial_velocity FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// Sums a filterbank's channels along the sweep of each trial dispersion measure.
    #[kernel]
    pub fn dedisperse(bank: &[u8], delays: &[f32], trials: &[f32], series: &mut [f32], pitch: usize, samples: usize) {
        let (t, trial) = (global_idx().x, global_idx().y);
        if t >= samples || trial >= trials.len() {
            return;
        }
        let dm = trials[trial];
        let power: u32 = delays
            .iter()
            .enumerate()
            .map(|(channel, delay)| u32::from(bank[channel * pitch + t + (dm * delay) as usize]))
            .sum();
        series[trial * samples + t] = power as f32 / delays.len() as f32;
    }

    /// Spreads each visibility `[u, v, re, im]` over 7 × 7 cells, with a separable taper that is oversampled 8 times.
    #[kernel]
    pub fn uv_gridding(visibilities: &[[f32; 4]], taper: &[[f32; 7]], grid: &[Atomic<f32>], side: usize) {
        let Some(&[u, v, re, im]) = visibilities.get(global_idx().x) else { return };
        let (left, top) = (u as usize - 3, v as usize - 3);
        let (across, down) = (&taper[(u.fract() * 8.0) as usize], &taper[(v.fract() * 8.0) as usize]);
        for (j, wy) in down.iter().enumerate() {
            for (i, wx) in across.iter().enumerate() {
                let (cell, weight) = (2 * ((top + j) * side + left + i), wx * wy);
                grid[cell].fetch_add(re * weight, Relaxed);
                grid[cell + 1].fetch_add(im * weight, Relaxed);
            }
        }
    }

    /// Counts the pairs of a galaxy and a random point in 32 bins of angle, whose 31 edges are descending cosines.
    #[kernel(block = 256)]
    pub fn pair_counts(galaxies: &[[f32; 3]], randoms: &[[f32; 3]], cosines: &[f32], counts: &[Atomic<u32>]) {
        let (tile, edges) = (shared::<[[f32; 3]; 256]>(), shared::<[f32; 31]>());
        let (bins, t) = (shared::<[[Atomic<u32>; 32]; 8]>(), thread_idx().x);
        tile[t] = randoms[block_idx().y * 256 + t];
        bins[t / 32][t % 32].store(0, Relaxed);
        if t < 31 {
            edges[t] = cosines[t];
        }
        sync_threads();
        let [x, y, z] = galaxies[global_idx().x];
        for other in tile.iter() {
            let dot = x * other[0] + y * other[1] + z * other[2];
            bins[t / 32][edges.partition_point(|&edge| edge > dot)].fetch_add(1, Relaxed);
        }
        sync_threads(); // It orders only atomics, so its loss would be no data race.
        if t < 32 {
            counts[t].fetch_add(bins.iter().map(|copy| copy[t].load(Relaxed)).sum(), Relaxed);
        }
    }

    /// Solves Kepler's equation by Newton's method.
    #[device]
    pub fn eccentric_anomaly(mean: f32, e: f32) -> f32 {
        let mut anomaly = mean + e * mean.sin();
        for _ in 0..12 {
            let (sin, cos) = anomaly.sin_cos();
            let step = (anomaly - e * sin - mean) / (1.0 - e * cos);
            anomaly -= step;
            if step.abs() < 1e-5 {
                break;
            }
        }
        anomaly
    }

    /// Gives a star's velocity at each epoch, for each trial orbit `[period, eccentricity, periastron, amplitude]`.
    #[kernel]
    pub fn radial_velocity(orbits: &[[f32; 4]], epochs: &[f32], velocities: &mut [f32]) {
        let i = global_idx().x;
        if i < velocities.len() {
            let [period, e, omega, amplitude] = orbits[i / epochs.len()];
            let mean = std::f32::consts::TAU * (epochs[i % epochs.len()] / period).fract();
            let (sin, cos) = eccentric_anomaly(mean, e).sin_cos();
            let true_anomaly = ((1.0 - e * e).sqrt() * sin).atan2(cos - e);
            velocities[i] = amplitude * ((true_anomaly + omega).cos() + e * omega.cos());
        }
    }
}

fn dedisperse(contest: &mut Contest) -> Result<Outcome> {
    let size @ [channels, dms, samples] = contest.size([512, 128, 16384], [13, 5, 70]);
    let (pitch, n) = (samples + 16 * dms, dms * samples);
    let delays =
        contest.generate(channels, |c, _| 16.0 * ((1.5 - 0.4 * c as f32 / channels as f32).powi(-2) - 0.44))?;
    let trials = contest.generate(dms, |trial, _| 2.5 * trial as f32)?;
    let (bank, series) = (contest.random::<u8>(channels * pitch)?, contest.random(n)?);
    let params = params![bank, delays, trials, series, pitch, samples, channels, dms];
    let work = Work { bytes: channels * pitch + 4 * n, flops: n * channels };
    let plan = Plan { size: extent(size), threads: Threads::plane(samples, dms), params, work };
    let reference = |series: &mut [f32]| {
        let (bank, delays, trials) = (bank.host(), delays.host(), trials.host());
        for i in 0..n {
            let at = |c: usize| bank[c * pitch + i % samples + (trials[i / samples] * delays[c]) as usize];
            series[i] = (0..channels).map(|c| f32::from(at(c))).sum::<f32>() / channels as f32;
        }
    };
    contest.run(
        plan,
        series,
        |out, to| to.launch(kernels::dedisperse(&bank.ours, &delays.ours, &trials.ours, out, pitch, samples)),
        reference,
    )
}

fn uv_gridding(contest: &mut Contest) -> Result<Outcome> {
    let (n, side): (usize, usize) = contest.size((1 << 19, 1024), (300, 32));
    // Each baseline draws an arc of 256 samples as the Earth turns.
    let visibilities = contest.generate(n, |i, rng| {
        let (baseline, middle) = ((i / 256) as f32, side as f32 / 2.0);
        let (radius, angle) = ((middle - 5.0) * (baseline * 0.618 + 0.3).fract().sqrt(), baseline + i as f32 * 0.004);
        [middle + radius * angle.cos(), middle + radius * angle.sin(), f32::random(rng), f32::random(rng)]
    })?;
    let gauss = |offset: usize, tap: usize| (-0.4 * (tap as f32 - 3.0 - offset as f32 / 8.0).powi(2)).exp();
    let taper: Data<[f32; 7]> = contest.generate(8, |offset, _| std::array::from_fn(|tap| gauss(offset, tap)))?;
    let grid = contest.random(2 * side * side)?;
    let work = Work { bytes: 16 * n + 8 * side * side, flops: 245 * n };
    let plan =
        Plan { size: count(n), threads: Threads::line(n), params: params![visibilities, taper, grid, side, n], work };
    let reference = |grid: &mut [f32]| {
        for [u, v, re, im] in visibilities.host() {
            for (i, j) in (0..49).map(|k| (k % 7, k / 7)) {
                let weight = gauss((u * 8.0) as usize % 8, i) * gauss((v * 8.0) as usize % 8, j);
                let cell = (v as usize + j - 3) * side + u as usize + i - 3;
                grid[2 * cell] += re * weight;
                grid[2 * cell + 1] += im * weight;
            }
        }
    };
    contest.run(
        plan,
        grid,
        |out, to| to.launch(kernels::uv_gridding(&visibilities.ours, &taper.ours, out, side)),
        reference,
    )
}

fn pair_counts(contest: &mut Contest) -> Result<Outcome> {
    let n = contest.size(16384, 512);
    let direction = |_, rng: &mut fastrand::Rng| {
        let (z, angle) = (rng.f32(), TAU * rng.f32());
        let radius = (1.0 - z * z).sqrt();
        [radius * angle.cos(), radius * angle.sin(), z]
    };
    let (galaxies, randoms) = (contest.generate(n, direction)?, contest.generate(n, direction)?);
    let cosines = contest.generate(31, |k, _| (0.04 * 1.15f32.powi(k as i32)).cos())?;
    let counts = contest.upload(&[0u32; 32])?;
    let (threads, work) = (Threads::fixed([n / 256, n / 256], [256, 1]), Work { bytes: 24 * n, flops: 5 * n * n });
    let plan = Plan { size: extent([n, n]), threads, params: params![galaxies, randoms, cosines, counts], work };
    let reference = |counts: &mut [u32]| {
        let (randoms, cosines) = (randoms.host(), cosines.host());
        for a in galaxies.host() {
            for dot in randoms.iter().map(|b| a[0] * b[0] + a[1] * b[1] + a[2] * b[2]) {
                counts[cosines.iter().filter(|&&edge| edge > dot).count()] += 1;
            }
        }
    };
    contest.agreement = Agreement::OnAverage;
    contest.run(
        plan,
        counts,
        |counts, to| to.launch(kernels::pair_counts(&galaxies.ours, &randoms.ours, &cosines.ours, counts)),
        reference,
    )
}

fn radial_velocity(contest: &mut Contest) -> Result<Outcome> {
    let (trials, times) = contest.size((4096, 150), (23, 17));
    let n = trials * times;
    let orbits =
        contest.generate(trials, |_, r| [3.0 + 300.0 * r.f32(), 0.7 * r.f32(), TAU * r.f32(), 1.0 + r.f32()])?;
    let (epochs, velocities) = (contest.random_in(0.0..1000.0, times)?, contest.random(n)?);
    let (params, work) =
        (params![orbits, epochs, velocities, times, n], Work { bytes: 4 * n + 16 * trials, flops: 45 * n });
    let plan = Plan { size: extent([trials, times]), threads: Threads::line(n), params, work };
    let reference = |velocities: &mut [f32]| {
        let (orbits, epochs) = (orbits.host(), epochs.host());
        for i in 0..n {
            let [period, e, omega, amplitude] = orbits[i / times];
            let anomaly = kernels::eccentric_anomaly(TAU * (epochs[i % times] / period).fract(), e);
            let angle = 2.0 * (((1.0 + e) / (1.0 - e)).sqrt() * (anomaly / 2.0).tan()).atan();
            velocities[i] = amplitude * ((angle + omega).cos() + e * omega.cos());
        }
    };
    contest.run(
        plan,
        velocities,
        |out, to| to.launch(kernels::radial_velocity(&orbits.ours, &epochs.ours, out)),
        reference,
    )
}
