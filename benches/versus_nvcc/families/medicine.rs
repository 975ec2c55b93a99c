//! Kernels from medical imaging, and from models of hearts, neurons and epidemics.

use std::array;

use self::kernels::{Affine, BINS, Contact, Disease, EXPOSED, INFECTIOUS, Membrane, RECOVERED, SUSCEPTIBLE};
use super::*;

family!("medicine.cu": cardiac_step FromLaunch, joint_histogram FromData, neuron_gates FromData, epidemic_day FromData);

pub mod kernels {
    use kernel_runtime::prelude::*;

    /// The time constants and thresholds of the Fenton-Karma model of a heart cell.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Membrane {
        pub tau_d: f32,
        pub tau_r: f32,
        pub tau_si: f32,
        pub tau_0: f32,
        pub tau_v_close: f32,
        pub tau_v_open_slow: f32,
        pub tau_v_open_fast: f32,
        pub tau_w_close: f32,
        pub tau_w_open: f32,
        pub u_c: f32,
        pub u_v: f32,
        pub u_si: f32,
    }

    /// Returns the rates at which a lone cell's voltage and its two gates change.
    #[device]
    pub fn reaction(cell: &Membrane, [u, v, w]: [f32; 3]) -> [f32; 3] {
        let slow_in = w * (1.0 + (10.0 * (u - cell.u_si)).tanh()) / (2.0 * cell.tau_si);
        if u >= cell.u_c {
            let fast_in = v * (1.0 - u) * (u - cell.u_c) / cell.tau_d;
            [fast_in + slow_in - 1.0 / cell.tau_r, -v / cell.tau_v_close, -w / cell.tau_w_close]
        } else {
            let tau_v = if u >= cell.u_v { cell.tau_v_open_slow } else { cell.tau_v_open_fast };
            [slow_in - u / cell.tau_0, (1.0 - v) / tau_v, (1.0 - w) / cell.tau_w_open]
        }
    }

    /// Advances a sheet of heart tissue by one Euler step. No current crosses its edges.
    #[kernel]
    pub fn cardiac_step(state: &Tensor<f32, 3>, next: &mut Tensor<f32, 3>, cell: Membrane, coupling: f32, dt: f32) {
        let Dim3 { x, y, .. } = global_idx();
        let [_, height, width] = state.shape();
        if x >= width || y >= height {
            return;
        }
        let [u, v, w] = [0, 1, 2].map(|field| state[[field, y, x]]);
        let (left, right) = (x.saturating_sub(1), (x + 1).min(width - 1));
        let (up, down) = (y.saturating_sub(1), (y + 1).min(height - 1));
        let around = state[[0, y, left]] + state[[0, y, right]] + state[[0, up, x]] + state[[0, down, x]];
        let [du, dv, dw] = reaction(&cell, [u, v, w]);
        next[[0, y, x]] = u + dt * (du + coupling * (around - 4.0 * u));
        next[[1, y, x]] = v + dt * dv;
        next[[2, y, x]] = w + dt * dw;
    }

    /// The bins on each axis of a joint histogram.
    #[device]
    pub const BINS: usize = 64;

    /// A map from one volume's voxels to another's.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Affine {
        pub rows: [[f32; 4]; 3],
    }

    /// Interpolates a volume between eight voxels, unless the point is outside it.
    #[device]
    fn trilinear(volume: &Tensor<u8, 3>, [x, y, z]: [f32; 3]) -> Option<f32> {
        let [depth, height, width] = volume.shape();
        let inside = |at: f32, len: usize| at >= 0.0 && at < (len - 1) as f32;
        if !(inside(x, width) && inside(y, height) && inside(z, depth)) {
            return None;
        }
        let (i, j, k) = (x as usize, y as usize, z as usize);
        let lerp = |a: f32, b: f32, t: f32| a + t * (b - a);
        let row = |k: usize, j: usize| lerp(f32::from(volume[[k, j, i]]), f32::from(volume[[k, j, i + 1]]), x.fract());
        let slice = |k: usize| lerp(row(k, j), row(k, j + 1), y.fract());
        Some(lerp(slice(k), slice(k + 1), z.fract()))
    }

    /// Counts the pairs of intensities of two overlaid scans, for registration by mutual information.
    #[kernel(block = [32, 8])]
    pub fn joint_histogram(fixed: &Tensor<u8, 3>, moving: &Tensor<u8, 3>, map: Affine, totals: &[Atomic<u32>]) {
        let bins = shared::<[Atomic<u32>; BINS * BINS]>();
        let t = thread_idx().y * 32 + thread_idx().x;
        for bin in (t..BINS * BINS).step_by(256) {
            bins[bin].store(0, Relaxed);
        }
        sync_threads();
        let Dim3 { x, y, .. } = global_idx();
        let [depth, height, width] = fixed.shape();
        if x < width && y < height {
            for z in 0..depth {
                let point = map.rows.map(|[a, b, c, d]| a * x as f32 + b * y as f32 + c * z as f32 + d);
                if let Some(value) = trilinear(moving, point) {
                    bins[usize::from(fixed[[z, y, x]]) / 4 * BINS + value as usize / 4].fetch_add(1, Relaxed);
                }
            }
        }
        sync_threads(); // It orders only atomics, so its loss would be no data race.
        for bin in (t..BINS * BINS).step_by(256) {
            let pairs = bins[bin].load(Relaxed);
            if pairs > 0 {
                totals[bin].fetch_add(pairs, Relaxed);
            }
        }
    }

    /// Computes `x / (exp(x / y) - 1)`, also where both terms vanish.
    #[device]
    fn trap(x: f64, y: f64) -> f64 {
        let ratio = x / y;
        if ratio.abs() < 1e-6 { y * (1.0 - ratio / 2.0) } else { x / (ratio.exp() - 1.0) }
    }

    /// Returns the opening and closing rates of the gates m, h and n at a voltage in millivolts.
    #[device]
    pub fn gate_rates(v: f64) -> [(f64, f64); 3] {
        [
            (0.1 * trap(-(v + 40.0), 10.0), 4.0 * (-(v + 65.0) / 18.0).exp()),
            (0.07 * (-(v + 65.0) / 20.0).exp(), 1.0 / ((-(v + 35.0) / 10.0).exp() + 1.0)),
            (0.01 * trap(-(v + 55.0), 10.0), 0.125 * (-(v + 65.0) / 80.0).exp()),
        ]
    }

    /// Relaxes the Hodgkin-Huxley gates of each channel at its compartment's voltage. Each gate has a row of `gates`.
    #[kernel]
    pub fn neuron_gates(compartments: &[u32], voltages: &[f64], gates: &mut [f64], q10: f64, dt: f64) {
        let i = global_idx().x;
        let Some(&compartment) = compartments.get(i) else { return };
        for (row, (alpha, beta)) in gate_rates(voltages[compartment as usize]).into_iter().enumerate() {
            let gate = &mut gates[row * compartments.len() + i];
            let rate = alpha + beta;
            *gate += (1.0 - (-dt * q10 * rate).exp()) * (alpha / rate - *gate);
        }
    }

    #[device]
    pub const SUSCEPTIBLE: u8 = 0;
    #[device]
    pub const EXPOSED: u8 = 1;
    #[device]
    pub const INFECTIOUS: u8 = 2;
    #[device]
    pub const RECOVERED: u8 = 3;

    /// Someone whom a person meets each day, and for how long.
    #[device]
    #[derive(Clone, Copy, Element)]
    #[repr(C)]
    pub struct Contact {
        pub person: u32,
        pub hours: f32,
    }

    /// The rate of infection per hour of contact, and the daily chances of leaving the later stages.
    #[device]
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Disease {
        pub transmission: f32,
        pub onset: f32,
        pub recovery: f32,
        pub waning: f32,
    }

    /// Hashes a person and a day to a number from 0 up to 1.
    #[device]
    pub fn luck(person: u32, day: u32) -> f32 {
        let mut bits = person ^ day.wrapping_mul(0x9e37_79b9);
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x85eb_ca6b);
        bits = (bits ^ (bits >> 13)).wrapping_mul(0xc2b2_ae35);
        (bits >> 8) as f32 / 16_777_216.0
    }

    /// Moves each person of a contact network through one day of a stochastic SEIRS epidemic.
    #[kernel]
    pub fn epidemic_day(starts: &[u32], contacts: &[Contact], stages: &[u8], next: &mut [u8], bug: Disease, day: u32) {
        let i = global_idx().x;
        let Some(&stage) = stages.get(i) else { return };
        let (chance, following) = match stage {
            SUSCEPTIBLE => {
                let hours: f32 = contacts[starts[i] as usize..starts[i + 1] as usize]
                    .iter()
                    .filter(|contact| stages[contact.person as usize] == INFECTIOUS)
                    .map(|contact| contact.hours)
                    .sum();
                (1.0 - (-bug.transmission * hours).exp(), EXPOSED)
            }
            EXPOSED => (bug.onset, INFECTIOUS),
            INFECTIOUS => (bug.recovery, RECOVERED),
            _ => (bug.waning, SUSCEPTIBLE),
        };
        next[i] = if luck(i as u32, day) < chance { following } else { stage };
    }
}

impl Argument for Membrane {
    fn param(&self) -> Param {
        Param::value(*self)
    }
}

impl Argument for Affine {
    fn param(&self) -> Param {
        Param::value(*self)
    }
}

impl Argument for Disease {
    fn param(&self) -> Param {
        Param::value(*self)
    }
}

/// The constants that fit the Beeler-Reuter model.
const VENTRICLE: Membrane = Membrane {
    tau_d: 0.25,
    tau_r: 33.33,
    tau_si: 29.0,
    tau_0: 12.5,
    tau_v_close: 3.33,
    tau_v_open_slow: 1250.0,
    tau_v_open_fast: 19.6,
    tau_w_close: 870.0,
    tau_w_open: 41.0,
    u_c: 0.13,
    u_v: 0.04,
    u_si: 0.85,
};

fn cardiac_step(contest: &mut Contest) -> Result<Outcome> {
    let (width, height) = contest.size((4096, 2048), (45, 19));
    let (n, shape, coupling, dt) = (width * height, [3, height, width], 1.6_f32, 0.1_f32);
    // Waves of excitation cross the sheet, with resting tissue between them.
    let state = contest.generate(3 * n, |i, rng| {
        let wave = (0.05 * (i % width) as f32 + 0.2 * (i / width) as f32).sin();
        if i < n { 0.9 * wave.max(0.0) + 0.06 * rng.f32() } else { rng.f32() }
    })?;
    let next = contest.random::<f32>(3 * n)?;
    let params = params![state, next, VENTRICLE, coupling, dt, width, height];
    let work = Work { bytes: 24 * n, flops: 30 * n };
    let plan = Plan { size: extent([width, height]), threads: Threads::plane(width, height), params, work };
    let reference = |next: &mut [f32]| {
        let state = state.host();
        for i in 0..n {
            let (x, y) = (i % width, i / width);
            let sides = [(x > 0, -1), (x + 1 < width, 1), (y > 0, -(width as isize)), (y + 1 < height, width as isize)];
            let flows = sides.iter().filter(|side| side.0).map(|side| state[i.wrapping_add_signed(side.1)] - state[i]);
            let mut rates = kernels::reaction(&VENTRICLE, array::from_fn(|field| state[field * n + i]));
            rates[0] += coupling * flows.sum::<f32>();
            (0..3).for_each(|field| next[field * n + i] = state[field * n + i] + dt * rates[field]);
        }
    };
    contest.run(
        plan,
        next,
        |next, to| {
            let (state, mut next) = (state.ours.view(shape)?, next.view_mut(shape)?);
            to.launch(kernels::cardiac_step(&state, &mut next, VENTRICLE, coupling, dt))
        },
        reference,
    )
}

fn joint_histogram(contest: &mut Contest) -> Result<Outcome> {
    let size @ [width, height, depth] = contest.size([512, 512, 96], [37, 13, 7]);
    let (n, shape) = (width * height * depth, [depth, height, width]);
    let tissue = |i: usize| {
        let [x, y, z] = [i % width, i / width % height, i / (width * height)].map(|at| at as f32);
        (100.0 + 99.0 * (0.04 * x + 0.1 * z).sin() * (0.03 * y).cos()) as u8
    };
    let fixed = contest.generate(n, |i, rng| tissue(i) + rng.u8(..48))?;
    let moving = contest.generate(n, |i, rng| 255 - tissue(i) - rng.u8(..48))?;
    let totals = contest.generate(BINS * BINS, |_, rng| rng.u32(..100))?;
    // With multiples of 1/32 the interpolation is exact, so no rounding decides a bin.
    let rows = [[31.0, -2.0, 1.0, 45.0], [2.0, 31.0, -1.0, -19.0], [0.0, 1.0, 30.0, -11.0]];
    let map = Affine { rows: rows.map(|row: [f32; 4]| row.map(|entry| entry / 32.0)) };
    let threads = Threads::fixed([width.div_ceil(32), height.div_ceil(8)], [32, 8]);
    let params = params![fixed, moving, map, totals, width, height, depth];
    let plan = Plan { size: extent(size), threads, params, work: Work { bytes: 2 * n, flops: 42 * n } };
    let reference = |totals: &mut [u32]| {
        let (fixed, moving) = (fixed.host(), moving.host());
        for i in 0..n {
            let [x, y, z] = [i % width, i / width % height, i / (width * height)].map(|at| at as f32);
            let point = map.rows.map(|[a, b, c, d]| a * x + b * y + c * z + d);
            if (0..3).all(|axis| (0.0..(size[axis] - 1) as f32).contains(&point[axis])) {
                let term = |corner: usize| {
                    let at: [usize; 3] = array::from_fn(|axis| point[axis] as usize + ((corner >> axis) & 1));
                    let weight: f32 = (0..3).map(|axis| 1.0 - (at[axis] as f32 - point[axis]).abs()).product();
                    weight * f32::from(moving[(at[2] * height + at[1]) * width + at[0]])
                };
                totals[usize::from(fixed[i]) / 4 * BINS + (0..8).map(term).sum::<f32>() as usize / 4] += 1;
            }
        }
    };
    contest.agreement = Agreement::Exactly;
    contest.run(
        plan,
        totals,
        |totals, to| {
            to.launch(kernels::joint_histogram(&fixed.ours.view(shape)?, &moving.ours.view(shape)?, map, totals))
        },
        reference,
    )
}

fn neuron_gates(contest: &mut Contest) -> Result<Outcome> {
    let (n, q10, dt) = (contest.size(200_000, 301), 3.0_f64, 0.025_f64);
    let compartments = contest.generate(n, |i, rng| 3 * i as u32 + rng.u32(..3))?;
    let voltages = contest.generate(3 * n, |_, rng| 110.0 * rng.f64() - 80.0)?;
    let gates = contest.generate(3 * n, |_, rng| rng.f64())?;
    let (params, work) = (params![compartments, voltages, gates, q10, dt, n], Work { bytes: 60 * n, flops: 0 });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |gates: &mut [f64]| {
        let (compartments, voltages) = (compartments.host(), voltages.host());
        for (i, gate) in gates.iter_mut().enumerate() {
            let (alpha, beta) = kernels::gate_rates(voltages[compartments[i % n] as usize])[i / n];
            let (steady, tau) = (alpha / (alpha + beta), 1.0 / (q10 * (alpha + beta)));
            *gate = steady + (*gate - steady) * (-dt / tau).exp();
        }
    };
    contest.run(
        plan,
        gates,
        |gates, to| to.launch(kernels::neuron_gates(&compartments.ours, &voltages.ours, gates, q10, dt)),
        reference,
    )
}

fn epidemic_day(contest: &mut Contest) -> Result<Outcome> {
    let (n, day) = (contest.size(1 << 21, 1001), 17_u32);
    let bug = Disease { transmission: 0.2, onset: 0.3, recovery: 0.15, waning: 0.05 };
    let mut starts = vec![0];
    (0..n).for_each(|i| starts.push(starts[i] + contest.rng.u32(2..23)));
    let meetings = starts[n] as usize;
    // Most contacts are neighbours, and a fifth live anywhere.
    let contacts = contest.generate(meetings, |i, rng| {
        let person = if rng.u8(..5) == 0 { rng.usize(..n) } else { (i / 12 + rng.usize(..500)) % n };
        Contact { person: person as u32, hours: 4.0 * rng.f32() }
    })?;
    let starts = contest.upload(&starts)?;
    let stages = contest.generate(n, |_, rng| match rng.u8(..10) {
        0 => EXPOSED,
        1 => INFECTIOUS,
        2 => RECOVERED,
        _ => SUSCEPTIBLE,
    })?;
    let next = contest.random::<u8>(n)?;
    let params = params![starts, contacts, stages, next, bug, day, n];
    let work = Work { bytes: 6 * n + 8 * meetings * 7 / 10, flops: 4 * n };
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |next: &mut [u8]| {
        let (starts, contacts, stages) = (starts.host(), contacts.host(), stages.host());
        for i in 0..n {
            let mut escape = 1.0;
            for contact in &contacts[starts[i] as usize..starts[i + 1] as usize] {
                if stages[contact.person as usize] == INFECTIOUS {
                    escape *= (-bug.transmission * contact.hours).exp();
                }
            }
            let chance = [1.0 - escape, bug.onset, bug.recovery, bug.waning][usize::from(stages[i])];
            next[i] = (stages[i] + u8::from(kernels::luck(i as u32, day) < chance)) % 4;
        }
    };
    contest.agreement = Agreement::Mostly;
    contest.run(
        plan,
        next,
        |next, to| to.launch(kernels::epidemic_day(&starts.ours, &contacts.ours, &stages.ours, next, bug, day)),
        reference,
    )
}
