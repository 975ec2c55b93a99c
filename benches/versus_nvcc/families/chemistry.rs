//! Kernels of molecular dynamics, quantum chemistry and crystallography.

use std::{array, f64::consts::PI};

use self::kernels::types::{Atom, PrimitivePair, Reflection, Scatterer, Torsion, TorsionKind, Vec3};
use super::*;

family!("chemistry.cu":
    pme_spread FromData, torsion_forces FromData, electron_repulsion FromLaunch, structure_factors FromData);

pub mod kernels {
    use std::f32::consts::TAU;

    use kernel_runtime::prelude::*;

    use self::types::{Atom, PrimitivePair, Reflection, Scatterer, Torsion, TorsionKind, Vec3};

    #[device]
    pub mod types {
        use std::ops::{Add, Mul, Neg, Sub};

        use kernel_runtime::prelude::*;

        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct Vec3 {
            pub x: f32,
            pub y: f32,
            pub z: f32,
        }

        impl Vec3 {
            pub fn new(x: f32, y: f32, z: f32) -> Self {
                Self { x, y, z }
            }

            pub fn dot(self, b: Self) -> f32 {
                self.x * b.x + self.y * b.y + self.z * b.z
            }

            pub fn cross(self, b: Self) -> Self {
                Self::new(self.y * b.z - self.z * b.y, self.z * b.x - self.x * b.z, self.x * b.y - self.y * b.x)
            }
        }

        impl Add for Vec3 {
            type Output = Self;

            fn add(self, b: Self) -> Self {
                Self::new(self.x + b.x, self.y + b.y, self.z + b.z)
            }
        }

        impl Sub for Vec3 {
            type Output = Self;

            fn sub(self, b: Self) -> Self {
                Self::new(self.x - b.x, self.y - b.y, self.z - b.z)
            }
        }

        impl Mul<f32> for Vec3 {
            type Output = Self;

            fn mul(self, by: f32) -> Self {
                Self::new(self.x * by, self.y * by, self.z * by)
            }
        }

        impl Neg for Vec3 {
            type Output = Self;

            fn neg(self) -> Self {
                Self::new(-self.x, -self.y, -self.z)
            }
        }

        #[derive(Clone, Copy, Element)]
        #[repr(C, align(16))]
        pub struct Atom {
            pub position: Vec3,
            pub charge: f32,
        }

        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct Torsion {
            pub atoms: [u32; 4],
            pub kind: u32,
        }

        /// The energy at the angle φ is `barrier * (1 + cos(multiplicity * φ - phase))`.
        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct TorsionKind {
            pub barrier: f32,
            pub multiplicity: f32,
            pub phase: f32,
        }

        /// The product of two s-type Gaussians is one such Gaussian.
        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct PrimitivePair {
            pub centre: [f64; 3],
            pub exponent: f64,
            pub weight: f64,
        }

        #[derive(Clone, Copy, Element)]
        #[repr(C, align(16))]
        pub struct Reflection {
            pub hkl: Vec3,
            /// This is (sin θ / λ)².
            pub s2: f32,
        }

        #[derive(Clone, Copy, Element)]
        #[repr(C)]
        pub struct Scatterer {
            pub site: Vec3,
            pub b_factor: f32,
            pub occupancy: f32,
            pub element: u32,
        }
    }

    /// Gives the first of the four grid points that a fractional coordinate touches, and their B-spline weights.
    #[device]
    pub fn spline(fraction: f32, side: usize) -> (usize, [f32; 4]) {
        let u = (fraction - fraction.floor()) * side as f32;
        let first = u as usize;
        let t = u - first as f32;
        let mut w = [1.0 - t, t, 0.0, 0.0];
        for order in 3..=4 {
            let scale = 1.0 / (order - 1) as f32;
            w[order - 1] = scale * t * w[order - 2];
            for k in 1..order - 1 {
                let j = order - 1 - k;
                w[j] = scale * ((t + k as f32) * w[j - 1] + ((j + 1) as f32 - t) * w[j]);
            }
            w[0] *= scale * (1.0 - t);
        }
        (first, w)
    }

    /// Spreads each atom's charge over 64 points of the periodic grid of particle-mesh Ewald.
    #[kernel]
    pub fn pme_spread(atoms: &[Atom], grid: &[Atomic<f32>], side: usize, inverse_box: f32) {
        let Some(atom) = atoms.get(global_idx().x) else { return };
        let Vec3 { x, y, z } = atom.position * inverse_box;
        let [(x0, along_x), (y0, along_y), (z0, along_z)] = [x, y, z].map(|fraction| spline(fraction, side));
        let wrap = |index: usize| if index >= side { index - side } else { index };
        for (i, wx) in along_x.iter().enumerate() {
            for (j, wy) in along_y.iter().enumerate() {
                let row = (wrap(x0 + i) * side + wrap(y0 + j)) * side;
                for (k, wz) in along_z.iter().enumerate() {
                    grid[row + wrap(z0 + k)].fetch_add(atom.charge * wx * wy * wz, Relaxed);
                }
            }
        }
    }

    /// Gives the forces of a periodic torsion on its four atoms.
    #[device]
    pub fn twist(positions: [Vec3; 4], kind: TorsionKind) -> [Vec3; 4] {
        let [i, j, k, l] = positions;
        let (ij, kj, kl) = (i - j, k - j, k - l);
        let (m, n) = (ij.cross(kj), kj.cross(kl));
        let axis2 = kj.dot(kj);
        let axis = axis2.sqrt();
        let angle = (axis * ij.dot(n)).atan2(m.dot(n));
        let torque = kind.barrier * kind.multiplicity * (kind.multiplicity * angle - kind.phase).sin();
        let (first, last) = (m * (torque * axis / m.dot(m)), n * (-torque * axis / n.dot(n)));
        let shift = first * (ij.dot(kj) / axis2) - last * (kl.dot(kj) / axis2);
        [first, shift - first, -(last + shift), last]
    }

    /// Adds the forces of each torsion to its atoms.
    #[kernel]
    pub fn torsion_forces(torsions: &[Torsion], kinds: &[TorsionKind], atoms: &[Atom], forces: &[Atomic<f32>]) {
        let Some(torsion) = torsions.get(global_idx().x) else { return };
        let members = torsion.atoms.map(|atom| atom as usize);
        let pushes = twist(members.map(|atom| atoms[atom].position), kinds[torsion.kind as usize]);
        for (atom, push) in members.into_iter().zip(pushes) {
            forces[3 * atom].fetch_add(push.x, Relaxed);
            forces[3 * atom + 1].fetch_add(push.y, Relaxed);
            forces[3 * atom + 2].fetch_add(push.z, Relaxed);
        }
    }

    /// Computes the Boys function of order zero.
    #[device]
    pub fn boys(t: f64) -> f64 {
        if t < 1e-10 {
            return 1.0 - t / 3.0;
        }
        let root = t.sqrt();
        Float::erf(root) / (std::f64::consts::FRAC_2_SQRT_PI * root)
    }

    /// Computes the contracted integral (ss|ss) of each two pairs of shells, unless Schwarz's bound screens it out.
    #[kernel]
    pub fn electron_repulsion(pairs: &Tensor<PrimitivePair, 2>, bounds: &[f64], out: &mut Tensor<f64, 2>, cutoff: f64) {
        /// This is 2 π^(5/2).
        const PREFACTOR: f64 = 34.986_836_655_249_725;
        let (ket, bra) = (global_idx().x, global_idx().y);
        let [primitives, n] = pairs.shape();
        if bra >= n || ket >= n {
            return;
        }
        if bounds[bra] * bounds[ket] < cutoff {
            out[[bra, ket]] = 0.0;
            return;
        }
        let mut sum = 0.0;
        for i in 0..primitives {
            let p = pairs[[i, bra]];
            for j in 0..primitives {
                let q = pairs[[j, ket]];
                let distance2: f64 = p.centre.iter().zip(&q.centre).map(|(a, b)| (a - b) * (a - b)).sum();
                let (product, total) = (p.exponent * q.exponent, p.exponent + q.exponent);
                sum += p.weight * q.weight / (product * total.sqrt()) * boys(product / total * distance2);
            }
        }
        out[[bra, ket]] = PREFACTOR * sum;
    }

    /// These are Cromer and Mann's four Gaussians and constant for carbon, nitrogen, oxygen and sulphur.
    #[device]
    pub const CROMER_MANN: [[f32; 9]; 4] = [
        [2.31, 20.8439, 1.02, 10.2075, 1.5886, 0.5687, 0.865, 51.6512, 0.2156],
        [12.2126, 0.0057, 3.1322, 9.8933, 2.0125, 28.9975, 1.1663, 0.5826, -11.529],
        [3.0485, 13.2771, 2.2868, 5.7011, 1.5463, 0.3239, 0.867, 32.9089, 0.2508],
        [6.9053, 1.4679, 5.2034, 22.2151, 1.4379, 0.2536, 1.5863, 56.172, 0.8669],
    ];

    #[device]
    pub fn form_factor(fit: [f32; 9], s2: f32) -> f32 {
        (0..4).fold(fit[8], |sum, k| sum + fit[2 * k] * (-fit[2 * k + 1] * s2).exp())
    }

    #[device]
    pub const TILE: usize = 128;

    /// Sums each X-ray reflection's complex structure factor over all atoms, which pass through shared memory.
    #[kernel(block = TILE)]
    pub fn structure_factors(reflections: &[Reflection], atoms: &[Scatterer], out: &mut [[f32; 2]]) {
        let tile = shared::<[Scatterer; TILE]>();
        let (i, t) = (global_idx().x, thread_idx().x);
        let Reflection { hkl, s2 } = reflections[i.min(reflections.len() - 1)];
        let factors = CROMER_MANN.map(|fit| form_factor(fit, s2));
        let (mut re, mut im) = (0.0, 0.0);
        for chunk in atoms.chunks(TILE) {
            if let Some(&atom) = chunk.get(t) {
                tile[t] = atom;
            }
            sync_threads();
            for atom in &tile[..chunk.len()] {
                let amplitude = atom.occupancy * factors[atom.element as usize] * (-atom.b_factor * s2).exp();
                let (sin, cos) = (TAU * hkl.dot(atom.site)).sin_cos();
                re += amplitude * cos;
                im += amplitude * sin;
            }
            sync_threads();
        }
        if let Some(factor) = out.get_mut(i) {
            *factor = [re, im];
        }
    }
}

fn pme_spread(contest: &mut Contest) -> Result<Outcome> {
    let (n, side) = contest.size((1 << 18, 128), (301, 12));
    let inverse_box = 1.0_f32 / 16.0;
    // Some atoms have drifted out of the box.
    let atoms = contest.generate(n, |_, rng| {
        let [x, y, z] = array::from_fn(|_| 17.0 * rng.f32() - 0.5);
        Atom { position: Vec3::new(x, y, z), charge: f32::random(rng) }
    })?;
    let grid = contest.random::<f32>(side * side * side)?;
    let work = Work { bytes: 16 * n + 8 * side * side * side, flops: 250 * n };
    let (size, params) = (format!("{} atoms", count(n)), params![atoms, grid, n, side, inverse_box]);
    let reference = |grid: &mut [f32]| {
        let cubic = |d: f32| ((2.0 - d).max(0.0).powi(3) - 4.0 * (1.0 - d).max(0.0).powi(3)) / 6.0;
        for Atom { position: Vec3 { x, y, z }, charge } in atoms.host() {
            let u = [x, y, z].map(|x| (x * inverse_box).rem_euclid(1.0) * side as f32);
            for point in 0..64 {
                let at: [usize; 3] = array::from_fn(|axis| u[axis] as usize + (point >> (2 * axis)) % 4);
                let weight: f32 = (0..3).map(|axis| cubic((u[axis] + 1.0 - at[axis] as f32).abs())).product();
                grid[at.iter().fold(0, |index, at| index * side + at % side)] += charge * weight;
            }
        }
    };
    let plan = Plan { size, threads: Threads::line(n), params, work };
    contest.run(plan, grid, |grid, to| to.launch(kernels::pme_spread(&atoms.ours, grid, side, inverse_box)), reference)
}

fn torsion_forces(contest: &mut Contest) -> Result<Outcome> {
    const CHAIN: usize = 64;
    const KINDS: u32 = 40;
    let chains = contest.size(2048, 5);
    let n = chains * (CHAIN - 3);
    // Each chain is a rough helix, so no three neighbours lie on a line.
    let atoms = contest.generate(chains * CHAIN, |i, rng| {
        let step = (i % CHAIN) as f32;
        let [x, y, z] = <[f32; 3]>::random(rng);
        let ideal = Vec3::new(0.23 * (1.75 * step).cos(), 0.23 * (1.75 * step).sin(), 0.15 * step);
        Atom { position: ideal + Vec3::new(x, y, z) * 0.04, charge: 0.0 }
    })?;
    let torsions = contest.generate(n, |i, rng| {
        let first = i / (CHAIN - 3) * CHAIN + i % (CHAIN - 3);
        Torsion { atoms: array::from_fn(|k| (first + k) as u32), kind: rng.u32(..KINDS) }
    })?;
    let kinds = contest.generate(KINDS as usize, |_, rng| TorsionKind {
        barrier: 0.5 + 4.0 * rng.f32(),
        multiplicity: f32::from(rng.u8(1..=4)),
        phase: if rng.bool() { 0.0 } else { PI as f32 },
    })?;
    let forces = contest.random::<f32>(3 * chains * CHAIN)?;
    let (params, work) = (params![torsions, kinds, atoms, forces, n], Work { bytes: 60 * n, flops: 120 * n });
    let plan = Plan { size: count(n), threads: Threads::line(n), params, work };
    let reference = |forces: &mut [f32]| {
        let (atoms, kinds) = (atoms.host(), kinds.host());
        for torsion in torsions.host() {
            let positions = torsion.atoms.map(|atom| atoms[atom as usize].position);
            for (atom, push) in torsion.atoms.into_iter().zip(kernels::twist(positions, kinds[torsion.kind as usize])) {
                forces[3 * atom as usize..].iter_mut().zip([push.x, push.y, push.z]).for_each(|(sum, f)| *sum += f);
            }
        }
    };
    contest.run(
        plan,
        forces,
        |forces, to| to.launch(kernels::torsion_forces(&torsions.ours, &kinds.ours, &atoms.ours, forces)),
        reference,
    )
}

fn electron_repulsion(contest: &mut Contest) -> Result<Outcome> {
    /// These are the exponents of hydrogen in the basis STO-3G.
    const EXPONENTS: [f64; 3] = [3.425_250_91, 0.623_913_73, 0.168_855_4];
    let (n, primitives, cutoff) = (contest.size(640_usize, 19), 9, 1e-10_f64);
    // The pairs are sorted by their bounds, as screening likes them.
    let bound = |pair: usize| (-15.0 * pair as f64 / n as f64).exp();
    let pairs = contest.generate(primitives * n, |i, rng| PrimitivePair {
        centre: array::from_fn(|_| 6.0 * rng.f64()),
        exponent: EXPONENTS[i / n / 3] + EXPONENTS[i / n % 3],
        weight: 0.05 * rng.f64() * bound(i % n),
    })?;
    let (bounds, out) = (contest.generate(n, |pair, _| bound(pair))?, contest.random::<f64>(n * n)?);
    let work = Work { bytes: 8 * n * n + 40 * primitives * n, flops: 0 };
    let (threads, params) = (Threads::plane(n, n), params![pairs, bounds, out, primitives, n, cutoff]);
    let reference = |out: &mut [f64]| {
        let pairs = pairs.host();
        for (i, integral) in out.iter_mut().enumerate() {
            let term = |k: usize| {
                let (p, q) = (pairs[k / primitives * n + i / n], pairs[k % primitives * n + i % n]);
                let distance2: f64 = (0..3).map(|axis| (p.centre[axis] - q.centre[axis]).powi(2)).sum();
                let (a, b) = (p.exponent, q.exponent);
                2.0 * PI.powf(2.5) * p.weight * q.weight * kernels::boys(a * b / (a + b) * distance2)
                    / (a * b * (a + b).sqrt())
            };
            let screened = bound(i / n) * bound(i % n) < cutoff;
            *integral = if screened { 0.0 } else { (0..primitives * primitives).map(term).sum() };
        }
    };
    contest.run(
        Plan { size: extent([n, n]), threads, params, work },
        out,
        |out, to| {
            let pairs = pairs.ours.view([primitives, n])?;
            to.launch(kernels::electron_repulsion(&pairs, &bounds.ours, &mut out.view_mut([n, n])?, cutoff))
        },
        reference,
    )
}

fn structure_factors(contest: &mut Contest) -> Result<Outcome> {
    let (side, m) = contest.size((41_usize, 1200), (6, 150));
    let n = side * side * side;
    // The cell is a cube of 60 Å.
    let reflections = contest.generate(n, |i, _| {
        let [h, k, l] = [i / (side * side), i / side % side, i % side].map(|index| index as f32 - (side / 2) as f32);
        let hkl = Vec3::new(h, k, l + (side / 2 + 1) as f32);
        Reflection { hkl, s2: hkl.dot(hkl) / (4.0 * 60.0 * 60.0) }
    })?;
    // The sites have few bits, so that a phase does not depend on what is fused.
    let atoms = contest.generate(m, |_, rng| {
        let [x, y, z] = array::from_fn(|_| f32::from(rng.u16(..4096)) / 4096.0);
        let (b_factor, occupancy) = (10.0 + 20.0 * rng.f32(), 0.5 + 0.5 * rng.f32());
        Scatterer { site: Vec3::new(x, y, z), b_factor, occupancy, element: rng.u32(..4) }
    })?;
    let out = contest.random::<[f32; 2]>(n)?;
    let threads = Threads::fixed([n.div_ceil(kernels::TILE), 1], [kernels::TILE, 1]);
    let (params, work) = (params![reflections, atoms, out, n, m], Work { bytes: 24 * (n + m), flops: 16 * n * m });
    let reference = |out: &mut [[f32; 2]]| {
        let atoms = atoms.host();
        for (factor, Reflection { hkl, s2 }) in out.iter_mut().zip(reflections.host()) {
            *factor = atoms.iter().fold([0.0; 2], |[re, im], atom| {
                let form = kernels::form_factor(kernels::CROMER_MANN[atom.element as usize], s2);
                let amplitude = atom.occupancy * form * (-atom.b_factor * s2).exp();
                let phase = std::f32::consts::TAU * hkl.dot(atom.site);
                [re + amplitude * phase.cos(), im + amplitude * phase.sin()]
            });
        }
    };
    let plan = Plan { size: extent([n, m]), threads, params, work };
    contest.run(
        plan,
        out,
        |out, to| to.launch(kernels::structure_factors(&reflections.ours, &atoms.ours, out)),
        reference,
    )
}
